"""Comparing two models. Each reads the raw table by itself, so columns, codes and class order may differ."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorwood.analysis.score import all_scores, score_of
from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, named, silent, span
from tensorwood.comparison.classes import Interest, MatchedScores, matched_scores
from tensorwood.comparison.columns import (
    column_names,
    paired_by_name,
    table_columns,
    unread_columns,
    with_column_names,
)
from tensorwood.comparison.inputs import input_changes, output_changes
from tensorwood.comparison.names import ROLES, blaming
from tensorwood.comparison.result import ModelComparison
from tensorwood.comparison.scored import Scored, ScoredTable
from tensorwood.comparison.segments import moved_most
from tensorwood.data.match import Rows, match
from tensorwood.data.table import Table
from tensorwood.model.hashed import with_names
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, quoted
from tensorwood.runtime.rounding import Rounding


class NamelessColumns(DataError):
    """A model that does not name its columns could not read the table. The user can name them."""

    def __init__(self, message: str, role: str = "") -> None:
        super().__init__(message)
        self.role = role


def compare(
    old: Model,
    new: Model,
    table: Table | None = None,
    *,
    cutoff: float | None = None,
    interest: Interest = None,
    columns: tuple[Sequence[str], Sequence[str]] = ((), ()),
    progress: Progress = silent,
) -> ModelComparison:
    """Without a table it tells only what changed in the inputs and outputs, and refuses no pair.

    `columns` names each model's columns, in its order, for a file that does not.
    """
    old, new = (with_column_names(*each) for each in zip(ROLES, (old, new), columns, strict=True))
    if table is None:
        return compare_inputs(old, new)
    scores = matched_scores(old, new, interest, cutoff)
    rows = []
    for at, (role, model) in enumerate(zip(ROLES, (old, new), strict=True)):
        try:
            with blaming(role, model.path, "cannot read the table"):
                rows.append(match(table, model, progress=span(progress, at * 0.15, at * 0.15 + 0.15)))
        except DataError as error:
            if any(column_names(model)):
                raise
            raise NamelessColumns(str(error), role) from error
    return compare_rows(old, rows[0], new, rows[1], scores, span(progress, 0.3, 1))


def compare_inputs(old: Model, new: Model) -> ModelComparison:
    pairs = paired_by_name(old, new)
    changes = (*input_changes(old, new, pairs), *output_changes(score_of(old), score_of(new)))
    return ModelComparison(old, new, changes, _told(old.warnings, new.warnings), tuple(pairs))


def compare_rows(
    old: Model, old_rows: Rows, new: Model, new_rows: Rows, scores: MatchedScores, progress: Progress = silent
) -> ModelComparison:
    """Both `Rows` are of one table."""
    _check_same_rows(old_rows, new_rows)
    old, new = (
        with_names(old, old_rows.names, old_rows.cells),
        with_names(new, new_rows.names, new_rows.cells),
    )
    columns = table_columns(old, old_rows, new, new_rows)
    sides, warnings = [], []
    for at, (model, rows, score) in enumerate(((old, old_rows, scores.old), (new, new_rows, scores.new))):
        step = named(span(progress, at * 0.4, at * 0.4 + 0.4), f"Scoring with the {ROLES[at]} model")
        with blaming(ROLES[at], model.path, "cannot score the table"):
            values = all_scores(
                model, score, (rounding := Rounding(model)).feeds(rows.feeds, rows.lines), step
            )
        sides.append(Scored(ROLES[at], model, rows, score, values))
        warnings.append((*model.warnings, *rows.warnings, *rounding.warnings))
    table = ScoredTable(sides[0], sides[1], scores.shared, tuple(columns), ())
    if table.moved.any():  # Rounding makes no segment.
        named_by = [*columns, *unread_columns(old_rows, new_rows)]
        segments = moved_most(named_by, sides[0].scores, sides[1].scores, span(progress, 0.8, 1))
        table = replace(table, segments=tuple(segments))
    outputs = output_changes(*(replace(each.score, names={}) for each in sides))
    changes = (*input_changes(old, new, columns), *outputs)
    return ModelComparison(old, new, changes, (*scores.warnings, *_told(*warnings)), tuple(columns), table)


def _check_same_rows(old: Rows, new: Rows) -> None:
    if old.sheet != new.sheet:
        raise DataError(
            f"The old model would read the sheet {quoted(old.sheet)} and the new one {quoted(new.sheet)}. "
            "Put the columns of both on one sheet, and move it to the front."
        )
    if len(alone := np.setxor1d(old.lines, new.lines, assume_unique=True)):
        raise DataError(
            f"The old model finds {counted(len(old), 'row')} in the table and the new one {len(new):,}: only "
            f"one of them takes row {alone[0]:,} for a case. Leave one header row above the cases, and "
            "remove any titles and totals."
        )


def _told(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    """Each warning once, with whose it is."""
    return (
        *(f"{'Both models' if line in new else 'Old model'}: {line}" for line in old),
        *(f"New model: {line}" for line in new if line not in old),
    )
