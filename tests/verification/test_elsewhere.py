"""Signing off a runtime through a folder of test data, and a GPU's full-size chunk."""

import re
import shlex
import shutil
from dataclasses import replace

import joblib
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor, VotingRegressor

import tensorwood
from tensorwood import TensorwoodError
from tensorwood.cli import main
from tensorwood.graph import metadata
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.session import Session
from tensorwood.verification.verify import verify
from tests.support.commands import LOANS, RENTS
from tests.support.forests import model_of, random_forest
from tests.support.gpu import webgpu
from tests.support.verifying import libraries_in_process, with_forest  # noqa: F401

MODEL = model_of(random_forest(4, trees=8))


def tensors(place, role):
    paths = sorted(place.glob(f"{role}_*.pb"))
    return {each.name: numpy_helper.to_array(each).copy() for each in map(onnx.load_tensor, paths)}


def serve(folder, spoil=lambda outputs, inputs: outputs, model="model.onnx"):
    """What a user does with the other runtime."""
    session = onnxruntime.InferenceSession(folder / model, providers=["CPUExecutionProvider"])
    for place in folder.glob("test_data_set_*"):
        inputs = tensors(place, "input")
        for number, values in enumerate(spoil(session.run(None, inputs), inputs)):
            onnx.save_tensor(numpy_helper.from_array(values), place / f"result_{number}.pb")


@pytest.fixture
def written(tmp_path):
    conversion = tensorwood.convert(MODEL, leaf_ids=True, target="gpu")
    assert tensorwood.verify(MODEL, conversion, device="cpu", write_test_data=tmp_path / "sets").equivalent
    return conversion, tmp_path / "sets"


@pytest.mark.parametrize("example", [LOANS, RENTS], ids=["loans", "rents"])
def test_from_the_command_line_with_data(example, tmp_path, capsys):
    tensorwood.convert(example.model).save(converted := tmp_path / "converted.onnx")
    folder = tmp_path / "sets"
    command = ["verify", *map(str, (example.model, converted, "--data", example.data))]
    assert main([*command, "--write-test-data", str(folder)]) == 0
    assert main([*command, "--outputs-from", str(folder)]) == 2
    assert "result_0.pb is missing" in capsys.readouterr().err
    serve(folder)
    assert main([*command, "--outputs-from", str(folder), "--json"]) == 0
    report = tensorwood.Report.from_json(capsys.readouterr().out)
    assert report.verdict.startswith("Equivalent: the converted graph's outputs agree")
    assert report.checks[0].is_data
    assert not any(check.leaf_rows for check in report.checks)
    assert any(
        "leaves that the other runtime reached were not compared" in note for note in report.not_tested
    )
    assert shlex.split(report.command.replace("\\", "/"))[-2:] == ["--outputs-from", folder.as_posix()]
    assert main([*command[:3], "--outputs-from", str(folder)]) == 2
    assert "Give the --data" in capsys.readouterr().err


def test_the_layout_is_onnxs_and_the_expected_outputs_are_the_files(written):
    _, folder = written
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    sets = [folder / f"test_data_set_{number}" for number in range(len(list(folder.iterdir())) - 1)]
    for place in sets:
        expected = tensors(place, "output")
        assert list(expected) == ["prediction", "leaf_ids"]
        for found, wanted in zip(session.run(None, tensors(place, "input")), expected.values(), strict=True):
            np.testing.assert_allclose(found, wanted, atol=1e-6, strict=True)
    assert max(len(tensors(place, "input")["features"]) for place in sets) == 1 << 17


def test_a_runtime_that_misroutes_missing_values_fails(written):
    conversion, folder = written
    forest = MODEL.ensembles[0].forest
    tensorwood.convert(with_forest(MODEL, missing_left=~forest.missing_left), leaf_ids=True).save(
        folder / "bad"
    )
    serve(folder, lambda outputs, _: outputs, "bad")
    report = verify(MODEL, conversion, outputs_from=folder)
    assert not report.equivalent
    assert report.checks[0].faulty_rows


def last_of_a_large_batch(outputs, inputs):
    outputs[0][-1] += 0.01 * (len(outputs[0]) > 100_000)
    return outputs


def wrong_leaf(outputs, inputs):
    outputs[1][0] += 1
    return outputs


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda outputs, _: [outputs[0].astype(np.float16), outputs[1]], "differs from"),
        (last_of_a_large_batch, "on 1 of .* the size of the batch"),
        (wrong_leaf, "names a wrong leaf"),
    ],
)
def test_other_faults_fail(written, spoil, words):
    conversion, folder = written
    serve(folder, spoil)
    assert re.match(f"Not equivalent.*{words}", verify(MODEL, conversion, outputs_from=folder).verdict)


def test_results_that_are_not_for_this_check_are_refused(written):
    conversion, folder = written
    serve(folder)
    assert verify(MODEL, conversion, outputs_from=folder).equivalent

    def refused(words, converted=conversion, **options):
        with pytest.raises(TensorwoodError, match=words):
            verify(MODEL, converted, **{"outputs_from": folder} | options)

    refused("another converted file", tensorwood.convert(MODEL))
    refused("holds no test data", outputs_from=folder.parent)
    refused("give no --device", device="cpu")
    refused("already there", outputs_from=None, write_test_data=folder)
    first = folder / "test_data_set_0"
    shutil.copytree(first, folder / f"test_data_set_{len(list(folder.iterdir())) - 1}")
    refused("is not part of this check")
    shutil.copy(first / "result_1.pb", first / "result_0.pb")
    refused(r"holds int32 of the shape \[7, 8\]")
    (first / "result_0.pb").write_bytes(b"\x93NUMPY")
    refused("Cannot read .* as a tensor")
    shutil.copy(first / "output_0.pb", first / "input_0.pb")
    refused("does not hold the rows")


def test_nothing_is_written_for_a_wrong_file(tmp_path):
    wrong = tensorwood.convert(with_forest(MODEL, base=MODEL.ensembles[0].forest.base + 1))
    assert not verify(MODEL, wrong, device="cpu", write_test_data=tmp_path / "sets").equivalent
    assert not list(tmp_path.iterdir())


def test_every_ensemble_of_several_is_probed_through_the_whole_graph(tmp_path):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    members = [("a", RandomForestRegressor(2, max_depth=3)), ("b", GradientBoostingRegressor(n_estimators=3))]
    joblib.dump(VotingRegressor(members).fit(rows, rows.sum(axis=1)), path := tmp_path / "votes.joblib")
    model = tensorwood.load(path, trust_pickle=True)
    conversion, folder = tensorwood.convert(model), tmp_path / "sets"
    verify(model, conversion, device="cpu", write_test_data=folder)
    serve(folder)
    report = verify(model, conversion, outputs_from=folder)
    assert report.equivalent
    assert report.coverage.reached_leaves == report.coverage.reachable_leaves > 0


def test_only_a_gpu_is_given_a_full_size_chunk(monkeypatch):
    conversion, sizes, run = tensorwood.convert(MODEL, target="gpu"), [], Session.run

    def counting(self, feeds, *args, **options):
        sizes.append(max(map(len, feeds.values())))
        return run(self, feeds, *args, **options)

    monkeypatch.setattr(Session, "run", counting)
    row_bytes = metadata.read(conversion.graph).row_bytes
    for device, full in [(CPU, False), (replace(webgpu(), software=False), True)]:
        report = verify(MODEL, conversion, device=replace(device, working_bytes=5000 * row_bytes))
        assert report.equivalent
        assert (5000 in sizes) == ("full-size chunk" in report.checks[-1].title) == full
