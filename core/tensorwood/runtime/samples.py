"""Plausible rows for a model that comes with no data."""

from dataclasses import dataclass, field

import numpy as np
from onnx import NodeProto, TensorProto, numpy_helper

from tensorwood.graph import files
from tensorwood.host import walk
from tensorwood.model.arrays import Array, Floats, Ints, offsets, runs
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.model.model import FEATURES, Feeds, Input, Model

_HUGE = 1e30
_KEEP_VALUES = ("Cast", "Flatten", "Identity", "Imputer", "Reshape", "Squeeze", "Tokenizer", "Unsqueeze")
_CATEGORY_LISTS = (
    "cats_strings",
    "cats_int64s",
    "keys_strings",
    "keys_int64s",
    "classes_strings",
    "pool_strings",
)


@dataclass
class _Hints:
    """What the model tells of its columns, which are numbered through all its inputs."""

    forests: list[tuple[Forest, Ints]] = field(default_factory=list)
    """Each with the column that each of its features is, or NONE."""
    categories: dict[int, list[str | int]] = field(default_factory=dict)
    scales: dict[int, tuple[float, float]] = field(default_factory=dict)
    """Centre and spread, from a Scaler."""


def sample_feeds(model: Model, count: int, seed: int = 0) -> Feeds:
    """Finite rows, in each input's own type, that spread over the model's thresholds and categories.

    Where preprocessing hides a column's range, its values are a guess at several magnitudes.
    """
    rng = np.random.default_rng(seed)
    starts = offsets(np.array([max(1, len(given.features)) for given in model.inputs], int))
    columns = {given.name: np.arange(*starts[at : at + 2]) for at, given in enumerate(model.inputs)}
    hints = _hints(model, columns)
    rows = np.zeros((count, starts[-1]), np.float32, order="F")
    if model.host is not None:
        for column in range(rows.shape[1]):
            centre, spread = hints.scales.get(column) or (0, 10.0 ** rng.integers(-1, 3, count))
            rows[:, column] = np.clip(centre + spread * rng.normal(size=count), -_HUGE, _HUGE)
    _place_around_splits(rows, hints.forests, rng)
    rows[np.abs(rows) < np.finfo(np.float32).tiny] = 0  # A GPU would flush them.
    return {given.name: _typed(rows, given, columns[given.name], hints, rng) for given in model.inputs}


def _place_around_splits(rows: Floats, forests: list[tuple[Forest, Ints]], rng: np.random.Generator) -> None:
    """Thresholds lie where the training data did, so rows drawn between them take realistic paths."""
    if not forests:
        return
    landmarks = [_landmarks(*each) for each in forests]
    columns, values, exact = (np.concatenate(part) for part in zip(*landmarks, strict=True))
    order = np.lexsort((values, columns))
    columns, values, exact = columns[order], values[order], exact[order]
    for column, start, size in zip(*np.unique(columns, return_index=True, return_counts=True), strict=True):
        marks = values[start : start + size]
        if exact[start : start + size].any():
            rows[:, column] = rng.choice(np.append(marks, marks[-1] + 1), len(rows))
        else:
            margin = (marks[-1] - marks[0]) / 10 or abs(marks[0]) / 2 or 1
            knots = np.concatenate([[marks[0] - margin], marks, [marks[-1] + margin]])
            rows[:, column] = np.interp(rng.uniform(0, size + 1, len(rows)), np.arange(size + 2), knots)


def _landmarks(forest: Forest, column_of: Ints) -> tuple[Array, Array, Array]:
    """Each threshold and category: its column, its value, and whether a row must match it exactly."""
    splits = np.flatnonzero(~forest.is_leaf & (forest.feature < len(column_of)))
    by_set = forest.rule[splits] >= Rule.IN
    plain, sets = splits[~by_set], splits[by_set][:10_000]
    starts = forest.sets.start[forest.set_id[sets]]
    sizes = np.minimum(forest.sets.start[forest.set_id[sets] + 1] - starts, 100)
    columns = column_of[np.concatenate([forest.feature[plain], np.repeat(forest.feature[sets], sizes)])]
    values = np.concatenate([forest.threshold[plain], forest.sets.members[runs(starts, sizes)]])
    exact = np.concatenate([forest.rule[plain] >= Rule.EQ, np.ones(sizes.sum(), bool)])
    usable = (np.abs(values) < _HUGE) & (columns != NONE)
    return columns[usable], values[usable], exact[usable]


def _hints(model: Model, inputs: dict[str, Ints]) -> _Hints:
    """Follow the columns through the nodes that only move them, to the trees, encoders and scalers."""
    forests = iter(ensemble.forest for ensemble in model.ensembles)
    if model.host is None:
        return _Hints([(next(forests), inputs[FEATURES])])
    hints, held = _Hints(), dict(inputs)
    graph = files.parse(model.host).graph
    constants = {tensor.name: tensor for inner in walk.all_graphs(graph) for tensor in inner.initializer}
    for node in walk.all_nodes(graph.node):
        columns = held.get(node.input[0]) if node.input else None
        if walk.is_tree(node):
            forest = next(forests)
            hints.forests += [] if columns is None else [(forest, columns)]
        elif node.op_type == "Constant":
            constants[node.output[0]] = node.attribute[0].t
        elif columns is not None:
            _learn(hints, node, columns)
            if (moved := _moved(node, held, constants)) is not None:
                held[node.output[0]] = moved
    return hints


def _moved(node: NodeProto, held: dict[str, Ints], constants: dict[str, TensorProto]) -> Ints | None:
    """The columns in a node's output, if it passes its first input's values on."""
    columns = held[node.input[0]]
    if node.op_type in _KEEP_VALUES:
        return columns
    if node.op_type in ("Concat", "FeatureVectorizer"):
        # Past an input that is not followed, the places of the rest are unknown.
        known = next((at for at, name in enumerate(node.input) if name not in held), None)
        return np.concatenate([held[name] for name in node.input[:known]])
    picks = node.op_type == "ArrayFeatureExtractor" or (
        node.op_type == "Gather" and walk.attribute(node, "axis")
    )
    if picks and (tensor := constants.get(node.input[-1])) and tensor.data_type and not tensor.external_data:
        places = numpy_helper.to_array(tensor).ravel().astype(np.int64)
        return np.where((places >= 0) & (places < len(columns)), columns.take(places, mode="clip"), NONE)
    return None


def _learn(hints: _Hints, node: NodeProto, columns: Ints) -> None:
    if node.op_type == "Scaler":
        centres, scales = walk.attribute(node, "offset") or [0], walk.attribute(node, "scale") or [1]
        for at, column in enumerate(columns.tolist()):
            centre, scale = centres[at % len(centres)], scales[at % len(scales)]
            if abs(centre) < _HUGE and abs(scale) > 1 / _HUGE:
                hints.scales[column] = centre, 1 / scale
    elif listed := [each for name in _CATEGORY_LISTS for each in walk.attribute(node, name, [])]:
        known = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in listed]
        hints.categories = dict.fromkeys(columns.tolist(), known) | hints.categories


def _typed(numbers: Floats, given: Input, columns: Ints, hints: _Hints, rng: np.random.Generator) -> Array:
    """One input's columns, in its type and rank, with categories wherever it has them."""
    count, is_text = len(numbers), given.dtype == "str"
    rows: Array = numbers[:, columns[0] : columns[-1] + 1]
    if is_text:
        rows = rng.choice(np.array(["a", "b"], object), rows.shape)
    elif (dtype := np.dtype(given.dtype)).kind in "iu":
        rows = np.clip(np.rint(rows), max(np.iinfo(dtype).min, -(2**30)), min(np.iinfo(dtype).max, 2**30))
    elif dtype.kind == "b":
        rows = rng.random(rows.shape) < 0.5
    rows = np.ascontiguousarray(rows, object if is_text else given.dtype)
    for at, (column, feature) in enumerate(zip(columns.tolist(), given.features, strict=False)):
        named = feature.categories or ()
        choices = [*map(str, named)] if is_text else [*range(len(named))]
        choices = choices or [
            each for each in hints.categories.get(column, ()) if isinstance(each, str) == is_text
        ]
        if choices:
            rows[:, at] = rng.choice(np.array(choices, object if is_text else None), count)
    if given.shape is not None and len(given.shape) > 2:
        return rows.reshape(count, *(size or 1 for size in given.shape[1:]))
    return rows
