"""Random forests over every operator, mode, aggregate, transform and type, against onnxruntime."""

import numpy as np
import pytest

from tensorwood.base.errors import ModelError
from tensorwood.model.evaluate import evaluate
from tests.support.forests import edge_rows
from tests.support.onnx_trees import RandomTrees, assert_converts, assert_same, opened, run

KINDS = ["regressor", "one class", "two classes", "many classes", "ensemble"]
# Sums are exact here. onnxruntime's transforms are float32, and its PROBIT subtracts near-equal numbers.
TOLERANCES = {"NONE": 2e-7, "PROBIT": 2e-4}


def cases(kind, seeds):
    for seed in seeds:
        trees = RandomTrees(seed)
        graph = trees.model(kind)
        try:
            forest = opened(graph).ensembles[0].forest
        except ModelError as error:
            assert (kind, trees.transform) == ("two classes", "PROBIT"), error
            continue
        yield graph, forest, edge_rows(forest, 200, seed, trees.dtype), TOLERANCES.get(trees.transform, 1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_the_evaluator_gives_what_onnxruntime_does(kind):
    for graph, forest, rows, tolerance in cases(kind, range(120)):
        expected, result = run(graph, {"x": rows}), evaluate(forest, rows)
        found = {"label": result.labels, "y": result.scores.astype(expected["y"].dtype)}
        assert_same({name: found[name] for name in expected}, expected, tolerance)


@pytest.mark.parametrize("kind", KINDS)
def test_every_strategy_gives_what_onnxruntime_does(kind):
    for number, (graph, _, rows, tolerance) in enumerate(cases(kind, range(1000, 1020))):
        assert_converts(graph, {"x": rows[: [200, 200, 200, 1, 0][number % 5]]}, tolerance)


def test_the_generator_reaches_each_layout():
    forests = [forest for _, forest, _, _ in cases("regressor", range(40))]
    layouts = {(forest.n_outputs > 1, forest.width > 1, forest.carried is not None) for forest in forests}
    assert layouts >= {(False, False, False), (True, False, False), (True, True, False), (True, True, True)}
    assert {forest.precision for forest in forests} == {np.float32, np.float64}
