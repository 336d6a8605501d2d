"""One table under two models: both scores of each row, and who changes sides."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tensorwood.analysis.score import Score
from tensorwood.comparison.columns import TableColumn, unread
from tensorwood.comparison.segments import Segment
from tensorwood.data.match import Rows
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.model import Model

_ROUNDING = 1e-6
"""As a share of the typical score. Float32 sums of the same leaves differ by about this much."""


@dataclass(frozen=True, eq=False)
class Scored:
    role: str
    model: Model
    rows: Rows
    score: Score
    values: Floats  # [rows, labels] in this model's own order

    @property
    def scores(self) -> Floats:
        """[rows]"""
        return self.values[:, self.score.column]


@dataclass(frozen=True)
class ClassMove:
    old: str
    new: str
    rows: int


@dataclass(frozen=True, eq=False)
class ScoredTable:
    old: Scored
    new: Scored
    shared: dict[int, int]
    """By the old model's class, the new one's."""
    columns: tuple[TableColumn, ...]
    segments: tuple[Segment, ...]

    def __len__(self) -> int:
        return len(self.old.rows)

    @property
    def score(self) -> Score:
        return self.old.score

    @property
    def sides(self) -> tuple[Scored, Scored]:
        return self.old, self.new

    @property
    def lines(self) -> Ints:
        """[rows] as a spreadsheet numbers them."""
        return self.old.rows.lines

    @cached_property
    def named_rows(self) -> Rows:
        """For their ids: `extra` holds only the columns that neither model reads."""
        return replace(self.old.rows, extra=unread(self.old.rows, self.new.rows))

    def at(self, cutoff: float | None) -> "ScoredTable":
        old, new = (replace(each, score=replace(each.score, cutoff=cutoff)) for each in self.sides)
        return replace(self, old=old, new=new)

    @cached_property
    def change(self) -> Floats:
        """[rows] the new score less the old."""
        with np.errstate(invalid="ignore"):
            return self.new.scores - self.old.scores

    @cached_property
    def finite(self) -> Bools:
        """[rows]"""
        finite: Bools = np.isfinite(self.change)
        return finite

    @cached_property
    def largest_change(self) -> float:
        return float(np.abs(self.change[self.finite]).max(initial=0))

    @cached_property
    def crossing(self) -> Ints:
        """[rows] +1 for a row that goes above the cut-off, −1 for one that no longer is, else 0."""
        if self.score.cutoff is None:
            return np.zeros(len(self), np.int8)
        way = self.score.above(self.new.scores).astype(np.int8) - self.score.above(self.old.scores)
        return np.where(np.isnan(self.old.scores) | np.isnan(self.new.scores), 0, way).astype(np.int8)

    @cached_property
    def moved(self) -> Bools:
        """[rows] whose score differs by more than rounding."""
        old, new = self.old.scores, self.new.scores
        typical = float(np.median(np.abs(old[self.finite]))) if self.finite.any() else 0
        return ~np.isclose(old, new, rtol=_ROUNDING, atol=_ROUNDING * typical, equal_nan=True)

    @property
    def follows_classes(self) -> bool:
        """There are more than two, so that a row can change its class without crossing the cut-off."""
        widths = [len(each.score.labels) for each in self.sides]
        return self.score.of_classes and max(widths) > 2 and len(self.shared) > 1

    @cached_property
    def reclassed(self) -> Bools:
        """[rows] whose likeliest class is another, if `follows_classes`."""
        if not self.follows_classes:
            return np.zeros(len(self), bool)
        theirs = np.array([self.shared.get(at, -1) for at in range(len(self.score.labels))])
        differs: Bools = theirs[self.old.values.argmax(axis=1)] != self.new.values.argmax(axis=1)
        return differs

    @cached_property
    def changed(self) -> Ints:
        """Ascending: the rows that cross or change class or, with no cut-off, whose score moved."""
        return np.flatnonzero(
            self.reclassed | (self.moved if self.score.cutoff is None else self.crossing != 0)
        )

    @cached_property
    def whole(self) -> Segment:
        """All the rows that have two scores, to set the segments against."""
        rows = np.flatnonzero(self.finite)
        old, new = (float(each.scores[rows].mean()) if len(rows) else np.nan for each in self.sides)
        return Segment("All rows", (), rows, old, new)

    def crossings(self, rows: Ints | slice = slice(None)) -> tuple[int, int]:
        """How many of these go up, and how many down."""
        return int((self.crossing[rows] > 0).sum()), int((self.crossing[rows] < 0).sum())

    def furthest_first(self, rows: Ints) -> Ints:
        return rows[np.argsort(-np.abs(self.change[rows]), stable=True)]

    def classes(self, side: Scored, rows: Ints) -> Array:
        """[rows] the name of each one's likeliest class."""
        names = np.array([side.score.name(at) for at in range(len(side.score.labels))], object)
        found: Array = names[side.values[rows].argmax(axis=1)]
        return found

    @cached_property
    def class_moves(self) -> tuple[ClassMove, ...]:
        """The commonest first."""
        likeliest = np.stack([each.values[self.reclassed].argmax(axis=1) for each in self.sides], axis=1)
        pairs, counts = np.unique(likeliest, axis=0, return_counts=True)
        return tuple(
            ClassMove(self.old.score.name(pairs[at, 0]), self.new.score.name(pairs[at, 1]), int(counts[at]))
            for at in np.argsort(-counts, stable=True)
        )
