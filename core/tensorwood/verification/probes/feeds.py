"""Generated rows as a user would feed them: through the model's inputs, with categories by name."""

from collections.abc import Iterator

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.model.columns import TEXT, Column, Feeds, row_count, unseen_text
from tensorwood.model.features import Unseen
from tensorwood.model.forest import Forest
from tensorwood.model.model import FEATURES, Model
from tensorwood.runtime.references.tables import category_values, stranger
from tensorwood.runtime.samples import sample_feeds

_PLAIN_ROWS, _ODD_ROWS = 1500, 500
_GAP_SHARE = 0.15
_MOST_CATEGORIES = 20_000


def named_cells(model: Model, rows: Array) -> dict[int, Array]:
    """As `Rows.cells`. Where an unseen category counts as missing, every other missing value becomes one."""
    cells = {}
    for at, column in enumerate(model.columns):
        if column.feature.is_categorical and column.dtype != TEXT:
            cells[at] = category_values(column.feature, rows[:, at])
            if column.feature.unseen is Unseen.MISSING and not column.feature.dates:
                cells[at][np.flatnonzero(np.isnan(rows[:, at]))[::2]] = stranger(column.feature)
    return cells


def whole_graph_feeds(model: Model, multiple: int, probes: list[tuple[Forest, Array]]) -> Iterator[Feeds]:
    """Sets of rows for a graph whose probe rows did not all pass through it. The model may reject a set.

    Each has a `multiple` of so many rows. `probes` lend the raw columns that their forest splits on.
    """
    rng, columns = np.random.default_rng(0), model.columns

    def sample(count: int) -> Feeds:
        return sample_feeds(model, -(-count // multiple) * multiple, int(rng.integers(2**31)))

    yield sample(_PLAIN_ROWS)

    choices = {at: values for at, column in enumerate(columns) if len(values := _all_named(column))}
    if choices:
        feeds = sample(max(_ODD_ROWS, *map(len, choices.values())))
        for at, values in choices.items():
            _cells(model, feeds, at)[:] = rng.permutation(np.resize(values, row_count(feeds)))
        yield feeds

    feeds = sample(_ODD_ROWS)
    for at, column in enumerate(columns):
        if column.domain.takes_missing and not column.whole_range:
            gaps = rng.random(row_count(feeds)) < _GAP_SHARE
            _cells(model, feeds, at)[gaps] = column.fed(np.array([np.nan]))
    yield feeds

    if probes:
        feeds, start = sample(sum(len(rows) for _, rows in probes)), 0
        for forest, rows in probes:
            for at in np.intersect1d(forest.feature, np.arange(len(columns))).tolist():
                _cells(model, feeds, at)[start : start + len(rows)] = columns[at].fed(rows[:, at])
            start += len(rows)
        yield feeds


def entry_feeds(model: Model, most: int | None) -> tuple[Feeds, int]:
    """Rows that meet the entries of the host's tables; and how many entries did not fit in `most` rows."""
    counts = [len(column.feature.categories or ()) for column in model.columns]
    filled, starts = np.zeros(len(counts), np.int64), []
    # Tables that share no column share rows.
    for lookup in model.lookups:
        columns = [at for at in lookup.origins if at < len(counts)]
        starts.append(filled[columns].max())
        filled[columns] = starts[-1] + len(lookup.entries)
    count = int(filled.max())
    kept = np.sort(np.random.default_rng(0).choice(count, min(count, most or count), replace=False))
    feeds, left_out = sample_feeds(model, len(kept)), 0
    for lookup, start in zip(model.lookups, starts, strict=True):
        rows = slice(*np.searchsorted(kept, [start, start + len(lookup.entries)]))
        for at, values in lookup.rows(counts).items():
            if at < len(counts):
                feeds[FEATURES][rows, at] = values[kept[rows] - start]
        left_out += len(lookup.entries) - len(kept[rows])
    return feeds, left_out


def _all_named(column: Column) -> Array:
    """Every category or value that the model names, and one that it does not if it takes such, as fed."""
    categories, named, closed = column.feature.categories, column.domain.values, column.domain.closed
    if categories:
        codes = np.arange(len(categories) + (column.feature.unseen is Unseen.OTHER))
        return column.fed(codes[-_MOST_CATEGORIES:].astype(np.float64))
    if column.dtype == TEXT:
        return np.array([*named[:_MOST_CATEGORIES], *([] if closed else [unseen_text(named)])], object)
    # An open column may name only a scaler's mean, which is no reason to try nothing else.
    return column.fed(np.array(named[:_MOST_CATEGORIES] if closed else (), np.float64))


def _cells(model: Model, feeds: Feeds, column: int) -> Array:
    """[rows] one raw column of the feeds, to write to."""
    for given in model.inputs:
        if column < len(given.features):
            values = feeds[given.name]
            return values.reshape(len(values), -1)[:, column]
        column -= len(given.features)
    raise IndexError(column)
