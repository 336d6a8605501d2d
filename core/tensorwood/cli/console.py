"""Writing to the terminal: results on standard output, everything else on standard error."""

import io
import json
import re
import shutil
import sys
import time
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

# A name in a user's file must not be able to move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_REDRAW_SECONDS = 0.2

_progress_width = 0
_progress_time = 0.0


def prepare() -> None:
    """A character that the console's encoding lacks is written as an escape, instead of raising."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def say(text: str = "") -> None:
    """A line of the result."""
    _write(text, sys.stdout)


def note(text: str) -> None:
    """A line that is not part of the result."""
    _write(text, sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def say_json(document: Any) -> None:
    """ASCII, so that it is the same JSON in every console encoding."""
    say(json.dumps(document, indent=1, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> None:
    """Rows of cells in columns; those listed in `right` are aligned right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    right = set(right)
    for row in rows:
        gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (gap + row[at] if at in right else row[at] + gap for at, gap in enumerate(gaps))
        say("  ".join(cells).rstrip())


def progress(share: float, step: str) -> None:
    """The progress callback of every command: one line that rewrites itself, on a terminal only."""
    global _progress_width, _progress_time
    if time.monotonic() - _progress_time > _REDRAW_SECONDS and sys.stderr.isatty():
        line = _CONTROL.sub("", f"{share:4.0%} {step}")[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{_progress_width}}", end="", file=sys.stderr, flush=True)
        _progress_width, _progress_time = len(line), time.monotonic()


def clear_progress() -> None:
    global _progress_width
    if _progress_width:
        print(f"\r{'':{_progress_width}}\r", end="", file=sys.stderr, flush=True)
        _progress_width = 0


def _write(text: str, stream: TextIO) -> None:
    clear_progress()
    print(_CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text), file=stream)


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
