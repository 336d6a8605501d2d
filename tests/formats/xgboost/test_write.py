from dataclasses import replace

import numpy as np
import pytest
import xgboost
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tensorwood.base.errors import ModelError
from tensorwood.formats.load import read
from tensorwood.formats.options import ModelOptions
from tensorwood.formats.xgboost.write import to_json
from tensorwood.model.evaluate import evaluate
from tensorwood.model.forest import Aggregate, Rule, Sets
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link
from tests.support.boosters import (
    assert_matches,
    category_frame,
    load_xgboost,
    saved,
    train_lightgbm,
    train_xgboost,
    training_data,
)
from tests.support.forests import edge_rows, model_of, random_forest

ORDERED = (Rule.LE, Rule.LT, Rule.GE, Rule.GT)
HEADS = [
    (1, Head()),
    (3, Head()),
    (1, Head((Link.EXP,))),
    (2, Head((Link.SIGMOID,))),
    (1, Head((MIRROR, Link.SIGMOID), Labels((0, 1), Decision.ABOVE))),
    (2, Head((Link.SIGMOID,), Labels((0, 1), Decision.EACH))),
    (3, Head((Link.SOFTMAX,), Labels(("a", "b", "c")))),
]


def exportable(seed, **options):
    forest = random_forest(seed, rules=(*ORDERED, Rule.IN_FLOOR), **options)
    sets = Sets(np.arange(0, 18, 2), np.tile([0.0, 3, 1, 100_000], 4))
    return replace(forest, zero_missing=np.zeros(forest.n_nodes, bool), sets=sets)


def assert_xgboost_agrees(model):
    content, warnings = to_json(model)
    forest = model.ensembles[0].forest
    rows = edge_rows(forest, 500)
    predicted = load_xgboost(content).inplace_predict(rows).reshape(len(rows), -1)
    expected = evaluate(forest, rows).scores
    np.testing.assert_allclose(predicted, expected[:, -predicted.shape[1] :], rtol=1e-5, atol=1e-5)
    reopened = evaluate(read(content).ensembles[0].forest, rows).scores
    np.testing.assert_allclose(reopened, expected, rtol=1e-5, atol=1e-5)
    return warnings


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("outputs", "head"), HEADS)
def test_xgboost_agrees_with_random_forests_over_every_comparison(seed, outputs, head):
    forest = exportable(
        seed,
        outputs=outputs,
        head=head,
        vector=seed % 2 == 0,
        precision=np.float64 if seed > 1 else np.float32,
        aggregate=Aggregate.AVERAGE if seed == 3 else Aggregate.SUM,
    )
    warnings = assert_xgboost_agrees(model_of(forest))
    assert any("a, b, c" in warning for warning in warnings) == (head is HEADS[-1][1])


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("targets", {"multi_strategy": "multi_output_tree"}),
        ("binary", {"objective": "binary:logistic", "booster": "dart", "one_drop": 1, "categories": True}),
        ("real", {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}),
        ("classes", {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2}),
        ("real", {"tree_method": "exact", "gamma": 8, "max_depth": 6}),
    ],
)
def test_an_xgboost_source_keeps_its_objective_and_rounds(kind, parameters):
    booster = train_xgboost(kind, **parameters)
    model = read(saved(booster, "ubj"))
    assert not assert_xgboost_agrees(model)
    content, _ = to_json(model)
    assert load_xgboost(content).num_boosted_rounds() == booster.num_boosted_rounds()
    assert read(content).facts["Objective"] == model.facts["Objective"]
    assert_matches(read(content), load_xgboost(content), strategies=())


def test_names_and_the_statistics_behind_shap_values_survive():
    frame, signal = category_frame({"größe": None, "town": ["York", "Bath", "Ely"]})
    matrix = xgboost.DMatrix(frame, signal, enable_categorical=True)
    booster = xgboost.train({"grow_policy": "lossguide", "max_leaves": 9, "nthread": 1}, matrix, 3)
    exported = load_xgboost(to_json(read(saved(booster)))[0])
    assert exported.get_score(importance_type="gain") == pytest.approx(
        booster.get_score(importance_type="gain")
    )
    np.testing.assert_array_equal(*(each.predict(matrix, pred_contribs=True) for each in (exported, booster)))
    frame["town"] = frame["town"].cat.reorder_categories(["Ely", "York", "Bath"])
    np.testing.assert_array_equal(exported.inplace_predict(frame), booster.inplace_predict(frame))


@pytest.mark.parametrize(("all_trees", "rounds"), [(False, 2), (True, 5)])
def test_the_file_holds_the_trees_that_were_in_use(all_trees, rounds):
    booster = train_xgboost(rounds=5)
    booster.set_attr(best_iteration="1")
    content, _ = to_json(read(saved(booster), options=ModelOptions(all_trees=all_trees)))
    assert load_xgboost(content).num_boosted_rounds() == read(content).ensembles[0].forest.n_trees == rounds


def test_a_lightgbm_source():
    (warning,) = assert_xgboost_agrees(read(saved(train_lightgbm("binary", objective="binary"))))
    assert "float32" in warning


def test_an_onnx_source_only_if_it_is_nothing_but_its_trees():
    X, signal = training_data()
    X = np.nan_to_num(X).astype(np.float32)
    classifier = GradientBoostingClassifier(n_estimators=3).fit(X, signal > 1)
    assert_xgboost_agrees(read(to_onnx(classifier, X[:1]).SerializeToString()))
    pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(2, max_depth=2)).fit(X, signal)
    with pytest.raises(ModelError, match="do not read rows from the graph's input"):
        to_json(read(to_onnx(pipeline, X[:1]).SerializeToString()))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: model_of(exportable(0, aggregate=Aggregate.MAX)), "maximum"),
        (lambda: model_of(exportable(0, outputs=2, vector=True, partly_carried=True)), "carries"),
        (lambda: model_of(exportable(0, head=Head((Link.PROBIT,)))), "none of its objectives"),
        (lambda: model_of(random_forest(0, rules=[Rule.EQ], awkward=[])), "exact values"),
        (lambda: model_of(replace(exportable(0), sets=Sets(np.arange(9), -np.ones(8)))), "whole number"),
        (lambda: read(saved(train_lightgbm(linear_tree=True))), "linear"),
        (lambda: read(saved(train_lightgbm(zero_as_missing=True))), "zero as missing"),
        (lambda: read(saved(train_lightgbm(categories=True))), "category 0"),
    ],
)
def test_what_xgboost_cannot_hold_is_refused(make, cause):
    with pytest.raises(ModelError, match=f"cannot represent.*{cause}"):
        to_json(make())
