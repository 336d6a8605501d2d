"""Histogram gradient boosting, which has its own node record and re-codes its categories."""

from datetime import date
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.nodes import (
    boosting_head,
    children,
    damaged,
    feature_count,
    joined,
    plain_labels,
)
from tensorwood.model.arrays import Bools, Floats, Ints, offsets
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import NONE, Forest, Rule, Sets
from tensorwood.model.head import Decision

Categories = dict[int, tuple[Any, ...]]
"""By input column, in the order of their codes."""

_CODES = 256


def named_categories(model: Record) -> Categories:
    """The columns whose values in the forest are positions in these tables of plain values."""
    return {
        column: found
        for column, found in _categories(model).items()
        if found and (not _kept_as_numbers(found) or found == (*range(len(found)),))
    }


def date_columns(model: Record) -> set[int]:
    return {
        column
        for column, found in _stored(model).items()
        if found and all(isinstance(category, np.datetime64 | date) for category in found)
    }


def read_histogram(model: Record) -> Forest:
    n_features = feature_count(model)
    rounds = model.sequence("_predictors")
    trees = [tree for iteration in rounds for tree in iteration]
    limits.TREES.check(len(trees))
    if not all(isinstance(tree, Record) and tree.is_a("sklearn", "TreePredictor") for tree in trees):
        raise model.fault("_predictors", "holds something other than trees")
    records, starts = joined([tree.array("nodes", (None,), "V") for tree in trees])
    is_split = records["is_leaf"] == 0
    left, right = (children(records[side], is_split, starts) for side in ("left", "right"))
    missing_left = records["missing_go_to_left"] != 0

    # From 1.4 an encoder codes the categorical columns and moves them to the front. Before, a category was
    # a whole number that the trees read in place, dropping any fraction.
    categories, encoded = _categories(model), "_preprocessor" in model
    order = np.arange(n_features)
    if encoded:
        order = np.array([*categories, *(column for column in range(n_features) if column not in categories)])
    listed = np.full(n_features, NONE)  # [features] a column's place among the categorical ones
    listed[list(categories)] = np.arange(len(categories))
    inner = np.where(is_split, records["feature_idx"], 0)
    by_set = is_split & (records["is_categorical"] != 0)
    if ((inner < 0) | (inner >= n_features)).any():
        raise damaged(f"a split reads a feature outside the model's {n_features}")
    if (by_set != (is_split & (listed[order[inner]] != NONE))).any():
        raise damaged("a split treats a number as a category, or a category as a number")

    # An unseen category goes where a missing value does. So the set holds the categories that go the
    # other way, and where that is to the right, the children change places.
    flipped = by_set & missing_left
    limits.SET_MEMBERS.check(int(by_set.sum()) * _CODES // 8)
    values, lists = _category_values(categories, encoded), listed[order[inner[by_set]]]
    members = _goes_left(trees, records["bitset_idx"], by_set, starts) != flipped[by_set, None]
    members &= ~np.isnan(values)[lists]
    owner, code = np.nonzero(members)
    nodes = Nodes(
        left=np.where(flipped, right, left),
        right=np.where(flipped, left, right),
        feature=order[inner],
        threshold=records["num_threshold"],
        value=records["value"],
        rule=np.where(by_set, Rule.IN if encoded else Rule.IN_FLOOR, Rule.LE),
        missing_left=missing_left & ~by_set,
        set_id=np.where(by_set, np.cumsum(by_set) - 1, NONE),
        sets=Sets(offsets(members.sum(axis=1)), values[lists[owner], code]),
        weight=records["count"],
    )
    return assemble(
        nodes,
        starts[:-1],
        n_features=n_features,
        base=model.floats("_baseline_prediction"),
        precision=np.float64,
        tree_output=np.concatenate([np.arange(len(iteration)) for iteration in rounds]),
        head=boosting_head(model, Decision.ABOVE),
    )


def _categories(model: Record) -> Categories:
    return {
        column: _plain(plain_labels(model, "categories", found)) for column, found in _stored(model).items()
    }


def _stored(model: Record) -> Categories:
    if model.get("is_categorical_") is None:
        return {}
    columns = np.flatnonzero(model.array("is_categorical_", (feature_count(model),), "biu")).tolist()
    if "_preprocessor" in model:
        (_, encoder, _), *_ = model.record("_preprocessor").sequence("transformers_")
        lists = encoder.sequence("categories_", len(columns))
    else:
        known = model.record("_bin_mapper").sequence("bin_thresholds_")
        lists = [np.floor(known[column]) for column in columns]
    if any(len(found) > _CODES for found in lists):
        raise damaged(f"a column has more than {_CODES} categories")
    # The encoder lists NaN last, as no category. None, before it, is a category like any other.
    return {
        column: tuple(category for category in found if category == category)
        for column, found in zip(columns, lists, strict=True)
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


def _category_values(categories: Categories, encoded: bool) -> Floats:
    """[categorical features, codes] what a row holds for each code, and NaN past the last."""
    values = np.full((len(categories), _CODES), np.nan)
    for row, found in zip(values, categories.values(), strict=True):
        if encoded:
            row[: len(found)] = found if _kept_as_numbers(found) else np.arange(len(found))
        else:
            row[list(found)] = found
    return values


def _goes_left(trees: list[Record], index: Ints, by_set: Bools, starts: Ints) -> Bools:
    """[categorical splits, codes]"""
    bitsets = [tree.array("raw_left_cat_bitsets", None, "u").reshape(-1, _CODES // 32) for tree in trees]
    counts = np.array(list(map(len, bitsets)))
    limits.NODES.check(int(counts.sum()))
    tree = np.searchsorted(starts, np.flatnonzero(by_set), "right") - 1
    if ((index[by_set] < 0) | (index[by_set] >= counts[tree])).any():
        raise damaged("a split names a category set that is not there")
    words = np.concatenate(bitsets, dtype="<u4")[offsets(counts)[tree] + index[by_set]]
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").astype(bool)
