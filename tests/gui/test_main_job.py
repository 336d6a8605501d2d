"""Drop, convert, verify and save; and that neither a verdict nor a conversion goes astray."""

import dataclasses
import hashlib
import json
import shutil

import onnx
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tensorwood import convert, load
from tensorwood.conversion.options import STRATEGIES
from tensorwood.graph import metadata
from tensorwood.runtime.devices import choose
from tensorwood_gui.flows import converting
from tensorwood_gui.flows.state import VERIFY
from tensorwood_gui.state.notices import Tone
from tests.support.gpu import webgpu
from tests.support.window import column, faulty_export, wait_until


def verdict(user):
    notice = user.window.pages.verdict.notice
    return notice.headline if notice else None


def convert_unchecked(user):
    """Quicker than a whole check, for tests that only need something to lose."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(converting.Converting, "_check", lambda self: None)
        user.click("Convert")


def test_drop_convert_verify_save(user, loans, tmp_path):
    user.drop(*loans)
    assert len(user.workspace.rows) == 400
    user.click("Convert")
    assert verdict(user).startswith("Equivalent")
    assert user.window.isWindowModified()
    assert user.document.inspection.placement.nodes

    user.click("Save")
    user.name_file(loans[0])
    assert "is a file that is being read" in user.words()
    assert user.workspace.unsaved

    user.keys("Ctrl+S")
    user.name_file(tmp_path / "out")
    saved = tmp_path / "out.onnx"
    assert not any("TreeEnsemble" in node.op_type for node in onnx.load(saved).graph.node)
    assert "saved as out.onnx" in user.words()
    assert not user.window.isWindowModified()

    user.click("Details")
    user.click("Save JSON…")
    user.click("Save…")
    user.name_file(tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["converted"]["sha256"] == hashlib.sha256(saved.read_bytes()).hexdigest()
    assert str(saved) in report["command"]

    # Other rows take the verdict away at once, and a check on them follows.
    fewer = tmp_path / "fewer.csv"
    fewer.write_text("".join(loans[1].read_text().splitlines(keepends=True)[:21]))
    seen = []
    user.workspace.rows_changed.connect(lambda: seen.append((user.workspace.checked, user.find("Verdict"))))
    user.drop(fewer)
    assert seen == [(None, None)]
    assert user.workspace.checked.report.checks[0].rows == 20

    # So does another model, even under the same name.
    user.drop(loans[0])
    assert verdict(user) is None
    user.tab("Verify")
    assert "Equivalent" not in user.words()


def test_options_reach_the_file(user, loans, tmp_path):
    user.drop(loans[0])
    user.click("Options")
    table = user.find("Strategies")
    assert column(table, "Strategy") == ["auto", *STRATEGIES]
    assert all(size.endswith("B") for size in column(table, "File size")[1:])
    user.click_row(table, 1 + STRATEGIES.index("traversal"))
    user.choose("Target", "Run on a CPU")
    user.click("Portable")
    user.click("Leaf ids")
    chunk = user.find("Chunk rows")
    chunk.selectAll()
    QTest.keyClicks(chunk, "64\t")
    convert_unchecked(user)

    graph = user.workspace.converted.conversion.graph
    recorded = metadata.read(graph)
    assert (recorded.strategies, recorded.target) == (("traversal",), "cpu")
    assert (recorded.portable, recorded.chunk_rows) == (True, 64)
    assert "leaf_ids" in [output.name for output in graph.graph.output]
    user.choose("Strategy", "gemm")
    assert "traversal, for a CPU, portable" in user.words()
    assert "convert again to use the new options" in user.words()


def test_cancelling_a_check_leaves_no_verdict_and_saving_then_asks(user, loans):
    user.drop(loans[0])
    user.click("Convert", wait=False)
    wait_until(lambda: user.document.jobs.running(VERIFY))
    user.keys("Esc")
    assert verdict(user) == "Converted, but not checked."
    assert user.find("Progress") is None
    user.click("Save")
    assert "has not been checked" in user.words()


def test_a_failed_check_is_not_forgotten_and_saving_asks_first(user, loans, tmp_path):
    user.drop(*loans)
    convert_unchecked(user)
    # A faulty conversion: that of another model.
    other = load(faulty_export(loans[0], tmp_path / "other.onnx"))
    converted = user.workspace.converted
    right, converted.conversion = converted.conversion, convert(other)
    user.click("Verify", wait=False)
    user.click("Save", wait=False)
    assert "The check is still running" in user.words()
    user.click("Save anyway…")
    user.name_file(tmp_path / "anyway.onnx")
    assert "has just finished, and failed" in user.words()
    user.click("Cancel")
    assert "Not equivalent" in user.words()
    user.click("Save")
    assert "failed its check" in user.words()
    QTest.keyClick(user.front.focusWidget(), Qt.Key.Key_Return)
    assert user.front is user.window
    assert user.workspace.unsaved

    converted.conversion = right
    user.click("Verify")
    user.tab("Inspect")
    assert user.window.pages.verdict.notice.tone is Tone.WARNING
    user.click("Save")
    assert "failed an earlier check" in user.words()
    assert not (tmp_path / "anyway.onnx").exists()
    user.click("Save anyway…")
    user.name_file(tmp_path / "anyway.onnx")
    assert (tmp_path / "anyway.onnx").exists()


def test_trying_a_reference_column_does_not_count_against_the_conversion(user, loans, tmp_path):
    user.drop(*loans)
    user.tab("Verify")
    # What really became of the applicants is not what the model predicts.
    user.choose("Reference", "column decision")
    user.click("Convert and verify")
    assert not user.workspace.checked.report.equivalent
    assert user.workspace.checked.report.verdict in user.words()
    user.tab("Inspect")
    assert user.window.pages.verdict.notice.tone is Tone.GOOD
    user.click("Save")
    user.name_file(tmp_path / "out.onnx")
    assert (tmp_path / "out.onnx").exists()


def test_an_unsaved_conversion_is_not_lost_silently(user, loans, tmp_path):
    other = shutil.copy(loans[0], tmp_path / "other.onnx")
    user.drop(loans[0])
    convert_unchecked(user)
    for lose in (lambda: user.drop(other), lambda: user.keys("Ctrl+W"), user.window.close):
        lose()
        assert "Save the conversion of loans.onnx?" in user.words()
        user.click("Cancel")
        assert user.workspace.unsaved
        assert user.window.isVisible()

    user.window.close()
    for button in ("Save…", "Save anyway…"):
        user.click(button)
    user.name_file(tmp_path / "missing" / "out.onnx")
    assert "out.onnx was not saved" in user.words()
    assert user.window.isVisible()

    user.drop(other)
    for button in ("Save…", "Save anyway…"):
        user.click(button)
    user.name_file(tmp_path / "kept.onnx")
    assert (tmp_path / "kept.onnx").exists()
    assert (user.workspace.name, user.workspace.converted) == ("other.onnx", None)


def test_opening_another_model_or_closing_in_the_middle_of_a_job(user, loans, tmp_path):
    user.drop(loans[0])
    other = dataclasses.replace(user.workspace.model, path=tmp_path / "other.onnx")
    user.click("Convert", wait=False)
    user.workspace.set_model(other, user.workspace.loading)
    user.wait()
    assert (user.workspace.converted, verdict(user)) == (None, None)

    user.click("Benchmark", wait=False)
    assert user.window.close()
    wait_until(lambda: user.document.jobs.idle)
    assert (user.workspace.benchmark, user.document.notices.current) == (None, None)


def test_a_failing_gpu_offers_the_cpu_and_the_model_survives(user, loans, monkeypatch):
    no_driver = (("VK_ICD_FILENAMES", "gone.json"), ("VK_DRIVER_FILES", "gone.json"))
    broken = dataclasses.replace(webgpu(), environment=no_driver)
    monkeypatch.setattr(converting, "choose", lambda name: broken if name == "webgpu" else choose(name))
    user.drop(loans[0])
    user.choose("Device", "WebGPU")
    user.click("Convert")
    assert "The check could not be made" in user.words()
    assert verdict(user) == "Converted, but not checked."
    user.click("Use the CPU")
    assert user.workspace.checked.report.equivalent
    assert user.find("Device").currentText() == "CPU"
    assert "The check could not be made" not in user.words()
