"""The Explain tab: why this row has its score, and how the model answers to each column."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QTabWidget, QVBoxLayout, QWidget

from tensorwood_gui.document import Document
from tensorwood_gui.views.commands import Commands
from tensorwood_gui.views.controls import link
from tensorwood_gui.views.explain.changes import ChangesPane
from tensorwood_gui.views.explain.importance import ImportancePane
from tensorwood_gui.views.explain.outcome import outcome_page
from tensorwood_gui.views.explain.rare import RarePane
from tensorwood_gui.views.explain.reasons import ReasonsPane
from tensorwood_gui.views.explain.response import ResponsePane
from tensorwood_gui.views.explain.splits import SplitsPane
from tensorwood_gui.views.explain.trends import TrendPane, trends_page

Maker = Callable[[Document], QWidget]

SPLITS, RESPONSE = "Splits", "Response"
_BESIDE_REASONS: dict[str, Maker] = {
    "What would change it": ChangesPane,
    RESPONSE: partial(ResponsePane, of_row=True),
    SPLITS: SplitsPane,
}
_FOLLOW_THE_COLUMN = (SPLITS, RESPONSE)
"""Those of them that a click on a reason leaves in front."""
_FURTHER_TABS: dict[str, Maker] = {
    "Monotonicity": trends_page,
    "Rare leaves": RarePane,
    "Outcome": outcome_page,
}


class ExplainPage(QWidget):
    def __init__(self, document: Document, commands: Commands) -> None:
        super().__init__()
        self.setAccessibleName("Explain")
        self.reasons, self.importance = ReasonsPane(document), ImportancePane(document, commands["data"])
        self.beside = _tabs(
            "About this row", {name: make(document) for name, make in _BESIDE_REASONS.items()}
        )
        for result in (document.responding.proposal, document.responding.own):
            result.wait_for(document.explaining.row)
        self.reasons.opened.connect(self._show_splits)
        beside_importance = _side_by_side(ResponsePane(document, of_row=False), TrendPane(document), 0.76)
        beside_importance.setOrientation(Qt.Orientation.Vertical)
        document.responding.wants_step.connect(self._show_response)
        self.tabs = _tabs(
            "Questions",
            {
                "This row": _side_by_side(self.reasons, self.beside, 0.56),
                "Columns": _side_by_side(self.importance, beside_importance, 0.33),
                **{name: make(document) for name, make in _FURTHER_TABS.items()},
            },
        )
        self.tabs.currentChanged.connect(lambda at: setattr(document.explaining, "about_row", at == 0))
        corner = QWidget()
        buttons = QHBoxLayout(corner)
        buttons.setContentsMargins(0, 0, 0, 0)
        buttons.addWidget(link("Save as a page…", commands["explanation"]))
        buttons.addWidget(link("Export every row's reasons…", commands["reasons"]))
        self.tabs.setCornerWidget(corner)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.tabs)

    def _show_response(self) -> None:
        self.beside.setCurrentIndex(list(_BESIDE_REASONS).index(RESPONSE))
        self.tabs.setCurrentIndex(0)

    def _show_splits(self) -> None:
        if self.beside.tabText(self.beside.currentIndex()) not in _FOLLOW_THE_COLUMN:
            self.beside.setCurrentIndex(list(_BESIDE_REASONS).index(SPLITS))


def _tabs(name: str, pages: dict[str, QWidget]) -> QTabWidget:
    tabs = QTabWidget()
    tabs.setAccessibleName(name)
    tabs.tabBar().setAccessibleName(name)
    for title, page in pages.items():
        holder = QWidget()
        layout = QVBoxLayout(holder)
        layout.setContentsMargins(0, 5, 0, 0)
        layout.addWidget(page)
        tabs.addTab(holder, title)
    return tabs


def _side_by_side(left: QWidget, right: QWidget, share: float) -> QSplitter:
    splitter = QSplitter(handleWidth=6, childrenCollapsible=False)
    splitter.addWidget(left)
    splitter.addWidget(right)
    splitter.setSizes([round(10_000 * share), round(10_000 * (1 - share))])
    return splitter
