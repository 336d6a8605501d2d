"""Writes ONNX nodes under one name prefix."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from tensorwood.model.arrays import Array

_AXES_INPUT_SINCE = {"ReduceSum": 13, "ReduceMax": 18, "ReduceMin": 18}


class Builder:
    """Tensors are passed around by name. Each method returns the name of what it made."""

    def __init__(self, prefix: str, opset: int) -> None:
        self.prefix = prefix
        self.opset = opset
        self.stage = ""
        """Goes into the names made from now on, so that a graph viewer shows the stages."""
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self._uses: Counter[str] = Counter()
        self._small: dict[tuple[str, tuple[int, ...], bytes], str] = {}

    def name(self, word: str) -> str:
        stem = f"{self.prefix}{self.stage}/{word}" if self.stage else self.prefix + word
        self._uses[stem] += 1
        return stem if self._uses[stem] == 1 else f"{stem}_{self._uses[stem]}"

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        return self.multiple(op_type, inputs, 1, **attributes)[0]

    def multiple(self, op_type: str, inputs: Sequence[str], count: int, **attributes: Any) -> list[str]:
        outputs = [self.name(op_type.lower()) for _ in range(count)]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, name=outputs[0], **attributes))
        return outputs

    def copy(self, tensor: str, name: str) -> None:
        """Give a tensor a name that is fixed from outside."""
        self.nodes.append(helper.make_node("Identity", [tensor], [name], name=self.name("identity")))

    def table(self, word: str, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        """A constant that belongs to the model."""
        name = self.name(word)
        self.initializers.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        """A small constant, stored once however often it is asked for."""
        array = np.asarray(values, dtype)
        key = (array.dtype.str, array.shape, array.tobytes())
        if key not in self._small:
            self._small[key] = f"{self.prefix}constant/{len(self._small)}"
            self.initializers.append(numpy_helper.from_array(array, self._small[key]))
        return self._small[key]

    def ints(self, *values: int) -> str:
        """Shapes, axes and bounds."""
        return self.constant(values, np.int64)

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        return self.op("Cast", tensor, to=element_type(dtype))

    def flag(self, comparison: str, left: str, right: str, dtype: DTypeLike = np.float32) -> str:
        """1 where the comparison holds, else 0."""
        return self.cast(self.op(comparison, left, right), dtype)

    def present(self, tensor: str, dtype: DTypeLike) -> str:
        """True where a value is not NaN. WebGPU has no IsNaN, and a compiler may fold `x == x`."""
        return self.op("GreaterOrEqual", tensor, self.constant(-np.inf, dtype))

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.op("Reshape", tensor, self.ints(*shape))

    def concat(self, tensors: Sequence[str], axis: int = 0) -> str:
        return tensors[0] if len(tensors) == 1 else self.op("Concat", *tensors, axis=axis)

    def reduce(self, op_type: str, tensor: str, axis: int, keep: bool = False) -> str:
        if self.opset >= _AXES_INPUT_SINCE[op_type]:
            return self.op(op_type, tensor, self.ints(axis), keepdims=int(keep))
        return self.op(op_type, tensor, axes=[axis], keepdims=int(keep))

    def select(self, tensor: str, word: str, indices: Array, axis: int = 0) -> str:
        """Whole slices, by indices known now. A matrix product would let one NaN spoil the row."""
        return self.op("Gather", tensor, self.table(word, indices, np.int32), axis=axis)

    def pick(self, table: str, indices: str, axis: int) -> str:
        """Single values, by computed int32 indices. WebGPU needs the table to be float32."""
        return self.op("GatherElements", table, indices, axis=axis)

    def pick_flat(self, table: str, indices: str, *shape: int) -> str:
        """`table[indices]` for a one-axis table; five times faster on the CPU than Gather."""
        return self.reshape(self.pick(table, self.reshape(indices, -1), 0), *shape)


def element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
