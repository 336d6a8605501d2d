"""What would change it: edits of a row that take its score across the cut-off."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.cases import Cases, differs
from tensorwood.analysis.curves import QUICK
from tensorwood.analysis.moves import Moves
from tensorwood.analysis.responder import Responder
from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.columns import TEXT

MOST_COLUMNS = 3
"""That a combined suggestion changes, unless told otherwise."""

_SHOWN = 3
_SEARCHED_COLUMNS = 25
_WIDEST_BEAM, _NARROWEST_BEAM = 64, 4
_CLOSE = 1e-5
"""A swept score this near to the cut-off may be across it by rounding alone."""
_PARTS, _ROUNDS = 32, 4


@dataclass(frozen=True)
class Edit:
    column: int
    name: str
    value: float
    """A number or a category's code; NaN for missing."""
    text: str | None
    """What a column of text is given."""
    old: str
    new: str
    unusual: bool
    """The table has no such value, nor one further out."""

    def __str__(self) -> str:
        return f"{self.name} {self.old} → {self.new}"


@dataclass(frozen=True)
class Suggestion:
    edits: tuple[Edit, ...]
    score: float
    """From running the whole model on the edited row."""
    distance: float
    """See `Moves.costs`."""
    exact: bool
    """No nearer value of its one column crosses."""

    def __str__(self) -> str:
        return "; ".join(map(str, self.edits))


@dataclass(frozen=True)
class Changes:
    score: float
    singles: tuple[Suggestion, ...]
    """The smallest first. For a column: the nearest lower and higher value, missing, or some categories."""
    combined: tuple[Suggestion, ...]
    """The smallest that were found. In each, every edit is needed."""
    unable: tuple[int, ...]
    """Columns of which no value crosses alone."""
    odd: tuple[int, ...]
    """Columns that cross alone only with a value that is not suggested. See `Moves.allowed`."""
    unsure: tuple[int, ...]
    """Columns of which none of the values tried does, and free text."""
    locked: tuple[int, ...]


def changes(
    responder: Responder,
    row: Cases,
    locked: Collection[int] = (),
    most: int = MOST_COLUMNS,
    progress: Progress = silent,
) -> Changes:
    """For one row, and the responder's cut-off. `most` is how many columns may change together."""
    search = _Search(responder, row)
    free = [at for at in range(len(responder.features)) if at not in locked]
    varied = [at for at in free if at in responder.columns and responder.is_read(at)]
    singles: list[Suggestion] = []
    for done, column in enumerate(varied):
        progress(done / len(varied) / (2 if most > 1 else 1), f"Varying {responder.name(column)}")
        singles += search.singles(column)
    combined = search.combined(varied, most, span(progress, 0.5, 1)) if most > 1 and len(varied) > 1 else []
    able = {each.edits[0].column for each in singles}
    unsure = [
        at
        for at in free
        if at not in able and responder.is_read(at) and (at not in varied or responder.inexact(at))
    ]
    return Changes(
        search.score,
        tuple(sorted(singles, key=lambda each: each.distance)),
        tuple(combined),
        tuple(at for at in free if at not in able and at not in unsure and at not in search.crossing),
        tuple(at for at in free if at not in able and at not in unsure and at in search.crossing),
        tuple(unsure),
        tuple(sorted(locked)),
    )


class _Search:
    def __init__(self, responder: Responder, row: Cases) -> None:
        self._responder, self._row = responder, row
        self.score = float(responder.scores(row)[0])
        self._above = bool(responder.score.above(np.array(self.score)))
        if np.isnan(self.score):
            raise DataError("The model gives this row no score, so it is on neither side of the cut-off.")
        self._cutoff = float(responder.score.cutoff or 0)
        self._moves: dict[int, Moves] = {}
        self.crossing: set[int] = set()
        """The columns in which some cell crosses."""
        self._leverage: dict[int, float] = {}

    def singles(self, column: int) -> list[Suggestion]:
        moves = self._moves[column] = Moves(self._responder, self._row, column)
        scores = self._along(self._row, column)
        self._leverage[column] = float(self._gap(scores[moves.allowed]).min(initial=np.inf))
        if self._crosses(scores).any():
            self.crossing.add(column)
        exact = not self._responder.inexact(column)
        values = moves.values[moves.choices(self._crosses(scores) & moves.allowed)].tolist()
        rows = [
            self._row.with_column(column, each if exact else self._refined(column, each)) for each in values
        ]
        return [found for each in rows if (found := self._suggestion(each, exact))]

    def combined(self, columns: list[int], most: int, progress: Progress) -> list[Suggestion]:
        """A beam of rows that have not crossed yet. Each column gives its nearest value that would."""
        responder = self._responder
        columns = sorted(columns, key=self._leverage.__getitem__)[:_SEARCHED_COLUMNS]
        work = sum(responder.walks(at) + 3 * responder.trees + 2 * len(responder.axis(at)) for at in columns)
        width = int(np.clip(QUICK // (work * most), _NARROWEST_BEAM, _WIDEST_BEAM))
        beam, spent = self._row, np.zeros(1)
        best: dict[bytes, tuple[float, Floats]] = {}
        for level in range(most):
            steps = []
            for done, column in enumerate(columns):
                progress((level + done / len(columns)) / (most + 1), "Trying several columns together")
                moves = self._moves[column]
                untouched = ~differs(beam.numbers[:, column], self._row.numbers[0, column])
                if not len(rows := np.flatnonzero(untouched)):
                    continue
                scores, costs = responder.grid(beam[rows], column), spent[rows, None] + moves.costs
                crosses = self._crosses(scores) & moves.plain
                for at in np.flatnonzero(crosses.any(axis=1) & (level > 0)).tolist():
                    near = np.where(crosses[at], costs[at], np.inf).argmin()
                    numbers = beam[rows[at : at + 1]].with_column(column, moves.values[near]).numbers
                    key = differs(numbers, self._row.numbers).tobytes()
                    best[key] = min(best.get(key, (np.inf, numbers)), (costs[at, near], numbers), key=_first)
                row, cell = np.nonzero(~crosses & moves.plain & ~np.isnan(scores))
                gaps = self._gap(scores[row, cell])
                kept = _promising(costs[row, cell], gaps, max(2, width // 2))
                numbers = beam.numbers[rows[row[kept]]]
                numbers[:, column] = moves.values[cell[kept]]
                steps.append((numbers, costs[row, cell][kept], gaps[kept]))
            if not steps:
                break
            numbers, costs, gaps = (np.concatenate(part) for part in zip(*steps, strict=True))
            # The same edits come about in either order.
            distinct = np.unique(np.nan_to_num(numbers, nan=np.inf), axis=0, return_index=True)[1]
            kept = distinct[_promising(costs[distinct], gaps[distinct], width)]
            beam, spent = self._row[np.zeros(len(kept), np.intp)].with_numbers(numbers[kept]), costs[kept]
        found: dict[frozenset[int], Suggestion] = {}
        for _, numbers in sorted(best.values(), key=_first)[: 3 * _SHOWN]:
            progress(most / (most + 1), "Taking back what is not needed")
            if (each := self._suggestion(self._tightened(numbers), False)) and len(each.edits) > 1:
                same = frozenset(edit.column for edit in each.edits)
                found[same] = min(found.get(same, each), each, key=lambda one: one.distance)
        return sorted(found.values(), key=lambda each: each.distance)[:_SHOWN]

    def _tightened(self, numbers: Floats) -> Cases:
        """Each edit in turn goes back as far as the others let it, until none can."""
        row, moved = self._row.with_numbers(numbers), True
        while moved:
            moved = False
            for column in self._edited(row):
                moves, now = self._moves[column], row.numbers[:, column]
                back = row.with_column(column, self._row.numbers[0, column])
                if not self._crosses(self._responder.scores(back))[0]:
                    costs = np.where(
                        self._crosses(self._along(row, column)) & moves.plain, moves.costs, np.inf
                    )
                    if not costs.min() < moves.costs_of(now)[0]:
                        continue
                    back = row.with_column(column, moves.values[costs.argmin()])
                row, moved = self._row.with_numbers(back.numbers), True
        return row

    def _along(self, row: Cases, column: int) -> Floats:
        """[cells] the score with each of the column's moves."""
        responder, values = self._responder, self._moves[column].values
        if not responder.is_swept(column):
            return responder.trial(row, column, values).ravel()
        scores: Floats = responder.grid(row, column)[0]
        size = max(abs(self._cutoff), np.abs(scores[np.isfinite(scores)]).max(initial=0))
        if len(close := np.flatnonzero(np.abs(scores - self._cutoff) <= _CLOSE * size)):
            scores[close] = responder.trial(row, column, values[close])[0]
        return scores

    def _refined(self, column: int, value: float) -> float:
        """Where the score changes within cells too, look between the row's value and one that crosses."""
        moves, near = self._moves[column], float(self._row.numbers[0, column])
        for _ in range(_ROUNDS if np.isfinite(near + value) else 0):
            tried = np.append(moves.between(near, value, _PARTS), value)
            first = int(self._crosses(self._responder.trial(self._row, column, tried)[0]).argmax())
            near, value = float(tried[first - 1]) if first else near, float(tried[first])
        return value

    def _suggestion(self, row: Cases, exact: bool) -> Suggestion | None:
        score = self._responder.scores(row)
        if not self._crosses(score)[0]:
            return None
        columns = list(self._edited(row))
        distance = sum(float(self._moves[at].costs_of(row.numbers[:, at])[0]) for at in columns)
        return Suggestion(tuple(self._edit(row, at) for at in columns), float(score[0]), distance, exact)

    def _edit(self, row: Cases, column: int) -> Edit:
        responder, value = self._responder, float(row.numbers[0, column])
        text = str(row.texts[column][0]) if responder.model.columns[column].dtype == TEXT else None
        old, new = (responder.text(each, column) for each in (self._row, row))
        return Edit(
            column, responder.name(column), value, text, old, new, self._moves[column].is_unusual(value)
        )

    def _edited(self, row: Cases) -> Iterable[int]:
        return np.flatnonzero(differs(row.numbers[0], self._row.numbers[0])).tolist()

    def _crosses(self, scores: Floats) -> Bools:
        crosses: Bools = (self._responder.score.above(scores) != self._above) & ~np.isnan(scores)
        return crosses

    def _gap(self, scores: Floats) -> Floats:
        """How far each has still to go."""
        return scores - self._cutoff if self._above else self._cutoff - scores


def _first(pair: tuple[float, Floats]) -> float:
    return pair[0]


def _promising(costs: Floats, gaps: Floats, most: int) -> Ints:
    """Those than which no other is both cheaper and nearer, evenly thinned; then the next best, and so on."""
    order, kept = np.lexsort((gaps, costs)), []
    while len(order) and most > 0:
        ahead = gaps[order] < np.append(np.inf, np.minimum.accumulate(gaps[order])[:-1])
        ahead[0] = True
        front, order = order[ahead], order[~ahead]
        # Room is left for moves that gain nothing alone: some trees need two at once.
        count = min(len(front), max(2, most * 2 // 3), most)
        kept.append(front[np.linspace(len(front) - 1, 0, count).astype(np.intp)])
        most -= count
    return np.concatenate([*kept, order[:0]])
