"""A `Head` as tensor operators: margins to scores, and to the index of the label."""

import math

import numpy as np

from tensorwood.encode.builder import Builder
from tensorwood.model.arrays import FloatType
from tensorwood.model.head import (
    EXPECTILE_GAP,
    PROBIT_A,
    SOFTMAX_ZERO_BAND,
    Decision,
    Head,
    Labels,
    Link,
    Mix,
)


class HeadWriter:
    """Scores are [rows, width] throughout."""

    def __init__(self, b: Builder, dtype: FloatType) -> None:
        self._b = b
        self._dtype = dtype

    def scores(self, head: Head, margins: str, width: int) -> str:
        for step in head.steps:
            margins = (
                self._mix(step, margins, width) if isinstance(step, Mix) else self._link(step, margins, width)
            )
            width = Head((step,)).width(width)
        return margins

    def label_index(self, labels: Labels, margins: str, carried: str | None, width: int) -> str:
        """[rows, 1], or [rows, outputs] under EACH; float32."""
        b = self._b
        if labels.decision is Decision.LARGEST:
            if labels.carried_only and carried:
                margins = b.op("Where", carried, margins, self._number(np.finfo(self._dtype).min))
            return self._first_largest(margins, width, np.float32)
        if labels.decision is not Decision.EACH and width > 1:
            margins = b.slice(margins, labels.column, labels.column + 1, 1)
        comparison = "GreaterOrEqual" if labels.decision is Decision.AT_LEAST else "Greater"
        return b.flag(comparison, margins, self._number(labels.cut))

    def _number(self, value: float | np.floating) -> str:
        return self._b.constant(value, self._dtype)

    def _mix(self, mix: Mix, scores: str, width: int) -> str:
        b = self._b
        if mix.columns != tuple(range(width)):
            scores = b.columns(scores, mix.columns) if width > 1 else b.concat([scores] * len(mix.columns), 1)
        if set(mix.scale) != {1}:
            scores = b.op("Mul", scores, b.table("scale", mix.scale, self._dtype))
        return b.op("Add", scores, b.table("offset", mix.offset, self._dtype)) if any(mix.offset) else scores

    def _link(self, link: Link, scores: str, width: int) -> str:
        b = self._b
        match link:
            case Link.SIGMOID:
                # onnxruntime's Sigmoid rounds small probabilities to 0, which loses their order.
                return b.op("Reciprocal", b.op("Add", b.op("Exp", b.op("Neg", scores)), self._number(1)))
            case Link.EXP:
                return b.op("Exp", scores)
            case Link.EXP_SECOND:
                return self._but_first(scores, b.op("Exp", scores), width)
            case Link.SOFTPLUS:
                return self._softplus(scores)
            case Link.SIGNED_SQUARE:
                return b.op("Mul", scores, b.op("Abs", scores))
            case Link.STEP:
                return b.flag("Greater", scores, self._number(0), self._dtype)
            case Link.PROBIT:
                return self._probit(scores)
            case Link.SOFTMAX:
                return b.op("Softmax", scores, axis=1)
            case Link.SOFTMAX_ZERO:
                return self._softmax_zero(scores, width)
            case Link.ARGMAX:
                return self._first_largest(scores, width, self._dtype)
            case Link.SORT:
                return b.multiple("TopK", [scores, b.ints(width)], 2, axis=1, largest=0)[0]
            case Link.EXPECTILES:
                gaps = b.op("Add", self._softplus(scores), self._number(EXPECTILE_GAP))
                return b.op("CumSum", self._but_first(scores, gaps, width), b.constant(1, np.int64))

    def _but_first(self, scores: str, changed: str, width: int) -> str:
        return self._b.op("Where", self._b.constant(np.arange(width) == 0, bool), scores, changed)

    def _first_largest(self, scores: str, width: int, dtype: FloatType) -> str:
        """[rows, 1]. Written out, so that every provider breaks ties alike."""
        b = self._b
        is_top = b.flag("Equal", scores, b.extreme("Max", scores, width, 1))
        tops_so_far = b.op("CumSum", is_top, b.constant(1, np.int64))
        none = b.constant([0] * (width - 1) + [-1])  # The last never counts, should NaN leave no top.
        return b.total(b.flag("Equal", tops_so_far, none, dtype), -1, keep=True)

    def _positive_part(self, values: str) -> str:
        """Like Relu, but NaN stays NaN on every provider."""
        return self._b.op("Where", self._b.op("Less", values, self._number(0)), self._number(0), values)

    def _softplus(self, scores: str) -> str:
        b = self._b
        tail = b.op("Log", b.op("Add", b.op("Exp", b.op("Neg", b.op("Abs", scores))), self._number(1)))
        return b.op("Add", self._positive_part(scores), tail)

    def _softmax_zero(self, scores: str, width: int) -> str:
        b = self._b
        top = b.extreme("Max", scores, width, 1)
        counted = b.op("Greater", b.op("Abs", scores), self._number(SOFTMAX_ZERO_BAND))
        powers = b.op("Exp", b.op("Sub", scores, top))
        kept = b.op("Where", counted, powers, b.op("Mul", scores, b.op("Exp", b.op("Neg", top))))
        total = b.total(b.op("Where", counted, powers, self._number(0)), -1, keep=True)
        return b.op("Div", kept, total)

    def _probit(self, shares: str) -> str:
        b, one = self._b, self._number(1)
        centred = b.op("Sub", b.op("Add", shares, shares), one)
        log = b.op("Log", b.op("Mul", b.op("Sub", one, centred), b.op("Add", one, centred)))
        half = b.op("Add", b.op("Mul", log, self._number(0.5)), self._number(2 / (math.pi * PROBIT_A)))
        root = b.op(
            "Sqrt", b.op("Sub", b.op("Mul", half, half), b.op("Mul", log, self._number(1 / PROBIT_A)))
        )
        size = b.op("Sqrt", b.op("Mul", self._positive_part(b.op("Sub", root, half)), self._number(2)))
        return b.op("Where", b.op("Less", centred, self._number(0)), b.op("Neg", size), size)
