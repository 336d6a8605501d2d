"""Plausible rows for a model that comes with no data."""

import numpy as np

from tensorwood.model.arrays import Array, Floats, runs
from tensorwood.model.forest import Forest, Rule
from tensorwood.model.model import Feeds, Format, Input, Model

_HUGE = 1e30
_HOST_STRINGS = ("cats_strings", "keys_strings", "classes_strings", "pool_strings", "string_vocabulary")
_KEEP_VALUES = ("Cast", "Flatten", "Identity", "Imputer", "Reshape")
_HOST_INTEGERS = ("cats_int64s", "keys_int64s")


def sample_feeds(model: Model, count: int, seed: int = 0) -> Feeds:
    """Finite rows that spread over the model's thresholds and categories, in each input's own type.

    Behind preprocessing the thresholds say nothing sure about the inputs, so the spread is only a guess.
    """
    rng = np.random.default_rng(seed)
    feeds = {}
    for source in model.inputs:
        direct = [ensemble.forest for ensemble in model.ensembles if ensemble.direct_input == source.name]
        if direct:
            rows = _around_splits(direct, len(source.features), count, rng)
            for column, feature in enumerate(source.features):
                if feature.categories:
                    rows[:, column] = rng.integers(0, len(feature.categories), count)
        else:
            rows = _guessed(model, source, count, rng)
        feeds[source.name] = _typed(rows, source)
    return feeds


def _around_splits(forests: list[Forest], width: int, count: int, rng: np.random.Generator) -> Floats:
    """Thresholds lie where the training data did, so rows drawn between them take realistic paths."""
    features, values, exact = (np.concatenate(part) for part in zip(*map(_landmarks, forests), strict=True))
    order = np.lexsort((values, features))
    features, values, exact = features[order], values[order], exact[order]
    rows = np.zeros((count, max(width, *(forest.n_features for forest in forests))), np.float32, order="F")
    used, starts, sizes = np.unique(features, return_index=True, return_counts=True)
    for column, start, size in zip(used, starts, sizes, strict=True):
        marks = values[start : start + size]
        if exact[start : start + size].any():
            rows[:, column] = rng.choice(np.append(marks, marks[-1] + 1), count)
        else:
            margin = (marks[-1] - marks[0]) / 10 or abs(marks[0]) / 2 or 1
            knots = np.concatenate([[marks[0] - margin], marks, [marks[-1] + margin]])
            rows[:, column] = np.interp(rng.uniform(0, size + 1, count), np.arange(size + 2), knots)
    rows[np.abs(rows) < np.finfo(np.float32).tiny] = 0  # A GPU would flush them.
    return rows


def _landmarks(forest: Forest) -> tuple[Array, Array, Array]:
    """Each threshold and category: its feature, its value, and whether a row must match it exactly."""
    splits = np.flatnonzero(~forest.is_leaf)
    by_set = forest.rule[splits] >= Rule.IN
    plain, sets = splits[~by_set], splits[by_set][:10_000]
    starts = forest.sets.start[forest.set_id[sets]]
    sizes = np.minimum(forest.sets.start[forest.set_id[sets] + 1] - starts, 100)
    features = np.concatenate([forest.feature[plain], np.repeat(forest.feature[sets], sizes)])
    values = np.concatenate([forest.threshold[plain], forest.sets.members[runs(starts, sizes)]])
    exact = np.concatenate([forest.rule[plain] >= Rule.EQ, np.ones(sizes.sum(), bool)])
    usable = np.abs(values) < _HUGE
    return features[usable], values[usable], exact[usable]


def _guessed(model: Model, source: Input, count: int, rng: np.random.Generator) -> Array:
    """Rows for an input that is preprocessed: the categories that its first readers know, or numbers."""
    shape = (count, max(1, len(source.features)))
    known, centre, spread = _hints(model, source)
    if source.dtype == "str":
        rows = rng.choice(np.array(known or ["a", "b"], object), shape)
    elif known:
        rows = rng.choice(np.array(known, np.float64), shape)
    elif spread is not None and {len(centre), len(spread)} <= {1, shape[1]}:
        rows = centre + spread * rng.normal(size=shape)
    else:
        rows = rng.normal(size=shape) * 10.0 ** rng.integers(-1, 3, shape)
        if np.dtype(source.dtype).kind != "f":
            rows = np.abs(rows)
    for column, feature in enumerate(source.features):
        if feature.categories and source.dtype == "str":
            rows[:, column] = rng.choice(np.array([str(name) for name in feature.categories], object), count)
    return rows


def _hints(model: Model, source: Input) -> tuple[list[str | int], Array, Array | None]:
    """From the host's nodes that read the input: its categories, or the centre and spread of a Scaler."""
    import onnx

    reached = {source.name}
    known: list[str | int] = []
    host = onnx.load_from_string(model.host) if model.format is Format.ONNX and model.host else None
    for node in host.graph.node if host else []:
        if not reached.intersection(node.input):
            continue
        attributes = {attribute.name: attribute for attribute in node.attribute}
        if source.dtype == "str":
            known += [
                text.decode(errors="replace")
                for name in _HOST_STRINGS
                if name in attributes
                for text in attributes[name].strings
            ]
        elif node.op_type == "Scaler" and {"offset", "scale"} <= attributes.keys():
            scale = np.array(attributes["scale"].floats)
            return (
                [],
                np.array(attributes["offset"].floats),
                1 / np.where(np.abs(scale) > 1 / _HUGE, scale, 1),
            )
        elif len(source.features) == 1:
            known += [code for name in _HOST_INTEGERS if name in attributes for code in attributes[name].ints]
        if node.op_type in _KEEP_VALUES or (source.dtype == "str" and not known):
            reached.update(node.output)
    return known, np.zeros(1), None


def _typed(rows: Array, source: Input) -> Array:
    if source.shape is not None and len(source.shape) > 2:
        rows = rows.reshape(len(rows), *(size or 1 for size in source.shape[1:]))
    if source.dtype == "str":
        return rows
    dtype = np.dtype(source.dtype)
    if dtype.kind in "iu":
        rows = np.clip(np.rint(rows), max(np.iinfo(dtype).min, -(2**30)), min(np.iinfo(dtype).max, 2**30))
    return np.ascontiguousarray(rows > 0.5 if dtype.kind == "b" else rows, dtype)
