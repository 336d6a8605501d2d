import numpy as np
from onnx import helper
from onnx.helper import make_node as node

from tensorwood.runtime.devices import CPU
from tensorwood.runtime.session import Session
from tests.support.onnx_graphs import ROWS, host
from tests.support.onnx_trees import FLOAT, ML, graph_of, stump, value


def test_no_rows_never_reach_an_operator_that_aborts_on_them():
    graph = host([node("FeatureVectorizer", ["x"], ["v"], domain=ML, inputdimensions=[2]), stump("v")])
    with Session(graph, CPU) as session:
        assert session.run({"x": ROWS[:0]})["y"].shape == (0, 1)


def test_a_sequence_of_matrices_is_laid_side_by_side():
    nodes = [stump("x", ["a"]), node("SequenceConstruct", ["a", "x"], ["y"])]
    graph = graph_of(
        nodes, [value("x", FLOAT, [None, 2])], [helper.make_tensor_sequence_value_info("y", FLOAT, None)]
    )
    with Session(graph, CPU) as session:
        np.testing.assert_array_equal(session.run({"x": ROWS})["y"], np.c_[[1, 1, 2, 2, 1], ROWS])
