"""Which tab is in front."""

import enum

from PySide6.QtCore import QObject, Signal


class Page(enum.Enum):
    START = "Start"
    INSPECT = "Inspect"
    VERIFY = "Verify"
    SPEED = "Speed"
    QUEUE = "Queue"
    REPORT = "Saved report"


MODEL_PAGES = (Page.INSPECT, Page.VERIFY, Page.SPEED)
"""The others are not about the open model, so its panel and its verdict stay away from them."""


class Navigation(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.page = Page.START

    def go(self, page: Page) -> None:
        if page is not self.page:
            self.page = page
            self.changed.emit()
