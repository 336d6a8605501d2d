"""Which tab is in front."""

import enum

from PySide6.QtCore import QObject, Signal


class Page(enum.Enum):
    START = "Start"
    INSPECT = "Inspect"
    EXPLAIN = "Explain"
    COMPARE = "Compare"
    VERIFY = "Verify"
    SPEED = "Speed"
    QUEUE = "Queue"
    REPORT = "Saved report"


MODEL_PAGES = (Page.INSPECT, Page.EXPLAIN, Page.COMPARE, Page.VERIFY, Page.SPEED)
"""The others are not about the open model."""
SCORE_PAGES = (Page.INSPECT, Page.EXPLAIN, Page.COMPARE)
"""Those that speak of a row, a class and a cut-off."""
PANEL_PAGES = (Page.INSPECT, Page.VERIFY, Page.SPEED)
"""Those with the model's panel beside them."""


class Navigation(QObject):
    changed = Signal()
    wants_window = Signal(object, object, object)
    """With the `Work` to be shown in another window, its `Page`, and what to select there, or None."""

    def __init__(self) -> None:
        super().__init__()
        self.page = Page.START

    def go(self, page: Page) -> None:
        if page is not self.page:
            self.page = page
            self.changed.emit()
