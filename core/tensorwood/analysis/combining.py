"""The part of a host graph between the forests' scores and the output that holds the score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, TensorProto, helper

from tensorwood.host import walk
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.host.stubs import Stub
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.model import Model
from tensorwood.runtime.backends.kernels import numpy_kernel
from tensorwood.runtime.backends.numpy import NumpyBackend


@dataclass(frozen=True)
class Source:
    """A forest whose results the step reads, and their names in the graph."""

    ensemble: int
    scores: str
    labels: str | None
    dtype: np.dtype[np.generic]


class CombiningStep:
    """It reads nothing but forests' results. With no graph, the score is a column of the one forest's."""

    def __init__(self, model: Model, sources: Sequence[Source], graph: ModelProto | None = None) -> None:
        self.sources, self.graph = tuple(sources), graph
        self.forests = [model.ensembles[source.ensemble].forest for source in sources]
        self._backend = graph and NumpyBackend(graph, (), numpy_kernel, lambda *_: None)

    def __call__(self, margins: Sequence[Floats]) -> Floats:
        """From each source's [rows, outputs] to [rows, score columns]."""
        if self.graph is None or self._backend is None:
            return self.forests[0].head.scores(margins[0])
        (result,) = self._backend.run([self.graph.graph.output[0].name], self.feeds(margins))
        return np.asarray(result, np.float64).reshape(len(margins[0]), -1)

    def feeds(self, margins: Sequence[Floats]) -> dict[str, Array]:
        feeds: dict[str, Array] = {}
        for source, forest, own in zip(self.sources, self.forests, margins, strict=True):
            feeds[source.scores] = forest.head.scores(own).astype(source.dtype)
            if source.labels and forest.head.labels:
                feeds[source.labels] = forest.head.labels.choose(own)
        return feeds


def combining_step(model: Model, host: ModelProto | None, output: str) -> CombiningStep | None:
    """None where the output also depends on the rows in some other way, as through a linear member."""
    if host is None:
        return CombiningStep(model, [Source(0, "", None, np.dtype(np.float64))])
    if not all(ensemble.every_row for ensemble in model.ensembles):
        return None
    others = [node for node in host.graph.node if not walk.is_tree(node)]
    needed = walk.leading_to(others, [output])
    nodes = [node for node in others if needed.intersection(node.output)]
    if needed & {each.name for each in model.inputs} or any(map(walk.is_tree, walk.all_nodes(nodes))):
        return None
    sources = [
        Source(
            (stub := Stub.read(node)).ensemble,
            node.output[-1],
            node.output[0] if node.output[0] in needed and len(node.output) > 1 else None,
            helper.tensor_dtype_to_np_dtype(stub.scores_type),
        )
        for node in host.graph.node
        if walk.is_tree(node) and needed.intersection(node.output)
    ]
    if len(sources) == 1 and not sources[0].labels and not model.combining.operators:
        return CombiningStep(model, sources)
    constants = [each for each in host.graph.initializer if each.name in needed]
    inputs = [
        helper.make_tensor_value_info(each.scores, TensorProto.DOUBLE, [None, None]) for each in sources
    ]
    inputs += [
        helper.make_tensor_value_info(each.labels, TensorProto.INT64, [None])
        for each in sources
        if each.labels
    ]
    graph = helper.make_graph(
        nodes, "combining", inputs, [helper.make_empty_tensor_value_info(output)], constants
    )
    if not sources or (model.drop_in and not rows_are_independent(graph)):
        return None
    return CombiningStep(model, sources, helper.make_model(graph, opset_imports=host.opset_import))
