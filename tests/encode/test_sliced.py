"""What only slicing, ranks from a grid and thinned walks can get wrong. test_encodings.py has the rest."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from tensorwood import convert
from tensorwood.encode import plan, ranks
from tensorwood.encode.plan import FEW_ROWS
from tensorwood.encode.routes import RankedWalk, SlicedLeaves, SlicedLevels, SlicedTests, Walk
from tensorwood.host import walk
from tensorwood.model.forest import NONE, Rule
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.runner import RowSet
from tensorwood.verification.verify import verify
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.running import assert_same_as_evaluator

COUNTS = (0, 1, 63, 65, FEW_ROWS, FEW_ROWS + 1, 1025, 2100)


def check(forest, counts=COUNTS, dtype=np.float32, **options):
    options |= {"leaf_ids": True, "input_type": np.dtype(dtype).name}
    graph = convert(model_of(forest), **options).graph
    onnx.checker.check_model(graph, full_check=True)
    rows = edge_rows(forest, max(counts), dtype=dtype)
    with Session(graph, CPU, threads=1) as session:
        for count in counts:
            assert_same_as_evaluator(forest, rows[:count], session.run({"features": rows[:count]}))
    return graph


def operators(graph):
    return {node.op_type for node in walk.all_nodes(graph.graph.node)}


def numeric_forest(seed=0, **options):
    return random_forest(seed, rules=[Rule.LE], awkward=[], **options)


@pytest.fixture
def only(monkeypatch):
    """Leaves the planner one route."""
    return lambda route: monkeypatch.setattr(plan, "fitting_routes", lambda *_: [route])


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("route", "shape"),
    [
        (SlicedTests(7), {"depth": 3, "trees": 9}),
        (SlicedTests(3), {"depth": 2, "trees": 7}),
        (SlicedLevels(1), {"depth": 1, "trees": 1}),
        (SlicedLevels(4), {"depth": 4, "trees": 5, "outputs": 2}),
        (SlicedLevels(8), {"depth": 8, "trees": 6, "outputs": 3, "vector": True}),
        (SlicedLevels(3), {"depth": 3, "trees": 300}),
        (SlicedLeaves(3), {"depth": 3, "trees": 11, "stop": 0.4}),
        (SlicedLeaves(11), {"depth": 11, "trees": 20, "stop": 0.08, "features": 12}),
        (Walk(5, True), {"depth": 9, "trees": 6}),
        (RankedWalk(6, True), {"depth": 7, "trees": 6}),
    ],
    ids=str,
)
def test_each_form_at_each_size_of_batch(route, shape, target, only):
    only(route)
    assert "BitShift" in operators(check(random_forest(1, **shape), strategy="sliced", target=target))


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("trees", [4, 90])
def test_columns_with_tens_to_thousands_of_cuts(trees, target):
    forest = numeric_forest(trees=trees, depth=6, stop=0, features=3)
    forest = replace(
        forest, threshold=np.random.default_rng(0).normal(size=forest.n_nodes).astype("f4") * 1.0
    )
    check(forest, [1500], strategy="sliced", target=target)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(10))
def test_a_grid_gives_the_rank_whatever_the_scale_of_the_cuts(seed, dtype, monkeypatch):
    monkeypatch.setattr(
        ranks.Ranking, "_parts", property(lambda self: np.split(self.columns, [-(seed % 2) or 99]))
    )
    rng, forest = (
        np.random.default_rng(seed),
        numeric_forest(seed, trees=20, depth=5, stop=0, precision=dtype),
    )
    widest = 36 if dtype is np.float32 else 300
    scale = 10.0 ** np.array([rng.integers(-widest - 6, widest), 0, rng.integers(-3, 9), 0])[forest.feature]
    centre = np.array([0, rng.choice([0, 3, -1e6, 1.7e9]), 0, 0])[forest.feature]
    cuts = rng.normal(size=forest.n_nodes)
    cuts = np.where(forest.feature == 3, np.exp(3 * cuts), cuts * scale + centre)
    stray = rng.choice([0, 1e-35, -1e-45, 3e38, np.inf, -np.inf], forest.n_nodes)
    cuts = np.where(rng.random(forest.n_nodes) < 0.01, stray, cuts).astype(dtype)
    forest = replace(forest, threshold=np.where(forest.is_leaf, 0.0, cuts))
    graph = check(forest, [3000], dtype, strategy=["ranked", "sliced"][seed // 5], target="cpu")
    assert any(table.name.endswith("cuts_before") for table in graph.graph.initializer)


@pytest.mark.parametrize("kind", [Walk, RankedWalk])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_walk_that_drops_finished_rows(kind, dtype, only):
    only(kind(2, False, ((3, 0.5), (6, 0.2), (12, 0.01))))
    forest = random_forest(3, trees=30, depth=16, stop=0.42, features=3, precision=dtype)
    forest = replace(forest, threshold=forest.threshold.round())
    assert forest.tree_depth.max() == 16
    assert "NonZero" in operators(check(forest, (0, 1, 700), dtype, strategy="traversal", target="cpu"))


def test_node_weights_say_where_rows_finish():
    forest = numeric_forest(trees=60, depth=14, stop=0.22, features=20)
    shallow, deep = (replace(forest, weight=base ** forest.depth.astype(float)) for base in (0.25, 8))
    thinned = [
        "NonZero" in operators(convert(model_of(each), strategy="traversal", target="cpu").graph)
        for each in (shallow, deep)
    ]
    assert thinned == [True, False]


@pytest.fixture(scope="module")
def boosted():
    forest = numeric_forest(trees=150, depth=5, stop=0, features=6)
    return replace(forest, threshold=forest.threshold.round(1), missing_left=~forest.is_leaf)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"target": "cpu"}, {"BitwiseAnd", "If"}),
        ({"target": "cuda"}, {"BitwiseAnd"}),
        ({"target": "gpu"}, set()),
        ({"target": "cpu", "portable": True}, set()),
        ({"target": "cpu", "chunk_rows": 100}, set()),
    ],
)
def test_auto_slices_only_where_that_can_run_and_pay(boosted, options, expected):
    graph = check(boosted, **options)
    assert operators(graph) & {"BitwiseAnd", "If"} == expected
    assert walk.opsets(graph) == {"": 18 if expected else 17}


def test_slicing_for_any_gpu_comes_with_a_warning(boosted):
    (warning,) = convert(model_of(boosted), strategy="sliced").warnings
    assert "WebGPU" in warning
    assert not convert(model_of(boosted), strategy="sliced", target="cuda").warnings


@pytest.mark.parametrize(
    ("table", "failing"), [(None, None), ("same_slot", RowSet.SMALL_BATCHES), ("test_plane", RowSet.PROBES)]
)
def test_verify_tries_every_leaf_on_the_routes_for_few_rows_and_for_many(boosted, table, failing):
    # Leaves so alike that only the leaf ids can tell.
    model = model_of(replace(boosted, value=np.where(boosted.feature == NONE, 1.0, 0)[:, None]))
    conversion = convert(model, target="cpu")
    for stored in conversion.graph.graph.initializer:
        if table and stored.name.endswith(table):
            values = onnx.numpy_helper.to_array(stored).copy()
            values.ravel()[:64] = values.ravel()[0]
            stored.CopyFrom(onnx.numpy_helper.from_array(values, stored.name))

    report = verify(model, conversion, device="cpu")

    assert [check.title for check in report.checks if check.faulty_rows] == ([failing.value] if table else [])
    assert {check.leaf_rows for check in report.checks} == {report.coverage.rows}
    assert (
        report.equivalent
        == (f" on {report.coverage.rows:,} generated rows that" in report.verdict)
        == (not table)
    )
