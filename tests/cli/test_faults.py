"""The real program on a bad day: no network, no room, no permission, and processes killed."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.commands import LOANS, PROGRAM, RENTS, program
from tests.support.gpu import webgpu
from tests.support.needs import lacking

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs strace, /proc and resource limits")
resource = pytest.importorskip("resource")

EARLIER = b"an earlier conversion"
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture
def sockets(tmp_path):
    """Run a command whose whole process tree is denied sockets, and return those that it asked for."""
    if not shutil.which("strace"):
        lacking("strace is not installed")
    trace = tmp_path / "trace"
    tracer = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-o",
        trace,
        "-e",
        "trace=socket",
        "-e",
        "inject=socket:error=EACCES",
    ]
    # The product must turn telemetry off by itself.
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}

    def run(*command):
        result = program(*command, before=tracer, env=environment)
        calls = [line for line in trace.read_text().splitlines() if "socket(" in line]
        return result, [call for call in calls if "AF_UNIX" not in call]

    return run


def test_the_trace_would_notice_a_socket_in_a_child(sockets):
    script = "import socket; from tensorwood.base.child import run_once; run_once('It', socket.socket)"
    _, asked = sockets(sys.executable, "-c", script)
    assert len(asked) == 1


def test_a_whole_convert_and_verify_opens_no_network_connection(sockets, tmp_path):
    converted = tmp_path / "loans.onnx"
    for command in (
        ["devices"],  # It starts every provider that there is.
        ["convert", LOANS.model, "-o", converted],
        ["verify", LOANS.model, converted, "--data", LOANS.data, "--report", tmp_path / "report.html"],
    ):
        result, asked = sockets(PROGRAM, *command)
        assert (result.returncode, asked) == (0, []), result.stderr
    assert b"onnxruntime" in result.stdout


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "models").mkdir()
    path = tmp_path / "models/out.onnx"
    path.write_bytes(EARLIER)
    return path


def convert_onto(path, prepare, **options):
    environment = os.environ | {"XDG_STATE_HOME": str(path.parent.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    return program("convert", RENTS.model, "-o", path, preexec_fn=prepare, env=environment, **options)


def little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def no_special_rights():
    """Root may write to any folder, unless it gives that up. For anyone else this does nothing."""
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


@pytest.mark.parametrize(("prepare", "mode"), [(little_room, 0o755), (no_special_rights, 0o555)])
def test_a_full_disk_or_a_read_only_folder_leaves_the_earlier_file_whole(earlier, prepare, mode):
    earlier.parent.chmod(mode)
    result = convert_onto(earlier, prepare)
    earlier.parent.chmod(0o755)
    assert (result.returncode, result.stdout) == (2, b"")
    assert result.stderr.startswith(b"tensorwood: Cannot save")
    assert [path.read_bytes() for path in earlier.parent.iterdir()] == [EARLIER]


def test_a_kill_in_the_middle_of_saving_leaves_the_earlier_file_whole(earlier):
    # With its default action, this signal kills the process inside the write that passes the limit.
    script = "import signal, tensorwood.cli as cli; signal.signal(signal.SIGXFSZ, signal.SIG_DFL); cli.main()"
    result = convert_onto(earlier, little_room, before=[sys.executable, "-c", script])
    assert result.returncode == -signal.SIGXFSZ
    assert earlier.read_bytes() == EARLIER
    assert [path.stat().st_size for path in earlier.parent.glob(".*.part")] == [4096]


def provider_of(process):
    """The id of the process's child that has been set up for WebGPU and has begun to load NumPy."""
    while process.poll() is None:
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (
                    int((folder / "stat").read_text().rpartition(")")[2].split()[1]) == process.pid
                    and b"ORT_WEBGPU" in (folder / "environ").read_bytes()
                    and b"numpy" in (folder / "maps").read_bytes()
                ):
                    return int(folder.name)
        time.sleep(0.02)
    pytest.fail("The program ended without starting a GPU process.")


def test_a_killed_gpu_process_gives_a_message_that_offers_the_cpu(tensorwood, tmp_path):
    webgpu()
    tensorwood("convert", LOANS.model, "-o", converted := tmp_path / "loans.onnx")
    command = [PROGRAM, "verify", LOANS.model, converted, "--device", "webgpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        os.kill(provider_of(process), signal.SIGKILL)
        out, err = process.communicate()
    assert (process.returncode, out) == (2, "")
    assert "crashed" in err
    assert "--device cpu" in err
    assert "Traceback" not in err
