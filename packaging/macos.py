"""The disk image, from a finished application bundle."""

import shutil
import sys
import tempfile
from pathlib import Path

from environment import run
from product import file_stem

BUNDLE = "Tensorwood.app"
PROGRAMS_FOLDER = "Contents/MacOS"


def prepare() -> None:
    if not shutil.which("brew"):
        sys.exit("Install Homebrew and run this again: XGBoost's and LightGBM's wheels link to its libomp.")
    run("brew", "install", "--quiet", "libomp")


def package(bundle: Path, dist: Path, cuda: bool) -> list[Path]:
    image = dist / f"{file_stem(cuda, 'macos')}.dmg"
    with tempfile.TemporaryDirectory() as folder:
        run("ditto", bundle, Path(folder, bundle.name))  # It keeps what the signature covers.
        Path(folder, "Applications").symlink_to("/Applications")
        run(
            "hdiutil",
            "create",
            "-volname",
            "Tensorwood",
            "-srcfolder",
            folder,
            "-format",
            "ULMO",
            "-ov",
            image,
        )
    return [image]
