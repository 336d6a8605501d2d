"""A random forest's tied votes must give the source's label, whatever order a provider sums in."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tensorwood import convert
from tensorwood.formats.onnx.read import read
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.session import Session
from tests.support.gpu import webgpu
from tests.support.running import run_on_cpu


def voting_stumps(trees):
    """As skl2onnx writes a two-class forest. Tree t votes for the second class when feature t is 1."""
    tree = np.arange(trees)
    node = helper.make_node(
        "TreeEnsembleClassifier",
        ["X"],
        ["label", "shares"],
        domain="ai.onnx.ml",
        classlabels_int64s=[0, 1],
        nodes_treeids=np.repeat(tree, 3),
        nodes_nodeids=[0, 1, 2] * trees,
        nodes_featureids=np.repeat(tree, 3),
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF"] * trees,
        nodes_values=[0.5, 0.0, 0.0] * trees,
        nodes_truenodeids=[1, 0, 0] * trees,
        nodes_falsenodeids=[2, 0, 0] * trees,
        class_treeids=np.repeat(tree, 2),
        class_nodeids=[1, 2] * trees,
        class_ids=[0, 0] * trees,
        class_weights=[0.0, 1 / trees] * trees,
    )
    value = helper.make_tensor_value_info
    outputs = [value("label", TensorProto.INT64, [None]), value("shares", TensorProto.FLOAT, [None, 2])]
    graph = helper.make_graph([node], "votes", [value("X", TensorProto.FLOAT, [None, trees])], outputs)
    opsets = [helper.make_opsetid("ai.onnx.ml", 1), helper.make_opsetid("", 17)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString()


@pytest.mark.parametrize("device", [lambda: CPU, webgpu], ids=["cpu", "webgpu"])
def test_ties_fall_as_in_the_source(device):
    with Session(convert(read(voting_stumps(2), None)).graph, device()) as session:
        for trees in (100, 300):
            source = voting_stumps(trees)
            session.load(convert(read(source, None)).graph)
            tied = np.random.default_rng(0).permuted(np.tile(np.float32([0, 1]), (20, trees // 2)), axis=1)
            for rows in (tied, tied[:1]):
                expected, outputs = run_on_cpu(source, {"X": rows}), session.run({"X": rows})
                np.testing.assert_array_equal(outputs["label"], expected["label"])
                np.testing.assert_array_equal(outputs["shares"], expected["shares"])
