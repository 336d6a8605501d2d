import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node as node

from tensorwood import convert
from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.model.head import Head, Labels, Link
from tensorwood.runtime.interpreter import interpret
from tests.support import onnx_graphs as graphs
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.onnx_graphs import ROWS, host
from tests.support.onnx_trees import FLOAT, assert_same, graph_of, opened, run, stump, value

TEXT = np.array([["red fox, red hen"], [""], ["a é_b"]], object)


def test_a_library_model_has_the_outputs_of_its_converted_graph():
    forest = random_forest(0, outputs=3, head=Head((Link.SOFTMAX,), Labels(("a", "b", "long"))))
    feeds, graph = (
        {"features": edge_rows(forest, 50)},
        convert(model_of(forest), target="cpu", chunk_rows=16).graph,
    )
    expected, found = run(graph, feeds), interpret(model_of(forest), feeds)
    assert_same(found | {"probabilities": found["probabilities"].astype(np.float32)}, expected, 1e-6)
    assert_same(interpret(opened(graph), feeds), expected, 1e-6)


def test_a_model_of_one_row_at_a_time_is_run_that_way():
    graph = graphs.if_graph(shape=(1, 2))
    expected = np.vstack([run(graph, {"x": row[None]})["y"] for row in ROWS])
    assert_same(interpret(opened(graph), {"x": ROWS}), {"y": expected})


@pytest.mark.parametrize(
    "settings",
    [
        {"separators": [",", " "], "mark": 0, "mincharnum": 1},
        {"separators": [""], "mark": 1, "mincharnum": 1},
        {"tokenexp": r"\w+", "mark": 1, "mincharnum": 2},
    ],
)
def test_the_tokenizer_of_text_pipelines(settings):
    nodes = [node("Tokenizer", ["x"], ["y"], domain="com.microsoft", pad_value="#", **settings)]
    graph = graph_of(nodes, *([value(name, TensorProto.STRING, None)] for name in "xy"))
    graph.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    assert_same(interpret(opened(graph), {"x": TEXT}), run(graph, {"x": TEXT}))


def test_numbers_become_text_as_in_onnxruntime():
    feeds = {"x": np.array([[1, 0.1], [np.nan, -np.inf], [1e10, -0.0]], np.float32)}
    nodes = [node("Cast", ["x"], ["y"], to=TensorProto.STRING)]
    graph = graph_of(nodes, [value("x", FLOAT, None)], [value("y", TensorProto.STRING, None)])
    assert_same(interpret(opened(graph), feeds), run(graph, feeds))


def test_an_operator_that_it_lacks_is_named():
    graph = host([stump("x", ["a"]), node("QuickGelu", ["a"], ["y"], domain="com.microsoft")])
    graph.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    with pytest.raises(ModelError, match="does not have the operator QuickGelu"):
        interpret(opened(graph), {"x": ROWS})


def test_an_endless_loop_is_stopped(monkeypatch):
    monkeypatch.setattr(limits, "LOOP_TURNS", replace(limits.LOOP_TURNS, most=20))
    with pytest.raises(ModelError, match="turns of its loops"):
        interpret(opened(graphs.loop_graph(2**62)), {"x": ROWS})


def test_it_runs_without_onnxruntime(tmp_path):
    onnx.save(graphs.loop_graph(), tmp_path / "model.onnx")
    (tmp_path / "rows.csv").write_text("a,b\n0,1\n0.75,-1\n")
    script = (
        "import sys; sys.modules['onnxruntime'] = None; from tensorwood.cli import main; sys.exit(main())"
    )
    arguments = ["predict", "model.onnx", "--data", "rows.csv", "--engine", "numpy"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert [float(line.split(",")[-1]) for line in done.stdout.splitlines()[1:]] == [5, 7]
