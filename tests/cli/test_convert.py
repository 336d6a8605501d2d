import numpy as np
import onnx
import pytest

from tensorwood.cli import main
from tensorwood.graph import metadata
from tests.support.onnx_trees import alone, stump
from tests.support.running import run_on_cpu


@pytest.fixture
def source(tmp_path):
    onnx.save(alone(stump()), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def convert(source, *flags, output="out.onnx"):
    return main(["convert", str(source), "-o", str(source.parent / output), *flags])


def test_options_reach_the_file(source):
    assert convert(source, "--strategy", "GEMM", "--target", "cpu", "--chunk-rows", "2", "--leaf-ids") == 0
    graph = onnx.load(source.with_name("out.onnx"))
    record = metadata.read(graph)
    assert (record.strategies, record.target, record.chunk_rows) == (("gemm",), "cpu", 2)
    outputs = run_on_cpu(graph, {"x": np.float32([[0, 0], [1, 0], [0.5, 0]])})
    assert outputs["y"].ravel().tolist() == [1, 2, 1]
    assert outputs["leaf_ids"].ravel().tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("flags", "output", "message"),
    [
        ((), "model.onnx", "another name"),
        ((), "absent/out.onnx", "Cannot save"),
        (("--batch", "9"), "o", "--tune"),
    ],
)
def test_a_refusal_writes_nothing(source, capsys, flags, output, message):
    before = source.read_bytes()
    assert convert(source, *flags, output=output) == 2
    assert message in capsys.readouterr().err
    assert [(path, path.read_bytes()) for path in source.parent.iterdir()] == [(source, before)]


def test_a_graph_without_trees_is_left_alone(source, capsys):
    assert convert(source) == 0
    assert convert(source.with_name("out.onnx"), output="again.onnx") == 2
    assert "no tree ensemble" in capsys.readouterr().err
    assert not source.with_name("again.onnx").exists()
