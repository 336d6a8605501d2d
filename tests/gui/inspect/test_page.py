import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel, QWidget

from tensorwood.explanation.cells import Part
from tensorwood.model.features import Feature
from tensorwood.model.forest import NONE
from tensorwood_gui.inspect.shades import converted_colour
from tensorwood_gui.theme import DARK, theme
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.inspecting import hover, texts
from tests.support.known import KINDS, loans


def test_every_kind_of_forest_survives_every_view(desk):
    """pytest-qt fails a test on any exception in a slot or a paint."""
    state, page = desk.inspection, desk.page
    for name, kind in KINDS.items():
        forest = random_forest(3, **kind)
        desk.open(model_of(forest))
        desk.open(model_of(forest), edge_rows(forest, 30))
        for turn, tree in enumerate(np.argsort(forest.tree_leaves)[[0, -1]].tolist()):
            state.select_tree(tree)
            state.select_row(tree)
            state.select_node(int(forest.tree_start[tree + 1] - 1))
            state.edit(0, [np.inf, np.nan][turn])
            page.tree.path_only.toggle()
            desk.panel.tabs.setCurrentIndex(turn)
            desk.settle()
            state.step(1)
            page.tree.view.zoom_to_selection()
            page.matrices.view.zoom_to_numbers()
            desk.repaint()
            assert len(texts(page.path.steps)) == len(desk.selection.path), name
            assert "gives" in hover(
                page.matrices.view,
                page.matrices.view.point_of(Part.V, 0, page.matrices.view.axes()[1].seen[0]),
            )
        assert desk.minimumSizeHint().width() <= 1200 and desk.minimumSizeHint().height() <= 500, name
    desk.open(None)
    assert not page.tree.isVisible()


def test_a_divergence_shows_both_paths_until_the_row_changes(loaded, qtbot):
    page, colours = loaded.page, theme.colours
    loaded.inspection.select_tree(1)
    with qtbot.waitSignal(loaded.inspection.wants_page):
        loaded.inspection.show_divergence(0, 0, 0, [52_000.0, 0, 30], 3, 5)
    loaded.settle()
    assert (loaded.selection.tree, loaded.selection.node) == (0, 0)
    assert (
        page.path.parting.text() == "At split 0 (node 0 in the file) "
        "the original goes left, to leaf 0, and the conversion goes right, to leaf 2."
    )
    assert page.matrices.view.picture.lit_columns == {0: colours.path, 2: converted_colour(colours)}
    assert page.row.values.isVisible() and texts(page.row.values, "Value")[0] == "52,000"
    image = page.tree.view.grab().toImage()

    def colours_on(side):
        return {image.pixelColor(x, y).name() for x in side for y in range(0, image.height() - 30, 2)}

    left, right = (
        colours_on(range(0, image.width() // 3, 2)),
        colours_on(range(image.width() // 2 + 30, image.width(), 2)),
    )
    assert colours.path in left and converted_colour(colours) in right - left
    loaded.inspection.select_row(1)
    assert loaded.selection.divergence is None
    assert not page.tree.path_only.isChecked() and not page.path.parting.isVisible()


def test_a_divergence_in_a_leafs_value_opens_that_leaf_even_while_the_model_is_being_prepared(desk):
    forest = random_forest(0, trees=2, depth=13, stop=0, awkward=())
    desk.inspection.set_model(model_of(forest))
    assert desk.selection is None
    desk.inspection.show_divergence(0, 1, None, np.zeros(4), None, NONE)
    desk.settle()
    assert desk.selection.node == desk.selection.explanation.reached[1]
    assert "both reach" in desk.page.path.parting.text()


def test_names_show_as_typed(desk, export):
    name, category = "<b>収入</b>", "=<i>&é"
    desk.open(
        loans((Feature(name), Feature("region", (category, "b", "c")), Feature("age"))),
        np.array([[1.0, 0, 1]]),
    )
    page = desk.page
    assert texts(page.path.steps)[:2] == [
        f"{name} is 1, at most 52,000",
        f"region is {category}, in {{{category}, c}}",
    ]
    steps = page.path.steps
    for view, point in (
        (page.tree.view, page.tree.view.point_of(0)),
        (page.matrices.view, page.matrices.view.point_of(Part.P)),
        (steps, steps.visualRect(steps.model().index(0, 0)).center()),
        (
            page.row.rows.horizontalHeader(),
            page.row.rows.visualRect(page.row.rows.model().index(0, 2)).center(),
        ),
        (page.path.histogram, page.path.histogram.rect().topLeft()),
    ):
        assert name in hover(view, point)
    labels = [label for label in desk.findChildren(QLabel) if label.window() is desk]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    # Qt writes a text element for each run of one script.
    runs = ElementTree.parse(export(page.tree.exports[0])).iter("{http://www.w3.org/2000/svg}text")
    assert name in "".join(run.text for run in runs)
    assert name in export(page.matrices.exports[0]).read_text("utf-8-sig")


def test_all_that_takes_the_focus_has_an_accessible_name(loaded):
    for widget in loaded.findChildren(QWidget):
        is_part = widget.objectName().startswith(("qt_", "Scroll")) or widget.window() is not loaded
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not is_part and widget.focusProxy() is None:
            spoken = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
            assert spoken or (isinstance(widget, QAbstractButton) and not widget.isVisible()), widget


def test_the_pictures_follow_the_theme(loaded):
    theme.apply("dark")
    loaded.settle()
    for view in (loaded.page.tree.view, loaded.page.matrices.view, loaded.page.score.plot):
        assert view.grab().toImage().pixelColor(1, 1).name() == DARK.surface
    theme.apply("light")


def test_a_saved_layout_is_restored_and_dragging_changes_it(loaded):
    page = loaded.page
    page.restore_layout(
        json.loads('{"version": 1, "down": [50, 50], "top": [60, 40], "bottom": [40, 30, 30]}')
    )
    loaded.settle()
    assert page.tree.width() / page.matrices.width() == pytest.approx(1.5, rel=0.02)
    handle = page.tree.parentWidget().handle(1)
    QTest.mousePress(handle, Qt.MouseButton.LeftButton)
    QTest.mouseMove(handle, handle.rect().center() - QPoint(105, 0))
    QTest.mouseRelease(handle, Qt.MouseButton.LeftButton)
    saved = json.loads(json.dumps(page.save_layout()))
    assert saved["top"] == [50, 50]
    for junk in (
        None,
        [],
        {"version": 2},
        {"version": 1, "top": [0, 0], "down": "x", "bottom": [1e99, 1, 1]},
    ):
        page.restore_layout(junk)
    assert page.save_layout() == saved
