"""After a save the window shows lines that serve the file, and Save starts in a sensible folder."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication
from xgboost import XGBRegressor

from tests.support.boosters import category_frame
from tests.support.columns import run_lines

LINES = "Python that serves the file"


@pytest.mark.parametrize("inputs", ["One matrix", "Raw columns"])
def test_the_lines_on_show_give_the_librarys_predictions(inputs, user, tmp_path):
    frame, signal = category_frame({"prediction": ["Bern", "None", "Oslo"], "x'\")#": None})
    frame["prediction"] = frame["prediction"].mask(frame.index % 7 == 0)
    fitted = XGBRegressor(n_estimators=3, max_depth=3, enable_categorical=True, n_jobs=1).fit(frame, signal)
    fitted.save_model(tmp_path / "model.json")
    user.drop(tmp_path / "model.json")
    user.keys("Ctrl+,")
    user.choose("Inputs", inputs)
    user.click("Convert")
    assert user.find(LINES) is None
    user.click("Save…")
    user.name_file(tmp_path / "it's {new}.onnx")
    user.click("Copy")
    lines = QApplication.clipboard().text()
    assert lines.rstrip() == user.find(LINES).toPlainText()
    assert ("import tensorwood" in lines) == (inputs == "One matrix")
    found = run_lines(lines, frame.iloc[:, ::-1])["prediction"]
    np.testing.assert_allclose(found[:, 0], fitted.predict(frame), rtol=1e-5, atol=1e-6)
    user.click("Convert")
    assert user.find(LINES) is None


def test_a_refused_file_does_not_move_the_folder_for_saving(user, loans, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "other.csv").write_text("a,b\n1,2\n")
    user.drop(loans[0])
    user.click("Convert")
    user.keys("Ctrl+D")
    user.name_file(elsewhere / "other.csv")
    assert "could not be used as data" in user.words()
    for keys, folder in (("Ctrl+S", tmp_path), ("Ctrl+D", elsewhere)):
        user.keys(keys)
        assert Path(user.front.directory().path()) == folder
        user.front.reject()
