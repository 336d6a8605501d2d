"""Pickling a text column in slices. In one go, a million cells hold the interpreter lock for 0.4 s."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array

_CELLS = 1 << 15


@dataclass(frozen=True)
class Sliced:
    """Unpickles as the plain column. Other threads get their turn at each slice, where Python code runs."""

    column: Array

    def __reduce__(self) -> tuple[Any, ...]:
        if len(self.column) <= _CELLS:
            return _joined, (self.column,)
        starts = range(0, len(self.column), _CELLS)
        return _joined, tuple(Sliced(self.column[start : start + _CELLS]) for start in starts)


def _joined(*slices: Array) -> Array:
    return np.concatenate(slices)
