import csv
import dataclasses

import numpy as np
import onnx
import pytest
from PySide6.QtCore import Qt

from tensorwood.data.match import load_rows
from tensorwood.formats.load import load
from tensorwood.verification.report.record import Report
from tensorwood.verification.verify import verify
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Tone
from tensorwood_resources import examples
from tests.support.onnx_trees import run
from tests.support.window import column, faulty_export

TABLE = "Rows that differ most"


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    example = examples()[0]
    model, export = (
        load(example.model),
        faulty_export(example.model, tmp_path_factory.mktemp("x") / "export.onnx"),
    )
    return verify(model, export, rows=load_rows(example.data, model), device="cpu")


def test_finding_where_a_wrong_export_differs(user, loans, failed, tmp_path):
    user.drop(*loans)
    user.tab("Verify")
    user.type("Cut-off", "0,5")
    user.choose("What to check", "another ONNX file")
    user.name_file(faulty_export(loans[0], tmp_path / "export.onnx"))
    assert "Not equivalent" in user.words()
    assert "loans.onnx against export.onnx" in user.words()
    assert "Decisions flipped at 0.5" in user.find("Details of the check").toPlainText()
    assert user.workspace.converted is None

    table = user.find(TABLE)
    user.click_header(table, 0)
    numbers = [int(number) for number in column(table, "Row")]
    assert numbers == sorted(numbers)
    user.click("Export the rows that differ most")
    user.name_file(tmp_path / "worst.csv")
    with (tmp_path / "worst.csv").open(encoding="utf-8-sig") as stream:
        assert [int(row["row"]) for row in csv.DictReader(stream)] == numbers

    user.click_row(table, next(i for i, where in enumerate(column(table, "Where")) if where))
    assert user.document.navigation.page is Page.INSPECT
    selection = user.document.inspection.selection
    assert (selection.tree, selection.node) == (0, 0)
    assert selection.divergence.reference[1] != selection.divergence.converted[1]
    assert "Likely cause" in user.words()
    user.click("Back to the report")
    assert "Likely cause" not in user.words()

    user.click("Save report…")
    user.click("Save…")
    user.name_file(tmp_path / "report.html")
    assert "Not equivalent" in (tmp_path / "report.html").read_text()

    # That verdict is the export's: it neither stays on show for a conversion nor counts against one.
    user.choose("What to check", "this conversion")
    assert "Not equivalent" not in user.words()
    user.click("Convert and verify")
    assert user.workspace.checked.report.equivalent
    assert not user.workspace.converted.failure

    # Nor does the conversion's verdict stand above the export's wrong path.
    failed.save(tmp_path / "failed.json")
    user.drop(tmp_path / "failed.json")
    user.click_row(user.find(TABLE), 0)
    assert user.document.navigation.page is Page.INSPECT
    assert "Equivalent" not in user.words()


def test_a_saved_report_stays_apart_from_the_open_model(user, loans, failed, tmp_path):
    failed.save(tmp_path / "report.json")
    user.drop(tmp_path / "report.json")
    assert failed.verdict in user.words()
    user.click_row(user.find(TABLE), 0)
    assert user.document.navigation.page is Page.REPORT
    assert failed.main_check.worst[0].diagnosis.text in user.words()

    user.drop(examples()[1].model)
    user.tab("Verify")
    assert failed.verdict not in user.words()
    user.tab("Saved report")
    assert "another model than rents.txt" in user.words()
    user.click_row(user.find(TABLE), 0)
    assert user.document.navigation.page is Page.REPORT

    user.drop(loans[0])
    user.tab("Saved report")
    user.find(TABLE).setFocus()
    user.press(Qt.Key.Key_Return)
    assert user.document.inspection.selection.divergence is not None
    user.click("Back to the report")
    user.click("Close report")
    assert user.document.navigation.page is Page.INSPECT


def test_a_report_s_text_stays_text_and_one_without_checks_opens(user, failed, tmp_path):
    odd = dataclasses.replace(failed, checks=(), problems=("<b>输出</b> is missing.",))
    odd.save(tmp_path / "odd.json")
    assert Report.open(tmp_path / "odd.json").checks == ()
    user.drop(tmp_path / "odd.json")
    assert "<b>输出</b> is missing." in user.find("Details of the check").toPlainText()
    assert user.find(TABLE) is None


def test_rows_that_float32_moves_are_mended_in_one_click(user, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    # Seconds since 1970: float32 holds only every 128th.
    times = 1.7e9 + np.arange(400.0)[:, None]
    options = {"verbose": -1, "min_data_in_leaf": 5}
    booster = lightgbm.train(options, lightgbm.Dataset(times, np.arange(400) // 25, feature_name=["at"]), 3)
    booster.save_model(tmp_path / "times.txt")
    (tmp_path / "times.csv").write_text("\n".join(["at", *map(str, times[:, 0])]))
    user.drop(tmp_path / "times.txt")
    user.click("Convert")
    assert user.window.pages.verdict.notice.tone is Tone.WARNING
    for name in ("Verify", "Inspect"):
        user.tab(name)
        assert "float32 cannot tell apart" in user.words()

    user.drop(tmp_path / "times.csv")
    assert user.window.pages.verdict.notice.tone is Tone.BAD
    assert user.find("Convert with float64")
    user.tab("Verify")
    user.click("Convert with float64")
    assert user.workspace.checked.report.equivalent
    assert user.find("Convert with float64") is None
    assert "float32" not in user.words()
    user.click("Save")
    user.name_file(tmp_path / "out.onnx")
    predicted = run(onnx.load(tmp_path / "out.onnx"), {"features": times})["prediction"]
    assert predicted.ravel() == pytest.approx(booster.predict(times), rel=1e-6)


def test_a_report_names_its_outputs_and_inputs_and_is_saved_with_notes(user, loans, failed, tmp_path):
    failed.save(tmp_path / "report.json")
    user.drop(tmp_path / "report.json")
    output = failed.main_check.scatter.output
    assert f"Rows that differ most in “{output}”" in user.words()
    axis = user.find("Converted against reference").item.getAxis("bottom")
    assert output in axis.labelText
    tabs = user.find("Parts of the report")
    # Drawn again over small numbers, it must not show thousandths as wholes.
    axis.setRange(0.2, 0.4)
    tabs.setCurrentIndex(1)
    assert axis.autoSIPrefixScale == 1
    tabs.setCurrentIndex(tabs.count() - 1)
    names = column(user.find("What the converted file takes"), "Column")
    assert names == [each.name for each in failed.inputs] and len(names) > 1

    user.click("Save JSON…")
    user.find("Prepared by").setText("R. <b>Ito</b>")
    user.click("Leave out ids and values")
    user.type("Comment", "For the audit")
    user.name_file(tmp_path / "shared.json")
    shared = Report.open(tmp_path / "shared.json")
    assert (shared.prepared_by, shared.comment) == ("R. <b>Ito</b>", "For the audit")
    assert failed.checks[0].worst and not shared.checks[0].worst
    user.drop(tmp_path / "shared.json")
    assert "R. <b>Ito</b>" in user.find("Details of the check").toPlainText()
    assert "left out of this report" in user.words()
