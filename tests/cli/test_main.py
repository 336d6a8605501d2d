import json
import os
import signal
import subprocess
import sys

import lightgbm
import numpy as np
import pytest

from tensorwood import __version__
from tensorwood.cli import COMMANDS, inspect, parser
from tensorwood.runtime.diagnostics import log_path
from tests.support.commands import LOANS, PROGRAM, RENTS, program

MODEL_FLAGS = (
    "model --all-trees --trust-pickle --category-columns --preprocess --trees-only --offset --missing"
)
DATA_FLAGS = "--data --encoding --separator --keep-empty-rows"
FOR_EACH_MODEL = ["--class", "--columns", *MODEL_FLAGS.split()[1:]]
FLAGS = {
    "inspect": f"{MODEL_FLAGS} --json",
    "convert": f"{MODEL_FLAGS} -o --output --strategy --tune --target --portable --input-type --chunk-rows "
    f"--leaf-ids --inputs {DATA_FLAGS} --device --batch",
    "verify": f"{MODEL_FLAGS} converted {DATA_FLAGS} --reference-column --cutoff --exhaustive "
    "--device --json --report --write-test-data --outputs-from --prepared-by --comment --redact",
    "predict": f"{MODEL_FLAGS} {DATA_FLAGS} -o --output --engine --device",
    "explain": f"{MODEL_FLAGS} {DATA_FLAGS} --background --row --set --class --cutoff -o --output --report"
    " --lock --column --together --rare --outcome",
    "compare": f"old new {DATA_FLAGS} --cutoff -o --output --json --report "
    + " ".join(f"{flag} --old-{flag[2:]} --new-{flag[2:]}" for flag in FOR_EACH_MODEL),
    "bench": f"{MODEL_FLAGS} --inputs --device --batches --strategy {DATA_FLAGS} --threads --seconds --json",
    "devices": "--json --diagnostics",
    "export-xgboost": f"{MODEL_FLAGS} -o --output",
}


def test_the_commands_and_flags_that_scripts_rely_on():
    commands = parser()._subparsers._group_actions[0].choices
    found = {
        name: {flag for action in command._actions[1:] for flag in action.option_strings or [action.dest]}
        for name, command in commands.items()
    }
    assert found == {name: set(flags.split()) for name, flags in FLAGS.items()}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(tensorwood, command):
    status, out, _ = tensorwood(command, "--help")
    assert status == 0
    assert out.startswith(f"usage: tensorwood {command}")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["prune"], "invalid choice"),
        (["inspect"], "required: MODEL"),
        (["inspect", LOANS.model, "--js"], "unrecognized"),
        (["inspect", "absent.onnx"], "Cannot open absent.onnx"),
        (["bench", LOANS.model, "--batches", "1,0"], "not a whole number"),
        (["bench", LOANS.model, "--seconds", "nan"], "above 0"),
        (["bench", LOANS.model, "--strategy", "magic"], "Choose from auto"),
    ],
)
def test_a_refusal_is_exit_2_with_its_cause_on_standard_error(tensorwood, arguments, words):
    status, out, err = tensorwood(*arguments)
    assert (status, out) == (2, "")
    assert words in err


def test_a_fault_of_our_own_is_never_exit_1_and_logs_no_user_text(tensorwood, monkeypatch, tmp_path):
    def broken(model):
        raise KeyError(model.inputs[0].features[0].name)

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(inspect, "summarise", broken)
    status, _, err = tensorwood("inspect", LOANS.model)
    assert status == 2
    assert str(log_path()) in err
    assert "Traceback" not in err
    log = log_path().read_text()
    assert "KeyError" in log
    assert "broken" in log
    assert "income" not in log
    assert "loans" not in log


def test_commands_work_where_the_log_cannot_be_written(tensorwood, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(LOANS.model))
    assert tensorwood("inspect", LOANS.model)[::2] == (0, "")


def test_version_needs_no_heavy_import():
    run = program("--version", before=[sys.executable, "-X", "importtime", PROGRAM])
    assert run.stdout.decode().strip() == f"tensorwood {__version__}"
    assert b"numpy" not in run.stderr


def test_names_survive_any_console_encoding_and_cannot_steer_the_terminal(tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 2))
    data = lightgbm.Dataset(rows, rows[:, 0], feature_name=["年齢", "b"])
    text = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 1).model_to_string()
    model, table = tmp_path / "モデル.txt", tmp_path / "rows.csv"
    model.write_text(text.replace("年齢 b", "年齢 \x1b(red"), "utf-8")
    table.write_text("名前,年齢,\x1b(red\n太郎,1,2\n", "utf-8")
    narrow = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "check": True}

    assert rb"\u5e74\u9f62, \x1b(red" in program("inspect", model, **narrow).stdout
    assert (
        json.loads(program("inspect", model, "--json", **narrow).stdout)["inputs"][0]["features"][0] == "年齢"
    )
    assert (
        program("predict", model, "--data", table, **narrow)
        .stdout.decode()
        .startswith("名前,prediction\n太郎,")
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")
class TestAsAProcess:
    def test_a_closed_pipe_ends_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        run = program("inspect", RENTS.model, stdout=writer)
        os.close(writer)
        assert (run.returncode, run.stderr) == (141, b"")

    def test_a_full_disk_under_standard_output_is_a_refusal(self):
        with open("/dev/full", "wb") as full:  # noqa: PTH123
            run = program("inspect", RENTS.model, stdout=full)
        assert (run.returncode, run.stderr) == (
            2,
            b"tensorwood: Cannot use the output: No space left on device.\n",
        )

    @pytest.mark.parametrize("module", ["argparse", "json", "numpy._core._multiarray_umath"])
    def test_ctrl_c_during_an_import_prints_no_traceback(self, module):
        script = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
waiting = [{module!r}]
def press(event, args):
    if event == "import" and args[0] in waiting:
        waiting.clear()
        os.kill(os.getpid(), signal.SIGINT)
sys.addaudithook(press)
from tensorwood.cli import main
sys.exit(main())"""
        run = program("inspect", RENTS.model, before=(sys.executable, "-c", script))
        assert (run.returncode, run.stderr) == (130, b"Interrupted.\n")

    @pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
    def test_a_signal_while_saving_leaves_the_earlier_file_and_no_part_file(self, tmp_path, name):
        (saved := tmp_path / "rents.onnx").write_text("earlier")
        script = f"""
import os, signal, sys
from tensorwood.cli import main
signal.signal(signal.{name}, signal.SIG_DFL)
os.fsync = lambda _: os.kill(os.getpid(), signal.{name})
sys.exit(main())"""
        run = program("convert", RENTS.model, "-o", saved, before=(sys.executable, "-c", script))
        assert run.returncode == 128 + getattr(signal, name)
        assert b"Traceback" not in run.stderr
        assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("rents.onnx", "earlier")]

    def test_ctrl_c_stops_at_once_without_a_traceback(self):
        command = [PROGRAM, "bench", RENTS.model, "--data", RENTS.data, "--seconds", "100"]
        listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=listening) as process:
            assert process.stderr.readline().startswith(b"Read ")
            process.send_signal(signal.SIGINT)
            assert (process.stderr.read(), process.wait()) == (b"Interrupted.\n", 130)
