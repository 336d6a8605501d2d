"""What a comparison found about each row of one batch."""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.forest import NONE
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.pairing import Results

CAUSES = tuple(Cause)
_IS_FAULT = np.array([cause.is_fault for cause in CAUSES])
_ALTERS_INPUT = np.array([cause.alters_input for cause in CAUSES])

PLACE = np.dtype(
    [(name, np.int32) for name in ("cause", "tree", "split", "reference_leaf", "converted_leaf")]
    + [(name, np.float64) for name in ("expected", "found")]
)
"""Why a row differs and where: an index into CAUSES, node ids, and the two numbers that disagree."""


def code(cause: Cause) -> int:
    return CAUSES.index(cause)


def no_places(count: int) -> Array:
    return np.full(count, np.array((code(Cause.SUM_ROUNDING), *[NONE] * 4, np.nan, np.nan), PLACE))


@dataclass(frozen=True, eq=False)
class Comparison:
    reference: Results
    converted: Results
    bound: Floats  # [rows, score columns]
    outside: Bools  # [rows] a score is beyond its bound
    ties: Bools  # [rows] a label may fall either way
    place: Array  # [rows] PLACE
    ensemble: int | None
    rows: Array | None  # [rows, features] of that ensemble's folded forest
    traced: bool
    impossible: Bools  # [rows] it differs, if it does, at a value that no table holds

    @property
    def cause(self) -> Ints:
        causes: Ints = self.place["cause"]
        return causes

    @property
    def faulty(self) -> Bools:
        faulty: Bools = _IS_FAULT[self.cause]
        return faulty

    @property
    def altered(self) -> Bools:
        """The graph saw another row, rounded or flushed, and was right about that one."""
        altered: Bools = _ALTERS_INPUT[self.cause]
        return altered

    @property
    def label_changed(self) -> Bools:
        changed: Bools = (self.reference.labels != self.converted.labels).any(axis=1)
        return changed

    def blame(self, rows: Bools, cause: Cause) -> None:
        """Give the cause to those of these rows that have no fault yet."""
        self.place["cause"][rows & ~self.faulty] = code(cause)
