"""Where the marks of the page's two plots go, in the units of its SVG view box."""

from dataclasses import dataclass

import numpy as np

from tensorwood.explanation.page import ticks
from tensorwood.model.phrases import number
from tensorwood.verification.report.checks import DifferenceHistogram, Scatter

WIDTH, HEIGHT = 440, 280
LEFT, RIGHT, TOP, BOTTOM = 64, 428, 20, 232
_MOST_LABELS = 9
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Bar:
    x: float
    width: float
    top: float
    fault_top: float
    count: int
    label: str
    """Under the bar; empty where labels would crowd."""


@dataclass(frozen=True)
class Cloud:
    points: list[tuple[float, float, bool]]
    """Faults last, so that they lie on top."""
    ticks: list[tuple[float, float, str]]
    """Both axes share one scale: x, y, text."""


def bars(histogram: DifferenceHistogram) -> list[Bar]:
    """Heights are logarithmic, so that one row shows beside a million."""
    labels = ["0", *(f"10{str(power).translate(_SUPERSCRIPT)}" for power in histogram.exponents)]
    counts, faults = [histogram.identical, *histogram.counts], [0, *histogram.faults]
    if histogram.not_finite:
        labels, counts, faults = (
            [*labels, "∞"],
            [*counts, histogram.not_finite],
            [*faults, histogram.not_finite],
        )
    step, every = (RIGHT - LEFT) / max(len(counts), 5), -(-len(counts) // _MOST_LABELS)
    heights = np.log1p(counts) / np.log1p(max(*counts, 1)) * (BOTTOM - TOP)
    return [
        Bar(
            LEFT + step * (at + 0.1),
            step * 0.8,
            BOTTOM - heights[at],
            BOTTOM - heights[at] * np.log1p(faults[at]) / np.log1p(max(count, 1)),
            count,
            "" if at % every else labels[at],
        )
        for at, count in enumerate(counts)
    ]


def cloud(scatter: Scatter) -> Cloud:
    if not scatter.reference:
        return Cloud([], [])
    values = np.clip([scatter.reference, scatter.converted], -1e300, 1e300)
    low, high = float(values.min()), float(values.max())
    margin = (high - low) / 25 or max(abs(low) / 25, 1e-30)
    low, high = low - margin, high + margin

    def placed(value: float) -> tuple[float, float]:
        along = (value - low) / (high - low)
        return round(LEFT + along * (RIGHT - LEFT), 1), round(BOTTOM - along * (BOTTOM - TOP), 1)

    points = {
        (placed(x)[0], placed(y)[1], fault)
        for x, y, fault in zip(*values.tolist(), scatter.fault, strict=True)
    }
    return Cloud(
        sorted(points, key=lambda point: (point[2], point)),
        [(*placed(tick), number(tick)) for tick in ticks(low, high)],
    )
