"""Check on Linux what can be checked of every platform's recipes, setting up whatever that needs.

Usage: python3 packaging/check_recipes.py
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "scripts"))

import system
import windows
from build import requirements
from environment import Environment, run
from product import PROGRAMS, RECIPES, ROOT

PLATFORMS = {
    "x86_64-manylinux_2_34": (False, True),
    "x86_64-pc-windows-msvc": (False, True),
    "aarch64-apple-darwin": (False,),
}
"""uv's name for each platform, and whether it is built without and with CUDA."""

ACTIONLINT = "actionlint=1.7.12"
WORK = ROOT / "build/checks"


def check_dependencies() -> None:
    environment = Environment(WORK / "environment")
    os.environ["MACOSX_DEPLOYMENT_TARGET"] = "14.0"
    for platform, variants in PLATFORMS.items():
        for cuda in variants:
            wheels_only = ["--only-binary=:all:", "--no-binary=tensorwood", f"--python-platform={platform}"]
            environment.install("--dry-run", "--quiet", *wheels_only, *requirements(cuda))
            print(f"Every dependency has a wheel for {platform}{' with CUDA' if cuda else ''}.")


def check_nsis_script() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "a bundle")
        (bundle / "_internal").mkdir(parents=True)
        for name in (*(f"{program}.exe" for program in PROGRAMS), "_internal/library.dll"):
            (bundle / name).write_text(name)
        [installer] = windows.package(bundle, Path(folder), cuda=False)
        print(f"The NSIS script compiles without a warning, to {installer.name}.")


def check_desktop_entry() -> None:
    run("desktop-file-validate", RECIPES / "tensorwood.desktop")
    print("The desktop entry is valid.")


def check_workflow() -> None:
    actionlint = shutil.which("actionlint") or WORK / "actionlint/bin/actionlint"
    if not Path(actionlint).exists():
        if not shutil.which("micromamba"):
            print("The workflow was NOT checked: install actionlint, or micromamba to fetch it.")
            return
        run("micromamba", "create", "-qy", "--prefix", WORK / "actionlint", "-c", "conda-forge", ACTIONLINT)
    run(actionlint, *sorted(ROOT.glob(".github/workflows/*.yml")))
    print("The workflow passes actionlint.")


if __name__ == "__main__":
    system.require({"nsis": "makensis", "desktop-file-utils": "desktop-file-validate"})
    check_dependencies()
    check_nsis_script()
    check_desktop_entry()
    check_workflow()
