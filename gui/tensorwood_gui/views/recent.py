"""The start page's list of recent work."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent

from tensorwood.model.phrases import counted, number
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.notices import Tone
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.state.work import Work

_JOB = "recent-files"
_MOST_LINES = 5


class RecentWork(Listing):
    def __init__(self, settings: Settings, jobs: Jobs, resume: Callable[[Work], None]) -> None:
        super().__init__("Recent work", jobs, framed=True)
        self._settings = settings
        self._works: list[Work] = []
        self._gone: set[Path] = set()
        self.clicked.connect(lambda index: resume(self._works[self.items[index.row()]]))
        self.opened.connect(lambda item: resume(self._works[item]))
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        settings.changed.connect(self._list)
        self._list()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        paths = [path for work in self._works for path in work.files if path is not None]
        # On another thread, since a network drive may be slow to answer.
        self._jobs.quietly(
            _JOB, lambda _: {path for path in paths if not os.access(path, os.R_OK)}, self._mark_gone
        )

    def _mark_gone(self, gone: set[Path]) -> None:
        self._gone = gone
        self.refresh()

    def _list(self) -> None:
        self._works = works = list(self._settings.now.recent)

        def of_file(title: str, path_of: Callable[[int], Path | None]) -> ListColumn:
            def tip(item: int) -> str:
                return f"{path_of(item) or ''}{' is no longer there.' if path_of(item) in self._gone else ''}"

            return ListColumn(
                title,
                lambda item: path.name if (path := path_of(item)) else "",
                sample="0" * 22,
                tip=tip,
                tone=lambda item: Tone.WARNING if path_of(item) in self._gone else None,
            )

        columns = [
            of_file("Recent model", lambda item: works[item].model),
            of_file("Data", lambda item: works[item].data),
            ListColumn("Where you left off", lambda item: _left_off(works[item])),
            ListColumn("Folder", lambda item: works[item].model.parent.name, sample="0" * 16, muted=True),
        ]
        self.fill(columns, np.arange(len(works)))
        lines = min(len(works), _MOST_LINES) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(lines + self.horizontalHeader().height() + 2 * self.frameWidth() + 6)
        if self.parentWidget() is not None:
            self.setVisible(bool(works))


def _left_off(work: Work) -> str:
    parts = [work.row.id or f"row {work.row.line:,}"] if work.row and work.row.line is not None else []
    if work.edited:
        parts.append(counted(len(work.edited), "edited row"))
    if work.choices.cutoff is not None:
        parts.append(f"cut-off {number(work.choices.cutoff, exact=True)}")
    return ", ".join(parts)
