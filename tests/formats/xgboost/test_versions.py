"""Files written by other versions of XGBoost. `expected.npz` holds rows, and what each writer predicted."""

from pathlib import Path

import numpy as np
import pytest

from tensorwood.cli import main
from tensorwood.formats.load import load
from tests.support.boosters import assert_predicts, load_xgboost

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = dict(np.load(SAMPLES / "expected.npz"))
ROWS = EXPECTED.pop("rows")


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_predicts_what_its_writer_did(name):
    model = load(SAMPLES / name)
    assert model.library_version == name.partition("_")[0]
    assert_predicts(model, ROWS, EXPECTED[name])


@pytest.mark.parametrize("name", ["2.0.3_vec.ubj", "3.1.3_vec.json", "3.4.1_dart.ubj"])
def test_the_command_rescues_files_that_xgboost_3_2_crashes_on_or_misreads(name, tmp_path, capsys):
    assert main(["export-xgboost", str(SAMPLES / name), "-o", str(tmp_path / "out.json")]) == 0
    assert "3 trees" in capsys.readouterr().out
    booster = load_xgboost((tmp_path / "out.json").read_bytes())
    np.testing.assert_allclose(booster.inplace_predict(ROWS, strict_shape=True), EXPECTED[name], atol=2e-6)


@pytest.mark.parametrize(("output", "cause"), [("model.json", "being read"), ("out.ubj", "End it in .json")])
def test_the_command_refuses_a_bad_output_and_writes_nothing(output, cause, tmp_path, capsys):
    content = (SAMPLES / "3.1.3_vec.json").read_bytes()
    (source := tmp_path / "model.json").write_bytes(content)
    assert main(["export-xgboost", str(source), "-o", str(tmp_path / output)]) == 2
    assert cause in capsys.readouterr().err
    assert (list(tmp_path.iterdir()), source.read_bytes()) == ([source], content)
