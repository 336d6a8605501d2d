"""The entry point of both frozen programs, and of the child processes that they start."""

import multiprocessing
import os
import sys
from pathlib import Path

from tensorwood.base import child


def main() -> int:
    multiprocessing.freeze_support()  # joblib, under scikit-learn, may start helpers of its own.
    program = Path(sys.executable)
    # Children are always the console program: a windowed one has no standard streams of its own on Windows.
    sys.executable = str(program.with_stem("tensorwood"))
    _forget_bundled_libraries()
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:
            setattr(sys, stream, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115 (open until exit)

    if sys.argv[1:] == [child.FROZEN_FLAG]:
        child.serve()
    if program.stem.lower() == "tensorwood-gui":
        from tensorwood_gui import app

        return app.main()
    from tensorwood import cli

    return cli.main()


def _forget_bundled_libraries() -> None:
    """Keep the bundle's Qt away from the browser or file manager that the window may start."""
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # Our own children then set their paths up afresh.
    os.environ.pop("QT_PLUGIN_PATH", None)
    if sys.platform == "linux":
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG", "")


if __name__ == "__main__":
    sys.exit(main())
