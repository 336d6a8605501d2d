"""One report: its verdict, details, plots and worst rows."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSplitter, QTabBar, QVBoxLayout, QWidget

from tensorwood.model.phrases import quoted
from tensorwood.verification.report.checks import Check, Diagnosis, WorstRow
from tensorwood.verification.report.record import Report
from tensorwood.verification.report.tables import worst_columns
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import Pane, make_action, padded
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.theme import theme
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.plot import Plot
from tensorwood_gui.views.verify.facts import Facts, file_name
from tensorwood_gui.views.verify.plots import draw_histogram, draw_scatter
from tensorwood_gui.views.verify.tables import input_columns, sole_output, worst_row_columns


def verdict_tone(report: Report) -> Tone:
    if report.equivalent:
        return Tone.GOOD
    return Tone.WARNING if report.conversion_holds else Tone.BAD


class ReportView(QWidget):
    split_requested = Signal(Diagnosis)

    def __init__(self, document: Document, can_open: Callable[[Diagnosis], bool]) -> None:
        super().__init__()
        self.report: Report | None = None
        self._saving, self._can_open = document.saving, can_open
        self._document = document
        document.scoring.changed.connect(self._rename)
        self.banner = Banner("Verdict")
        self._checks = QTabBar()
        self._checks.setAccessibleName("Parts of the report")
        self._checks.setDrawBase(False)
        self._checks.setExpanding(False)
        self._checks.currentChanged.connect(self._show_check)
        self._facts = Facts()
        self._histogram = Plot(
            "Differences", "largest difference in a row, over all outputs", "rows", measured=True
        )
        self._scatter = Plot("Converted against reference", "reference", "converted", zoomable=True)
        self._key = QLabel()
        self._histogram.top.addWidget(self._key)
        theme.changed.connect(self._write_key)
        self._plots = _row(self._histogram, self._scatter)
        self._below = self._worst_rows(document.jobs)
        self._inputs = Listing("What the converted file takes", document.jobs)
        self._inputs_pane = _titled("What the converted file takes", self._inputs)
        self._results = QSplitter(Qt.Orientation.Vertical)
        self._results.addWidget(self._plots)
        self._results.addWidget(self._below)
        self._results.setSizes([1000, 1000])
        right = QWidget()
        column = QVBoxLayout(right)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._checks)
        column.addWidget(self._results, 1)
        column.addWidget(self._inputs_pane, 1)
        across = QSplitter()
        across.addWidget(right)
        across.addWidget(_titled("Details", self._facts))
        across.setSizes([6900, 3100])
        for splitter in (across, self._results):
            splitter.setChildrenCollapsible(False)
            splitter.setHandleWidth(8)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.banner)
        layout.addWidget(across, 1)

    def _worst_rows(self, jobs: Jobs) -> QWidget:
        self.table = Listing("Rows that differ most", jobs)
        self.table.clicked.connect(lambda: self._open_split(self.table.marked))
        self.table.opened.connect(self._open_split)
        self.table.chosen.connect(self.refresh_hint)
        holder = Pane("Worst rows pane")
        self._title, self._hint = holder.add_title("")
        self._why = text.label(wrap=True, selectable=True)
        self._export = holder.add_button(
            make_action(holder, "Export the rows that differ most", self._export_rows, short="Export…")
        )
        holder.body.addWidget(self.table, 1)
        holder.body.addWidget(padded(self._why))
        return holder

    def display(self, report: Report, *remedies: Offer) -> None:
        if report is self.report:
            return
        self.report = report
        converted = file_name(report.converted) or "its conversion"
        offers = (
            *remedies,
            Offer("Save report…", lambda: self._saving.report(report, "html")),
            Offer("Save JSON…", lambda: self._saving.report(report, "json")),
        )
        about = f"{file_name(report.source)} against {converted}, on {report.device}"
        self.banner.display(Notice(verdict_tone(report), report.verdict, about, offers))
        self._checks.blockSignals(True)
        while self._checks.count():
            self._checks.removeTab(0)
        for check in report.checks:
            rows = (
                f"{check.faulty_rows:,} of {check.rows:,} differ" if check.faulty_rows else f"{check.rows:,}"
            )
            self._checks.addTab(text.menu_text(f"{check.title} ({rows})"))
            if check is report.main_check:
                self._checks.setCurrentIndex(self._checks.count() - 1)
        if report.inputs:
            self._checks.addTab(f"Inputs ({len(report.inputs):,})")
            self._inputs.refill(input_columns(report.inputs), len(report.inputs))
        self._checks.blockSignals(False)
        self._show_check()

    @property
    def check(self) -> Check | None:
        """None on the tab of the inputs."""
        checks, place = self.report.checks if self.report else (), self._checks.currentIndex()
        return checks[place] if 0 <= place < len(checks) else None

    @property
    def _class_names(self) -> Mapping[str, str]:
        """The user's, if the report is about their model."""
        model, score = self._document.workspace.model, self._document.scoring.score
        theirs = model is not None and self.report is not None and self.report.source.sha256 == model.sha256
        return score.names if theirs and score is not None else {}

    def refresh_hint(self) -> None:
        worst = self.check.worst if self.check else ()
        if any(self._can_open(row.diagnosis) for row in worst):
            self._hint.setText("Click one to see where its two paths part.")
        elif any(row.diagnosis.tree is not None for row in worst):
            self._hint.setText("Open the report's model to see where their paths part.")
        elif self.report and self.report.is_redacted and self.check and self.check.is_data:
            self._hint.setText("They were left out of this report.")
        else:
            self._hint.setText("" if worst else "There are none: every score is identical.")
        row = self._current
        self._why.setText(in_window(row.diagnosis.text) if row else "")
        self._why.setVisible(row is not None)

    @property
    def _current(self) -> WorstRow | None:
        row = self.table.marked
        return None if row is None or self.check is None else self.check.worst[row]

    def _show_check(self) -> None:
        assert self.report is not None
        check = self.check
        self._facts.display(self.report, check)
        self._results.setVisible(check is not None)
        self._inputs_pane.setVisible(check is None and bool(self.report.inputs))
        if check is None:
            return
        self._write_key()
        self._histogram.show_drawing(lambda plot: draw_histogram(plot, check.histogram))
        across = f"{check.scatter.output}, in the reference" if check.scatter.output else "reference"
        self._scatter.show_drawing(lambda plot: draw_scatter(plot, check.scatter), across)
        output = sole_output(check)
        self._title.setText(
            f"Rows that differ most in {quoted(output)}" if output else "Rows that differ most"
        )
        self.table.refill(worst_row_columns(check, self._class_names), len(check.worst))
        self.refresh_hint()
        self._export.setEnabled(bool(check.worst))

    def _rename(self) -> None:
        if self.report is not None:
            self._show_check()

    def _write_key(self) -> None:
        keys = [(theme.colours.accent, "no fault")]
        if self.check is not None and self.check.faulty_rows:
            keys.append((theme.colours.bad, "fault"))
        self._key.setText(
            " &nbsp;".join(f'<span style="color: {ink}">■</span> {words}' for ink, words in keys)
        )

    def _open_split(self, row: int | None) -> None:
        if row is not None and self.check and self._can_open(why := self.check.worst[row].diagnosis):
            self.split_requested.emit(why)

    def _export_rows(self) -> None:
        assert self.report is not None and self.check is not None
        columns = {name: column[self.table.items] for name, column in worst_columns(self.check).items()}
        self._saving.table(f"{Path(file_name(self.report.source)).stem}.worst-rows.csv", columns)


def _titled(title: str, view: QWidget) -> Pane:
    pane = Pane(f"{title} pane")
    pane.add_title(title)
    pane.body.addWidget(view, 1)
    return pane


def _row(*widgets: QWidget) -> QWidget:
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(8)
    for widget in widgets:
        layout.addWidget(widget, 1)
    return holder
