"""The loaded table with its scores and the user's edits: what is shown, filtered, copied and exported."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from tensorwood.analysis.score import Score, all_scores
from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, span
from tensorwood.data.ids import id_column
from tensorwood.explanation.words import entry_text
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.columns import raw_texts, some_rows
from tensorwood.model.features import feature_name
from tensorwood.model.model import Ensemble, Model
from tensorwood.model.phrases import number, quoted, value_text
from tensorwood.runtime.typed_rows import Edits, row_of, with_edits

if TYPE_CHECKING:
    from tensorwood.data.match import Rows
    from tensorwood.runtime.ensemble_rows import EnsembleRows

_SCORED_AT_ONCE = 20_000
_BATCH_CELLS = 1 << 20
_TEXT = np.dtypes.StringDType()


class Holds(enum.Enum):
    LINE = enum.auto()
    EXTRA = enum.auto()
    FEATURE = enum.auto()
    SCORE = enum.auto()
    LEADER = enum.auto()
    SIDE = enum.auto()
    EDITS = enum.auto()


SCORED = (Holds.SCORE, Holds.LEADER, Holds.SIDE)


@dataclass(frozen=True)
class TableColumn:
    title: str
    holds: Holds
    at: int = 0
    """Which feature, class or extra column."""


class RowScores:
    """The whole model's scores, worked out as they are asked for, on any thread."""

    def __init__(self, model: Model, rows: Rows, score: Score) -> None:
        self._model, self.rows, self.score = model, rows, score
        self._scores = np.empty((len(rows), len(score.labels)))
        self._known = np.zeros(len(rows), bool)
        self._edited: dict[tuple[int, str], Floats] = {}

    def known(self, place: int, edits: Edits | None) -> Floats | None:
        """[labels]"""
        if edits:
            return self._edited.get((place, repr(edits)))
        return self._scores[place] if self._known[place] else None

    def of(self, places: Ints, edits: Mapping[int, Edits], progress: Progress) -> Floats:
        """[places, labels]"""
        model, wanted = self._model, np.unique(places[~self._known[places]])
        for start in range(0, len(wanted), _SCORED_AT_ONCE):
            block = wanted[start : start + _SCORED_AT_ONCE]
            part = span(progress, start / len(wanted), (start + len(block)) / len(wanted))
            self._scores[block] = all_scores(model, self.score, some_rows(self.rows.feeds, block), part)
            self._known[block] = True
        found: Floats = self._scores[places]
        for line in np.flatnonzero(np.isin(places, list(edits))).tolist():
            key = (place := int(places[line]), repr(edits[place]))
            if key not in self._edited:
                row = with_edits(row_of(model, self.rows, place), edits[place])
                self._edited[key] = all_scores(model, self.score, row.feeds(model))[0]
            found[line] = self._edited[key]
        return found


@dataclass(frozen=True, eq=False)
class ScoredTable:
    """Its items are places in `data`. It never changes, so another thread can read it."""

    model: Model
    ensemble: Ensemble
    rows: Rows
    data: EnsembleRows
    score: Score | None
    scores: RowScores | None
    edits: Mapping[int, Edits] = field(default_factory=dict)
    columns: Sequence[TableColumn] = ()
    _words: Mapping[int, Array] = field(default_factory=dict)
    """By raw column, the file's own cells, where the model reads categories or text."""

    def laid_out(self) -> ScoredTable:
        """The row's number, its id and its score, the features, and then whatever else there is."""
        rows, score, features = self.rows, self.score, self.ensemble.features
        extra = [TableColumn(name, Holds.EXTRA, at) for at, name in enumerate(rows.extra)]
        known_by = id_column(rows)
        first = [TableColumn("Row", Holds.LINE), *(each for each in extra if each.title == known_by)]
        last = [each for each in extra if each.title != known_by]
        if score is not None:
            classes = [TableColumn(_title(score, at), Holds.SCORE, at) for at in range(len(score.labels))]
            first.append(classes.pop(score.column))
            if score.of_classes and len(score.labels) > 2:
                first.append(TableColumn("Most likely", Holds.LEADER))
            last += classes
            if score.cutoff is not None:
                last.append(TableColumn(f"Above {number(score.cutoff, exact=True)}", Holds.SIDE))
        own = [TableColumn(feature_name(features, at), Holds.FEATURE, at) for at in range(len(features))]
        words = rows.cells | raw_texts(self.model.inputs, rows.feeds)
        columns = _distinct([*first, *own, *last, TableColumn("Edits", Holds.EDITS)])
        return replace(self, columns=columns, _words=words)

    def holds_text(self, column: TableColumn) -> bool:
        if column.holds is Holds.FEATURE:
            return column.at in self._words or self.ensemble.features[column.at].categories is not None
        return column.holds not in (Holds.LINE, Holds.SCORE)

    def values(self, column: TableColumn, items: Ints, progress: Progress) -> Array:
        """[items] numbers, with NaN for missing, or text, which is then empty."""
        places = self.data.source_row[items]
        if column.holds is Holds.LINE:
            return self.rows.lines[places]
        if column.holds is Holds.EXTRA:
            return list(self.rows.extra.values())[column.at][places]
        if column.holds in SCORED:
            assert self.scores is not None
            return self.of_scores(column, self.scores.of(places, self.edits, progress))
        edited = np.flatnonzero(np.isin(places, list(self.edits))) if self.edits else np.arange(0)
        if column.holds is Holds.EDITS:
            told = np.full(len(items), "", _TEXT)
            told[edited] = [self._edits_text(item) for item in items[edited].tolist()]
            return told
        found = self._unedited(column.at, items)
        for line in edited.tolist():
            if edit := self.edits[int(places[line])].get(column.at):
                named = edit[1] or self._category(column.at, edit[0])
                found[line] = named if self.holds_text(column) else edit[0]
        return found

    def of_scores(self, column: TableColumn, scores: Floats) -> Array:
        """[rows] from [rows, labels]"""
        score = self.score
        assert score is not None
        if column.holds is Holds.SCORE:
            return scores[:, column.at]
        if column.holds is Holds.SIDE:
            return np.where(score.above(scores[:, score.column]), "yes", "no")
        names: Array = np.array([score.name(at) for at in range(len(score.labels))], _TEXT)
        return np.asarray(names[scores.argmax(axis=1)])

    def batches(
        self, columns: Sequence[TableColumn], items: Ints, progress: Progress
    ) -> Iterator[dict[str, Array]]:
        step = max(_BATCH_CELLS // len(columns), 1)
        numbers = (each for each in columns if each.holds is Holds.FEATURE and not self.holds_text(each))
        whole = {each for each in numbers if _are_whole(self.values(each, items, progress))}
        for start in range(0, max(len(items), 1), step):
            part = span(progress, start / (len(items) or 1), min((start + step) / (len(items) or 1), 1))
            part(0, "")
            batch = {each: self.values(each, items[start : start + step], part) for each in columns}
            yield {
                each.title: cells.astype(np.int64) if each in whole else cells
                for each, cells in batch.items()
            }

    @property
    def exported(self) -> list[TableColumn]:
        """All but the derived columns, and but an empty one for edits."""
        raw = len(self.model.columns)
        return [
            each
            for each in self.columns
            if (each.at < raw if each.holds is Holds.FEATURE else each.holds is not Holds.EDITS or self.edits)
        ]

    def _unedited(self, feature: int, items: Ints) -> Array:
        if (cells := self._words.get(feature)) is not None:
            found = cells[self.data.source_row[items]]
            return np.array(["" if cell is None else str(cell) for cell in found.tolist()], _TEXT)
        numbers = self.data.rows[items, feature]
        if self.ensemble.features[feature].categories is None:
            return np.array(numbers, np.float64)
        codes, which = np.unique(numbers, return_inverse=True)
        names: Array = np.array([self._category(feature, code) for code in codes.tolist()], _TEXT)
        return np.asarray(names[which])

    def _category(self, feature: int, code: float) -> str:
        return "" if np.isnan(code) else value_text(self.ensemble.features, feature, code, exact=True)

    def _edits_text(self, item: int) -> str:
        features, parts = self.ensemble.features, []
        for at in self.edits[int(self.data.source_row[item])]:
            was = self._unedited(at, np.array([item]))[0]
            words = (was or "missing") if isinstance(was, str) else entry_text(features, at, float(was))
            parts.append(f"{feature_name(features, at)} was {words}")
        return "; ".join(parts)


class FilteredCells:
    """A `Filterable` over some items. `score` names the class of interest, unless a column has that name."""

    def __init__(self, table: ScoredTable, items: Ints) -> None:
        self._table, self._items, self._columns = table, items, list(table.columns)
        interest = next((each for each in table.columns if each.holds is Holds.SCORE), None)
        if interest is not None and all(each.title.casefold() != "score" for each in table.columns):
            self._columns.append(replace(interest, title="score"))
        self.names = [each.title for each in self._columns]

    def holds_text(self, column: int) -> bool:
        return self._table.holds_text(self._columns[column])

    def is_searched(self, column: int) -> bool:
        return self.holds_text(column) and self._columns[column].holds in (Holds.EXTRA, Holds.FEATURE)

    def texts(self, column: int, progress: Progress) -> Array:
        return self._table.values(self._columns[column], self._items, progress)

    def numbers(self, column: int, progress: Progress) -> Floats:
        table, wanted = self._table, self._columns[column]
        if wanted.holds is Holds.EXTRA:
            return table.rows.numbers(list(table.rows.extra)[wanted.at])[table.data.source_row[self._items]]
        values = table.values(wanted, self._items, progress)
        try:
            return (np.where(values == "", "nan", values) if self.holds_text(column) else values).astype(
                float
            )
        except ValueError:
            raise DataError(f"{quoted(wanted.title)} holds words. Use =, != or contains.") from None


def _are_whole(numbers: Floats) -> bool:
    """So that an age of 37 is not written as 37.0."""
    return bool(((numbers == np.round(numbers)) & (np.abs(numbers) < 2**53)).all())


def _title(score: Score, column: int) -> str:
    if len(score.labels) == 1:
        return "Score"
    name = score.name(column)
    return f"P({name})" if score.is_probability else f"Score: {name}"


def _distinct(columns: list[TableColumn]) -> list[TableColumn]:
    """The file's own names stay as they are. Ours give way, as when an exported table is loaded."""
    theirs = (Holds.EXTRA, Holds.FEATURE)
    taken, named = {each.title.casefold() for each in columns if each.holds in theirs}, []
    used: set[str] = set()
    for column in columns:
        title, count = column.title, 1
        while title in used or (title.casefold() in taken and (column.holds not in theirs or count > 1)):
            count += 1
            title = f"{column.title} ({count})"
        used.add(title)
        named.append(column if count == 1 else replace(column, title=title))
    return named
