"""The Shapley values of one leaf, as an integral that a few points give exactly.

With the players S known, a leaf weighs the product of `met` over S and `chance` over the others. Player i's
Shapley value in that game is

    (met_i − chance_i) ∫₀¹ ∏_{j ≠ i} (chance_j + t (met_j − chance_j)) dt

The integrand is a polynomial, so Gauss–Legendre is exact. No term is negative, so nothing cancels, and the
error does not grow with depth as that of TreeSHAP's recurrence does.
"""

from functools import cache

import numpy as np

from tensorwood.model.arrays import Bools, Floats

_LEAST_CHANCE = 1e-30
"""Stands for 0, which has no logarithm."""


class LeafGames:
    """Of some leaves, from their `chance`, [leaves, conditions]."""

    def __init__(self, chance: Floats) -> None:
        t, weight = _points((chance.shape[1] + 1) // 2)  # [points]
        z = np.maximum(chance, _LEAST_CHANCE)[:, None, :]
        unmet = z * (1 - t[:, None])  # [leaves, points, conditions]
        met = unmet + t[:, None]
        self._gain = np.log(met / unmet)
        self._none_met = np.log(z).sum(axis=2, keepdims=True) + chance.shape[1] * np.log1p(-t)[:, None]
        # What the whole product is multiplied by. For an unmet condition, its chance cancels.
        self._if_unmet = -weight / (1 - t)  # [points]
        self._if_met = (weight[:, None] * (1 - z) / met - self._if_unmet[:, None]).transpose(0, 2, 1)

    def values(self, met: Bools) -> Floats:
        """[leaves, conditions, rows] for a leaf worth 1. `met` has that shape, or no axis of leaves."""
        ones = met.astype(np.float64)
        product = self._gain @ ones  # [leaves, points, rows]
        product += self._none_met
        np.exp(product, out=product)
        values: Floats = self._if_met @ product
        values *= ones
        values += (self._if_unmet @ product)[:, None, :]
        return values

    def table(self) -> Floats:
        """[leaves, conditions, patterns] the values for each way to meet the conditions, as bits."""
        count = self._gain.shape[2]
        return self.values((np.arange(1 << count) >> np.arange(count)[:, None] & 1).astype(bool))


@cache
def _points(count: int) -> tuple[Floats, Floats]:
    """On [0, 1], with their weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2
