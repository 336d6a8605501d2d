"""The loaded rows that reach the selected ensemble."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QTimer

from tensorwood.base.progress import Progress
from tensorwood.explanation.row import margins_of
from tensorwood.explanation.words import cell_words, is_close_call, outcome
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.columns import raw_texts
from tensorwood.model.evaluate import Evaluation, evaluate
from tensorwood.model.features import feature_name
from tensorwood.model.forest import NONE
from tensorwood.model.phrases import value_text
from tensorwood_gui.inspect.listing.columns import LazyColumns, ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.theme import theme

_JOB = "inspect-scores"
_MOST_SCORES_KEPT = 10_000
_MEASURED_ROWS = 8
_TEXT_BLOCK = 20_000


class RowsTable(Listing):
    """Its items are places in `Inspection.data`."""

    def __init__(self, inspection: Inspection, jobs: Jobs, editor: Editor) -> None:
        super().__init__("Rows of the data", jobs)
        self._inspection, self._editor = inspection, editor
        self._edited = np.zeros(0, bool)
        self._scores: dict[int, str] = {}
        self._only_reaching = False
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._score_those_in_view)
        self.chosen.connect(inspection.select_row)
        inspection.changed.connect(self._follow)

    def set_only_reaching(self, only: bool) -> None:
        """Keep to the rows that reach the selected node."""
        self._only_reaching = only
        self._filter()

    def move_by(self, lines: int) -> None:
        """Pick the row this many lines from the picked one."""
        if len(self.items) and (selection := self._inspection.selection) is not None:
            at = np.flatnonzero(self.items == (NONE if selection.data_row is None else selection.data_row))
            self._inspection.select_row(int(self.items.take(at[0] + lines if len(at) else 0, mode="clip")))

    def _follow(self, change: Change) -> None:
        selection, data = self._inspection.selection, self._inspection.data
        if Change.DATA in change:
            self._jobs.cancel(_JOB)
            self._scores = {}
            if selection is None or data is None:
                self.clear()
            else:
                self.fill(self._columns(), np.arange(len(data.rows)))
        if selection is None or data is None:
            return
        if self._only_reaching and change & (Change.NODE | Change.TRAFFIC):
            self._filter()
        if change & (Change.ROW | Change.DATA):
            self._edited = selection.edited
            self.mark(selection.data_row)
            self.refresh()

    def _filter(self) -> None:
        selection, data = self._inspection.selection, self._inspection.data
        if selection is not None and data is not None:
            if not self._only_reaching:
                self.narrow(np.arange(len(data.rows)))
            else:
                self.narrow(
                    selection.traffic.reaching(selection.focus) if selection.traffic else np.arange(0)
                )

    def _columns(self) -> LazyColumns:
        """The row's number, its id, its score, the features, and then whatever else the file holds."""
        inspection = self._inspection
        model, rows, data, selection = (
            inspection.model,
            inspection.rows,
            inspection.data,
            inspection.selection,
        )
        assert model is not None and rows is not None and data is not None and selection is not None
        ensemble, source = selection.ensemble, data.source_row
        others = [
            (name, cells, "A column that the model does not read") for name, cells in rows.extra.items()
        ]
        ids = [self._of_file(*others.pop(0))] if others else []
        texts = raw_texts(model.inputs, rows.feeds)

        def cells_of(feature: int) -> Callable[[int], Any]:
            if feature in texts:
                return lambda item: texts[feature][source[item]]
            return lambda item: data.rows[item, feature]

        def margins(items: Ints, progress: Progress) -> Floats:
            output = (inspection.selection or selection).output
            return margins_of(ensemble.forest, data.rows, items, output, progress)

        first = [
            ListColumn(
                "Row",
                lambda item: f"{rows.lines[source[item]]:,}",
                np.asarray,
                numeric=True,
                sample=f"{rows.lines.max(initial=0):,}",
                about="Its row number in the file",
                muted=True,
            ),
            *ids,
            ListColumn(
                "Score",
                self._score,
                numeric=ensemble.forest.head.labels is None,
                sample=outcome(ensemble, selection.explanation.scores, selection.explanation.labels)[:32]
                + "0",
                about="What these trees give. Click to sort by the output that the score plot shows.",
                slow_keys=margins,
            ),
        ]

        def column(place: int) -> ListColumn:
            feature = place - len(first)
            if feature >= ensemble.forest.n_features:
                return self._of_file(*others[feature - ensemble.forest.n_features])
            if feature < 0:
                return first[place]
            values = data.rows[:, feature]
            shown = partial(self._value, cells_of(feature), feature, False)
            return ListColumn(
                feature_name(ensemble.features, feature),
                shown,
                values.__getitem__,
                numeric=ensemble.features[feature].categories is None and feature not in texts,
                sample=max(map(shown, range(min(len(values), _MEASURED_ROWS))), key=len, default="") + "0",
                tip=partial(self._value, cells_of(feature), feature, True),
                tint=lambda item: theme.colours.edited if self._is_edited(item, feature) else None,
                editing=self._editor.editing(lambda _: feature),
            )

        self._edited = np.zeros(ensemble.forest.n_features, bool)
        return LazyColumns(len(first) + ensemble.forest.n_features + len(others), column)

    def _of_file(self, name: str, cells: Array, about: str) -> ListColumn:
        assert self._inspection.data is not None
        source = self._inspection.data.source_row
        return ListColumn(
            name,
            lambda item: cell_words(cells[source[item]]),
            lambda items: _sort_keys(cells, source[items]),
            numeric=cells.dtype.kind in "fiu",
            sample=max(map(cell_words, cells[:_MEASURED_ROWS]), key=len, default="")[:22],
            about=f"{name}\n{about}",
            muted=True,
        )

    def _is_edited(self, item: int, feature: int) -> bool:
        selection = self._inspection.selection
        return selection is not None and item == selection.data_row and bool(self._edited[feature])

    def _value(self, cell: Callable[[int], Any], feature: int, exact: bool, item: int) -> str:
        selection = self._inspection.selection
        assert selection is not None
        if item == selection.data_row and (
            self._edited[feature]
            or is_close_call(selection.ensemble, selection.path, selection.explanation.row, feature)
        ):
            return self._editor.text(feature)
        if isinstance(value := cell(item), str):
            return value or "missing"
        return value_text(selection.ensemble.features, feature, float(value), exact)

    def _score(self, item: int) -> str:
        selection = self._inspection.selection
        if selection is not None and item == selection.data_row:
            return outcome(selection.ensemble, selection.explanation.scores, selection.explanation.labels)
        if item not in self._scores and not self._jobs.running(_JOB):
            self._soon.start()
        return self._scores.get(item, "…")

    def _score_those_in_view(self) -> None:
        selection, data = self._inspection.selection, self._inspection.data
        if selection is None or data is None:
            return
        top = max(self.rowAt(0), 0)
        items = self.items[
            top : top + self.viewport().height() // self.verticalHeader().defaultSectionSize() + 2
        ]

        def done(result: Evaluation) -> None:
            if len(self._scores) > _MOST_SCORES_KEPT:
                self._scores = {}
            for place, item in enumerate(items.tolist()):
                labels = None if result.labels is None else result.labels[place : place + 1]
                self._scores[item] = outcome(selection.ensemble, result.scores[place], labels)
            self.refresh()

        if any(item not in self._scores for item in items.tolist()):
            self._jobs.quietly(
                _JOB, lambda progress: evaluate(selection.forest, data.rows[items], progress), done
            )


def _sort_keys(cells: Array, rows: Ints) -> Array:
    """Text that holds numbers sorts as numbers. In blocks, since NumPy holds the interpreter for text."""
    if cells.dtype.kind in "fiub":
        return cells[rows]
    blocks = np.array_split(rows, len(rows) // _TEXT_BLOCK + 1)
    try:
        return np.concatenate(
            [np.where(cells[at] == "", "nan", cells[at]).astype(np.float64) for at in blocks]
        )
    except ValueError:
        # Sorting text holds it too, so the first bytes are sorted as whole numbers.
        starts = np.concatenate(
            [np.strings.encode(cells[at].astype("U32"), errors="replace").astype("S32") for at in blocks]
        )
        return np.argsort(np.lexsort(starts.view(">u8").reshape(-1, 4).T[::-1].astype(np.uint64)))
