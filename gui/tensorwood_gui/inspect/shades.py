"""Colours for leaf values and classes."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor

from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.forest import Forest
from tensorwood.model.head import Decision
from tensorwood_gui.theme import Colours

_STEPS = 8


@dataclass(frozen=True, eq=False)
class Shades:
    """A few hues at a few strengths, so that many marks can be drawn with one pen."""

    hues: tuple[str, ...]
    code: Ints
    """For each value: its hue × steps + its strength."""

    def colour(self, colours: Colours, code: int, behind_text: bool = False) -> QColor:
        hue, strength = divmod(code, _STEPS)
        weakest, strongest = (0.08, 0.45 if colours.dark else 0.55) if behind_text else (0.3, 1.0)
        return QColor(colours.tint(self.hues[hue], weakest + (strongest - weakest) * strength / (_STEPS - 1)))


def votes(forest: Forest) -> bool:
    """Whether each leaf weighs the classes against each other."""
    labels = forest.head.labels
    return forest.width > 1 and labels is not None and labels.decision is not Decision.EACH


def extent(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)


def by_value(colours: Colours, values: Floats, ends: tuple[float, float] | None = None) -> Shades:
    """The hue is the sign. The strength grows from 0 or, where all have one sign, from the least."""
    low, high = ends or extent(values)
    least, most = (0.0 if low < 0 < high else min(abs(low), abs(high))), max(abs(low), abs(high))
    return Shades(
        (colours.positive, colours.negative),
        _code(values < 0, (np.abs(values) - least) / (most - least or 1)),
    )


def by_class(colours: Colours, values: Floats) -> Shades:
    """For [leaves, classes]: the hue is the winner, and the strength its lead."""
    second, first = np.partition(values, -2, axis=1)[:, -2:].T
    lead = first - second
    hues = colours.series
    return Shades(hues, _code(values.argmax(axis=1) % len(hues), lead / (lead.max() or 1)))


def converted_colour(colours: Colours) -> str:
    """For the conversion's path, where it differs from the original's."""
    return colours.bad


def _code(hue: Array, strength: Floats) -> Ints:
    steps = np.rint(np.clip(np.nan_to_num(strength), 0, 1) * (_STEPS - 1)).astype(np.int64)
    code: Ints = hue.astype(np.int64) * _STEPS + steps
    return code
