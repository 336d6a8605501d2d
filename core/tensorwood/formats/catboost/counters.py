"""What a counter says of each key, and what to call it."""

import collections
from collections.abc import Sequence

import numpy as np

from tensorwood.formats.catboost.saved import (
    FREQUENCIES,
    MEANS,
    Combination,
    Counter,
    CounterTable,
    CounterType,
    damaged,
)
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.features import Feature, feature_name
from tensorwood.model.phrases import number


def ratios(counter: Counter) -> Floats:
    """[entries + 1] float32, with that of an absent key last. CatBoost compares these once `scaled`."""
    table, at = counter.table, counter.target_class
    counts = np.vstack([table.counts, np.zeros(table.counts.shape[1])])
    if table.kind in FREQUENCIES:
        part, whole = counts[:, 0], np.full(len(counts), table.denominator)
    elif table.kind in MEANS:
        part, whole = counts.T
    elif not 0 <= at < counts.shape[1] - (table.kind is CounterType.Borders):
        raise damaged("a counter asks for a class that its table does not have")
    else:
        part = counts[:, at] if table.kind is CounterType.Buckets else counts[:, at + 1 :].sum(axis=1)
        whole = counts.sum(axis=1)
    numerator, denominator = np.array(counter.prior, np.float32)
    found: Floats = (part.astype(np.float32) + numerator) / (whole.astype(np.float32) + denominator)
    if not (counter.scale > 0 and np.isfinite(scaled(counter, found)).all()):
        raise damaged("a counter's values are not finite, or its scale is not positive")
    return found


def scaled(counter: Counter, values: Floats) -> Floats:
    return (values + np.float32(counter.shift)) * np.float32(counter.scale)


def cuts(counter: Counter, values: Floats) -> Floats:
    """[borders] thresholds that part these ratios just as the borders part them once scaled."""
    ends = np.concatenate([[-np.inf], np.unique(values), [np.inf]], dtype=np.float32)
    above = 1 + np.searchsorted(scaled(counter, ends[1:-1]), counter.borders, "right")
    unscaled = (counter.borders.astype(np.float64) / counter.scale - counter.shift).astype(np.float32)
    found: Floats = np.clip(unscaled, ends[above - 1], np.nextafter(ends[above], np.float32(-np.inf)))
    return found


def places(table: CounterTable, keys: Array) -> Array:
    """[keys + 1] into `ratios`, ending with an absent key."""
    stored = table.keys
    order = np.append(np.argsort(stored), len(stored))
    found = order[np.searchsorted(stored, keys, sorter=order[:-1])]
    return np.append(
        np.where(np.append(stored, np.uint64(0))[found] == keys, found, len(stored)), len(stored)
    )


def telling_keys(counter: Counter, values: Floats) -> Array:
    """The keys that some border tells from an absent one. `values` are its `ratios`."""
    side = np.searchsorted(np.sort(counter.borders), scaled(counter, values))
    keys: Array = counter.table.keys[side[:-1] != side[-1]]
    return keys


def combination_text(combination: Combination, features: tuple[Feature, ...]) -> str:
    """`city, job and age > 30`"""
    columns = dict.fromkeys([*combination.columns, *(column for column, _ in combination.equal)])
    words = [feature_name(features, column) for column in columns]
    for column, border in combination.above:
        test = "known" if abs(border) == np.finfo(np.float32).max else f"> {number(border)}"
        words.append(f"{feature_name(features, column)} {test}")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def counter_names(counters: Sequence[Counter], features: tuple[Feature, ...], two_classes: bool) -> list[str]:
    """All different: `mean target by city and job`, with the prior or a number where that is needed."""
    names = [
        f"{_measure(each, two_classes)} {combination_text(each.combination, features)}" for each in counters
    ]
    priors = collections.defaultdict(set)
    for name, counter in zip(names, counters, strict=True):
        priors[name].add(counter.prior)
    uses: collections.Counter[str] = collections.Counter()
    for at, (name, counter) in enumerate(zip(names, counters, strict=True)):
        if len(priors[name]) > 1:
            name += f", prior {number(counter.prior[0])}"
        uses[name] += 1
        names[at] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return names


def _measure(counter: Counter, two_classes: bool) -> str:
    kind, classes = counter.table.kind, counter.table.counts.shape[1]
    if kind in FREQUENCIES:
        return "frequency of"
    if kind is CounterType.Buckets:
        return f"share of target class {counter.target_class} by"
    if kind is CounterType.FloatTargetMeanValue or two_classes:
        return "mean target by"
    if kind in MEANS:
        return "mean target class by"
    return (
        "share of high targets by" if classes == 2 else f"share above target class {counter.target_class} by"
    )
