"""Plausible rows for a model that comes with no data."""

import numpy as np

from tensorwood.model.arrays import Array, Floats, runs
from tensorwood.model.columns import TEXT, Column, Feeds
from tensorwood.model.forest import Forest, Rule
from tensorwood.model.model import Model

_HUGE = 1e30
_LARGEST_WHOLE = 2**30


def sample_feeds(model: Model, count: int, seed: int = 0) -> Feeds:
    """Finite rows, in each input's own type, that spread over the model's thresholds and categories.

    Where nothing tells a column's range, its values are a guess at several magnitudes.
    """
    rng, columns = np.random.default_rng(seed), model.columns
    rows = np.zeros((count, len(columns)), np.float32, order="F")
    for at, column in enumerate(columns if model.host else ()):
        if column.domain.values and column.dtype != TEXT:
            rows[:, at] = rng.choice(np.clip(column.domain.values, -_HUGE, _HUGE), count)
        else:
            rows[:, at] = 10.0 ** rng.integers(-1, 3, count) * rng.normal(size=count)
    _place_around_splits(rows, [ensemble.forest for ensemble in model.ensembles], rng)
    rows[:, len(columns) - len(model.offset) :] = rng.normal(size=(count, len(model.offset)))
    rows[np.abs(rows) < np.finfo(np.float32).tiny] = 0  # A GPU would flush them.
    typed = (_typed(column, numbers, rng) for column, numbers in zip(columns, rows.T, strict=True))
    return {
        given.name: given.shaped(np.stack([next(typed) for _ in given.features], axis=1))
        for given in model.inputs
    }


def _place_around_splits(rows: Floats, forests: list[Forest], rng: np.random.Generator) -> None:
    """Thresholds lie where the training data did, so rows drawn between them take realistic paths."""
    if not forests:
        return
    landmarks = [_landmarks(forest, rows.shape[1]) for forest in forests]
    columns, values, exact = (np.concatenate(part) for part in zip(*landmarks, strict=True))
    order = np.lexsort((values, columns))
    columns, values, exact = columns[order], values[order], exact[order]
    for column, start, size in zip(*np.unique(columns, return_index=True, return_counts=True), strict=True):
        marks = values[start : start + size]
        if exact[start : start + size].any():
            rows[:, column] = rng.choice(np.append(marks, marks[-1] + 1), len(rows))
        else:
            margin = (marks[-1] - marks[0]) / 10 or abs(marks[0]) / 2 or 1
            knots = np.concatenate([[marks[0] - margin], marks, [marks[-1] + margin]])
            rows[:, column] = np.interp(rng.uniform(0, size + 1, len(rows)), np.arange(size + 2), knots)


def _landmarks(forest: Forest, n_columns: int) -> tuple[Array, Array, Array]:
    """Each threshold and category: its column, its value, and whether a row must match it exactly."""
    splits = np.flatnonzero(~forest.is_leaf & (forest.feature < n_columns))
    by_set = forest.rule[splits] >= Rule.IN
    plain, sets = splits[~by_set], splits[by_set][:10_000]
    starts = forest.sets.start[forest.set_id[sets]]
    sizes = np.minimum(forest.sets.start[forest.set_id[sets] + 1] - starts, 100)
    columns = np.concatenate([forest.feature[plain], np.repeat(forest.feature[sets], sizes)])
    values = np.concatenate([forest.threshold[plain], forest.sets.members[runs(starts, sizes)]])
    exact = np.concatenate([forest.rule[plain] >= Rule.EQ, np.ones(sizes.sum(), bool)])
    usable = np.abs(values) < _HUGE
    return columns[usable], values[usable], exact[usable]


def _typed(column: Column, numbers: Floats, rng: np.random.Generator) -> Array:
    """One column in its own type, with categories wherever it has them."""
    named, categories, count = column.domain.values, column.feature.categories, len(numbers)
    if column.dtype == TEXT:
        return rng.choice(np.array([*map(str, named or categories or "ab")], object), count)
    if categories:
        return column.fed(rng.integers(len(categories), size=count))
    if named and column.domain.closed:
        return column.fed(rng.choice(named, count))
    if column.dtype == "bool":
        return rng.random(count) < 0.5
    if ends := column.whole_range:
        numbers = np.clip(np.rint(numbers), max(ends[0], -_LARGEST_WHOLE), min(ends[1], _LARGEST_WHOLE))
    return column.fed(numbers)
