"""The program as a process: with no display, and stopped by signals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest

from tensorwood.base.files import replacing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="X11's variables and POSIX signals")

# The child that saves signals the whole group, as a logout does, while its draft is on the disk.
SAVING = """
import pathlib, sys
from tensorwood_gui import app, launch
from tests.gui.test_process import save_through_a_signal

class Scripted(launch.Windows):
    def new(self, files, workers):
        document = super().new(files, workers).document
        path = pathlib.Path(sys.argv[1])
        save = lambda to: workers.call(save_through_a_signal, files[0], to)
        document.workspace.rows_changed.connect(lambda: document.saving.write(path, save))

launch.Windows = Scripted
sys.exit(app.main(["--example"]))
"""


def save_through_a_signal(source, path):
    with replacing(path) as stream:
        os.killpg(0, signal.SIGTERM)
        time.sleep(1.5)
        stream.write(source.read_bytes())


def start(tmp_path, *arguments, **variables):
    """In a process group of its own, so that signals to the group reach nothing else."""
    kept = {
        name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_QPA" not in name
    }
    homes = dict.fromkeys(("XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), str(tmp_path))
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=kept | homes | variables,
        cwd=Path(__file__).parents[2],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_with_no_display_it_says_so(tmp_path):
    program = start(tmp_path, "-m", "tensorwood_gui.app")
    (line,) = program.communicate(timeout=120)[1].splitlines()
    assert program.returncode == 2
    assert "There is no display" in line


@pytest.mark.parametrize("module", ["tensorwood_gui.workers", "numpy", "PySide6.QtWidgets"])
def test_ctrl_c_at_start_up_prints_no_traceback(tmp_path, module):
    program = start(tmp_path, "-X", "importtime", "-m", "tensorwood_gui.app", QT_QPA_PLATFORM="offscreen")
    assert any(line.split()[-1] == module for line in program.stderr)
    os.killpg(program.pid, signal.SIGINT)
    assert "Traceback" not in program.communicate(timeout=120)[1]
    assert program.returncode in (0, -signal.SIGINT)


def test_sigterm_lets_a_save_finish_and_leaves_no_draft(tmp_path):
    (folder := tmp_path / "saved").mkdir()
    program = start(tmp_path, "-c", SAVING, folder / "out.onnx", QT_QPA_PLATFORM="offscreen")
    said = program.communicate(timeout=120)[1]
    assert program.returncode == 0, said
    assert [path.name for path in folder.iterdir()] == ["out.onnx"]
    assert onnx.load(folder / "out.onnx").graph.node
