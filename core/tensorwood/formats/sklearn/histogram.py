"""Histogram gradient boosting, which has its own node record and re-codes its categories."""

from datetime import date
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.foreign import class_labels
from tensorwood.formats.sklearn.nodes import boosting_head, children, damaged, joined
from tensorwood.model.arrays import Bools, Floats, Ints, offsets
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import NONE, Forest, Rule, Sets
from tensorwood.model.head import Decision

Categories = dict[int, tuple[Any, ...]]
"""By input column, in the order of their codes."""

_CODES = 256


def coded_categories(model: Any) -> Categories:
    """The columns that the forest reads as codes, with the estimator's own objects for their categories."""
    named = _categories(model)
    return {column: found for column, found in _stored(model).items() if not _kept_as_numbers(named[column])}


def named_categories(model: Any) -> Categories:
    """The columns whose values in the forest are positions in these tables of plain values."""
    return {
        column: found
        for column, found in _categories(model).items()
        if found and (not _kept_as_numbers(found) or found == (*range(len(found)),))
    }


def date_columns(model: Any) -> set[int]:
    return {
        column
        for column, found in _stored(model).items()
        if found and all(isinstance(category, np.datetime64 | date) for category in found)
    }


def read_histogram(model: Any) -> Forest:
    n_features = int(model.n_features_in_)
    limits.FEATURES.check(n_features)
    trees = [tree for iteration in model._predictors for tree in iteration]
    limits.TREES.check(len(trees))
    records, starts = joined([tree.nodes for tree in trees])
    is_split = records["is_leaf"] == 0
    left, right = (children(records[side], is_split, starts) for side in ("left", "right"))
    missing_left = records["missing_go_to_left"] != 0

    # The trees see the categorical columns first.
    categories = _categories(model)
    order = np.array([*categories, *(column for column in range(n_features) if column not in categories)])
    inner = np.where(is_split, records["feature_idx"], 0)
    by_set = is_split & (records["is_categorical"] != 0)
    if ((inner < 0) | (inner >= n_features)).any():
        raise damaged(f"a split reads a feature outside the model's {n_features}")
    if (by_set != (is_split & (inner < len(categories)))).any():
        raise damaged("a split treats a number as a category, or a category as a number")

    # An unseen category goes where a missing value does. So the set holds the categories that go the
    # other way, and where that is to the right, the children change places.
    flipped = by_set & missing_left
    limits.SET_MEMBERS.check(int(by_set.sum()) * _CODES // 8)
    values = _category_values(categories)
    members = _goes_left(trees, records["bitset_idx"], by_set, starts) != flipped[by_set, None]
    members &= ~np.isnan(values)[inner[by_set]]
    owner, code = np.nonzero(members)
    nodes = Nodes(
        left=np.where(flipped, right, left),
        right=np.where(flipped, left, right),
        feature=order[inner],
        threshold=records["num_threshold"],
        value=records["value"],
        rule=np.where(by_set, Rule.IN, Rule.LE),
        missing_left=missing_left & ~by_set,
        set_id=np.where(by_set, np.cumsum(by_set) - 1, NONE),
        sets=Sets(offsets(members.sum(axis=1)), values[inner[by_set][owner], code]),
    )
    return assemble(
        nodes,
        starts[:-1],
        n_features=n_features,
        base=model._baseline_prediction,
        precision=np.float64,
        tree_output=np.concatenate([np.arange(len(iteration)) for iteration in model._predictors]),
        head=boosting_head(model, Decision.ABOVE),
    )


def _categories(model: Any) -> Categories:
    return {column: _plain(class_labels(found)) for column, found in _stored(model).items()}


def _stored(model: Any) -> Categories:
    if getattr(model, "is_categorical_", None) is None:
        return {}
    encoder = model._preprocessor.named_transformers_["encoder"]
    columns = np.flatnonzero(model.is_categorical_).tolist()
    # The encoder lists NaN last, as no category. None, before it, is a category like any other.
    return {
        column: tuple(category for category in found if category == category)
        for column, found in zip(columns, encoder.categories_, strict=True)
    }


def _plain(categories: tuple[Any, ...]) -> tuple[Any, ...]:
    """An array of floats holds the category 3 as 3.0."""
    whole = all(isinstance(category, float) and category.is_integer() for category in categories)
    return tuple(map(int, categories)) if whole and _kept_as_numbers(categories) else categories


def _kept_as_numbers(categories: tuple[Any, ...]) -> bool:
    """Whether float32 holds them exactly, so that the converted model can take the estimator's own rows."""
    return all(
        not isinstance(category, str) and abs(category) <= 2**24 and category == int(category)
        for category in categories
    )


def _category_values(categories: Categories) -> Floats:
    """[categorical features, codes] what a row holds for each code, and NaN past the last."""
    values = np.full((len(categories), _CODES), np.nan)
    for row, found in zip(values, categories.values(), strict=True):
        row[: len(found)] = found if _kept_as_numbers(found) else np.arange(len(found))
    return values


def _goes_left(trees: list[Any], index: Ints, by_set: Bools, starts: Ints) -> Bools:
    """[categorical splits, codes]"""
    bitsets = [np.asarray(tree.raw_left_cat_bitsets, "<u4").reshape(-1, _CODES // 32) for tree in trees]
    counts = np.array(list(map(len, bitsets)))
    tree = np.searchsorted(starts, np.flatnonzero(by_set), "right") - 1
    if ((index[by_set] < 0) | (index[by_set] >= counts[tree])).any():
        raise damaged("a split names a category set that is not there")
    words = np.concatenate(bitsets)[offsets(counts)[tree] + index[by_set]]
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").astype(bool)
