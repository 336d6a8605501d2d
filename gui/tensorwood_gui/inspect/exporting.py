"""Saving what a view shows: ask where, then write it in the background."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PySide6.QtCore import QObject, Signal

from tensorwood.base.files import refuse_overwrite, replacing
from tensorwood.base.progress import Progress
from tensorwood.data.export import write_csv
from tensorwood.model.arrays import Array
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import WRITING, Jobs

Writer = Callable[[BinaryIO, Progress], None]
_KINDS = {"svg": "SVG drawing", "png": "PNG picture", "csv": "CSV table", "npz": "NumPy arrays"}


class Exporter(QObject):
    asked = Signal(str, str, str, object)
    """The arguments of `Asker.save_as`."""
    saved = Signal(object)

    def __init__(self, inspection: Inspection, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._inspection, self._jobs = inspection, jobs

    def save(self, what: str, suffix: str, write: Writer) -> None:
        """`write` runs on another thread."""
        model, rows = self._inspection.model, self._inspection.rows
        source = model.path if model else None

        def chosen(path: Path) -> None:
            def work(progress: Progress) -> Path:
                refuse_overwrite(path, [source, rows.path if rows is not None else None])
                with replacing(path) as stream:
                    write(stream, progress)
                    progress(1, "Saving")
                return path

            self._jobs.start(f"{WRITING}-export {path}", f"Exporting {path.name}", work, self.saved.emit)

        name = "-".join([source.stem if source else "model", *what.replace("/", " ").split()])
        self.asked.emit(f"Export {what}", f"{_KINDS[suffix]} (*.{suffix})", f"{name}.{suffix}", chosen)


def as_csv(columns: Callable[[], Mapping[str, Array]]) -> Writer:
    def write(stream: BinaryIO, progress: Progress) -> None:
        # Without the BOM, Excel misreads ≤ and every name that is not Latin.
        text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
        write_csv(text, columns())
        text.detach()

    return write


def as_npz(arrays: Callable[[], Mapping[str, Array]]) -> Writer:
    return lambda stream, _: np.savez_compressed(stream, allow_pickle=False, **arrays())
