"""The matrices' card: the worked computation or, on request, the converted graph's own tables."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QStackedWidget

from tensorwood.explanation.cells import export_arrays, export_columns
from tensorwood_gui.inspect.exporting import Exporter, as_csv, as_npz
from tensorwood_gui.inspect.matrices.tables import TablesView
from tensorwood_gui.inspect.matrices.view import MatricesView
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line, Pane, make_action, padded, separator, small_font
from tensorwood_gui.jobs import Jobs

_MATRIX_FORM = "gemm"


class MatricesPane(Pane):
    def __init__(self, inspection: Inspection, jobs: Jobs, exporter: Exporter, explain: QAction) -> None:
        super().__init__("Matrices pane")
        self._inspection, self._exporter = inspection, exporter
        self.view = MatricesView(inspection)
        self.tables = TablesView(inspection, jobs, exporter)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.view)
        self._stack.addWidget(self.tables)
        _, self._detail = self.add_title("Matrices")
        self.encoding = Line(muted=True)
        self.encoding.setFont(small_font(self))
        self.show_tables = make_action(
            self, "Show the converted graph's tables", lambda: None, short="Tables"
        )
        self.show_tables.setCheckable(True)
        self.show_tables.toggled.connect(self._switch)
        self._zooms = [
            make_action(self, "Zoom to the numbers", self.view.zoom_to_numbers, short="Numbers"),
            make_action(self, "Fit the matrices", self.view.fit, short="Fit"),
        ]
        self.exports = [
            make_action(self, "Export the matrices as CSV…", partial(self._export, "csv"), "Ctrl+Shift+E"),
            make_action(self, "Export the matrices as .npz…", partial(self._export, "npz")),
        ]
        self._tables_button = self.add_button(self.show_tables)
        for action in self._zooms:
            self.add_button(action)
        self.add_menu("More for the matrices", [explain, separator(self), *self.exports])
        self.view.addActions([*self._zooms, explain, separator(self), *self.exports])
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.body.addWidget(padded(self.encoding))
        self.body.addWidget(self._stack, 1)
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        selection, conversion = self._inspection.selection, self._inspection.conversion
        if selection is not None:
            self._detail.setText("C is {:,} × {:,}".format(*selection.worked.shape))
        if not change & (Change.CONVERSION | Change.ENSEMBLE):
            return
        strategy = conversion.strategies[selection.index] if conversion and selection else None
        self.encoding.setText(f"The converted graph uses the {strategy} encoding instead: see Tables.")
        self.encoding.setVisible(strategy not in (None, _MATRIX_FORM))
        self._tables_button.setVisible(strategy is not None)
        self.show_tables.setChecked(self.show_tables.isChecked() and strategy is not None)
        self._switch(self.show_tables.isChecked())

    def _switch(self, to_tables: bool) -> None:
        self._stack.setCurrentWidget(self.tables if to_tables else self.view)
        for action in self._zooms:
            action.setEnabled(not to_tables)
        (self.tables.load if to_tables else self.tables.unload)()

    def _export(self, suffix: str) -> None:
        if self.show_tables.isChecked():
            self.tables.export(suffix)
        elif (selection := self._inspection.selection) is not None:
            ensemble, worked, row = selection.ensemble, selection.worked, selection.explanation.row
            write = as_npz(partial(export_arrays, ensemble, worked, row))
            if suffix == "csv":
                write = as_csv(partial(export_columns, ensemble, selection.tree, worked, row))
            self._exporter.save(f"tree {selection.tree} matrices", suffix, write)
