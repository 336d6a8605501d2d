"""Putting encoded ensembles into a graph: the source's own, or a new one around a single forest."""

from collections.abc import Callable, Container
from functools import partial

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from tensorwood.base.errors import TensorwoodError
from tensorwood.encode.builder import Builder, element_type
from tensorwood.encode.fragment import Fragment, SpliceSite
from tensorwood.graph.files import host_graph
from tensorwood.graph.narrow import narrow
from tensorwood.graph.raw_columns import emit_raw_rows
from tensorwood.graph.voiding import void_if_narrowed
from tensorwood.host import walk
from tensorwood.host.normalise import lift
from tensorwood.host.stubs import Stub
from tensorwood.host.walk import IR_VERSION, OPSET
from tensorwood.model.arrays import FloatType
from tensorwood.model.head import Decision
from tensorwood.model.model import FEATURES, LABEL, LEAF_IDS, PREDICTION, PROBABILITIES, Model

Encoder = Callable[[SpliceSite], Fragment]

_STEM = "trees"
_FLOATS: dict[str, FloatType] = {"float32": np.float32, "float64": np.float64}


def splice(
    model: Model,
    encoder: Encoder,
    *,
    input_type: str = "float32",
    folded: Container[int] = (),
    compares_doubles: bool = False,
    opset: int = OPSET,
) -> ModelProto:
    """The model as a graph with no tree operator, calling `encoder` once for each ensemble.

    The `folded` ensembles read the graph's inputs, and the nodes that fed them are left in place, unread.
    """
    if model.host is None:
        return _standalone(model, encoder, _FLOATS[input_type], opset)
    reads_singles = any(each.stored.precision is np.float32 for each in model.ensembles)
    if model.drop_in and input_type == "float64" and reads_singles:
        raise TensorwoodError(
            "A converted ONNX model keeps the inputs of its source, whose trees read float32. "
            "Leave the input type as it is, or export the model again with a float64 input."
        )
    host = host_graph(model)
    if not model.drop_in:
        if input_type == "float32":
            narrow(host.graph, model)
        del host.graph.value_info[:]
    if model.combining.operators:
        void_if_narrowed(host, np.float64 if compares_doubles else np.float32)
    lift(host, opset)
    splicer = _Splicer(model, encoder, host, folded)
    for graph in list(walk.all_graphs(host.graph)):
        walk.rewrite(graph, partial(splicer.replace, graph))
    walk.drop_unused_opsets(host)
    return host


def _standalone(model: Model, encoder: Encoder, dtype: FloatType, opset: int) -> ModelProto:
    forest = model.ensembles[0].forest
    fragment = encoder(SpliceSite(0, f"{_STEM}0/", FEATURES, dtype, dtype))
    labels, width = forest.head.labels, forest.head.width(forest.n_outputs)
    outputs = [(fragment.scores, PROBABILITIES if labels else PREDICTION, element_type(dtype), [width])]
    if labels and fragment.labels:
        columns = [forest.n_outputs] if labels.decision is Decision.EACH else []
        outputs.insert(0, (fragment.labels, LABEL, element_type(labels.table.dtype), columns))
    if fragment.leaf_ids:
        outputs.append((fragment.leaf_ids, LEAF_IDS, TensorProto.INT32, [forest.n_trees]))
    # Built in place, because the helpers would copy the tables at each step.
    converted = ModelProto(ir_version=IR_VERSION, opset_import=[helper.make_opsetid("", opset)])
    graph = converted.graph
    graph.name = _STEM
    graph.input.append(
        helper.make_tensor_value_info(FEATURES, element_type(dtype), ["batch", forest.n_features])
    )
    graph.node.extend(fragment.nodes)
    graph.initializer.extend(fragment.initializers)
    for source, name, element, columns in outputs:
        graph.node.append(helper.make_node("Identity", [source], [name], name))
        graph.output.append(helper.make_tensor_value_info(name, element, ["batch", *columns]))
    return converted


class _Splicer:
    def __init__(self, model: Model, encoder: Encoder, host: ModelProto, folded: Container[int]) -> None:
        self._model, self._encoder, self._top, self._folded = model, encoder, host.graph, folded
        self._stem = walk.unused_stem(host.graph, _STEM)
        self._leaf_ids = walk.unused_stem(host.graph, LEAF_IDS)
        read = {value.name for value in host.graph.output}.union(*map(walk.reads, host.graph.node))
        stubs = (node for node in host.graph.node if walk.is_tree(node) and node.output[0] not in read)
        self._unread_labels = frozenset(Stub.read(node).ensemble for node in stubs)

    def replace(self, graph: GraphProto, node: NodeProto) -> list[NodeProto] | None:
        if not walk.is_tree(node):
            return None
        stub = Stub.read(node)
        ensemble, folded = self._model.ensembles[stub.ensemble], stub.ensemble in self._folded
        precision = ensemble.stored.precision
        if not self._model.drop_in:
            precision = np.float64 if stub.rows_type == TensorProto.DOUBLE else np.float32
        own = f"{self._stem}{stub.ensemble}"
        b, rows, row_type = Builder(f"{own}."), node.input[0], precision
        if stub.rows_type != element_type(precision):
            rows = b.cast(rows, precision)
        if stub.rows_rank != 2:
            rows = b.op("Flatten", rows, axis=-1)  # A vector is one row, and a matrix passes unchanged.
        if folded:
            rows, row_type = emit_raw_rows(b, self._model, ensemble, rows), ensemble.forest.precision
        site = SpliceSite(stub.ensemble, f"{own}/", rows, row_type, precision, folded, self._unread_labels)
        fragment = self._encoder(site)
        b.nodes += fragment.nodes
        graph.initializer.extend([*b.initializers, *fragment.initializers])
        # Copies, never renamings: verification finds a fragment's values by the names that the encoder gave.
        if fragment.labels and node.output[0]:
            b.copy(fragment.labels, node.output[0], "labels")
        if node.output[-1]:
            same = stub.scores_type == element_type(precision)
            scores = fragment.scores if same else b.op("Cast", fragment.scores, to=stub.scores_type)
            b.copy(scores, node.output[-1], "scores")  # A converted file's reader looks for this name.
        if fragment.leaf_ids:
            b.copy(fragment.leaf_ids, self._add_leaf_ids(stub.ensemble, graph), "leaf_ids")
        return b.nodes

    def _add_leaf_ids(self, index: int, graph: GraphProto) -> str:
        ensemble = self._model.ensembles[index]
        if graph is not self._top:
            raise TensorwoodError(
                f"Leaf ids cannot become an output, because “{ensemble.name}” is in the {ensemble.location}. "
                "Convert without them."
            )
        name = self._leaf_ids if len(self._model.ensembles) == 1 else f"{self._leaf_ids}_{index}"
        graph.output.append(
            helper.make_tensor_value_info(name, TensorProto.INT32, [None, ensemble.forest.n_trees])
        )
        return name
