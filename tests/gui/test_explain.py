"""The Explain tab's reasons, as a user meets them."""

import threading

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit
from skl2onnx import to_onnx
from sklearn.ensemble import ExtraTreesRegressor

from tensorwood.analysis import importance
from tensorwood_gui.state.navigation import Page
from tests.support.window import LEFT, column, wait_until


@pytest.fixture(scope="module")
def credit(tmp_path_factory):
    """Noise has the most splits here, and little effect."""
    folder, rng = tmp_path_factory.mktemp("credit"), np.random.default_rng(0)
    frame = pd.DataFrame({f"noise {at}": rng.normal(size=400).round(2) for at in range(30)})
    frame["<b>late</b>"], frame["income"] = rng.integers(2, size=400), rng.integers(1, 4, 400) * 1000
    frame.columns = frame.columns.str.replace(" ", "_")
    labels = 3 * frame["<b>late</b>"] - frame.income / 1000 + rng.normal(size=400) / 2 > -0.5
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(frame, labels), 15
    )
    booster.save_model(folder / "model.txt")
    frame.assign(customer_id=[f"A{at}" for at in range(400)]).to_csv(folder / "rows.csv", index=False)
    return booster, frame, [folder / "model.txt", folder / "rows.csv"]


def opened(user, *files):
    user.drop(*files)
    user.tab("Explain")
    user.wait()
    return user.window.pages.page(Page.EXPLAIN)


def shown(view):
    return dict(zip(column(view, "Column"), map(float, column(view, "Reason")), strict=True))


def test_from_a_customer_to_the_split_that_declined_them_and_a_page(user, credit, tmp_path):
    booster, frame, files = credit
    page = opened(user, *files)
    user.type("Find a row", "A7")
    view, theirs = page.reasons.waterfall, booster.predict(frame[7:8], pred_contrib=True)[0]
    lines = shown(view)
    assert f"{booster.predict(frame[7:8])[0]:.3g}" in page.reasons.headline.text()
    assert [lines[name] for name in ("<b>late</b>", "income", "Base", "This row")] == pytest.approx(
        [*theirs[-3:], theirs.sum()], abs=6e-3
    )
    assert [*lines][-2].endswith("other columns") and not view.verticalScrollBar().maximum()
    user.click_row(view, len(lines) - 2)
    assert len(shown(view)) == 34

    user.click_row(view, line := column(view, "Column").index("income"))
    trees = user.find("Trees behind the reason")
    assert sum(map(float, column(trees, "Part"))) == pytest.approx(theirs[-2], abs=6e-3)
    tree = int(column(trees, "Tree")[0])
    user.click_row(trees, 0)
    selection = user.document.inspection.selection
    assert user.document.navigation.page is Page.INSPECT and selection.tree == tree
    assert selection.forest.feature[selection.node] == 31 and selection.node in selection.path

    user.tab("Explain")
    user.wait()
    user.click_row(view, 0, double=True)
    assert not [each for each in view.findChildren(QLineEdit) if each.isVisible()]
    user.click_row(view, line, double=True)
    user.type("New value", "500")
    edited = frame[7:8].assign(income=500)
    assert shown(view)["income"] == pytest.approx(booster.predict(edited, pred_contrib=True)[0, -2], abs=6e-3)
    assert f"income from {frame.income[7]:,} to 500" in user.words()

    user.click("Save as a page…")
    user.name_file(tmp_path / "why.html")
    saved = (tmp_path / "why.html").read_text(encoding="utf-8")
    assert "A7" in saved and "to 500" in saved and "&lt;b&gt;late" in saved and "<b>late" not in saved
    user.click("Export every row's reasons…")
    user.name_file(tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv")
    np.testing.assert_allclose(table["reason: income"], booster.predict(frame, pred_contrib=True)[:, -2])

    user.click("Undo edits")
    user.choose("Class of interest", "class 0")
    assert shown(view)["income"] == -lines["income"] and "class 0" in page.reasons.headline.text()


def test_columns_are_ranked_by_reasons_once_there_is_a_table_and_that_can_be_cancelled(
    user, credit, monkeypatch
):
    booster, frame, (model, data) = credit
    page = opened(user, model)
    assert "A made-up row" in user.words()
    QTest.mouseClick(bar := page.tabs.tabBar(), LEFT, pos=bar.tabRect(1).center())
    assert "Ranked by splits" in user.words() and user.find("Load data…")

    real, started = importance.importance_of, threading.Event()

    def endless(explainer, table, progress, every_row):
        started.set()
        while True:
            progress(0.5, "")
            threading.Event().wait(0.01)

    monkeypatch.setattr(importance, "importance_of", endless)
    user.drop(data, wait=False)
    wait_until(
        lambda: (
            started.is_set() and [job.title for job in user.document.jobs.shown] == ["Ranking the columns"]
        )
    )
    user.click("Cancel")
    monkeypatch.setattr(importance, "importance_of", real)
    user.click("Rank by reasons")
    means = np.abs(booster.predict(frame, pred_contrib=True))[:, :-1].mean(axis=0)
    ranked = frame.columns[np.argsort(-means, stable=True)].tolist()
    assert column(page.importance.columns, "Column") == ranked and "all 400 rows" in user.words()
    assert [*map(float, column(page.importance.columns, "Importance"))] == pytest.approx(
        -np.sort(-means), abs=6e-3
    )
    user.click_row(page.importance.columns, 1)
    assert frame.columns[user.document.explaining.column] == ranked[1]

    user.tab("Inspect")
    parts = user.find("Parts of the model")
    parts.setCurrentIndex(1)
    user.wait()
    assert column(user.find("Feature usage"), "Feature") == ranked


def test_counted_weights_are_said_and_a_model_with_no_reasons_says_why(user, loans, tmp_path):
    page = opened(user, *loans)
    assert "counted from the table's 400 rows" in user.words()
    page.reasons.waterfall.setFocus()
    before = user.document.explaining.reason
    user.press(Qt.Key.Key_Down)
    assert user.document.explaining.reason != before
    rows = np.eye(3, dtype=np.float32)
    graph = to_onnx(
        ExtraTreesRegressor(2).fit(rows, [1, 2, 3]), rows[:1], target_opset={"": 17, "ai.onnx.ml": 3}
    )
    graph.graph.node[0].attribute.append(onnx.helper.make_attribute("aggregate_function", "MAX"))
    onnx.save(graph, tmp_path / "max.onnx")
    opened(user, tmp_path / "max.onnx")
    assert "takes the maximum of its trees" in user.words() and not user.find("Reasons")
