import pickle

import numpy as np
import onnx
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel

from tensorwood_gui.state.navigation import Page
from tensorwood_resources import examples
from tests.support.onnx_trees import alone, stump


def test_the_empty_window_offers_the_examples(user):
    assert all(user.find(example.title) for example in examples())
    assert not user.find("Convert").isEnabled()
    user.click(examples()[1].title)
    assert (user.workspace.model.path, user.workspace.data_path) == (examples()[1].model, examples()[1].data)
    assert user.document.navigation.page is Page.INSPECT
    assert user.document.inspection.model is user.workspace.model


def test_by_menu_and_then_from_the_recent_files(user, loans):
    user.keys("Ctrl+O")
    user.name_file(loans[0])
    user.keys("Ctrl+D")
    user.name_file(loans[1])
    assert user.window.windowTitle() == "loans.onnx[*], loans.csv – Tensorwood"
    user.keys("Ctrl+W")
    assert "Drop a model here" in user.words()
    user.keys("Alt+F")
    for key in (Qt.Key.Key_R, Qt.Key.Key_Return):
        user.press(key)
    assert user.workspace.model.path == loans[0]


def test_data_is_told_from_a_model_by_content_and_may_come_first(user, loans, tmp_path):
    data = loans[1].rename(tmp_path / "rows.txt")
    dropped = user.drop(data, modifiers=Qt.KeyboardModifier.ShiftModifier)
    assert dropped.dropAction() is Qt.DropAction.CopyAction
    assert "rows.txt is a table of data" in user.words()
    user.drop(loans[0])
    assert len(user.workspace.rows) == 400
    assert user.document.notices.current is None


def test_a_refused_file_says_why_and_changes_nothing(user, loans, tmp_path):
    user.drop(*loans)
    model, rows = user.workspace.model, user.workspace.rows
    (tmp_path / "cut.onnx").write_bytes(loans[0].read_bytes()[:999])
    (tmp_path / "wrong.csv").write_text("a,b\n1,2\n")
    (tmp_path / "empty").mkdir()
    causes = {"cut.onnx": "cut off", "wrong.csv": "2 columns", "absent": "Cannot open", "empty": "no models"}
    for name, cause in causes.items():
        user.drop(tmp_path / name)
        assert cause in user.document.notices.current.detail
        assert cause in user.words()
        assert (user.workspace.model, user.workspace.rows) == (model, rows)
    user.click("Dismiss the message")
    assert user.find("Message") is None


def test_columns_can_be_set_aside_for_a_model_without_names(user, tmp_path):
    onnx.save(alone(stump()), tmp_path / "stump.onnx")
    (tmp_path / "rows.csv").write_text("a,mine,b\n0.2,1,7\n0.9,2,3\n")
    user.drop(tmp_path / "stump.onnx", tmp_path / "rows.csv")
    user.click("Data options…")
    user.type("Not features", "mine")
    assert user.workspace.rows.feeds["x"].tolist() == [[0.2, 7], [0.9, 3]]


class _Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


def test_a_pickle_runs_only_after_consent(user, tmp_path):
    tree = pytest.importorskip("sklearn.tree")
    mark, path = tmp_path / "ran", tmp_path / "model.pkl"
    model = tree.DecisionTreeRegressor().fit([[0.0], [1.0]], [0.0, 1.0])
    model.extra = _Touch(mark)
    path.write_bytes(pickle.dumps(model))
    user.drop(path)
    user.click("Convert")
    converted = user.workspace.converted
    assert not converted.checked.report.independent
    user.click("Check with scikit-learn…")
    assert "Do you trust model.pkl?" in user.words()
    user.press(Qt.Key.Key_Return)
    assert user.front is user.window
    assert not mark.exists()
    user.click("Check with scikit-learn…")
    user.click("Trust and check")
    assert mark.exists()
    assert converted.checked.report.independent and converted.checked.report.equivalent
    assert user.find("Check with scikit-learn…") is None


def test_all_trees_reads_the_model_again(user, tmp_path):
    xgboost = pytest.importorskip("xgboost")
    rows = np.random.default_rng(0).normal(size=(50, 2))
    booster = xgboost.train({}, xgboost.DMatrix(rows, rows[:, 0]), 5)
    booster.set_attr(best_iteration="1")
    booster.save_model(tmp_path / "stopped.json")
    np.save(tmp_path / "rows.npy", rows)
    user.drop(tmp_path / "stopped.json", tmp_path / "rows.npy")
    user.click("Options")
    for trees in (5, 2):
        user.click("All trees")
        assert user.workspace.model.ensembles[0].forest.n_trees == trees
        assert user.find("All trees").isChecked() == (trees == 5)
        assert len(user.workspace.rows) == 50


def test_names_show_as_typed(user, loans, tmp_path):
    name = "<b>模型 & <img src=x>.onnx"
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad" / name).write_text("nothing")
    user.drop(loans[0].rename(tmp_path / name))
    user.drop(tmp_path / "bad" / name)
    assert f"{name} could not be opened" in user.words()
    for label in user.window.findChildren(QLabel):
        if name in label.text():
            assert label.textFormat() is Qt.TextFormat.PlainText
    user.drop(tmp_path / "bad")
    tip = QTextDocument()
    tip.setHtml(user.find("Models and their verdicts").model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole))
    assert tip.toPlainText().endswith(name)


def test_a_partitioned_folder_is_one_table(user, tmp_path):
    frame = pd.read_csv(examples()[1].data)
    frame.to_parquet(tmp_path / "rents", partition_cols=["district"])
    user.drop(examples()[1].model, tmp_path / "rents")
    assert (user.workspace.data_path, len(user.workspace.rows)) == (tmp_path / "rents", len(frame))


def test_an_mlflow_folder_is_one_model_and_not_a_queue(user, tmp_path):
    (tmp_path / "MLmodel").write_text("flavors:\n  onnx: {}\n")
    onnx.save(alone(stump()), tmp_path / "model.onnx")
    user.drop(tmp_path)
    assert user.workspace.name == "model.onnx"
