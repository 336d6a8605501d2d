"""Trees wherever a graph can hold them, and graphs as exporters really declare them."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.helper import make_node as node

from tensorwood import convert
from tensorwood.base.errors import TensorwoodError
from tensorwood.formats.onnx.alone import tree_nodes
from tensorwood.host import walk
from tensorwood.host.outline import outline
from tensorwood.host.shapes import Tensor
from tensorwood.model.evaluate import evaluate
from tests.support import onnx_graphs as graphs
from tests.support.onnx_graphs import ROWS, host
from tests.support.onnx_trees import (
    DOUBLE,
    FLOAT,
    INT64,
    ML,
    alone,
    assert_converts,
    assert_same,
    constant,
    graph_of,
    op_types,
    opened,
    run,
    stump,
    value,
)

FEEDS = {"x": ROWS}
STUMP_SCORES = {"y": np.array([[1], [1], [2], [2], [1]], np.float32)}


def dims(values):
    return [Tensor.of(each.type).dims for each in values]


@pytest.mark.parametrize("opset", [11, 17, 18, 21])
@pytest.mark.parametrize("sign", [1, -1])
def test_both_branches_of_an_if(opset, sign):
    model = assert_converts(graphs.if_graph(opset=opset), {"x": sign * ROWS})
    assert {each.name: each.location for each in model.ensembles} == {
        "high": "then branch of If “gate”",
        "low": "else branch of If “gate”",
    }
    assert [each.every_row for each in model.ensembles] == [False, False]


@pytest.mark.parametrize("options", [{}, {"chunk_rows": 2}])
@pytest.mark.parametrize("turns", [0, 3])
def test_an_if_in_a_loop_reading_outer_values(turns, options):
    model = assert_converts(graphs.loop_graph(turns), FEEDS, **options)
    assert [each.location for each in model.ensembles] == ["", "body of Loop “again” › then branch of If"]
    listed = [(each.name, each.depth) for each in outline(onnx.load_from_string(model.host)) if each.is_tree]
    assert listed == [("first", 0), ("deep", 2)]


def test_a_scan_body():
    assert assert_converts(graphs.scan_graph(), FEEDS).ensembles[0].location == "body of Scan"


@pytest.mark.parametrize("opset", [13, 17])
def test_functions_with_the_weights_as_an_attribute(opset):
    model = assert_converts(graphs.function_graph(opset), FEEDS)
    assert [each.location for each in model.ensembles] == ["function “Score”"] * 2
    assert len({each.name for each in model.ensembles}) == 2


@pytest.mark.parametrize("graph", [graphs.function_graph(13), graphs.if_graph(opset=11), graphs.loop_graph()])
def test_original_nodes_come_in_the_order_of_the_ensembles(graph):
    model = opened(graph)
    for content, ensemble in zip(tree_nodes(model), model.ensembles, strict=True):
        np.testing.assert_array_equal(
            run(content, {"rows": ROWS})["scores"], evaluate(ensemble.stored, ROWS).scores
        )


def test_new_names_avoid_those_of_every_scope():
    first = convert(opened(graphs.if_graph()), strategy="gemm").graph
    taken = next(each.output[0] for each in walk.all_nodes(first.graph.node) if "/" in each.output[0])
    then = [
        node("Identity", ["x"], [taken]),
        stump(taken, ["trees_1.scores"]),
        node("Neg", ["trees_1.scores"], ["r"]),
    ]
    nodes = [*graphs.is_positive("x", "c"), graphs.branches("c", "y", then, [stump("x", ["r"])])]
    assert_converts(host(nodes, graphs.DECIDING), FEEDS)


def test_leaf_ids_are_extra_outputs_but_cannot_leave_a_body():
    outputs = run(convert(opened(graphs.function_graph()), leaf_ids=True).graph, FEEDS)
    assert outputs["leaf_ids_0"].ravel().tolist() == [0, 0, 1, 1, 0]
    assert outputs["leaf_ids_1"].ravel().tolist() == [0, 0, 0, 1, 1]
    with pytest.raises(TensorwoodError, match="branch of If"):
        convert(opened(graphs.if_graph()), leaf_ids=True)


def test_an_old_opset_keeps_its_meaning():
    # Before opset 13, Softmax flattens from its axis on, and these axes are attributes.
    nodes = [
        stump("x", ["a"]),
        node("Concat", ["a", "x"], ["b"], axis=1),
        node("Unsqueeze", ["b"], ["c"], axes=[2]),
        node("Softmax", ["c"], ["d"]),
        node("ReduceSum", ["d"], ["e"], axes=[2], keepdims=0),
        node("Clip", ["e"], ["y"], min=0.2, max=0.7),
    ]
    assert_converts(host(nodes, result=(None, 3), opset=9, ml=1, ir=4), {"x": np.nan_to_num(ROWS)}, 1e-6)


def test_ir_3_constants_stop_being_inputs():
    graph = host(
        [stump("x", ["a"]), node("Mul", ["a", "k"], ["y"])], [constant("k", [3])], opset=8, ml=1, ir=3
    )
    graph.graph.input.append(value("k", FLOAT, [1]))
    model = assert_converts(graph, FEEDS)
    converted = convert(model).graph
    assert [each.name for each in model.inputs] == [each.name for each in converted.graph.input] == ["x"]
    assert (converted.ir_version, walk.opsets(converted)) == (8, {"": 17})


def test_the_last_of_two_default_imports_counts():
    graph = host([stump("x", ["a"]), node("ReduceSum", ["a"], ["y"], axes=[1])], opset=21)
    graph.opset_import.append(helper.make_opsetid("ai.onnx", 11))
    graph.opset_import.append(helper.make_opsetid("", 11))
    assert_converts(graph, FEEDS)


def test_nodes_out_of_order():
    assert_converts(host([node("Neg", ["a"], ["y"]), stump("x", ["a"])], opset=11), FEEDS)


def test_batch_and_width_become_dynamic_and_outputs_follow():
    graph = graph_of(
        [stump("x", ["label", "p"], weights=(0.25, 0.75))],
        [value("x", FLOAT, [1, 2])],
        [value("label", INT64, [1]), value("p", FLOAT, [1, 2])],
    )
    converted = convert(opened(graph)).graph
    assert dims(converted.graph.input) == [["batch", "width"]]
    assert dims(converted.graph.output) == [["batch"], ["batch", 2]]
    assert run(converted, {"x": np.hstack([ROWS, ROWS])})["label"].tolist() == [0, 0, 1, 1, 0]
    assert [(each.shape, len(each.features)) for each in opened(converted).inputs] == [((None, 2), 2)]


def test_the_first_format_of_stored_widths_still_opens():
    graph = host([node("Neg", ["x"], ["y"])], shape=("batch", "width"))
    helper.set_model_props(graph, {"tensorwood.widths": '{"format": 1, "widths": {"x": [7, false]}}'})
    assert [(each.shape, len(each.features)) for each in opened(graph).inputs] == [((None, None), 7)]


def test_counted_words_name_their_columns():
    settings = {"mode": "TF", "min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 0}
    pool = {"pool_strings": ["fox", "hen", "red", "fox"], "ngram_counts": [0, 2], "ngram_indexes": [2, 0, 1]}
    nodes = [node("TfIdfVectorizer", ["x"], ["counts"], **settings, **pool), stump("counts")]
    graph = graph_of(nodes, [value("x", onnx.TensorProto.STRING, [None, 1])], [value("y", FLOAT, [None, 1])])
    names = [each.name for each in opened(graph).ensembles[0].features]
    assert names == ["x", "x has “hen”", "x has “red fox”", "x has “fox”"]


@pytest.mark.parametrize(("kind", "setting"), [("Reshape", [1, -1]), ("Squeeze", [0])])
def test_a_batch_size_written_into_the_graph_stays(kind, setting):
    nodes = [stump("x", ["a"]), node(kind, ["a", "shape"], ["y"])]
    graph = host(nodes, [constant("shape", setting, np.int64)], (1, 2), (1, 1))
    assert dims(convert(opened(graph)).graph.graph.input) == [[1, "width"]]


def test_an_input_narrower_than_the_trees_need():
    model = opened(alone(stump(feature=1), shape=(None, 1)))
    assert model.inputs[0].shape == (None, 2)
    assert "Input too narrow" in model.warnings[0]
    assert_same(run(convert(model).graph, FEEDS), run(model.content, FEEDS))


def test_an_output_declared_with_too_few_axes():
    converted = convert(assert_converts(host([stump()], result=["N"], opset=0, ml=2, ir=3), FEEDS)).graph
    assert dims(converted.graph.output) == [["batch", 1]]


@pytest.mark.parametrize("shape", [(2,), None])
def test_a_vector_is_one_row(shape):
    graph = host([stump()], shape=shape, ml=1)
    found = run(convert(opened(graph)).graph, {"x": ROWS[2]})
    assert_same(found, run(graph, {"x": ROWS[2]}))
    assert found["y"].tolist() == [[2]]


def test_a_double_output_is_kept():
    nodes = [stump("x", ["a"]), node("Neg", ["a"], ["y"])]
    graph = graph_of(nodes, [value("x", DOUBLE, [None, 2])], [value("y", DOUBLE, [None, 1])], opset=11)
    model = assert_converts(
        graph, {"x": ROWS.astype(float)}, expected={"y": -STUMP_SCORES["y"].astype(float)}
    )
    assert "Double output" in model.warnings[0]


def test_rows_of_unknown_type_are_compared_in_float64():
    graph = host([node("Gelu", ["x"], ["g"], domain="com.microsoft"), stump("g", threshold=0.1)])
    graph.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    model = opened(graph)
    assert model.ensembles[0].forest.precision is np.float64
    assert_same(run(convert(model).graph, FEEDS), run(graph, FEEDS))


def test_float64_cannot_be_asked_of_a_float32_graph():
    with pytest.raises(TensorwoodError, match="keeps the inputs of its source"):
        convert(opened(alone(stump())), input_type="float64")


def test_stacked_trees_are_warned_about():
    model = assert_converts(host([stump("x", ["a"]), stump("a", name="second", threshold=1.0)]), FEEDS)
    assert model.warnings[0].startswith("Trees that read other trees' scores")
    assert "“second”" in model.warnings[0]


def test_a_graph_without_trees_is_left_alone():
    graph = host([node("Neg", ["x"], ["y"])], result=(None, 2), opset=9)
    model = opened(graph)
    assert (model.ensembles, model.host) == ((), graph.SerializeToString())


def test_surrounding_nodes_and_metadata_stay():
    scaler = node("Scaler", ["x"], ["s"], "scale", domain=ML, offset=[1.0], scale=[2.0])
    graph = host([scaler, stump("s")], shape=(5, 2), result=(5, 1), opset=9)
    helper.set_model_props(graph, {"feature_names": json.dumps(["age", "<b>income</b>"])})
    model = assert_converts(graph, FEEDS)
    converted = convert(model).graph
    assert converted.graph.node[0] == scaler
    assert op_types(converted).count("Scaler") == 1
    assert (list(converted.graph.input), list(converted.graph.output)) == (
        list(graph.graph.input),
        list(graph.graph.output),
    )
    assert [each.name for each in model.ensembles[0].features] == ["age", "<b>income</b>"]
    assert [each.name for each in opened(converted).inputs[0].features] == ["age", "<b>income</b>"]
