import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest

from tensorwood.model.forest import NONE
from tensorwood_gui.inspect.tree.layout import GAP, lay_out
from tensorwood_gui.theme import theme
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.inspecting import click, hover, wheel
from tests.support.known import chain, loans

Key = Qt.Key


def cards(view):
    view.repaint()
    return {card.node: card for card in view.picture.cards.values()}


def bushy(depth=9):
    return model_of(random_forest(0, trees=1, depth=depth, stop=0, awkward=()))


@pytest.mark.parametrize("seed", range(20))
def test_the_layout_is_tidy(seed):
    rng = np.random.default_rng(seed)
    forest = random_forest(seed, trees=2, depth=9, stop=0.15)
    count = forest.n_nodes - forest.roots[1]
    layout = lay_out(forest, 1, rng.random(count) < 0.1 * (seed % 2), rng.uniform(20, 150, count))
    beside = np.diff(layout.level) == 0
    for width, least in ((layout.width, GAP), (np.minimum(layout.room, 1e6), 0)):
        assert (np.diff(layout.x) - (width[1:] + width[:-1]) / 2)[beside].min(initial=GAP) >= least - 1e-6
    assert np.array_equal(layout.nodes[layout.parent[1:]], forest.parent[layout.nodes[1:]])
    assert np.allclose(layout.x[layout.parent[1::2]], (layout.x[1::2] + layout.x[2::2]) / 2)
    assert not layout.folded[layout.parent[1:]].any()


def test_the_first_picture_reads_as_people_speak_with_a_path_lit(desk):
    desk.open(loans())
    view = desk.page.tree.view
    shown = {node: " ".join(card.lines) for node, card in cards(view).items()}
    assert [shown[node] for node in range(4)] == [
        "income ≤ 52,000",
        "region in {north, east}",
        "age ≤ 37.5",
        "-1",
    ]
    image = view.grab().toImage()
    for node in range(1, 7):
        middle = (view.point_of(node) + view.point_of(desk.selection.forest.parent[node])) / 2
        near = {image.pixelColor(middle.toPoint() + QPoint(0, down)).name() for down in range(-6, 7)}
        assert (theme.colours.path in near) == (node in desk.selection.path)


@pytest.mark.parametrize("with_data", [False, True])
def test_cards_never_overlap_at_any_zoom(desk, with_data):
    forest = random_forest(4, trees=1, depth=8, stop=0.1)
    desk.open(model_of(forest), edge_rows(forest, 50) if with_data else None)
    view = desk.page.tree.view
    desk.inspection.select_node(forest.n_nodes // 2)
    for _ in range(8):
        rects = [card.rect for card in cards(view).values()]
        assert not any(one.intersects(other) for one, other in itertools.combinations(rects, 2))
        assert desk.selection.node in cards(view)
        view.zoom_by(1.6)


def test_a_click_selects_a_node_and_a_click_beside_it_none(loaded):
    view = loaded.page.tree.view
    click(view, view.point_of(2))
    assert loaded.selection.node == 2
    click(view, QPoint(3, 3))
    assert loaded.selection.node == NONE


def test_hovering_gives_the_exact_split_the_missing_direction_and_the_traffic(loaded):
    view = loaded.page.tree.view
    assert hover(view, view.point_of(2)).splitlines()[1:] == [
        "Left if age ≤ 37.5",
        "A missing value goes right.",
        "Reached by 3 rows (60.0%).",
    ]


def test_edges_are_as_wide_as_their_traffic_and_splits_carry_histograms(desk):
    desk.open(loans(), np.array([[40e3, 0, 30]] + [[90e3, 0, 30]] * 30))
    view = desk.page.tree.view
    image = view.grab().toImage()

    def ink(node):
        middle = ((view.point_of(node) + view.point_of(2)) / 2).toPoint()
        return sum(
            image.pixelColor(middle + QPoint(0, down)) != QColor(theme.colours.surface)
            for down in range(-12, 13)
        )

    assert ink(5) > 3 * ink(6)
    assert cards(view)[0].chart
    assert cards(view)[5].lines == ("3", "30 rows")


def test_the_keys_walk_the_tree(loaded):
    view, visited = loaded.page.tree.view, []
    for key in (
        Key.Key_Down,
        Key.Key_Down,
        Key.Key_Right,
        Key.Key_Down,
        Key.Key_Left,
        Key.Key_Up,
        Key.Key_End,
        Key.Key_Home,
    ):
        QTest.keyClick(view, key)
        visited.append(loaded.selection.node)
    assert visited == [0, 1, 2, 5, 4, 1, 3, 0]


def test_collapsing_and_expanding(loaded):
    view = loaded.page.tree.view
    click(view, view.point_of(2), double=True)
    assert cards(view)[2].lines == ("2 leaves",)
    assert 5 not in cards(view)
    QTest.keyClick(view, Key.Key_Space)
    assert 5 in cards(view)
    QTest.keyClick(view, Key.Key_Space)
    loaded.inspection.select_node(6)
    assert 6 in cards(view), "Selecting a hidden node opens the way to it"


def test_path_only_follows_the_row(loaded):
    QTest.keyClick(loaded.page.tree.view, Key.Key_L, Qt.KeyboardModifier.ControlModifier)
    assert set(cards(loaded.page.tree.view)) == {0, 1, 2, 3, 4}
    loaded.inspection.select_row(3)
    assert set(cards(loaded.page.tree.view)) == {0, 1, 2, 5, 6}
    loaded.page.tree.path_only.trigger()
    assert len(cards(loaded.page.tree.view)) == 7


def test_zoom_holds_the_point_under_the_mouse_adds_detail_and_fit_undoes_it(desk):
    desk.open(bushy(6))
    view, leaf = desk.page.tree.view, 80
    assert leaf not in cards(view)
    assert not view.minimap.isVisible()
    point = view.point_of(leaf)
    for _ in range(7):
        wheel(view, view.point_of(leaf), 1)
    assert view.point_of(leaf).x() == pytest.approx(point.x(), abs=1)
    assert leaf in cards(view)
    assert view.minimap.isVisible()
    QTest.keyClick(view, Key.Key_0)
    assert view.point_of(leaf) == point


def test_dragging_and_the_minimap_pan(desk):
    desk.open(bushy())
    view, last = desk.page.tree.view, desk.selection.forest.n_nodes - 1
    QTest.keyClick(view, Key.Key_Return)
    before = view.point_of(0)
    QTest.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(200, 150))
    QTest.mouseMove(view, QPoint(120, 150))
    QTest.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(120, 150))
    assert (view.point_of(0) - before - QPointF(-80, 0)).manhattanLength() < 0.01
    assert desk.selection.node == NONE
    click(view.minimap, view.minimap.rect().bottomRight())
    assert last in cards(view)


def test_a_tree_hundreds_deep_starts_legible_and_stepping_keeps_the_node_in_view(desk):
    desk.open(chain(400))
    view = desk.page.tree.view
    assert {0, 2, 4, 6} < set(cards(view))
    QTest.keyClick(view, Key.Key_End)
    assert len(desk.selection.path) > 200
    assert QRectF(view.rect()).contains(cards(view)[desk.selection.node].rect)


def test_export_to_svg_and_png(loaded, export):
    svg, png = (export(action) for action in loaded.page.tree.exports)
    words = {element.text for element in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")}
    assert {"income", "≤ 52,000", "in {north, east}", "4"} < words
    image = QImage(str(png))
    colours = {
        image.pixelColor(x, y).name() for x in range(0, image.width(), 3) for y in range(0, image.height(), 3)
    }
    assert {theme.colours.path, theme.colours.surface} < colours
