"""The log file, and the text that goes with a bug report. Neither holds rows, models or their names."""

import logging
import logging.handlers
import os
import platform
import re
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorwood.base.errors import ChildError, DeviceError
from tensorwood.base.version import VERSION

if TYPE_CHECKING:
    from tensorwood.runtime.devices import Device

_PACKAGES = """numpy onnx onnxruntime onnxruntime-gpu onnxruntime-ep-webgpu openvino protobuf
    PySide6-Essentials pyqtgraph arro3-io xgboost xgboost-cpu lightgbm catboost scikit-learn skops"""
_LOG_BYTES = 1 << 20
_TAIL_LINES = 80
_FRAME = re.compile(r'^ *File "(?:.*[/\\])?([^/\\]+[/\\][^/\\]+)", line (\d+), in (\S+)$', re.MULTILINE)


def log_path() -> Path:
    if sys.platform == "win32":
        folder = Path(os.environ.get("LOCALAPPDATA") or Path.home(), "Tensorwood")
    elif sys.platform == "darwin":
        folder = Path.home() / "Library/Logs/Tensorwood"
    else:
        folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "tensorwood")
    return folder / "tensorwood.log"


def start_logging(program: str) -> None:
    """Send both packages' loggers to the log file. Where it cannot be written, work goes on without it."""
    logging.raiseExceptions = False
    handler: logging.Handler = logging.NullHandler()
    with suppress(OSError, RuntimeError):
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = logging.handlers.RotatingFileHandler(log_path(), "a", _LOG_BYTES, 1, "utf-8")
    handler.setFormatter(_Discreet("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    for package in ("tensorwood", "tensorwood_gui"):
        logger = logging.getLogger(package)
        for earlier in logger.handlers:
            earlier.close()
        logger.handlers = [handler]
        logger.setLevel(logging.INFO)
    logging.getLogger("tensorwood").info("Started %s %s", program, VERSION)


def diagnostics(devices: Iterable["Device"] = ()) -> str:
    """Versions, these devices and the end of the log, as plain text."""
    from importlib import metadata

    build = "installer" if getattr(sys, "frozen", False) else "Python package"
    lines = [f"Tensorwood {VERSION} ({build})", platform.platform(), f"Python {platform.python_version()}"]
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            lines.append(f"{package} {metadata.version(package)}")
    for device in devices:
        state = "available" if device.available else "not available"
        lines.append(f"Device {device.name}: {device.description}, {state}. {device.advice}".rstrip())
        lines += [f"  Measured: {words}." for words in device.oddities]
    with suppress(OSError, RuntimeError):
        tail = log_path().read_text("utf-8", "replace").splitlines()[-_TAIL_LINES:]
        lines += ["", "End of the log:", *tail]
    return "\n".join(lines)


class _Discreet(logging.Formatter):
    """An error's message can quote a file's name or cells, so only its type and its place are written."""

    def formatException(self, ei: Any) -> str:
        lines = []
        error: BaseException | None = ei[1]
        while error is not None:
            about_the_machine = isinstance(error, DeviceError | ChildError)
            lines.append(f"  {type(error).__name__}" + (f": {error}" if about_the_machine else ""))
            # An error from a child process carries its traceback as a note.
            places = "".join([*traceback.format_tb(error.__traceback__), *getattr(error, "__notes__", [])])
            lines += [f"    {file}:{line} {function}" for file, line, function in _FRAME.findall(places)]
            error = error.__cause__
        return "\n".join(lines)
