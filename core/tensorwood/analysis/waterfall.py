"""`Waterfall`: one row's reasons as steps from the base to its score, largest first."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tensorwood.explanation.page import ticks
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.phrases import counted, number

if TYPE_CHECKING:
    from tensorwood.analysis.aspects import Aspect

_MARGIN = 0.04
_FARTHEST_CUTOFF = 3
"""A cut-off further from the steps than this many times their width would flatten them."""


@dataclass(frozen=True)
class Fall:
    """One step."""

    column: int | None
    """Of `Reasons`; None for several small ones together."""
    name: str
    start: float
    amount: float

    @property
    def end(self) -> float:
        return self.start + self.amount


@dataclass(frozen=True, eq=False)
class Waterfall:
    """Places and amounts are in the aspect's unit."""

    aspect: "Aspect"
    base: float
    amounts: Floats  # [columns]
    names: tuple[str, ...]  # [columns]
    cutoff: float | None
    """Where the user's cut-off lies, if it has one place."""

    @property
    def total(self) -> float:
        return self.base + float(self.amounts.sum())

    @cached_property
    def order(self) -> Ints:
        return np.argsort(-np.abs(self.amounts), stable=True)

    def falls(self, most: int | None = None) -> list[Fall]:
        """At most that many, the last of which then stands for all the rest."""
        fits = most is None or len(self.order) <= most
        shown = self.order if fits else self.order[: max(most or 0, 2) - 1]
        starts = (self.base + np.append(0, np.cumsum(self.amounts[shown]))).tolist()
        falls = [
            Fall(at, self.names[at], start, float(self.amounts[at]))
            for at, start in zip(shown.tolist(), starts, strict=False)
        ]
        if len(rest := self.order[len(shown) :]):
            falls.append(
                Fall(None, counted(len(rest), "other column"), starts[-1], float(self.amounts[rest].sum()))
            )
        return falls

    @cached_property
    def ends(self) -> tuple[float, float]:
        """Of an axis that holds every step and, if it is near enough, the cut-off."""
        places = self.base + np.append(0, np.cumsum(self.amounts[self.order]))
        low, high = float(places.min()), float(places.max())
        width = high - low or abs(high) / 10 or 1.0
        if self.cutoff is not None and max(low - self.cutoff, self.cutoff - high) <= _FARTHEST_CUTOFF * width:
            low, high = min(low, self.cutoff), max(high, self.cutoff)
        room = _MARGIN * (high - low or width)
        return low - room, high + room

    def along(self, place: float) -> float:
        """From 0 at the low end of the axis to 1 at the high one."""
        low, high = self.ends
        return (place - low) / (high - low)

    @property
    def shows_cutoff(self) -> bool:
        return self.cutoff is not None and 0 <= self.along(self.cutoff) <= 1

    def marks(self, most: int = 6) -> list[tuple[float, str]]:
        """Places on the axis with their text: round scores where a place has a score, else round places."""
        (low, high), aspect = self.ends, self.aspect
        if aspect.link is None or not aspect.decides:
            return [(place, f"{place:,.12g}") for place in ticks(low, high, most)]
        least, greatest = (aspect.score_at(end) or 0.0 for end in self.ends)
        # Evenly spaced scores crowd where the link is steep, and powers of ten fill the gaps that they leave.
        tails = [float(f"{digit}e{power}") for digit in (1, 5, 2) for power in range(-9, 13)]
        marks: dict[float, str] = {}
        for score in (*ticks(least, greatest, most), *tails, *(round(1 - each, 9) for each in tails)):
            place = aspect.place_of(score)
            if place is None or not low <= place <= high:
                continue
            if all(abs(place - other) > (high - low) / (most + 3) for other in marks):
                marks[place] = f"{score:,.12g}"
        return sorted(marks.items())

    def text(self, amount: float, sign: bool = True) -> str:
        return amount_text(amount, float(np.abs(self.amounts).max(initial=0)) or abs(self.base), sign)


def amount_text(amount: float, largest: float, sign: bool = True) -> str:
    """With the decimals that give the largest of its kind three digits, so that a column of them lines up."""
    if not amount or not math.isfinite(amount):
        return number(amount)
    decimals = max(2 - math.floor(math.log10(largest or abs(amount))), 0)
    form = f",.{decimals}f" if decimals <= 8 and abs(amount) < 1e12 else ".2e"
    return f"{amount:{'+' if sign else ''}{form}}"
