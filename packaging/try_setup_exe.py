"""On Linux, under Wine: build the Windows installer, install it silently, use it and remove it.

Usage: python3 packaging/try_setup_exe.py    (it needs micromamba)

What it builds is a trial and not for release: it holds an older Qt, and the installer is a 64-bit program.
"""

import getpass
import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "scripts"))

import system
import windows
from build import requirements
from product import PACKAGING
from wine import SETTINGS, WORK, windows_environment, wine

INSTALLED = Path(
    SETTINGS["WINEPREFIX"], "drive_c/users", getpass.getuser(), "AppData/Local/Programs/Tensorwood"
)

if __name__ == "__main__":
    system.require({"nsis": "makensis"})
    python = windows_environment("bundle", "--extra=reference-cpu", *requirements(cuda=False)[1:])
    places = [f"--distpath={WORK / 'frozen'}", f"--workpath={WORK / 'pyinstaller'}"]
    freeze = ["-m", "PyInstaller", "--noconfirm", "--log-level=WARN", *places]
    # conda keeps the libraries of Python's own modules where PyInstaller would not look.
    wine(python, *freeze, PACKAGING / "tensorwood.spec", path=WORK / "python/Library/bin")
    # The usual installer is a 32-bit program, which would need a second Wine and a second set of libraries.
    [installer] = windows.package(WORK / "frozen" / windows.BUNDLE, WORK, False, "-XTarget amd64-unicode")
    print(f"Built {installer.name} ({installer.stat().st_size / 1e6:,.0f} MB).", flush=True)
    wine(installer, "/S")
    wine(python, PACKAGING / "smoke.py", INSTALLED)
    wine(INSTALLED / "uninstall.exe", "/S")
    if INSTALLED.exists():
        sys.exit(f"The uninstaller left {INSTALLED} behind.")
    print("The installer installs, and removes, a program that works.")
