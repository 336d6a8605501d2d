"""The per-user NSIS installer, from a finished bundle."""

import os
import shutil
import sys
from pathlib import Path

from environment import run
from product import RECIPES, VERSION, file_stem

BUNDLE = "tensorwood"
PROGRAMS_FOLDER = "."

_NSIS_FOLDER = Path(os.environ.get("PROGRAMFILES(X86)", "C:/Program Files (x86)"), "NSIS")


def prepare() -> None:
    if _makensis():
        return
    if shutil.which("winget"):
        run("winget", "install", "--exact", "--id=NSIS.NSIS", "--source=winget")
    elif shutil.which("choco"):
        run("choco", "install", "--yes", "nsis")


def package(bundle: Path, dist: Path, cuda: bool, *options: str) -> list[Path]:
    """`options` are makensis's own."""
    makensis = _makensis() or sys.exit("Install NSIS 3, which makes the installer, and run this again.")
    installer = dist / f"{file_stem(cuda, 'windows')}-setup.exe"
    values = {"VERSION": VERSION, "BUNDLE": bundle, "OUTPUT": installer}
    run(
        makensis,
        "-V2",
        "-WX",
        *options,
        *(f"-D{name}={value}" for name, value in values.items()),
        RECIPES / "tensorwood.nsi",
    )
    return [installer]


def _makensis() -> str | None:
    return shutil.which("makensis") or shutil.which("makensis", path=_NSIS_FOLDER)
