"""Draw the pictures in docs/images from the real window: `python -m docs.make_pictures [NAME...]`."""

import os

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import logging
import shutil
import sys
import tempfile
from pathlib import Path

import lightgbm
import onnxmltools
from onnxmltools.convert.common.data_types import FloatTensorType
from PySide6.QtWidgets import QTabWidget

from tensorwood_gui.application import Application
from tensorwood_gui.launch import collect_on_this_thread
from tensorwood_gui.screenshot import save_picture, settle
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.theme import theme
from tensorwood_gui.views.window import Windows
from tensorwood_resources import examples
from tests.support.inspecting import click
from tests.support.window import User, leave

IMAGES = Path(__file__).parent / "images"
LOANS, RENTS, _, CHURN = examples()


def take(user, name, widget=None):
    settle(user.document.jobs)
    user.window.status.clearMessage()
    save_picture(widget or user.window, IMAGES / f"{name}.png")


def why(user, folder):
    user.drop(LOANS.model, LOANS.data)
    user.type("Find a row", "A1018")
    user.tab("Explain")
    take(user, "why")


def retrained(user, folder):
    user.drop(CHURN.model, CHURN.data)
    user.choose("Class of interest", "cancels")
    user.tab("Compare")
    user.drop(CHURN.retrained)
    user.click_row(user.find("Rows that changed"), 0)
    take(user, "retrained")


def response(user, folder):
    theme.apply("dark")
    user.drop(CHURN.model, CHURN.data)
    user.choose("Class of interest", "cancels")
    user.tab("Explain")
    user.find("Questions", QTabWidget).setCurrentIndex(1)
    user.wait()
    user.click_row(user.find("Importance"), 1)
    plot = user.find("Response curve")
    click(plot, plot.place_of(0, 4))
    take(user, "response")


def window(user, folder):
    user.drop(LOANS.model, LOANS.data)
    user.click("Convert")
    user.document.inspection.select_row(2)
    user.document.inspection.select_tree(4)
    take(user, "window")
    user.click("Options")
    take(user, "options", user.front)


def row(user, folder):
    theme.apply("dark")
    user.drop(LOANS.model, LOANS.data)
    inspection = user.document.inspection
    inspection.select_row(2)
    inspection.select_tree(4)
    inspection.step(1)
    inspection.step(1)
    inspection.edit(0, 90_000)
    take(user, "row")


def table(user, folder):
    user.drop(CHURN.model, CHURN.data)
    user.keys("Ctrl+T")
    user.choose("Class of interest", "cancels")
    user.type("Filter the rows", "score > 0.4 and contract = monthly")
    user.click_row(user.find("Rows of the data"), 3)
    user.window.resize(user.window.width(), user.window.minimumHeight())
    take(user, "table")


def verify(user, folder):
    booster = lightgbm.Booster(model_file=RENTS.model)
    rows = [("features", FloatTensorType([None, booster.num_feature()]))]
    export = folder / "rents-export.onnx"
    export.write_bytes(onnxmltools.convert_lightgbm(booster, initial_types=rows).SerializeToString())
    user.drop(RENTS.model, RENTS.data)
    user.keys("Ctrl+Shift+R")
    user.name_file(export)
    take(user, "verify")
    user.click_row(user.find("Rows that differ most"), 0)
    take(user, "split")


def speed(user, folder):
    user.drop(LOANS.model)
    user.click("Benchmark")
    take(user, "speed")


def queue(user, folder):
    for example in examples():
        shutil.copy(example.model, folder)
    (folder / "cut-off.onnx").write_bytes(LOANS.model.read_bytes()[:2000])
    user.window.resize(user.window.width(), user.window.minimumHeight())
    user.drop(folder)
    take(user, "queue")


def main():
    # One scene holds a damaged file on purpose.
    logging.disable(logging.WARNING)
    _application = Application([])
    IMAGES.mkdir(exist_ok=True)
    for scene in (why, retrained, response, window, row, table, verify, speed, queue):
        if sys.argv[1:] and scene.__name__ not in sys.argv:
            continue
        theme.apply("light")
        windows = Windows(Settings())
        collect_on_this_thread(windows)
        user = User(windows.new([]))
        user.window.resize(1366, 768)
        windows.shared.devices.search()
        settle(windows.shared.devices.jobs)
        with tempfile.TemporaryDirectory() as folder:
            scene(user, Path(folder))
            leave(windows)


if __name__ == "__main__":
    main()
