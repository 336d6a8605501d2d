import html
import pickle

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTabBar
from sklearn.metrics import roc_auc_score

from tensorwood_gui.state.navigation import Page
from tests.support import pipelines
from tests.support.window import LEFT, column

FRAME = pipelines.table(300, 1)
BAD = (pipelines.signal(FRAME) + FRAME.age / 15 > 3.5).to_numpy() * 1
FRAME = (
    FRAME[["age", "region", "balance"]]
    .rename(columns={"balance": "<b>balance"})
    .astype({"region": "category"})
)


@pytest.fixture(scope="module")
def library():
    made = LGBMClassifier(
        n_estimators=15, num_leaves=8, learning_rate=0.3, min_child_samples=3, min_data_per_group=5
    )
    return made.set_params(monotone_constraints=[1, 0, 0], verbose=-1, n_jobs=1).fit(FRAME, BAD)


@pytest.fixture
def explaining(user, library, tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(library))
    user.drop(tmp_path / "model.pkl", pipelines.written(FRAME.assign(bad=BAD), tmp_path))
    user.tab("Explain")
    user.wait()
    return user


def turn_to(user, bar, title):
    tabs = user.find(bar, QTabBar)
    at = [tabs.tabText(each) for each in range(tabs.count())].index(title)
    QTest.mouseClick(tabs, LEFT, pos=tabs.tabRect(at).center())
    user.wait()


def library_score(library, user):
    """Of the picked row, with its edits."""
    age, region, balance = user.document.inspection.picked.row.numbers
    row = FRAME[:1].assign(age=age, **{"<b>balance": balance})
    row.loc[0, "region"] = FRAME.region.cat.categories[int(region)]
    return library.predict_proba(row)[0, 1]


def test_a_suggestion_is_applied_taken_back_and_locked(explaining, library, tmp_path):
    user, before = explaining, library_score(library, explaining)
    listing = user.find("Suggestions")
    offered, scores = column(listing, "Change"), column(listing, "Score")
    user.click("Apply")
    after = library_score(library, user)
    assert (after > 0.5) != (before > 0.5) and after == pytest.approx(float(scores[0]), abs=1e-3)
    assert column(listing, "Change") == offered and "With this change" in user.words()
    user.click("Undo")
    assert not user.document.inspection.edits
    user.click("Lock")
    (locked,) = user.document.responding.locked
    assert not any(FRAME.columns[locked] in each for each in column(listing, "Change"))
    assert f"Locked: {FRAME.columns[locked]}." in user.words()
    user.click("Save as a page…")
    user.name_file(tmp_path / "row.html")
    assert f"Locked: {html.escape(FRAME.columns[locked])}." in (tmp_path / "row.html").read_text(
        encoding="utf-8"
    )
    user.type("Cut-off", "0.9")
    assert "the cut-off of 0.9" in user.find("What would change it pane").headline.text()


def test_a_step_of_a_curve_leads_to_its_splits_and_can_be_tried(explaining, library):
    user = explaining
    turn_to(user, "About this row", "Response")
    user.choose("Column", "age")
    plot = user.find("Response curve")
    (_, curve), (_, average) = plot.chart.curves
    assert average.at(np.array([40.0]))[0] == pytest.approx(
        library.predict_proba(FRAME.assign(age=40))[:, 1].mean()
    )
    QTest.mouseClick(plot, LEFT, pos=plot.place_of(0, 2).toPoint())
    QTest.keyClick(plot, Qt.Key.Key_Left)
    user.wait()
    user.click("Give the row this value")
    assert library_score(library, user) == pytest.approx(curve.scores[1])
    user.click_row(user.find("Splits behind the step"), 0)
    selection = user.document.inspection.selection
    assert user.document.navigation.page is Page.INSPECT
    assert curve.last[0] <= selection.forest.threshold[selection.node] < curve.first[1]


def test_monotonicity_is_proven_or_shown_broken(explaining, library):
    user = explaining
    turn_to(user, "Questions", "Monotonicity")
    listing = user.find("Monotonicity by column")
    assert column(listing, "Verdict") == ["Never falls (proven)", "No order", "Rises and falls"]
    user.click_row(listing, 2)
    fall = user.document.responding.trend.value.fall
    user.click_row(user.find("Rows that break it"), 1)
    assert user.document.inspection.picked.place == fall.place and "a step of -" in user.words()
    user.click("Give the row this value")
    assert library_score(library, user) == pytest.approx(fall.scores[1])


def test_rare_leaves_and_the_outcome(explaining, library, loans):
    user = explaining
    turn_to(user, "Questions", "Outcome")
    assert f"AUC {roc_auc_score(BAD, library.predict_proba(FRAME)[:, 1]):.4f} against bad" in user.words()
    listing = user.find("Observed and predicted by node")
    observed = column(listing, "Observed")[0]
    user.click_row(listing, 0)
    assert f"Of bad: {observed} observed" in user.find("Tree").describe(
        user.document.inspection.selection.node
    )
    user.tab("Explain")
    turn_to(user, "Questions", "Rare leaves")
    listing, reached = user.find("Rare leaves"), library.predict(FRAME, pred_leaf=True)
    counts = np.concatenate([np.bincount(each) for each in reached.T])
    assert sorted(map(int, column(listing, "Rows"))) == sorted(counts[counts <= 5])
    rows = column(listing, "Rows")[0]
    user.click_row(listing, 0)
    selection = user.document.inspection.selection
    assert selection.traffic.count(selection.node) == int(rows)
    user.tab("Explain")
    turn_to(user, "Questions", "Outcome")
    user.drop(*loans)
    assert user.document.responding.outcome != "bad"


def test_cancelled_work_says_so_and_can_be_started_again(explaining):
    user = explaining
    user.find("Questions", QTabBar).setCurrentIndex(2)
    while user.document.cancellable:
        user.document.cancel()
    user.wait()
    assert "This was cancelled." in user.words()
    while user.find("Work it out"):
        user.click("Work it out")
    user.click_row(user.find("Monotonicity by column"), 0)
    user.press(Qt.Key.Key_Down)
    assert "region have no order" in user.words()
