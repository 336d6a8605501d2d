"""Each library scores the raw frame by itself, and we are given the files."""

import warnings

import catboost
import duckdb
import joblib
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor

import tensorwood
from tests.support import retraining
from tests.support.retraining import NEW_COLUMNS, OLD_COLUMNS, categorical

pytestmark = pytest.mark.filterwarnings("ignore:.*islands")

FRAME = retraining.applications(1500)
NUMBERS = ["age", "debt_ratio", "late_payments"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return retraining.saved(tmp_path_factory.mktemp("retraining"), FRAME)


@pytest.fixture(scope="module")
def found(files):
    with warnings.catch_warnings(action="ignore"):
        return tensorwood.compare(*files, cutoff=0.3)


def forest(columns=NUMBERS, labels=None, kind=RandomForestClassifier, seed=0):
    frame, defaulted = retraining.history(400, False)
    labels = defaulted if labels is None else labels(frame, defaulted)
    return kind(4, max_depth=4, random_state=seed).fit(frame[columns], labels)


def changes(comparison):
    return {(each.column, each.topic.value): each.text for each in comparison.inputs}


def test_the_scores_and_the_crossings_are_the_libraries_own(found):
    old, new = retraining.library_scores(FRAME)
    np.testing.assert_allclose([found.old_scores, found.new_scores], [old, new], rtol=1e-9)
    np.testing.assert_array_equal(found.crossed, np.flatnonzero((old > 0.3) != (new > 0.3)))
    np.testing.assert_array_equal(found.up, np.flatnonzero((old <= 0.3) & (new > 0.3)))
    np.testing.assert_array_equal(found.down, np.flatnonzero((old > 0.3) & (new <= 0.3)))
    assert min(len(found.up), len(found.down)) > 20
    assert found.summary.startswith(f"{len(found.crossed)} of 1,500 rows")


def test_what_changed_in_the_inputs_is_told_with_or_without_data(found, files):
    told = changes(found)
    assert told == changes(tensorwood.compare(*files[:2]))
    assert {("utilisation", "added"), ("phone_digits", "removed"), ("region", "moved")} <= told.keys()
    assert told["region", "categories"] == "New categories: islands."
    assert "east 0 → 4" in told["region", "codes"]


def test_a_folder_of_files_is_one_table(found, files, tmp_path):
    for start in (0, 1000):
        FRAME[start : start + 1000].to_csv(tmp_path / f"part-{start}.csv", index=False)
    np.testing.assert_array_equal(tensorwood.compare(*files[:2], tmp_path, 0.3).crossed, found.crossed)


def test_the_planted_segment_leads(found):
    first = found.segments[0]
    assert set(first.columns) == {"age", "region"}
    planted = np.flatnonzero((FRAME.age < 35) & (FRAME.region == "south"))
    assert len(np.intersect1d(first.rows, planted)) > 0.75 * len(np.union1d(first.rows, planted))


def boosted(library, folder):
    """A file, and the library's own probabilities. Each has the category codes in another order."""
    frame, defaulted = retraining.history(500, True)
    if library == "catboost":
        path, prepare = folder / "model.cbm", lambda rows: rows[NEW_COLUMNS].fillna({"housing": "unknown"})
        model = catboost.CatBoostClassifier(8, depth=3, verbose=0, thread_count=1, allow_writing_files=False)
        model.fit(prepare(frame), defaulted, cat_features=["region", "housing"]).save_model(str(path))
    elif library == "xgboost":
        path, prepare = (
            folder / "model.json",
            lambda rows: categorical(rows, ["north", "islands", "east", "west", "south"]),
        )
        model = xgboost.XGBClassifier(n_estimators=8, max_depth=3, enable_categorical=True)
        model.fit(prepare(frame), defaulted).save_model(path)
    else:
        path, prepare = folder / "model.joblib", categorical
        joblib.dump(model := HistGradientBoostingClassifier(max_iter=8).fit(prepare(frame), defaulted), path)
    return path, lambda rows: model.predict_proba(prepare(rows))[:, 1]


@pytest.mark.parametrize("library", ["xgboost", "catboost", "sklearn"])
def test_models_of_any_two_formats_each_read_the_table_their_own_way(library, files, tmp_path):
    frame = FRAME.dropna(subset="housing")[:500]
    frame.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    path, predict = boosted(library, tmp_path)
    found = tensorwood.compare(path, files[1], tmp_path / "rows.csv")
    old, new = predict(frame), retraining.library_scores(frame)[1]
    np.testing.assert_allclose([found.old_scores, found.new_scores], [old, new], rtol=1e-5)
    np.testing.assert_array_equal(found.crossed, np.flatnonzero((old > 0.5) != (new > 0.5)))
    assert not {topic for _, topic in changes(found)} & {"added", "removed", "type"}


def test_an_onnx_file_with_no_names_is_told_its_columns(files, tmp_path):
    from skl2onnx import to_onnx

    rows = FRAME[NUMBERS[::-1]].to_numpy(np.float32)
    model = RandomForestClassifier(4, max_depth=4, random_state=0).fit(rows, FRAME.debt_ratio > 0.3)
    content = to_onnx(model, rows[:1], options={"zipmap": False}).SerializeToString()
    with pytest.raises(tensorwood.DataError, match=r"The old model cannot read the table.*old_columns="):
        tensorwood.compare(content, files[1], files[2])
    with pytest.raises(tensorwood.ModelError, match="takes 3 columns"):
        tensorwood.compare(content, files[1], files[2], old_columns=NUMBERS[:2])
    with pytest.raises(tensorwood.ModelError, match="has “housing” as its column 7"):
        tensorwood.compare(files[1], files[1], files[2], old_columns=NEW_COLUMNS[::-1])
    found = tensorwood.compare(content, files[1], files[2], old_columns=NUMBERS[::-1])
    expected = onnxruntime.InferenceSession(content).run(["probabilities"], {"X": rows})[0][:, 1]
    np.testing.assert_allclose(found.old_scores, expected, atol=1e-6)


def test_a_model_and_its_conversion_do_not_differ(files):
    found = tensorwood.compare(files[1], tensorwood.convert(files[1], input_type="float64"), FRAME)
    assert (len(found.crossed), found.segments) == (0, ())
    assert found.summary.startswith("Both models give each of the 1,500 rows the same probability")


def grades(names):
    return lambda frame, _: np.array(names)[np.digitize(frame.debt_ratio + frame.age / 400, [0.3, 0.5])]


def test_classes_are_matched_by_name_wherever_they_stand():
    old, new = forest(labels=grades(["low", "mid", "top"])), forest(labels=grades(["mid", "top", "worst"]))
    found = tensorwood.compare(old, new, FRAME, interest="mid")
    theirs = [each.predict_proba(FRAME[NUMBERS]) for each in (old, new)]
    np.testing.assert_allclose(
        [found.old_scores, found.new_scores], [theirs[0][:, 1], theirs[1][:, 0]], atol=1e-12
    )
    relabelled = old.predict(FRAME[NUMBERS]) != new.predict(FRAME[NUMBERS])
    np.testing.assert_array_equal(found.changed, np.union1d(found.crossed, np.flatnonzero(relabelled)))
    assert "The classes differ" in changes(found)["", "outputs"]
    with pytest.raises(tensorwood.ModelError, match=r"Only one of the models has low.*“mid”, “top”"):
        tensorwood.compare(old, new, FRAME, interest="low")


def test_classes_with_other_names_are_never_matched_by_order():
    old, new = forest(labels=lambda _, y: np.where(y, "bad", "good")), forest(seed=1)
    with pytest.raises(tensorwood.ModelError, match=r"nothing tells which is which.*interest="):
        tensorwood.compare(old, new, FRAME)
    found = tensorwood.compare(old, new, FRAME, interest=("bad", 1))
    theirs = [old.predict_proba(FRAME[NUMBERS])[:, 0], new.predict_proba(FRAME[NUMBERS])[:, 1]]
    np.testing.assert_allclose([found.old_scores, found.new_scores], theirs, atol=1e-12)


def test_a_booster_that_numbers_its_classes_is_not_matched_with_other_numbers():
    frame, _ = retraining.history(400, False)
    new = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(
        frame[NUMBERS], grades([1, 2, 3])(frame, None)
    )
    with pytest.raises(tensorwood.ModelError, match="nothing tells which is which"):
        tensorwood.compare(forest(labels=grades([1, 2, 3])), new.booster_, FRAME)


def test_regressors_need_no_cut_off():
    old, new = (
        forest(labels=lambda rows, _: rows.age * rows.debt_ratio, kind=RandomForestRegressor, seed=at)
        for at in (0, 1)
    )
    before, after = (each.predict(FRAME[NUMBERS]) for each in (old, new))
    found = tensorwood.compare(old, new, FRAME, cutoff=None)
    np.testing.assert_array_equal(found.changed, np.flatnonzero(before != after))
    with pytest.raises(tensorwood.TensorwoodError, match="without a cut-off"):
        found.crossed  # noqa: B018
    np.testing.assert_array_equal(
        tensorwood.compare(old, new, FRAME, 12).crossed, np.flatnonzero((before > 12) != (after > 12))
    )
    assert "Every score is above the cut-off" in tensorwood.compare(old, new, FRAME).summary
    with pytest.raises(tensorwood.ModelError, match="not on one scale"):
        tensorwood.compare(old, forest(), FRAME)


def test_a_table_that_could_suit_only_one_of_the_two_is_refused(files, tmp_path):
    with pytest.raises(
        tensorwood.DataError, match=r"The new model, retrained.txt, cannot read.*“utilisation”"
    ):
        tensorwood.compare(*files[:2], FRAME[OLD_COLUMNS])
    for columns in (NUMBERS[::-1], ["utilisation", *NUMBERS[1:]]):
        with pytest.raises(tensorwood.DataError, match="column 1 of the table would be “age” to the old"):
            tensorwood.compare(forest(), forest(columns), FRAME[NUMBERS].to_numpy())
    # Only the new model reads a column that proves the decimal comma.
    (tmp_path / "rows.csv").write_text('age,late_payments,debt_ratio\n30.000,1,"0,5"\n41.000,0,"0,25"\n')
    with pytest.raises(tensorwood.DataError, match="old model would read 30 and the new one 30000"):
        tensorwood.compare(forest(["age", "late_payments"]), forest(), tmp_path / "rows.csv")


def test_a_table_of_codes_is_refused_once_the_codes_have_changed(files, tmp_path):
    coded = categorical(FRAME).assign(region=lambda rows: rows.region.cat.codes)
    with pytest.raises(tensorwood.DataError, match="code it differently"):
        tensorwood.compare(boosted("xgboost", tmp_path)[0], files[1], coded)


@pytest.mark.parametrize("name", ["changed.csv", "changed.parquet"])
def test_the_export_has_every_changed_row_with_each_librarys_reasons(name, files, tmp_path):
    path, _ = boosted("xgboost", tmp_path)
    frame = FRAME.assign(change="=1+1")
    found = tensorwood.compare(path, files[1], frame)
    found.export(tmp_path / name)
    if name.endswith("csv"):
        written = pd.read_csv(tmp_path / name)
    else:
        written = duckdb.read_parquet(str(tmp_path / name)).df()
    rows = frame.iloc[found.crossed]
    assert len(rows) > 20
    for column in ("application_id", "region", "age", "utilisation"):
        assert written[column].tolist() == rows[column].tolist()
    assert written["change (data)"].str.endswith("=1+1").all()
    np.testing.assert_array_equal(written.crosses == "up", written.change > 0)
    fed = xgboost.DMatrix(
        categorical(rows, ["north", "islands", "east", "west", "south"]), enable_categorical=True
    )
    theirs = {
        "old": xgboost.Booster(model_file=path).predict(fed, pred_contribs=True),
        "new": retraining.old_and_new()[1].predict(categorical(rows), pred_contrib=True),
    }
    for role, values in theirs.items():
        names = [*(f"{role}_reason_{column}" for column in NEW_COLUMNS), f"{role}_base"]
        np.testing.assert_allclose(written[names], values, atol=1e-5)
        np.testing.assert_allclose(written[f"{role}_score"], 1 / (1 + np.exp(-values.sum(axis=1))), atol=1e-5)
    along = (theirs["new"] - theirs["old"])[:, :-1] * np.sign(written.change.to_numpy())[:, None]
    assert written.main_reason.tolist() == [NEW_COLUMNS[at] for at in along.argmax(axis=1)]


def test_reasons_in_other_units_are_kept_apart_and_no_change_gives_a_header(files, tmp_path):
    notes = tensorwood.compare(forest(), files[1], FRAME).export(tmp_path / "changed.csv")
    assert "cannot be subtracted" in notes[0]
    written = pd.read_csv(tmp_path / "changed.csv")
    np.testing.assert_allclose(
        written.filter(regex="old_(base|reason)").sum(axis=1), written.old_score, atol=1e-9
    )
    assert "old_reason_region" not in written
    planted = written.query("region == 'south' and age < 35 and crosses == 'up'")
    assert planted.main_reason.isin(["region", "age"]).mean() > 0.5
    tensorwood.compare(files[1], files[1], FRAME).export(tmp_path / "none.csv")
    assert pd.read_csv(tmp_path / "none.csv").empty


@pytest.mark.parametrize("verb", ["export", "save"])
def test_long_work_tells_its_progress_and_leaves_no_file_when_stopped(verb, found, files, tmp_path):
    shares = []

    def progress(share, step):
        shares.append(share)
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        getattr(found, verb)(tmp_path / "out", progress)
    assert len(shares) > 2
    assert not list(tmp_path.iterdir())
    with pytest.raises(tensorwood.TensorwoodError, match="being read"):
        getattr(found, verb)(files[2])
