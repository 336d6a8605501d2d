"""Windows's own Python and wheels on Linux, under Wine. Everything is kept in build/windows."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import system
from environment import CONSTRAINTS, OLDEST_PYTHON, ROOT, Environment, run

WORK = ROOT / "build/windows"
SYSTEM = WORK / "prefix/drive_c/windows/system32"
PYTHON_VERSION = "{}.{}".format(*OLDEST_PYTHON)
QT = "pyside6-essentials==6.8.*", "shiboken6==6.8.*"
"""Later ones need Windows's own ICU library, which Wine 8 lacks."""
MICROSOFT_RUNTIME = "ucrtbase,msvcp140,msvcp140_1,vcruntime140,vcruntime140_1,vcomp140"
SETTINGS = {
    "WINEPREFIX": str(WORK / "prefix"),
    "WINEDEBUG": "-all",
    # Microsoft's own runtime libraries, which come with that Python; and no offer of Mono or Gecko.
    "WINEDLLOVERRIDES": f"{MICROSOFT_RUNTIME}=n,b;mscoree,mshtml=",
    "ORT_DISABLE_TELEMETRY": "1",
    "WINEQT_QPA_FONTDIR": "Z:/usr/share/fonts/truetype/dejavu",  # Wine passes it on without the prefix.
}


def wine(*command: str | Path, path: str | Path = "") -> None:
    """Run a Windows program. Its Python cannot start on a Linux terminal or file, so it gets pipes.

    `path` is a folder to add to its PATH.
    """
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with subprocess.Popen(
        ["wine", *command],
        cwd=ROOT,
        env=variables | SETTINGS | {"WINEPATH": str(path)},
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
    system.require({"wine": "wine", "wine64": "/usr/lib/wine/wine64", "binutils": "ld"})
    base, folder, tools = WORK / "python", WORK / name, Environment(WORK / "tools")
    if not (base / "python.exe").exists():
        if not shutil.which("micromamba"):
            sys.exit("Install micromamba, which fetches Python for Windows, and run this again.")
        place = ["--prefix", str(base), "--platform=win-64", "-c", "conda-forge"]
        run("micromamba", "create", "-qy", *place, f"python={PYTHON_VERSION}")
    python = folder / "Scripts/python.exe"
    if not python.exists():
        wine("winecfg", "-v", "win10")
        _add_random_library()
        # Windows has it there, and a frozen program uses that one. Wine's lacks functions that NumPy calls.
        shutil.copy(base / "ucrtbase.dll", SYSTEM)
        wine(base / "python.exe", "-m", "venv", folder)
    install = [
        *("pip", "install", "--quiet", f"--python={tools.program('python')}", "--python-platform=windows"),
        *(f"--python-version={PYTHON_VERSION}", f"--target={folder / 'Lib/site-packages'}"),
    ]
    tools.run("uv", *install, f"--constraints={CONSTRAINTS}", "--requirements=pyproject.toml", *requirements)
    tools.run("uv", *install, *QT)
    # By Windows's own pip, which makes tensorwood.exe.
    tools.run("uv", "build", "--quiet", "--wheel", "--clear", "--out-dir", WORK / "wheel")
    [wheel] = WORK.glob("wheel/*.whl")
    wine(python, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--force-reinstall", wheel)
    return python


def _add_random_library() -> None:
    """Wheels written in Rust need a DLL that Wine 8 lacks, for one function that another DLL has too."""
    library = SYSTEM / "bcryptprimitives.dll"
    if not library.exists():
        (exports := WORK / "forward.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("ld", "-m", "i386pep", "--shared", "--entry=0", exports, "-o", library)
