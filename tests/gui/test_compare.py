"""The Compare tab, by mouse and keys. Expected figures are the libraries' own."""

import pickle

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from tensorwood_gui.state.navigation import Page
from tests.support import retraining
from tests.support.commands import CHURN, RENTS
from tests.support.window import LEFT, User, column

FRAME = retraining.applications(1200)
IDS = FRAME.application_id.to_numpy()


@pytest.fixture
def files(tmp_path):
    return retraining.saved(tmp_path, FRAME)


@pytest.fixture
def comparing(user, files):
    user.drop(files[0], files[2])
    user.tab("Compare")
    user.drop(files[1])
    return user


def crossing(cutoff):
    old, new = retraining.library_scores(FRAME)
    return np.flatnonzero((old <= cutoff) & (new > cutoff)), np.flatnonzero((old > cutoff) & (new <= cutoff))


def listed(user):
    return sorted(column(user.find("Rows that changed"), "application_id"))


def click_cell(user, table, line, place):
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(line, place)).center())
    user.wait()


def test_who_crosses_follows_the_cut_off_the_segment_and_the_order_of_the_models(comparing, tmp_path):
    user, (up, down) = comparing, crossing(0.5)
    assert f"{len(up)} upward and {len(down)} downward" in user.words()
    assert listed(user) == sorted(IDS[[*up, *down]])
    assert column(user.find("What changed in the inputs"), "What changed")[0].startswith("Added")

    user.type("Cut-off", "0.3")
    up, down = crossing(0.3)
    user.choose("Which rows", f"{len(down)} cross down")
    assert listed(user) == sorted(IDS[down])
    user.choose("Which rows", f"{len(up)} cross up")
    user.click_row(user.find("Segments"), 1)
    segment = user.document.comparing.found.segments[0]
    assert listed(user) == sorted(IDS[np.intersect1d(up, segment.rows)])

    user.click("Swap")
    assert f"{len(down)} upward and {len(up)} downward" in user.words()
    user.click("Export changed rows…")
    user.name_file(tmp_path / "changed.csv")
    written = pd.read_csv(tmp_path / "changed.csv")
    assert written.application_id[written.crosses == "down"].tolist() == IDS[up].tolist()
    user.click("Save page…")
    user.name_file(tmp_path / "page.html")
    assert "cross the cut-off of 0.3" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_row_leads_to_its_reasons_and_to_the_splits_in_either_model(comparing, windows):
    user, rows = comparing, comparing.find("Rows that changed")
    user.click_row(rows, 2)
    row = IDS.tolist().index(column(rows, "application_id")[2])
    reasons = user.find("Both models' reasons")
    names = [words.partition(" = ")[0] for words in column(reasons, "Column")]
    theirs = retraining.old_and_new()[1].predict(
        retraining.categorical(FRAME.iloc[[row]]), pred_contrib=True
    )[0]
    shown = dict(zip(names, column(reasons, "New"), strict=True))
    np.testing.assert_allclose(
        [float(shown[name]) for name in [*retraining.NEW_COLUMNS, "Base"]], theirs, atol=6e-4
    )
    assert shown["phone_digits"] == ""

    click_cell(user, reasons, names.index("age"), 2)
    other = User(windows.open[1])
    other.wait()
    there = other.document.inspection
    assert (other.workspace.name, there.source_row) == ("retrained.txt", row)
    assert there.selection.forest.feature[there.selection.node] == retraining.NEW_COLUMNS.index("age")
    user.type("Cut-off", "0.3")
    user.click_row(rows, 0)
    user.click("Open in new")
    other.wait()
    assert other.document.scoring.score.cutoff == 0.3
    assert (len(windows.open), IDS[there.source_row]) == (2, column(rows, "application_id")[0])

    user.choose("Column of the curves", "debt_ratio")
    plot = user.find("Both models' curves")
    QTest.mouseClick(plot, LEFT, pos=plot.place_of(0, 3).toPoint())
    user.click("Open its split")
    here = user.document.inspection.selection
    assert user.document.navigation.page is Page.INSPECT
    assert here.forest.feature[here.node] == retraining.OLD_COLUMNS.index("debt_ratio")


def test_a_click_on_a_dot_picks_its_row(comparing):
    old, new = retraining.library_scores(FRAME)
    row, item = int((old - new).argmax()), comparing.find("Score against score").item
    view = item.getViewWidget()
    place = view.mapFromScene(item.getViewBox().mapViewToScene(QPointF(old[row], new[row])))
    QTest.mouseClick(view.viewport(), LEFT, pos=place)
    comparing.wait()
    assert comparing.document.inspection.source_row == row


def test_what_cannot_be_compared_says_why_and_what_to_do(comparing, files, tmp_path):
    user = comparing
    user.drop(RENTS.model)
    assert "rents.txt cannot read applications.csv" in user.words()
    assert user.find("Rows that changed") is None
    assert "area_m2" in column(user.find("What changed in the inputs"), "Column")

    FRAME.iloc[::-1].to_csv(files[2], index=False, lineterminator="\r\n")
    user.drop(files[1])
    assert "applications.csv has changed since it was loaded" in user.words()
    user.click("Load it again")
    assert listed(user) == sorted(IDS[np.concatenate(crossing(0.5))])

    user.document.workspace.set_rows(None, None)
    user.wait()
    assert "utilisation added; phone_digits removed" in user.words()
    assert user.find("Load data…")


def test_the_example_and_classes_that_the_user_has_to_match(user, tmp_path):
    user.drop(CHURN.model, CHURN.data)
    user.tab("Compare")
    user.click("Compare with churn-retrained.pkl")
    by_name = user.document.comparing.found.crossed
    assert "probability of stays" in user.words()

    pickle.loads(CHURN.retrained.read_bytes()).booster_.save_model(tmp_path / "booster.txt")
    user.keys("Ctrl+Shift+M")
    user.name_file(tmp_path / "booster.txt")
    assert "Which class is which?" in user.words()
    user.click("Match the classes…")
    user.choose("Its name there", "1")
    user.click("OK")
    user.choose("Class of interest", "cancels")
    np.testing.assert_array_equal(user.document.comparing.found.crossed, by_name)
    assert "probability of cancels" in user.words()


def test_a_cancelled_comparison_can_be_started_again(comparing):
    user = comparing
    user.click("Swap", wait=False)
    user.document.cancel()
    user.wait()
    assert "The comparison was cancelled" in user.words()
    user.click("Compare")
    assert listed(user) == sorted(IDS[np.concatenate(crossing(0.5))])
