"""The table, the row, the edits and the choices of score outlast the model and the window."""

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tensorwood_gui.state.settings import Settings
from tests.support.credit import FEATURES, applications, booster, credit_files
from tests.support.window import column


@pytest.fixture
def working(user, tmp_path):
    """On applicant A-107, whose income is edited, with a cut-off of 20%."""
    user.drop(*credit_files(tmp_path))
    user.type("Find a row", " a-107")
    user.type("Cut-off", "20%")
    user.document.inspection.edit(0, 9_000)
    return user


def assert_in_place(user, rounds=12):
    picked = user.document.inspection.picked
    assert picked.title.startswith("applicant A-107") and picked.edits == {0: (9_000, None)}
    risk = booster(rounds=rounds).predict(applications()[FEATURES].iloc[[7]].assign(income=9_000))[0]
    pane = user.find("Score pane")
    assert pane.result.text() == f"{risk:.3g}" and pane.side.text().endswith("cut-off of 0.2")


def test_they_go_on_to_the_next_model_and_are_set_aside_aloud_for_one_that_differs(working, tmp_path, loans):
    user = working
    user.drop(credit_files(tmp_path, rounds=5)[0])
    assert_in_place(user, rounds=5)
    user.drop(loans[0])
    assert user.workspace.rows is None
    assert "Your edits to 1 row of applications.csv were set aside" in user.words()
    user.click("Go back")
    assert_in_place(user, rounds=5)


def test_the_start_page_reopens_them_though_the_rows_have_moved(working, tmp_path):
    user, table = working, working.workspace.data_path
    user.keys("Ctrl+W")
    assert Settings(tmp_path / "settings" / "settings.json").now.recent[0].edited[0].id == "A-107"
    recent = user.find("Recent work")
    assert column(recent, "Where you left off") == ["A-107, 1 edited row, cut-off 0.2"]
    pd.read_csv(table)[::-1].to_csv(table, index=False)
    user.click_row(recent, 0)
    assert_in_place(user)
    user.keys("Ctrl+W")
    pd.read_csv(table).query("applicant != 'A-107'").to_csv(table, index=False)
    user.click_row(recent, 0)
    assert "1 edit could not be kept" in user.words()


def test_names_and_the_cut_off_reach_the_check(working):
    user = working
    user.click("Names…")
    QTest.keyClicks(user.find("class 0"), "repaid")
    user.press(Qt.Key.Key_Return)
    user.choose("Class of interest", "repaid")
    assert user.find("Cut-off").text() == "0.8"
    assert "probability of repaid" in user.words()
    for typed in ("half", "nan", "1.5"):
        user.type("Cut-off", typed)
        assert user.find("Cut-off").text() == "0.8"
    user.click("Verify")
    assert "Decisions flipped at 0.2" in user.find("Details of the check").toPlainText()
    user.type("Find a row", "A-9")
    assert "No row has the applicant “A-9”" in user.window.status.currentMessage()


def test_the_rows_keys_work_on_the_explain_tab(working):
    user, inspection = working, working.document.inspection
    user.tab("Explain")
    user.window.pages.tabs.setFocus()
    user.keys("Alt+Down")
    assert user.find("Find a row").text() == "A-108"
    user.keys("Alt+Up")
    assert inspection.picked.edits
    user.keys("Ctrl+Z")
    assert not inspection.edits


def test_the_table_is_exported_as_parquet_and_never_over_its_own_file(working, tmp_path):
    user, table = working, working.workspace.data_path
    before = table.read_bytes()
    user.keys("Ctrl+T")
    for path in (table, tmp_path / "scored.parquet"):
        user.click("Export the rows on show, with scores…")
        user.name_file(path)
    assert table.read_bytes() == before
    saved = pd.read_parquet(tmp_path / "scored.parquet")
    assert (saved.income[7], saved.region.tolist()) == (9_000, applications().region.tolist())
