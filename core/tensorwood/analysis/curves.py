"""A column's response curve: the score as that column alone changes, for one row or over a table."""

from dataclasses import dataclass, replace

import numpy as np

from tensorwood.analysis.cases import Cases, some_of
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.turns import HUGE
from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent
from tensorwood.explanation.words import entry_text
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.forest import NONE
from tensorwood.model.phrases import counted

QUICK = 10_000_000
"""Walks of a tree that take a few seconds."""

_FEWEST_ROWS = 20
_BINS = 40
_TAIL = 0.005
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Curve:
    """Steps ascend, and neighbours differ. For categories, each is a step."""

    column: str
    scores: Floats  # [steps]
    starts: Floats  # [steps] the least float64 of each, −∞ first; for categories, their codes
    first: Floats  # [steps] the least and
    last: Floats  # [steps] the greatest value of each as a person would write it; ±∞ at the open ends
    categories: tuple[str, ...] | None
    missing: float | None
    """The score with the value missing; None if the model takes no such row."""
    rows: int
    """How many rows it is the mean of."""
    of_rows: int
    """Out of how many."""
    inexact: str = ""
    """Why the score may also change between the values tried, as a clause; empty where it cannot."""
    whole: bool = False
    """The column holds whole numbers. A step may still lie between two of them."""
    shuffled: bool = False
    """The categories are in the order of their hashes, which means nothing."""

    @property
    def exact(self) -> bool:
        return not self.inexact and self.rows == self.of_rows

    @property
    def note(self) -> str:
        """What keeps it from being exact, in sentences."""
        notes = []
        if self.inexact:
            notes.append(f"Not exact between the values tried, since {self.inexact}.")
        if self.rows < self.of_rows:
            notes.append(f"Averaged over {self.rows:,} of the {counted(self.of_rows, 'row')}.")
        return " ".join(notes)

    def of(self, step: int) -> float:
        """A step's score; NONE stands for missing."""
        return (
            float(np.nan if self.missing is None else self.missing)
            if step == NONE
            else float(self.scores[step])
        )

    def value(self, step: int, near: float = np.nan) -> float:
        """A number or code that lies in a step, at the end that is nearer to this one."""
        if step == NONE:
            return np.nan
        ends = [each for each in (self.first[step], self.last[step]) if np.isfinite(each)] or [0.0]
        return float(ends[-1] if near > ends[-1] else ends[0])

    def before(self, step: int) -> int | None:
        """The step below one of numbers, in which a row of the table could lie."""
        if self.categories or step == NONE:
            return None
        below = np.flatnonzero(~(self.last[:step] % 1 > 0) | (not self.whole))
        return int(below[-1]) if len(below) else None

    def where(self, step: int) -> str:
        """`income from 41,250 to 43,000`, `region is north`."""
        if step == NONE or self.categories:
            return (
                f"{self.column} is {self.categories[step] if self.categories and step != NONE else 'missing'}"
            )
        first, last = (entry_text((), 0, float(each[step])) for each in (self.first, self.last))
        if np.isinf(self.first[step]):
            return f"any {self.column}" if np.isinf(self.last[step]) else f"{self.column} up to {last}"
        if np.isinf(self.last[step]):
            return f"{self.column} from {first}"
        return f"{self.column} is {first}" if first == last else f"{self.column} from {first} to {last}"

    def steps(self, values: Floats) -> Ints:
        """The step in which each number lies."""
        return np.maximum(np.searchsorted(self.starts, values, "right") - 1, 0)

    def at(self, values: Floats) -> Floats:
        """The score for each of a numeric column's values."""
        missing = np.nan if self.missing is None else self.missing
        return np.where(np.isnan(values), missing, self.scores[self.steps(values)])


@dataclass(frozen=True, eq=False)
class Spread:
    """A column's values in a table."""

    counts: Ints  # [bins], or [categories]
    edges: Floats | None  # [bins + 1] over the bulk of the values; the outermost bins also hold the rest
    categories: tuple[str, ...] | None
    missing: int


def row_curve(responder: Responder, row: Cases, column: int, progress: Progress = silent) -> Curve:
    return _curve(responder, column, responder.grid(row, column, progress)[0], 1, 1)


def table_curve(
    responder: Responder, column: int, progress: Progress = silent, rows: int | None = None
) -> Curve:
    """The mean of every row's curve or, with `rows`, of that many: the same ones for any model."""
    if (table := responder.table) is None:
        raise DataError("A curve over a table needs a table. Give one with at least one row.")
    some = table if rows is None else table[some_of(len(table), rows)]
    return _curve(responder, column, responder.mean(some, column, progress), len(some), len(table))


def affordable_rows(responder: Responder, column: int, work: int = QUICK) -> int:
    """Over how many rows a curve takes about that many walks of a tree."""
    walks = responder.walks(column, for_mean=True)
    # Walks of deep trees are longer, and fork more often.
    depth = max(int(each.forest.tree_depth.max()) for each in responder.model.ensembles)
    return max(_FEWEST_ROWS, int(work / walks / max(1, depth / 8) ** 2))


def _curve(responder: Responder, column: int, scores: Floats, rows: int, of_rows: int) -> Curve:
    axis = responder.axis(column)
    if inexact := responder.inexact(column):  # Only the values that were tried are known to have the score.
        axis = replace(axis, first=axis.values, last=axis.values)
    missing, scores = float(scores[-1]) if axis.takes_missing else None, scores[: axis.present]
    kept = np.arange(len(scores))
    if axis.labels is None:
        noise = _ROUNDING * np.abs(scores[np.isfinite(scores)]).max(initial=0)
        with np.errstate(invalid="ignore"):
            kept = np.flatnonzero(np.append(True, ~(np.abs(np.diff(scores)) <= noise)))
    starts, first, last = axis.low[kept], axis.first[kept], axis.last[np.append(kept[1:], len(scores)) - 1]
    if axis.labels is None:
        # A step's ends are written as the table would, wherever it holds such a value.
        natural = np.flatnonzero(axis.plain[: axis.present])
        low, high = np.searchsorted(natural, kept), np.searchsorted(natural, np.append(kept[1:], len(scores)))
        has = low < high
        first[has], last[has] = axis.first[natural[low[has]]], axis.last[natural[high[has] - 1]]
        starts[0], first[0], last[-1] = -np.inf, -np.inf, np.inf
    name = responder.name(column)
    shuffled = responder.features[column].hashes is not None
    return Curve(
        name,
        scores[kept],
        starts,
        first,
        last,
        axis.labels,
        missing,
        rows,
        of_rows,
        inexact,
        axis.decimals == 0,
        shuffled,
    )


def spread(responder: Responder, column: int) -> Spread | None:
    """None with no table."""
    if responder.table is None:
        return None
    axis, values = responder.axis(column), responder.table.numbers[:, column]
    missing = axis.is_missing(values)
    values, gaps = values[~missing], int(missing.sum())
    if axis.labels is not None:
        cells = axis.cells(values)
        return Spread(np.bincount(cells[cells >= 0], minlength=axis.present), None, axis.labels, gaps)
    ordinary = np.sort(values[np.abs(values) < HUGE])
    if not len(ordinary):
        return Spread(np.zeros(0, np.int64), None, None, gaps)
    tail = int(len(ordinary) * _TAIL)
    low, high = ordinary[[tail, -1 - tail]]
    if low == high or (axis.decimals == 0 and ordinary[-1] - ordinary[0] < _BINS):
        low, high = ordinary[[0, -1]]
    # Bins of a whole number of the table's own steps, or some would hold one value more than others.
    step = 10.0**-axis.decimals if axis.decimals is not None else (high - low or abs(low) or 1) / 1e4
    width = step * np.ceil((high - low + step) / step / _BINS)
    edges = low - step / 2 + width * np.arange(int((high - low + step / 2) // width) + 2)
    place = np.clip(np.searchsorted(edges, values, "right") - 1, 0, len(edges) - 2)
    return Spread(np.bincount(place, minlength=len(edges) - 1), edges, None, gaps)
