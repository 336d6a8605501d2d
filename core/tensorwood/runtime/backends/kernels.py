"""Running one ordinary node of a graph: in NumPy, or in onnxruntime where its last bit matters."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper
from onnx.reference import ReferenceEvaluator

from tensorwood.encode.builder import Builder
from tensorwood.graph.lowering import NotLowered, lower
from tensorwood.host.lookups import category_list, label_table, look_up
from tensorwood.host.shapes import Tensor
from tensorwood.host.walk import IR_VERSION, ML, attribute
from tensorwood.model.arrays import Array
from tensorwood.runtime.backends import CPU_PROVIDER
from tensorwood.runtime.backends.onnxruntime import open_session

Kernel = Callable[..., list[Any]]
"""From a node's inputs, None where one is left out, to its outputs. Text is in arrays of objects."""
KernelMaker = Callable[[NodeProto, dict[str, int], list[Any]], Kernel]
"""Given the node, the graph's opsets and the first inputs that the node meets."""


def _tensor(value: Any) -> Tensor:
    if not isinstance(value, np.ndarray):
        return Tensor()
    return Tensor(helper.np_dtype_to_tensor_dtype(value.dtype), list(value.shape))


def _graph(nodes: list[NodeProto], like: NodeProto) -> onnx.GraphProto:
    inputs, outputs = (
        [helper.make_empty_tensor_value_info(name) for name in dict.fromkeys(names) if name]
        for names in (like.input, like.output)
    )
    return helper.make_graph(nodes, "node", inputs, outputs)


def _bound(node: NodeProto, run: Callable[[None, dict[str, Any]], Any]) -> Kernel:
    names, wanted = list(node.input), list(node.output)

    def kernel(*inputs: Any) -> list[Any]:
        results = iter(run(None, {name: value for name, value in zip(names, inputs, strict=True) if name}))
        return [next(results) if name else None for name in wanted]

    return kernel


def onnxruntime_kernel(node: NodeProto, opsets: dict[str, int], inputs: list[Any]) -> Kernel:
    if node.op_type == "ZipMap":
        return numpy_kernel(node, opsets, inputs)
    graph, values = _graph([node], node), dict(zip(node.input, inputs, strict=True))
    for entry in graph.input:
        if isinstance(value := values[entry.name], list):
            element = _tensor(value[0]).element if value else TensorProto.FLOAT
            entry.type.CopyFrom(helper.make_sequence_type_proto(Tensor(element).proto))
        else:
            entry.type.CopyFrom(Tensor(_tensor(value).element).proto)
    imports = [helper.make_opsetid(*entry) for entry in opsets.items() if entry[0] in ("", node.domain)]
    model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=imports)
    return _bound(node, open_session(model.SerializeToString(), CPU_PROVIDER, threads=1).run)


def numpy_kernel(node: NodeProto, opsets: dict[str, int], inputs: list[Any]) -> Kernel:
    """onnx's reference implementation, except where that fails or departs from onnxruntime."""
    reads_text = bool(inputs) and _tensor(inputs[0]).element == TensorProto.STRING
    own = _OWN.get((node.domain, node.op_type))
    if node.op_type == "OneHotEncoder" and reads_text:
        own = _one_hot_text
    elif node.op_type == "Cast" and attribute(node, "to") == TensorProto.STRING:
        own = _as_text
    if own:
        return lambda *values: [own(node, *values)]
    if node.domain == ML and node.op_type in ("LabelEncoder", "CategoryMapper"):
        table = label_table(node, reads_text, opsets[ML])
        return lambda x: [look_up(*table, x)]
    b = Builder(f"{node.output[0]}/")
    try:
        for refused in lower(b, node, list(map(_tensor, inputs)), opsets.get(ML, 0), {}):
            b.op("Gather", b.constant([0]), b.cast(refused, np.int64))  # NumPy does fail on this.
    except NotLowered:
        b.nodes = [node]
    graph = _graph(b.nodes, node)
    graph.initializer.extend(b.initializers)
    return _bound(node, ReferenceEvaluator(graph, opsets=opsets).run)


def _one_hot_text(node: NodeProto, x: Array) -> Array:
    hot = x[..., None] == category_list(node)
    if not attribute(node, "zeros", 1) and (unknown := ~hot.any(axis=-1)).any():
        raise ValueError(f"it does not know the category “{x[unknown][0]}”")
    return np.asarray(hot, np.float32)


def _as_text(_: NodeProto, x: Array) -> Array:
    if x.dtype.kind == "f":
        texts = np.char.mod("%.8g", x).astype(object)
        return np.where(np.isnan(x), "NaN", np.where(np.isinf(x), np.where(x > 0, "INF", "-INF"), texts))
    return (x.astype(np.int8) if x.dtype.kind == "b" else x).astype(str)


def _flatten(node: NodeProto, x: Array) -> Array:
    axis = attribute(node, "axis", 1)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _reshape(node: NodeProto, x: Array, shape: Array) -> Array:
    copied = (shape == 0) & (not attribute(node, "allowzero", 0))
    sizes = [x.shape[axis] if copied[axis] else int(size) for axis, size in enumerate(shape)]
    if -1 in sizes and 0 in sizes:
        # With no rows, the free axis still gets what it would get with one.
        sizes[sizes.index(-1)] = math.prod(filter(None, x.shape)) // -math.prod(filter(None, sizes))
    return x.reshape(sizes)


def _tokenize(node: NodeProto, x: Array) -> Array:
    least = attribute(node, "mincharnum", 1)
    pattern, separators = attribute(node, "tokenexp", b"").decode(), attribute(node, "separators", [])
    first, last = (["\x02"], ["\x03"]) if attribute(node, "mark", 0) else ([], [])

    def tokens(text: str) -> list[str]:
        if pattern:
            parts = [match.group() for match in re.finditer(pattern, text, re.ASCII)]
        elif separators == [b""]:
            parts = list(text)
        else:
            parts = [text]
            for separator in separators:
                parts = [
                    piece for part in parts for piece in re.split(separator.decode(), part, flags=re.ASCII)
                ]
        return [*first, *(part for part in parts if len(part) >= least), *last]

    distinct, index = np.unique(x, return_inverse=True)
    rows = list(map(tokens, distinct))
    table = np.full(
        (len(rows), max(map(len, rows), default=0)), attribute(node, "pad_value").decode(), object
    )
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    tokenized: Array = table[index.reshape(x.shape)]
    return tokenized


_OWN: dict[tuple[str, str], Callable[..., Array]] = {
    ("", "Flatten"): _flatten,
    ("", "Reshape"): _reshape,
    (ML, "ZipMap"): lambda _, x: np.atleast_2d(x),
    ("com.microsoft", "Tokenizer"): _tokenize,
}
