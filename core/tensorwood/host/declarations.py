"""Making a host graph's declared shapes true, since strict runtimes hold a graph to them."""

import itertools

from onnx import ModelProto, ValueInfoProto
from onnx.numpy_helper import to_array

from tensorwood.host import walk
from tensorwood.host.shapes import Dims, GraphTypes, Tensor, declare


def free_inputs(model: ModelProto, names: set[str]) -> None:
    """Make the batch and the width of these inputs dynamic, and correct every declaration that follows."""
    inputs = [value for value in model.graph.input if value.name in names and Tensor.of(value.type).rank == 2]
    before = [Tensor.of(value.type) for value in inputs]
    taken = {
        dim for value in [*model.graph.input, *model.graph.output] for dim in Tensor.of(value.type).dims or ()
    }
    batch, width = _fresh("batch", taken), _fresh("width", taken)
    for at, (value, old) in enumerate(zip(inputs, before, strict=True)):
        assert old.dims
        declare(
            value, [old.dims[0] if isinstance(old.dims[0], str) else batch, f"{width}_{at}" if at else width]
        )
    if inputs:
        for graph in list(walk.all_graphs(model.graph))[1:]:
            for value in graph.input:
                if (dims := Tensor.of(value.type).dims) and value.type.tensor_type.elem_type:
                    declare(value, [None] * len(dims))
    types = GraphTypes(model)
    fixed = {size for old in before if (size := old.size(0))}
    if fixed and _is_pinned(types, fixed, batch):
        for value, old in zip(inputs, before, strict=True):
            declare(value, [old.size(0) or batch, *(Tensor.of(value.type).dims or [])[1:]])
        types = GraphTypes(model)
    correct_declarations(types)


def correct_declarations(types: GraphTypes) -> None:
    """Give outputs the shapes that they really have, and drop the shapes of intermediate values."""
    free = any(Tensor.of(value.type).size(0) is None for value in types.top.graph.input)
    for scope in types.scopes:
        for value in scope.graph.output:
            _correct(value, scope.tensor(value.name), free)
        for value in scope.graph.value_info:
            if value.type.HasField("tensor_type"):
                declare(value, None)


def name_free_axes(model: ModelProto) -> None:
    """Strict runtimes need a name for each free axis of an input, and cannot solve for any other name."""
    inputs = [(value, dims) for value in model.graph.input if (dims := Tensor.of(value.type).dims)]
    names = {dim for _, dims in inputs for dim in dims if isinstance(dim, str) and dim.isidentifier()}
    batch = next((dims[0] for _, dims in inputs if dims[0] in names), None) or _fresh("batch", {*names})
    others = (f"{_fresh('axis', {*names})}_{number}" for number in itertools.count())
    for value, dims in inputs:
        named: Dims = [
            dim if isinstance(dim, int) or dim in names else next(others) if axis else batch
            for axis, dim in enumerate(dims)
        ]
        declare(value, named)
    for value in (value for graph in walk.all_graphs(model.graph) for value in graph.output):
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_value < 0 or (dim.dim_param and dim.dim_param not in {*names, batch}):
                dim.Clear()


def _fresh(name: str, taken: set[int | str | None]) -> str:
    while any(str(other).startswith(name) for other in taken):
        name += "_"
    return name


def _is_pinned(types: GraphTypes, sizes: set[int], batch: str) -> bool:
    """Whether a node has the old batch size written into it, as a Reshape to [1, 3] does."""
    for node, scope in types.sites:
        if node.op_type == "Reshape" and len(node.input) == 2 and node.input[1] in scope.constants:
            source, target = scope.tensor(node.input[0]), scope.tensor(node.output[0])
            if source.dims and source.size(0) is None and target.size(0) in sizes:
                return True
        elif node.op_type == "Squeeze" and len(node.input) == 2 and node.input[1] in scope.constants:
            source = scope.tensor(node.input[0])
            if source.dims and source.dims[0] == batch and 0 in to_array(scope.constants[node.input[1]]):
                return True
    return False


def _correct(value: ValueInfoProto, real: Tensor, free_batch: bool) -> None:
    declared = Tensor.of(value.type).dims
    if declared is None:
        return
    if real.dims is not None and len(real.dims) != len(declared):
        declare(value, real.dims)
    else:
        found: Dims = real.dims or [None] * len(declared)
        declare(
            value,
            [
                _true_size(*pair, free_batch and not at)
                for at, pair in enumerate(zip(declared, found, strict=True))
            ],
        )


def _true_size(declared: int | str | None, found: int | str | None, is_free: bool) -> int | str | None:
    if not isinstance(declared, int):
        return declared
    return found if found is not None or is_free else declared
