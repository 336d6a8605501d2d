"""Running the command line: in this process for speed, or as the real program."""

import subprocess
import sys
from pathlib import Path

import pytest

from tensorwood.cli import main
from tensorwood_resources import examples

LOANS, RENTS, ENERGY, CHURN = examples()
PROGRAM = Path(sys.executable).with_name("tensorwood.exe" if sys.platform == "win32" else "tensorwood")


@pytest.fixture
def tensorwood(capsys):
    """Call it with arguments, for the exit status, standard output and standard error."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def program(*arguments, before=(PROGRAM,), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600} | options
    return subprocess.run([*before, *arguments], **options)
