"""Portable graphs, run by tract: a strict runtime that has no tree regressor."""

import numpy as np
import onnx
import pytest
import tract
from onnx.helper import make_node as node

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.host import walk
from tensorwood.host.shapes import Tensor
from tests.support import onnx_graphs as graphs
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.onnx_exports import exported
from tests.support.onnx_graphs import ROWS, host
from tests.support.onnx_trees import assert_same, constant, opened, run, stump


def as_array(tensor):
    """tract takes the result of a cast to int64 for a dimension, which must be converted to be read."""
    return (tensor.convert_to(tract.DatumType.I64) if "TDim" in str(tensor) else tensor).to_numpy()


def by_tract(graph, feeds, folder):
    onnx.save(graph, folder / "model.onnx")
    runnable = tract.onnx().load(str(folder / "model.onnx")).into_model().into_runnable()
    results = runnable.run([np.ascontiguousarray(feeds[each.name]) for each in graph.graph.input])
    return {each.name: as_array(result) for each, result in zip(graph.graph.output, results, strict=True)}


def portable(graph, **options):
    conversion = convert(opened(graph), portable=True, **options)
    assert conversion.not_lowered == ()
    assert not any(each.domain for each in walk.all_nodes(conversion.graph.graph.node))
    onnx.checker.check_model(conversion.graph, full_check=True)
    return conversion.graph


def test_tract_lacks_the_tree_regressor(tmp_path):
    with pytest.raises(tract.TractError, match="TreeEnsembleRegressor"):
        by_tract(host([stump()], shape=(5, 2)), {"x": ROWS}, tmp_path)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_tract_takes_a_batch_larger_and_wider_than_declared(strategy, tmp_path):
    source = type(exported("several targets")[0]).FromString(
        exported("several targets")[0].SerializeToString()
    )
    rows = edge_rows(opened(source).ensembles[0].forest, 100)
    expected = run(source, {"X": rows})
    for each in [*source.graph.input, *source.graph.output]:
        each.type.tensor_type.shape.dim[0].dim_value = 1
    found = by_tract(portable(source, strategy=strategy), {"X": np.hstack([rows, rows])}, tmp_path)
    assert_same(found, expected, 1e-6)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_tract_follows_every_kind_of_split(strategy, tmp_path):
    forest = random_forest(3, outputs=2)
    graph, feeds = (
        convert(model_of(forest), strategy=strategy, portable=True).graph,
        {"features": edge_rows(forest, 100)},
    )
    assert_same(by_tract(graph, feeds, tmp_path), run(graph, feeds), 1e-6)


@pytest.mark.parametrize(
    "name", ["pipeline", "lightgbm", "isolation forest", "bagging", "catboost regressor"]
)
def test_real_exports(name, tmp_path):
    source, feeds = exported(name)
    graph, expected = portable(source), run(source, feeds)
    assert_same(run(graph, feeds), expected, 1e-6)
    assert_same(by_tract(graph, feeds, tmp_path), expected, 1e-6)


def test_a_zipmap_becomes_a_matrix_that_names_its_classes():
    output = portable(exported("decision tree")[0]).graph.output[1]
    assert Tensor.of(output.type).dims == [None, 3]
    assert output.doc_string.endswith('["high", "low", "middle"]')


@pytest.mark.parametrize("sign", [1, -1])
def test_branches_get_one_rank(sign, tmp_path):
    flat = [stump("x", ["s"], weights=(10.0, 20.0)), node("Reshape", ["s", "flat"], ["r"])]
    inner = graphs.branches("c", "r0", [stump("x", ["r"])], flat, shapes=([1, 1], [1]))
    other = [stump("x", ["t"], weights=(5.0, 6.0)), node("Reshape", ["t", "flat"], ["r"])]
    outer = graphs.branches("c", "y", [inner, node("Identity", ["r0"], ["r1"])], other, shapes=(None, [1]))
    source = host(
        [*graphs.is_positive("x", "c"), outer],
        [*graphs.DECIDING, constant("flat", [-1], np.int64)],
        (1, 2),
        (1,),
    )
    graph, feeds = portable(source), {"x": sign * ROWS}
    expected = {"y": np.array([1, 1, 2, 2, 1] if sign > 0 else [5, 5, 5, 6, 6], np.float32)[:, None]}
    assert_same(run(graph, feeds), expected)
    assert_same(by_tract(graph, feeds, tmp_path), expected)


def test_what_stays_is_listed():
    source, feeds = exported("pipeline with text")
    conversion = convert(opened(source), portable=True)
    assert conversion.not_lowered == tuple(
        f"{kind} (ai.onnx.ml): it works on text" for kind in ("CategoryMapper", "OneHotEncoder")
    )
    assert_same(run(conversion.graph, feeds), run(source, feeds), 1e-6)
