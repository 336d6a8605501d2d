"""Kernels launched and bytes moved per row, calculated from a graph's shapes. Nothing is run."""

import math

import onnx

_ROWS = 1009
"""A prime, so that it shows which tensors have a row axis."""
_FREE = ("Identity", "Reshape")
_LOOK_UPS = ("Gather", "GatherElements", "GatherND")


def kernels_and_bytes(converted):
    """Each kernel reads its inputs and writes its output once. Tables are taken to stay in the cache."""
    graph = onnx.ModelProto()
    graph.CopyFrom(converted)
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value = _ROWS
    for output in graph.graph.output:
        output.type.Clear()
    graph = onnx.shape_inference.infer_shapes(graph, data_prop=True).graph
    size = {}
    for value in [*graph.input, *graph.value_info, *graph.output]:
        tensor = value.type.tensor_type
        elements = math.prod(dim.dim_value for dim in tensor.shape.dim)
        if tensor.elem_type and elements % _ROWS == 0:
            size[value.name] = (
                elements // _ROWS * onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).itemsize
            )
    kernels = [node for node in graph.node if node.op_type not in _FREE and not node.domain]
    moved = 0
    for node in kernels:
        written, read = size.get(node.output[0], 0), [size.get(name, 0) for name in node.input]
        if node.op_type in _LOOK_UPS:
            read[0] = min(read[0], written)
        moved += written + sum(read)
    return len(kernels), moved
