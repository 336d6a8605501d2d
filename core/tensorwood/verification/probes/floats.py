"""Steps on the grid of one float type. Results are held as float64."""

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, FloatType


def rounded(values: Array, dtype: FloatType) -> Floats:
    """The nearest values of that type, as float64."""
    with np.errstate(over="ignore"):
        return values.astype(dtype).astype(np.float64)


def neighbour(values: Array, dtype: FloatType, side: int) -> Floats:
    """The next float of that type above (+1) or below (−1), as float64."""
    with np.errstate(over="ignore"):
        beside: Floats = np.nextafter(values.astype(dtype), dtype(side * np.inf)).astype(np.float64)
    return beside


def is_subnormal(values: Array, dtype: FloatType) -> Bools:
    found: Bools = (values != 0) & (np.abs(values) < np.finfo(dtype).tiny)
    return found
