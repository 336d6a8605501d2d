"""The middle of the window: the tabs, the messages, the model panel and the page in front."""

import contextlib
import json
from collections.abc import Callable

from PySide6.QtCore import QByteArray, QTimer
from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from tensorwood_gui.flows.context import VERIFY
from tensorwood_gui.flows.desk import Desk
from tensorwood_gui.inspect.page import InspectPage
from tensorwood_gui.inspect.panel import ModelPanel
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.state.navigation import MODEL_PAGES, Page
from tensorwood_gui.views.banner import NoticeBar
from tensorwood_gui.views.commands import Commands
from tensorwood_gui.views.queue import QueuePage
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

    def __init__(self, desk: Desk, commands: Commands, inspection: Inspection, inspect_menu: QMenu) -> None:
        super().__init__()
        self._c = context = desk.context
        self._inspect = InspectPage(inspection, context.jobs)
        self._inspect.explain_requested.connect(commands["explain"].trigger)
        self._inspect.data_requested.connect(commands["data"].trigger)
        self._inspect.save_as_requested.connect(context.ask.save_as)
        self._inspect.exported.connect(lambda path: context.notices.mention(f"Saved {path}"))
        inspect_menu.addActions(self._inspect.actions_for_menu())
        links = SplitLinks(context, inspection)
        self._makers: dict[Page, Callable[[], QWidget]] = {
            Page.START: lambda: Welcome(commands["open"], desk.opening.files),
            Page.INSPECT: lambda: self._inspect,
            Page.VERIFY: lambda: VerifyPage(desk, commands["verify"], links),
            Page.SPEED: lambda: SpeedPage(desk, commands["benchmark"]),
            Page.QUEUE: lambda: QueuePage(desk),
            Page.REPORT: lambda: SavedReportPage(desk, links),
        }
        self._built: dict[Page, QWidget] = {}
        self.tabs = QTabBar()
        self.tabs.setObjectName("pages")
        self.tabs.setAccessibleName("Pages")
        self.tabs.setDrawBase(False)
        self.tabs.setExpanding(False)
        for page in _ORDER:
            self.tabs.addTab(page.value)
        self.tabs.currentChanged.connect(lambda index: context.navigation.go(_ORDER[index]))
        self.notices = NoticeBar(context.notices, commands["diagnostics"])
        self.verdict = VerdictBar(desk, inspection)
        self._panel = ModelPanel(inspection, context.jobs)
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
        for widget in (self.tabs, self.notices, self.verdict):
            layout.addWidget(widget)
        layout.addWidget(self._splitter, 1)
        self.page(Page.INSPECT)
        for signal in (context.navigation.changed, context.workspace.model_changed):
            signal.connect(self._refresh)
        for signal in (context.queue.changed, context.saved_report.changed):
            signal.connect(self._refresh)
        context.jobs.changed.connect(self._prepare_verify)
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
        if Page.VERIFY not in self._built and self._c.jobs.running(VERIFY):
            QTimer.singleShot(_PREPARE_MS, self, lambda: self.page(Page.VERIFY))

    def _refresh(self) -> None:
        context = self._c
        offered = [*MODEL_PAGES] if context.workspace.model is not None else [Page.START]
        offered += [Page.QUEUE] * bool(context.queue.entries) + [Page.REPORT] * bool(
            context.saved_report.report
        )
        front = context.navigation.page
        if front not in offered:
            context.navigation.go(offered[0])
            return
        self.tabs.blockSignals(True)
        for index, page in enumerate(_ORDER):
            if self.tabs.isTabVisible(index) != (page in offered):
                self.tabs.setTabVisible(index, page in offered)
        self.tabs.setCurrentIndex(_ORDER.index(front))
        self.tabs.blockSignals(False)
        self.tabs.setVisible(len(offered) > 1)
        self._panel.setVisible(front in MODEL_PAGES)
        self._stack.setCurrentWidget(self.page(front))
