"""`tensorwood verify`, with the reference libraries in real child processes."""

import json
import shlex

import numpy as np
import pytest
import xgboost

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

    assert main([*shlex.split(report.command)[1:], "--json"]) == 0
    assert repr(Report.from_json(capsys.readouterr().out).checks) == repr(report.checks)


def test_a_wrong_conversion_exits_1_and_says_where(folder, capsys):
    model = load("the model.txt")
    forest = model.ensembles[0].forest
    flipped = forest.missing_left ^ (np.arange(forest.n_nodes) == forest.roots[2])
    convert(with_forest(model, missing_left=flipped)).save("wrong.onnx")

    assert main(["verify", "the model.txt", "wrong.onnx", "--device", "cpu"]) == 1
    assert "the missing-value rule at node 0 of tree 2" in capsys.readouterr().out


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
