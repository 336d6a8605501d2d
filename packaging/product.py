"""Names and places that every step of the build shares."""

import platform
import runpy
from pathlib import Path

PACKAGING = Path(__file__).resolve().parent
ROOT = PACKAGING.parent
RECIPES = PACKAGING / "recipes"
ICON = ROOT / "resources/tensorwood_resources/icons/tensorwood.svg"

VERSION: str = runpy.run_path(str(ROOT / "core/tensorwood/base/version.py"))["VERSION"]
PROGRAMS = ("tensorwood", "tensorwood-gui")
NOTICES = "THIRD-PARTY-LICENCES.txt"


def package_name(cuda: bool) -> str:
    return "tensorwood-cuda" if cuda else "tensorwood"


def file_stem(cuda: bool, system: str) -> str:
    return f"{package_name(cuda)}-{VERSION}-{system}-{platform.machine().lower()}"
