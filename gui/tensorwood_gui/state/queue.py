"""Models waiting to be converted, and what became of each."""

import enum
import tempfile
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from tensorwood.conversion.options import ConversionOptions
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.tasks import Outcome

SUFFIX = ".tensor.onnx"


class Stage(enum.Enum):
    WAITING = "Waiting"
    RUNNING = "Converting…"
    EQUIVALENT = "Equivalent"
    DIFFERS = "Differs"
    REFUSED = "Not converted"
    NO_TREES = "No trees"
    DEVICE_FAILED = "GPU failed"
    CANCELLED = "Cancelled"


@dataclass(eq=False)
class QueuedModel:
    path: Path
    draft: Path
    """Where its conversion waits until the user saves it."""
    loading: LoadOptions
    options: ConversionOptions
    device: str
    stage: Stage = Stage.WAITING
    outcome: Outcome | None = None
    message: str = ""
    saved_as: Path | None = None


class Queue(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[QueuedModel] = []
        self._drafts: tempfile.TemporaryDirectory[str] | None = None

    def add(self, paths: list[Path], loading: LoadOptions, options: ConversionOptions, device: str) -> None:
        if self._drafts is None:
            self._drafts = tempfile.TemporaryDirectory(prefix="tensorwood-", ignore_cleanup_errors=True)
        # A file that is given again is converted again, in place of its earlier line.
        again = set(paths) - {entry.path for entry in self.at(Stage.RUNNING)}
        self.entries = [entry for entry in self.entries if entry.path not in again]
        for path in filter(again.__contains__, dict.fromkeys(paths)):
            draft = Path(self._drafts.name, f"{uuid.uuid4().hex}.onnx")
            self.entries.append(QueuedModel(path, draft, loading, options, device))
        self.changed.emit()

    def at(self, *stages: Stage) -> list[QueuedModel]:
        return [entry for entry in self.entries if entry.stage in stages]

    def move(self, entries: list[QueuedModel], stage: Stage, message: str = "") -> None:
        for entry in entries:
            entry.stage, entry.message = stage, message
        self.changed.emit()

    @property
    def unsaved(self) -> list[QueuedModel]:
        return [entry for entry in self.at(Stage.EQUIVALENT) if entry.saved_as is None]

    @property
    def sources(self) -> list[Path]:
        """What no save may replace. A file without trees may well be the last run's output."""
        return [entry.path for entry in self.entries if entry.stage is not Stage.NO_TREES]

    def names(self) -> dict[QueuedModel, str]:
        """A file name for each conversion, distinct even where letter case is ignored."""
        stems = Counter(entry.path.stem.casefold() for entry in self.entries)
        taken: set[str] = set()
        names = {}
        for entry in self.entries:
            stem = name = entry.path.stem if stems[entry.path.stem.casefold()] == 1 else entry.path.name
            number = 1
            while name.casefold() in taken:
                number += 1
                name = f"{stem}-{number}"
            taken.add(name.casefold())
            names[entry] = name + SUFFIX
        return names

    def clear(self) -> None:
        self.entries = []
        if self._drafts is not None:
            self._drafts.cleanup()
            self._drafts = None
        self.changed.emit()
