"""`explain` against the libraries' own SHAP values, and for every shape of model."""

import json
import pickle
import re
import warnings

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tensorwood
from tensorwood import explain
from tensorwood.analysis.aspects import aspects
from tensorwood.analysis.behind import behind
from tensorwood.analysis.importance import importance_of
from tensorwood.analysis.reasons import SLOPES, Explainer
from tensorwood.analysis.score import score_of, scores
from tensorwood.data.match import Rows
from tensorwood.model.forest import Aggregate
from tensorwood.runtime.typed_rows import row_of
from tests.support import boosters, catboosts, onnx_graphs, onnx_trees, pipelines, wrappers
from tests.support.forests import model_of, random_forest
from tests.support.onnx_exports import EXPORTS, exported


def loaded(content, folder, **options):
    (folder / "model").write_bytes(content)
    return tensorwood.load(folder / "model", **options)


def assert_equal(reasons, theirs, tolerance):
    """`theirs` is [rows, outputs, columns + 1], with the base last, or has no axis of outputs."""
    theirs = np.reshape(theirs, (len(reasons.values), len(reasons.base), -1)).transpose(0, 2, 1)
    np.testing.assert_allclose(reasons.values, theirs[:, :-1], atol=tolerance, rtol=0)
    np.testing.assert_allclose(reasons.base, theirs[0, -1], atol=tolerance, rtol=0)


def credit(rows=400):
    frame, signal = boosters.category_frame({"region": list("nsewcx"), "age": None, "debt": None}, rows)
    frame.loc[::7, "age"] = frame.loc[::11, "region"] = np.nan
    frame.loc[::5, "debt"] = 0
    return frame, signal + frame.age.fillna(2).to_numpy() * frame.debt.to_numpy()


@pytest.mark.parametrize(
    ("kind", "saved_as", "parameters"),
    [
        ("real", "json", {"booster": "dart", "rate_drop": 0.5}),
        (
            "binary",
            "ubj",
            {"objective": "binary:logistic", "gamma": 1, "num_parallel_tree": 2, "subsample": 0.7},
        ),
        ("classes", "json", {"objective": "multi:softprob", "num_class": 3}),
        ("targets", "ubj", {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 40}),
        ("positive", "json", {"objective": "count:poisson"}),
    ],
)
def test_xgboost(tmp_path, kind, saved_as, parameters):
    frame, signal = credit()
    matrix = xgboost.DMatrix(frame, boosters.target(signal, kind), enable_categorical=True)
    booster = xgboost.train({"max_depth": 5, "nthread": 1} | parameters, matrix, 6)
    reasons = explain(loaded(boosters.saved(booster, saved_as), tmp_path), pipelines.written(frame, tmp_path))
    assert (reasons.columns, reasons.notes) == (("region", "age", "debt"), ())
    # XGBoost works in float32.
    assert_equal(reasons, booster.predict(matrix, pred_contribs=True), 1e-5)


def test_an_offset_is_its_own_reason(tmp_path):
    frame, signal = credit()
    offset = frame.debt.to_numpy() / 3
    matrix = xgboost.DMatrix(frame, signal, base_margin=offset, enable_categorical=True)
    booster = xgboost.train({"nthread": 1}, matrix, 3)
    reasons = explain(
        loaded(boosters.saved(booster), tmp_path, offset="exposure"), frame.assign(exposure=offset)
    )
    theirs = booster.predict(matrix, pred_contribs=True)
    np.testing.assert_allclose(reasons.values[:, :, 0], np.c_[theirs[:, :-1], offset], atol=1e-5)
    np.testing.assert_allclose(reasons.base + offset, theirs[:, -1], atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("real", {"zero_as_missing": True, "num_leaves": 60}),
        ("binary", {"objective": "binary", "bagging_fraction": 0.6, "bagging_freq": 1}),
        ("classes", {"objective": "multiclass", "num_class": 3}),
        ("real", {"min_data_in_leaf": 300}),
    ],
)
def test_lightgbm(tmp_path, kind, parameters):
    frame, signal = credit()
    small = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 3, "min_data_per_group": 5}
    booster = lightgbm.train(small | parameters, lightgbm.Dataset(frame, boosters.target(signal, kind)), 6)
    reasons = explain(loaded(boosters.saved(booster), tmp_path), pipelines.written(frame, tmp_path))
    assert_equal(reasons, booster.predict(frame, pred_contrib=True), 1e-12)


def test_weights_last_through_an_export_to_xgboost(tmp_path):
    booster, rows = boosters.train_lightgbm(), boosters.training_data()[0].astype(np.float32)
    tensorwood.export_xgboost(booster, tmp_path / "model.json")
    theirs = xgboost.Booster(model_file=tmp_path / "model.json").predict(
        xgboost.DMatrix(rows), pred_contribs=True
    )
    np.testing.assert_allclose(theirs, booster.predict(rows, pred_contrib=True), atol=1e-5)


def test_an_offset_is_a_reason_of_its_own():
    frame, signal = credit()
    frame, exposure = frame[["age", "debt"]], np.linspace(-1, 1, len(frame), dtype=np.float32)
    matrix = xgboost.DMatrix(frame, boosters.target(signal, "positive"), base_margin=exposure)
    booster = xgboost.train({"objective": "count:poisson", "nthread": 1}, matrix, 4)
    reasons = explain(tensorwood.load(booster, offset="exposure"), frame.assign(exposure=exposure))
    theirs = booster.predict(matrix, pred_contribs=True)
    # XGBoost counts the offset into each row's base.
    np.testing.assert_allclose(reasons.values[:, :, 0] + [0, 0, reasons.base[0]], theirs, atol=1e-5)
    np.testing.assert_array_equal(reasons.values[:, 2, 0], exposure)


def test_linear_leaves_keep_their_slopes_apart(tmp_path):
    booster, rows = boosters.train_lightgbm(linear_tree=True), boosters.training_data()[0]
    reasons = explain(loaded(boosters.saved(booster), tmp_path), rows)
    assert reasons.columns[4:] == (SLOPES,) and "linear" in reasons.notes[0]
    np.testing.assert_allclose(reasons.margins[:, 0], booster.predict(rows), atol=1e-12)


@pytest.mark.parametrize(
    ("loss", "saved_as", "parameters"),
    [
        ("Logloss", "cbm", {}),
        ("MultiClass", "cbm", {"one_hot_max_size": 5}),
        ("RMSE", "json", {"max_ctr_complexity": 1, "depth": 7}),
    ],
)
def test_catboost(tmp_path, loss, saved_as, parameters):
    trained, frame = catboosts.trained(loss, iterations=12, **parameters), catboosts.people(120, 1, True)[0]
    trained.save_model(str(tmp_path / "model"), saved_as)
    model = tensorwood.load(tmp_path / "model")
    with warnings.catch_warnings(action="ignore"):
        reasons = explain(model, pipelines.written(frame, tmp_path))
    assert reasons.columns == tuple(frame)
    assert any("combination" in note for note in reasons.notes) == bool(model.lookups)
    pool = catboost.Pool(frame, cat_features=trained.get_cat_feature_indices())
    assert_equal(reasons, trained.get_feature_importance(pool, "ShapValues", thread_count=1), 1e-12)


@pytest.mark.parametrize("saved_as", ["cbm", "json"])
def test_catboost_trees_that_are_not_symmetric(tmp_path, saved_as):
    """CatBoost's own do not add up to its prediction where a leaf lies beside a split, so only full trees
    can be compared with them. Of the others, the weights are checked."""
    rows = (np.random.default_rng(0).random((600, 5)) < 0.45) * 1.0

    def trained(**parameters):
        fitted = catboost.CatBoostRegressor(6, **parameters, **catboosts.QUIET)
        fitted.fit(rows, np.sin(rows @ np.arange(1, 6))).save_model(str(tmp_path / "model"), saved_as)
        return fitted, tensorwood.load(tmp_path / "model")

    full, model = trained(grow_policy="Depthwise", depth=2)
    theirs = full.get_feature_importance(catboost.Pool(rows), "ShapValues", thread_count=1)
    assert_equal(explain(model, rows), theirs, 1e-12)
    lopsided, model = trained(grow_policy="Lossguide", max_leaves=11)
    reasons = explain(model, rows)
    np.testing.assert_allclose(reasons.values, explain(model, rows, background=rows).values, atol=1e-12)
    np.testing.assert_allclose(reasons.margins[:, 0], lopsided.predict(rows), atol=1e-12)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("kind", "estimator"),
    [
        ("classes", ensemble.RandomForestClassifier(4, class_weight="balanced", random_state=0)),
        ("targets", ensemble.ExtraTreesRegressor(3, random_state=0)),
        ("binary", ensemble.GradientBoostingClassifier(n_estimators=5, subsample=0.7, random_state=0)),
        ("classes", ensemble.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=4)),
    ],
)
def test_scikit_learn(tmp_path, kind, estimator):
    import shap

    rows, signal = boosters.training_data()
    rows = rows.astype(np.float32)
    if isinstance(estimator, ensemble.GradientBoostingClassifier):
        rows = np.nan_to_num(rows)
    estimator.fit(rows, boosters.target(signal, kind))
    reasons, theirs = explain(loaded(pickle.dumps(estimator), tmp_path), rows), shap.TreeExplainer(estimator)
    np.testing.assert_allclose(reasons.values.squeeze(), theirs.shap_values(rows), atol=1e-12)
    np.testing.assert_allclose(reasons.base, theirs.expected_value, atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_a_pipeline_is_explained_in_raw_columns(tmp_path, seed):
    pipeline, frame = pipelines.random_pipeline(seed)
    model = pipelines.opened(pipeline, tmp_path)
    with warnings.catch_warnings(action="ignore"):
        reasons = explain(model, pipelines.written(frame, tmp_path))
    assert reasons.columns == tuple(name for name in frame if name != "note")
    found = model.ensembles[0].forest.head.scores(reasons.margins)
    np.testing.assert_allclose(found, pipelines.scores(pipeline, frame), atol=1e-5)


def test_columns_made_of_several_have_their_own_reasons(tmp_path):
    import shap

    parts = [("mixed", PCA(2), ["age", "ratio", "balance"]), ("scaled", StandardScaler(), ["income"])]
    pipeline = wrappers.fitted(make_pipeline(ColumnTransformer(parts), wrappers.forest_r()), "real")
    reasons = explain(pipelines.opened(pipeline, tmp_path), wrappers.ROWS)
    assert len(reasons.columns) == 6 and "computes from several" in reasons.notes[0]
    theirs = shap.TreeExplainer(pipeline[-1]).shap_values(pipeline[0].transform(wrappers.ROWS))
    np.testing.assert_allclose(reasons.values[:, [4, 5, 3], 0], theirs, atol=1e-12)
    assert not reasons.values[:, :3].any()


def test_a_mean_of_unlike_members_adds_up_to_its_prediction():
    members = wrappers.named(wrappers.forest_r(), wrappers.lightgbm_r())
    for estimator in (
        ensemble.VotingRegressor(members, weights=[1, 3]),
        ensemble.StackingRegressor(members, cv=2),
    ):
        model = wrappers.opened(wrappers.fitted(estimator, "real"))
        reasons = explain(model, wrappers.ROWS)
        assert (len(model.ensembles), reasons.outputs, reasons.notes) == (2, ("prediction",), ())
        np.testing.assert_allclose(reasons.margins[:, 0], estimator.predict(wrappers.ROWS), atol=1e-12)


def assert_trees_add_up(explainer, aspect, feeds, amounts):
    row = row_of(explainer.model, Rows(feeds, np.arange(1)), 0)
    found = behind(explainer, aspect, row, column := int(np.abs(amounts).argmax()))
    assert found.parts.sum() == pytest.approx(amounts[column], abs=1e-9) and found.text(0)


def assert_faces_the_score(model, feeds):
    """Where an aspect claims to decide the score it does, and otherwise the reasons say why not."""
    explainer = Explainer(model, feeds)
    reasons, importance, decided = explainer.reasons(feeds), importance_of(explainer, feeds), False
    for label in score_of(model).labels[-2:]:
        score = score_of(model, label)
        for aspect in aspects(explainer, score):
            total = aspect.base(reasons) + aspect.values(reasons).sum(axis=1, keepdims=True)
            assert np.isfinite(total).all()
            assert_trees_add_up(explainer, aspect, feeds, aspect.values(reasons)[0])
            np.testing.assert_allclose(importance.of(aspect), np.abs(aspect.values(reasons)).mean(axis=0))
            if aspect.decides:
                decided = True
                found = [aspect.score_at(each) for each in total[:, 0]]
                assert aspect.place_of(found[0]) == pytest.approx(total[0, 0])
                np.testing.assert_allclose(found, scores(model, score, feeds), atol=1e-5, rtol=1e-5)
    return decided, " ".join(reasons.notes)


@pytest.mark.parametrize(
    ("name", "decides", "note"),
    [
        ("sigmoid", False, "3 ensembles"),
        ("frozen", False, "not additive"),
        ("log target", True, "^$"),
        ("scaled targets", True, "^$"),
        ("mean with a line", False, "each ensemble's own margin"),
        ("stack under trees", True, "computes from several"),
        ("several labels", True, "^$"),
        ("bagging", True, "^$"),
        ("AdaBoost", True, "^$"),
        ("isolation", None, "^$"),
    ],
)
def test_wrappers_say_what_is_explained(name, decides, note):
    found = assert_faces_the_score(
        wrappers.opened(wrappers.case(name)), {"features": wrappers.ROWS.to_numpy()}
    )
    assert decides in (found[0], None) and re.search(note, found[1])


def test_a_calibrators_folds_are_explained_by_their_mean():
    calibrated = wrappers.fitted(CalibratedClassifierCV(wrappers.lightgbm(), cv=2), "two")
    explainer = Explainer(model := wrappers.opened(calibrated))
    mean, *folds = aspects(explainer, score_of(model))
    theirs = [
        each.estimator.predict(wrappers.ROWS, pred_contrib=True)
        for each in calibrated.calibrated_classifiers_
    ]
    found = mean.values(explainer.reasons({"features": wrappers.ROWS.to_numpy()}))
    np.testing.assert_allclose(found, np.mean(theirs, axis=0)[:, :-1], atol=1e-12)
    assert mean.title.startswith("mean margin") and len(folds) == 2 and not mean.decides


@pytest.mark.parametrize("name", EXPORTS)
def test_onnx_weights_are_counted_and_it_is_said(name):
    graph, feeds = exported(name)
    decided, notes = assert_faces_the_score(onnx_trees.opened(graph), feeds)
    assert "counted from the table's 150 rows" in notes
    assert decided or name in ("xgboost", "adaboost", "adaboost regressor", "bagging", "isolation forest")


def test_counting_the_training_rows_gives_the_weights_that_the_export_lost(tmp_path):
    from skl2onnx import to_onnx

    rows = wrappers.TRAIN.to_numpy(np.float32)
    trained = ensemble.ExtraTreesRegressor(4, max_depth=6, random_state=0).fit(rows, wrappers.TARGETS["real"])
    model = onnx_trees.opened(to_onnx(trained, rows[:1], target_opset={"": 17, "ai.onnx.ml": 3}))
    expected = explain(loaded(pickle.dumps(trained), tmp_path), rows).values
    with pytest.warns(UserWarning, match="no node weights.*240 rows"):
        np.testing.assert_allclose(explain(model, rows).values, expected, atol=1e-6)
    np.testing.assert_allclose(explain(model, rows[:1], background=rows).values, expected[:1], atol=1e-6)


def test_rows_that_take_another_branch_have_no_reasons_there():
    model = onnx_trees.opened(onnx_graphs.if_graph((1, 2)))
    with pytest.warns(UserWarning):
        reasons = explain(model, np.array([[0.2, 1], [0.9, 1], [-1, -1]]))
    reached = {
        name.split()[0]: margins for name, margins in zip(reasons.outputs, reasons.margins.T, strict=True)
    }
    np.testing.assert_allclose(reached["high"], [1, 2, np.nan])
    np.testing.assert_allclose(reached["low"], [np.nan, np.nan, 10])
    assert np.isfinite(reasons.importance).all() and "branch" in reasons.notes[-1]


@pytest.mark.parametrize("hessians", [[], [0.0], [-1.0]])
def test_a_file_with_senseless_weights_opens_without_them(tmp_path, hessians):
    document = boosters.document_of(boosters.train_xgboost())
    tree = boosters.tree_model(document)["trees"][1]
    tree["sum_hessian"] = hessians * len(tree["left_children"])
    assert loaded(json.dumps(document).encode(), tmp_path).ensembles[0].forest.weight is None


def test_what_has_no_reasons_is_refused(tmp_path):
    rows = np.zeros((2, 4))
    with pytest.raises(tensorwood.ModelError, match="maximum of its trees"):
        explain(model_of(random_forest(0, aggregate=Aggregate.MAX)), rows)
    tensorwood.convert(model_of(random_forest(0))).save(tmp_path / "plain.onnx")
    with pytest.raises(tensorwood.ModelError, match="converted from"):
        explain(tmp_path / "plain.onnx", rows)
