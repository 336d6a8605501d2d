"""What is drawn can be read: scales, labels, the focus and captions."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyqtgraph as pg
import pytest
from lightgbm import LGBMRegressor
from PySide6.QtWidgets import QApplication

from tensorwood.data.match import load_rows
from tensorwood.formats.load import load
from tensorwood.verification.report.checks import DifferenceHistogram, Scatter
from tensorwood_gui.views.plot import Plot
from tensorwood_gui.views.verify.plots import draw_histogram, draw_scatter
from tests.support.credit import FEATURES, applications, booster, open_credit
from tests.support.inspecting import texts


def test_lightgbms_base_score_is_set_apart_from_its_first_tree(desk, tmp_path):
    open_credit(desk, tmp_path)
    rate, row = applications().default.mean(), applications()[FEATURES][:1]
    base, first = np.log(rate / (1 - rate)), booster().predict(row, num_iteration=1, raw_score=True)[0]
    assert desk.selection.held_base == {0: pytest.approx(base)}
    assert texts(desk.panel.trees, "This row")[0] == f"{first - base:+.3g}"
    plot = desk.page.score.plot
    assert plot._curve.getData()[1][:2] == pytest.approx([base, first])
    desk.inspection.scoring.set_cutoff(0.2)
    assert plot.cutoff.value() == pytest.approx(np.log(0.2 / 0.8))


def test_the_tree_shows_the_focus_and_its_export_names_the_model_and_the_row(desk, tmp_path, export):
    tree = open_credit(desk, tmp_path).page.tree
    desk.page.row.rows.setFocus()
    plain = tree.view.grab().toImage()
    tree.view.setFocus()
    assert tree.view.grab().toImage() != plain
    desk.inspection.pick(3)
    desk.inspection.edit(0, 9_000)
    drawn = list(ElementTree.parse(export(tree.exports[0])).getroot().itertext())
    assert "default-12.txt: tree 0 of 12" in drawn
    assert "applicant A-103 (row 5) of applications.csv, edited: income = 9,000" in drawn


def test_category_labels_keep_apart_and_the_rows_own_is_among_them(desk, tmp_path):
    frame = pd.DataFrame({"purpose": pd.Categorical([f"{at % 12} long purpose" for at in range(2400)])})
    LGBMRegressor(n_estimators=1, verbose=-1).fit(frame, np.arange(2400) % 3).booster_.save_model(
        tmp_path / "m.txt"
    )
    frame.to_csv(tmp_path / "rows.csv", index=False)
    desk.open(model := load(tmp_path / "m.txt"), load_rows(tmp_path / "rows.csv", model))
    desk.inspection.pick(7)
    labels = desk.page.path.histogram.category_labels()
    assert len(labels) > 1 and labels[0][1].startswith("7 long")
    assert not any(one.intersects(other) for (one, _), (other, _) in combinations(labels, 2))


def shown(qtbot, draw, **options):
    qtbot.addWidget(plot := Plot("Title", "across", "up", **options))
    plot.resize(340, 230)
    plot.show()
    for _ in range(3):  # Again, as for another check or another theme.
        plot.show_drawing(draw)
        QApplication.processEvents()
    return plot


def test_a_probability_axis_is_never_rescaled(qtbot):
    scatter = Scatter((0.01, 0.2, 0.7), (0.01, 0.2, 0.7), (False,) * 3, output="p")
    plot = shown(qtbot, lambda item: draw_scatter(item, scatter))
    axes = [plot.item.getAxis(side) for side in ("left", "bottom")]
    assert [(axis.autoSIPrefixScale, axis.range[1] < 1) for axis in axes] == [(1, True)] * 2


def test_the_counts_over_a_checks_histogram_keep_apart(qtbot):
    histogram = DifferenceHistogram(
        identical=5, exponents=tuple(range(-12, -3)), counts=(1_234_567,) * 9, faults=(0,) * 9, not_finite=0
    )
    plot = shown(qtbot, lambda item: draw_histogram(item, histogram), measured=True)
    boxes = [
        item.sceneBoundingRect().adjusted(4, 0, -4, 0)
        for item in plot.item.items
        if isinstance(item, pg.TextItem)
    ]
    assert len(boxes) > 1 and not any(one.intersects(other) for one, other in combinations(boxes, 2))


def test_for_the_first_of_two_classes_blue_and_up_still_raise_the_score(desk, tmp_path):
    open_credit(desk, tmp_path)

    def drawn():
        desk.settle()
        plot, shades = desk.page.score.plot, desk.page.tree.view.picture._cards.shades
        bar = desk.panel.trees.model().columns[-1].bar(1)
        return np.sign([bar, shades.code[0] - 7.5, plot.point_of(11).y() - plot.point_of(0).y()])

    before = drawn()
    desk.inspection.scoring.set_interest(0)
    assert (drawn() * before).tolist() == [-1, -1, -1]
