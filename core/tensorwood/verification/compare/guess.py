"""Diagnosis for a graph that cannot be looked into: which common mistake gives exactly its scores?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tensorwood.model.arrays import Array, Floats, FloatType
from tensorwood.model.evaluate import combine, goes_left, leaf_values, reach
from tensorwood.model.forest import Forest, Rule
from tensorwood.verification.compare.bound import beyond
from tensorwood.verification.compare.comparison import no_places
from tensorwood.verification.compare.locate import partings
from tensorwood.verification.probes.floats import rounded

_MOST_CELLS = 200_000
"""Rows × trees tried in one batch. The other rows stay without a cause."""
_OTHER_STRICTNESS = np.array([Rule.LT, Rule.LE, Rule.GT, Rule.GE, *list(Rule)[Rule.EQ :]], np.int8)


def guess_places(forest: Forest, rows: Array, scores: Floats, bound: Floats, dtype: FloatType) -> Array:
    """[rows] PLACE, filled for the rows whose `scores` one of the mistakes explains."""
    place = no_places(len(rows))
    todo = np.arange(min(len(rows), max(1, _MOST_CELLS // forest.n_trees)))
    right = reach(forest, rows[todo])
    for mistaken in _mistakes(forest):
        reached = reach(mistaken, rows[todo])
        theirs = combine(forest, leaf_values(forest, rows[todo], reached), reached, rows[todo]).scores
        moved = reached != right[todo]
        fits = moved.any(axis=1) & ~beyond(
            theirs[:, -scores.shape[1] :], scores[todo], bound[todo], dtype
        ).any(axis=1)
        at, tree = todo[fits], moved[fits].argmax(axis=1)
        place[at] = partings(forest, rows[at], right[at, tree], forest.leaf_id[reached[fits, tree]])
        if not len(todo := todo[~fits]):
            break
    return place


def _mistakes(forest: Forest) -> Iterator[Forest]:
    """Alone and in pairs: thresholds to the nearest float32, the other strictness, one rule for all NaN."""
    nearest = replace(forest, threshold=rounded(forest.threshold, np.float32))
    comparisons = [forest, nearest, replace(nearest, rule=_OTHER_STRICTNESS[forest.rule])]
    splits = np.flatnonzero(~forest.is_leaf)
    yield from comparisons[1:]
    plain = np.zeros(forest.n_nodes, bool)
    as_zero = plain.copy()
    as_zero[splits] = goes_left(replace(forest, zero_missing=plain), splits, np.zeros(len(splits)))
    for missing_left in (plain, ~plain, as_zero, forest.missing_left):
        for compared in comparisons:
            yield replace(compared, missing_left=missing_left, zero_missing=plain)
