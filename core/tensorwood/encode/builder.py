"""Writes ONNX nodes under one name prefix, in the forms that every runtime gets right.

- Runtimes disagree on how NaN compares and rounds, so only `at_least` and `present` may be asked about it.
- CUDA's Gather, Pad and Clip count their blocks in float32, and past 2²⁴ elements can skip the last ones.
  The methods that select, pick, look up and clip use kernels that count in integers.
- CUDA needs cuDNN for every reduction but a sum over leading or trailing axes; hence `total` and `extreme`.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from tensorwood.model.arrays import Array

GATHER_MULTIPLE = 128
"""A float32 holds every multiple of this below 2³¹, where CUDA's own indices end."""
_MOST_SLICES = 4


class Builder:
    """Tensors are passed around by name. Each method returns the name of what it made."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.stage = ""
        """Goes into the names made from now on, so that a graph viewer shows the stages."""
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self._uses: Counter[str] = Counter()
        self._flat: dict[str, str] = {}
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

    def either(
        self, condition: str, dtype: DTypeLike, then: Callable[[], str], otherwise: Callable[[], str]
    ) -> str:
        """An If between two ways to one matrix. Each is called to write its own nodes."""
        stage, outer, branches = self.stage, self.nodes, {}
        for word, write in {"then_branch": then, "else_branch": otherwise}.items():
            self.nodes = []
            result = helper.make_tensor_value_info(write(), element_type(dtype), [None, None])
            self.stage = stage
            branches[word] = helper.make_graph(self.nodes, self.name(word), [], [result])
        self.nodes = outer
        return self.op("If", condition, **branches)

    def copy(self, tensor: str, name: str, word: str = "identity") -> None:
        """Give a tensor a name that is fixed from outside. `word` names the node."""
        self.nodes.append(helper.make_node("Identity", [tensor], [name], name=self.name(word)))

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

    def at_least(self, tensor: str, bound: str, dtype: DTypeLike) -> str:
        """`tensor >= bound`, false for NaN. It asks both ways, as no known runtime is wrong in both.

        Greater can hold for NaN in OpenVINO, and Less in MNN. WebGPU has no IsNaN, and a shader compiler
        may fold `x == x`.
        """
        ordered = self.op("LessOrEqual", tensor, self.constant(np.inf, dtype))
        return self.op("And", self.op("GreaterOrEqual", tensor, bound), ordered)

    def present(self, tensor: str, dtype: DTypeLike) -> str:
        """True where a value is not NaN."""
        return self.at_least(tensor, self.constant(-np.inf, dtype), dtype)

    def clip(self, tensor: str, low: float, high: float, dtype: DTypeLike) -> str:
        return self.op("Min", self.op("Max", tensor, self.constant(low, dtype)), self.constant(high, dtype))

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.op("Reshape", tensor, self.ints(*shape))

    def flattened(self, tensor: str) -> str:
        """Made once, as a runtime stores another copy of a table for each time that it is reshaped."""
        if tensor not in self._flat:
            self._flat[tensor] = self.reshape(tensor, -1)
        return self._flat[tensor]

    def concat(self, tensors: Sequence[str], axis: int = 0) -> str:
        return tensors[0] if len(tensors) == 1 else self.op("Concat", *tensors, axis=axis)

    def split(self, tensor: str, sizes: Sequence[int], axis: int = 0) -> list[str]:
        if len(sizes) == 1:
            return [tensor]
        return self.multiple("Split", [tensor, self.ints(*sizes)], len(sizes), axis=axis)

    def slice(self, tensor: str, start: int, end: int, axis: int) -> str:
        return self.op("Slice", tensor, self.ints(start), self.ints(end), self.ints(axis))

    def total(self, tensor: str, axis: Literal[0, -1], keep: bool = False) -> str:
        return self.op("ReduceSum", tensor, self.ints(axis), keepdims=int(keep))

    def extreme(self, op_type: Literal["Min", "Max"], tensor: str, size: int, axis: int) -> str:
        """Over an axis of this size, which becomes 1. Halves overlap where the size is odd."""
        while size > 1:
            half = -(-size // 2)
            halves = self.slice(tensor, 0, half, axis), self.slice(tensor, size - half, size, axis)
            tensor, size = self.op(op_type, *halves), half
        return tensor

    def select(self, tensor: str, word: str, indices: Array) -> str:
        """Whole lines of floats, by indices known now. A matrix product would let one NaN spoil the row."""
        return self.op("GatherND", tensor, self.table(word, indices[..., None], np.int64))

    def select_ints(self, tensor: str, word: str, indices: Array) -> str:
        """Likewise for int32 values up to 2²⁴, which CUDA's GatherND does not take."""
        return self.cast(self.select(self.cast(tensor, np.float32), word, indices), np.int32)

    def columns(self, matrix: str, indices: ArrayLike) -> str:
        """`matrix[:, indices]`, by indices known now. Those that lie scattered need a matrix of floats."""
        indices = np.asarray(indices)
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        if len(runs) <= _MOST_SLICES:
            return self.concat([self.slice(matrix, run[0], run[-1] + 1, 1) for run in runs], axis=1)
        lines = self.select(self.op("Transpose", matrix, perm=[1, 0]), "columns", indices)
        return self.op("Transpose", lines, perm=[1, 0])

    def pick(self, table: str, indices: str, axis: int) -> str:
        """Single values, by computed int32 indices. WebGPU needs the table to be float32."""
        return self.op("GatherElements", table, indices, axis=axis)

    def pick_labels(self, table: str, dtype: DTypeLike, indices: str) -> str:
        """As `pick` on the first axis, or from a list of text, which OpenVINO can only Gather."""
        return (
            self.op("Gather", table, indices) if np.dtype(dtype) == object else self.pick(table, indices, 0)
        )

    def look_up(self, word: str, values: Array, indices: str, width: int) -> str:
        """`values[indices]` for a list that is known now, and indices of the shape [rows, width]."""
        table = values if values.dtype == object else np.repeat(values[:, None], width, axis=1)
        return self.pick_labels(self.table(word, table, values.dtype), values.dtype, indices)

    def pick_flat(self, table: str, indices: str, *shape: int) -> str:
        """`table[indices]` for a one-axis table; five times faster on the CPU than Gather."""
        return self.reshape(self.pick(table, self.reshape(indices, -1), 0), *shape)

    def pick_lines(self, table: str, indices: str, lines: int, width: int) -> str:
        """`table[indices]`: [entries, width] and [lines, rows] -> [lines, rows, width]."""
        if lines * width % GATHER_MULTIPLE == 0:
            return self.op("Gather", table, indices)
        each = self.op("Expand", self.reshape(indices, -1, 1), self.ints(1, width))
        return self.reshape(self.pick(table, each, 0), lines, -1, width)


def element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
