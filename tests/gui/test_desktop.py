"""What makes it a proper desktop program."""

import os
import subprocess
import sys

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QColor, QFileOpenEvent, QImage, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QWidget,
)

from tensorwood_gui.launch import show_uncaught_errors
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.state.work import Work
from tensorwood_gui.theme import DARK, LIGHT
from tests.support.window import wait_until


def python(tmp_path, *arguments):
    homes = dict.fromkeys(("XDG_STATE_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | homes, capture_output=True, text=True, timeout=300)


def test_arguments_are_parsed_before_qt_is_imported(tmp_path):
    ran = python(tmp_path, "-X", "importtime", "-m", "tensorwood_gui.app", "--example", "model.onnx")
    assert ran.returncode == 2
    assert "either files or --example" in ran.stderr
    assert "PySide6" not in ran.stderr


def test_screenshot_of_the_example(tmp_path):
    ran = python(tmp_path, "-m", "tensorwood_gui.app", "--example", "--screenshot", tmp_path / "window.png")
    assert ran.returncode == 0, ran.stderr
    picture = QImage(tmp_path / "window.png")
    colours = {picture.pixelColor(x, y).name() for x in range(300, 1400, 2) for y in range(100, 500, 2)}
    assert LIGHT.path in colours
    assert (tmp_path / "tensorwood" / "tensorwood.log").exists()


def test_screenshot_of_a_refused_model_fails(tmp_path):
    (tmp_path / "model.json").write_text("{}")
    ran = python(
        tmp_path, "-m", "tensorwood_gui.app", tmp_path / "model.json", "--screenshot", tmp_path / "x.png"
    )
    assert ran.returncode == 2
    assert "model.json could not be opened" in ran.stderr
    assert "Traceback" not in ran.stderr


def test_files_that_macos_hands_over_open_together(qapp, user, loans):
    qapp.files_given.connect(user.document.opening.files, Qt.ConnectionType.SingleShotConnection)
    for path in loans:
        qapp.sendEvent(qapp, QFileOpenEvent(str(path)))
    wait_until(lambda: user.workspace.rows is not None)
    assert user.workspace.model.path == loans[0]


@pytest.mark.qt_no_exception_capture
def test_an_uncaught_error_is_shown_with_diagnostics_to_copy(user, windows, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    show_uncaught_errors(windows)
    QTimer.singleShot(0, lambda: 1 / 0)
    wait_until(lambda: user.document.notices.current)
    assert "ZeroDivisionError" in user.words()
    user.click("Copy diagnostics")
    assert QApplication.clipboard().text().startswith("Tensorwood ")


def test_dark_colours_reach_every_page_and_are_remembered(user, loans, tmp_path):
    user.drop(loans[0])
    user.keys("Alt+V")
    for key in (Qt.Key.Key_C, Qt.Key.Key_D):
        user.press(key)
    for name in ("Inspect", "Verify", "Speed"):
        user.tab(name)
        small = user.window.grab().toImage().scaled(1, 1, mode=Qt.TransformationMode.SmoothTransformation)
        assert small.pixelColor(0, 0).lightness() < 80
    user.window.close()
    stored = Settings(tmp_path / "settings" / "settings.json")
    assert (stored.now.scheme, stored.now.recent) == ("dark", [Work(loans[0])])
    assert stored.layout("window") and stored.layout("panel") and stored.layout("inspect")


@pytest.mark.parametrize("colours", [LIGHT, DARK], ids=["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks_for(colours):
    def luminance(colour):
        linear = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in QColor(colour).getRgbF()
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    inks = (colours.text, colours.muted, colours.accent)
    pairs = [(ink, paper) for ink in inks for paper in (colours.window, colours.surface)]
    for pair in [*pairs, (colours.on_accent, colours.accent)]:
        darker, lighter = sorted(map(luminance, pair))
        assert lighter / darker >= 4.5


def test_it_fits_a_small_screen_names_its_controls_and_has_no_shortcut_twice(user, loans):
    user.drop(*loans)
    for page in Page:
        user.window.pages.page(page)
    user.keys("F1")
    assert "P·C" in user.find("Explanation of C, D and V").toPlainText()
    user.window.commands["options"].trigger()
    for top in (user.window, user.front):
        least = top.minimumSizeHint().expandedTo(top.minimumSize())
        assert least.width() <= 1366 and least.height() <= 680

    def is_nameless(widget):
        controls = QAbstractButton | QAbstractItemView | QAbstractSpinBox | QComboBox | QLineEdit
        parts = isinstance(widget, QHeaderView) or isinstance(widget.parent(), controls)
        mine = (
            not parts
            and not widget.objectName().startswith("qt_")
            and widget.window() in (user.window, user.front)
        )
        words = widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text())
        return isinstance(widget, controls) and mine and not words

    assert [widget for widget in user.window.findChildren(QWidget) if is_nameless(widget)] == []
    actions = [action for menu in user.window.menus.actions() for action in menu.menu().actions()]
    keys = [key.toString() for action in actions for key in action.shortcuts() if key != QKeySequence()]
    assert len(keys) == len(set(keys)) > 15
