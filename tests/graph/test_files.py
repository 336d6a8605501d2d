"""Saving, and external data in both directions."""

import os

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.helper import make_node as node

from tensorwood import convert
from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.formats.load import load
from tensorwood.graph import files
from tensorwood.runtime.interpreter import interpret
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.onnx_graphs import ROWS, host
from tests.support.onnx_trees import assert_same, constant, run, stump


def scaled():
    return host([stump("x", ["a"]), node("Mul", ["a", "k"], ["y"])], [constant("k", [3])])


def with_external(folder, **entries):
    """A model in `folder` whose constant is in `k.bin`, unless `entries` say otherwise."""
    graph = scaled()
    tensor = graph.graph.initializer[0]
    folder.mkdir(exist_ok=True)
    (folder / "k.bin").write_bytes(bytes(8) + tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, text in ({"location": "k.bin", "offset": 8} | entries).items():
        tensor.external_data.add(key=key, value=str(text))
    (folder / "model.onnx").write_bytes(graph.SerializeToString())
    return folder / "model.onnx"


def test_external_data_is_folded_in(tmp_path):
    model = load(with_external(tmp_path))
    (tmp_path / "k.bin").unlink()
    for graph in (model.content, convert(model).graph):
        assert_same(run(graph, {"x": ROWS}), run(scaled(), {"x": ROWS}))


@pytest.mark.parametrize("opener", [load, files.open_graph])
@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "../k.bin"}, "outside its own folder"),
        ({"location": "ABSOLUTE"}, "outside its own folder"),
        ({"location": "link.bin"}, "outside its own folder"),
        ({"location": "absent.bin"}, "not beside it"),
        ({"location": "."}, "not beside it"),
        ({"length": 2**50}, "shorter than the model says"),
        ({"offset": -1}, "shorter than the model says"),
        ({"offset": "eight"}, "damaged"),
    ],
)
def test_external_data_comes_only_from_the_models_folder(entries, cause, opener, tmp_path):
    outside = with_external(tmp_path).with_name("k.bin")
    path = with_external(
        tmp_path / "inner", **{key: outside if text == "ABSOLUTE" else text for key, text in entries.items()}
    )
    if entries.get("location") == "link.bin":
        if os.name == "nt":
            pytest.skip("Windows restricts symbolic links.")
        path.with_name("link.bin").symlink_to(outside)
    with pytest.raises(ModelError, match=cause):
        opener(path)


@pytest.fixture
def large(monkeypatch):
    """Two conversions that count as too large for one file, and rows for them."""
    monkeypatch.setattr(files, "ONE_FILE_BYTES", 10_000)
    forests = [random_forest(seed, trees=40, depth=7, stop=0.05) for seed in (0, 1)]
    return *(convert(model_of(each), strategy="traversal").graph for each in forests), {
        "features": edge_rows(forests[0], 50)
    }


def test_a_large_graph_keeps_its_tables_in_a_second_file(large, tmp_path):
    graph, _, feeds = large
    before, path = graph.SerializeToString(), tmp_path / "big.onnx"
    files.save(graph, path)
    assert graph.SerializeToString() == before == files.open_graph(path).SerializeToString()
    assert len(list(tmp_path.iterdir())) == 2
    onnx.checker.check_model(path)
    (found,) = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, feeds)
    np.testing.assert_array_equal(found, run(graph, feeds)["prediction"])
    assert_same(interpret(load(path), feeds), {"prediction": found}, 1e-5)


def test_a_failed_save_leaves_the_earlier_pair_whole(large, tmp_path, monkeypatch):
    earlier, later, _ = large
    path, replacing = tmp_path / "big.onnx", files.replacing
    files.save(earlier, path)
    with monkeypatch.context() as patch:
        patch.setattr(files, "replacing", lambda target: replacing(tmp_path if target == path else target))
        with pytest.raises(TensorwoodError):
            files.save(later, path)
    assert files.open_graph(path) == earlier
    files.save(later, path)
    assert files.open_graph(path) == later
    assert len(list(tmp_path.iterdir())) == 2
