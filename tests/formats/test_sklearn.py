import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from sklearn import dummy, ensemble, linear_model, tree

import tensorwood
from tensorwood.base.errors import ConsentError, ModelError
from tensorwood.data.match import match
from tensorwood.data.table import table_of
from tensorwood.formats.load import read
from tensorwood.model.evaluate import evaluate
from tensorwood.runtime.references.sklearn import library_rows
from tensorwood.runtime.references.unpickling import live_estimator
from tests.support.boosters import category_frame, target, training_data
from tests.support.estimators import assert_predicts
from tests.support.forests import edge_rows

X, SIGNAL = training_data()
FULL = np.nan_to_num(X)
TARGETS = {kind: target(SIGNAL, kind) for kind in ("real", "positive", "binary", "targets", "labels")} | {
    "words": np.array(["low", "mid", "high"])[target(SIGNAL, "classes")],
    "bools": SIGNAL > 1,
    "floats": np.where(SIGNAL > 1, 3.0, 5.0),
    "word labels": np.array(["n", "y"])[target(SIGNAL, "labels")],
}
FEW = {"n_estimators": 4, "max_depth": 4, "random_state": 0}
HISTOGRAM = {"max_iter": 4, "max_leaf_nodes": 8, "min_samples_leaf": 5}


def read_fitted(fitted):
    return read(pickle.dumps(fitted))


def estimator(content):
    return live_estimator(content, False, sklearn.__version__)


def check(fitted, model=None, dtype=np.float32):
    model = model or read_fitted(fitted)
    name = type(fitted).__name__
    rows = edge_rows(model.ensembles[0].forest, 200, dtype=dtype, infinities=name.startswith("Hist"))
    if name.startswith("Gradient"):
        rows = np.nan_to_num(rows)
    given = library_rows(fitted, model.inputs[0].features, rows)
    if hasattr(fitted, "feature_names_in_"):
        given = pd.DataFrame(given, columns=fitted.feature_names_in_, dtype=given.dtype)
    leaves = fitted.apply(given) if hasattr(fitted, "apply") else None
    if not hasattr(fitted, "classes_"):
        assert_predicts(model, rows, fitted.predict(given), leaves=leaves)
        return model
    shares, labels = fitted.predict_proba(given), fitted.predict(given)
    if isinstance(shares, list):
        shares = np.column_stack([share[:, 1] for share in shares])
    assert_predicts(model, rows, shares, labels, leaves)
    return model


@pytest.mark.parametrize(
    ("unfitted", "kind"),
    [
        (tree.DecisionTreeRegressor(max_depth=7, random_state=0), "real"),
        (tree.DecisionTreeRegressor(max_leaf_nodes=9, ccp_alpha=0.01), "targets"),
        (tree.DecisionTreeRegressor(min_samples_split=1000), "real"),
        (tree.DecisionTreeClassifier(max_depth=5, class_weight="balanced", random_state=0), "words"),
        (tree.ExtraTreeRegressor(max_depth=5, random_state=0), "real"),
        (tree.ExtraTreeClassifier(max_depth=5, random_state=0), "bools"),
        (ensemble.RandomForestRegressor(**FEW, criterion="poisson"), "positive"),
        (ensemble.RandomForestRegressor(**FEW), "targets"),
        (ensemble.RandomForestClassifier(**FEW), "words"),
        (ensemble.RandomForestClassifier(4, random_state=0), "floats"),
        (ensemble.RandomForestClassifier(**FEW), "labels"),
        (ensemble.ExtraTreesClassifier(**FEW), "word labels"),
        (ensemble.ExtraTreesRegressor(**FEW), "real"),
    ],
)
def test_trees_and_forests_keep_their_missing_value_routing(unfitted, kind):
    check(unfitted.fit(X, TARGETS[kind]))


def test_doubles_are_rounded_to_float32_as_the_trees_round_them():
    check(ensemble.RandomForestRegressor(**FEW).fit(FULL, SIGNAL), dtype=np.float64)


def test_monotonic_constraints_and_a_single_class():
    check(ensemble.RandomForestClassifier(**FEW, monotonic_cst=[1, 0, 0, 0]).fit(FULL, TARGETS["binary"]))
    check(tree.DecisionTreeClassifier().fit(X, np.full(len(X), 7)))


@pytest.mark.parametrize(
    ("parameters", "kind"),
    [
        *[({"loss": loss}, "real") for loss in ("squared_error", "absolute_error", "huber", "quantile")],
        ({"init": "zero", "learning_rate": 0.7}, "real"),
        ({"init": dummy.DummyRegressor(strategy="constant", constant=3)}, "real"),
        ({"n_estimators": 30, "n_iter_no_change": 1, "tol": 0.5}, "real"),
        ({}, "floats"),
        ({}, "words"),
        ({"init": "zero"}, "words"),
        ({"loss": "exponential"}, "binary"),
    ],
)
def test_gradient_boosting(parameters, kind):
    family = ensemble.GradientBoostingRegressor if kind == "real" else ensemble.GradientBoostingClassifier
    model = check(family(**FEW | parameters).fit(FULL, TARGETS[kind]))
    assert "missing values" in model.warnings[0]


def test_the_two_boosting_classifiers_break_a_tie_differently():
    rows, y = np.zeros((40, 1)), np.arange(40) % 2
    labels = []
    for unfitted in (
        ensemble.GradientBoostingClassifier(**FEW),
        ensemble.HistGradientBoostingClassifier(**HISTOGRAM),
    ):
        labels.append(unfitted.fit(rows, y).predict(rows)[0])
        assert evaluate(read_fitted(unfitted).ensembles[0].forest, rows).labels[0] == labels[-1]
    assert labels == [1, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("parameters", "kind"),
    [
        *[({"loss": loss}, "positive") for loss in ("squared_error", "absolute_error", "gamma", "poisson")],
        ({"loss": "quantile", "quantile": 0.2}, "positive"),
        ({"categorical_features": [3]}, "bools"),
        ({"categorical_features": [3]}, "words"),
    ],
)
def test_histogram_boosting(parameters, kind, dtype):
    family = (
        ensemble.HistGradientBoostingRegressor
        if kind == "positive"
        else ensemble.HistGradientBoostingClassifier
    )
    check(family(**HISTOGRAM, **parameters).fit(X, TARGETS[kind]), dtype=dtype)


def test_numeric_categories_stay_the_numbers_that_the_estimator_takes():
    data = X * [1, 1, 1, 10] - [0, 0, 0, 20]
    fitted = ensemble.HistGradientBoostingRegressor(**HISTOGRAM, categorical_features=[3]).fit(data, SIGNAL)
    model = check(fitted)
    assert model.inputs[0].features[3].categories is None
    assert_predicts(model, data, fitted.predict(data))


def test_categories_that_are_neither_text_nor_numbers():
    frame = pd.DataFrame(
        {"band": pd.cut(FULL[:, 0], 4), "kind": pd.Series(np.where(SIGNAL > 2, None, "x"), dtype=object)}
    )
    fitted = ensemble.HistGradientBoostingRegressor(**HISTOGRAM, categorical_features=list(frame))
    band, kind = check(fitted.fit(frame, SIGNAL)).inputs[0].features
    assert band.categories == tuple(map(str, frame["band"].cat.categories))
    assert kind.categories == ("x", "None")


@pytest.fixture(scope="module")
def categorical():
    columns = {
        "x": None,
        "town": ["Zürich", "Ås", "NA", "b"],
        "z": None,
        "rate": [0.1, 0.7, 2.5],
        "many": [f"c{n}" for n in range(70)],
    }
    frame, signal = category_frame(columns, rows=1500)
    frame.loc[::7, "town"] = np.nan
    fitted = ensemble.HistGradientBoostingRegressor(**HISTOGRAM | {"max_iter": 12}, learning_rate=0.5)
    return frame, fitted.fit(frame, signal)


def test_a_skops_file_with_categories_scores_a_table_of_names_as_the_estimator_does(categorical):
    frame, fitted = categorical
    model = check(fitted, read(skops.io.dumps(fitted)))
    forest = model.ensembles[0].forest
    assert set(forest.feature[forest.set_id >= 0]) == {1, 3, 4}
    assert model.library_version == sklearn.__version__
    table = frame.astype({"town": object}).iloc[:, ::-1].copy()
    table.loc[3, "town"] = "Oslo"
    rows = match(table_of(table), model)
    assert "“Oslo”" in rows.warnings[0]
    expected = estimator(model.content).predict(table[list(frame)])
    np.testing.assert_allclose(evaluate(forest, rows.feeds["features"]).scores[:, 0], expected, rtol=1e-12)


@pytest.mark.parametrize(
    "unfitted",
    [
        tree.DecisionTreeClassifier(max_depth=2),
        ensemble.ExtraTreesClassifier(**FEW, class_weight={0: 1, 1: 2}, bootstrap=True),
        ensemble.GradientBoostingClassifier(**FEW, loss="exponential"),
        ensemble.GradientBoostingRegressor(**FEW, loss="huber"),
        ensemble.HistGradientBoostingClassifier(**HISTOGRAM, early_stopping=True),
        ensemble.HistGradientBoostingRegressor(**HISTOGRAM, loss="poisson", categorical_features=[3]),
    ],
)
def test_the_trusted_list_covers_every_family(unfitted):
    fitted = unfitted.fit(FULL, TARGETS["binary"])
    check(fitted, read(skops.io.dumps(fitted)))
    np.testing.assert_array_equal(estimator(skops.io.dumps(fitted)).predict(FULL), fitted.predict(FULL))


OLD = Path(__file__).parent / "old_sklearn"


@pytest.mark.parametrize("path", sorted(OLD.glob("*.joblib")), ids=lambda path: path.stem)
def test_older_layouts_predict_as_the_version_that_saved_them(path):
    saved = np.load(path.with_suffix(".npz"))
    assert_predicts(read(path.read_bytes()), saved["rows"], saved["scores"], saved.get("labels"))


def test_a_version_that_would_misread_the_file_is_not_the_reference():
    model = tensorwood.load(OLD / "1.3_forest.joblib", trust_pickle=True)
    report = tensorwood.verify(model, tensorwood.convert(model), device="cpu")
    assert (report.equivalent, report.independent) == (True, False)
    assert "scikit-learn 1.3.2, which the installed version may misread" in " ".join(report.not_tested)


def test_another_version_is_recorded(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.5.2")
        content = skops.io.dumps(tree.DecisionTreeRegressor(max_depth=1).fit(X, SIGNAL))
    assert read(content).library_version == "1.5.2"


def test_an_untrusted_type_is_read_past_and_never_loaded():
    fitted = tree.DecisionTreeRegressor(max_depth=1).fit(X, SIGNAL)
    fitted.hook = training_data
    check(fitted, read(skops.io.dumps(fitted)))
    with pytest.raises(ConsentError, match=r"could run code.*: tests\.support\.boosters\.training_data"):
        estimator(skops.io.dumps(fitted))


def test_the_unpacked_size_is_checked_before_unpacking():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", "{}")
        archive.writestr("big.npy", "")
        archive.getinfo("big.npy").file_size = 2**33
    with pytest.raises(ModelError, match="once unpacked"):
        read(stream.getvalue())


def test_a_skops_file_without_its_schema_entries_is_refused():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", "[]")
    with pytest.raises(ModelError, match="damaged"):
        read(stream.getvalue())


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("right_child", 31, "not there"),
        ("left_child", -5, "not there"),
        ("left_child", 0, "cycle"),
        ("feature", 4, "feature"),
    ],
)
def test_tree_indices_are_checked(field, value, message):
    fitted = ensemble.RandomForestRegressor(**FEW).fit(X, SIGNAL)
    fitted.estimators_[0].tree_.__getstate__()["nodes"][field][0] = value
    with pytest.raises(ModelError, match=message):
        read_fitted(fitted)


@pytest.mark.parametrize(
    ("field", "message"), [("left", "not there"), ("feature_idx", "feature"), ("bitset_idx", "category set")]
)
def test_histogram_indices_are_checked(field, message):
    fitted = ensemble.HistGradientBoostingRegressor(**HISTOGRAM, categorical_features=[3]).fit(X, SIGNAL)
    nodes = fitted._predictors[0][0].nodes
    nodes[field][nodes["is_categorical"].argmax()] = 15
    with pytest.raises(ModelError, match=message):
        read_fitted(fitted)


class Clipped(ensemble.RandomForestRegressor):
    def predict(self, X):
        return super().predict(X).clip(0)


@pytest.mark.parametrize(
    ("unfitted", "y", "message"),
    [
        (
            ensemble.GradientBoostingRegressor(**FEW, init=linear_model.Ridge()),
            SIGNAL,
            "starts from a sklearn Ridge",
        ),
        (
            ensemble.GradientBoostingClassifier(**FEW, init=dummy.DummyClassifier(strategy="stratified")),
            TARGETS["binary"],
            "not one constant",
        ),
        (
            tree.DecisionTreeClassifier(),
            np.column_stack([SIGNAL > 0, X[:, 1] // 2]),
            "one classifier for each",
        ),
        (Clipped(**FEW), SIGNAL, "Clipped"),
    ],
)
def test_what_the_trees_alone_do_not_explain_is_refused(unfitted, y, message):
    with pytest.raises(ModelError, match=message):
        read_fitted(unfitted.fit(FULL, y))


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(ModelError, match="not been fitted"):
        read_fitted(ensemble.RandomForestRegressor())
