"""Whether what follows the forests only scales and adds their scores, and by how much."""

from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, helper

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Repeater, silent
from tensorwood.graph.files import host_graph
from tensorwood.host import walk
from tensorwood.host.stubs import Stub
from tensorwood.model.arrays import Floats, offsets
from tensorwood.model.head import Head, Mix
from tensorwood.model.model import Model
from tensorwood.runtime.backends.kernels import numpy_kernel
from tensorwood.runtime.backends.numpy import NumpyBackend

_IN_ALL_INPUTS = frozenset(("Add", "Sub", "Sum", "Mean", "Concat"))
_IN_ANY_ONE = frozenset(("Mul", "MatMul"))
_IN_THE_FIRST = frozenset(
    "Identity ZipMap Cast Neg Div Gemm Reshape Flatten Squeeze Unsqueeze Transpose Gather Slice Split "  # noqa: SIM905
    "ReduceSum ReduceMean ArrayFeatureExtractor Scaler LinearRegressor".split()
)


@dataclass(frozen=True, eq=False)
class Affine:
    """`x @ matrix + shift`"""

    matrix: Floats  # [inputs, outputs]
    shift: Floats  # [outputs]


def of_head(head: Head, n_outputs: int) -> Affine | None:
    """From a forest's margins to its scores, if no link lies between."""
    if not all(isinstance(step, Mix) for step in head.steps):
        return None
    shift = head.scores(np.zeros((1, n_outputs)))[0]
    return Affine(head.scores(np.eye(n_outputs)) - shift, shift)


def of_host(model: Model, output: str) -> Affine | None:
    """From the scores of all the forests, side by side, to the columns of an output.

    The operators tell whether it is affine. Running them on unit rows then gives the numbers.
    """
    if not all(ensemble.every_row for ensemble in model.ensembles):
        return None
    host = host_graph(model)
    stubs = {node.output[-1]: Stub.read(node) for node in host.graph.node if walk.is_tree(node)}
    others = [node for node in host.graph.node if not walk.is_tree(node)]
    needed = walk.leading_to(others, [output])
    nodes = [node for node in others if needed.intersection(node.output)]
    fixed, scored = {tensor.name for tensor in host.graph.initializer}, set(stubs)
    for node in nodes:
        if walk.reads(node) <= fixed:
            fixed.update(node.output)
        elif walk.reads(node) <= fixed | scored and is_affine(node, scored):
            scored.update(node.output)
    if output not in scored:
        return None
    del host.graph.node[:], host.graph.output[:]
    host.graph.node.extend(nodes)
    host.graph.output.append(helper.make_empty_tensor_value_info(output))
    start = offsets(np.array([e.forest.head.width(e.forest.n_outputs) for e in model.ensembles]))
    # The last row is a check: a Cast may cut fractions off, and a Gather may mix rows.
    probes = np.vstack([np.zeros(start[-1]), np.eye(start[-1]), np.sin(np.arange(start[-1]) + 1.0)])
    feeds = {
        name: probes[:, start[stub.ensemble] : start[stub.ensemble + 1]].astype(
            helper.tensor_dtype_to_np_dtype(stub.scores_type)
        )
        for name, stub in stubs.items()
    }
    try:
        found = NumpyBackend(host, (), numpy_kernel, Repeater(silent).repeat).run([output], feeds)[0]
    except ModelError:  # The graph takes only batches of a fixed size.
        return None
    if found.shape[:1] != (len(probes),):
        return None
    found = found.reshape(len(probes), -1).astype(np.float64)
    affine = Affine(found[1:-1] - found[0], found[0])
    agrees = np.abs(probes[-1] @ affine.matrix + affine.shift - found[-1]) <= 1e-5 * np.abs(found).max()
    return affine if agrees.all() else None


def is_affine(node: NodeProto, scored: set[str]) -> bool:
    """Its other inputs are constants."""
    varies = [name in scored for name in node.input]
    if node.op_type in _IN_THE_FIRST:
        return not any(varies[1:]) and walk.attribute(node, "post_transform", b"NONE") == b"NONE"
    return node.op_type in _IN_ALL_INPUTS or (node.op_type in _IN_ANY_ONE and sum(varies) == 1)
