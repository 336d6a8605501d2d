"""The Speed tab: the original against each encoding, by batch size."""

import math
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QStackedWidget, QVBoxLayout, QWidget

from tensorwood.model.phrases import counted, size_text
from tensorwood.runtime.timing import Timing
from tensorwood.speed.result import Benchmark, Series
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.flows.state import BENCH
from tensorwood_gui.inspect.listing.columns import Cell, of_cells
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.theme import theme
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.controls import combo, offer
from tensorwood_gui.views.placeholder import Placeholder
from tensorwood_gui.views.plot import Plot

_PER_ROW, _PER_BATCH, _SPEEDUP = "row", "batch", "speedup"
_MEASURES = {_PER_ROW: "time per row", _PER_BATCH: "time per batch", _SPEEDUP: "speed over the original's"}
_SYMBOLS = ("o", "s", "t1", "d", "t", "p", "h", "star")


class SpeedPage(QWidget):
    def __init__(self, document: Document, benchmark: QAction) -> None:
        super().__init__()
        self._document = document
        self._shown: Benchmark | None = None
        self._placeholder = Placeholder(benchmark)
        self.banner = Banner("Speed verdict")
        self._plot = Plot("Speed by batch size", "rows in a batch", "")
        self._plot.item.addLegend(offset=(-10, 4))
        self._measure = combo("What the plot shows", "")
        offer(self._measure, _MEASURES, _PER_ROW)
        self._tails = QCheckBox("99th percentile (dotted)")
        self._tails.setToolTip("Batches that ran fewer than 100 times have none.")
        self._tails.setChecked(True)
        self._plot.top.addWidget(self._tails)
        self._plot.top.addWidget(self._measure)
        self._tails.toggled.connect(self._redraw)
        self._measure.activated.connect(self._redraw)
        self.table = Listing("Median time for a batch, size and memory", document.jobs, framed=True)
        results = QWidget()
        column = QVBoxLayout(results)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.banner)
        column.addWidget(self._plot, 1)
        column.addWidget(self.table)
        self._stack = QStackedWidget()
        self._stack.addWidget(self._placeholder)
        self._stack.addWidget(results)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 0)
        layout.addWidget(self._stack)
        document.workspace.changed.connect(self._refresh)
        document.jobs.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        found, running = self._document.workspace.benchmark, self._document.jobs.running(BENCH)
        how = "The original and each encoding are timed on batches of 1 to 100,000 rows, copies included."
        if running:
            self._placeholder.say("Timing…", f"{how} Other work on this computer will disturb the figures.")
        else:
            self._placeholder.say("Does converting pay on this computer?", how, "Run the benchmark")
        self._stack.setCurrentIndex(int(found is not None and not running))
        if found is not self._shown:
            self._shown = found
            if found is not None:
                self._display(found)

    def _display(self, found: Benchmark) -> None:
        export = Offer("Export…", lambda: self._export(found))
        detail = (
            f"Encodings: {found.device}. Original: CPU. {counted(found.threads, 'CPU thread')} each. "
            "Times are medians for a whole batch, copies included."
        )
        detail += "".join(f"\n{series.name}: {series.note}" for series in found.series if series.note)
        tone = Tone.WARNING if found.busy else Tone.GOOD if found.wins_from else Tone.INFO
        self.banner.display(Notice(tone, found.verdict, detail, (export,)))
        titles = ["Encoding", *(counted(rows, "row") for rows in found.batches), "File", "Memory"]
        lines = [_cells(found, series) for series in found.series]
        columns = [
            of_cells(title, cells, stretch=title != titles[0], sortable=False)
            for title, *cells in zip(titles, *lines, strict=True)
        ]
        self.table.refill(columns, len(lines))
        self.table.fit_height()
        self._redraw()

    def _redraw(self) -> None:
        found, measure, tails = self._shown, self._measure.currentData(), self._tails.isChecked()
        if found is not None:
            self._plot.show_drawing(lambda plot: _draw(plot, found, measure, tails))

    def _export(self, found: Benchmark) -> None:
        records = [
            (
                series.name,
                series.device,
                t.rows,
                t.samples,
                t.median,
                t.p99,
                series.file_bytes,
                series.peak_bytes,
            )
            for series in found.series
            for t in series.timings
        ]
        names = ("encoding", "device", "rows", "runs", "median_s", "p99_s", "file_bytes", "peak_bytes")
        columns = np.array(records, object).reshape(-1, len(names)).T
        self._document.saving.table(
            f"{Path(found.model).stem}.speed.csv", dict(zip(names, columns, strict=True))
        )


def _duration(seconds: float) -> str:
    unit, scale = next(
        (u for u in (("s", 1), ("ms", 1e3), ("µs", 1e6)) if seconds * u[1] >= 0.9995), ("ns", 1e9)
    )
    return f"{seconds * scale:.3g} {unit}"


def _cells(found: Benchmark, series: Series) -> list[Cell]:
    def timed(timing: Timing | None) -> Cell:
        if timing is None:
            return Cell("–", math.nan, series.note or "Not timed.")
        tail = (
            f"99th percentile {_duration(timing.p99)}"
            if timing.p99
            else f"Slowest {_duration(timing.slowest)}"
        )
        return Cell(_duration(timing.median), timing.median, f"{tail}, of {timing.samples:,} runs.")

    memory = "Measured: how far the process's memory rose."
    if series.row_bytes is not None:
        memory += f"\nCalculated: {size_text(series.row_bytes)} of the device's memory for each row."
    return [
        Cell(series.title, tip=f"{series.title}, on {series.device}"),
        *(timed(series.at(rows)) for rows in found.batches),
        Cell.of_size(series.file_bytes),
        Cell.of_size(series.peak_bytes, memory),
    ]


def _draw(plot: pg.PlotItem, found: Benchmark, measure: str, tails: bool) -> None:
    """Both axes hold logarithms."""
    colours = theme.colours
    plot.legend.setLabelTextColor(colours.text)
    plot.legend.setColumnCount(len(found.series))

    def point(rows: int, seconds: float | None) -> tuple[float, float] | None:
        original = found.original.at(rows)
        if not seconds or (original is None and measure == _SPEEDUP):
            return None
        value = original.median / seconds if original and measure == _SPEEDUP else seconds
        return math.log10(rows), math.log10(value / rows if measure == _PER_ROW else value)

    heights: list[float] = []
    for index, series in enumerate(found.series):
        colour = colours.text if series.original else colours.of_series(index - 1)
        medians = [p for t in series.timings if (p := point(t.rows, t.median))]
        slow = [p for t in series.timings if tails and (p := point(t.rows, t.p99))]
        heights += [height for _, height in medians + slow]
        if slow:
            plot.plot(np.array(slow), pen=pg.mkPen(colour, style=Qt.PenStyle.DotLine), antialias=True)
        if medians:
            marks = {"symbol": _SYMBOLS[index % len(_SYMBOLS)], "symbolBrush": colour, "symbolPen": None}
            pen = pg.mkPen(colour, width=2)
            plot.plot(np.array(medians), pen=pen, name=text.markup(series.title), antialias=True, **marks)
    if not heights:
        return
    low, high = min(heights), max(heights)
    steps = (1,) if high - low > 2.5 else (1, 2, 5)
    values = [step * 10.0**power for power in range(math.floor(low), math.ceil(high) + 1) for step in steps]
    words = (lambda ratio: f"{ratio:g}×") if measure == _SPEEDUP else _duration
    plot.getAxis("left").setTicks([[(math.log10(value), words(value)) for value in values]])
    plot.getAxis("left").setLabel("higher is faster" if measure == _SPEEDUP else "lower is faster")
    plot.getAxis("bottom").setTicks([[(math.log10(rows), f"{rows:,}") for rows in found.batches]])
    plot.showGrid(y=True, alpha=0.5)
    span = max(high - low, 0.5)
    across = math.log10(found.batches[0]), math.log10(found.batches[-1])
    plot.setRange(xRange=across, yRange=(low - 0.05 * span, high + 0.2 * span), padding=0.04)
