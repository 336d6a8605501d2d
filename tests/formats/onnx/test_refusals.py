"""Damaged files and files past a limit: a quick refusal that names the cause."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.helper import make_node as node

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats.onnx.read import read
from tests.support import onnx_graphs as graphs
from tests.support.onnx_graphs import host
from tests.support.onnx_trees import RandomTrees, alone, constant, opened, stump

EQUAL = {"nodes_modes": ["BRANCH_EQ", "BRANCH_EQ", "LEAF"], "nodes_truenodeids": [2, 2, 0]}


def declaring(count):
    return TensorProto(dims=[count], data_type=TensorProto.FLOAT, raw_data=bytes(12))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes_truenodeids": [7, 0, 0]}, "points to a node that is not there"),
        ({"nodes_truenodeids": [0, 0, 0]}, "cycle"),
        (EQUAL | {"nodes_falsenodeids": [1, 0, 0]}, "cycle"),
        ({"nodes_nodeids": [0, 1, 1]}, "node 1 of tree 0 is listed twice"),
        ({"nodes_nodeids": [0, 1, 2**40]}, "does not fit 32 bits"),
        ({"feature": -1}, "reads a feature outside"),
        ({"feature": 2**40}, "reads a feature outside"),
        ({"nodes_values": [0.5]}, "`nodes_values` has 1 entries where 3"),
        ({"nodes_values": [1, 2, 3]}, "`nodes_values` is not of the type FLOATS"),
        ({"nodes_values_as_tensor": constant("", [1, 2, 3])}, "both `nodes_values` and"),
        ({"nodes_values": None, "nodes_values_as_tensor": declaring(1000)}, "does not hold the 1,000 values"),
        ({"nodes_values": None, "nodes_values_as_tensor": declaring(2**40)}, "limit is"),
        ({"nodes_modes": ["BRANCH_ODD", "LEAF", "LEAF"]}, "“BRANCH_ODD”"),
        ({"post_transform": "TANH"}, "“TANH”"),
        ({"target_nodeids": [1, 9]}, "belongs to a node that is not there"),
        ({"target_ids": [0, 1]}, "outside the model's 1"),
        ({"weights": [1.0, np.nan]}, "not finite"),
        ({"base_values": [1.0, 2.0]}, "`base_values` has 2 entries for 1"),
        ({"n_targets": None}, "does not give `n_targets`"),
        ({"n_targets": 2**40}, "outputs, and Tensorwood's limit"),
        ({"nodes_treeids": None}, "has no nodes"),
    ],
)
def test_a_damaged_tree_node(changes, cause):
    with pytest.raises(ModelError, match=cause):
        opened(alone(stump(**changes)))


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (host([stump("absent")]), "“absent”, which nothing produces"),
        (host([stump(), stump()]), "two values are named “y”"),
        (host([stump("a"), node("Neg", ["y"], ["a"])]), "in a circle"),
        (host([stump("x", ["a"]), node("Add", ["a"], ["y"])]), "Add node is not valid"),
        (host([stump("x", ["a"]), node("Odd", ["a"], ["y"])], opset=9), "cannot be raised from opset 9"),
        (alone(stump(), shape=(1, 2, 3)), "3 axes"),
        (alone(stump(), TensorProto.STRING), "not numbers"),
        (alone(stump(), shape=(None, 2**40)), "features, and Tensorwood's limit"),
    ],
)
def test_a_damaged_graph(graph, cause):
    with pytest.raises(ModelError, match=cause):
        opened(graph)


def test_a_reference_to_an_attribute_outside_any_function():
    tree = stump()
    tree.attribute[0].ref_attr_name = "other"
    with pytest.raises(ModelError, match="outside any function"):
        opened(alone(tree))


def nested(depth):
    inner = stump("x", ["r0"])
    for level in range(depth):
        inner = graphs.branches("c", f"r{level + 1}", [inner], [stump("x", [f"e{level}"])])
    return host([inner, node("Identity", inner.output, ["y"])], [constant("c", True, bool)])


def test_nesting_up_to_the_limit_and_past_it():
    assert len(opened(nested(limits.NESTING.most)).ensembles) == limits.NESTING.most + 1
    with pytest.raises(ModelError, match="levels of nested graphs"):
        opened(nested(limits.NESTING.most + 1))


def calling(callees):
    """Function k calls each of `callees[k]` in turn, and the last function is a tree."""
    functions = [graphs.function(f"F{len(callees)}", [stump("rows", ["out"])])]
    for number, called in enumerate(callees):
        names = ["rows", *(f"v{at}" for at in range(len(called) - 1)), "out"]
        calls = [
            node(f"F{other}", [names[at]], [names[at + 1]], domain="local") for at, other in enumerate(called)
        ]
        functions.append(graphs.function(f"F{number}", calls))
    return host([node("F0", ["x"], ["y"], domain="local")], functions=functions)


def test_a_function_that_calls_itself():
    with pytest.raises(ModelError, match="levels of nested graphs"):
        opened(calling([[1], [0]]))


def test_calls_that_multiply():
    with pytest.raises(ModelError, match="operators in its ONNX graph"):
        opened(calling([[number + 1] * 10 for number in range(12)]))


def test_millions_of_empty_parts():
    graph = alone(stump())
    graph.graph.MergeFromString(b"\x5a\0" * (limits.GRAPH_PARTS.most + 1))  # Field 11, an input.
    with pytest.raises(ModelError, match="other parts in its ONNX graph"):
        opened(graph)


def test_a_file_cut_off_anywhere():
    content = alone(stump()).SerializeToString()
    # Past the graph there are only the opset imports, which have defaults.
    for length in range(content.rindex(b"ai.onnx.ml") - 12):
        with pytest.raises(ModelError):
            read(content[:length], None)


@pytest.mark.parametrize(
    "graph",
    [
        graphs.loop_graph(),
        graphs.function_graph(13),
        graphs.if_graph(opset=11),
        RandomTrees(5).model("ensemble"),
    ],
)
def test_changed_bytes_give_a_model_or_a_refusal(graph):
    content, rng, refused = graph.SerializeToString(), np.random.default_rng(0), 0
    for _ in range(150):
        changed = bytearray(content)
        changed[rng.integers(len(changed))] = rng.choice([0, 1, 2, 127, 255, rng.integers(256)])
        try:
            read(bytes(changed), None)
        except ModelError:
            refused += 1
    assert 0 < refused < 150
