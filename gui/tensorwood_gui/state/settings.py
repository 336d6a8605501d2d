"""What is remembered between runs, in one versioned JSON file."""

import contextlib
import json
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from PySide6.QtCore import QObject, Signal

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import replacing
from tensorwood_gui.state.work import Work
from tensorwood_gui.theme import Scheme

FORMAT_VERSION = 2
MOST_RECENT = 10

_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, TensorwoodError)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Remembered:
    """Conversion options are left out on purpose: last week's must not shape today's file unseen."""

    scheme: Scheme = "system"
    recent: list[Work] = field(default_factory=list)
    """Newest first. Version 1 held the models' paths alone."""
    folder: str = ""
    """Where file dialogs start."""
    layout: dict[str, str] = field(default_factory=dict)
    """Qt's own records of sizes and splitters, in hexadecimal."""


class Settings(QObject):
    """With no `path`, or one that a newer Tensorwood wrote, nothing is stored."""

    changed = Signal()

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._path = path
        self.now = Remembered()
        if path is not None and path.exists():
            self._read(path)

    def change(self, **values: Any) -> None:
        self.now = replace(self.now, **values)
        self.changed.emit()
        if self._path is None:
            return
        record = {"version": FORMAT_VERSION} | vars(self.now)
        record["recent"] = [work.record() for work in self.now.recent]
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as stream:
                stream.write(json.dumps(record, indent=1, default=str).encode())
        except (OSError, TensorwoodError) as error:
            _log.warning("Settings were not saved: %s", error)

    def note_work(self, work: Work) -> None:
        """A model with its table takes the place of the same model alone, unless that has edits."""
        alone = work.model, None
        kept = [
            old for old in self.now.recent if old.files != work.files and (old.files != alone or old.edited)
        ]
        self.change(recent=[work, *kept][:MOST_RECENT])

    def layout(self, part: str) -> bytes:
        with contextlib.suppress(ValueError):
            return bytes.fromhex(self.now.layout.get(part, ""))
        return b""

    def _read(self, path: Path) -> None:
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > FORMAT_VERSION:
                self._path = None
                return
            self.now = Remembered(
                scheme=stored["scheme"] if stored["scheme"] in get_args(Scheme) else "system",
                recent=_recent(stored["recent"], stored["version"]),
                folder=str(stored["folder"]),
                layout={part: str(record) for part, record in stored["layout"].items()},
            )
        except (OSError, *_DAMAGE) as error:
            _log.warning("Settings in %s were ignored: %r", path, error)


def _recent(records: list[Any], version: int) -> list[Work]:
    if version == 1:
        return [Work(Path(str(path))) for path in records]
    works = []
    for record in records:
        with contextlib.suppress(*_DAMAGE):
            works.append(Work.of_record(record))
    return works
