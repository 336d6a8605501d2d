"""The nodes that turn one input for each raw column into the matrix that the rest of a conversion reads."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper

from tensorwood.encode.builder import Builder, element_type
from tensorwood.encode.search import count_below, padded
from tensorwood.graph.column_inputs import REFUSED, ColumnInput
from tensorwood.host import walk
from tensorwood.model.arrays import FloatType
from tensorwood.model.columns import TEXT
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.model import FEATURES
from tensorwood.model.phrases import listed, number, quoted

_JOINED = "the columns side by side"
"""The name of the node that gives the matrix."""
KEYS = "keys"
"""After a column's position and a slash, it ends the name of its table of categories that are numbers."""
_ML_OPSET = 2
"""The first whose LabelEncoder maps text to floats."""
_FLOATS: dict[str, FloatType] = {"float32": np.float32, "float64": np.float64}


def put_columns_first(model: onnx.ModelProto, features: Sequence[Feature], dtype: str) -> list[ColumnInput]:
    """In the place of the input `features`, of that type. A name that the graph uses is lengthened."""
    graph = model.graph
    names = _input_names(graph, features)
    columns = [ColumnInput.of(name, each, dtype) for name, each in zip(names, features, strict=True)]
    del graph.input[:]
    for column in columns:
        element = element_type(object if column.dtype == TEXT else column.dtype)
        graph.input.append(helper.make_tensor_value_info(column.name, element, ["batch", 1], _about(column)))
    b = Builder(f"{walk.unused_stem(graph, 'columns')}/")
    matrix = b.name(FEATURES)
    for node in walk.all_nodes(graph.node):
        if FEATURES in node.input:
            node.input[:] = [matrix if name == FEATURES else name for name in node.input]

    parts = []
    for at, column in enumerate(columns):
        b.stage = str(at)
        parts.append(_numbers(b, column, _FLOATS[dtype]))
    b.stage = ""
    joined = b.concat(parts, axis=1)
    if required := [each for each in columns if each.feature.required and not each.feature.is_categorical]:
        present = b.present(b.concat([each.name for each in required], axis=1), dtype)
        gaps = b.total(b.cast(b.op("Not", present), np.float32), -1, keep=True)
        why = f"A value is missing where the model takes no gap: {listed([c.name for c in required], quoted)}"
        joined = _unless(b, joined, _FLOATS[dtype], gaps, why)
    b.nodes.append(helper.make_node("Identity", [joined], [matrix], _JOINED))
    nodes = [*b.nodes, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.extend(b.initializers)
    if any(node.domain == walk.ML for node in b.nodes):
        versions = walk.opsets(model)
        walk.set_opsets(model, versions | {walk.ML: max(_ML_OPSET, versions.get(walk.ML, 0))})
    return columns


def matrix_name(model: onnx.ModelProto) -> str | None:
    """Of the coded columns, side by side. None once another tool has rewritten the graph."""
    return next((node.output[0] for node in model.graph.node if node.name == _JOINED), None)


def _input_names(graph: onnx.GraphProto, features: Sequence[Feature]) -> list[str]:
    used = {name for node in walk.all_nodes(graph.node) for name in node.output}
    used = used.union(*map(walk.given, walk.all_graphs(graph))) - {FEATURES}
    own, names = {each.name for each in features}, []
    for at, feature in enumerate(features):
        name = feature.name or f"x{at}"
        while name in used or (name != feature.name and name in own):
            name += "_"
        used.add(name)
        names.append(name)
    return names


def _numbers(b: Builder, column: ColumnInput, dtype: FloatType) -> str:
    """[rows, 1] of the matrix."""
    feature, place = column.feature, f"The column {quoted(column.name)} holds"
    if not feature.is_categorical:
        if not feature.numbers:
            return column.name
        # Categories that need no codes.
        refused = _look_up(b, column.name, dtype, dict.fromkeys(feature.numbers, 0), other=1, gap=0)
        return _unless(b, column.name, dtype, refused, f"{place} a number that the model was not trained on")
    if column.dtype == TEXT:
        table = {"keys_strings": [*column.codes], "values_floats": [*map(float, column.codes.values())]}
        codes = b.op(
            "LabelEncoder", column.name, domain=walk.ML, default_float=float(column.other_code), **table
        )
    else:
        by_number = {float(cell): code for cell, code in column.codes.items()}
        codes = _look_up(b, column.name, _FLOATS[column.dtype], by_number, column.other_code, column.gap_code)
    faults = {
        "a category that the model was not trained on": column.other_code == REFUSED,
        "a missing value": feature.required,
        "a real for a whole number": feature.hashes and f"{column.cells(np.zeros(1))[0]}.0" in column.codes,
    }
    if why := " or ".join(fault for fault, applies in faults.items() if applies):
        codes = _unless(b, codes, np.float32, b.flag("Equal", codes, b.constant(REFUSED)), f"{place} {why}")
    return codes if dtype is np.float32 else b.cast(codes, dtype)


def _look_up(
    b: Builder, values: str, dtype: FloatType, codes: dict[float, float], other: float, gap: float
) -> str:
    """[rows, 1] float32. LabelEncoder takes float64 keys only from opset 4 of ONNX-ML."""
    keys, line = np.array(sorted(codes)), b.reshape(values, 1, -1)
    place = b.cast(count_below(b, line, [keys], dtype), np.int32)  # [1, rows]
    nearest = b.pick(b.table(KEYS, padded([keys], np.inf), dtype), place, 1)
    code = b.pick(b.table("codes", padded([np.array([codes[key] for key in keys])], other)), place, 1)
    code = b.op("Where", b.op("Equal", nearest, line), code, b.constant(other))
    return b.reshape(b.op("Where", b.present(line, dtype), code, b.constant(gap)), -1, 1)


def _unless(b: Builder, values: str, dtype: FloatType, faults: str, why: str) -> str:
    """`values`, or the run stops if one of `faults`, [rows, 1], is not 0. Runtimes quote the node's name.

    This is the one operator that ONNX requires to fail, and it is on the CPU whatever runs the rest.
    """
    ones = b.reshape(b.op("OneHotEncoder", faults, domain=walk.ML, cats_int64s=[0], zeros=0), 0, 1)
    b.nodes[-2].name = why
    return b.op("Mul", values, ones if dtype is np.float32 else b.cast(ones, dtype))


def _about(column: ColumnInput) -> str:
    """For whoever opens the file in a viewer."""
    feature = column.feature
    kind = "Text" if column.dtype == TEXT else "A number"
    gap = repr(column.gap) if column.dtype == TEXT else "NaN"
    about = f"{kind}, never missing." if feature.required else f"{kind}, or {gap} for a missing value."
    if feature.numbers:
        return f"{about} One of {listed(feature.numbers, number)}."
    if not feature.categories:
        return about
    fate = {Unseen.REFUSED: "stops the run", Unseen.MISSING: "counts as missing", Unseen.OTHER: "is allowed"}
    return f"{about} Categories: {listed([*map(str, feature.categories)])}. Any other {fate[feature.unseen]}."
