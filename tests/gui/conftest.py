import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import gc
import shutil
import threading

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication

from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.theme import theme
from tensorwood_resources import examples
from tests.support.window import LastingWorkers, User, leave


def _own_threads():
    """Those of `Workers` belong to the whole session."""
    return {thread for thread in threading.enumerate() if not thread.name.endswith(("(read)", "(_warm_up)"))}


@pytest.fixture(autouse=True)
def nothing_leaks(qapp):
    """Autouse, so it is set up before the test's own fixtures and looks after they have gone."""
    threads, widgets = _own_threads(), set(QApplication.topLevelWidgets())
    # As in the program: a job's thread must not be the one that collects Qt objects.
    gc.disable()
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)
    gc.enable()
    # Qt keeps its tooltip label for reuse, and pyqtgraph gives its menus no parent.
    leaked = [
        widget
        for widget in set(QApplication.topLevelWidgets()) - widgets
        if type(widget).__module__.startswith("tensorwood_gui")
    ]
    assert not leaked, "Widgets outlived the test"
    assert not _own_threads() - threads, "Threads outlived the test"


@pytest.fixture
def jobs(qtbot):
    made = Jobs()
    yield made
    made.close()


@pytest.fixture(scope="session")
def workers():
    yield (made := LastingWorkers())
    made.end()


@pytest.fixture
def windows(qtbot, tmp_path):
    from tensorwood_gui.views.window import Windows

    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    theme.apply("light")
    yield (made := Windows(Settings(tmp_path / "settings" / "settings.json")))
    leave(made)


@pytest.fixture
def user(qtbot, windows, workers):
    """In front of an empty window, on a small laptop's screen."""
    window = windows.new([], workers)
    window.document.workspace.set_device("cpu")
    window.resize(1366, 700)
    qtbot.waitExposed(window)
    return User(window)


@pytest.fixture
def loans(tmp_path):
    """A copy of the first example: its model and its data."""
    example = examples()[0]
    return [type(path)(shutil.copy(path, tmp_path)) for path in (example.model, example.data)]
