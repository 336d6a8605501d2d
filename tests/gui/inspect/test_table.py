"""The data table and the score's pane, against LightGBM's own predictions."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier

from tensorwood.explanation.words import output_names
from tensorwood.formats.load import read
from tests.support.credit import FEATURES, applications, booster, open_credit
from tests.support.inspecting import click_cell, click_title, texts, titles

Key, Modifier = Qt.Key, Qt.KeyboardModifier
FRAME = applications()
RISK = booster().predict(FRAME[FEATURES])


@pytest.fixture
def credit(desk, tmp_path):
    return open_credit(desk, tmp_path)


def filter_by(desk, typed):
    field = desk.page.row.data.filter
    field.setText(typed)
    QTest.keyClick(field, Key.Key_Return)
    desk.settle()


def test_a_filter_follows_the_score_and_a_bad_one_says_why(credit):
    pane = credit.page.row
    filter_by(credit, "score > 0.3 and region = south or north")
    wanted = FRAME.applicant[(RISK > 0.3) & (FRAME.region != "=east")].tolist()
    assert texts(pane.rows, "applicant") == wanted
    assert pane.data.count.text() == f"{len(wanted)} of 300"
    credit.inspection.scoring.set_interest(0)
    credit.settle()
    assert len(pane.rows.items) == ((1 - RISK > 0.3) & (FRAME.region != "=east")).sum()
    filter_by(credit, "incme > 3")
    assert "no column “incme”" in pane.fault.text() and len(pane.rows.items) == 300
    pane.data.filter.clear()
    assert not pane.fault.isVisible()
    click_cell(pane.rows, 0, titles(pane.rows).index("debt"))
    filter_by(credit, pane.data.filters_here()[0])
    assert len(pane.rows.items) == FRAME.debt.isna().sum()


def test_a_block_of_cells_is_copied_with_every_digit_and_no_formula(credit):
    table, line = credit.page.row.rows, int((FRAME.region == "=east").argmax())
    credit.page.row.card.setFixedWidth(700)
    click_cell(table, line, 1)
    QTest.keyClick(table, Key.Key_C, Modifier.ControlModifier)
    credit.settle()
    assert QApplication.clipboard().text() == FRAME.applicant[line]
    for key in [Key.Key_Right] * 4 + [Key.Key_Down] * 2:
        QTest.keyClick(table, key, Modifier.ShiftModifier)
    QTest.keyClick(table, Key.Key_C, Modifier.ControlModifier)
    credit.settle()
    copied = pd.read_csv(io.StringIO(QApplication.clipboard().text()), sep="\t")
    assert list(copied) == ["applicant", "P(class 1)", *FEATURES]
    np.testing.assert_allclose(copied["P(class 1)"], RISK[line : line + 3], rtol=1e-12)
    assert copied.region[0] == "'=east"


def test_the_export_has_the_rows_on_show_with_their_edits_and_scores(credit, export):
    state, table = credit.inspection, credit.page.row.rows
    state.scoring.set_names({"0": "repaid", "1": "bad"})
    state.scoring.set_cutoff(0.2)
    state.pick(3)
    state.edit(0, 9_000)
    state.pick(5)
    filter_by(credit, "income < 50000")
    click_title(table, "P(bad)")
    credit.settle()
    frame = FRAME.copy()
    frame.loc[3, "income"] = 9_000
    frame = frame.assign(risk=booster().predict(frame[FEATURES])).query("income < 50000")
    frame = frame.sort_values("risk", kind="stable")
    saved = pd.read_csv(export(credit.page.row.data.export))
    assert saved.applicant.tolist() == frame.applicant.tolist()
    np.testing.assert_allclose(saved[["P(bad)", "P(repaid)"]], np.c_[frame.risk, 1 - frame.risk], rtol=1e-12)
    np.testing.assert_array_equal(saved[["income", "debt"]], frame[["income", "debt"]])
    assert saved["Above 0.2"].tolist() == np.where(frame.risk > 0.2, "yes", "no").tolist()
    assert saved.income.dtype == np.int64
    assert saved.Edits.dropna().tolist() == [f"income was {FRAME.income[3]:,.0f}"]


def test_a_what_if_speaks_of_one_class_and_of_the_cut_off(credit):
    state, pane, place = credit.inspection, credit.page.score, int(RISK.argmax())
    state.scoring.set_names({"0": "repaid", "1": "default"})
    state.pick(place)
    state.apply({0: (200_000, None), 1: (0.05, None)})
    now = booster().predict(FRAME[FEATURES].iloc[[place]].assign(income=200_000, debt=0.05))[0]
    assert now < 0.5 < RISK[place]
    assert (pane.detail.text(), pane.result.text()) == ("probability of default", f"{now:.3g}")
    assert pane.side.text() == "below the cut-off of 0.5"
    assert pane.effect.text().startswith(f"Down from {RISK[place]:.3g}, across the cut-off.")
    assert pane.others.text() == f"repaid: {1 - now:.3g}  ·  default: {now:.3g}"
    state.scoring.set_cutoff(0.01)
    assert pane.side.text() == "above the cut-off of 0.01" and "across" not in pane.effect.text()


def test_every_class_is_listed_and_the_one_of_interest_holds_from_row_to_row(desk, tmp_path):
    state, pane = open_credit(desk, tmp_path, "grade").inspection, desk.page.score
    shares, names = booster("grade").predict(FRAME[FEATURES]), ["low", "class 1", "high"]
    state.scoring.set_names({"0": "low", "2": "high"})
    desk.settle()
    click_cell(pane.classes, texts(pane.classes).index("high"))
    desk.settle()
    for place in (int(shares[:, 0].argmax()), int(shares[:, 1].argmax())):
        state.pick(place)
        assert dict(zip(texts(pane.classes), texts(pane.classes, 1), strict=True)) == {
            name: f"{share:.3g}" for name, share in zip(names, shares[place], strict=True)
        }
        assert (desk.selection.output, pane.result.text()) == (2, f"{shares[place, 2]:.3g}")
    assert desk.selection.tree == 2
    assert texts(desk.panel.trees, "Output")[:3] == names
    assert titles(desk.page.row.rows)[2:4] == ["P(high)", "Most likely"]


def test_a_wrappers_members_follow_the_class_and_its_score_is_the_whole_models(desk):
    frame = FRAME[["income", "debt"]].fillna(0)
    fitted = CalibratedClassifierCV(RandomForestClassifier(3, max_depth=3, random_state=0), cv=2)
    risk = fitted.fit(frame, FRAME.default).predict_proba(frame)[:, 1]
    desk.open(read(pickle.dumps(fitted)), frame.to_numpy())
    desk.inspection.scoring.set_names({"1": "default"})
    desk.settle()
    assert (desk.selection.output, output_names(desk.selection.ensemble)) == (1, ["class 0", "default"])
    assert desk.page.score.result.text() == f"{risk[0]:.3g}"
    filter_by(desk, "P(default) > 0.3")
    assert desk.page.row.rows.items.tolist() == np.flatnonzero(risk > 0.3).tolist()
