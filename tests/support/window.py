"""A user of the window: real mouse, key and drop events, and nothing else. It needs no pytest."""

import time

from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from tensorwood_gui.workers import Workers

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def wait_until(condition, seconds=120):
    """In a real event loop, which lets go of the interpreter lock for the jobs' threads."""
    loop, timer, deadline = QEventLoop(), QTimer(interval=15), time.monotonic() + seconds

    def poll():
        if (met := condition()) or time.monotonic() > deadline:
            timer.stop()
            loop.exit(0 if met else 1)

    timer.timeout.connect(poll)
    timer.start()
    assert loop.exec() == 0, "It never happened"


class LastingWorkers(Workers):
    """Lent to one document after another, to spare each the start of a child."""

    def close(self):
        pass

    def end(self):
        super().close()


class User:
    def __init__(self, window):
        self.window, self.document = window, window.document
        self.workspace = window.document.workspace

    def wait(self, seconds=120):
        """Until the work is done, and whatever its results have set off."""

        def idle():
            return self.document.jobs.idle and self.document.shared.queue_runner.jobs.idle

        while True:
            wait_until(idle, seconds)
            QApplication.processEvents()
            if idle():
                return

    @property
    def front(self):
        """This window, or the dialog that blocks it."""
        dialogs = self.window.findChildren(QDialog)
        return next((each for each in reversed(dialogs) if each.isVisible() and each.isModal()), self.window)

    def drop(self, *paths, wait=True, modifiers=PLAIN):
        mime = QMimeData()
        mime.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        place, actions = QPointF(600, 400), Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        # Sent to the window, as the system does, so that Qt finds the widget under the pointer.
        handle = self.window.windowHandle()
        QApplication.sendEvent(handle, QDragEnterEvent(place, actions, mime, LEFT, modifiers))
        QApplication.sendEvent(handle, dropped := QDropEvent(place, actions, mime, LEFT, modifiers))
        if wait:
            self.wait()
        return dropped

    def find(self, name, kind=QWidget):
        """The first visible widget of that accessible name, or button with those words."""
        QApplication.processEvents()
        for widget in self.front.findChildren(kind):
            words = widget.text().replace("&", "") if isinstance(widget, QAbstractButton) else None
            if widget.isVisible() and name in (widget.accessibleName(), words):
                return widget
        return None

    def click(self, name, wait=True):
        button = self.find(name, QAbstractButton)
        assert button is not None, f"There is no button {name!r} among: {self.words()}"
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT, pos=QPoint(10, button.height() // 2))
        if wait:
            self.wait()

    def keys(self, sequence, wait=True):
        self.window.activateWindow()
        assert QTest.qWaitForWindowActive(self.window)
        QTest.keySequence(self.window, sequence)
        if wait:
            self.wait()

    def press(self, key):
        QApplication.processEvents()
        QTest.keyClick(QApplication.activePopupWidget() or self.front.focusWidget() or self.front, key)
        self.wait()

    def type(self, name, words):
        field = self.find(name)
        field.selectAll()
        QTest.keyClicks(field, words)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.wait()

    def choose(self, name, words):
        """Pick from a drop-down list."""
        box = self.find(name)
        index = box.model().index(box.findText(words, Qt.MatchFlag.MatchStartsWith), 0)
        assert index.isValid()
        QTest.mouseClick(box, LEFT)
        box.view().setCurrentIndex(index)
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self.wait()

    def name_file(self, path, wait=True):
        """Answer the file dialog, and agree if it asks before replacing."""
        dialog = self.front
        assert isinstance(dialog, QFileDialog), self.words()
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        agree = QTimer(interval=20)
        agree.timeout.connect(lambda: isinstance(self.front, QMessageBox) and self.front.buttons()[0].click())
        agree.start()
        QTest.keyClick(field, Qt.Key.Key_Return)
        agree.stop()
        if wait:
            self.wait()

    def tab(self, name):
        tabs = self.window.pages.tabs
        index = next(i for i in range(tabs.count()) if tabs.tabText(i) == name and tabs.isTabVisible(i))
        QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(index).center())
        QApplication.processEvents()

    def click_row(self, table, row, double=False):
        place = table.visualRect(table.model().index(row, 0)).center()
        QTest.mouseClick(table.viewport(), LEFT, pos=place)
        if double:
            QTest.mouseDClick(table.viewport(), LEFT, pos=place)
        self.wait()

    def click_header(self, table, column):
        header = table.horizontalHeader()
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(column) + 15, 8))

    def words(self):
        """The text of every label that can be seen."""
        QApplication.processEvents()
        return "\n".join(label.text() for label in self.front.findChildren(QLabel) if label.isVisible())


def leave(windows):
    while dialog := QApplication.activeModalWidget():
        dialog.reject()
    for window in list(windows.open):
        window.close_now()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def column(table, header):
    """A table's column, as shown."""
    model = table.model()
    headers = [model.headerData(i, Qt.Orientation.Horizontal) for i in range(model.columnCount())]
    return [model.index(row, headers.index(header)).data() for row in range(model.rowCount())]


def faulty_export(model, path):
    """A copy of an ONNX model in which the first tree's root has another threshold."""
    import onnx

    graph = onnx.load(model)
    (thresholds,) = (
        each for node in graph.graph.node for each in node.attribute if each.name == "nodes_values"
    )
    thresholds.floats[0] *= 1.2
    onnx.save(graph, path)
    return path
