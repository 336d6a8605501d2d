"""`RowReasons`: why one row, perhaps edited, has its score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.analysis.aspects import aspects
from tensorwood.analysis.reasons import Explainer
from tensorwood.analysis.score import Score, all_scores
from tensorwood.analysis.waterfall import Waterfall
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.match import Rows
from tensorwood.explanation.words import entry_text
from tensorwood.model.arrays import Floats
from tensorwood.model.phrases import listed, number, value_text
from tensorwood.runtime.typed_rows import PickedRow, TypedRow, differences, with_derived

_NAMED = 2
_NEGLIGIBLE = 0.05
"""Of the largest reason. A smaller one is not worth a place in a sentence."""


@dataclass(frozen=True, eq=False)
class RowReasons:
    explainer: Explainer
    score: Score
    title: str
    row: TypedRow
    unedited: TypedRow
    scores: Floats  # [labels]
    unedited_score: float
    waterfalls: dict[int, Waterfall]
    """By place among the `aspects`. An ensemble that the row does not reach has none."""
    derived: dict[int, float]
    """The values of the columns past the raw ones."""
    cells: Mapping[int, str]
    """What the table says in the columns with categories."""

    @property
    def result(self) -> float:
        return float(self.scores[self.score.column])

    @cached_property
    def edited(self) -> list[int]:
        return list(differences(self.unedited, self.row))

    def value(self, column: int | None, *, exact: bool = False, unedited: bool = False) -> str:
        """Empty for what is no column."""
        if column is None or column >= self.explainer.raw:
            return number(self.derived[column]) if column in self.derived else ""
        row, write = self.unedited if unedited else self.row, entry_text if exact else value_text
        features, value = self.explainer.features, float(row.numbers[column])
        is_named = 0 <= value < len(features[column].categories or ())
        if not is_named and column in self.cells and (unedited or column not in self.edited):
            return self.cells[column] + (" (as missing)" if np.isnan(value) else "")
        return row.texts.get(column) or write(features, column, value)

    @property
    def headline(self) -> str:
        """`Probability of default: 0.72, above the cut-off of 0.5`"""
        title = self.score.title
        return f"{title[:1].upper()}{title[1:]}: {self._with_side(self.result)}"

    @property
    def others(self) -> str:
        """Every class's or output's score, if there are several."""
        score = self.score
        likeliest = np.argsort(-self.scores, stable=True) if score.of_classes else np.arange(len(self.scores))
        words = [f"{score.name(at)}: {score.text(float(self.scores[at]))}" for at in likeliest.tolist()]
        return listed(words, most=12, joint=" · ") if len(words) > 1 else ""

    @property
    def edits(self) -> str:
        """In a sentence; empty with none."""
        changes = [
            f"{self.explainer.columns[at]} from {self.value(at, exact=True, unedited=True)} to "
            f"{self.value(at, exact=True)}"
            for at in self.edited
        ]
        before = self._with_side(self.unedited_score)
        return f"Edited: {'; '.join(changes)}. Unedited, it was {before}." if changes else ""

    def gist(self, waterfall: Waterfall) -> str:
        """`Raised most by debt (0.61) and region (north). Lowered most by age (58).`"""
        least, sentences = _NEGLIGIBLE * np.abs(waterfall.amounts).max(initial=0), []
        for verb, sign in (("Raised", 1), ("Lowered", -1)):
            columns = waterfall.order[sign * waterfall.amounts[waterfall.order] > least][:_NAMED].tolist()
            named = [
                waterfall.names[at] + (f" ({self.value(at)})" if self.value(at) else "") for at in columns
            ]
            sentences += [f"{verb} most by {' and '.join(named)}."] if named else []
        return " ".join(sentences) or "No column moves it from the base."

    def _with_side(self, score: float) -> str:
        return ", ".join(filter(None, (self.score.text(score), self.score.side_text(score))))


def row_reasons(
    explainer: Explainer, score: Score, picked: PickedRow, rows: Rows | None, progress: Progress = silent
) -> RowReasons:
    model, row, unedited = explainer.model, picked.row, picked.unedited
    feeds = row.feeds(model)
    scores = before = all_scores(model, score, feeds)[0]
    if differences(unedited, row):
        before = all_scores(model, score, unedited.feeds(model))[0]
    reasons = explainer.reasons(feeds, span(progress, 0.05, 1))
    waterfalls = {
        at: Waterfall(aspect, aspect.base(reasons), amounts, reasons.columns, aspect.place_of(score.cutoff))
        for at, aspect in enumerate(aspects(explainer, score))
        if np.isfinite(amounts := aspect.values(reasons)[0]).all()
    }
    derived: dict[int, float] = {}
    for index, part in enumerate(explainer.parts):
        if own := {at: column for at, column in part.column_of.items() if column >= explainer.raw}:
            numbers = with_derived(model, index, row).numbers
            derived |= {column: float(numbers[at]) for at, column in own.items() if at < len(numbers)}
    cells = {}
    if rows is not None and (place := picked.place) is not None:
        cells = {at: str(each[place]) for at, each in rows.cells.items() if each[place] is not None}
    was = float(before[score.column])
    return RowReasons(explainer, score, picked.title, row, unedited, scores, was, waterfalls, derived, cells)
