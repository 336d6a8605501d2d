"""The rows that changed, those that moved furthest first."""

from dataclasses import replace

import numpy as np

from tensorwood.comparison import wording
from tensorwood.comparison.scored import Scored, ScoredTable
from tensorwood.data.ids import id_column
from tensorwood.model.arrays import Ints
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import Pane
from tensorwood_gui.views.compare.focus import Focus
from tensorwood_gui.views.controls import combo, offer


class RowsPane(Pane):
    def __init__(self, focus: Focus) -> None:
        super().__init__("Changed rows")
        self._focus, self._kind = focus, "changed"
        self._detail = self.add_title("Rows")[1]
        self._which = combo("Which rows", "Which rows are listed.", 13)
        self._which.activated.connect(self._choose_kind)
        self.header.insertSpacing(2, 4)
        self.header.insertWidget(3, self._which)
        self.header.insertSpacing(4, 6)
        self._list = Listing("Rows that changed", focus.jobs)
        self.body.addWidget(self._list, 1)
        self._list.chosen.connect(focus.pick)
        self._list.opened.connect(lambda row: focus.open(focus.comparing.role, row=row))
        focus.compared.connect(self._fill)
        focus.cutoff_moved.connect(self._fill)
        focus.segment_changed.connect(self._narrow)
        focus.row_changed.connect(lambda: self._list.mark(focus.row))

    @property
    def first(self) -> int | None:
        return int(self._list.items[0]) if len(self._list.items) else None

    def _fill(self) -> None:
        if (table := self._focus.table) is None:
            self._list.clear()
        else:
            self._list.fill(_columns(table), np.zeros(0, np.int64))
            self._narrow(pick=False)

    def _choose_kind(self) -> None:
        self._kind = self._which.currentData()
        self._narrow()

    def _narrow(self, pick: bool = True) -> None:
        """If the picked row is no longer among them, the first is picked."""
        if (table := self._focus.table) is None:
            return
        segment = self._focus.segment
        kinds = _kinds(table, np.arange(len(table)) if segment is None else segment.rows)
        self._kind = self._kind if self._kind in kinds else "changed"
        offer(self._which, {kind: f"{len(rows):,} {kind}" for kind, rows in kinds.items()}, self._kind)
        self._list.narrow(table.furthest_first(kinds[self._kind]))
        self._detail.setText("" if segment is None else "in the segment")
        if pick and self._focus.row not in self._list.items and self.first is not None:
            self._focus.pick(self.first)
        self._list.mark(self._focus.row)


def _kinds(table: ScoredTable, rows: Ints) -> dict[str, Ints]:
    kinds = {"changed": np.intersect1d(rows, table.changed, assume_unique=True)}
    if table.score.cutoff is not None:
        kinds |= {"cross up": rows[table.crossing[rows] > 0], "cross down": rows[table.crossing[rows] < 0]}
    if table.follows_classes:
        kinds["change class"] = rows[table.reclassed[rows]]
    return kinds | {"in all": rows}


def _columns(table: ScoredTable) -> list[ListColumn]:
    name, lines = id_column(table.named_rows), table.lines
    if name is None:
        first = ListColumn("Row", lambda row: f"{lines[row]:,}", lines.__getitem__)
    else:
        ids = table.named_rows.extra[name]
        first = ListColumn(
            name, lambda row: str(ids[row]), ids.__getitem__, tip=lambda row: wording.row_cells(table, row)[0]
        )
    most = table.largest_change or 1
    widest = "0.0000" if table.score.is_probability else "000,000.0"

    def scores(side: Scored) -> ListColumn:
        return ListColumn(
            side.role.capitalize(),
            lambda row: wording.score_cell(side, row),
            side.scores.__getitem__,
            numeric=True,
            sample=widest,
            about=f"The {side.role} model's {side.score.title}",
        )

    def moves(row: int) -> str:
        old, new = (table.classes(side, np.array([row]))[0] for side in table.sides)
        return f"{old} → {new}" if table.reclassed[row] else str(old)

    change = ListColumn(
        "Change",
        lambda row: wording.change_text(float(table.change[row]), most),
        table.change.__getitem__,
        numeric=True,
        sample=f"+{widest}0",
        bar=lambda row: float(table.change[row]) / most if table.finite[row] else 0,
    )
    if table.follows_classes:
        first = replace(first, sample=max(map(first.text, (0, len(table) - 1)), key=len))
    return [
        first,
        *map(scores, table.sides),
        ListColumn("Likeliest class", moves) if table.follows_classes else change,
    ]
