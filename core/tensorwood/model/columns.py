"""The raw columns: how a model is fed them, and the same values as one matrix of numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.features import Feature

Feeds = dict[str, Array]
"""Rows for a model, by input name. The first axis of each array counts the rows."""

TEXT = "str"
LARGEST_WHOLE = 2**53 - 1
"""A float64 tells every whole number up to this from its neighbours."""


def whole_range(dtype: str) -> tuple[int, int] | None:
    """What a type holds and a float64 can name exactly. None for floats and text."""
    if dtype == "bool":
        return 0, 1
    if not dtype.startswith(("int", "uint")):
        return None
    limits = np.iinfo(dtype)
    return max(limits.min, -LARGEST_WHOLE), min(limits.max, LARGEST_WHOLE)


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    """A NumPy type name, or TEXT."""
    shape: tuple[int | None, ...] | None
    """As declared, with None for a free axis; None when even the rank is not declared."""
    features: tuple[Feature, ...]
    """One for each value of a row."""

    def shaped(self, values: Array) -> Array:
        """[rows, values] in the declared rank."""
        if self.shape and math.prod(axes := [size or 1 for size in self.shape[1:]]) == values.shape[1]:
            return values.reshape(len(values), *axes)
        return values


@dataclass(frozen=True)
class Domain:
    """What preprocessing says about the values of a column."""

    values: tuple[str | float, ...] = ()
    """Those that it names, such as an encoder's keys, a tokenizer's words, or a scaler's mean."""
    closed: bool = False
    """The model fails on any other."""
    takes_missing: bool = True
    """If not, the model fails on a missing value."""


@dataclass(frozen=True)
class Column:
    """As a number, text is its category's code, empty text is NaN, and any other text is the next code."""

    feature: Feature
    dtype: str
    domain: Domain = Domain()

    @property
    def whole_range(self) -> tuple[int, int] | None:
        """The least and the greatest value of a column of whole numbers, which cannot be missing."""
        return whole_range(self.dtype)

    @property
    def is_free_text(self) -> bool:
        """Its number says nothing of it, so only derived columns can carry it to the trees."""
        return self.dtype == TEXT and not self.feature.categories

    def fed(self, numbers: Array) -> Array:
        """The values that these numbers stand for, in the column's own type."""
        if self.dtype != TEXT:
            with np.errstate(over="ignore", invalid="ignore"):
                return numbers.astype(self.dtype)
        names = [str(category) for category in self.feature.categories or ()]
        texts = np.array([*names, unseen_text(names), ""], object)
        codes = np.where(np.isin(numbers, np.arange(len(names))), numbers, len(names))
        found: Array = texts[np.where(np.isnan(numbers), -1, codes).astype(np.intp)]
        return found

    def numbers(self, values: Array) -> Array:
        """The reverse of `fed`."""
        if self.dtype != TEXT:
            return values
        names = self.feature.categories or ()
        codes = {"": math.nan} | {str(name): code for code, name in enumerate(names)}
        return np.array([codes.get(str(text), len(names)) for text in values.tolist()], np.float64)


def unseen_text(names: Sequence[object]) -> str:
    """Text that is none of these."""
    text = "(unseen)"
    while text in names:
        text += "'"
    return text


def row_count(feeds: Feeds) -> int:
    return max((len(values) if values.ndim else 1 for values in feeds.values()), default=0)


def some_rows(feeds: Feeds, rows: Array | slice) -> Feeds:
    return {name: values[rows] if values.ndim else values for name, values in feeds.items()}


def raw_rows(inputs: Sequence[Input], feeds: Feeds) -> Array:
    """[rows, raw columns] unrounded. A model's only input of numbers is handed back as it is."""
    parts = []
    for given in inputs:
        if given.name not in feeds:
            raise DataError(f"No values were given for the model's input {given.name!r}.")
        values = np.atleast_1d(feeds[given.name])
        if values.ndim != 2:
            values = values.reshape(len(values), math.prod(values.shape[1:]))
        if len(inputs) == 1 and given.dtype != TEXT:
            return values
        columns = [Column(feature, given.dtype) for feature in given.features]
        parts += [column.numbers(cells) for column, cells in zip(columns, values.T, strict=False)]
    return np.stack(np.broadcast_arrays(*parts), axis=1, dtype=np.float64)


def raw_feeds(inputs: Sequence[Input], rows: Floats, texts: Mapping[int, str] | None = None) -> Feeds:
    """The reverse of `raw_rows`; later columns are ignored. Reals stay as they are, as in a table's feeds.

    `texts` gives columns of text their words, where a code does not say enough.
    """
    feeds, start = {}, 0
    for given in inputs:
        values = rows[:, start : start + len(given.features)]
        if not given.dtype.startswith("float"):
            columns = [Column(feature, given.dtype) for feature in given.features]
            values = np.stack([each.fed(cells) for each, cells in zip(columns, values.T, strict=True)], 1)
        for at, text in (texts or {}).items():
            if 0 <= at - start < len(given.features):
                values[:, at - start] = text
        feeds[given.name] = given.shaped(np.ascontiguousarray(values))
        start += len(given.features)
    return feeds


def raw_texts(inputs: Sequence[Input], feeds: Feeds) -> dict[int, Array]:
    """[rows] for each raw column of text, by its number."""
    texts: dict[int, Array] = {}
    start = 0
    for given in inputs:
        if given.dtype == TEXT:
            texts |= dict(enumerate(feeds[given.name].reshape(-1, len(given.features)).T, start))
        start += len(given.features)
    return texts
