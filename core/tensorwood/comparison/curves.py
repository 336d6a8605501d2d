"""Both models' response to one of the table's columns, over the same rows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tensorwood.analysis.axis import OTHER, Axis
from tensorwood.analysis.cases import Cases, some_of
from tensorwood.analysis.causes import Cause, causes
from tensorwood.analysis.chart import Chart
from tensorwood.analysis.curves import QUICK, Curve, Spread, affordable_rows, row_curve, spread, table_curve
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.score import Score
from tensorwood.base.progress import Progress, silent, span
from tensorwood.comparison.columns import TableColumn
from tensorwood.comparison.names import ROLES
from tensorwood.comparison.scored import ScoredTable
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.forest import NONE

_ROWS_FOR_A_CAUSE = 300


@dataclass(frozen=True, eq=False)
class PairedCurves:
    column: TableColumn
    row: int | None
    """None for the mean over the table."""
    curves: dict[str, Curve]
    """By role, for each model that has one."""
    spread: Spread | None
    notes: tuple[str, ...]

    def chart(self, score: Score) -> Chart | None:
        if not self.curves:
            return None
        own: float | str | None = None
        if self.row is not None:
            own, by_name = float(self.column.values[self.row]), next(iter(self.curves.values())).categories
            if not math.isnan(own) and (by_name or self.column.categories):
                own = self.column.text(self.row)
        named = [(f"{role.capitalize()} model", curve) for role, curve in self.curves.items()]
        return Chart(named, score, self.spread, own, series=ROLES.index(next(iter(self.curves))))


class PairedResponder:
    def __init__(self, table: ScoredTable) -> None:
        self._table = table

    @cached_property
    def _responders(self) -> dict[str, Responder]:
        sides = [side for side in self._table.sides if side.model.ensembles]
        return {side.role: Responder(side.model, side.score, side.rows.feeds) for side in sides}

    def curves(
        self, column: TableColumn, row: int | None = None, progress: Progress = silent, work: int = QUICK
    ) -> PairedCurves:
        """For one row or, with None, averaged over as many rows as `work` allows."""
        places, notes = self._places(column)
        responders, curves = self._responders, {}
        rows = min((affordable_rows(responders[role], at, work) for role, at in places.items()), default=0)
        for done, (role, at) in enumerate(places.items()):
            step = span(progress, done / len(places), (done + 1) / len(places))
            if row is None:
                curves[role] = table_curve(responders[role], at, step, rows)
            else:
                curves[role] = row_curve(responders[role], self._cases(role, np.array([row])), at, step)
        notes += dict.fromkeys(curve.note for curve in curves.values() if curve.note)
        last = next(reversed(places), None)
        curves = self._completed(column, row, rows, curves)
        if len({curve.categories is None for curve in curves.values()}) > 1:
            notes.append(
                "One model takes it as a category and one as a number, so only the old one is drawn."
            )
            last = "old"
        found = None if last is None else spread(responders[last], places[last])
        if found is not None and found.categories is not None and column.categories is not None:
            found = _counted(column, found, curves)
        return PairedCurves(column, row, curves, found, tuple(notes))

    def cause(self, found: PairedCurves, role: str, step: int, progress: Progress = silent) -> Cause | None:
        """The split that does most to make a step, with the row of the table that it moves furthest."""
        curve, at = found.curves[role], found.column.place(role)
        if at is None:
            return None
        rows = some_of(len(self._table), _ROWS_FOR_A_CAUSE) if found.row is None else np.array([found.row])
        before = self._cases(role, rows)
        if curve.categories is None and step != NONE and len(curve.scores) > 1:
            before = before.with_column(at, curve.value(step - 1 if step else 1, curve.value(step)))
        after = before.with_column(
            at, np.nan if step == NONE or np.isnan(curve.first[step]) else curve.value(step)
        )
        first = next(iter(causes(self._responders[role], before, after, progress)), None)
        return first and replace(first, row=int(rows[first.row]))

    def _completed(
        self, column: TableColumn, row: int | None, rows: int, curves: dict[str, Curve]
    ) -> dict[str, Curve]:
        """A model also has a score along a column that it does not take, and at an unknown category."""
        found = {}
        for side, other_role in zip(self._table.sides, reversed(ROLES), strict=True):
            own, other, at = curves.get(side.role), curves.get(other_role), column.place(side.role)
            if at is None and other is not None:
                picked = some_of(len(self._table), rows) if row is None else [row]
                found[side.role] = _level(other, float(side.scores[picked].mean()))
            elif at is not None and own is not None:
                codes, axis = (
                    self._cases(side.role, slice(None)).numbers[:, at],
                    self._responders[side.role].axis(at),
                )
                found[side.role] = _with_unknown(own, (other and other.categories) or (), column, codes, axis)
        return found

    def _cases(self, role: str, rows: Ints | slice) -> Cases:
        table = self._responders[role].table
        assert table is not None
        return table[rows]

    def _places(self, column: TableColumn) -> tuple[dict[str, int], list[str]]:
        """By role, for the models that have a curve; and why any has none."""
        places, notes = {}, []
        for role in ROLES:
            responder, at = self._responders.get(role), column.place(role)
            if at is None:
                notes.append(f"The {role} model does not take {column.name}.")
            elif responder is None or at not in responder.columns:
                notes.append(f"The {role} model {'takes it as free text' if responder else 'has no trees'}.")
            else:
                places[role] = at
        return places, notes


def _level(like: Curve, score: float) -> Curve:
    """The same score wherever `like` has one."""
    missing = None if like.missing is None else score
    if like.categories is not None:
        return replace(like, scores=np.full(len(like.scores), score), missing=missing, inexact="")
    low, high = np.array([-np.inf]), np.array([np.inf])
    return replace(
        like, scores=np.array([score]), starts=low, first=low, last=high, missing=missing, inexact=""
    )


def _with_unknown(
    curve: Curve, names: Sequence[str], column: TableColumn, codes: Floats, axis: Axis
) -> Curve:
    """With a step for each of these categories that it lacks and the table has. `codes` is [rows]."""
    if curve.categories is None or column.categories is None:
        return curve
    lacking, steps = set(names) - set(curve.categories), {}
    places, rows = np.unique(np.nan_to_num(column.values, nan=NONE), return_index=True)
    for place, code, step in zip(places.astype(int), codes[rows], axis.cells(codes[rows]), strict=True):
        if place != NONE and step != NONE and (name := column.categories[place]) in lacking:
            steps[name] = code, curve.of(NONE if step == axis.present else step)
    further = np.array([*steps.values()]).reshape(-1, 2)
    codes, scores = np.append(curve.first, further[:, 0]), np.append(curve.scores, further[:, 1])
    return replace(
        curve, categories=(*curve.categories, *steps), scores=scores, starts=codes, first=codes, last=codes
    )


def _counted(column: TableColumn, like: Spread, curves: dict[str, Curve]) -> Spread:
    """From the table's own words, since one model counts what it does not know as missing or as other."""
    gaps, words = np.isnan(column.values), column.categories or ()
    drawn = {name for curve in curves.values() for name in curve.categories or ()}
    counts = Counter[str]()
    for name, count in zip(
        words, np.bincount(column.values[~gaps].astype(np.intp), minlength=len(words)), strict=True
    ):
        counts[name if name in drawn else OTHER] += int(count)
    return replace(
        like, counts=np.array([*counts.values()]), categories=tuple(counts), missing=int(gaps.sum())
    )
