"""The `tensorwood` command. Each subcommand is a module with `add(commands)` and `run(arguments)`."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.stopping import Stopping
from tensorwood.base.version import VERSION

# All else is imported within `main`, where Ctrl-C is answered.
if TYPE_CHECKING:
    import argparse

COMMANDS = (
    "inspect",
    "convert",
    "verify",
    "predict",
    "explain",
    "compare",
    "bench",
    "devices",
    "export-xgboost",
)
REFUSED, SIGNALLED, PIPE_CLOSED = 2, 128, 141
"""As in a shell, a command that a signal stopped gives SIGNALLED plus its number: 130 for Ctrl-C."""

_log = logging.getLogger(__name__)


def parser(commands: Sequence[str] = COMMANDS) -> "argparse.ArgumentParser":
    import argparse

    top = argparse.ArgumentParser(
        prog="tensorwood",
        description="Convert tree ensembles to plain ONNX tensor graphs, and prove that both agree.",
        epilog="Exit status: 0 done or equivalent, 1 the predictions differ, 2 refused.",
    )
    top.add_argument("--version", action="version", version=f"tensorwood {VERSION}")
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in commands:
        module = importlib.import_module(f"tensorwood.cli.{name.replace('-', '_')}")
        module.add(subparsers)
        subparsers.choices[name].set_defaults(run=module.run)
        # An abbreviation that works today would break when a flag is added.
        subparsers.choices[name].allow_abbrev = False
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. No traceback is ever printed."""
    with Stopping() as stopping:
        return _reported(list(sys.argv[1:] if argv is None else argv), stopping)
    from tensorwood.cli import console

    with suppress(OSError):  # The terminal may be what went away.
        console.note("Interrupted.")
    return SIGNALLED + stopping.signal


def _reported(argv: list[str], stopping: Stopping) -> int:
    from tensorwood.cli import console

    console.prepare()
    try:
        status = _run(argv)
        console.clear_progress()
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _abandon_output()
        return PIPE_CLOSED
    except Exception as error:
        if stopping.signal:
            raise
        _log.error("The command failed", exc_info=True)
        console.note(f"tensorwood: {_explain(error)}")
        if isinstance(error, OSError):
            _abandon_output()
        return REFUSED  # Never 1, which a script would take for a verdict.


def _run(argv: list[str]) -> int:
    from tensorwood.runtime.diagnostics import start_logging

    # Only the command that was asked for is imported, so that the program starts quickly.
    first = argv[0] if argv else ""
    wanted = (first,) if first in COMMANDS else () if first == "--version" else COMMANDS
    try:
        arguments, extra = (top := parser(wanted)).parse_known_args(argv or ["--help"])
        if extra:
            expanded = getattr(arguments, "data", None) and all(map(os.path.exists, extra))
            hint = ". --data takes one file, one folder, or a pattern in quotes" if expanded else ""
            top.error(f"unrecognized arguments: {' '.join(extra)}{hint}")
    except SystemExit as stop:
        return REFUSED if stop.code or not argv else 0
    start_logging(f"tensorwood {arguments.command}")
    status: int = arguments.run(arguments)
    return status


def _explain(error: Exception) -> str:
    from tensorwood.runtime.diagnostics import log_path

    if isinstance(error, TensorwoodError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or use fewer rows or a smaller model."
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename or 'the output'}: {error.strerror}."
    return (
        f"Something unexpected went wrong ({type(error).__name__}: {error}). "
        f"This is a fault in Tensorwood; please report it with the log, {log_path()}."
    )


def _abandon_output() -> None:
    """Python flushes standard output once more on its way out, and would complain a second time."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
