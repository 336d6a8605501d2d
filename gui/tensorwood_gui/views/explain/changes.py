"""What would change it: suggestions that take the row across the cut-off, and the columns that are locked."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QMenu, QToolButton

from tensorwood.analysis import response_words as words
from tensorwood.analysis.changes import Suggestion
from tensorwood.model.features import feature_name
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import padded
from tensorwood_gui.state.notices import Tone
from tensorwood_gui.theme import theme
from tensorwood_gui.views.controls import combo, link, offer
from tensorwood_gui.views.explain.waiting import WaitingPane

_MOST_SHOWN = 60
_TOGETHER = {1: "One column", **{count: f"Up to {count} columns" for count in range(2, 6)}}
_APPLY, _LOCK = 2, 3


class ChangesPane(WaitingPane):
    def __init__(self, document: Document) -> None:
        super().__init__("What would change it pane", document.responding.proposal)
        self._document, self._responding = document, document.responding
        self._listed: object = None
        self.shown: list[Suggestion] = []
        self._applied: Suggestion | None = None
        self._buttons: list[QToolButton] = []
        self._together = combo("Columns changed together", "How many columns one suggestion may change")
        self._together.activated.connect(lambda: self._limit(self._responding.locked))
        self._locks = QToolButton(autoRaise=True, popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        self._locks.setAccessibleName("Lock columns")
        self._locks.setToolTip("Choose the columns that no suggestion may change")
        self._menu = _TickMenu(self._locks)
        self._menu.setAccessibleName("Locked columns")
        self._menu.setStyleSheet("QMenu { menu-scrollable: 1 }")
        self._menu.aboutToShow.connect(self._list_columns)
        self._locks.setMenu(self._menu)
        self.add_title("Across the cut-off")
        self.header.addWidget(self._together)
        self.header.addWidget(self._locks)
        self.headline, self.notes = text.label(wrap=True), text.label(wrap=True, muted=True)
        self.listing = Listing("Suggestions", document.jobs)
        self.listing.chosen.connect(
            lambda at: document.explaining.select_column(self.shown[at].edits[0].column)
        )
        self.listing.opened.connect(self._toggle)
        self.content.addWidget(padded(self.headline))
        self.content.addWidget(self.listing, 1)
        self.content.addWidget(padded(self.notes))

    def _draw(self) -> None:
        responding, score = self._responding, self._document.scoring.score
        offer(self._together, _TOGETHER, responding.together)
        self._locks.setText(f"{len(responding.locked)} locked  " if responding.locked else "Lock columns  ")
        proposal = responding.proposal.get()
        if score is not None and score.cutoff is None:
            self._say(f"Type a cut-off in the bar above, to see what would take the {score.title} across it.")
            return
        if proposal is None or score is None:
            self._say_why_not(self._document.scoring.fault)
            return
        self._say()
        found, applied = proposal.changes, responding.applied
        if proposal is not self._listed:
            self._listed, self.shown = proposal, words.suggestions(found, _MOST_SHOWN)
            self._list()
        if applied:
            now = f"{score.text(applied.score)}, {score.side_text(applied.score)}"
            self.headline.setText(
                f"With this change the {score.title} is {now}. Without it, {score.text(found.score)}."
            )
        else:
            self.headline.setText(words.changes_headline(found, score))
        self.notes.setText("\n".join(words.changes_notes(found, responding.responder)))
        for button, each in zip(self._buttons, self.shown, strict=True):
            button.setText("Undo" if each is applied else "Apply")
        self._applied = applied
        self.listing.refresh()

    def _list(self) -> None:
        shown, score = self.shown, self._responding.responder.score

        def lines(at: int) -> str:
            return "\n".join(filter(None, [*map(str, shown[at].edits), words.remark(shown[at]).capitalize()]))

        self.listing.fill(
            [
                ListColumn(
                    "Change",
                    lines,
                    tint=lambda at: theme.colours.edited if shown[at] is self._applied else None,
                    tone=lambda at: Tone.INFO if words.remark(shown[at]) else None,
                ),
                ListColumn(
                    "Score",
                    lambda at: score.text(shown[at].score),
                    numeric=True,
                    sample=max((score.text(each.score) for each in shown), key=len, default=""),
                    about=f"The {score.title} of the changed row, from the whole model",
                ),
                *(ListColumn("", lambda _: "", sample=name) for name in ("Apply", "Lock")),
            ],
            np.arange(len(shown)),
        )
        self._buttons = []
        for at, each in enumerate(shown):
            self.listing.setRowHeight(at, self.fontMetrics().lineSpacing() * len(lines(at).splitlines()) + 10)
            self._buttons.append(self._button(at, _APPLY, "Apply", f"Edit the row: {each}", self._toggle))
            if len(each.edits) == 1:
                self._button(at, _LOCK, "Lock", f"Suggest no change to {each.edits[0].name}", self._lock)

    def _button(self, at: int, column: int, name: str, tip: str, run: Callable[[int], None]) -> QToolButton:
        button = link(name, lambda: run(at))
        button.setToolTip(text.tooltip(tip))
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.listing.setIndexWidget(self.listing.model().index(at, column), button)
        return button

    def _toggle(self, at: int) -> None:
        self._responding.apply(None if self.shown[at] is self._responding.applied else self.shown[at])

    def _lock(self, at: int) -> None:
        self._limit(self._responding.locked | {self.shown[at].edits[0].column})

    def _limit(self, locked: frozenset[int]) -> None:
        self._responding.set_limits(locked, self._together.currentData())

    def _list_columns(self) -> None:
        model = self._document.inspection.model
        features = tuple(each.feature for each in model.columns) if model else ()
        self._menu.clear()
        for at in range(len(features)):
            action = self._menu.addAction(text.menu_text(feature_name(features, at)))
            action.setCheckable(True)
            action.setChecked(at in self._responding.locked)
            action.triggered.connect(lambda _=False, at=at: self._limit(self._responding.locked ^ {at}))


class _TickMenu(QMenu):
    """It stays open after a click, so that several lines can be ticked."""

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if (action := self.actionAt(event.position().toPoint())) is not None:
            action.trigger()
        else:
            super().mouseReleaseEvent(event)
