"""Graphs with trees in branches, loops and functions."""

import numpy as np
from onnx import TensorProto, helper
from onnx.helper import make_node as node

from tests.support.onnx_trees import FLOAT, INT64, ML, constant, graph_of, stump, value

BOOL = TensorProto.BOOL
ROWS = np.array([[0.0, 1], [0.5, 0], [0.75, -1], [np.nan, 2], [-3, 0.25]], np.float32)


def body(nodes, inputs, outputs, constants=()):
    return helper.make_graph(nodes, "body", inputs, outputs, constants)


def host(nodes, constants=(), shape=(None, 2), result=(None, 1), **options):
    return graph_of(nodes, [value("x", FLOAT, shape)], [value("y", FLOAT, result)], constants, **options)


def branches(condition, output, then, otherwise, name="", shapes=([None, 1], [None, 1])):
    """Each branch gives what its last node does."""
    then, otherwise = (
        body(nodes, [], [value(nodes[-1].output[0], FLOAT, shape)])
        for nodes, shape in zip((then, otherwise), shapes, strict=True)
    )
    return node("If", [condition], [output], name, then_branch=then, else_branch=otherwise)


def is_positive(rows, output):
    """Whether the second column sums to more than 0; the graph needs `DECIDING` among its constants."""
    return [
        node("Gather", [rows, "one"], [f"{output}_column"], axis=1),
        node("ReduceSum", [f"{output}_column"], [f"{output}_sum"], keepdims=0),
        node("Greater", [f"{output}_sum", "zero"], [output]),
    ]


DECIDING = [constant("one", 1, np.int64), constant("zero", 0)]


def if_graph(shape=(None, 2), **options):
    then, otherwise = [stump("x", ["r"], name="high")], [stump("x", ["r"], name="low", weights=(10.0, 20.0))]
    nodes = [*is_positive("x", "c"), branches("c", "y", then, otherwise, "gate")]
    return host(nodes, DECIDING, shape, (shape[0], 1), **options)


def loop_graph(turns=3):
    """Each turn scores `x + turn`, inside an If, and adds that to a running total."""
    then = [stump("moved", ["r"], name="deep", threshold=1.5)]
    nodes = [
        node("Cast", ["turn"], ["step"], to=FLOAT),
        node("Add", ["x", "step"], ["moved"]),
        branches("going", "score", then, [node("Identity", ["total"], ["r"])]),
        node("Add", ["total", "score"], ["next"]),
        node("Identity", ["going"], ["still"]),
    ]
    inputs = [value("turn", INT64, []), value("going", BOOL, []), value("total", FLOAT, [None, 1])]
    inner = body(nodes, inputs, [value("still", BOOL, []), value("next", FLOAT, [None, 1])])
    nodes = [
        stump("x", ["start"], name="first"),
        node("Loop", ["turns", "yes", "start"], ["y"], "again", body=inner),
    ]
    return host(nodes, [constant("turns", turns, np.int64), constant("yes", True, bool)])


def scan_graph():
    """Steps through the rows from the last, and scores each alone."""
    nodes = [
        node("Unsqueeze", ["row", "axis"], ["rows"]),
        stump("rows", ["s"]),
        node("Squeeze", ["s", "axis"], ["r"]),
    ]
    inner = body(nodes, [value("row", FLOAT, [2])], [value("r", FLOAT, [1])])
    scan = node(
        "Scan",
        ["x"],
        ["y"],
        body=inner,
        num_scan_inputs=1,
        scan_input_directions=[1],
        scan_output_directions=[1],
    )
    return host([scan], [constant("axis", [0], np.int64)])


def function(name, nodes, attributes=(), opset=17, defaults=()):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid(ML, 3), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["rows"], ["out"], nodes, imports, attributes, defaults)


def function_graph(opset=17):
    """A tree whose weights are an attribute of its function, called directly and through another function."""
    tree = stump("rows", ["out"], name="tree", target_weights=None)
    tree.attribute.append(helper.make_attribute_ref("target_weights", helper.AttributeProto.FLOATS))
    tree.attribute[-1].ref_attr_name = "leaves"
    score = function("Score", [tree], opset=opset, defaults=[helper.make_attribute("leaves", [1.0, 2.0])])
    negated = [
        node("Neg", ["rows"], ["n"]),
        node("Score", ["n"], ["out"], domain="local", leaves=[10.0, 20.0]),
    ]
    nodes = [
        node("Score", ["x"], ["a"], domain="local"),
        node("Negated", ["x"], ["b"], domain="local"),
        node("Add", ["a", "b"], ["y"]),
    ]
    return host(nodes, functions=[score, function("Negated", negated, opset=opset)], opset=opset, ir=9)
