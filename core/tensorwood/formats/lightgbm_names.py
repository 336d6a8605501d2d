"""LightGBM's feature names, and which columns the category lists of a pandas frame belong to.

The file has one list for each `category` column, in column order, and does not name those columns.
They need not be the model's categorical features: an ordered one is split as a number, and an integer
column can be declared categorical. So the lists are lined up with what the file says of each column.
"""

import re
from typing import Any

import numpy as np

from tensorwood.formats.json_text import loads
from tensorwood.formats.lightgbm_text import PANDAS_LINE, Document, damaged
from tensorwood.model.arrays import Array
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.forest import NONE

_DECLARED = re.compile(rb"\n\[categorical_(?:feature|column): ([\d,]+)\]")
_CODES = re.compile(r"-?\d{1,10}(?::-?\d{1,10})*")
_RANGE = re.compile(r"\[(\d{1,10}):(\d{1,10})\]")
_MOST_PAIRS = 20_000_000
"""Lists × the columns that each might belong to, past which they are not lined up."""


def read_features(document: Document, n_features: int) -> tuple[tuple[Feature, ...], list[str]]:
    """The features, and warnings about them."""
    names = [name for name in document.header.text("feature_names").split(" ") if name]
    infos = document.header.text("feature_infos").split()
    if len(names) != n_features or len(infos) != n_features:
        damaged(f"it has {n_features:,} features, with {len(names):,} names and {len(infos):,} ranges")
    lists = _category_lists(document.tail)
    columns = _columns_of(lists, infos, document.tail)
    categories = {
        column: tuple(listed) for column, listed in zip(columns, lists, strict=True) if _plain(listed)
    }
    features = tuple(
        Feature(
            None if name == f"Column_{index}" else name,
            categories.get(index),
            Unseen.MISSING if index in categories else Unseen.REFUSED,
        )
        for index, name in enumerate(names)
    )
    if NONE not in columns:
        return features, []
    unplaced = lists[columns.index(NONE)]
    return features, [
        f"The file does not show which column {columns.count(NONE)} of its category lists belong to (one "
        f"starts {', '.join(map(str, unplaced[:3]))}). Give such a column as codes, counting from 0."
    ]


def _category_lists(tail: bytes) -> list[list[Any]]:
    _, found, line = tail.rpartition(PANDAS_LINE)
    try:
        lists = loads(line) if found else None
    except (ValueError, RecursionError):
        damaged("its last line, `pandas_categorical`, is not whole")
    if lists is not None and not (isinstance(lists, list) and all(isinstance(item, list) for item in lists)):
        damaged("`pandas_categorical` is not a list of lists")
    return lists or []


def _plain(categories: list[Any]) -> bool:
    return bool(categories) and all(isinstance(category, str | int | float) for category in categories)


def _columns_of(lists: list[list[Any]], infos: list[str], tail: bytes) -> list[int]:
    """The column of each list in the best line-up, or NONE where equally good ones disagree."""
    spare = len(infos) - len(lists)
    if not lists or spare < 0 or len(lists) * (spare + 1) > _MOST_PAIRS:
        return [NONE] * len(lists)
    declared = set(match[1].decode().split(",")) if (match := _DECLARED.search(tail)) else set()
    lowest, highest, categorical = np.array(
        [_column_facts(info, str(index) in declared) for index, info in enumerate(infos)]
    ).T
    # List i can be column i + shift, and shifts never fall from one list to the next.
    cost = np.empty((len(lists), spare + 1), np.float32)  # [lists, shifts]
    for index, listed in enumerate(lists):
        at = slice(index, index + spare + 1)
        # Training drops rare categories, so a column's codes may span only most of its list.
        spans_all = (lowest[at] == 0) & (highest[at] == len(listed) - 1)
        misfit = np.select([spans_all, 2 * highest[at] >= len(listed)], [0, 1], 2)
        cost[index] = np.where(highest[at] >= len(listed), np.inf, 3 * (1 - categorical[at]) + misfit)
    total = _cheapest_to(cost) + _cheapest_to(cost[::-1, ::-1])[::-1, ::-1] + cost
    best = (total == total.min()) & np.isfinite(total)
    columns: list[int] = np.where(
        best.sum(axis=1) == 1, best.argmax(axis=1) + np.arange(len(lists)), NONE
    ).tolist()
    return columns


def _cheapest_to(cost: Array) -> Array:
    """[lists, shifts] the least that the lists before each one can cost, given its shift."""
    before = np.zeros_like(cost)
    for index in range(1, len(cost)):
        before[index] = np.minimum.accumulate(before[index - 1] + cost[index - 1])
    return before


def _column_facts(info: str, declared: bool) -> tuple[float, float, bool]:
    """The lowest and highest code seen in training, and whether the column was split by category."""
    if _CODES.fullmatch(info):
        return 0, max(map(int, info.split(":"))), True
    if bounds := _RANGE.fullmatch(info):
        return int(bounds[1]), int(bounds[2]), False
    # "none" is a column that training dropped. Any other range is not of codes.
    return (NONE, NONE, declared) if info == "none" else (NONE, np.inf, False)
