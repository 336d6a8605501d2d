"""How long the window's event loop stalls, and how soon its first picture comes.

`python -m tests.benchmarks.window [FOLDER]`, on the forests that `tests.benchmarks.forests` makes.
"""

import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer

from tensorwood_gui.application import Application
from tensorwood_gui.flows.state import VERIFY
from tensorwood_gui.launch import collect_on_this_thread
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.theme import theme
from tensorwood_gui.views.window import Windows
from tensorwood_resources import examples
from tests.support.window import User, leave, wait_until

FORESTS = {"5,000 trees": "xgb_5000_trees.onnx", "1.26 M nodes": "random_forest.onnx"}
PROGRAM = (sys.executable, "-m", "tensorwood_gui.app")


@contextlib.contextmanager
def watching(step, stalls):
    """Record the longest gap between the ticks of a 2 ms timer, by the clock and in CPU time."""
    ticks = []

    def tick():
        ticks.append((time.perf_counter(), time.process_time()))

    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    tick()
    yield
    tick()
    timer.stop()
    stalls[step] = *(1000 * np.diff(ticks, axis=0).max(axis=0)), ticks[-1][0] - ticks[0][0]


def stalls_of(path):
    windows = Windows(Settings())
    collect_on_this_thread(windows)
    user = User(windows.new([]))
    user.window.resize(1366, 768)
    jobs, stalls = user.document.jobs, {}
    user.wait()
    with watching("load", stalls):
        user.drop(path)
        user.wait()
    with watching("convert", stalls):
        user.click("Convert", wait=False)
        wait_until(lambda: jobs.running(VERIFY) or jobs.idle, 600)
    with watching("verify", stalls):
        wait_until(lambda: jobs.idle, 1200)
        user.wait()
    assert user.workspace.checked.report.equivalent
    with watching("show the report", stalls):
        user.tab("Verify")
        user.wait()
    leave(windows)
    return stalls


def launch_seconds(path, runs):
    """From starting the program to the time stamp of its picture; the best of several runs."""
    taken = []
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "window.png")
        for _ in range(runs):
            started = time.time()
            subprocess.run([*PROGRAM, path, "--screenshot", picture], check=True)
            taken.append(picture.stat().st_mtime - started)
    return min(taken)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(".cache/forests"))
    parser.add_argument("--runs", type=int, default=3, help="launches of each model")
    arguments = parser.parse_args()
    _application = Application([])
    theme.apply("light")
    print("Longest stall of the event loop")
    for name, file in FORESTS.items():
        for step, (stall, cpu, seconds) in stalls_of(arguments.folder / file).items():
            print(f"  {name:14}{step:17}{stall:6.0f} ms (CPU {cpu:3.0f}) in {seconds:5.1f} s", flush=True)
    if arguments.runs:
        small = launch_seconds(examples()[0].model, arguments.runs)
        print(f"Launch to first picture (the example takes {small:.2f} s)")
        for name, file in FORESTS.items():
            large = launch_seconds(arguments.folder / file, arguments.runs)
            print(f"  {name:14}{large:6.2f} s{large / small:6.2f} times")


if __name__ == "__main__":
    main()
