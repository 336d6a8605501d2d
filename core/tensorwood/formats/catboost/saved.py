"""What a CatBoost file holds, in either of its formats. Features go by their column in the user's table."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.phrases import listed

EMPTY_SLOT = 2**64 - 1
"""As a key of a counter's table."""

_NAMES_SHOWN = 20


class CounterType(enum.IntEnum):
    """With CatBoost's own names and numbers."""

    Borders = 0
    Buckets = 1
    BinarizedTargetMeanValue = 2
    FloatTargetMeanValue = 3
    Counter = 4
    FeatureFreq = 5


MEANS = (CounterType.BinarizedTargetMeanValue, CounterType.FloatTargetMeanValue)
FREQUENCIES = (CounterType.Counter, CounterType.FeatureFreq)


@dataclass(frozen=True, eq=False)
class FloatFeature:
    column: int
    borders: Floats  # [borders] float32
    nan_is_high: bool


@dataclass(frozen=True, eq=False)
class OneHotFeature:
    column: int
    hashes: Ints  # [values] int32


@dataclass(frozen=True)
class Combination:
    """What a counter's key is made of, in this order."""

    columns: tuple[int, ...]
    """Each gives its category's hash."""
    above: tuple[tuple[int, float], ...]
    """Each gives a bit: whether that column is above that border."""
    equal: tuple[tuple[int, int], ...]
    """Each gives a bit: whether that column has that hash."""

    @property
    def bits(self) -> int:
        return len(self.above) + len(self.equal)


@dataclass(frozen=True, eq=False)
class CounterTable:
    kind: CounterType
    keys: Array  # [entries] uint64
    counts: Floats  # [entries, target classes]; a sum and a count under MEANS; one count under FREQUENCIES
    denominator: int


@dataclass(frozen=True, eq=False)
class Counter:
    """A feature made of the training rows that share a row's key."""

    combination: Combination
    table: CounterTable
    target_class: int
    prior: tuple[float, float]
    """A numerator and a denominator."""
    shift: float
    scale: float
    borders: Floats  # [borders] float32


@dataclass(frozen=True, eq=False)
class Trees:
    """A split's right child follows its left child. A row goes right when it passes the test."""

    roots: Ints  # [trees]
    left: Ints  # [nodes]
    test: Ints  # [split nodes] into `all_tests`
    values: Floats  # [leaf nodes, width]
    source_id: Ints  # [nodes]
    symmetric: bool
    weights: Floats | None  # [leaf nodes]


@dataclass(frozen=True, eq=False)
class Saved:
    names: dict[int, str]
    """By column. Some releases leave out the features that no tree uses."""
    categorical: list[int]
    floats: list[FloatFeature]
    one_hots: list[OneHotFeature]
    counters: list[Counter]
    trees: Trees
    scale: float
    bias: Floats  # [outputs], or one for all
    about: dict[str, Any]
    category_names: list[str] = field(default_factory=list)
    """Of any of the columns."""


def all_tests(
    floats: list[FloatFeature], one_hots: list[OneHotFeature], counters: list[Counter]
) -> tuple[Ints, Floats]:
    """[tests] in CatBoost's order: the feature, counted through these lists, and the border or hash."""
    values = [
        *(each.borders for each in floats),
        *(each.hashes for each in one_hots),
        *(each.borders for each in counters),
    ]
    feature = np.repeat(np.arange(len(values)), np.array([*map(len, values)], np.intp))
    return feature, np.concatenate([np.zeros(0), *values])


def damaged(fault: str) -> ModelError:
    return refusals.damaged("CatBoost", fault, refusals.CATBOOST_EXPORT)


def column_name(column: int, name: object) -> str | None:
    return str(name) if name and name != str(column) else None


def column_names(features: Sequence[tuple[int, str]]) -> dict[int, str]:
    names = dict(features)
    if len(names) != len(features) or not all(type(column) is int and column >= 0 for column in names):
        raise damaged("its features are not numbered one by one")
    return names


def refuse_other_features(**by_kind: Sequence[tuple[int, object]]) -> None:
    """Each kind has the column and the name of its features."""
    parts = []
    for kind, features in by_kind.items():
        if names := [column_name(column, name) or f"x[{column}]" for column, name in features]:
            parts.append(f"{kind} features ({listed(names, most=_NAMES_SHOWN)})")
    if parts:
        raise ModelError(
            f"This CatBoost model has {' and '.join(parts)}, and Tensorwood converts CatBoost models over "
            "numeric and categorical features only. Encode those columns as numbers, train again, and save "
            f"the model with {refusals.CATBOOST_EXPORT}"
        )
