"""Run the tests of the core on Linux with Windows's own Python and wheels, under Wine.

Usage: python3 scripts/try_windows.py [arguments of pytest]    (the core's tests when there are none)
       python3 scripts/try_windows.py --installer              (build the installer, install it and use it)

It needs micromamba, to fetch Python for Windows. Everything is kept in build/windows.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import system
from environment import CONSTRAINTS, OLDEST_PYTHON, ROOT, Environment, run

WORK = ROOT / "build/windows"
PYTHON_VERSION = "{}.{}".format(*OLDEST_PYTHON)
NOT_CORE = ("gui", "packaging", "fuzz")
MICROSOFT_RUNTIME = "ucrtbase,msvcp140,msvcp140_1,vcruntime140,vcruntime140_1,vcomp140"
SETTINGS = {
    "WINEPREFIX": str(WORK / "prefix"),
    "WINEDEBUG": "-all",
    # Microsoft's own runtime libraries, which come with that Python; and no offer of Mono or Gecko.
    "WINEDLLOVERRIDES": f"{MICROSOFT_RUNTIME}=n,b;mscoree,mshtml=",
    "ORT_DISABLE_TELEMETRY": "1",
}


def wine(*command: str | Path) -> None:
    """Run a Windows program. Its Python cannot start on a Linux terminal or file, so it gets pipes."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with subprocess.Popen(
        ["wine", *command],
        cwd=ROOT,
        env=variables | SETTINGS,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdout is not None
        for line in process.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
    if process.returncode:
        sys.exit(f"{Path(command[0]).name} ended with status {process.returncode}.")


def windows_environment(name: str, *requirements: str) -> Path:
    """The Python of a Windows virtual environment that holds this clone, as a wheel, and its requirements."""
    base, folder, tools = WORK / "python", WORK / name, Environment(WORK / "tools")
    if not (base / "python.exe").exists():
        if not shutil.which("micromamba"):
            sys.exit("Install micromamba, which fetches Python for Windows, and run this again.")
        place = ["--prefix", str(base), "--platform=win-64", "-c", "conda-forge"]
        run("micromamba", "create", "-qy", *place, f"python={PYTHON_VERSION}")
    python = folder / "Scripts/python.exe"
    if not python.exists():
        wine("winecfg", "-v", "win10")
        wine(base / "python.exe", "-m", "venv", folder)
    tools.run(
        *("uv", "pip", "install", "--quiet", "--constraints", CONSTRAINTS, "--python-platform=windows"),
        *(f"--python={tools.program('python')}", f"--python-version={PYTHON_VERSION}"),
        *(f"--target={folder / 'Lib/site-packages'}", *requirements),
    )
    # By Windows's own pip, which makes tensorwood.exe.
    tools.run("uv", "build", "--quiet", "--wheel", "--clear", "--out-dir", WORK / "wheel")
    [wheel] = WORK.glob("wheel/*.whl")
    wine(python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--force-reinstall", wheel)
    return python


if __name__ == "__main__":
    system.require({"wine": "wine", "wine64": "/usr/lib/wine/wine64"})
    everything = [f"--ignore=tests/{name}" for name in NOT_CORE]
    python = windows_environment("tests", "--requirements=pyproject.toml", "--extra=dev")
    wine(python, "-m", "pytest", "-p", "no:pytest-qt", *(sys.argv[1:] or everything))
