"""The JSON format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats.catboost import trees
from tensorwood.formats.catboost.head import counts_in_several_ways
from tensorwood.formats.catboost.saved import (
    EMPTY_SLOT,
    FREQUENCIES,
    Combination,
    Counter,
    CounterTable,
    CounterType,
    FloatFeature,
    OneHotFeature,
    Saved,
    Trees,
    all_tests,
    column_names,
    damaged,
    refuse_other_features,
)
from tensorwood.formats.refusals import CATBOOST_EXPORT
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.forest import NONE

Entry = dict[str, Any]
_Columns = dict[int, int]
"""From a feature's number among those of its kind to its column."""


def parse(document: Entry) -> Saved:
    info = document["features_info"]
    numeric, categorical, text, embedding = (
        info.get(f"{kind}_features") or [] for kind in ("float", "categorical", "text", "embedding")
    )
    refuse_other_features(text=_named(text), embedding=_named(embedding))
    names = column_names(_named(numeric + categorical))
    columns = [
        {entry["feature_index"]: entry["flat_feature_index"] for entry in kind}
        for kind in (numeric, categorical)
    ]
    floats = [
        FloatFeature(entry["flat_feature_index"], _singles(entry.get("borders")), _nan_is_high(entry))
        for entry in numeric
    ]
    one_hots = [
        OneHotFeature(entry["flat_feature_index"], np.array([*map(_hash, entry["values"])], np.int32))
        for entry in categorical
        if entry.get("values")
    ]
    listed = info.get("ctrs") or []
    kinds = {entry["identifier"]: CounterType[entry["ctr_type"]] for entry in listed}
    about = document.get("model_info") or {}
    if set(kinds.values()).difference(FREQUENCIES) and counts_in_several_ways(about):
        raise ModelError(
            "This CatBoost model has counters for several targets, or for several binnings of one, and its "
            f"JSON keeps only one of each. Save the model with {CATBOOST_EXPORT}"
        )
    tables = {name: _table(kind, document["ctr_data"][name]) for name, kind in kinds.items()}
    counters = [_counter(entry, tables[entry["identifier"]], *columns) for entry in listed]

    def tests_of(splits: list[Entry]) -> Ints:
        return _tests(splits, floats, one_hots, counters, *columns)

    symmetric = "oblivious_trees" in document
    stored = document["oblivious_trees" if symmetric else "trees"] or []
    trees.check_count(len(stored))
    scale, bias = document.get("scale_and_bias", (1, 0))
    return Saved(
        names,
        [entry["flat_feature_index"] for entry in categorical],
        floats,
        one_hots,
        counters,
        _symmetric(stored, tests_of) if symmetric else _nested(stored, tests_of),
        float(scale),
        np.array(bias or 0, np.float64, ndmin=1),
        about,
        [str(entry["value"]) for entry in info.get("cat_features_hash") or ()],
    )


def _named(features: list[Entry]) -> list[tuple[int, str]]:
    return [(entry["flat_feature_index"], entry.get("feature_id", "")) for entry in features]


def _nan_is_high(feature: Entry) -> bool:
    treatment = feature.get("nan_value_treatment", "AsIs")
    if treatment not in ("AsIs", "AsFalse", "AsTrue"):
        raise damaged("a feature has an unknown nan_value_treatment")
    return treatment == "AsTrue" and bool(feature["has_nans"])


def _numbers(values: list[Any]) -> Floats:
    if not set(map(type, values)) <= {int, float}:
        raise damaged("a border, a count or a leaf value is not a number")
    return np.array(values, np.float64)


def _weights(values: list[Any]) -> Floats:
    """No prediction needs them, so one that is no number is only unknown."""
    return np.array([value if type(value) in (int, float) else np.nan for value in values], np.float64)


def _singles(values: list[Any] | None) -> Floats:
    return _numbers(values or []).astype(np.float32)


def _hash(value: Any) -> int:
    if type(value) is not int or not -(2**31) <= value < 2**31:
        raise damaged("a category's hash is not a whole number of 32 bits")
    return value


def _table(kind: CounterType, entry: Entry) -> CounterTable:
    """Each key, as text, is followed by its counts."""
    flat, stride = entry["hash_map"], entry["hash_stride"]
    if not 2 <= stride <= len(flat) or len(flat) % stride:
        raise damaged("a counter's table does not divide into entries")
    keys = np.array([int(key) for key in flat[::stride]], np.uint64)
    counts = np.column_stack([_numbers(flat[at::stride]) for at in range(1, stride)])
    filled = keys != EMPTY_SLOT
    return CounterTable(kind, keys[filled], counts[filled], int(entry["counter_denominator"]))


def _counter(entry: Entry, table: CounterTable, numeric: _Columns, categorical: _Columns) -> Counter:
    columns, above, equal = [], [], []
    for part in entry["elements"]:
        if part["combination_element"] == "cat_feature_value":
            columns.append(categorical[part["cat_feature_index"]])
        elif part["combination_element"] == "float_feature":
            above.append((numeric[part["float_feature_index"]], float(_singles([part["border"]])[0])))
        else:
            equal.append((categorical[part["cat_feature_index"]], _hash(part["value"])))
    keys = ("prior_numerator", "prior_denomerator", "shift", "scale")  # As CatBoost spells them.
    numerator, denominator, shift, scale = _singles([entry[key] for key in keys]).tolist()
    combination = Combination(tuple(columns), tuple(above), tuple(equal))
    target_class, borders = int(entry["target_border_idx"]), _singles(entry["borders"])
    return Counter(combination, table, target_class, (numerator, denominator), shift, scale, borders)


def _tests(
    splits: list[Entry],
    floats: list[FloatFeature],
    one_hots: list[OneHotFeature],
    counters: list[Counter],
    numeric: _Columns,
    categorical: _Columns,
) -> Ints:
    """[splits] CatBoost takes a split's test from its index among all tests, not from what it says."""
    feature, value = all_tests(floats, one_hots, counters)
    # A split on a counter does not say which.
    column = np.array([*(each.column for each in floats + one_hots), *[NONE] * len(counters)])[feature]
    known = {test: index for index, test in enumerate(zip(column.tolist(), value.tolist(), strict=True))}
    said = []
    for split, border in zip(
        splits, _singles([each.get("border", 0) for each in splits]).tolist(), strict=True
    ):
        match split.get("split_type", "FloatFeature"):
            case "FloatFeature" if split["float_feature_index"] in numeric:
                said.append((numeric[split["float_feature_index"]], border))
            case "OneHotFeature" if split["cat_feature_index"] in categorical:
                said.append((categorical[split["cat_feature_index"]], _hash(split["value"])))
            case "OnlineCtr" if "split_index" in split:
                said.append((NONE, border))
            case _:
                raise damaged("a split reads a feature that is not there")
    pairs = zip(splits, said, strict=True)
    index = np.array([split.get("split_index", known.get(test, NONE)) for split, test in pairs], np.int64)
    outside = (index < 0) | (index >= len(value))
    if outside.any() or said != list(zip(column[index].tolist(), value[index].tolist(), strict=True)):
        raise damaged("a split's border is not the one that its split_index names")
    return index


def _symmetric(stored: list[Entry], tests_of: Callable[[list[Entry]], Ints]) -> Trees:
    depth = np.array([len(tree["splits"] or ()) for tree in stored])
    counts = np.array([len(tree["leaf_values"]) for tree in stored])
    leaves = 1 << np.minimum(depth, 32)
    width = int(counts[0] // leaves[0])
    if not width or (counts != leaves * width).any():
        raise damaged(trees.WRONG_LEAF_COUNT)
    values = np.concatenate([_numbers(tree["leaf_values"]) for tree in stored]).reshape(-1, width)
    weights = _weights([weight for tree in stored for weight in tree.get("leaf_weights") or ()])
    return trees.symmetric(
        depth, tests_of([split for tree in stored for split in tree["splits"] or ()]), values, weights
    )


def _nested(stored: list[Entry], tests_of: Callable[[list[Entry]], Ints]) -> Trees:
    """CatBoost nests these trees in the JSON, so this takes a step for each node, a tree at a time."""
    entries: list[Entry] = []
    roots, left, source_id = [], [], []
    for tree in stored:
        roots.append(root := len(entries))
        entries.append(tree)
        left.append(NONE)
        source_id.append(0)
        waiting, leaves = [root], 0
        while waiting:
            entry = entries[node := waiting.pop()]
            if "value" in entry:
                source_id[node], leaves = leaves, leaves + 1
            else:
                left[node], source_id[node] = len(entries), node - root
                waiting += [len(entries) + 1, len(entries)]
                entries += [entry["left"], entry["right"]]
                left += [NONE, NONE]
                source_id += [0, 0]
    values = [entry["value"] for entry in entries if "value" in entry]
    values = [value if isinstance(value, list) else [value] for value in values]
    if len(set(map(len, values))) != 1 or not values[0]:
        raise damaged("its leaves do not all hold the same number of values")
    splits = [entry["split"] for entry in entries if "value" not in entry]
    leaf_values = _numbers([number for value in values for number in value]).reshape(len(values), -1)
    weights = _weights([entry.get("weight") for entry in entries if "value" in entry])
    return Trees(
        np.array(roots),
        np.array(left),
        tests_of(splits),
        leaf_values,
        np.array(source_id),
        symmetric=False,
        weights=weights,
    )
