import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import threading

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tensorwood_gui.jobs import Jobs


@pytest.fixture(autouse=True)
def nothing_leaks(qapp):
    """Autouse, so it is set up before the test's own fixtures and looks after they have gone."""
    threads, widgets = set(threading.enumerate()), set(QApplication.topLevelWidgets())
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    # Qt keeps its tooltip label for reuse, and pyqtgraph gives its menus no parent.
    leaked = [
        widget
        for widget in set(QApplication.topLevelWidgets()) - widgets
        if type(widget).__module__.startswith("tensorwood_gui")
    ]
    assert not leaked, "Widgets outlived the test"
    assert not set(threading.enumerate()) - threads, "Threads outlived the test"


@pytest.fixture
def jobs(qtbot):
    made = Jobs()
    yield made
    made.close()
