"""Any pane fills the window, and a colour has one meaning."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from tensorwood_gui.inspect.widgets import Pane
from tensorwood_gui.theme import DARK, LIGHT
from tests.support.inspecting import click_cell


def test_every_pane_fills_the_window_and_goes_back_to_its_place(user, loans):
    user.drop(*loans)
    area = user.window.pages.area
    panes = [pane for pane in user.window.findChildren(Pane) if pane.isVisible()]
    assert len(panes) >= 5
    for pane in panes:
        before = pane.card.size()
        user.click(f"{pane.accessibleName()}: fill the window")
        assert pane.card.isVisible() and pane.card.size() == area.size()
        user.press(Qt.Key.Key_Escape)
        assert pane.card.isVisible() and pane.card.size() == before


def test_a_pane_that_fills_the_window_keeps_the_keys_and_gives_way_to_another_tab(user, loans):
    user.drop(*loans)
    tree, pane = user.find("Tree"), user.find("Tree pane")
    tree.setFocus()
    user.keys("F11")
    assert tree.width() > 1300 and tree.hasFocus()
    user.keys("Alt+Right")
    assert tree.scene.selection.tree == 1
    for _ in range(12):
        user.press(Qt.Key.Key_Tab)
        assert pane.card.filling and not user.find("Row pane").isAncestorOf(QApplication.focusWidget())
    user.tab("Speed")
    assert not pane.card.filling and user.find("Run the benchmark")


def test_a_command_that_needs_a_covered_pane_uncovers_it(user, loans):
    user.drop(*loans)
    user.keys("F11")
    user.keys("F11")
    user.click("Path pane: fill the window")
    click_cell(user.find("Steps of the path"), 0, double=True)
    assert user.window.pages.area.card is None
    assert QApplication.focusWidget().accessibleName() == "New value"


@pytest.mark.parametrize("colours", [LIGHT, DARK], ids=["light", "dark"])
def test_only_the_picked_row_is_orange(colours):
    named = {name: value for name, value in vars(colours).items() if isinstance(value, str)}
    named |= {f"series {at}": value for at, value in enumerate(colours.series)}
    assert [name for name, value in named.items() if 10 <= QColor(value).hue() <= 50] == ["path"]
