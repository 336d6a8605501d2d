"""Both models' reasons for the same rows, lined up by the table's columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.analysis.aspects import aspects
from tensorwood.analysis.cases import some_of
from tensorwood.analysis.reasons import Explainer
from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, named, silent, span
from tensorwood.comparison.scored import Scored, ScoredTable
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.columns import some_rows

SAMPLED_ROWS = 500
_STEP = "Working out both models' reasons"


@dataclass(frozen=True)
class Account:
    """What one model's reasons add up to."""

    title: str
    """`log-odds of default`"""
    unit: str
    base: float


@dataclass(frozen=True, eq=False)
class PairedReasons:
    names: tuple[str, ...]
    """The table's columns that either model reads, then any that a model derives."""
    accounts: tuple[Account | None, Account | None]
    """None for a model that has no reasons."""
    has: Bools  # [2, names] whether each model has a reason of that name
    values: Floats  # [2, rows, names] the old model's, then the new one's; NaN where it has no such column
    change: Floats  # [rows] of the score
    scales: Floats  # [2] ones or, if the units differ, each model's mean total of absolute reasons

    @property
    def same_unit(self) -> bool:
        old, new = self.accounts
        return old is not None and new is not None and old.unit == new.unit

    @cached_property
    def levelled(self) -> Floats:
        """[2, rows, names] on one scale."""
        levelled: Floats = np.nan_to_num(self.values) / self.scales[:, None, None]
        return levelled

    @property
    def shift(self) -> Floats:
        """[rows, names] how far each reason moved, on that scale."""
        shift: Floats = self.levelled[1] - self.levelled[0]
        return shift

    def order(self, at: int) -> Ints:
        """The names for one of the rows, by how far their reasons moved."""
        return np.argsort(-np.abs(self.levelled[1, at] - self.levelled[0, at]), stable=True)

    def main(self) -> Array:
        """[rows] the name whose reason moved furthest the way that the score did, or None."""
        along = self.shift * np.sign(self.change)[:, None]
        found = (along.max(axis=1) > 0) & all(self.accounts)
        return np.where(found, np.array(self.names, object)[along.argmax(axis=1)], np.array(None))


@dataclass(frozen=True, eq=False)
class ColumnWeights:
    """Each is [names], and adds up to 1. NaN where a model has no such column, or no reasons."""

    names: tuple[str, ...]
    old: Floats
    """Shares of the mean absolute reason."""
    new: Floats
    moved: Floats
    """Shares of the mean absolute difference between the two models' reasons."""


class PairedExplainer:
    def __init__(self, table: ScoredTable, progress: Progress = silent) -> None:
        self._table, self._sides = table, list[_Side | None]()
        self.names = tuple(column.name for column in table.columns)
        self.notes: list[str] = []
        """What a reader must know of these reasons."""
        for at, scored in enumerate(table.sides):
            try:
                side = _Side(scored, named(span(progress, at * 0.3, at * 0.3 + 0.3), _STEP))
            except ModelError as error:
                self._sides.append(None)
                self.notes.append(f"{scored.role.capitalize()} model: {error}")
                continue
            self._sides.append(side)
            self.notes += [f"{scored.role.capitalize()} model: {note}" for note in side.notes]
            places = {column.place(scored.role): to for to, column in enumerate(table.columns)}
            further = side.explainer.columns[side.explainer.raw :]
            side.places = [places[raw] for raw in range(side.explainer.raw)]
            side.places += range(len(self.names), len(self.names) + len(further))
            # The first component of one model's PCA is not that of the other's.
            self.names += tuple(f"{name} ({scored.role} model)" for name in further)
        old, new = (side.account if side else None for side in self._sides)
        self.accounts = old, new
        self._has = np.array(
            [np.isin(range(len(self.names)), side.places if side else []) for side in self._sides]
        )
        self._scales = np.ones(2)
        if old and new and old.unit != new.unit:
            sample = self.reasons(some_of(len(table), SAMPLED_ROWS), span(progress, 0.6, 1)).values
            totals = np.nansum(np.abs(sample), axis=2).mean(axis=1)
            self._scales = np.where(totals > 0, totals, 1)
            self.notes.insert(
                0,
                f"The old model's reasons add up to its {old.title}, and the new one's to its {new.title}. "
                "They cannot be subtracted, so each is ranked against the usual size of its own model's.",
            )

    def reasons(self, rows: Ints, progress: Progress = silent) -> PairedReasons:
        values = np.full((2, len(rows), len(self.names)), np.nan)
        for at, side in enumerate(self._sides):
            if side is not None and len(rows):
                values[at][:, side.places] = side.values(
                    rows, named(span(progress, at / 2, at / 2 + 0.5), _STEP)
                )
        return PairedReasons(
            self.names, self.accounts, self._has, values, self._table.change[rows], self._scales
        )

    def weights(self, progress: Progress = silent) -> ColumnWeights:
        """From a sample of the table."""
        found = self.reasons(some_of(len(self._table), SAMPLED_ROWS), progress)
        sizes = np.abs(np.nan_to_num(found.values)).mean(axis=1)  # [2, names]
        sizes[~found.has] = np.nan
        moved = np.abs(found.shift).mean(axis=0) if all(self.accounts) else np.full(len(self.names), np.nan)
        return ColumnWeights(self.names, *(each / (np.nansum(each) or 1) for each in (*sizes, moved)))


class _Side:
    def __init__(self, scored: Scored, progress: Progress) -> None:
        self._feeds = scored.rows.feeds
        self.explainer = Explainer(scored.model, self._feeds, progress)
        self.notes = list(self.explainer.notes)
        self.places: list[int] = []
        """Of each of its columns, among the names."""
        self._aspect, *others = aspects(self.explainer, scored.score)
        title = self._aspect.title
        if others and len(self._aspect.outputs) == 1:
            self.notes.append(f"Only the {title} is shown here. Explain the model by itself for the others.")
        self.account = Account(title, self._aspect.unit, self._aspect.base(self.explainer))

    def values(self, rows: Ints, progress: Progress) -> Floats:
        """[rows, its columns]"""
        blocks = self.explainer.blocks(some_rows(self._feeds, rows), progress)
        return np.vstack([self._aspect.values(block) for _, block in blocks])
