"""Score against score: which of very many rows to draw, and between which limits."""

import numpy as np

from tensorwood.analysis.cases import some_of
from tensorwood.comparison.scored import ScoredTable
from tensorwood.model.arrays import Floats, Ints

_SAMPLED, _GRID = 20_000, 70
_LARGEST = 1e150
"""Beyond it a plot's own arithmetic overflows."""


def points(table: ScoredTable, rows: Ints) -> Floats:
    """[2, rows] the old scores, then the new."""
    return np.clip([side.scores[rows] for side in table.sides], -_LARGEST, _LARGEST)


def limits(table: ScoredTable) -> tuple[float, float]:
    """Of both axes, so that rows which did not move lie on the diagonal."""
    if not table.finite.any():
        return 0.0, 1.0
    scores = points(table, np.flatnonzero(table.finite))
    low, high = float(scores.min()), float(scores.max())
    margin = (high - low) / 30 or max(abs(low) / 30, 1e-30)
    return low - margin, high + margin


def drawn_rows(table: ScoredTable) -> Ints:
    """Ascending: a sample, for the density, and a row from every patch that has any, for the outliers."""
    rows, (low, high) = np.flatnonzero(table.finite), limits(table)
    across, up = ((points(table, rows) - low) / (high - low) * _GRID).astype(np.intp)
    one_each = np.unique(across * (_GRID + 1) + up, return_index=True)[1]
    return rows[np.union1d(one_each, some_of(len(rows), _SAMPLED))]
