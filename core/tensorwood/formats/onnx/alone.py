"""Each original tree node as a model of its own, so that onnxruntime can be asked about it directly."""

import numpy as np
from onnx import ModelProto, TensorProto, helper

from tensorwood.graph import files
from tensorwood.host import normalise, walk
from tensorwood.host.walk import IR_VERSION, OPSET
from tensorwood.model.model import Model


def tree_nodes(model: Model) -> list[bytes]:
    """For each ensemble, a model from `rows`, in its stored precision, to `scores` and any `labels`."""
    source = normalise.expanded(files.parse(model.content))
    models = []
    for node, ensemble in zip(
        filter(walk.is_tree, walk.all_nodes(source.graph.node)), model.ensembles, strict=True
    ):
        element = helper.np_dtype_to_tensor_dtype(np.dtype(ensemble.stored.precision))
        is_new = node.op_type == walk.ENSEMBLE
        outputs = {"scores": element if is_new else TensorProto.FLOAT}
        if labels := ensemble.forest.head.labels:
            outputs = {"labels": helper.np_dtype_to_tensor_dtype(labels.table.dtype)} | outputs
        node.input[:], node.output[:] = ["rows"], list(outputs)
        alone = ModelProto(ir_version=IR_VERSION)
        walk.set_opsets(alone, {"": OPSET, walk.ML: 5 if is_new else 3})
        alone.graph.name = "trees"
        alone.graph.node.append(node)
        alone.graph.input.append(helper.make_tensor_value_info("rows", element, [None, None]))
        alone.graph.output.extend(helper.make_tensor_value_info(*output, None) for output in outputs.items())
        models.append(alone.SerializeToString())
    return models
