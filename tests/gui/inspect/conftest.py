import numpy as np
import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tensorwood_gui.theme import theme
from tests.support.inspecting import Desk, rows_of
from tests.support.known import loans


@pytest.fixture
def desk(qtbot, jobs):
    theme.apply("light")
    made = Desk(jobs)
    qtbot.waitActive(made)
    yield made
    made.settle()
    made.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def loaded(desk):
    """`loans`, with five rows. They score −0.25, 2.75, 3.75, 4.75 and 4.75."""
    model = loans()
    values = np.array([[40e3, 0, 30], [45e3, 1, 30], [60e3, 2, 30], [90e3, 0, 60], [np.nan, 1, np.nan]])
    desk.open(model, rows_of(model, values, applicant=np.array(["e", "d", "c", "b", "a"], object)))
    return desk


@pytest.fixture
def export(desk, tmp_path):
    """Trigger an action, accept the name that it offers, and return the file."""

    def run(action):
        saved = []
        asked = desk.page.save_as_requested.connect(
            lambda title, kinds, name, chosen: chosen(tmp_path / name)
        )
        told = desk.page.exported.connect(saved.append)
        action.trigger()
        desk.settle()
        desk.page.disconnect(asked)
        desk.page.disconnect(told)
        return saved[0]

    return run
