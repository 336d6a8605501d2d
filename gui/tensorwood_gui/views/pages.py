"""The middle of the window: the tabs, the messages, the model panel and the page in front."""

import contextlib
import json
from collections.abc import Callable

from PySide6.QtCore import QByteArray, QTimer
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSplitter, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from tensorwood_gui.document import Document
from tensorwood_gui.flows.state import VERIFY
from tensorwood_gui.inspect.filling import PaneArea
from tensorwood_gui.inspect.page import InspectPage
from tensorwood_gui.inspect.panel import ModelPanel
from tensorwood_gui.state.navigation import MODEL_PAGES, PANEL_PAGES, SCORE_PAGES, Page
from tensorwood_gui.state.queue import Stage
from tensorwood_gui.views.banner import NoticeBar
from tensorwood_gui.views.commands import Commands
from tensorwood_gui.views.compare.page import ComparePage
from tensorwood_gui.views.explain.page import ExplainPage
from tensorwood_gui.views.queue import QueuePage
from tensorwood_gui.views.score_bar import ScoreBar
from tensorwood_gui.views.serving import ServingBar
from tensorwood_gui.views.speed import SpeedPage
from tensorwood_gui.views.verdict import VerdictBar
from tensorwood_gui.views.verify.page import VerifyPage
from tensorwood_gui.views.verify.saved import SavedReportPage
from tensorwood_gui.views.verify.split_links import SplitLinks
from tensorwood_gui.views.welcome import Welcome

_PANEL_WIDTH = 290
_PREPARE_MS = 300
_ORDER = list(Page)


class Pages(QWidget):
    """A page is built when it is first shown, but for Inspect, whose actions the menu needs."""

    def __init__(self, document: Document, commands: Commands, inspect_menu: QMenu) -> None:
        super().__init__()
        self._document, inspection = document, document.inspection
        self._inspect = InspectPage(inspection, document.jobs, lambda: document.shared.sources)
        self._inspect.explain_requested.connect(commands["explain"].trigger)
        self._inspect.data_requested.connect(commands["data"].trigger)
        self._inspect.save_as_requested.connect(document.ask.save_as)
        self._inspect.exported.connect(lambda path: document.notices.mention(f"Saved {path}"))
        inspect_menu.addActions(self._inspect.actions_for_menu())
        links = SplitLinks(document)
        self._makers: dict[Page, Callable[[], QWidget]] = {
            Page.START: lambda: Welcome(commands["open"], document),
            Page.INSPECT: lambda: self._inspect,
            Page.EXPLAIN: lambda: ExplainPage(document, commands),
            Page.COMPARE: lambda: ComparePage(document, commands),
            Page.VERIFY: lambda: VerifyPage(document, commands["verify"], links),
            Page.SPEED: lambda: SpeedPage(document, commands["benchmark"]),
            Page.QUEUE: lambda: QueuePage(document),
            Page.REPORT: lambda: SavedReportPage(document, links),
        }
        self._built: dict[Page, QWidget] = {}
        self.tabs = QTabBar()
        self.tabs.setObjectName("pages")
        self.tabs.setAccessibleName("Pages")
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        for page in _ORDER:
            self.tabs.addTab(page.value)
        self.tabs.currentChanged.connect(lambda index: document.navigation.go(_ORDER[index]))
        self.notices = NoticeBar(document.notices, commands["diagnostics"])
        self.verdict = VerdictBar(document)
        self._panel = ModelPanel(inspection, document.explaining, document.jobs)
        self._stack = QStackedWidget()
        self._splitter = QSplitter()
        self._splitter.setHandleWidth(6)
        self._splitter.addWidget(self._panel)
        self._splitter.addWidget(self._stack)
        self._splitter.setStretchFactor(1, 1)
        self._splitter.setCollapsible(1, False)
        self._splitter.setSizes([_PANEL_WIDTH, 1000])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 2, 8, 6)
        layout.setSpacing(6)
        self.score_bar = ScoreBar(document, commands["find"], commands["names"])
        self.score_bar.addActions(self._inspect.row.row_keys)
        top = QHBoxLayout()
        top.addWidget(self.tabs, 1)
        top.addWidget(self.score_bar)
        layout.addLayout(top)
        for widget in (self.notices, self.verdict, ServingBar(document)):
            layout.addWidget(widget)
        self.area = PaneArea(self._splitter)
        commands["fill"].triggered.connect(self.area.toggle)
        layout.addWidget(self.area, 1)
        self.page(Page.INSPECT)
        for signal in (document.navigation.changed, document.workspace.model_changed):
            signal.connect(self._refresh)
        for signal in (document.shared.queue.changed, document.saved_report.changed):
            signal.connect(self._refresh)
        document.jobs.changed.connect(self._prepare_verify)
        self._refresh()

    def page(self, page: Page) -> QWidget:
        if page not in self._built:
            self._built[page] = self._makers[page]()
            self._stack.addWidget(self._built[page])
        return self._built[page]

    def save_layout(self) -> dict[str, bytes]:
        inspect = json.dumps(self._inspect.save_layout()).encode()
        return {"panel": bytes(self._splitter.saveState().data()), "inspect": inspect}

    def restore_layout(self, saved: Callable[[str], bytes]) -> None:
        self._splitter.restoreState(QByteArray(saved("panel")))
        with contextlib.suppress(ValueError):
            self._inspect.restore_layout(json.loads(saved("inspect")))

    def _prepare_verify(self) -> None:
        """During the check: building the page and drawing a report in one go makes a visible pause."""
        if Page.VERIFY not in self._built and self._document.jobs.running(VERIFY):
            QTimer.singleShot(_PREPARE_MS, self, lambda: self.page(Page.VERIFY))

    def _refresh(self) -> None:
        document = self._document
        offered = [*MODEL_PAGES] if document.workspace.model is not None else [Page.START]
        if document.shared.queue.entries:
            offered.append(Page.QUEUE)
        if document.saved_report.report is not None:
            offered.append(Page.REPORT)
        front = document.navigation.page
        if front not in offered:
            document.navigation.go(offered[0])
            return
        self.tabs.blockSignals(True)
        for index, page in enumerate(_ORDER):
            if self.tabs.isTabVisible(index) != (page in offered):
                self.tabs.setTabVisible(index, page in offered)
        self.tabs.setCurrentIndex(_ORDER.index(front))
        self.tabs.blockSignals(False)
        left = len(document.shared.queue.at(Stage.WAITING, Stage.RUNNING))
        self.tabs.setTabText(
            _ORDER.index(Page.QUEUE), f"Queue ({left:,} to go)" if left else Page.QUEUE.value
        )
        self.tabs.setVisible(len(offered) > 1)
        self.score_bar.setVisible(front in (*SCORE_PAGES, Page.VERIFY))
        self._panel.setVisible(front in PANEL_PAGES)
        self._stack.setCurrentWidget(self.page(front))
