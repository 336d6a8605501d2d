"""Run tests on Linux with Windows's own Python and wheels, under Wine. It needs micromamba.

Usage: python3 scripts/try_windows.py [arguments of pytest]    (the core's tests when there are none)
"""

import sys

from wine import windows_environment, wine

NOT_CORE = ("gui", "packaging", "fuzz")

if __name__ == "__main__":
    core = [f"--ignore=tests/{name}" for name in NOT_CORE]
    wine(windows_environment("tests", "--extra=dev"), "-m", "pytest", *(sys.argv[1:] or core))
