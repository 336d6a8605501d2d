"""`tensorwood verify`, with the reference libraries in real child processes."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import xgboost

import tensorwood_resources
from tensorwood import convert
from tensorwood.cli import main
from tensorwood.formats.load import load
from tensorwood.verification.report.record import Report
from tests.support.boosters import saved, train_lightgbm, training_data
from tests.support.verifying import with_forest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    booster, X = train_lightgbm("binary", 5, objective="binary"), training_data()[0]
    (tmp_path / "the model.txt").write_bytes(saved(booster))
    convert(load("the model.txt")).save("right.onnx")
    table = np.column_stack([booster.predict(X), X])
    np.savetxt("rows.csv", table, "%.9g", ";", header="Served;a;b;c;d", comments="")
    return tmp_path


def test_a_right_conversion_exits_0_with_reports_whose_command_repeats_it(folder, capsys):
    options = ["--data", "rows.csv", "--reference-column", "served", "--cutoff", "0.3", "--device", "cpu"]
    assert (
        main(["verify", "the model.txt", "right.onnx", *options, "--report", "r.html", "--report", "r.json"])
        == 0
    )
    text = capsys.readouterr().out
    report = Report.open("r.json")
    assert text.startswith("Equivalent: the converted graph agrees with LightGBM")
    assert "Decisions flipped at 0.3" in text
    assert report.data.sha256 in (folder / "r.html").read_text(encoding="utf-8")

    words = shlex.split(report.command.replace("\\", "/"))  # Windows's paths
    assert main([*words[1:], "--json"]) == 0
    assert repr(Report.from_json(capsys.readouterr().out).checks) == repr(report.checks)


def test_a_wrong_conversion_exits_1_and_says_where(folder, capsys):
    model = load("the model.txt")
    forest = model.ensembles[0].forest
    flipped = forest.missing_left ^ (np.arange(forest.n_nodes) == forest.roots[2])
    convert(with_forest(model, missing_left=flipped)).save("wrong.onnx")

    assert main(["verify", "the model.txt", "wrong.onnx", "--device", "cpu"]) == 1
    assert "the missing-value rule at node 0 of tree 2" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["right.onnx", "the model.txt"], "original model first"),
        (["the model.txt", "rows.csv"], "not an ONNX file"),
        (["the model.txt", "absent.onnx"], "absent.onnx"),
        (["the model.txt", "right.onnx", "--report", "right.onnx"], "being read"),
        (["the model.txt", "right.onnx", "--report", "no/r.html"], "no folder"),
        (["the model.txt", "right.onnx", "--reference-column", "served"], "--data"),
    ],
)
def test_a_refusal_exits_2_and_writes_nothing(folder, capsys, arguments, cause):
    assert main(["verify", *arguments, "--report", "r.json"]) == 2
    out, error = capsys.readouterr()
    assert cause in error
    assert not out
    assert not (folder / "r.json").exists()


def test_a_file_converted_with_all_trees_is_checked_against_all_of_them(folder, capsys):
    X, y = training_data()
    stopped = xgboost.XGBRegressor(n_estimators=30, early_stopping_rounds=3, n_jobs=1)
    stopped.fit(X, y, eval_set=[(X, -y)], verbose=False).save_model("stopped.json")
    assert main(["convert", "stopped.json", "--all-trees", "-o", "all.onnx"]) == 0
    capsys.readouterr()

    assert main(["verify", "stopped.json", "all.onnx", "--device", "cpu", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["command"].endswith("--all-trees")


def test_a_redacted_report_holds_none_of_the_datas_cells(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    source = tensorwood_resources.path("example_files/rents.txt")
    model = load(source)
    forest = model.ensembles[0].forest
    convert(with_forest(model, threshold=forest.threshold + 30 * (forest.rule == 0))).save("wrong.onnx")
    header = "id,area_m2,rooms,district,condition,year_built,minutes_to_metro,served"
    cells = ["Ms Secret", "61.234375", "Hiddenville", "17.828125", "4321.5"]
    Path("rows.csv").write_text(f"{header}\n" + "{},{},2,{},good,1990,{},{}\n".format(*cells))
    command = ["verify", str(source), "wrong.onnx", "--data", "rows.csv", "--reference-column", "served"]
    command += ["--device", "cpu", "--report", "r.html", "--report", "r.json"]

    assert main([*command, "--prepared-by", "Ana", "--comment", "For the audit"]) == 1
    whole = Report.open("r.json")
    assert (whole.prepared_by, whole.comment) == ("Ana", "For the audit")
    assert all(cell in Path("r.json").read_text() for cell in cells)
    assert (whole.inputs[2].name, whole.inputs[2].dtype) == ("district", "float32")
    assert "0 = centre; 1 = east" in Path("r.html").read_text(encoding="utf-8")
    capsys.readouterr()

    assert main([*command, "--redact"]) == 1
    written = capsys.readouterr().out + "".join(
        Path(name).read_text("utf-8") for name in ("r.html", "r.json")
    )
    assert [cell for cell in cells if cell[:6] in written] == []
    assert Report.open("r.json").checks[0].faulty_rows == whole.checks[0].faulty_rows == 1
