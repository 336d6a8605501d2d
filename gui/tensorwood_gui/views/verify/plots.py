"""A check's two plots. Faults differ from the rest in shape or place, as well as in colour."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetrics

from tensorwood.verification.report.checks import DifferenceHistogram, Scatter
from tensorwood_gui.inspect.bars import apart
from tensorwood_gui.theme import theme
from tensorwood_gui.views.plot import power_of_ten

_GAP = 10
"""Pixels between labels."""


def draw_histogram(plot: pg.PlotItem, histogram: DifferenceHistogram) -> None:
    """Heights are logarithmic, so that one bad row shows beside a million good ones."""
    colours, decades = theme.colours, len(histogram.exponents)
    metrics, room = QFontMetrics(QFont()), plot.getViewBox().width()
    fitting = max(int(room / (metrics.horizontalAdvance(power_of_ten(-10)) + _GAP)) - 3, 1)
    step = max(1, math.ceil((decades + 1) / fitting))
    first, last = -0.5 - step, decades + step - 0.5
    # Each bar is (middle, rows, faults).
    bars = [(first, histogram.identical, 0)]
    bars += [(i + 0.5, *pair) for i, pair in enumerate(zip(histogram.counts, histogram.faults, strict=True))]
    ticks = [(first, "0")]
    if decades:
        ticks += [(i, power_of_ten(histogram.exponents[0] + i)) for i in range(0, decades + 1, step)]
    if histogram.not_finite:
        bars.append((last + 1, histogram.not_finite, histogram.not_finite))
        ticks.append((last + 1, "∞"))
    middle, rows, faults = np.array(bars, float).T
    for counts, colour in ((rows, colours.accent), (faults, colours.bad)):
        height = np.log10(np.maximum(counts, 1)) + 0.3
        some = counts > 0
        if some.any():
            plot.addItem(
                pg.BarGraphItem(
                    x=middle[some], y0=-0.3, height=height[some], width=0.86, brush=colour, pen=pg.mkPen(None)
                )
            )
    low, high = first - 0.8 * step, max(middle.max() + 0.9, 2)
    # The fullest bars, and those with faults, are the first to get their counts.
    ranked = sorted((bar for bar in bars if bar[1]), key=lambda bar: (not bar[2], -bar[1]))
    labels = [
        (room * (bar[0] - low) / (high - low), metrics.horizontalAdvance(f"{bar[1]:,}")) for bar in ranked
    ]
    for place, count, _ in (ranked[at] for at in apart(labels, _GAP / 2)):
        label = pg.TextItem(f"{count:,}", colours.muted, anchor=(0.5, 0.9))
        label.setPos(place, math.log10(count))
        plot.addItem(label)
    top = math.log10(max(rows.max(), 1))
    plot.getAxis("bottom").setTicks([ticks])
    rise = math.ceil((top * 1.18 + 0.6) * metrics.height() / max(plot.getViewBox().height(), 1))
    plot.getAxis("left").setTicks([[(power, power_of_ten(power)) for power in range(0, int(top) + 1, rise)]])
    plot.setRange(xRange=(low, high), yRange=(-0.3, top * 1.18 + 0.3), padding=0)


def draw_scatter(plot: pg.PlotItem, scatter: Scatter) -> None:
    colours = theme.colours
    # Scores near the float limit would overflow the plot's own arithmetic.
    reference, converted = np.clip([scatter.reference, scatter.converted], -1e150, 1e150)
    fault = np.array(scatter.fault, bool)
    diagonal = pg.InfiniteLine(angle=45, pen=pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine))
    plot.addItem(diagonal, ignoreBounds=True)
    for which, symbol, size, colour in (
        (~fault, "o", 5, colours.accent + "90"),
        (fault, "x", 10, colours.bad),
    ):
        plot.addItem(
            pg.ScatterPlotItem(
                reference[which], converted[which], symbol=symbol, size=size, brush=colour, pen=None
            )
        )
    plot.enableAutoRange()
