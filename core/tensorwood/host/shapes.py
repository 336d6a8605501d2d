"""The types and shapes that values really have.

onnx's own pass knows nothing of most ONNX-ML operators, and it trusts declarations that exporters get
wrong. This one goes node by node, and takes a declared shape only where nothing can be worked out.
"""

import math
from collections import ChainMap
from contextlib import suppress
from dataclasses import dataclass

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, ValueInfoProto, helper

from tensorwood.host import walk
from tensorwood.host.walk import ML, attribute

Dims = list[int | str | None]

_SMALL = 1024
"""Only constants of up to this many values can be shapes or axes, so only those are passed to inference."""
_FAULTS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Tensor:
    element: int = TensorProto.UNDEFINED
    dims: Dims | None = None

    @classmethod
    def of(cls, kind: TypeProto) -> "Tensor":
        """Unknown for anything but a tensor. Some exporters write a free axis as −1."""
        if not kind.tensor_type.HasField("shape"):
            return cls(kind.tensor_type.elem_type)
        dims: Dims = [
            dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
            for dim in kind.tensor_type.shape.dim
        ]
        return cls(kind.tensor_type.elem_type, dims)

    @property
    def proto(self) -> TypeProto:
        return helper.make_tensor_type_proto(self.element, self.dims)

    @property
    def rank(self) -> int | None:
        return None if self.dims is None else len(self.dims)

    def size(self, axis: int) -> int | None:
        """The length of an axis, when it is fixed."""
        size = self.dims[axis] if self.dims and -len(self.dims) <= axis < len(self.dims) else None
        return size if isinstance(size, int) else None


@dataclass(frozen=True, eq=False)
class Scope:
    graph: GraphProto
    places: tuple[str, ...]
    """The bodies around it, outermost first."""
    types: ChainMap[str, TypeProto]
    constants: ChainMap[str, TensorProto]
    outer: "Scope | None" = None

    def inside(self, place: str, body: GraphProto) -> "Scope":
        return Scope(body, (*self.places, place), self.types.new_child(), self.constants.new_child(), self)

    def owner(self, name: str) -> "Scope":
        """The scope that defines a name. Separate bodies may each have a value of the same name."""
        return self if self.outer is None or name in self.types.maps[0] else self.outer.owner(name)

    def key(self, name: str) -> "tuple[Scope, str]":
        """What tells a value from all others."""
        return self.owner(name), name

    def tensor(self, name: str) -> Tensor:
        return Tensor.of(self.types[name]) if name in self.types else Tensor()


class GraphTypes:
    """A model's graphs and nodes, with the types visible to each."""

    def __init__(self, model: ModelProto) -> None:
        self.scopes: list[Scope] = []
        """A graph comes after those inside it."""
        self.sites: list[tuple[NodeProto, Scope]] = []
        """In reading order."""
        self._model, self.opsets = model, walk.opsets(model)
        self._known: dict[tuple[object, ...], list[TypeProto]] = {}
        self.top = self._enter(Scope(model.graph, (), ChainMap(), ChainMap()), [])

    @property
    def tree_sites(self) -> list[tuple[NodeProto, Scope]]:
        """In the order of `Model.ensembles`."""
        return [(node, scope) for node, scope in self.sites if walk.is_tree(node)]

    def _enter(self, scope: Scope, passed: list[Tensor]) -> Scope:
        graph = scope.graph
        for at, value in enumerate(graph.input):
            declared, element = Tensor.of(value.type), passed[at].element if at < len(passed) else 0
            known = Tensor(declared.element or element, declared.dims)
            scope.types[value.name] = known.proto if known.element else value.type
        inputs = {value.name for value in graph.input}
        for tensor in graph.initializer:
            if tensor.name not in inputs:
                scope.types[tensor.name] = Tensor(tensor.data_type, list(tensor.dims)).proto
                scope.constants[tensor.name] = tensor
        declarations = {value.name: value.type for value in [*graph.value_info, *graph.output]}
        for node in graph.node:
            self.sites.append((node, scope))
            found = dict(zip(node.output, self._outputs(node, scope), strict=False))
            for name in filter(None, node.output):
                kind = found.get(name, TypeProto())
                is_known = kind.tensor_type.elem_type or kind.WhichOneof("value") not in (None, "tensor_type")
                scope.types[name] = kind if is_known else declarations.get(name, kind)
                if node.op_type == "Constant" and isinstance(value := attribute(node, "value"), TensorProto):
                    scope.constants[name] = value
        self.scopes.append(scope)
        return scope

    def _outputs(self, node: NodeProto, scope: Scope) -> list[TypeProto]:
        bodies = list(walk.bodies(node))
        if not bodies and not node.domain:
            return self._standard(node, scope)
        inputs = [scope.tensor(name) for name in node.input]
        inner = [self._enter(scope.inside(place, body), inputs) for place, body in bodies]
        tensors = _control(node, inputs, inner) if inner else _machine_learning(node, inputs)
        return self._standard(node, scope) if tensors is None else [tensor.proto for tensor in tensors]

    def _standard(self, node: NodeProto, scope: Scope) -> list[TypeProto]:
        types = {name: scope.types.get(name, TypeProto()) for name in node.input if name}
        data = {name: scope.constants[name] for name in types if name in scope.constants}
        data = {name: tensor for name, tensor in data.items() if math.prod(tensor.dims) <= _SMALL}
        # Graphs of hundreds of ensembles repeat the same few nodes.
        key = (
            node.domain,
            node.op_type,
            *map(bool, node.output),
            *(entry.SerializeToString() for entry in node.attribute),
            *(name and (types[name].SerializeToString(), _contents(data.get(name))) for name in node.input),
        )
        if key not in self._known:
            found = self._infer(node, types, data)
            self._known[key] = [found.get(name, TypeProto()) for name in node.output]
        return self._known[key]

    def _infer(
        self, node: NodeProto, types: dict[str, TypeProto], data: dict[str, TensorProto]
    ) -> dict[str, TypeProto]:
        version = self.opsets.get(node.domain, 1)
        if not onnx.defs.has(node.op_type, version, node.domain):
            return {}
        schema = onnx.defs.get_schema(node.op_type, version, node.domain)
        found = _by_signature(schema, node, types)
        if all(kind.WhichOneof("value") for kind in types.values()):
            with suppress(*_FAULTS):
                inferred = onnx.shape_inference.infer_node_outputs(
                    schema, node, types, data, None, list(self._model.opset_import), self._model.ir_version
                )
                found |= {name: kind for name, kind in inferred.items() if kind.WhichOneof("value")}
        return found


def _contents(tensor: TensorProto | None) -> object:
    """What inference can learn from a constant's values."""
    if tensor is None:
        return None
    return tensor.raw_data, *tensor.int64_data, *tensor.int32_data, *tensor.float_data, *tensor.double_data


def _by_signature(
    schema: onnx.defs.OpSchema, node: NodeProto, types: dict[str, TypeProto]
) -> dict[str, TypeProto]:
    """The element types that follow from an operator's signature alone."""
    bound = {
        formal.type_str: types[name].tensor_type.elem_type
        for formal, name in zip(schema.inputs, node.input, strict=False)
        if name
    }
    bound |= {"tensor(float)": TensorProto.FLOAT, "tensor(int64)": TensorProto.INT64}
    if node.op_type == "Cast" and isinstance(target := attribute(node, "to"), int) and 0 < target < 256:
        bound[schema.outputs[0].type_str] = target
    return {
        name: Tensor(bound.get(formal.type_str, 0)).proto
        for formal, name in zip(schema.outputs, node.output, strict=False)
    }


def _machine_learning(node: NodeProto, inputs: list[Tensor]) -> list[Tensor] | None:
    """The outputs of the pipeline operators that onnx does not know, or cannot be trusted with."""
    if (node.domain, node.op_type) == ("com.microsoft", "Tokenizer") and inputs:
        return [Tensor(TensorProto.STRING, inputs[0].dims and [*inputs[0].dims, None])]
    if node.domain != ML or not inputs:
        return None
    rows, single = inputs[0], TensorProto.FLOAT
    batch = 1 if rows.rank == 1 else rows.dims[0] if rows.dims else None
    if node.op_type == walk.CLASSIFIER:
        texts = attribute(node, "classlabels_strings")
        count = len(texts or attribute(node, "classlabels_int64s", ()))
        return [
            Tensor(TensorProto.STRING if texts else TensorProto.INT64, [batch]),
            Tensor(single, [batch, count]),
        ]
    if walk.is_tree(node):
        element = attribute(node, "scores_type", rows.element if node.op_type == walk.ENSEMBLE else single)
        return [Tensor(element, [batch, attribute(node, "n_targets")])]
    if node.op_type in ("Scaler", "Normalizer", "Imputer", "Binarizer"):
        return [Tensor(single if node.op_type in ("Scaler", "Normalizer") else rows.element, rows.dims)]
    if node.op_type == "LabelEncoder" and rows.element and attribute(node, "classes_strings"):
        return [
            Tensor(TensorProto.INT64 if rows.element == TensorProto.STRING else TensorProto.STRING, rows.dims)
        ]
    if node.op_type == "FeatureVectorizer":
        return [Tensor(single, [batch, sum(attribute(node, "inputdimensions", ())) or None])]
    if node.op_type == "LinearRegressor":
        return [Tensor(single, [batch, attribute(node, "targets", 1)])]
    return None


def _control(node: NodeProto, inputs: list[Tensor], inner: list[Scope]) -> list[Tensor]:
    results = [[body.tensor(value.name) for value in body.graph.output] for body in inner]
    if node.op_type == "If" and len(results) == 2:
        return [_either(*pair) for pair in zip(*results, strict=False)]
    if node.op_type == "Loop":
        carried = len(inputs) - 2
        finals = [_either(*pair) for pair in zip(inputs[2:], results[0][1:], strict=False)]
        return finals + [_stacked(each, 0) for each in results[0][1 + carried :]]
    if node.op_type == "Scan":
        carried = len(inputs) - attribute(node, "num_scan_inputs", 0)
        axes = attribute(node, "scan_output_axes") or [0] * len(results[0])
        return inputs[:carried] + [_stacked(*pair) for pair in zip(results[0][carried:], axes, strict=False)]
    return []


def _either(one: Tensor, other: Tensor) -> Tensor:
    element = one.element or other.element
    if one.dims is None or other.dims is None or one.rank != other.rank:
        return Tensor(element)
    return Tensor(element, [a if a == b else None for a, b in zip(one.dims, other.dims, strict=True)])


def _stacked(step: Tensor, axis: int) -> Tensor:
    if step.dims is None:
        return step
    axis %= len(step.dims) + 1
    return Tensor(step.element, [*step.dims[:axis], None, *step.dims[axis:]])


def declare(value: ValueInfoProto, dims: Dims | None) -> None:
    """Change a tensor's declared shape, and nothing else about it."""
    if dims != Tensor.of(value.type).dims:
        value.type.tensor_type.CopyFrom(Tensor(value.type.tensor_type.elem_type, dims).proto.tensor_type)
