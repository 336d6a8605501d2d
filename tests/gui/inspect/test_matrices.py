import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from tensorwood import convert
from tensorwood.explanation.cells import Part
from tensorwood.model.forest import NONE
from tensorwood_gui.theme import theme
from tests.support.forests import model_of, random_forest
from tests.support.inspecting import click, hover, texts, wheel
from tests.support.known import KINDS

Key = Qt.Key


def test_each_cell_of_c_is_drawn_where_its_axes_say(desk):
    desk.open(model_of(random_forest(0, trees=1, depth=4, stop=0)))
    view = desk.page.matrices.view
    image = view.grab().toImage()
    rows, columns = view.axes()
    for (line, leaf), cell in np.ndenumerate(desk.selection.worked.matrices.C):
        if leaf != desk.selection.worked.leaf:
            point = view.point_of(Part.C, line, leaf) - QPointF(columns.cell / 2 - 2.5, rows.cell / 2 - 2.5)
            colour = image.pixelColor(point.toPoint())
            assert (1 if colour.green() - colour.red() > 40 else -int(colour.lightness() < 220)) == cell


def test_the_rows_path_is_lit(loaded):
    picture = loaded.page.matrices.view.picture
    assert picture.lit_columns == {0: theme.colours.path}
    assert picture.lit_rows == dict.fromkeys([0, 1], theme.colours.path)


def test_selecting_in_the_tree_lights_the_matrices(loaded):
    tree, view = loaded.page.tree.view, loaded.page.matrices.view
    click(tree, tree.point_of(2))
    assert view.picture.lit_rows[2] == theme.colours.accent
    click(tree, tree.point_of(6))
    assert view.picture.lit_columns[3] == theme.colours.accent
    assert [line for line, colour in view.picture.lit_rows.items() if colour == theme.colours.accent] == [
        0,
        2,
    ]


def test_clicking_in_the_matrices_selects_in_the_tree(loaded):
    view = loaded.page.matrices.view
    for part, line, leaf, node in (
        (Part.C, 2, 0, 2),
        (Part.P, 1, 0, 1),
        (Part.V, 0, 2, 5),
        (Part.D, 0, 1, 4),
    ):
        click(view, view.point_of(part, line, leaf))
        assert loaded.page.tree.view.scene.selection.node == node


def test_the_keys_walk_splits_and_leaves(loaded):
    visited = []
    for key in (Key.Key_Right, Key.Key_Right, Key.Key_Up, Key.Key_Down, Key.Key_Down, Key.Key_Left):
        QTest.keyClick(loaded.page.matrices.view, key)
        visited.append(loaded.selection.node)
    assert visited == [3, 4, 1, 2, 2, 5]


def test_hovering_says_what_a_cell_means(loaded):
    view = loaded.page.matrices.view
    assert (
        hover(view, view.point_of(Part.C, 2, 3))
        == "C is −1: the way to leaf 3 goes right at split 2 (age ≤ 37.5)."
    )
    assert hover(view, view.point_of(Part.E, 0, 0)).startswith("E is 1 for leaf 0")


def test_a_large_tree_zooms_to_numbers_and_follows_the_selection(desk):
    desk.open(model_of(random_forest(0, trees=1, depth=11, stop=0, awkward=())))
    view = desk.page.matrices.view
    assert max(view.image.image.shape) <= view.width()
    assert set(view.picture.labels) <= set(view.picture.lit_rows)
    wheel(view, view.places.C.center(), 2)
    assert len(view.axes()[1].seen) < 1100
    QTest.keyClick(view, Key.Key_Return)
    rows, columns = view.axes()
    assert list(view.picture.labels) == list(rows.seen)
    assert desk.selection.worked.leaf in columns.seen
    desk.inspection.select_node(1000)
    assert 1000 in view.axes()[0].seen
    QTest.keyClick(view, Key.Key_0)
    assert len(view.axes()[0].seen) == 2047


def test_dragging_pans_c_and_selects_nothing(desk):
    desk.open(model_of(random_forest(0, trees=1, depth=7, stop=0, awkward=())))
    view = desk.page.matrices.view
    view.zoom_to_numbers((60, 60))
    start, before = view.places.C.center().toPoint(), view.axes()[1].low
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
    for moved in (20, 40, 60):
        # pyqtgraph ignores moves that come faster than a hand's.
        QTest.qWait(15)
        QTest.mouseMove(view.viewport(), start - QPoint(moved, 0))
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=start - QPoint(60, 0))
    assert view.axes()[1].low - before == pytest.approx(60 / view.axes()[1].cell, rel=0.05)
    assert desk.selection.node == NONE


def test_the_wheel_goes_through_many_outputs(desk):
    desk.open(model_of(random_forest(3, **KINDS["many targets"])))
    view = desk.page.matrices.view
    for _ in range(10):
        wheel(view, view.point_of(Part.V), -1)
    assert desk.selection.output == 10
    assert 10 in view.places.outputs


def test_export_to_csv_and_npz(loaded, export):
    table, arrays = (export(action) for action in loaded.page.matrices.exports)
    assert table.name == "model-tree-0-matrices.csv"
    assert table.read_text("utf-8-sig").splitlines()[1] == "C,income ≤ 52000,40000.0,1,1,1,-1,-1,"
    with np.load(arrays) as saved:
        assert saved["D"].tolist() == [2, 1, 1, 0]


def test_another_encoding_is_named_and_its_tables_offered(loaded, export):
    pane, model = loaded.page.matrices, loaded.inspection.model
    loaded.inspection.set_conversion(convert(model, strategy="gemm"))
    assert not pane.encoding.isVisible()
    loaded.inspection.set_conversion(convert(model, strategy="traversal"))
    assert pane.encoding.isVisible() and "traversal" in pane.encoding.text()
    pane.show_tables.trigger()
    loaded.settle()
    for place in range(pane.tables.names.count()):
        pane.tables.names.setCurrentIndex(place)
        pane.tables.repaint()
    pane.tables.names.setCurrentText("score.V")
    assert {"-1", "4", "0.25"} < set(texts(pane.tables.cells, 1))
    assert (
        pane.tables.note.text().startswith("Score: ") and "leaf value at each slot" in pane.tables.note.text()
    )
    assert "0.25" in export(pane.exports[0]).read_text()
    with np.load(export(pane.exports[1])) as saved:
        assert 0.25 in saved["score.V"]
    loaded.inspection.set_conversion(None)
    assert pane.view.isVisible()
