"""What happens after the trees: margins become scores and, for a classifier, labels."""

import enum
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats

SOFTMAX_ZERO_BAND = float(np.float32(1e-7))
PROBIT_A = 0.147
EXPECTILE_GAP = 1e-6


class Link(enum.Enum):
    """A function of one row of scores. The value is how it reads in a summary."""

    SIGMOID = "sigmoid"
    EXP = "exp"
    EXP_SECOND = "exp of the second output"
    SOFTPLUS = "softplus"
    SIGNED_SQUARE = "signed square"
    STEP = "1 if above 0"
    PROBIT = "probit"
    SOFTMAX = "softmax"
    SOFTMAX_ZERO = "softmax of non-zero scores"
    ARGMAX = "index of the largest"
    SORT = "sorted"
    EXPECTILES = "running sum of softplus"


@dataclass(frozen=True)
class Mix:
    """Column j becomes `scores[:, columns[j]] * scale[j] + offset[j]`."""

    columns: tuple[int, ...]
    scale: tuple[float, ...]
    offset: tuple[float, ...]

    @classmethod
    def scaling(cls, factor: float, width: int) -> "Mix":
        return cls(tuple(range(width)), (factor,) * width, (0.0,) * width)


MIRROR = Mix((0, 0), (-1.0, 1.0), (0.0, 0.0))
"""v becomes [−v, v]; a sigmoid after it gives both classes' probabilities."""
COMPLEMENT = Mix((0, 0), (-1.0, 1.0), (1.0, 0.0))
"""p becomes [1 − p, p]."""


class Decision(enum.Enum):
    """How a label is chosen. Always from the margins, before any step."""

    LARGEST = "the class with the first largest margin"
    ABOVE = "the second class when margin `column` is above `cut`"
    AT_LEAST = "the second class when margin `column` is at least `cut`"
    EACH = "for every output, the second class when its margin is above `cut`"


@dataclass(frozen=True)
class Labels:
    classes: tuple[int, ...] | tuple[float, ...] | tuple[str, ...] | tuple[bool, ...]
    decision: Decision = Decision.LARGEST
    column: int = 0
    cut: float = 0.0
    carried_only: bool = False
    """Under LARGEST, only outputs that a reached leaf carries compete (see `Forest.carried`)."""

    @property
    def table(self) -> Array:
        """The classes as int64, float64, bool, or Python strings."""
        return np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)

    def choose(self, margins: Floats, carried: Bools | None = None) -> Array:
        """[rows, outputs] -> [rows], or [rows, outputs] under EACH."""
        if self.decision is Decision.LARGEST:
            if self.carried_only and carried is not None:
                margins = np.where(carried, margins, -np.inf)
            index = margins.argmax(axis=1)
        elif self.decision is Decision.EACH:
            index = margins > self.cut
        elif self.decision is Decision.ABOVE:
            index = margins[:, self.column] > self.cut
        else:
            index = margins[:, self.column] >= self.cut
        labels: Array = self.table[index.astype(np.intp)]
        return labels


@dataclass(frozen=True)
class Head:
    steps: tuple[Link | Mix, ...] = ()
    labels: Labels | None = None

    def scores(self, margins: Floats) -> Floats:
        """[rows, outputs] -> [rows, score columns]"""
        for step in self.steps:
            margins = apply_step(step, margins)
        return margins

    def width(self, n_outputs: int) -> int:
        """How many score columns come from that many margins."""
        return int(self.scores(np.zeros((0, n_outputs))).shape[1])

    def __str__(self) -> str:
        return ", ".join(step.value for step in self.steps if isinstance(step, Link)) or "none"


def apply_step(step: Link | Mix, scores: Floats) -> Floats:
    if isinstance(step, Mix):
        mixed: Floats = scores[:, list(step.columns)] * np.array(step.scale) + np.array(step.offset)
        return mixed
    with np.errstate(all="ignore"):
        return _LINKS[step](scores)


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = powers / powers.sum(axis=1, keepdims=True)
    return shares


def _softmax_zero(scores: Floats) -> Floats:
    # As onnxruntime: a score inside the band stays in proportion to itself, and adds nothing to the sum.
    top = scores.max(axis=1, keepdims=True)
    counted = np.abs(scores) > SOFTMAX_ZERO_BAND
    powers = np.where(counted, np.exp(scores - top), scores * np.exp(-top))
    shares: Floats = powers / np.where(counted, powers, 0).sum(axis=1, keepdims=True)
    return shares


def _probit(shares: Floats) -> Floats:
    # Winitzki's approximation, which is what ONNX-ML's PROBIT means, not the true quantile.
    centred = 2 * shares - 1
    log = np.log((1 - centred) * (1 + centred))
    half = 2 / (np.pi * PROBIT_A) + log / 2
    size = np.sqrt(2 * np.maximum(np.sqrt(half * half - log / PROBIT_A) - half, 0))
    signed: Floats = np.where(centred < 0, -size, size)
    return signed


def _expectiles(scores: Floats) -> Floats:
    gaps = np.logaddexp(0, scores[:, 1:]) + EXPECTILE_GAP
    return np.cumsum(np.hstack([scores[:, :1], gaps]), axis=1)


_LINKS: dict[Link, Callable[[Floats], Floats]] = {
    Link.SIGMOID: lambda scores: 1 / (1 + np.exp(-scores)),
    Link.EXP: np.exp,
    Link.EXP_SECOND: lambda scores: np.hstack([scores[:, :1], np.exp(scores[:, 1:])]),
    Link.SOFTPLUS: lambda scores: np.logaddexp(0, scores),
    Link.SIGNED_SQUARE: lambda scores: scores * np.abs(scores),
    Link.STEP: lambda scores: (scores > 0).astype(scores.dtype),
    Link.PROBIT: _probit,
    Link.SOFTMAX: _softmax,
    Link.SOFTMAX_ZERO: _softmax_zero,
    Link.ARGMAX: lambda scores: scores.argmax(axis=1)[:, None].astype(scores.dtype),
    Link.SORT: lambda scores: np.sort(scores, axis=1),
    Link.EXPECTILES: _expectiles,
}
