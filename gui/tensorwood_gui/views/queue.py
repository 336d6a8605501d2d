"""The Queue tab: a table of models and their verdicts."""

import numpy as np
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from tensorwood.model.phrases import counted
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import Cell, of_cells
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.state.queue import QueuedModel, Stage
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.options import options_text

_HEADERS = ("Model", "Result", "Format", "Trees", "Strategy", "Size", "Saved as", "Details")
_TONES = {
    Stage.EQUIVALENT: Tone.GOOD,
    Stage.DIFFERS: Tone.BAD,
    Stage.REFUSED: Tone.WARNING,
    Stage.DEVICE_FAILED: Tone.WARNING,
}
_COUNTED = {
    Stage.EQUIVALENT: "equivalent",
    Stage.DIFFERS: "different",
    Stage.REFUSED: "not converted",
    Stage.NO_TREES: "with no trees",
    Stage.DEVICE_FAILED: "stopped by the GPU",
    Stage.CANCELLED: "cancelled",
}


class QueuePage(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._queue = document, document.shared.queue
        self._shown: list[QueuedModel] = []
        self.banner = Banner("Summary of the queue")
        self.table = Listing("Models and their verdicts", document.jobs, framed=True)
        self.table.chosen.connect(self._describe)
        self.table.doubleClicked.connect(self._open)
        self.table.opened.connect(self._open)
        self._details = text.label(wrap=True, selectable=True)
        self._details.setMinimumWidth(1)
        self._opener, export, close = map(QPushButton, ("Open this model", "Export table…", "Close queue"))
        self._save = QPushButton()
        self._save.setObjectName("primary")
        self._opener.clicked.connect(self._open)
        export.clicked.connect(self._export)
        close.clicked.connect(document.queueing.close)
        self._save.clicked.connect(lambda: document.queueing.save())
        buttons = QHBoxLayout()
        buttons.addWidget(self._opener)
        buttons.addStretch()
        for button in (close, export, self._save):
            buttons.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.banner)
        layout.addWidget(self.table, 1)
        layout.addWidget(self._details)
        layout.addLayout(buttons)
        self._queue.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        current, scrolled = self._entry, self.table.verticalScrollBar().value()
        self._shown = list(self._queue.entries)
        lines = zip(_HEADERS, *map(_cells, self._shown), strict=True)
        columns = [of_cells(title, cells, stretch=title == _HEADERS[-1]) for title, *cells in lines]
        self.table.refill(columns, len(self._shown))
        self.table.mark(self._shown.index(current) if current in self._shown else None)
        self._describe()
        self.table.verticalScrollBar().setValue(scrolled)
        self.banner.display(self._summary())
        good = len(self._queue.at(Stage.EQUIVALENT))
        self._save.setText(f"Save {counted(good, 'verified model')}…")
        self._save.setEnabled(good > 0)

    def _summary(self) -> Notice:
        queue, runner = self._queue, self._document.shared.queue_runner
        total, left = len(queue.entries), len(queue.at(Stage.WAITING, Stage.RUNNING))
        counts = ", ".join(
            f"{n:,} {words}" for stage, words in _COUNTED.items() if (n := len(queue.at(stage)))
        )
        if warned := sum(bool(entry.outcome and entry.outcome.warnings) for entry in queue.entries):
            counts += f" ({warned:,} with warnings)"
        options = "; ".join(
            dict.fromkeys(options_text(entry.options, entry.loading) for entry in queue.entries)
        )
        detail = f"Each is converted {options}, and checked on rows made from the model."
        if left:
            return Notice(Tone.INFO, f"{total - left:,} of {total:,} done{counts and ': '}{counts}", detail)
        remedies = {
            Stage.CANCELLED: Offer("Resume", runner.resume),
            Stage.DEVICE_FAILED: Offer("Use the CPU", runner.use_cpu),
        }
        all_good = len(queue.at(Stage.EQUIVALENT, Stage.NO_TREES)) == total
        tone = Tone.GOOD if all_good else Tone.BAD if queue.at(Stage.DIFFERS) else Tone.WARNING
        offers = tuple(remedy for stage, remedy in remedies.items() if queue.at(stage))
        return Notice(tone, f"{counted(total, 'file')}: {counts}", detail, offers)

    @property
    def _entry(self) -> QueuedModel | None:
        return None if self.table.marked is None else self._shown[self.table.marked]

    def _describe(self) -> None:
        entry = self._entry
        self._opener.setEnabled(entry is not None)
        self._details.setText(text.shortened(f"{entry.path}\n{in_window(entry.message)}") if entry else "")
        self._details.setVisible(entry is not None)

    def _open(self) -> None:
        if entry := self._entry:
            self._document.opening.model(entry.path)

    def _export(self) -> None:
        entries = [self._shown[row] for row in self.table.items]
        plain = [
            [cell.text if cell.number is None else cell.number for cell in _cells(each)] for each in entries
        ]
        self._document.saving.table(
            "verdicts.csv", dict(zip(_HEADERS, np.array(plain, object).T, strict=True))
        )


def _cells(entry: QueuedModel) -> list[Cell]:
    outcome, tone = entry.outcome, _TONES.get(entry.stage)
    facts = [Cell("")] * 4
    if outcome is not None:
        facts = [
            Cell(outcome.format),
            Cell(f"{outcome.trees:,}", outcome.trees),
            Cell(", ".join(dict.fromkeys(outcome.strategies))),
            Cell.of_size(outcome.size),
        ]
    return [
        Cell(entry.path.name, tip=str(entry.path)),
        Cell(entry.stage.value, tone=tone),
        *facts,
        Cell(entry.saved_as.name, tip=str(entry.saved_as)) if entry.saved_as else Cell(""),
        Cell(
            " ".join(in_window(entry.message).splitlines()),
            tone=Tone.WARNING if outcome and outcome.warnings else None,
        ),
    ]
