"""One report: its verdict, details, plots and worst rows."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QPushButton, QSplitter, QTabBar, QVBoxLayout, QWidget

from tensorwood.model.phrases import number
from tensorwood.verification.report.checks import Check, Diagnosis, WorstRow
from tensorwood.verification.report.record import Report
from tensorwood.verification.report.tables import size, worst_columns
from tensorwood_gui import text
from tensorwood_gui.flows.saving import Saving
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.theme import theme
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.grid import Cell, Grid
from tensorwood_gui.views.plot import Plot
from tensorwood_gui.views.verify.facts import Facts, file_name
from tensorwood_gui.views.verify.plots import draw_histogram, draw_scatter

_MOST_EXTRA_COLUMNS = 2


def verdict_tone(report: Report) -> Tone:
    return Tone.GOOD if report.equivalent else Tone.BAD


class ReportView(QWidget):
    split_requested = Signal(Diagnosis)

    def __init__(self, saving: Saving, can_open: Callable[[Diagnosis], bool]) -> None:
        super().__init__()
        self.report: Report | None = None
        self._saving, self._can_open = saving, can_open
        self.banner = Banner("Verdict")
        self._checks = QTabBar()
        self._checks.setAccessibleName("Which rows")
        self._checks.setDrawBase(False)
        self._checks.setExpanding(False)
        self._checks.currentChanged.connect(self._show_check)
        self._facts = Facts()
        self._histogram = Plot("Differences", "largest difference in a row", "rows")
        self._scatter = Plot("Converted against reference", "reference", "converted", zoomable=True)
        self._key = QLabel()
        self._histogram.top.addWidget(self._key)
        theme.changed.connect(self._write_key)
        self._plots = _row(self._histogram, self._scatter)
        self._below = self._worst_rows()
        self._results = QSplitter(Qt.Orientation.Vertical)
        self._results.addWidget(self._plots)
        self._results.addWidget(self._below)
        self._results.setSizes([1000, 1000])
        right = QWidget()
        column = QVBoxLayout(right)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._checks)
        column.addWidget(self._results, 1)
        across = QSplitter()
        across.addWidget(right)
        across.addWidget(self._facts)
        across.setSizes([6900, 3100])
        for splitter in (across, self._results):
            splitter.setChildrenCollapsible(False)
            splitter.setHandleWidth(8)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.banner)
        layout.addWidget(across, 1)

    def _worst_rows(self) -> QWidget:
        self.table = Grid("Rows that differ most")
        self.table.clicked.connect(self._open_split)
        self.table.entered_row.connect(self._open_split)
        self.table.moved.connect(self.refresh_hint)
        self._hint = text.label(muted=True)
        self._hint.setMinimumWidth(1)
        self._why = text.label(wrap=True, selectable=True)
        self._export = QPushButton("Export…")
        self._export.setAccessibleName("Export the rows that differ most")
        self._export.clicked.connect(self._export_rows)
        top = QHBoxLayout()
        top.addWidget(text.heading("Rows that differ most"))
        top.addWidget(self._hint, 1)
        top.addWidget(self._export)
        holder = QWidget()
        layout = QVBoxLayout(holder)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addLayout(top)
        layout.addWidget(self.table, 1)
        layout.addWidget(self._why)
        return holder

    def display(self, report: Report) -> None:
        if report is self.report:
            return
        self.report = report
        converted = file_name(report.converted) or "its conversion"
        offers = (
            Offer("Save report…", lambda: self._saving.report(report, "html")),
            Offer("Save JSON…", lambda: self._saving.report(report, "json")),
        )
        about = f"{file_name(report.source)} against {converted}, on {report.device}"
        self.banner.display(Notice(verdict_tone(report), report.verdict, about, offers))
        self._checks.blockSignals(True)
        while self._checks.count():
            self._checks.removeTab(0)
        for check in report.checks:
            faults = f"{check.faulty_rows:,} of " if check.faulty_rows else ""
            self._checks.addTab(
                text.menu_text(f"{check.title} ({faults}{check.rows:,}{' differ' if faults else ''})")
            )
            if check is report.main_check:
                self._checks.setCurrentIndex(self._checks.count() - 1)
        self._checks.blockSignals(False)
        self._show_check()

    @property
    def check(self) -> Check | None:
        return self.report.checks[self._checks.currentIndex()] if self.report and self.report.checks else None

    def refresh_hint(self) -> None:
        worst = self.check.worst if self.check else ()
        if any(self._can_open(row.diagnosis) for row in worst):
            self._hint.setText("Click one to see where its two paths part.")
        elif any(row.diagnosis.tree is not None for row in worst):
            self._hint.setText("Open the report's model to see where their paths part.")
        else:
            self._hint.setText("" if worst else "There are none: every score is identical.")
        row = self._current
        self._why.setText(row.diagnosis.text if row else "")
        self._why.setVisible(row is not None)

    @property
    def _current(self) -> WorstRow | None:
        row = self.table.current
        return None if row is None or self.check is None else self.check.worst[row]

    def _show_check(self) -> None:
        assert self.report is not None
        check = self.check
        self._facts.display(self.report, check)
        self._results.setVisible(check is not None)
        if check is None:
            return
        self._write_key()
        self._histogram.show_drawing(lambda plot: draw_histogram(plot, check.histogram))
        self._scatter.show_drawing(lambda plot: draw_scatter(plot, check.scatter))
        columns = _columns(check.worst)
        self.table.fill(list(columns), list(zip(*columns.values(), strict=True)))
        self._export.setEnabled(bool(check.worst))

    def _write_key(self) -> None:
        colours, faults = theme.colours, self.check is not None and self.check.faulty_rows > 0
        keys = [(colours.accent, "no fault"), *[(colours.bad, "fault")] * faults]
        self._key.setText(
            " &nbsp;".join(f'<span style="color: {ink}">■</span> {words}' for ink, words in keys)
        )

    def _open_split(self) -> None:
        if (row := self._current) and self._can_open(row.diagnosis):
            self.split_requested.emit(row.diagnosis)

    def _export_rows(self) -> None:
        assert self.report is not None and self.check is not None
        columns = {name: column[self.table.order] for name, column in worst_columns(self.check).items()}
        self._saving.table(f"{Path(file_name(self.report.source)).stem}.worst-rows.csv", columns)


def _row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(8)
    for widget in widgets:
        layout.addWidget(widget, 1)
    return holder


def _columns(worst: tuple[WorstRow, ...]) -> dict[str, list[Cell]]:
    """Only those that tell the rows apart. The export has them all."""

    def score(value: float) -> Cell:
        return Cell(f"{value:.7g}", value, number(value, exact=True))

    def where(why: Diagnosis) -> Cell:
        words = "" if why.tree is None else ": ".join(filter(None, (f"tree {why.tree}", why.feature)))
        return Cell(words, tip=why.text)

    def label(row: WorstRow) -> Cell:
        changed = row.reference_label != row.converted_label
        return Cell(f"{row.reference_label} → {row.converted_label}" if changed else "")

    causes = [row.diagnosis for row in worst]
    columns = {
        "Row": [Cell(f"{row.number:,}", row.number) for row in worst],
        "Difference": [
            Cell(size(row.difference), row.difference, f"Rounding can explain up to {size(row.bound)}.")
            for row in worst
        ],
        "Reference": [score(row.reference) for row in worst],
        "Converted": [score(row.converted) for row in worst],
        "Cause": [
            Cell(why.cause.value, tip=why.text, tone=Tone.BAD if why.cause.is_fault else None)
            for why in causes
        ],
        "Where": [where(why) for why in causes],
        "Label changed": [label(row) for row in worst],
    }
    if len({row.output for row in worst}) > 1:
        columns["Output"] = [Cell(row.output) for row in worst]
    for name in list(worst[0].extra)[:_MOST_EXTRA_COLUMNS] if worst else ():
        columns.setdefault(name, [Cell(row.extra.get(name, "")) for row in worst])
    return {name: cells for name, cells in columns.items() if any(cell.text for cell in cells)}
