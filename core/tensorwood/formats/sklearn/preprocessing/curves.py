"""The power and quantile transforms, rounding as scikit-learn and SciPy do."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Floats

_EPSILON = 2.0**-52
_EDGE = 1e-7
"""A normal quantile transform ends at this share, and takes values this near its end for the end."""
_LARGEST_EXPONENT = 709.78

# Moshier's rational approximations of the normal quantile, highest power first: within 3/8 of a half, in
# powers of that distance squared, and in the tails, in powers of 1/√(−2 ln p).
_TAIL = 0.13533528323661269189
# fmt: off
_MIDDLE_RATIO = (
    (-59.9633501014107895267, 98.0010754185999661536, -56.6762857469070293439, 13.9312609387279679503,
     -1.23916583867381258016),
    (1.0, 1.95448858338141759834, 4.67627912898881538453, 86.3602421390890590575, -225.462687854119370527,
     200.260212380060660359, -82.0372256168333339912, 15.9056225126211695515, -1.18331621121330003142),
)
_TAIL_RATIO = (
    (4.05544892305962419923, 31.5251094599893866154, 57.1628192246421288162, 44.0805073893200834700,
     14.6849561928858024014, 2.18663306850790267539, -0.140256079171354495875, -3.50424626827848203418e-2,
     -8.57456785154685413611e-4),
    (1.0, 15.7799883256466749731, 45.3907635128879210584, 41.3172038254672030440, 15.0425385692907503408,
     2.50464946208309415979, -0.142182922854787788574, -3.80806407691578277194e-2,
     -9.33259480895457427372e-4),
)
# fmt: on


def yeo_johnson(values: Array, power: float) -> Array:
    def half(sizes: Array, power: float) -> Array:
        logs: Array = np.log1p(sizes)
        return logs if abs(power) < _EPSILON else np.expm1(power * logs) / power

    return np.where(values >= 0, half(values, power), -half(-values, 2 - power))


def yeo_johnson_by_powers(values: Array, power: float) -> Array:
    """The same curve, as scikit-learn computed it before 1.9."""

    def half(sizes: Array, power: float) -> Array:
        found: Array = np.log1p(sizes) if abs(power) < _EPSILON else (np.power(sizes + 1, power) - 1) / power
        return found

    return np.where(values >= 0, half(values, power), -half(-values, 2 - power))


def box_cox(values: Array, power: float) -> Floats:
    """The library refuses what is not positive. Here that gives NaN."""
    logs = _by_libm(math.log, np.where(values > 0, values, np.nan))
    if abs(power) < 1e-19:
        return logs
    return _by_libm(math.expm1, np.minimum(power * logs, _LARGEST_EXPONENT)) / power


@dataclass(frozen=True, eq=False)
class Quantiles:
    knots: Floats  # [quantiles] ascending
    shares: Floats  # [quantiles] from 0 to 1
    normal: bool


def quantile(values: Array, fitted: Quantiles) -> Array:
    knots, shares = fitted.knots, fitted.shares
    # From both sides, so that a value which several knots share gets the middle of their shares.
    both = np.interp(values, knots, shares) - np.interp(-values, -knots[::-1], -shares[::-1])
    if fitted.normal:
        lowest, highest = values - _EDGE < knots[0], values + _EDGE > knots[-1]
    else:
        lowest, highest = values == knots[0], values == knots[-1]
    found = np.where(lowest, 0, np.where(highest, 1, 0.5 * both)).astype(values.dtype)
    found[np.isnan(values)] = np.nan
    if not fitted.normal:
        return found
    return normal_quantile(np.clip(found.astype(np.float64), _EDGE - _EPSILON, 1 - (_EDGE - _EPSILON)))


def normal_quantile(shares: Floats) -> Floats:
    """For shares at least 1e-13 from 0 and from 1."""
    is_high = shares > 1 - _TAIL
    nearer = np.where(is_high, 1 - shares, shares)
    distance = nearer - 0.5
    found = (distance + distance * _ratio(_MIDDLE_RATIO, distance * distance)) * 2.50662827463100050242
    in_tail = nearer <= _TAIL
    root = np.sqrt(-2 * _by_libm(math.log, nearer[in_tail]))
    size = root - _by_libm(math.log, root) / root - _ratio(_TAIL_RATIO, 1 / root)
    found[in_tail] = np.where(is_high[in_tail], size, -size)
    return found


def _ratio(terms: tuple[tuple[float, ...], ...], values: Floats) -> Floats:
    found: Floats = values * np.polyval(terms[0], values) / np.polyval(terms[1], values)
    return found


def _by_libm(function: Callable[[float], float], values: Array) -> Floats:
    """SciPy calls the C library, whose last bit can differ from NumPy's."""
    return np.fromiter(map(function, values.ravel().tolist()), np.float64, values.size).reshape(values.shape)
