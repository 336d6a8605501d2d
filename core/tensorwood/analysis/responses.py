"""`Responses`: what `explain` says besides the reasons, of a row or of a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.cases import Cases
from tensorwood.analysis.census import FEW, RareLeaves, census, rare_leaves
from tensorwood.analysis.changes import MOST_COLUMNS, Changes, changes
from tensorwood.analysis.chart import Chart
from tensorwood.analysis.curves import QUICK, Curve, affordable_rows, row_curve, spread, table_curve
from tensorwood.analysis.monotone import Monotonicity, monotonicity
from tensorwood.analysis.outcome import Fit, fit
from tensorwood.analysis.responder import Responder
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.match import Rows
from tensorwood.runtime.typed_rows import TypedRow

THIS_ROW, AVERAGE = "This row", "Table average"

_ROW_CURVES, _MODEL_CURVES = 4, 8
_CHECKED = 20
"""Columns whose monotonicity is checked unasked."""


@dataclass(frozen=True)
class Questions:
    """What the user has asked for. Columns are raw ones, by position."""

    locked: frozenset[int] = frozenset()
    together: int = MOST_COLUMNS
    columns: tuple[int, ...] = ()
    """Their curves are averaged over every row, however long that takes."""
    few: int | None = None
    outcome: str | None = None
    pictures: bool = True
    """Also find the curves of the leading columns."""


@dataclass(frozen=True, eq=False)
class Responses:
    responder: Responder
    charts: dict[int, Chart]
    """By column."""
    changes: Changes | None = None
    monotonicity: tuple[Monotonicity, ...] = ()
    rare: RareLeaves | None = None
    fit: Fit | None = None
    unchecked: int = 0
    """Columns that were too many to check for monotonicity."""


def chart_of(
    responder: Responder, column: int, row: Cases | None, average: Curve | None, progress: Progress = silent
) -> Chart:
    """A row's curve, the table's, or both."""
    curves, own = [(AVERAGE, average)] if average else [], None
    if row is not None:
        curves.insert(0, (THIS_ROW, row_curve(responder, row, column, progress)))
        axis, value = responder.axis(column), row.numbers[:1, column]
        own = np.nan if axis.is_missing(value)[0] else float(value[0])
        if axis.labels and not np.isnan(own):
            own = axis.labels[cell] if (cell := axis.cells(value)[0]) >= 0 else None
    return Chart(curves, responder.score, spread(responder, column), own, series=int(row is None))


def responses_of(
    responder: Responder,
    rows: Rows | None,
    row: TypedRow | None,
    leading: Sequence[int],
    questions: Questions,
    progress: Progress = silent,
) -> Responses:
    """`leading` are the raw columns, those that matter most first."""
    model, score, asked = responder.model, responder.score, questions.columns
    case = Cases.typed(model, row) if row else None
    leading = [at for at in leading if responder.is_read(at)]
    found = measured = rare = None
    if case and score.cutoff is not None and not np.isnan(responder.scores(case)[0]):
        found = changes(responder, case, questions.locked, questions.together, span(progress, 0, 0.2))
        leading = [*(each.edits[0].column for each in found.singles[:2]), *leading]
    drawn = [at for at in dict.fromkeys(leading) if at in responder.columns and questions.pictures]
    drawn, charts = list(asked or drawn[: _ROW_CURVES if case else _MODEL_CURVES]), {}
    for done, column in enumerate(drawn if case or responder.table else ()):
        part = span(progress, 0.2 + 0.4 * done / len(drawn), 0.2 + 0.4 * (done + 1) / len(drawn))
        most = None if asked else affordable_rows(responder, column)
        average = table_curve(responder, column, part, most) if responder.table else None
        charts[column] = chart_of(responder, column, case, average)
    checked = asked or (() if case else leading[:_CHECKED])
    trends = tuple(
        monotonicity(
            responder,
            at,
            progress=span(span(progress, 0.6, 0.8), done / len(checked), (done + 1) / len(checked)),
        )
        for done, at in enumerate(checked)
    )
    if rows and questions.outcome is not None:
        measured = fit(model, score, rows, questions.outcome, span(progress, 0.8, 1))
    unasked = not case and bool(measured or len(rows or ()) * responder.trees <= 5 * QUICK)
    if rows and (questions.few is not None or unasked):
        counts = measured.nodes if measured else census(model, rows.feeds, (), span(progress, 0.8, 1))
        rare = rare_leaves(model, counts, FEW if questions.few is None else questions.few, score.column)
    return Responses(
        responder, charts, found, trends, rare, measured, 0 if asked else len(leading[_CHECKED:])
    )
