"""Set up whatever is missing, then check style, types and the layers of imports.

Usage: python3 scripts/lint.py
"""

from run_tests import development_environment

if __name__ == "__main__":
    environment = development_environment()
    environment.run("ruff", "check")
    environment.run("ruff", "format", "--check")
    environment.run("lint-imports")
    environment.run("mypy")
