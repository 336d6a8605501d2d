"""Rewrite constraints.txt for every platform, after a change to the dependencies in pyproject.toml.

Usage: python3 scripts/pin.py [--upgrade]    (without --upgrade, pinned versions stay where they can)
"""

import sys

from environment import CONSTRAINTS, OLDEST_PYTHON, Environment

if __name__ == "__main__":
    Environment().run(
        *("uv", "pip", "compile", "pyproject.toml", "--quiet", "--no-annotate", "--universal"),
        *("--extra=dev", "--extra=cuda", "--group=setup", "--group=freeze", "--group=plain-runtime"),
        "--python-version={}.{}".format(*OLDEST_PYTHON),
        "--custom-compile-command=python3 scripts/pin.py",
        f"--output-file={CONSTRAINTS}",
        *sys.argv[1:],
    )
