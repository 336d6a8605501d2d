"""Saving what a view shows: ask where, then write it in the background."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PySide6.QtCore import QObject, Signal

from tensorwood.base.files import refuse_overwrite, replacing
from tensorwood.base.progress import Progress
from tensorwood.data.export import save_table, write_table
from tensorwood.model.arrays import Array
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import WRITING, Jobs

Writer = Callable[[BinaryIO, Progress], None]
Sources = Callable[[], Iterable[Path | None]]
"""Gives the files being read besides this model and its table."""
_KINDS = {"svg": "SVG drawing", "png": "PNG picture", "csv": "CSV table", "npz": "NumPy arrays"}


class Exporter(QObject):
    asked = Signal(str, str, str, object)
    """The arguments of `Asker.save_as`."""
    saved = Signal(object)

    def __init__(self, inspection: Inspection, jobs: Jobs, sources: Sources, parent: QObject) -> None:
        super().__init__(parent)
        self._inspection, self._jobs, self._sources = inspection, jobs, sources

    def save(self, what: str, suffix: str, write: Writer) -> None:
        """`write` runs on another thread."""

        def to_file(path: Path, progress: Progress) -> None:
            with replacing(path) as stream:
                write(stream, progress)
                progress(1, "Saving")

        self._ask(f"Export {what}", what, suffix, f"{_KINDS[suffix]} (*.{suffix})", to_file)

    def save_table(self, what: str, batches: Callable[[Progress], Iterable[Mapping[str, Array]]]) -> None:
        def to_file(path: Path, progress: Progress) -> None:
            save_table(path, batches(progress), for_excel=True)

        self._ask("Export the table", what, "csv", "Tables (*.csv *.parquet)", to_file)

    def _ask(
        self, title: str, what: str, suffix: str, kinds: str, write: Callable[[Path, Progress], None]
    ) -> None:
        model, rows = self._inspection.model, self._inspection.rows
        source = model.path if model else None

        def chosen(path: Path) -> None:
            sources = [source, rows.path if rows is not None else None, *self._sources()]

            def work(progress: Progress) -> Path:
                refuse_overwrite(path, sources)
                write(path, progress)
                return path

            self._jobs.start(f"{WRITING}-export {path}", f"Exporting {path.name}", work, self.saved.emit)

        name = "-".join([source.stem if source else "model", *what.replace("/", " ").split()])
        self.asked.emit(title, kinds, f"{name}.{suffix}", chosen)


def as_csv(columns: Callable[[], Mapping[str, Array]]) -> Writer:
    return lambda stream, _: write_table(stream, columns(), for_excel=True)


def as_npz(arrays: Callable[[], Mapping[str, Array]]) -> Writer:
    return lambda stream, _: np.savez_compressed(stream, allow_pickle=False, **arrays())
