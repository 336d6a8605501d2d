import numpy as np
import onnxruntime
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from sklearn.preprocessing import Normalizer

from tensorwood.data.match import load_rows
from tensorwood.formats.load import read
from tests.support.inspecting import click, click_cell, click_title, hover, rows_of, texts, titles
from tests.support.known import loans
from tests.support.onnx_pipelines import FRAME, exported, hot

Key, Modifier = Qt.Key, Qt.KeyboardModifier


def type_in(desk, words, finish=Key.Key_Return):
    """Into the editor that has the focus."""
    QTest.keyClicks(QApplication.focusWidget(), words)
    QTest.keyClick(QApplication.focusWidget(), finish)
    desk.settle()


def test_the_table_shows_ids_scores_and_category_names(loaded):
    table = loaded.page.row.rows
    assert titles(table) == ["Row", "applicant", "Score", "income", "region", "age", "Edits"]
    assert texts(table, "Score") == ["-0.25", "2.75", "3.75", "4.75", "4.75"]
    assert texts(table, "region") == ["north", "south", "east", "north", "south"]
    assert texts(table, "income")[-2:] == ["90,000", "missing"]


def test_picking_a_row_changes_every_view(loaded):
    page = loaded.page
    click_cell(page.row.rows, 2)
    assert texts(page.path.steps) == [
        "income is 60,000, above 52,000",
        "age is 30, at most 37.5",
        "Leaf 2 gives 3",
    ]
    assert page.tree.view.scene.selection.path.tolist() == [0, 2, 5]
    assert list(page.matrices.view.picture.lit_columns) == [2]
    assert page.score.result.text() == "3.75"
    assert texts(loaded.panel.trees, "This row") == ["+3", "+0.25", "0"]
    QTest.keyClick(page.row.rows, Key.Key_Down)
    assert loaded.selection.data_row == 3
    QTest.keyClick(page.tree.view, Key.Key_Up, Modifier.AltModifier)
    assert page.row.rows.currentIndex().row() == loaded.selection.data_row == 2


def test_sorting_keeps_the_picked_row(loaded):
    table = loaded.page.row.rows
    click_title(table, "applicant")
    assert texts(table, "applicant") == list("abcde")
    for _ in range(2):
        click_title(table, "Score")
        loaded.settle()
    assert texts(table, "Row") == ["5", "6", "4", "3", "2"]
    assert loaded.selection.data_row == 0
    assert table.currentIndex().row() == 4


def test_numbers_in_an_extra_column_sort_as_numbers(desk):
    model, ids = loans(), np.array(["10", "", "9", "100"], np.dtypes.StringDType())
    desk.open(model, rows_of(model, np.zeros((4, 3)), id=ids))
    click_title(desk.page.row.rows, "id")
    assert texts(desk.page.row.rows, "id") == ["9", "10", "100", ""]


def test_stepping_moves_through_words_tree_and_matrices(loaded):
    page = loaded.page
    for place, node in enumerate([0, 1, 3]):
        click(page.path.step_button, page.path.step_button.rect().center())
        assert page.tree.view.scene.selection.node == node
        assert page.path.steps.currentIndex().row() == place
    assert not page.path.step_button.isEnabled()
    QTest.keyClick(page.tree.view, Key.Key_BracketLeft)
    assert loaded.selection.node == 1
    click_cell(page.path.steps, 0)
    QTest.keyClick(page.path.steps, Key.Key_Down)
    assert loaded.selection.node == 1


def test_typing_a_row_with_no_data(desk):
    desk.open(loans())
    values, score = desk.page.row.values, desk.page.score
    assert texts(values, "Value") == ["80,000", "north", "50"]
    click_cell(values, 0)
    QTest.keyClick(values, Key.Key_4)
    type_in(desk, "0,000")
    assert desk.selection.explanation.row.tolist() == [40_000, 0, 50]
    assert texts(values, "Note")[0] == "was 80,000"
    assert (score.result.text(), score.effect.text()) == ("-0.25", "Down from 4.75. 1 tree changed leaf.")
    click_cell(values, 1, double=True)
    type_in(desk, "South")
    assert texts(desk.page.path.steps)[1] == "region is south, not in {north, east}"


def test_editing_in_the_table_lists_the_trees_that_changed_and_leaves_the_data_alone(loaded):
    table, changed = loaded.page.row.rows, loaded.page.score.changed
    click_cell(table, 0, 3, double=True)
    type_in(loaded, "90000")
    assert (texts(changed, "Tree"), texts(changed, "Change")) == (["0", "2"], ["+4", "+0.5"])
    assert (texts(table, "income")[0], texts(table, "Score")[0]) == ("90,000", "4.25")
    assert loaded.inspection.rows.feeds["features"][0, 0] == 40_000
    click_cell(changed, 1)
    assert loaded.selection.tree == 2
    QTest.keyClick(table, Key.Key_Z, Modifier.ControlModifier)
    assert loaded.page.score.result.text() == "-0.25"
    assert not changed.isVisible()


def test_choosing_a_category_applies_it_and_ends_the_edit(loaded):
    table = loaded.page.row.rows
    click_cell(table, 0, 4, double=True)
    QTest.keyClick(QApplication.focusWidget(), Key.Key_Down)
    assert loaded.page.score.result.text() == "2.75"
    assert QApplication.focusWidget() is table


def test_delete_makes_a_value_missing(loaded):
    click_cell(loaded.page.row.rows, 0, 3)
    QTest.keyClick(loaded.page.row.rows, Key.Key_Delete)
    assert texts(loaded.page.path.steps)[0] == "income is missing"
    assert loaded.selection.path.tolist() == [0, 2, 5]


@pytest.mark.parametrize(
    ("typed", "finish", "fault"), [("lots", Key.Key_Return, "not a number"), ("7", Key.Key_Escape, "")]
)
def test_a_bad_or_abandoned_edit_changes_nothing(loaded, typed, finish, fault):
    click_cell(loaded.page.path.steps, 0, double=True)
    type_in(loaded, typed, finish)
    assert loaded.selection.explanation is loaded.selection.unedited
    assert fault in loaded.page.row.fault.text()
    assert loaded.page.row.fault.isVisible() == bool(fault)


def test_a_value_just_past_the_threshold_shows_its_digits_everywhere(desk):
    desk.open(loans(), np.array([[52_000.004, 0, 30.123456]]))
    assert texts(desk.page.path.steps)[0] == "income is 52,000.004, above 52,000"
    assert (texts(desk.page.row.rows, "income"), texts(desk.page.row.rows, "age")) == (
        ["52000.004"],
        ["30.123"],
    )


def test_the_score_plot_builds_up_and_a_click_opens_the_tree(loaded):
    plot = loaded.page.score.plot
    assert plot.shown.margins.tolist() == [-0.5, -0.25, -0.25]
    assert hover(plot, plot.point_of(1)).startswith("Tree 1 contributes +0.25.")
    click(plot, plot.point_of(2))
    assert loaded.selection.tree == loaded.panel.trees.currentIndex().row() == 2
    QTest.keyClick(plot, Key.Key_Left)
    assert loaded.selection.tree == 1


def test_the_rows_that_reach_a_node_and_their_histogram(loaded):
    tree, pane, histogram = loaded.page.tree.view, loaded.page.row, loaded.page.path.histogram
    click(tree, tree.point_of(2))
    pane.show_rows.trigger()
    assert texts(pane.rows, "applicant") == ["c", "b", "a"]
    assert histogram.caption == "age, 3 rows at split 2, 33% missing"
    click(tree, tree.point_of(5))
    assert texts(pane.rows, "applicant") == ["c"]
    assert pane.only_reaching.text() == "Only those at leaf 2 (1)"
    click_cell(pane.rows, 0)
    assert loaded.selection.data_row == 2


def test_many_rows_are_followed_in_the_background_and_a_late_answer_is_dropped(desk):
    values = np.tile([[40e3, 0, 30], [90e3, 0, 60]], (100_000, 1))
    desk.open(loans(), values)
    desk.inspection.select_tree(1)
    assert desk.selection.traffic is None
    desk.inspection.select_tree(2)
    desk.settle()
    assert desk.selection.traffic.counts(np.array([10, 11, 12])).tolist() == [200_000, 100_000, 100_000]
    QTest.keyClick(desk.page.row.rows, Key.Key_End, Modifier.ControlModifier)
    assert desk.selection.data_row == 199_999
    desk.inspection.select_tree(0)
    desk.open(loans())
    assert desk.selection.traffic is None


def pipeline_desk(desk, tmp_path, steps):
    model = read(exported(steps, frame=FRAME.astype({"age": "float32"})))
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    desk.open(model, load_rows(tmp_path / "rows.csv", model))
    session = onnxruntime.InferenceSession(model.content, providers=["CPUExecutionProvider"])

    def check(**changes):
        desk.settle()
        row = {name: changes.get(name, FRAME[name][0]) for name in FRAME}
        feeds = {
            each.name: np.array([[row[each.name]]], each.dtype.replace("str", "O")) for each in model.inputs
        }
        np.testing.assert_allclose(
            desk.selection.explanation.scores, session.run(None, feeds)[0][0], rtol=1e-6
        )

    return desk.page.row.values._editor, check


def test_text_is_edited_in_front_of_a_pipeline(desk, tmp_path):
    editor, check = pipeline_desk(desk, tmp_path, [(hot(handle_unknown="ignore"), ["region"])])
    check()
    for typed, meant in [("South", "south"), ("atlantis", "atlantis"), ("", "")]:
        editor._commit(0, typed)
        check(region=meant)
        assert texts(desk.page.row.values, "Value") == [meant or "missing"]
    desk.inspection.undo_edits()
    check()


def test_derived_columns_follow_the_raw_values_that_are_typed(desk, tmp_path):
    editor, check = pipeline_desk(desk, tmp_path, [(Normalizer(), ["debt", "age"])])
    editor._commit(0, "-3")
    editor._commit(1, "4")
    check(debt=-3, age=4)
    assert texts(desk.page.row.values, "Value") == ["-3", "4", "-0.6", "0.8"]
    editor._commit(2, "1")
    assert "worked out from debt, age" in desk.page.row.fault.text()
