"""A Loop that feeds an ensemble its rows in blocks, so that memory does not grow with the batch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from onnx import TensorProto, helper

from tensorwood.encode.builder import Builder, element_type


@dataclass(frozen=True)
class RowOutput:
    tensor: str
    dtype: DTypeLike
    row_shape: tuple[int, ...]


class ChunkLoop:
    """Nodes written between making this and `close` become the loop's body, and read `block`.

    A Loop stacks results of one shape, so blocks are equal, and the last repeats the final row.
    """

    def __init__(self, b: Builder, rows: str, most_rows: int) -> None:
        self._b = b
        b.stage = "chunks"
        one = b.constant(1, np.int64)

        def divide_up(dividend: str, divisor: str) -> str:
            return b.op("Div", b.op("Sub", b.op("Add", dividend, divisor), one), divisor)

        self._count = b.op("Shape", rows, end=1)
        count = b.op("Squeeze", self._count)
        self._trips = b.op("Max", divide_up(count, b.constant(most_rows, np.int64)), one)
        size = divide_up(count, self._trips)
        within, last = b.op("Range", b.constant(0, np.int64), size, one), b.op("Sub", count, one)

        self._outer, b.nodes = b.nodes, []
        self._trip, self._going = b.name("trip"), b.name("going")
        at = b.op("Min", b.op("Add", b.op("Mul", self._trip, size), within), last)
        self.block = b.op("GatherND", rows, b.reshape(at, -1, 1))

    def close(self, results: list[RowOutput]) -> list[str]:
        """Each result for all rows."""
        b = self._b
        b.stage = "chunks"
        value = helper.make_tensor_value_info
        outputs = [value(b.op("Identity", self._going), TensorProto.BOOL, [])]
        outputs += [value(r.tensor, element_type(r.dtype), [None, *r.row_shape]) for r in results]
        inputs = [value(self._trip, TensorProto.INT64, []), value(self._going, TensorProto.BOOL, [])]
        body = helper.make_graph(b.nodes, b.name("body"), inputs, outputs)
        b.nodes = self._outer
        stacks = b.multiple("Loop", [self._trips, b.constant(True, bool)], len(results), body=body)
        return [
            b.op("Slice", b.reshape(stack, -1, *result.row_shape), b.ints(0), self._count, b.ints(0))
            for stack, result in zip(stacks, results, strict=True)
        ]
