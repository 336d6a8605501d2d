"""The Compare tab: what changed between the open model and another, for whom, and why."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QVBoxLayout, QWidget

from tensorwood.comparison import wording
from tensorwood.model.phrases import counted
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.widgets import make_action
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.commands import Commands
from tensorwood_gui.views.compare.curves import CurvesPane
from tensorwood_gui.views.compare.focus import Focus
from tensorwood_gui.views.compare.inputs import InputsPane
from tensorwood_gui.views.compare.models import ModelsBar
from tensorwood_gui.views.compare.reasons import ReasonsPane
from tensorwood_gui.views.compare.rows import RowsPane
from tensorwood_gui.views.compare.scatter import ScatterPane
from tensorwood_gui.views.compare.segments import SegmentsPane
from tensorwood_gui.views.placeholder import Placeholder
from tensorwood_resources import examples


class ComparePage(QWidget):
    def __init__(self, document: Document, commands: Commands) -> None:
        super().__init__()
        self.setAccessibleName("Compare")
        self._document, self._comparing = document, document.comparing
        self._load_data = Offer("Load data…", commands["data"].trigger)
        self._warned = False
        self._focus = focus = Focus(document, self)
        self._models, self._banner = ModelsBar(document), Banner("What changed")
        self._next: Callable[[], object] = self._comparing.choose
        self._placeholder = Placeholder(make_action(self, "Go on", lambda: self._next()))
        self._inputs, self._rows = InputsPane(focus), RowsPane(focus)
        self._lower = _splitter(
            Qt.Orientation.Horizontal, (self._rows, 350), (ReasonsPane(focus), 470), (CurvesPane(focus), 520)
        )
        self._scored = ScatterPane(focus), SegmentsPane(focus), self._lower
        upper = _splitter(
            Qt.Orientation.Horizontal, (self._scored[0], 350), (self._scored[1], 470), (self._inputs, 520)
        )
        self._panes = _splitter(Qt.Orientation.Vertical, (upper, 480), (self._lower, 520))
        self._stack = QStackedWidget()
        self._stack.addWidget(self._placeholder)
        self._stack.addWidget(self._panes)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        layout.addWidget(self._models)
        layout.addWidget(self._banner)
        layout.addWidget(self._stack, 1)
        focus.compared.connect(self._start_at_a_changed_row)
        for signal in (focus.compared, focus.cutoff_moved, document.jobs.changed):
            signal.connect(self._refresh)
        focus.take()

    def _start_at_a_changed_row(self) -> None:
        """Unless the user has picked or edited one."""
        first, inspection = self._rows.first, self._document.inspection
        if first is not None and not inspection.source_row and not inspection.edits:
            self._focus.pick(first)

    def _refresh(self) -> None:
        comparing, found = self._comparing, self._comparing.found
        self._models.setVisible(comparing.other is not None)
        self._banner.display(comparing.fault or self._summary())
        self._stack.setCurrentWidget(self._placeholder if found is None else self._panes)
        for pane in self._scored:
            pane.setVisible(self._focus.table is not None)
        if comparing.other is None:
            self._invite()
        elif comparing.fault is not None:
            self._placeholder.say("", "")
        elif comparing.busy:
            self._placeholder.say(
                "Comparing…", "Each model reads the table in its own way, and scores every row."
            )
        else:
            self._next = comparing.again
            self._placeholder.say("The comparison was cancelled", "", "Compare")

    def _invite(self) -> None:
        space = self._document.workspace
        path = space.model.path if space.model else None
        self._next = self._comparing.choose
        detail = (
            f"Choose another model, or drop it here, to see what differs from {space.name}, for whom, and "
            "why. It may be of any format, and have other columns or category codes."
        )
        self._placeholder.say("What did retraining change?", detail, "Choose a model…")
        for example in examples():
            if example.model == path and example.retrained is not None:
                self._next = partial(self._comparing.open, example.retrained)
                detail = "This example comes with a retrained model. Or drop one of your own here."
                self._placeholder.say(
                    "What did retraining change?", detail, f"Compare with {example.retrained.name}"
                )

    def _summary(self) -> Notice | None:
        if (found := self._comparing.found) is None:
            return None
        if found.table is None:
            lines = ["Load a table to see whose scores changed.", *found.warnings]
            return Notice(Tone.INFO, found.summary, "\n".join(lines), (self._load_data,))
        headline, detail = wording.headline(found.table), wording.detail(found.table)
        if not found.warnings:
            return Notice(Tone.INFO, headline, detail)
        words = f"{'Hide' if self._warned else 'Show'} {counted(len(found.warnings), 'warning')}"
        lines = [detail, *found.warnings] if self._warned else [detail]
        return Notice(Tone.WARNING, headline, "\n".join(lines), (Offer(words, self._toggle_warnings),))

    def _toggle_warnings(self) -> None:
        self._warned = not self._warned
        self._refresh()


def _splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation)
    splitter.setHandleWidth(6)
    splitter.setChildrenCollapsible(False)
    for widget, _ in parts:
        splitter.addWidget(widget)
    splitter.setSizes([size * 10 for _, size in parts])
    return splitter
