"""Each lowered operator against onnxruntime's own kernel, bit for bit, in both engines."""

import numpy as np
import pytest
from onnx import helper

from tensorwood.base.errors import ModelError
from tensorwood.graph.portable import make_portable
from tensorwood.runtime.interpreter import interpret
from tests.support.ml_operators import CODES, NUMERIC, one_node
from tests.support.onnx_trees import assert_same, constant, opened, run

TEXT = np.array([["a", "a longer one"], ["", "é"]], object)
TEXTUAL = [
    (
        "LabelEncoder",
        TEXT,
        {"keys_strings": ["é", "a"], "values_strings": ["first", "second"], "default_string": "?"},
    ),
    ("CategoryMapper", TEXT, {"cats_int64s": [3, 1], "cats_strings": ["a", ""], "default_int64": 9}),
    ("OneHotEncoder", TEXT, {"cats_strings": ["é", "a"]}),
]
LINEAR = {"coefficients": [1.0, -2.0, 0.5, 0.25], "intercepts": [0.5, -1.0]}


@pytest.mark.parametrize("opset", [17, 18])
@pytest.mark.parametrize(("kind", "rows", "attributes"), NUMERIC)
def test_numeric_operators(kind, rows, attributes, opset):
    graph = one_node(kind, rows, attributes, opset=opset)
    expected = run(graph, {"x": rows})
    assert_same(interpret(opened(graph), {"x": rows}), expected)
    assert make_portable(graph) == ()
    assert [entry.domain for entry in graph.opset_import] == [""]
    assert_same(run(graph, {"x": rows}), expected)


@pytest.mark.parametrize(("kind", "rows", "attributes"), TEXTUAL)
def test_text_operators_stay_and_are_listed(kind, rows, attributes):
    graph = one_node(kind, rows, attributes)
    assert_same(interpret(opened(graph), {"x": rows}), run(graph, {"x": rows}))
    assert make_portable(graph) == (f"{kind} (ai.onnx.ml): it works on text",)


def test_a_label_encoder_of_tensors():
    tables = {"keys": [0.1, np.nan, 0.1], "values": [1, 2, 3], "default": [9]}
    attributes = {f"{name}_tensor": constant(name, table, np.float64) for name, table in tables.items()}
    feeds = {"x": np.array([[0.1, np.nan, np.float32(0.1)]])}
    graph = one_node("LabelEncoder", feeds["x"], attributes, ml=4)
    expected = run(graph, feeds)
    assert_same(interpret(opened(graph), feeds), expected)
    assert make_portable(graph) == ()
    assert_same(run(graph, feeds), expected)


@pytest.mark.parametrize(
    ("kind", "attributes", "outputs"),
    [
        ("LinearRegressor", {"targets": 2}, ["y"]),
        ("LinearClassifier", {"classlabels_ints": [3, 5], "post_transform": "LOGISTIC"}, ["label", "y"]),
        (
            "LinearClassifier",
            {"classlabels_strings": ["no", "yes"], "post_transform": "SOFTMAX"},
            ["label", "y"],
        ),
    ],
)
def test_linear_models(kind, attributes, outputs):
    feeds = {"x": CODES.astype(np.float32)}
    graph = one_node(kind, feeds["x"], LINEAR | attributes, outputs)
    expected = run(graph, feeds)
    assert make_portable(graph) == ()
    assert_same(run(graph, feeds), expected, 1e-6)


@pytest.mark.parametrize(
    ("kind", "rows", "attributes"),
    [
        ("OneHotEncoder", np.array([[0, 1], [1, 2], [1, 1]]), {"cats_int64s": [0, 1], "zeros": 0}),
        ("OneHotEncoder", np.float32([[0, 1], [np.nan, 0], [1, 1]]), {"cats_int64s": [0, 1], "zeros": 0}),
        ("Binarizer", np.float32([[0, 1], [np.nan, 0], [1, 1]]), {}),
    ],
)
def test_a_row_that_the_source_refuses_gets_no_answer(kind, rows, attributes):
    graph = one_node(kind, rows, attributes)
    expected = run(graph, {"x": rows[::2]})["y"]
    with pytest.raises(Exception, match=kind):
        run(graph, {"x": rows})
    with pytest.raises(ModelError, match=kind):
        interpret(opened(graph), {"x": rows})
    assert make_portable(graph) == ()
    found = run(graph, {"x": rows})["y"]
    assert np.isnan(found[1]).all()
    np.testing.assert_array_equal(found[::2], expected)


@pytest.mark.parametrize(("last", "attributes"), [("ReduceSum", {"keepdims": 0}), ("Cast", {"to": 9})])
def test_nor_does_one_that_is_mixed_with_others_or_ends_in_a_bool(last, attributes):
    rows = np.array([[0], [2]])
    graph = one_node("OneHotEncoder", rows, {"cats_int64s": [0, 1], "zeros": 0}, ["hot"])
    graph.graph.node.append(helper.make_node(last, ["hot"], ["y"], **attributes))
    graph.graph.output[0].name = "y"
    if left := make_portable(graph):
        assert last == "Cast" and "an output could not show that" in left[0]
        with pytest.raises(Exception, match="OneHotEncoder"):
            run(graph, {"x": rows})
    else:
        assert run(graph, {"x": rows[:1]})["y"] == 1
        assert np.isnan(run(graph, {"x": rows})["y"])
