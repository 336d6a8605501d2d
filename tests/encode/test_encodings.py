"""Every encoding passes the same tests: against the evaluator, on the real CPU provider."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.host.walk import all_nodes
from tensorwood.model.arrays import offsets
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.evaluate import evaluate, reach
from tensorwood.model.forest import NONE, Aggregate, Rule, Sets
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.running import assert_same_as_evaluator, run_on_cpu

pytestmark = pytest.mark.parametrize("strategy", ["auto", *STRATEGIES])


def check(forest, strategy, rows=None, **options):
    rows = edge_rows(forest, 300) if rows is None else rows
    graph = convert(
        model_of(forest), strategy=strategy, leaf_ids=True, input_type=rows.dtype.name, **options
    ).graph
    onnx.checker.check_model(graph, full_check=True)
    read = {name for node in all_nodes(graph.graph.node) for name in node.input}
    assert all(table.name in read for table in graph.graph.initializer)
    assert_same_as_evaluator(forest, rows, run_on_cpu(graph, {"features": rows}))


@pytest.mark.parametrize("seed", range(24))
def test_random_forests(strategy, seed):
    rng = np.random.default_rng(seed)
    forest = random_forest(
        seed,
        trees=int(rng.choice([1, 2, 7, 40])),
        depth=int(rng.integers(1, 9)),
        outputs=int(rng.choice([1, 1, 3])),
        vector=rng.random() < 0.4,
        precision=[np.float32, np.float64][seed % 2],
        aggregate=list(Aggregate)[seed // 2 % 4],
        partly_carried=rng.random() < 0.3,
    )
    rows = edge_rows(forest, 200, seed, dtype=np.float64 if seed % 3 == 0 else np.float32)
    check(forest, strategy, rows, target=["gpu", "cpu"][seed // 12], chunk_rows=[None, 64][seed % 5 == 0])


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_comparison_at_the_edges_of_the_float_range(strategy, precision, dtype):
    edges = [0, 1e-45, 2e-45, 1e-40, 1.1754944e-38, 5e-324, 0.1, 2**24 + 1, 3.4028235e38, 1e300, np.inf]
    cases = np.meshgrid(edges + [-edge for edge in edges], range(Rule.IN), [0, 1], [0, 1])
    threshold, rule, missing_left, zero_missing = (case.ravel() for case in cases)
    count = len(rule)

    def stumps(column):
        return np.concatenate([column, np.zeros(2, column.dtype)])

    nodes = Nodes(
        left=np.array([count] * count + [NONE] * 2),
        right=np.full(count + 2, count + 1),
        feature=np.zeros(count + 2, int),
        threshold=stumps(threshold),
        value=np.arange(count + 2) % 2,
        rule=stumps(rule),
        missing_left=stumps(missing_left),
        zero_missing=stumps(zero_missing),
    )
    forest = assemble(nodes, np.arange(count), n_features=1, base=np.zeros(1), precision=precision)
    check(forest, strategy, edge_rows(forest, 1500, dtype=dtype))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ranges_that_end_at_the_edges_of_the_float_range(strategy, precision, dtype):
    edges = np.array([0, 1e-45, 1e-40, 5e-324, 0.1, 0.1 + 1e-12, 2**24 + 1, 3.4028235e38, 1e300, np.inf])
    rng = np.random.default_rng(0)
    ends = [np.sort(rng.choice(np.union1d(edges, -edges), size, replace=False)) for size in range(16)]
    forest = random_forest(0, trees=40, depth=3, features=2, rules=[Rule.IN_RANGES], precision=precision)
    forest = replace(forest, sets=Sets(offsets(np.arange(16)), np.concatenate(ends)))
    check(forest, strategy, edge_rows(forest, 600, dtype=dtype))


@pytest.mark.parametrize("count", [0, 1, 5, 64, 65])
@pytest.mark.parametrize("chunk_rows", [None, 32])
def test_any_number_of_rows(strategy, count, chunk_rows):
    for forest in (random_forest(3, outputs=3, trees=7), random_forest(4, outputs=2, vector=True)):
        check(forest, strategy, edge_rows(forest, count), chunk_rows=chunk_rows)


def test_a_forest_of_single_leaves_still_gives_a_row_for_each_row(strategy):
    check(random_forest(0, depth=0), strategy)


def test_sets_of_thousands_of_categories(strategy):
    forest = random_forest(5, rules=[Rule.IN_TRUNC, Rule.IN_FLOOR, Rule.LE])
    rng = np.random.default_rng(0)
    members = np.sort(rng.permuted(np.tile(np.arange(3000.0), (8, 1)), axis=1)[:, :1500])
    check(replace(forest, sets=Sets(np.arange(9) * 1500, members.ravel())), strategy)


def test_one_very_deep_tree(strategy):
    depth = 150
    left = np.where(np.arange(2 * depth + 1) % 2 == 0, np.arange(2 * depth + 1) + 1, NONE)
    left[-1] = NONE
    ramp = np.arange(len(left), dtype=float)
    nodes = Nodes(left, left + 1, np.zeros(len(left), int), ramp, ramp, Rule.LE, False)
    check(assemble(nodes, np.zeros(1), n_features=1, base=np.zeros(1), precision=np.float32), strategy)


def test_a_tree_with_more_leaves_than_tf32_can_count(strategy):
    forest = random_forest(1, trees=1, depth=12, stop=0.04, features=40, rules=[Rule.LT], awkward=[])
    assert forest.tree_leaves[0] > 2048
    check(forest, strategy, edge_rows(forest, 40))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_linear_leaves(strategy, dtype):
    forest = random_forest(2, outputs=2, linear=True, precision=np.float64, rules=[Rule.LE])
    rows = edge_rows(forest, 300, dtype=dtype, infinities=False)
    graph = convert(model_of(forest), strategy=strategy, leaf_ids=True, input_type=rows.dtype.name).graph
    outputs = run_on_cpu(graph, {"features": rows})
    np.testing.assert_array_equal(outputs["leaf_ids"], forest.leaf_id[reach(forest, rows)])
    largest_term = 7 * np.abs(forest.linear.coefficient).max()
    bound = 3 * forest.n_trees * largest_term * np.finfo(dtype).eps
    np.testing.assert_allclose(outputs["prediction"], evaluate(forest, rows).scores, rtol=0, atol=bound)
