"""The columns of a table that a model takes as categories, gathered and coded together."""

from collections.abc import Mapping, Sequence

import numpy as np

from tensorwood.data.categories import Coded, TextColumn
from tensorwood.data.layout import Slot, TableLayout
from tensorwood.data.numbers import Notation
from tensorwood.data.settle import settle
from tensorwood.data.sheet import Block, Sheet
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.features import Feature

_WITNESSES = 256
"""So many of a column's first cells go with its new ones, to show how it is written."""


class Coding:
    """What a cell means can turn on any other in its column, so only `final` is sure. All is by slot."""

    def __init__(self, sheet: Sheet, layout: TableLayout, slots: Sequence[Slot], notation: Notation) -> None:
        self._sheet, self._layout, self._slots, self._notation = sheet, layout, slots, notation
        self._columns = {
            at: TextColumn(layout.label(layout.columns[at]), sheet, notation)
            for at, slot in enumerate(slots)
            if slot.feature.is_categorical or slot.feature.doubt
        }
        self._presumed: tuple[Feature, ...] | None = None
        self.values: dict[int, Array] = {}
        """[distinct cells] what the model is fed for each."""

    def add(self, block: Block) -> dict[int, Ints]:
        """[rows] the place of each cell among its column's distinct ones."""
        return {
            at: column.add(block.columns[self._layout.columns[at]], block.lines)
            for at, column in self._columns.items()
        }

    def presume(self) -> None:
        """Extend `values` to the cells that have been added, as far as those show."""
        self._presumed = self._presumed or self._features()
        for at, column in self._columns.items():
            known = self.values.get(at, ())
            if len(known) < len(column):
                witnesses = min(len(known), _WITNESSES)
                some = column.only([*range(witnesses), *range(len(known), len(column))])
                new = self._coded(at, self._presumed[at], some).values[witnesses:]
                self.values[at] = np.concatenate([known, new]) if len(known) else new

    def final(self) -> dict[int, Coded]:
        """Once every block has been added."""
        features = self._features()
        return {at: self._coded(at, features[at], column) for at, column in self._columns.items()}

    def presumed_rightly(self, final: Mapping[int, Coded]) -> bool:
        return all(
            np.array_equal(self.values.get(at, ()), coded.values, equal_nan=coded.values.dtype.kind == "f")
            for at, coded in final.items()
        )

    def _features(self) -> tuple[Feature, ...]:
        features = tuple(slot.feature for slot in self._slots)
        cells = {at: list(column.first_rows) for at, column in self._columns.items() if features[at].doubt}
        return settle(features, cells, self._notation)

    def _coded(self, at: int, feature: Feature, column: TextColumn) -> Coded:
        if not feature.is_categorical:
            return column.numbers()
        if feature.hashes is not None:
            return column.hashed(feature, self._layout.columns[at] in self._sheet.typed)
        return column.coded(feature, as_text=self._slots[at].dtype == "str")
