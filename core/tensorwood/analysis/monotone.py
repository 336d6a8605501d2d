"""Whether the score only ever rises, or falls, with a column: proven, broken by two rows, or not settled."""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.axis import Axis, axis_of
from tensorwood.analysis.cases import Cases, differs, some_of
from tensorwood.analysis.curves import QUICK
from tensorwood.analysis.drivers import drivers
from tensorwood.analysis.falls import Box, Budget, OutOfSteps, Splits, falls
from tensorwood.analysis.responder import DERIVED, Responder
from tensorwood.analysis.sweep import adds_up, shares
from tensorwood.base.progress import Progress, silent, span
from tensorwood.model.arrays import Floats, offsets
from tensorwood.model.forest import NONE

STEPS = 3_000_000
"""Of the search for each direction of a column: a second or two."""

_FEWEST_ROWS, _TRIED_ROWS = 10, 200
_UP, _DOWN = 1, -1
_NOISE = {4: 1e-6, 8: 1e-12}
"""By the bytes of the narrowest float on the way: the share of a score that rounding may account for."""


class Trend(enum.Enum):
    NEVER_FALLS = "never falls"
    NEVER_RISES = "never rises"
    FLAT = "flat"
    BOTH = "rises and falls"
    NOT_SETTLED = "not settled"
    NO_ORDER = "no order"


@dataclass(frozen=True, eq=False)
class Witness:
    """Two rows that differ only in the column, the second by a greater value."""

    rows: Cases
    values: tuple[str, str]
    scores: tuple[float, float]
    """From running the whole model."""
    place: int | None
    """The row of the table from which they were made."""
    altered: tuple[int, ...]
    """The other columns in which they differ from that row; with no table, all that matter."""

    @property
    def change(self) -> float:
        return self.scores[1] - self.scores[0]


@dataclass(frozen=True, eq=False)
class Monotonicity:
    column: int
    name: str
    trend: Trend
    rise: Witness | None = None
    fall: Witness | None = None
    why: str = ""
    """What keeps it from being settled, as a clause."""


def monotonicity(
    responder: Responder, column: int, steps: int = STEPS, progress: Progress = silent
) -> Monotonicity:
    """Over all rows that the model takes, with the other columns held and this one not missing."""
    name, own = responder.name(column), responder.model.columns[column]
    if not responder.is_read(column):
        return Monotonicity(column, name, Trend.FLAT)
    ordered = own.domain.closed and not own.feature.is_categorical
    if own.is_free_text or (responder.axis(column).labels and not ordered):
        return Monotonicity(column, name, Trend.NO_ORDER)
    inquiry = _Inquiry(responder, column)
    found, proven, why = inquiry.among_examples(span(progress, 0, 0.2)), set(), ""
    for turn, way in enumerate((_DOWN, _UP)):
        if way not in found:
            outcome = inquiry.search(way, steps, span(progress, 0.2 + 0.4 * turn, 0.6 + 0.4 * turn))
            if isinstance(outcome, Witness):
                found[way] = outcome
            elif outcome:
                why = why or outcome
            else:
                proven.add(way)
    if proven:
        trend = (
            Trend.FLAT if len(proven) == 2 else Trend.NEVER_FALLS if _DOWN in proven else Trend.NEVER_RISES
        )
    else:
        trend = Trend.BOTH if len(found) == 2 else Trend.NOT_SETTLED
    return Monotonicity(column, name, trend, found.get(_UP), found.get(_DOWN), "" if proven else why)


def monotonicities(
    responder: Responder, steps: int = STEPS, progress: Progress = silent
) -> list[Monotonicity]:
    """For each raw column."""
    count = len(responder.features)
    return [
        monotonicity(responder, at, steps, span(progress, at / count, (at + 1) / count))
        for at in range(count)
    ]


class _Inquiry:
    def __init__(self, responder: Responder, column: int) -> None:
        self._responder, self._column, self._axis = responder, column, responder.axis(column)
        self._derived: dict[int, Axis] = {}
        self._splits: list[Splits] = []
        step, host = responder.combining, responder.model.host
        sizes = (
            [8] if host is None else [4] if step is None else [each.dtype.itemsize for each in step.sources]
        )
        self._noise = _NOISE.get(min(sizes), 1e-2)

    def among_examples(self, progress: Progress) -> dict[int, Witness]:
        """The largest rise and fall between neighbouring values that some rows of the table could have."""
        responder, axis = self._responder, self._axis
        walks = responder.walks(self._column)
        most = int(np.clip(QUICK // 10 // walks, _FEWEST_ROWS, _TRIED_ROWS))
        places, cells = some_of(len(responder.examples), most), np.flatnonzero(axis.plain[: axis.present])
        if len(cells) < 2:
            return {}
        with np.errstate(invalid="ignore"):
            steps = np.diff(responder.grid(responder.examples[places], self._column, progress)[:, cells])
        found = {}
        for way in (_UP, _DOWN):
            row, at = np.unravel_index(np.nan_to_num(steps * way).argmax(), steps.shape)
            place = int(places[row])
            values = axis.last[cells[at]], axis.first[cells[at + 1]]
            if responder.inexact(self._column):
                values = axis.values[cells[at]], axis.values[cells[at + 1]]
            if witness := self._witness(place, responder.examples.numbers[place], values, way):
                found[way] = witness
        return found

    def search(self, way: int, steps: int, progress: Progress) -> Witness | str:
        """Two rows whose score goes that way; or why that stays open; or, if there are none, no words."""
        responder, column, step = self._responder, self._column, self._responder.combining
        why = responder.smooth(column)
        if step is None:
            return why
        if responder.is_derived_from(column):
            return DERIVED
        if not all(map(adds_up, step.forests)):
            return "the model is not a sum of constant leaves"
        if isinstance(sums := drivers(step, responder.score.column), str):
            return f"the score passes through a step that can go either way ({sums})"
        if why:  # It is an offset, which adds itself to some margins.
            added = [
                np.zeros(each.n_outputs) if each.offset is None else each.offset == column
                for each in step.forests
            ]
            return why if (way * sums @ np.concatenate(added) > 0).any() else ""
        budget = Budget(steps, lambda share: progress(share, f"Checking {responder.name(column)}"))
        try:
            for factors in sums:
                for cell, box in self._falls(-way * factors, budget):
                    values = self._axis.last[cell - 1], self._axis.first[cell]
                    budget.spend(responder.trees + 5000)
                    if witness := self._witness(*self._row_in(box), values, way):
                        return witness
                    why = "some margins go the other way, but no row was found whose score follows them"
        except OutOfSteps:
            return why or "the trees interact in too many ways to check them all"
        return why

    def _falls(self, factors: Floats, budget: Budget) -> Iterator[tuple[int, Box]]:
        step = self._responder.combining
        assert step is not None
        if not self._splits:
            self._splits = [self._splits_of(source.ensemble) for source in step.sources]
        start, valued = offsets(np.array([forest.n_outputs for forest in step.forests])), []
        for at, splits in enumerate(self._splits):
            forest = splits.forest
            own = factors[start[at] + forest.tree_output[forest.tree][:, None] + np.arange(forest.width)]
            valued.append((splits, (shares(forest, np.arange(forest.n_nodes)) * own).sum(axis=1)))
        return falls(valued, self._column, self._axis, budget)

    def _splits_of(self, index: int) -> Splits:
        """A derived column is taken to be free, which can only add to the rows that are looked at."""
        model = self._responder.model
        ensemble, keys = model.ensembles[index], list(range(len(model.columns)))
        for at in range(len(keys), ensemble.forest.n_features):
            keys.append(key := len(model.columns) + len(self._derived))
            column = model.columns_of(ensemble)[at]
            self._derived[key] = axis_of([ensemble.forest], at, column, np.zeros(0), np.zeros(0))
        return Splits(ensemble.forest, keys, self._axis_of, self._column)

    def _axis_of(self, key: int) -> Axis:
        return self._derived[key] if key in self._derived else self._responder.axis(key)

    def _row_in(self, box: Box) -> tuple[int, Floats]:
        """The example that has most of its values in the box already, with the others moved in."""
        examples = self._responder.examples.numbers[:20_000]
        allowed = {
            key: np.array([cells >> at & 1 for at in range(len(self._axis_of(key)) + 1)], bool)
            for key, cells in box.items()
            if key not in self._derived
        }
        inside = {key: own[self._axis_of(key).cells(examples[:, key])] for key, own in allowed.items()}
        place = int(sum(inside.values(), np.zeros(len(examples))).argmax())
        row = examples[place].copy()
        for key in (key for key, fits in inside.items() if not fits[place]):
            axis, cells = self._axis_of(key), np.flatnonzero(allowed[key])
            values = (axis.values if axis.labels else axis.nearest(np.nan_to_num(row[key])))[cells]
            row[key] = values[np.lexsort((np.abs(values - np.nan_to_num(row[key])), ~axis.natural[cells]))[0]]
        return place, row

    def _tidied(self, column: int, value: float) -> float:
        """A made-up number gives way to one with few digits that the model cannot tell from it."""
        responder = self._responder
        if (
            responder.model.columns[column].is_free_text
            or not responder.is_read(column)
            or responder.smooth(column)
        ):
            return value
        axis = responder.axis(column)
        return value if (cell := axis.cells(np.array([value]))[0]) == NONE else float(axis.values[cell])

    def _witness(self, place: int, numbers: Floats, values: tuple[float, float], way: int) -> Witness | None:
        responder, column = self._responder, self._column
        example = responder.examples[place : place + 1]
        if responder.table is None:
            numbers = np.array([self._tidied(at, value) for at, value in enumerate(numbers.tolist())])
        rows = example.with_numbers(numbers[None]).each_with(column, np.array(values))
        low, high = responder.scores(rows).tolist()
        if not (high - low) * way > self._noise * max(abs(low), abs(high), responder.score.is_probability):
            return None
        altered = np.flatnonzero(differs(numbers, example.numbers[0])).tolist()
        if responder.table is None:
            altered = [at for at in range(len(numbers)) if at != column and responder.is_read(at)]
        return Witness(
            rows,
            (responder.text(rows[:1], column), responder.text(rows[1:], column)),
            (low, high),
            None if responder.table is None else place,
            tuple(altered),
        )
