"""The settings file. The frozen samples were written by their own versions, and are never made again."""

import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import pytest

from tensorwood.data.options import TableOptions
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.scoring import ScoreChoices
from tensorwood_gui.state.settings import FORMAT_VERSION, Remembered, Settings
from tensorwood_gui.state.work import RowMark, Work

FROZEN = Path(__file__).parent / "frozen"
LAYOUT = {
    "panel": "00ff",
    "inspect": b'{"version": 1, "down": [70, 30], "top": [54, 46], "bottom": [36, 33, 31]}'.hex(),
}
WORK = Work(
    Path("/m/credit.txt"),
    Path("/m/applications.csv"),
    LoadOptions(
        all_trees=True,
        category_columns=("region",),
        preprocess=Path("/m/scaler.pkl"),
        trees_only=True,
        offset=("exposure",),
        missing=-999.0,
        table=TableOptions("cp1252", ";", True),
        aside=("default",),
    ),
    RowMark(44, "A-1042"),
    (RowMark(44, "A-1042", {"income": "9,000", "region": "Île-de-France"}),),
    ScoreChoices(("0", "1"), "1", 0.2, {"1": "default"}),
)
HELD = {
    1: Remembered("dark", [Work(Path("/m/a.onnx")), Work(Path("/m/b.txt"))], "/m", LAYOUT),
    2: Remembered("dark", [WORK, Work(Path("/m/a.onnx"))], "/m", LAYOUT),
}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_version_opens_whole_and_is_whole_once_saved_again(tmp_path, version):
    path = Path(shutil.copy(FROZEN / f"settings{version}.json", tmp_path))
    assert json.loads(path.read_text())["version"] == version
    settings = Settings(path)
    assert settings.now == HELD[version]
    settings.change(folder="/n")
    assert json.loads(path.read_text())["version"] == FORMAT_VERSION
    assert Settings(path).now == replace(HELD[version], folder="/n")


def test_every_way_of_reading_a_file_is_kept_but_consent_to_run_it(tmp_path):
    usual = [each.name for each in fields(LoadOptions) if getattr(WORK.loading, each.name) == each.default]
    assert usual == ["trust_pickle"]
    Settings(path := tmp_path / "s.json").note_work(
        replace(WORK, loading=replace(WORK.loading, trust_pickle=True))
    )
    assert Settings(path).now.recent == [WORK]


def test_one_damaged_piece_of_work_costs_only_itself(tmp_path):
    stored = json.loads((FROZEN / "settings2.json").read_text())
    del stored["recent"][0]["loading"]
    (path := tmp_path / "settings.json").write_text(json.dumps(stored))
    assert Settings(path).now == replace(HELD[2], recent=HELD[2].recent[1:])


@pytest.mark.parametrize(
    "content", ["", "[]", '{"version": 1}', '{"version": 1, "scheme": "dark", "recent": 3}']
)
def test_damaged_settings_give_way_to_the_defaults(tmp_path, content):
    (path := tmp_path / "settings.json").write_text(content)
    settings = Settings(path)
    assert settings.now == Remembered()
    settings.change(folder="/n")
    assert json.loads(path.read_text())["folder"] == "/n"


def test_settings_of_a_newer_version_are_left_alone(tmp_path):
    (path := tmp_path / "settings.json").write_text(newer := json.dumps({"version": FORMAT_VERSION + 1}))
    Settings(path).change(folder="/n")
    assert path.read_text() == newer
