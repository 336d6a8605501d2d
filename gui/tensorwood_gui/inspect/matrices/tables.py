"""The constants that the converted graph really holds for an ensemble, whatever its encoding."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from tensorwood.base.progress import Progress
from tensorwood.explanation.cells import EXPORT_VERSION
from tensorwood.model.arrays import Array
from tensorwood.model.phrases import number
from tensorwood_gui import text
from tensorwood_gui.inspect.exporting import Exporter, as_csv, as_npz
from tensorwood_gui.inspect.listing.columns import LazyColumns, ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.matrices.table_notes import table_note
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line
from tensorwood_gui.jobs import Jobs

_JOB = "inspect-tables"


class TablesView(QWidget):
    def __init__(self, inspection: Inspection, jobs: Jobs, exporter: Exporter) -> None:
        super().__init__()
        self._inspection, self._jobs, self._exporter = inspection, jobs, exporter
        self._tables: dict[str, Array] = {}
        self.names = QComboBox()
        self.names.setAccessibleName("Table of the converted graph")
        self.names.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.names.currentTextChanged.connect(self._show)
        self._about = Line(muted=True)
        self.note = text.label(wrap=True, muted=True)
        self.note.setContentsMargins(8, 0, 8, 2)
        self.cells = Listing("Cells of the table", jobs)
        top = QHBoxLayout()
        top.setContentsMargins(8, 2, 8, 2)
        top.setSpacing(8)
        top.addWidget(self.names, 1)
        top.addWidget(self._about, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(top)
        layout.addWidget(self.note)
        layout.addWidget(self.cells)

    def load(self) -> None:
        self.unload()
        conversion, selection = self._inspection.conversion, self._inspection.selection
        if conversion is None or selection is None:
            return

        def work(progress: Progress) -> dict[str, Array]:
            from tensorwood.conversion.isolate import tables

            return tables(conversion.graph, selection.index)

        self._about.setText("Reading the tables…")
        self._jobs.quietly(_JOB, work, self._loaded)

    def unload(self) -> None:
        self._jobs.cancel(_JOB)
        self._loaded({})

    def export(self, suffix: str) -> None:
        """All the tables as `.npz`, or the one on show as CSV."""
        tables, name = self._tables, self.names.currentText()
        if suffix == "npz" and tables:
            self._exporter.save(
                "tables", suffix, as_npz(lambda: tables | {"format_version": np.array(EXPORT_VERSION)})
            )
        elif tables:
            columns = _flat(tables[name]).T
            self._exporter.save(
                name, suffix, as_csv(lambda: {str(at): each for at, each in enumerate(columns)})
            )

    def _loaded(self, tables: dict[str, Array]) -> None:
        self._tables = tables
        self.names.clear()
        self.names.addItems(sorted(tables, key=lambda name: -tables[name].size))

    def _show(self, name: str) -> None:
        self.note.setText(table_note(name))
        if name not in self._tables:
            self.cells.clear()
            return
        table = self._tables[name]
        flat, shape = _flat(table), [size for size in table.shape if size != 1]
        self._about.setText(f"{table.dtype}, shape {list(table.shape)}")

        def place_of(line: int) -> str:
            return ", ".join(map(str, np.unravel_index(line, shape[:-1]))) if len(shape) > 2 else str(line)

        def cell(column: int, line: int, exact: bool = False) -> str:
            value = flat[line, column].item()
            return str(value) if not isinstance(value, float) or np.isnan(value) else number(value, exact)

        def column(place: int) -> ListColumn:
            if not place:
                return ListColumn(
                    "Index",
                    place_of,
                    numeric=True,
                    sample=place_of(max(len(flat) - 1, 0)) if len(flat) else "",
                )
            title = str(place - 1) if flat.shape[1] > 1 else "Value"
            sample = "-0.0000000" if table.dtype.kind == "f" else "000000"
            return ListColumn(
                title, partial(cell, place - 1), None, True, sample, tip=partial(cell, place - 1, exact=True)
            )

        self.cells.fill(LazyColumns(flat.shape[1] + 1, column), np.arange(len(flat)))


def _flat(table: Array) -> Array:
    """Two axes, the last one kept; a vector runs down."""
    table = table.squeeze()
    return table.reshape(-1, table.shape[-1] if table.ndim > 1 and table.size else 1)
