"""Two models open at once: nothing that happens to one touches the other."""

import gc
import shutil
import threading
import weakref
from pathlib import Path

import onnx
import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from tensorwood.base import child
from tensorwood_gui.document import Document
from tensorwood_gui.flows.state import BENCH, CONVERT, VERIFY
from tensorwood_gui.state.queue import Stage
from tensorwood_gui.workers import Workers
from tensorwood_resources import examples
from tests.support.onnx_trees import alone, stump
from tests.support.window import User, wait_until

RENTS = examples()[1]


@pytest.fixture
def children(monkeypatch):
    """The processes that are started during the test."""
    started, start = [], child.subprocess.Popen

    def record(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(child.subprocess, "Popen", record)
    return started


def at(window):
    window.document.workspace.set_device("cpu")
    window.resize(1366, 700)
    (user := User(window)).wait()
    return user


def small_model(path):
    onnx.save(alone(stump()), path)
    return path


def test_two_models_convert_and_verify_at_once_and_quitting_asks_about_each(
    windows, children, loans, tmp_path
):
    threads = set(threading.enumerate())
    one = at(windows.new(loans))
    one.keys("Ctrl+Shift+N")
    one.name_file(RENTS.model)
    other = at(windows.open[1])
    other.drop(RENTS.data)
    assert [user.workspace.name for user in (one, other)] == ["loans.onnx", "rents.txt"]

    for command, job in (("convert", CONVERT), ("verify", VERIFY)):
        # With no turn of the event loop between the two, so that neither can end first.
        for user in (one, other):
            user.window.commands[command].trigger()
        assert one.document.jobs.running(job) and other.document.jobs.running(job)
        wait_until(lambda: one.workspace.converted and other.workspace.converted)
    for user in (one, other):
        user.wait()
        report = user.workspace.checked.report
        assert report.equivalent
        assert report.source.sha256 == user.workspace.model.sha256
        assert Path(report.data.path) == user.workspace.data_path
        assert user.document.inspection.conversion is user.workspace.converted.conversion

    # Neither may save over what the other reads.
    other.click("Save")
    other.name_file(loans[0])
    assert "is a file that is being read" in other.words()
    assert one.document.notices.current is None

    one.keys("Ctrl+Q")
    assert "Save the conversion of loans.onnx?" in one.words()
    one.click("Save…")
    one.name_file(tmp_path / "loans.tensor.onnx")
    assert (tmp_path / "loans.tensor.onnx").exists()
    assert "Save the conversion of rents.txt?" in other.words()
    other.click("Cancel")
    assert windows.open == [other.window]

    other.click("Benchmark", wait=False)
    other.keys("Ctrl+Q", wait=False)
    other.click("Discard")
    assert windows.open == []
    assert len(children) >= 2 and all(process.poll() is not None for process in children)
    assert set(threading.enumerate()) <= threads


def test_a_cancel_a_failure_and_a_close_stay_in_their_window(user, windows, loans, tmp_path):
    user.drop(loans[0])
    user.keys("Ctrl+N")
    other = at(windows.open[1])
    assert "Drop a model here" in other.words()
    other.drop(RENTS.model)
    other.choose("Strategy", "gemm")
    assert user.workspace.options.strategy == "auto"

    user.click("Benchmark", wait=False)
    assert other.find("Progress") is None
    for command in ("convert", "cancel"):
        other.window.commands[command].trigger()
    other.wait()
    assert other.workspace.converted is None
    (tmp_path / "bad.json").write_text("{")
    other.drop(tmp_path / "bad.json")
    assert "bad.json could not be opened" in other.words()
    assert "bad.json" not in user.words()

    model = weakref.ref(other.workspace.model)
    for command in ("convert", "close window"):
        other.window.commands[command].trigger()
    assert windows.open == [user.window]
    assert user.document.jobs.running(BENCH) or user.workspace.benchmark is not None
    assert user.document.notices.current is None

    # A closed window's model does not stay in memory.
    user.keys("Esc")
    del other
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert model() is None


def test_the_queue_outlives_the_window_that_filled_it(user, windows, tmp_path):
    other = at(windows.new([]))
    other.drop(*(small_model(tmp_path / name) for name in ("a.onnx", "b.onnx")), wait=False)
    queue = windows.shared.queue
    wait_until(lambda: queue.entries)
    user.keys("Esc", wait=False)
    assert other.window.close()
    user.wait()
    assert len(queue.at(Stage.EQUIVALENT)) == 2
    user.tab("Queue")
    assert "2 files: 2 equivalent" in user.words()
    assert not user.window.close()
    assert "Save 2 conversions from the queue?" in user.words()


def test_a_document_needs_no_window(user, windows, loans, tmp_path):
    user.drop(loans[0])
    second = Document(windows.shared, user.document.ask, Workers(warm=False))
    second.workspace.set_device("cpu")
    second.opening.files([Path(shutil.copy(RENTS.model, tmp_path)), RENTS.data])
    wait_until(lambda: second.workspace.rows is not None)
    second.converting.convert()
    wait_until(lambda: second.workspace.checked is not None and second.jobs.idle)
    assert second.workspace.checked.report.equivalent
    assert second.inspection.selection.forest is second.workspace.model.ensembles[0].forest
    second.close()
    assert (user.workspace.name, user.workspace.converted) == ("loans.onnx", None)
