import io
import json
import re
import shutil
import sys

import lightgbm
import numpy as np
import onnx
import onnx.parser
import pandas as pd
import pytest

from tensorwood.cli import console
from tensorwood.data import sheet
from tensorwood.model.columns import row_count
from tensorwood.serving import scoring
from tensorwood.serving.engine import Engine
from tests.support.commands import CHURN, ENERGY, LOANS, RENTS
from tests.support.gpu import webgpu


@pytest.fixture
def predict(tensorwood):
    def run(model, data, *options):
        status, out, err = tensorwood("predict", model, "--data", data, *options)
        assert status == 0, err
        return pd.read_csv(io.StringIO(out)), err

    return run


def test_every_engine_and_the_converted_file_give_the_librarys_predictions(tensorwood, predict, tmp_path):
    table = pd.read_csv(RENTS.data, dtype={"district": "category", "condition": "category"})
    expected = lightgbm.Booster(model_file=RENTS.model).predict(table.drop(columns=["listing", "rent"]))
    tensorwood("convert", RENTS.model, "-o", converted := tmp_path / "rents.onnx")
    for model, engine in [
        (RENTS.model, "auto"),
        (RENTS.model, "library"),
        (converted, "auto"),
        (converted, "numpy"),
    ]:
        result, err = predict(model, RENTS.data, "--engine", engine)
        assert list(result) == ["listing", "rent", "prediction"]
        assert result["listing"].equals(table["listing"])
        np.testing.assert_allclose(result["prediction"], expected, rtol=1e-5)
        assert "matched by name" in err


def test_columns_are_named_by_class_and_never_lose_one_of_the_users(tensorwood, predict, tmp_path):
    data = tmp_path / "loans.csv"
    data.write_text(LOANS.data.read_text().replace("decision", "label", 1))
    tensorwood("convert", LOANS.model, "-o", converted := tmp_path / "loans.onnx")
    source, _ = predict(LOANS.model, data)
    assert list(source) == [
        "applicant",
        "label (data)",
        "label",
        "probabilities_approve",
        "probabilities_decline",
    ]
    assert ((source["probabilities_decline"] > 0.5) == (source["label"] == "decline")).all()
    pd.testing.assert_frame_equal(predict(converted, data)[0], source, atol=1e-5)
    assert list(predict(ENERGY.model, ENERGY.data)[0])[-3:] == [f"prediction[{at}]" for at in range(3)]


def test_an_output_file_holds_the_same_csv_and_never_replaces_an_input(tensorwood, tmp_path):
    data = shutil.copy(RENTS.data, tmp_path)
    command = ["predict", RENTS.model, "--data", data]
    assert tensorwood(*command, "-o", tmp_path / "out.csv")[:2] == (0, "")
    assert (tmp_path / "out.csv").read_text() == tensorwood(*command)[1]
    assert tensorwood(*command, "-o", data)[0] == 2
    assert (tmp_path / "rents.csv").read_bytes() == RENTS.data.read_bytes()


@pytest.mark.parametrize(
    ("example", "options", "words"),
    [
        (RENTS, ["--engine", "onnxruntime"], "Convert it"),
        (RENTS, ["--device", "cuda"], "Convert it"),
        (LOANS, ["--engine", "numpy", "--device", "webgpu"], "only on the CPU"),
    ],
)
def test_an_engine_that_cannot_do_it_is_refused_not_swapped(tensorwood, example, options, words):
    status, out, err = tensorwood("predict", example.model, "--data", example.data, *options)
    assert (status, out) == (2, "")
    assert words in err


def test_a_tree_operator_on_a_gpu_is_reported_as_the_cpus_work(predict):
    webgpu()
    _, err = predict(LOANS.model, LOANS.data, "--device", "webgpu")
    assert "fell back to the CPU (TreeEnsembleClassifier" in err


@pytest.fixture
def long_tables(monkeypatch):
    """A few rows make many chunks, and enough to convert for. It lists the rows that the graph is given."""
    monkeypatch.setattr(sheet, "BLOCK_CELLS", 0)
    monkeypatch.setattr(sheet, "FEWEST_BLOCK_ROWS", 100)
    monkeypatch.setattr(scoring, "converting_pays", lambda *_: True)
    run, counts = Engine.run, []
    monkeypatch.setattr(
        Engine, "run", lambda self, feeds: counts.append(row_count(feeds)) or run(self, feeds)
    )
    return counts


def test_a_partitioned_folder_gives_the_librarys_float64_answers_as_parquet(
    tensorwood, long_tables, tmp_path
):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"at": 1.7e9 + 300 * rng.random(900), "town": rng.choice(["Bath", "Ely", "Rye"], 900)}
    )
    target = np.sin(frame["at"] / 9) + (frame["town"] == "Ely")
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(frame.astype({"town": "category"}), target), 9)
    booster.save_model(model := tmp_path / "model.txt")
    frame = frame.assign(id=2**60 + frame.index, day=pd.Timestamp("2024-03-01", tz="UTC"), note="=1")
    frame.to_parquet(data := tmp_path / "rows", partition_cols=["town"])
    frame = pd.read_parquet(data)

    assert tensorwood("predict", model, "--data", data, "-o", tmp_path / "out.parquet")[:2] == (0, "")

    result = pd.read_parquet(tmp_path / "out.parquet")
    np.testing.assert_allclose(result.pop("prediction"), booster.predict(frame[["at", "town"]]), atol=1e-13)
    pd.testing.assert_frame_equal(result, frame[["id", "day", "note"]])
    assert max(long_tables) <= 100
    assert sum(long_tables) == 901
    tensorwood("convert", model, "-o", converted := tmp_path / "model.onnx", "--input-type", "float64")
    report = json.loads(
        tensorwood("verify", model, converted, "--data", data / "*/*", "--json", "--device=cpu")[1]
    )
    assert report["equivalent"]
    assert len(report["data"]["sha256"]) == 64


@pytest.mark.parametrize("example", [ENERGY, CHURN], ids=["XGBoost", "pipeline"])
def test_the_graph_and_the_interpreter_write_the_same_table(predict, long_tables, example):
    by_graph, by_interpreter = (
        predict(example.model, example.data, "--engine", e) for e in ("auto", "numpy")
    )
    assert sum(long_tables) == len(by_graph[0]) + 1
    pd.testing.assert_frame_equal(by_graph[0], by_interpreter[0], rtol=1e-12, atol=1e-14)
    assert by_graph[1] == by_interpreter[1]


@pytest.mark.parametrize("name", [None, "out.csv", "out.parquet"])
def test_a_fault_in_the_last_row_leaves_no_output(tensorwood, long_tables, tmp_path, name):
    lines = RENTS.data.read_text().splitlines()
    (data := tmp_path / "rows.csv").write_text("\n".join([lines[0], *lines[1:] * 30, "1,2"]))
    status, out, err = tensorwood(
        "predict", RENTS.model, "--data", data, *(["-o", tmp_path / name] if name else [])
    )
    assert (status, out, [*tmp_path.iterdir()]) == (2, "", [data])
    assert "has fewer cells" in err
    assert len(long_tables) > 2


def test_starting_again_prints_each_row_once(predict, long_tables, tmp_path):
    lines = RENTS.data.read_text().splitlines()
    rows = [lines[0], *lines[1:] * 30]
    (data := tmp_path / "rows.csv").write_text(",\n".join(rows) + ",a remark\n")
    result, _ = predict(RENTS.model, data)
    assert len(result) == len(rows) - 1 < sum(long_tables) - 100
    assert result.iloc[-1, -2] == "a remark"


def test_progress_shows_on_a_terminal_only(tensorwood, long_tables, monkeypatch):
    command = ["predict", RENTS.model, "--data", RENTS.data]
    assert "\r" not in tensorwood(*command)[2]
    monkeypatch.setattr(console, "_REDRAW_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.search(r"\r *\d+% Scoring: [\d,]+ rows read", tensorwood(*command)[2])


def test_nodes_that_look_at_the_whole_batch_get_the_whole_table(predict, long_tables, tmp_path):
    graph = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17]> centre (float[N, 1] x) => (float[N, 1] y) {
            mean = ReduceMean<axes = [0]>(x)
            y = Sub(x, mean) }"""
    )
    onnx.save(graph, tmp_path / "centre.onnx")
    (tmp_path / "rows.csv").write_text("id,f0\n" + "".join(f"r{row},{row % 7 + row}\n" for row in range(400)))
    values = np.arange(400) % 7 + np.arange(400)
    np.testing.assert_allclose(
        predict(tmp_path / "centre.onnx", tmp_path / "rows.csv")[0]["y"], values - values.mean(), atol=1e-3
    )


def test_a_pattern_that_the_shell_expanded_is_explained(tensorwood):
    status, _, err = tensorwood("predict", RENTS.model, "--data", RENTS.data, LOANS.data)
    assert (status, "a pattern in quotes" in err) == (2, True)
