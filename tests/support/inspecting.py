"""The model panel beside the Inspect tab, at the size that a 1366×768 screen leaves them."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QTextDocument, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QHBoxLayout, QToolTip, QWidget

from tensorwood.data.match import Rows
from tensorwood_gui.inspect.explaining import Explaining
from tensorwood_gui.inspect.page import InspectPage
from tensorwood_gui.inspect.panel import ModelPanel
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.state.scoring import Scoring


def rows_of(model, values, **extra):
    """As read from a file with a header line."""
    return Rows({model.inputs[0].name: values}, np.arange(len(values)) + 2, extra)


def click(widget, point, double=False):
    """`point` is in the viewport, where the widget has one."""
    target, point = _inner(widget), QPointF(point).toPoint()
    QTest.mouseClick(target, Qt.MouseButton.LeftButton, pos=point)
    if double:
        QTest.mouseDClick(target, Qt.MouseButton.LeftButton, pos=point)
    QApplication.processEvents()


def _inner(widget):
    return widget.viewport() if hasattr(widget, "viewport") else widget


def hover(widget, point):
    """The tooltip at a point, as its reader sees it."""
    point, document = QPointF(point).toPoint(), QTextDocument()
    QApplication.sendEvent(_inner(widget), QHelpEvent(QEvent.Type.ToolTip, point, widget.mapToGlobal(point)))
    document.setHtml(QToolTip.text())
    return document.toPlainText()


def wheel(widget, point, notches):
    still = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    turn = QWheelEvent(point, widget.mapToGlobal(point), QPoint(), QPoint(0, 120 * notches), *still)
    QApplication.sendEvent(_inner(widget), turn)


def click_cell(listing, line, column=0, double=False):
    index = listing.model().index(line, column)
    listing.scrollTo(index)
    click(listing, listing.visualRect(index).center(), double)


def click_title(listing, title):
    header, place = listing.horizontalHeader(), titles(listing).index(title)
    listing.scrollTo(listing.model().index(0, place))
    click(header, QPoint(header.sectionViewportPosition(place) + header.sectionSize(place) // 2, 5))


def titles(listing):
    model = listing.model()
    return [model.headerData(place, Qt.Orientation.Horizontal) for place in range(model.columnCount())]


def texts(listing, column=0):
    """One column's cells, from the top. `column` is its place or its title."""
    model = listing.model()
    place = titles(listing).index(column) if isinstance(column, str) else column
    return [model.index(line, place).data() for line in range(model.rowCount())]


class Desk(QWidget):
    def __init__(self, jobs):
        super().__init__()
        self.jobs, self.errors = jobs, []
        jobs.failed.connect(self.errors.append)
        self.inspection = Inspection(jobs, Scoring(jobs, self), self)
        self.panel = ModelPanel(self.inspection, Explaining(self.inspection, jobs), jobs)
        self.page = InspectPage(self.inspection, jobs)
        self.panel.setFixedWidth(290)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.panel)
        layout.addWidget(self.page)
        self.resize(1366, 600)
        self.show()
        self.activateWindow()

    @property
    def selection(self):
        return self.inspection.selection

    def open(self, model, rows=None):
        self.inspection.set_model(model)
        if rows is not None:
            self.inspection.set_rows(rows if isinstance(rows, Rows) else rows_of(model, rows))
        self.settle()

    def settle(self):
        """Until all is painted and no work is left."""
        deadline, quiet = time.monotonic() + 60, 0
        while quiet < 3:
            assert time.monotonic() < deadline
            QApplication.processEvents()
            quiet = quiet + 1 if self.jobs.idle else 0
            time.sleep(0 if quiet else 0.002)
        assert not self.errors
