from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from tensorwood import convert
from tensorwood.runtime.devices import choose
from tensorwood.runtime.session import Session
from tensorwood_gui.inspect.forest.outline import BEFORE
from tests.support.forests import model_of, random_forest
from tests.support.inspecting import click_cell, click_title, texts
from tests.support.known import KINDS, loans
from tests.support.onnx_graphs import host, if_graph, loop_graph, node
from tests.support.onnx_trees import constant, opened, stump


def test_the_summary_and_warnings(desk):
    desk.open(replace(loans(), warnings=("Mind the gap.",), facts={"Objective": "squared error"}))
    panel = desk.panel
    assert panel.headline.size_.text() == "3 trees, 13 nodes, depth 2"
    assert panel.headline.inputs.text() == "3 features, 1 output"
    QTest.mouseClick(panel.warnings, Qt.MouseButton.LeftButton)
    assert {"Mind the gap.", "squared error"} < {
        label.text() for label in panel.tabs.currentWidget().findChildren(QLabel)
    }


def test_the_trees_sort_by_contribution_and_stay_sorted_as_the_row_changes(loaded, qtbot):
    trees = loaded.panel.trees
    assert (texts(trees, "Depth"), texts(trees, "Leaves")) == (["2", "1", "1"], ["4", "2", "2"])
    click_title(trees, "This row")
    assert texts(trees, "Tree") == ["1", "2", "0"]
    loaded.inspection.select_row(3)
    assert texts(trees, "Tree") == ["0", "2", "1"]
    with qtbot.waitSignal(loaded.inspection.wants_page):
        click_cell(trees, 1)
    assert loaded.selection.tree == 2


def test_a_tree_per_class_names_its_class_and_brings_its_plot(desk):
    desk.open(model_of(random_forest(3, **KINDS["a tree per class"])))
    for column in (1, 2, 0):
        desk.inspection.scoring.set_interest(column)
        assert desk.selection.tree == column
    assert texts(desk.panel.trees, "Output") == list("abcabc")
    click_cell(desk.panel.trees, 5)
    assert desk.page.score.margin.text().startswith("Toward c:")
    assert desk.page.score.plot.shown.trees.tolist() == [2, 5]


def test_feature_usage_leads_to_every_split_on_a_feature(loaded):
    view = loaded.panel.features
    loaded.panel.tabs.setCurrentWidget(view)
    assert (texts(view.usage), texts(view.usage, "Splits")) == (["income", "age", "region"], ["2", "2", "1"])
    click_cell(view.usage, 1)
    assert (texts(view.splits, "Left if"), texts(view.splits, "Row")) == (["≤ 37.5", "≤ 50"], ["", "here"])
    click_cell(view.splits, 1)
    assert (loaded.selection.tree, loaded.selection.node) == (1, 7)


def test_finding_one_feature_in_a_thousand(desk):
    desk.open(model_of(random_forest(3, **KINDS["wide"])))
    QTest.keyClicks(desk.page.row.search, "X[99")
    assert texts(desk.page.row.values) == ["x[99]", *(f"x[99{digit}]" for digit in range(10))]


def test_the_branch_that_ran_and_the_rows_that_reach_it(desk):
    model = opened(if_graph(shape=(1, 2)))
    desk.open(model, np.array([[0, 1], [1, -1], [1, 2]], float))
    view = desk.panel.ensembles
    low, high = (
        next(at for at, each in enumerate(model.ensembles) if name in each.name) for name in ("low", "high")
    )
    assert texts(view.table)[high].startswith("then branch of If “gate”")
    assert [texts(view.table, "Rows")[at] for at in (high, low)] == ["2", "1"]
    click_cell(view.table, high)
    desk.settle()
    assert texts(desk.page.row.rows, "Row") == ["2", "4"]
    click_cell(desk.page.row.rows, 1)
    assert [texts(view.table, "This row")[at] for at in (high, low)] == ["ran", "skipped"]
    click_cell(view.table, low)
    desk.settle()
    assert "Row 4 does not reach these trees" in desk.page.row.note.text()
    click_cell(desk.page.row.rows, 0)
    assert [texts(view.table, "This row")[at] for at in (high, low)] == ["skipped", "ran"]


def test_a_row_in_a_loop_reaches_the_trees_once_a_turn(desk):
    desk.open(opened(loop_graph()), np.array([[0.0, 0]]))
    assert texts(desk.panel.ensembles.table, "This row") == ["ran", "ran 3×"]
    click_cell(desk.panel.ensembles.table, 1)
    desk.settle()
    assert texts(desk.page.row.rows, 4) == ["0", "1", "2"]


def test_a_typed_row_carries_over_to_an_ensemble_on_the_same_input(desk):
    desk.open(
        opened(host([stump("x", ["a"]), stump("x", ["b"], threshold=9.0), node("Add", ["a", "b"], ["y"])]))
    )
    desk.inspection.edit(0, 7)
    click_cell(desk.panel.ensembles.table, 1)
    assert texts(desk.page.path.steps)[0] == "x[0] is 7, at most 9"


def scaled_graph():
    nodes = [
        node("Mul", ["x", "ten"], ["scaled"], "scale"),
        stump("scaled", ["s"]),
        node("Neg", ["s"], ["y"], "flip"),
    ]
    return host(nodes, [constant("ten", 10)])


def test_behind_preprocessing_rows_and_splits_are_raw_and_the_models_output_is_shown_too(desk):
    desk.open(opened(scaled_graph()), np.array([[0.25, 0]]))
    assert texts(desk.page.path.steps)[0] == "x[0] is 0.25, above 0.05"
    assert [desk.page.score.result.text(), *texts(desk.page.row.rows, "Score")] == ["-2", "-2"]
    assert desk.page.score.margin.text() == "These trees alone: sum of 1 tree = 2"
    desk.inspection.edit(0, 0)
    desk.settle()
    assert [desk.page.score.result.text(), *texts(desk.page.row.rows, "Score")] == ["-1", "-1"]


def test_the_graph_before_and_after_conversion_with_providers(desk):
    model, view = opened(scaled_graph()), desk.panel.outline
    desk.open(model)
    desk.panel.tabs.setCurrentWidget(view)
    desk.settle()
    assert [title.split()[0] for title in texts(view.table)] == ["Mul", "TreeEnsembleRegressor", "Neg"]
    assert texts(view.table, "Provider") == ["", "CPU only", ""]
    conversion = convert(model)
    with Session(conversion.graph, choose("cpu")) as session:
        desk.inspection.set_conversion(conversion, session.placement({"x": np.zeros((2, 2))}))
    desk.settle()
    providers = dict(zip(texts(view.table), texts(view.table, "Provider"), strict=True))
    assert providers["Neg · flip"] == "CPU"
    assert "0 tree operators" in view.note.text()
    QTest.keyClick(view.stage, Qt.Key.Key_Up)
    desk.settle()
    assert (view.stage.currentText(), len(view.table.items)) == (BEFORE, 3)


def test_a_graph_with_no_trees_says_so_and_shows_its_nodes(loaded):
    loaded.open(opened(host([node("Neg", ["x"], ["y"])], result=(None, 2))), np.zeros((2, 2)))
    assert loaded.page.message.isVisible() and "no tree ensemble" in loaded.page.message.text()
    assert loaded.panel.headline.size_.text() == "No tree ensemble"
    assert loaded.panel.outline.isVisible() and len(loaded.panel.outline.table.items) == 1
    for action in loaded.page.actions_for_menu():
        action.trigger()
    assert loaded.selection is None
