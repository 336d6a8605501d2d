"""Set up whatever is missing, then run the tests.

Usage: python3 scripts/run_tests.py [arguments of pytest]    (every test, on every core, when there are none)
"""

import os
import sys

import system
from environment import Environment


def development_environment() -> Environment:
    environment = Environment()
    system.require(system.RUNNING, system.software_adapter(), system.SPARK, {"strace": "strace"})
    environment.link_project("dev")
    return environment


if __name__ == "__main__":
    # Without cached bytecode, each of the tests' many child processes compiles NumPy and SciPy again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # A module's tests stay on one worker, so that its fixtures are made once.
    everything = ["--numprocesses=auto", "--maxprocesses=8", "--dist=loadfile"]
    development_environment().run("pytest", *(sys.argv[1:] or everything))
