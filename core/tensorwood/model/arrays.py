"""Array types, and whole-array helpers for ragged data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
FloatType = type[np.float32] | type[np.float64]


def offsets(sizes: Array) -> Ints:
    """Where each run starts when runs of these sizes are laid end to end, and the total last."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def runs(starts: Array, sizes: Array) -> Ints:
    """The ranges `start : start + size`, one after another."""
    placed = offsets(sizes)
    indices: Ints = np.repeat(starts - placed[:-1], sizes) + np.arange(placed[-1])
    return indices
