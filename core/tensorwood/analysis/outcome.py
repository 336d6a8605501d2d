"""A model against what really happened: over the whole table, and at each node."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.census import Census, census
from tensorwood.analysis.score import Score, scores
from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.categories import folded
from tensorwood.data.match import Rows
from tensorwood.data.numbers import is_missing, readings
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, quoted

ENOUGH = 30
"""Rows that a node needs before its gap says much."""

_USUAL_NAMES = ("target", "label", "y", "outcome", "actual", "observed", "truth")
_ANSWERS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


@dataclass(frozen=True, eq=False)
class Fit:
    """Rows whose outcome is empty, or whose score is no finite number, are left out of all of it."""

    column: str
    rows: int
    left_out: int
    observed: float
    """The share of the class of interest, or the mean."""
    predicted: float
    """The mean score."""
    auc: float | None
    """Of the class of interest against the rest. None for a regression, or where only one side occurs."""
    rmse: float | None
    """None for classes."""
    comparable: bool
    """The score is in the outcome's units, and not a raw margin."""
    nodes: Census
    node_rows: Ints  # [nodes] with an outcome
    node_observed: Floats  # [nodes] NaN where there are no rows
    node_predicted: Floats  # [nodes] the mean of the whole model's score
    node_gap: Floats  # [nodes] observed less predicted, in standard errors; NaN if not `comparable`

    def place(self, ensemble: int, node: int) -> int:
        """Of a forest's node, among these."""
        return int(np.searchsorted(self.nodes.ensemble, ensemble)) + node

    def worst(self, fewest: int = ENOUGH) -> Ints:
        """The nodes with at least that many rows, the largest gap first, less those that repeat one."""
        nodes = np.flatnonzero(self.node_rows >= max(1, fewest))
        alike = np.column_stack([self.node_rows, self.node_observed, self.node_predicted])[nodes]
        nodes = nodes[np.sort(np.unique(alike.astype(np.float32), axis=0, return_index=True)[1])]
        return nodes[np.argsort(-np.nan_to_num(np.abs(self.node_gap[nodes])), stable=True)]


def fit(model: Model, score: Score, rows: Rows, column: str, progress: Progress = silent) -> Fit:
    """`column` is one of the table's that the model does not read."""
    observed = outcomes(rows, score, column)
    predicted = scores(model, score, rows.feeds, span(progress, 0, 0.4))
    known = np.isfinite(observed) & np.isfinite(predicted)
    if not known.any():
        raise DataError(f"No row has an outcome in the column {quoted(column)}. Choose another column.")
    observed, predicted = np.where(known, observed, 0), np.where(known, predicted, 0)
    errors, of_classes = observed - predicted, bool(np.isin(observed, (0, 1)).all()) and _is_binary(score)
    # For classes, the spread that the model itself claims. Otherwise each row's own error stands for it.
    variances = predicted * (1 - predicted) if of_classes else errors**2
    nodes = census(model, rows.feeds, [known * 1.0, observed, predicted, variances], span(progress, 0.4, 1))
    count, seen, expected, variance = nodes.sums
    comparable = score.is_probability or not score.of_classes
    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = (seen - expected) / np.sqrt(np.maximum(variance, 0.25 if of_classes else 1e-300))
        means = seen / count, expected / count
    return Fit(
        column,
        int(known.sum()),
        int((~known).sum()),
        float(observed[known].mean()),
        float(predicted[known].mean()),
        _auc(observed[known], predicted[known]) if of_classes else None,
        None if of_classes else float(np.sqrt(np.mean(errors[known] ** 2))),
        comparable,
        nodes,
        count.astype(np.int64),
        *means,
        np.where(comparable & (count > 0), gaps, np.nan),
    )


def outcomes(rows: Rows, score: Score, column: str) -> Floats:
    """[rows] the number that the score should have been; for classes, 1 for that of interest and else 0."""
    if not _is_binary(score):
        return rows.numbers(column)
    if not score.of_classes:  # A probability with no labels may have been trained on shares.
        with suppress(DataError):
            if not (((numbers := rows.numbers(column)) < 0) | (numbers > 1)).any():
                return numbers
    texts, first, which = np.unique(rows.texts(column), return_index=True, return_inverse=True)
    labels = score.labels if score.of_classes else ("0", "1")
    found = [_class_of(text, labels, score) for text in texts.tolist()]
    if unknown := [at for at, each in enumerate(found) if each is None]:
        at = min(unknown, key=first.__getitem__)
        raise DataError(
            f"Row {rows.lines[first[at]]:,} has {quoted(str(texts[at]))} in the column {quoted(column)}, "
            f"and the model's classes are {listed(labels, quoted)}. Choose a column that holds those"
            + (", or name the classes as the column does." if len(texts) <= len(labels) + 1 else ".")
            + (f" It has {counted(len(unknown), 'other value')}." if len(unknown) > len(labels) else "")
        )
    classes = np.array(found, np.float64)[which]
    return np.where(np.isnan(classes), np.nan, classes == (score.column if score.of_classes else 1))


def likely_outcomes(rows: Rows, score: Score) -> list[str]:
    """The columns whose first cells could be outcomes."""
    found = []
    for name, cells in rows.extra.items():
        some = Rows({}, rows.lines[:200], {name: cells[:200]}, notation=rows.notation)
        with suppress(DataError):
            if len(np.unique((values := outcomes(some, score, name))[np.isfinite(values)])):
                found.append(name)
    return found


def obvious_outcome(rows: Rows, score: Score) -> str | None:
    """The only column of classes, or else the only one that is named as an outcome."""
    likely = likely_outcomes(rows, score)
    if not (score.of_classes and len(likely) == 1):
        likely = [name for name in likely if folded(name) in _USUAL_NAMES]
    return likely[0] if len(likely) == 1 else None


def _is_binary(score: Score) -> bool:
    return score.of_classes or score.is_probability


def _class_of(text: str, labels: tuple[str, ...], score: Score) -> float | None:
    """The place of the label that a cell names; NaN for an empty one."""

    def as_number(words: str) -> object:
        return _ANSWERS.get(folded(words), next(iter(readings(words).values()), words))

    names = [score.names.get(label, label) for label in labels]
    for key, known in ((str, labels), (folded, labels), (folded, names), (as_number, labels)):
        if (keys := [key(each) for each in known]).count(key(text)) == 1:
            return keys.index(key(text))
    return np.nan if is_missing(text) else None


def _auc(observed: Floats, predicted: Floats) -> float | None:
    """The chance that a row of the class outscores one that is not, with half for a tie."""
    others, own = np.sort(predicted[observed == 0]), predicted[observed == 1]
    if not (len(others) and len(own)):
        return None
    beaten = np.searchsorted(others, own) + np.searchsorted(others, own, "right")
    return float(beaten.mean() / 2 / len(others))
