"""A virtual environment that holds the project at the versions in constraints.txt. Standard library only."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import system

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = "constraints.txt"
OLDEST_PYTHON = (3, 11)


class Environment:
    """Made on first use, with uv in it to do the installing."""

    def __init__(self, folder: Path = ROOT / ".venv") -> None:
        if sys.version_info < OLDEST_PYTHON:
            sys.exit(f"Tensorwood needs Python 3.11 or later, and this is {platform.python_version()}.")
        self._programs = folder / ("Scripts" if os.name == "nt" else "bin")
        if not shutil.which("pip", path=self._programs):
            # Debian ships Python without the part that puts pip into a new environment.
            if importlib.util.find_spec("ensurepip") is None:
                system.install([f"python3.{sys.version_info.minor}-venv"])
            run(sys.executable, "-m", "venv", folder)
        if not self.program("uv").exists():
            self.run("python", "-m", "pip", "install", "--quiet", "--constraint", CONSTRAINTS, "uv")

    def program(self, name: str) -> Path:
        return self._programs / (f"{name}.exe" if os.name == "nt" else name)

    def run(self, name: str, *arguments: str | Path, cwd: Path = ROOT) -> None:
        run(self.program(name), *arguments, cwd=cwd)

    def install(self, *requirements: str | Path, into: Path | None = None) -> None:
        """`into` is another environment's folder."""
        pins = ["--constraints", CONSTRAINTS, "--build-constraints", CONSTRAINTS]
        self.run("uv", "pip", "install", "--python", into or self.program("python"), *pins, *requirements)

    def link_project(self, extra: str) -> None:
        """Install this clone in place, with an extra. Done again only when the dependencies change."""
        stamp = self._programs.parent / f"installed-{extra}"
        wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", CONSTRAINTS))
        if not stamp.exists() or stamp.read_bytes() != wanted:
            self.install("--editable", f".[{extra}]")
            stamp.write_bytes(wanted)


def run(*command: str | Path, cwd: Path = ROOT) -> None:
    """Run a command. If it fails, end with its status: it has already said why."""
    status = subprocess.run(command, cwd=cwd, check=False).returncode
    if status:
        print(f"{Path(command[0]).name} ended with status {status}.", file=sys.stderr)
        sys.exit(status)
