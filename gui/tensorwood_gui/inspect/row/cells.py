"""How the columns of the data table read on screen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tensorwood.base.progress import Progress, silent
from tensorwood.explanation.words import entry_text, is_close_call
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.phrases import number, value_text
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.row.scored import SCORED, Holds, ScoredTable, TableColumn
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.theme import theme

ABOVE = "▲"
_MEASURED_ROWS = 40
_WIDEST = 24
_TEXT_BLOCK = 20_000


class TableCells:
    """`table` gives the latest, which has the same columns. `scores_of` gives an item's, once known."""

    def __init__(
        self,
        inspection: Inspection,
        editor: Editor,
        table: Callable[[], ScoredTable],
        scores_of: Callable[[int], Floats | None],
    ) -> None:
        self._inspection, self._editor, self._table, self._scores_of = inspection, editor, table, scores_of

    def column(self, place: int) -> ListColumn:
        table = self._table()
        column = table.columns[place]
        if column.holds in SCORED:
            return self._of_scores(table, column)
        shown = partial(self._text, column)
        some = [shown(item) for item in range(min(len(table.data.rows), _MEASURED_ROWS))]
        made = ListColumn(
            column.title,
            shown,
            lambda items: self._keys(column, items, silent),
            numeric=not table.holds_text(column),
            sample=max(some, key=len, default="")[:_WIDEST] + "0",
        )
        if column.holds is Holds.LINE:
            widest = f"{table.rows.lines.max(initial=0):,}"
            return replace(made, sample=widest, about="Its row number in the file", muted=True)
        if column.holds is Holds.EXTRA:
            return replace(made, about=f"{column.title}\nA column that the model does not read", muted=True)
        if column.holds is Holds.EDITS:
            return replace(
                made, sample="0" * _WIDEST, about="What the file has, where you typed another value"
            )
        return replace(
            made,
            tip=partial(self._in_full, column),
            tint=lambda item: theme.colours.edited if self._is_edited(column, item) else None,
            editing=self._editor.editing(lambda _: column.at),
        )

    def _of_scores(self, table: ScoredTable, column: TableColumn) -> ListColumn:
        score = table.score
        assert score is not None
        marked = column.holds is Holds.SCORE and column.at == score.column and score.cutoff is not None

        def shown(item: int, exact: bool = False) -> str:
            if (scores := self._scores_of(item)) is None:
                return "…"
            value = table.of_scores(column, scores[None])[0]
            if column.holds is not Holds.SCORE:
                return str(value)
            if exact:
                return ", ".join(
                    filter(None, [number(value, True), score.side_text(value) if marked else ""])
                )
            return f"{ABOVE} {score.text(value)}" if marked and score.above(value) else score.text(value)

        about = (
            f"The model's {replace(score, column=column.at).title}." if column.holds is Holds.SCORE else ""
        )
        longest = max((score.name(at) for at in range(len(score.labels))), key=len)[:_WIDEST]
        return ListColumn(
            column.title,
            shown,
            numeric=column.holds is Holds.SCORE,
            sample={Holds.SCORE: f"{ABOVE} 000,000.0", Holds.LEADER: longest}.get(column.holds, "yes"),
            about=f"{about} {ABOVE} is above the cut-off." if marked else about,
            tip=partial(shown, exact=True),
            slow_keys=partial(self._keys, column),
        )

    def _is_picked(self, item: int) -> bool:
        selection = self._inspection.selection
        return selection is not None and item == selection.data_row

    def _is_edited(self, column: TableColumn, item: int) -> bool:
        table, selection = self._table(), self._inspection.selection
        if selection is not None and item == selection.data_row:
            return bool(selection.edited[column.at])
        return column.at in table.edits.get(int(table.data.source_row[item]), ())

    def _text(self, column: TableColumn, item: int) -> str:
        table, selection = self._table(), self._inspection.selection
        value = table.values(column, np.array([item]), silent)[0]
        if column.holds is not Holds.FEATURE:
            return f"{value:,}" if column.holds is Holds.LINE else str(value)
        edited = self._is_edited(column, item)
        if selection is not None and self._is_picked(item):
            row = selection.explanation.row
            close = not isinstance(value, str) and is_close_call(
                table.ensemble, selection.path, row, column.at
            )
            if edited or close:
                return self._editor.text(column.at)
        if isinstance(value, str):
            return value or "missing"
        return (entry_text if edited else value_text)(table.ensemble.features, column.at, float(value))

    def _in_full(self, column: TableColumn, item: int) -> str:
        table = self._table()
        value = table.values(column, np.array([item]), silent)[0]
        if not isinstance(value, str):
            return number(float(value), exact=True)
        read = value_text(table.ensemble.features, column.at, float(table.data.rows[item, column.at]))
        differs = value and read != value and not self._is_edited(column, item)
        return f"{value}\nThe model reads it as {read}." if differs else value or "missing"

    def _keys(self, column: TableColumn, items: Ints, progress: Progress) -> Array:
        return _sort_keys(self._table().values(column, items, progress))


def _sort_keys(cells: Array) -> Array:
    """Text that holds numbers sorts as numbers. In blocks, since NumPy holds the interpreter for text."""
    if cells.dtype.kind in "fiub":
        return cells
    blocks = np.array_split(cells, len(cells) // _TEXT_BLOCK + 1)
    try:
        return np.concatenate([np.where(block == "", "nan", block).astype(np.float64) for block in blocks])
    except ValueError:
        # Sorting text holds it too, so the first bytes are sorted as whole numbers.
        starts = np.concatenate(
            [np.strings.encode(block.astype("U32"), errors="replace").astype("S32") for block in blocks]
        )
        return np.unique(starts.view(">u8").reshape(-1, 4).astype(np.uint64), axis=0, return_inverse=True)[1]
