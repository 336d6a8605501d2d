"""Rows as a library's own users give them: a pandas frame with column names and category values."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array, Bools
from tensorwood.model.cityhash import bytes_with_hash
from tensorwood.model.columns import unseen_text
from tensorwood.model.features import Category, Feature, Unseen
from tensorwood.model.hashed import stand_in

Cells = dict[int, Array]
"""For each column with categories: [rows] its values before coding, as objects, with None for no value."""


def category_values(feature: Feature, codes: Array) -> Array:
    """[rows] the category that each code stands for, or None. CatBoost gets an unseen one for None."""
    if feature.hashes is not None:
        # Its trees round a code like any other number, so that to them 2.0000001 is a category.
        with np.errstate(over="ignore"):
            codes = codes.astype(np.float32)
    unseen = [stranger(feature)] if feature.unseen is Unseen.OTHER else []
    values = np.array([*_values(feature), *unseen, *([None] if feature.hashes is None else [])], object)
    found: Array = values[np.where(np.isin(codes, np.arange(len(values))), codes, -1).astype(np.intp)]
    return found


def stranger(feature: Feature) -> str | float | bytes:
    """A value of the categories' type that is none of them."""
    if (hashes := feature.hashes) is not None:
        return bytes_with_hash(min(set(range(len(hashes) + 1)).difference(hashes)))
    numbers = [each for each in feature.categories or () if not isinstance(each, str)]
    return max(numbers) + 1 if numbers else unseen_text(feature.categories or ())


def cells_of(features: Sequence[Feature], rows: Array) -> Cells:
    return {at: category_values(each, rows[:, at]) for at, each in enumerate(features) if each.is_categorical}


def has_value(cells: Array) -> Bools:
    given: Bools = np.not_equal(cells, np.array(None))
    return given


def fits_a_frame(rows: Array, cells: Cells) -> Bools:
    """[rows] False where a code, such as 2.5, stands for no value."""
    fits = np.ones(len(rows), bool)
    for at, values in cells.items():
        fits &= np.isnan(rows[:, at]) | has_value(values)
    return fits


def strange_codes(features: Sequence[Feature], rows: Array) -> Bools:
    """[rows, features] true where a column of categories holds a number that is no code."""
    strange = np.zeros((len(rows), len(features)), bool)
    for at, feature in enumerate(features):
        if feature.categories:
            codes = np.arange(len(feature.categories) + (feature.unseen is Unseen.OTHER))
            strange[:, at] = ~np.isnan(rows[:, at]) & ~np.isin(rows[:, at], codes)
    return strange


def frame(features: Sequence[Feature], names: Sequence[str | int], rows: Array, cells: Cells) -> Any:
    import pandas as pd

    table = pd.DataFrame(rows, columns=list(names), copy=True)
    for at, values in cells.items():
        # In order of appearance, so the frame's own codes are not the model's.
        listed = dict.fromkeys(values[has_value(values)].tolist() or _values(features[at])[:1])
        table[names[at]] = pd.Categorical(values, list(listed))
    return table


def _values(feature: Feature) -> Sequence[Category | datetime | bytes]:
    if feature.hashes is not None:
        pairs = zip(feature.categories or (), feature.hashes, strict=True)
        return [bytes_with_hash(value) if name == stand_in(value) else name for name, value in pairs]
    return [datetime.fromisoformat(str(each)) if feature.dates else each for each in feature.categories or ()]
