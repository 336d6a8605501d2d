"""Where the marks of a picture of response curves go, in pixels. The window and the pages both draw these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorwood.analysis.axis import OTHER
from tensorwood.analysis.curves import Curve, Spread
from tensorwood.analysis.score import Score
from tensorwood.explanation.page import ticks
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.forest import NONE
from tensorwood.model.phrases import number

MISSING = "missing"
LINE = 16
"""The height of a line of text."""
SLANT = 35
"""Degrees, for names of categories that do not fit side by side."""

_MOST_STEPS = 2500
"""Past this many, only those are kept that the eye could tell."""
_MISSING_ROOM = 60
_NARROWEST_SLOT = 22
_LONGEST_NAME = 16
_HISTOGRAM = 0.2
_PAD = 0.07


@dataclass(frozen=True, eq=False)
class Chart:
    """Curves of one column. Categories are lined up by name, so the curves may be of different models."""

    curves: Sequence[tuple[str, Curve]]
    score: Score
    spread: Spread | None = None
    own: float | str | None = None
    """The row's value, which is marked on the first curve: a number, NaN or a category's name."""
    whole: bool = False
    """Show every step, even those beyond the bulk of the data."""
    series: int = 0
    """Which of the colours is the first curve's."""


@dataclass(frozen=True)
class Spot:
    """A level of one curve: a step, a category, or missing."""

    curve: int
    step: int
    """NONE for missing."""
    left: float
    right: float
    y: float
    is_dot: bool


@dataclass(frozen=True)
class Drawing:
    left: float
    top: float
    right: float
    floor: float
    """Of the curves' part. The histogram stands under it."""
    bottom: float
    lines: list[tuple[int, list[tuple[float, float]]]]
    spots: list[Spot]
    """For each curve in turn, from the left."""
    bars: list[tuple[float, float, float, int]]
    """Left, right, top, rows."""
    across: list[tuple[float, str]]
    slanted: bool
    up: list[tuple[float, str]]
    divider: float | None
    """Missing stands to the right of it."""
    cutoff: float | None
    own: Spot | None
    """With no width."""
    left_out: str
    """What there is no room for, as a phrase."""


def drawing(
    chart: Chart,
    width: float,
    height: float,
    measure: Callable[[str], float] = lambda words: 6.6 * len(words),
) -> Drawing:
    """The frame holds the ticks' labels, but no titles. `measure` gives the width of a text."""
    curves, spread = [curve for _, curve in chart.curves], chart.spread
    # A column can be of categories in one model and of numbers in another. The first curve decides.
    drawn = [
        (at, each)
        for at, each in enumerate(curves)
        if (each.categories is None) == (not curves[0].categories)
    ]
    gaps = any(each.missing is not None for _, each in drawn)
    low, high, cutoff = _heights([each for _, each in drawn], chart.score)
    marks = _ticks(low, high, int(np.clip(height / 36, 3, 10)))
    marks = [each for each in marks if not chart.score.is_probability or 0 <= each[0] <= 1]
    left, top = 8 + max((measure(words) for _, words in marks), default=0), 6.0
    right = width - 6
    end = right - _MISSING_ROOM * gaps
    across: _Across = (_Categories if curves[0].categories else _Numbers)(chart, left, end, measure)
    labels = [*across.labels, *([((end + right) / 2 + 4, MISSING)] if gaps else [])]
    longest = max((measure(words) for _, words in across.labels), default=0)
    bottom = height - LINE - 4 - (longest * float(np.sin(np.radians(SLANT))) if across.slanted else 0)
    floor = bottom - (max(20, (bottom - top) * _HISTOGRAM) if spread else 0)

    def y(scores: Floats | float) -> Floats:
        placed: Floats = floor - (np.clip(scores, low, high) - low) / (high - low) * (floor - top)
        return placed

    lines, spots = [], []
    for place, (at, curve) in enumerate(drawn):
        # Dots of several curves stand side by side.
        nudge = (place - (len(drawn) - 1) / 2) * 8
        heights = y(curve.scores).tolist()
        own = [
            Spot(
                at, step, start + nudge * across.dots, stop + nudge * across.dots, heights[step], across.dots
            )
            for step, start, stop in across.places(curve)
            if not np.isnan(heights[step])
        ]
        if not across.dots:
            lines.append((at, [(x, spot.y) for spot in own for x in (spot.left, spot.right)]))
        if curve.missing is not None and not np.isnan(curve.missing):
            own.append(Spot(at, NONE, end + 8 + nudge, right + nudge, float(y(curve.missing)), True))
        spots += own
    bars = across.bars() + ([(end + 20, right - 12, spread.missing)] if spread and gaps else [])
    tallest = max((count for _, _, count in bars), default=0) or 1
    return Drawing(
        left,
        top,
        right,
        floor,
        bottom,
        lines,
        spots,
        [(a, b, bottom - max(1, n / tallest * (bottom - floor - 3)), n) for a, b, n in bars if n],
        labels,
        across.slanted,
        [(float(y(value)), words) for value, words in marks],
        end + 8 if gaps else None,
        None if cutoff is None else float(y(cutoff)),
        _own(chart, across, spots, y),
        across.left_out,
    )


def _ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    values = ticks(low, high, most)
    if len(values) < 2:  # One tick gives no scale.
        values = ticks(low, high, 6)
    values = [each + 0.0 for each in values]
    short = [number(each) for each in values]
    if len(set(short)) < len(short):
        short = [number(each, exact=True) for each in values]
    return list(zip(values, short, strict=True))


def _heights(curves: list[Curve], score: Score) -> tuple[float, float, float | None]:
    """The range of scores, and the cut-off unless it lies so far away that it would flatten the curves."""
    values = np.concatenate(
        [[*each.scores, np.nan if each.missing is None else each.missing] for each in curves]
    )
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    cutoff = score.cutoff
    if cutoff is not None and high > low and max(low - cutoff, cutoff - high) > 2 * (high - low):
        cutoff = None
    if cutoff is not None:
        low, high = min(low, cutoff), max(high, cutoff)
    pad = (high - low) * _PAD if high - low > 1e-9 * abs(high) else abs(high) * _PAD or 1.0
    return low - pad, high + pad, cutoff


def _own(chart: Chart, across: "_Across", spots: list[Spot], y: Callable[[float], Floats]) -> Spot | None:
    own, curve = chart.own, chart.curves[0][1]
    if own is None:
        return None
    if isinstance(own, str):
        step = names.index(own) if own in (names := curve.categories or ()) else None
    else:
        step = NONE if np.isnan(own) else int(curve.steps(np.array([own]))[0])
        if isinstance(across, _Numbers) and step != NONE:
            x = float(across.x(np.array([own]))[0])
            return Spot(0, step, x, x, float(y(curve.of(step))), False)
    spot = next((each for each in spots if each.curve == 0 and each.step == step), None)
    return spot and replace(spot, left=(spot.left + spot.right) / 2, right=(spot.left + spot.right) / 2)


class _Numbers:
    dots = slanted = False

    def __init__(self, chart: Chart, left: float, right: float, measure: Callable[[str], float]) -> None:
        self._left, self._right, self._spread = left, right, chart.spread
        turns = np.concatenate([each.starts[1:] for _, each in chart.curves if each.categories is None])
        whole = chart.curves[0][1].whole
        turns = np.unique(np.ceil(turns) - 0.5) if whole else turns
        edges = None if chart.spread is None else chart.spread.edges
        seen = [*([] if edges is None else edges[[0, -1]]), *(turns if chart.whole or edges is None else [])]
        if isinstance(chart.own, float) and abs(chart.own) < 1e30:
            seen.append(chart.own)
        low, high = min(seen, default=0.0), max(seen, default=0.0)
        pad = (high - low) * (0.02 if edges is not None else _PAD) or abs(low) / 2 or 1.0
        self._low, self._high = low - pad, high + pad
        beyond = int(((turns <= self._low) | (turns >= self._high)).sum())
        self.left_out = f"{beyond:,} {'step lies' if beyond == 1 else 'steps lie'} beyond" if beyond else ""
        widest = max(measure(words) for _, words in _ticks(self._low, self._high, 8))
        marks = _ticks(self._low, self._high, int(np.clip((right - left) / (widest + 12), 3, 10)))
        if whole:
            marks = [each for each in marks if each[0] % 1 == 0]
        self.labels = [(float(self.x(np.array([value]))[0]), words) for value, words in marks]
        self.labels = [each for each in self.labels if each[0] + measure(each[1]) / 2 < right + 2]

    def x(self, values: Floats) -> Floats:
        along = (np.clip(values, self._low, self._high) - self._low) / (self._high - self._low)
        placed: Floats = self._left + along * (self._right - self._left)
        return placed

    def places(self, curve: Curve) -> list[tuple[int, float, float]]:
        ends = np.append(curve.starts, np.inf)
        if curve.whole:  # Each whole number stands in the middle of its level.
            ends = np.ceil(ends) - 0.5
        shown = (ends[1:] > self._low) & (ends[:-1] < self._high) & (ends[:-1] < ends[1:])
        steps, edges = np.flatnonzero(shown), self.x(ends)
        if len(steps) > _MOST_STEPS:
            steps = steps[_telling(curve.scores[steps], np.floor(edges[steps]))]
        stops = np.append(edges[steps[1:]], self._right)
        return list(zip(steps.tolist(), edges[steps].tolist(), stops.tolist(), strict=False))

    def bars(self) -> list[tuple[float, float, int]]:
        if self._spread is None or self._spread.edges is None:
            return []
        edges = self.x(self._spread.edges).tolist()
        return list(zip(edges, edges[1:], self._spread.counts.tolist(), strict=False))


class _Categories:
    dots = True

    def __init__(self, chart: Chart, left: float, right: float, measure: Callable[[str], float]) -> None:
        spread = chart.spread
        self._rows = (
            dict(zip(spread.categories or (), spread.counts.tolist(), strict=False)) if spread else {}
        )
        names = list(dict.fromkeys(name for _, each in chart.curves for name in each.categories or ()))
        names.sort(key=lambda name: (name == OTHER, name.casefold() if chart.curves[0][1].shuffled else ""))
        most = max(1, int((right - left) / _NARROWEST_SLOT))
        kept = set(sorted(names, key=lambda name: (name != chart.own, -self._rows.get(name, 0)))[:most])
        self.left_out = f"{len(names) - most:,} rarer categories are left out" if len(names) > most else ""
        names = [name for name in names if name in kept]
        self._slot = (right - left) / len(names)
        self._starts = {name: left + at * self._slot for at, name in enumerate(names)}
        self.slanted = max(map(measure, names)) > self._slot - 6
        self.labels = [
            (start + self._slot / 2, _shortened(name) if self.slanted else name)
            for name, start in self._starts.items()
        ]

    def places(self, curve: Curve) -> list[tuple[int, float, float]]:
        steps = {name: step for step, name in enumerate(curve.categories or ())}
        return [(steps[name], x, x + self._slot) for name, x in self._starts.items() if name in steps]

    def bars(self) -> list[tuple[float, float, int]]:
        side = max(self._slot * 0.15, (self._slot - 44) / 2)
        return [
            (x + side, x + self._slot - side, self._rows.get(name, 0)) for name, x in self._starts.items()
        ]


_Across = _Numbers | _Categories


def _telling(scores: Floats, pixels: Floats) -> Ints:
    """Of the steps that start at each pixel: the lowest, the highest, the steepest and the last."""
    ends = np.flatnonzero(np.diff(pixels, append=np.inf))
    keys = (-scores, scores, np.abs(np.diff(scores, prepend=scores[0])))
    return np.unique(np.concatenate([[0], ends, *(np.lexsort((key, pixels))[ends] for key in keys)]))


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
