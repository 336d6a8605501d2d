"""Saying what the files leave open, and getting the library's predictions for it."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from tensorwood.model.evaluate import evaluate
from tensorwood_gui.loading import LoadOptions

lightgbm, pandas = pytest.importorskip("lightgbm"), pytest.importorskip("pandas")


def trained(frame, target, path):
    options = {"verbose": -1, "min_data_in_leaf": 2, "min_data_per_group": 2, "cat_smooth": 0}
    booster = lightgbm.train(options, lightgbm.Dataset(frame, target), 5)
    booster.save_model(path)
    return booster


def scores(user):
    forest = user.workspace.model.ensembles[0].forest
    return evaluate(forest, user.workspace.rows.feeds["features"]).scores.ravel()


def test_encoding_separator_and_empty_rows(user, tmp_path):
    towns = ["Київ", "Львів", "Одеса"]
    frame = pandas.DataFrame({"місто": pandas.Categorical(towns * 20), "вік": np.arange(60.0)})
    booster = trained(frame, frame["місто"].cat.codes * 10 + frame["вік"], tmp_path / "model.txt")
    rows = frame[:9].copy()
    rows.iloc[4] = np.nan
    rows.to_csv(tmp_path / "rows.csv", sep="~", encoding="cp1125", index=False)
    user.drop(tmp_path / "model.txt", tmp_path / "rows.csv")
    assert "rows.csv could not be used as data" in user.words()

    user.click("Data options…")
    user.find("Separator").setCurrentText("~")
    user.find("Encoding").setCurrentText("ukrainian")
    user.click("Read again")
    assert "There is no text encoding “ukrainian”" in user.words()
    user.find("Encoding").setCurrentText("cp1125")
    user.click("Read again")
    assert "Left out 1 row of empty cells" in user.words()

    user.click("Data options…")
    user.click("Keep empty rows")
    user.click("Read again")
    assert user.document.notices.current is None
    assert scores(user) == pytest.approx(booster.predict(rows))
    user.keys("Ctrl+Shift+D")
    assert [user.find(name).currentText() for name in ("Encoding", "Separator")] == ["cp1125", "~"]
    user.click("Cancel")

    # They were about that file alone.
    frame.to_csv(tmp_path / "clean.csv", index=False)
    user.drop(tmp_path / "clean.csv")
    assert user.workspace.loading == LoadOptions()
    assert scores(user) == pytest.approx(booster.predict(frame))


def test_category_columns_are_picked_where_the_files_do_not_show_them(user, loans, tmp_path):
    random = np.random.default_rng(0)
    frame = pandas.DataFrame(random.integers(0, 4, (200, 2)), columns=["rooms", "grade"])
    frame["grade"] = pandas.Categorical(frame["grade"], [3, 1, 0, 2], ordered=True)
    booster = trained(frame, frame["rooms"] + frame["grade"].cat.codes * 5, tmp_path / "model.txt")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    user.drop(tmp_path / "model.txt", tmp_path / "rows.csv")
    assert "does not say which of the columns" in user.words()
    assert user.workspace.rows is None

    def tick(*names):
        user.click("Data options…")
        view = user.find("Category columns")
        for item in map(view.item, range(view.count())):
            item.setCheckState(Qt.CheckState.Checked if item.text() in names else Qt.CheckState.Unchecked)
        user.click("Read again")

    tick("rooms", "grade")
    assert "does not fit the model" in user.words()
    tick("grade")
    assert scores(user) == pytest.approx(booster.predict(frame))
    user.click("Convert")
    assert user.workspace.checked.report.equivalent

    user.drop(loans[0])
    user.click("Discard")
    assert (user.workspace.name, user.workspace.loading) == ("loans.onnx", LoadOptions())


def test_an_offset_and_a_missing_value(user, tmp_path):
    xgboost, random = pytest.importorskip("xgboost"), np.random.default_rng(0)
    frame = pandas.DataFrame({"age": random.choice([-999, 20, 35, 60], 200), "kids": np.arange(200) % 3})
    offset, claims = random.normal(size=200).round(2), np.where(frame["age"] < 30, 3, 1) + frame["kids"]
    matrix = xgboost.DMatrix(frame, claims, base_margin=offset, missing=-999)
    booster = xgboost.train({"objective": "count:poisson", "nthread": 1}, matrix, 3)
    booster.save_model(tmp_path / "model.json")
    frame.assign(log_exposure=offset).to_csv(tmp_path / "rows.csv", index=False)
    user.drop(tmp_path / "model.json", tmp_path / "rows.csv")
    assert "with “Offset column” in Data options." in user.words()

    user.click("Data options…")
    user.find("Offset column").setText("log_exposure")
    user.find("Missing value").setText("none")
    user.click("Read again")
    assert "must be a number" in user.words()
    user.find("Missing value").setText("-999")
    user.click("Read again")
    assert "with “Offset column” in Data options." not in user.words()
    assert scores(user) == pytest.approx(booster.predict(matrix), rel=1e-5)
    assert f"Offset {offset[0]} + 3 trees" in user.words()
