"""Set up whatever is missing, then open the window.

Usage: python3 scripts/start.py [arguments of tensorwood-gui]    (--example when there are none)
"""

import sys
from pathlib import Path

import system
from environment import Environment

if __name__ == "__main__":
    environment = Environment()
    system.require(system.RUNNING)
    environment.link_project("reference-cpu")
    environment.run("tensorwood-gui", *(sys.argv[1:] or ["--example"]), cwd=Path.cwd())
