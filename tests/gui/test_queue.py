import csv
import pickle
from pathlib import Path

import numpy as np
import onnx

from tensorwood.conversion.options import ConversionOptions
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.queue import Queue
from tests.support.onnx_trees import alone, run, stump
from tests.support.window import column, wait_until

TABLE = "Models and their verdicts"


def folder_of(tmp_path, *names):
    (folder := tmp_path / "models").mkdir()
    for number, name in enumerate(names):
        onnx.save(alone(stump(weights=(number, 9.0))), folder / name)
    return folder


def test_a_folder_ends_in_a_table_of_verdicts_and_a_bad_file_stops_nothing(user, tmp_path):
    folder = folder_of(tmp_path, "a.onnx", "c.onnx")
    (folder / "=b.json").write_text("{")
    (folder / "d.pkl").write_bytes(pickle.dumps([1]))
    (folder / "rows.csv").write_text("a,b\n1,2\n")
    user.drop(folder)
    table = user.find(TABLE)
    assert column(table, "Model") == ["=b.json", "a.onnx", "c.onnx", "d.pkl"]
    assert column(table, "Result") == ["Not converted", "Equivalent", "Equivalent", "Not converted"]
    assert "4 files: 2 equivalent, 2 not converted" in user.words()

    user.window.close()
    assert "Save 2 conversions from the queue?" in user.words()
    user.click("Cancel")

    (folder / "c.tensor.onnx").write_text("earlier")
    user.click("Save 2 verified models…")
    user.name_file(folder)
    assert "Replace 1 file" in user.words()
    user.click("Replace")
    row = {"x": np.zeros((1, 2), np.float32)}
    assert [run(onnx.load(folder / f"{name}.tensor.onnx"), row)["y"].item() for name in "ac"] == [0, 1]

    user.click("Export table…")
    user.name_file(tmp_path / "verdicts.csv")
    with (tmp_path / "verdicts.csv").open(encoding="utf-8-sig") as stream:
        assert [row["Model"] for row in csv.DictReader(stream)][:2] == ["'=b.json", "a.onnx"]

    user.click_row(table, 2, double=True)
    assert user.workspace.name == "c.onnx"
    user.tab("Queue")
    drafts = user.document.shared.queue.entries[0].draft.parent
    user.click("Close queue")
    assert not drafts.exists()
    assert user.find(TABLE) is None


def test_cancel_stops_the_whole_queue_and_it_can_be_resumed(user, tmp_path):
    folder = folder_of(tmp_path, "a.onnx")
    (folder / "b.txt").write_text("no model")
    user.drop(*sorted(folder.iterdir()), wait=False)
    wait_until(lambda: user.document.shared.queue.entries)
    user.click("Cancel")
    assert column(user.find(TABLE), "Result") == ["Cancelled", "Cancelled"]
    user.click("Resume")
    assert column(user.find(TABLE), "Result") == ["Equivalent", "Not converted"]


def test_a_folder_can_be_converted_again_over_its_own_output(user, tmp_path):
    folder = folder_of(tmp_path, "a.onnx")
    for again in (False, True):
        user.drop(folder)
        user.keys("Ctrl+S")
        user.name_file(folder)
        if again:
            user.click("Replace")
    table = user.find(TABLE)
    assert column(table, "Result") == ["Equivalent", "No trees"]
    assert column(table, "Saved as") == ["a.tensor.onnx", ""]


def test_no_two_conversions_get_one_name():
    queue = Queue()
    paths = ("a/m.json", "a/m.txt", "b/M.json", "a/only.onnx", "a/m.json.ubj")
    queue.add([Path(path) for path in paths], LoadOptions(), ConversionOptions(), "cpu")
    names = [name.removesuffix(".tensor.onnx") for name in queue.names().values()]
    queue.clear()
    assert names == ["m.json", "m.txt", "M.json-2", "only", "m.json-3"]
