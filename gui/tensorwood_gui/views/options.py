"""The strategies side by side, and the other conversion options. Every change applies at once."""

from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from tensorwood.conversion.estimate import Estimate
from tensorwood.conversion.options import AUTO, STRATEGIES, ConversionOptions
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.flows.state import ESTIMATE, OPEN
from tensorwood_gui.inspect.listing.columns import Cell, ListColumn, of_cells
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.notices import Tone
from tensorwood_gui.views.controls import combo, offer

_CHOICES = (AUTO, *STRATEGIES)
_HEADERS = ("Strategy", "File size", "Memory per row", "Relative time", "How it works")
_TARGETS = {"gpu": "Run on any GPU", "cuda": "Run on CUDA", "cpu": "Run on a CPU"}
_INPUTS = {"features": "One matrix", "columns": "Raw columns"}
_INPUT_TYPES = {AUTO: "Usual input type", "float32": "float32 input", "float64": "float64 input"}


def options_text(options: ConversionOptions, loading: LoadOptions) -> str:
    """The target, and whatever else is not the default."""
    words = {
        f"for {'' if options.target == 'cuda' else 'a '}{options.target.upper()}": True,
        f"tuned for {options.batch:,} rows": options.tune,
        "portable": options.portable,
        "raw columns": options.inputs != ConversionOptions.inputs,
        f"{options.input_type} input": options.input_type != ConversionOptions.input_type,
        f"chunks of {options.chunk_rows or 0:,} rows": options.chunk_rows is not None,
        "with leaf ids": options.leaf_ids,
        "all trees": loading.all_trees,
        f"offset {', '.join(loading.offset)}": bool(loading.offset),
        f"{loading.missing or 0:g} as missing": loading.missing is not None,
    }
    return ", ".join(word for word, applies in words.items() if applies)


class OptionsDialog(QDialog):
    def __init__(self, parent: QWidget, document: Document, convert: QAction) -> None:
        super().__init__(parent)
        self._document, self._workspace, self._convert = document, document.workspace, convert
        self.setWindowTitle("Conversion options")
        self.table = Listing("Strategies", document.jobs, framed=True, lines=2)
        self.table.chosen.connect(self._choose_strategy)
        self._filled: list[Estimate] | None = None
        self._note = text.label(wrap=True, muted=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self._go = buttons.addButton("Convert", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(convert.trigger)
        self._go.setDefault(True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 14, 16, 14)
        layout.addWidget(self.table)
        layout.addWidget(self._note)
        layout.addSpacing(8)
        layout.addLayout(self._form())
        layout.addStretch()
        layout.addSpacing(8)
        layout.addWidget(buttons)
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 140)
        self._workspace.changed.connect(self._refresh)
        self._workspace.model_changed.connect(self._estimate)
        document.jobs.changed.connect(self._refresh)
        self._refresh()

    def _form(self) -> QGridLayout:
        change = self._workspace.set_options
        self._target, self._input = combo("Target", ""), combo("Input type", "")
        self._target.activated.connect(lambda: self._change_plan(target=self._target.currentData()))
        self._input.activated.connect(lambda: self._change_plan(input_type=self._input.currentData()))
        self._inputs = combo("Inputs", "")
        self._inputs.activated.connect(lambda: self._change_plan(inputs=self._inputs.currentData()))
        self._tune, self._portable = QCheckBox("Tune"), QCheckBox("Portable")
        self._leaf_ids, self._all_trees = QCheckBox("Leaf ids"), QCheckBox("All trees")
        self._tune.clicked.connect(lambda on: change(tune=on))
        self._portable.clicked.connect(lambda on: change(portable=on))
        self._leaf_ids.clicked.connect(lambda on: change(leaf_ids=on))
        self._all_trees.clicked.connect(self._document.opening.use_all_trees)
        self._batch = _rows_box("Batch size to tune for", 1, 1_000_000)
        self._batch.valueChanged.connect(lambda rows: change(batch=rows))
        self._chunk = _rows_box("Chunk rows", 0, 2**31 - 1)
        self._chunk.setSpecialValueText("No chunks")
        self._chunk.valueChanged.connect(lambda rows: change(chunk_rows=rows or None))
        grid = QGridLayout()
        grid.setHorizontalSpacing(14)
        grid.setVerticalSpacing(8)
        grid.setColumnStretch(1, 1)
        lines = (
            (
                self._target,
                "Where it will be served. The first suits any runtime; the others need onnxruntime.",
            ),
            (self._inputs, "Raw columns are taken by name, text included. An ONNX model keeps its inputs."),
            (self._input, "Usually float32 for a matrix, and for raw columns the type that the model reads."),
            (self._chunk, "Work through a huge batch this many rows at a time, inside the saved graph."),
            (self._portable, "Only tensors and standard operators, for runtimes that lack ONNX-ML."),
            (self._leaf_ids, "Add an output with the leaf that each row reaches in each tree."),
            (self._all_trees, "Keep the rounds that early stopping left out. The model is read again."),
            (self._tune, "Under auto, time the strategies on the chosen device and keep the fastest."),
            (self._batch, "The batch size to tune for."),
        )
        for row, (control, words) in enumerate(lines):
            control.setAccessibleDescription(words)
            grid.addWidget(control, row, 0)
            grid.addWidget(text.label(words, muted=True), row, 1)
        return grid

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._estimate()

    def _estimate(self) -> None:
        if self.isVisible():
            self._document.converting.estimate()
            self._refresh()

    def _change_plan(self, **values: str) -> None:
        self._workspace.set_options(**values)
        self._estimate()

    def _choose_strategy(self, row: int) -> None:
        self._workspace.set_options(strategy=_CHOICES[row])

    def _refresh(self) -> None:
        space, jobs = self._workspace, self._document.jobs
        options = space.options
        if self._filled != space.estimates:
            self._filled = space.estimates
            self.table.refill(_columns(space.estimates), len(_CHOICES))
            self.table.fit_height()
        self.table.mark(_CHOICES.index(options.strategy))
        refusal = next((e.refusal for e in space.estimates if e.strategy == options.strategy), None)
        if space.model is None:
            self._note.setText("Open a model to see each strategy's size and memory.")
        elif jobs.running(ESTIMATE):
            self._note.setText("Estimating…")
        else:
            self._note.setText(refusal or f"Calculated for {space.name}, not measured. Benchmark times them.")
        offer(self._target, _TARGETS, options.target)
        offer(self._inputs, _INPUTS, options.inputs)
        offer(self._input, _INPUT_TYPES, options.input_type)
        for box, rows in ((self._chunk, options.chunk_rows or 0), (self._batch, options.batch)):
            # Setting the same value would wipe what is being typed.
            if box.value() != rows:
                box.setValue(rows)
        self._batch.setEnabled(options.tune)
        self._tune.setChecked(options.tune)
        self._tune.setEnabled(options.strategy == AUTO)
        self._portable.setChecked(options.portable)
        self._leaf_ids.setChecked(options.leaf_ids)
        self._all_trees.setChecked(space.loading.all_trees)
        self._all_trees.setEnabled(not jobs.running(OPEN))
        self._go.setEnabled(self._convert.isEnabled() and refusal is None)


def _rows_box(name: str, least: int, most: int) -> QSpinBox:
    box = QSpinBox(minimum=least, maximum=most, singleStep=256, suffix=" rows")
    box.setKeyboardTracking(False)
    box.setAccessibleName(name)
    return box


def _columns(estimates: list[Estimate]) -> list[ListColumn]:
    known = {each.strategy: each for each in estimates}
    favourite = next((f" Here it is mostly {each.strategy}." for each in estimates if each.chosen), "")
    blank = [Cell("")] * 3
    rows = [[Cell(AUTO), *blank, Cell(f"The cheapest for each group of like trees.{favourite}")]]
    for name in STRATEGIES:
        if (found := known.get(name)) is None:
            rows.append([Cell(name), *blank, Cell("")])
            continue
        rows.append(
            [
                Cell(name, tip=found.refusal or "", tone=Tone.WARNING if found.refusal else None),
                Cell.of_size(found.file_bytes),
                Cell.of_size(found.row_bytes),
                Cell(f"{found.relative_cost:,.1f}×", found.relative_cost, "Against auto, by the cost model."),
                Cell("Too large for this model." if found.refusal else found.description),
            ]
        )
    return [
        of_cells(title, cells, stretch=title == _HEADERS[-1], sortable=False)
        for title, *cells in zip(_HEADERS, *rows, strict=True)
    ]
