"""The binary format: `CBM1`, the model, a count, and so many counter tables.

The model and each table are a FlatBuffer behind its length.
"""

import enum
from collections.abc import Iterator

import numpy as np

from tensorwood.formats.catboost import trees
from tensorwood.formats.catboost.flatbuffer import Buffer, Table
from tensorwood.formats.catboost.saved import (
    EMPTY_SLOT,
    FREQUENCIES,
    MEANS,
    Combination,
    Counter,
    CounterTable,
    CounterType,
    FloatFeature,
    OneHotFeature,
    Saved,
    Trees,
    column_names,
    damaged,
    refuse_other_features,
)

_VERSION = "FlabuffersModel_v1"  # As CatBoost spells it.
_NAN_AS_TRUE = 2
_SLOT = np.dtype([("key", "<u8"), ("entry", "<u4")])

_Identity = tuple[Combination, CounterType, int]
"""What ties a counter to its table. The number tells apart several ways of binning the target."""
_Columns = dict[int, int]
"""From a feature's number among those of its kind to its column."""


class _Field(enum.IntEnum):
    """Of the table that holds the trees."""

    WIDTH = 0
    TESTS = 1
    TREE_SIZES = 2
    TREE_STARTS = 3
    CATEGORICAL = 4
    FLOATS = 5
    ONE_HOTS = 6
    COUNTERS = 7
    LEAF_VALUES = 8
    LEAF_WEIGHTS = 9
    STEPS = 10
    VALUE_STARTS = 11
    TEXTS = 12
    ESTIMATED = 13
    SCALE = 14
    BIAS = 15
    BIASES = 16
    EMBEDDINGS = 18


def parse(content: bytes) -> Saved:
    file = Buffer(memoryview(content))
    if len(content) < 8 or (size := file.number(4, "I")) > len(content) - 8:
        raise damaged("it is shorter than its header says")
    core = Buffer(file.take(8, size)).root()
    version, model, about = core.text(0), core.table(1), core.tables(2)
    if version != _VERSION:
        raise damaged("its format has an unknown version")
    refuse_other_features(text=_named(model, _Field.TEXTS), embedding=_named(model, _Field.EMBEDDINGS))
    if model.tables(_Field.ESTIMATED):
        raise damaged("it has features made from text or embeddings, and no such columns")

    floats, names = [], _named(model, _Field.CATEGORICAL)
    categorical = {
        each.number(0, "i", -1): each.number(1, "i", -1) for each in model.tables(_Field.CATEGORICAL)
    }
    categorical_columns, numeric = [column for column, _ in names], {}
    for each in model.tables(_Field.FLOATS):
        has_nans, index, column = each.number(0, "?"), each.number(1, "i", -1), each.number(2, "i", -1)
        borders, name, treatment = each.array(3, "<f4"), each.text(4), each.number(5, "B")
        if treatment > _NAN_AS_TRUE:
            raise damaged("a feature has an unknown nan_value_treatment")
        floats.append(FloatFeature(column, borders, bool(has_nans) and treatment == _NAN_AS_TRUE))
        names.append((column, name))
        numeric[index] = column
    one_hots = [
        OneHotFeature(categorical[each.number(0, "i", -1)], each.array(1, "<i4"))
        for each in model.tables(_Field.ONE_HOTS)
    ]
    counters = []
    if listed := model.tables(_Field.COUNTERS):
        identities = [_identity(each.table(0).table(0), numeric, categorical) for each in listed]
        tables = {}
        for part in _parts(file, 8 + size):
            identity = _identity(part.table(0), numeric, categorical)
            tables[identity] = _table(part, identity[1])
        counters = [_counter(each, key[0], tables[key]) for each, key in zip(listed, identities, strict=True)]
    bias = model.array(_Field.BIASES, "<f8")
    return Saved(
        column_names(names),
        categorical_columns,
        floats,
        one_hots,
        counters,
        _trees(model),
        model.number(_Field.SCALE, "d", 1),
        bias if len(bias) else np.array([model.number(_Field.BIAS, "d")], np.float64),
        {each.text(0): each.text(1) for each in about},
    )


def _named(model: Table, kind: _Field) -> list[tuple[int, str]]:
    return [(each.number(1, "i", -1), each.text(2)) for each in model.tables(kind)]


def _trees(model: Table) -> Trees:
    tests, sizes, starts = (
        model.array(field, "<i4").astype(np.int64)
        for field in (_Field.TESTS, _Field.TREE_SIZES, _Field.TREE_STARTS)
    )
    if (sizes < 0).any() or sizes.sum() != len(tests) or not np.array_equal(starts, sizes.cumsum() - sizes):
        raise damaged("its trees do not follow one another")
    if (width := model.number(_Field.WIDTH)) < 1:
        raise damaged("its leaves hold no values")
    values = model.array(_Field.LEAF_VALUES, "<f8").reshape(-1, width)
    weights = model.array(_Field.LEAF_WEIGHTS, "<f8")
    if len(steps := model.array(_Field.STEPS, "(2,)<u2")):
        return trees.stepped(sizes, tests, steps, model.array(_Field.VALUE_STARTS, "<u4"), values, weights)
    return trees.symmetric(sizes, tests, values, weights)


def _parts(file: Buffer, start: int) -> Iterator[Table]:
    at = start + 4
    for _ in range(file.number(start, "I")):
        size = file.number(at, "I")
        yield Buffer(file.take(at + 4, size)).root()
        at += 4 + size


def _identity(base: Table, numeric: _Columns, categorical: _Columns) -> _Identity:
    parts = base.table(0)
    combination = Combination(
        tuple(categorical[index] for index in parts.array(0, "<i4").tolist()),
        tuple((numeric[index], border) for index, border in parts.array(1, "<i4,<f4").tolist()),
        tuple((categorical[index], value) for index, value in parts.array(2, "<i4,<i4").tolist()),
    )
    return combination, CounterType(base.number(1, "B")), base.number(2)


def _table(part: Table, kind: CounterType) -> CounterTable:
    slots, blob = part.array(1, "u1").view(_SLOT), part.array(2, "u1")
    denominator, classes = part.number(3), part.number(4)
    slots = slots[slots["key"] != EMPTY_SLOT]
    if kind in MEANS:
        counts = np.column_stack([blob.view("<f4")[::2], blob.view("<i4")[1::2]])
    else:
        counts = blob.view("<i4").reshape(-1, 1 if kind in FREQUENCIES else max(classes, 0))
    if len(slots) > len(counts):
        raise damaged("a counter has more keys than counts")
    return CounterTable(kind, slots["key"], counts[slots["entry"]].astype(np.float64), denominator)


def _counter(feature: Table, combination: Combination, table: CounterTable) -> Counter:
    counter = feature.table(0)
    return Counter(
        combination,
        table,
        target_class=counter.number(1),
        prior=(counter.number(2, "f"), counter.number(3, "f", 1)),
        shift=counter.number(4, "f"),
        scale=counter.number(5, "f", 1),
        borders=feature.array(1, "<f4"),
    )
