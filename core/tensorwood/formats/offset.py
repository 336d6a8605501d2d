"""Offsets: columns that training added to the margins, and that no library's file records.

They are XGBoost's `base_margin`, LightGBM's `init_score` and CatBoost's `baseline`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.model.columns import Column
from tensorwood.model.features import Feature
from tensorwood.model.head import Link
from tensorwood.model.lineage import Lineage
from tensorwood.model.model import FEATURES, Ensemble, Format, Model, raw_columns
from tensorwood.model.phrases import counted, listed, quoted
from tensorwood.model.steps import Step

_KEYWORDS = {Format.XGBOOST: "base_margin", Format.LIGHTGBM: "init_score", Format.CATBOOST: "baseline"}


def booster_of(model: Model) -> Model | None:
    """The model itself, or the end of its pipeline, if that is a booster whose scores are the outputs."""
    if len(model.ensembles) != 1 or model.drop_in or model.wrapper or model.combining.operators:
        return None
    unfolded = model.ensembles[0].unfolded
    if unfolded is None:
        return model if model.format in _KEYWORDS else None
    booster = unfolded.booster and unfolded.booster.model
    return booster if booster and unfolded.is_booster and not booster.host else None


def lacks_offset(model: Model) -> tuple[str, ...]:
    """The warning, if any, for a kind of model that is often trained with an exposure."""
    booster = booster_of(model)
    if not booster or model.offset or booster.survival or model.ensembles[0].forest.head.steps != (Link.EXP,):
        return ()
    return (
        "Poisson, gamma and Tweedie models are often trained with an offset such as log(exposure), and the "
        f"file does not say whether this one had a {_KEYWORDS[booster.format]}. If it had, every prediction "
        "is wrong without it: name its column with --offset COLUMN, or in the window under Data options.",
    )


def with_offset(model: Model, names: Sequence[str]) -> Model:
    """With these raw columns after its own, one for each margin. Without any, with a warning if due."""
    if not names or tuple(names) == model.offset:
        return replace(model, warnings=(*model.warnings, *lacks_offset(model)))
    _check(model, names)
    widened = _widened(model, tuple(Feature(name, required=True, offset=True) for name in names))
    return replace(widened, facts=model.facts | {"Offset": listed(names)})


def _check(model: Model, names: Sequence[str]) -> None:
    booster = booster_of(model)
    taken = [*(column.feature.name for column in model.columns), *names]
    if model.offset:
        fault = f"It was converted with the offset {listed(model.offset, quoted)}, so leave the flag out."
    elif model.drop_in:
        fault = "An ONNX graph keeps its inputs. Give the flag with the library's own file, and convert that."
    elif booster is None:
        fault = (
            "Only XGBoost, LightGBM and CatBoost are trained with an offset, alone or at the end of a "
            "pipeline. Leave it out."
        )
    elif booster.format is Format.LIGHTGBM and b"\naverage_output" in booster.content:
        fault = "LightGBM trains a random forest without init_score. Leave it out."
    elif len(names) != (count := model.ensembles[0].forest.n_outputs):
        wanted = "one column" if count == 1 else "a column for each, in order and separated by commas"
        fault = f"It has {counted(count, 'margin')}, so name {wanted}."
    elif not all(names):
        fault = "A column's name is empty."
    elif twice := [name for name in names if taken.count(name) > 1]:
        fault = (
            f"It would read the column {quoted(twice[0])} twice. Copy the column under another name, and "
            "give that."
        )
    else:
        return
    raise ModelError(f"--offset {listed(names, quoted)} does not fit this model. {fault}")


def _widened(model: Model, offsets: tuple[Feature, ...]) -> Model:
    (given,), count = model.inputs, len(model.columns)
    features = (*given.features, *offsets)
    inputs = (replace(given, shape=(None, len(features)), features=features),)
    ensemble = _ensemble(model, raw_columns(inputs, model.domains), offsets)
    host = model.host and _host(model, count, len(offsets))
    return replace(model, ensembles=(ensemble,), inputs=inputs, host=host)


def _ensemble(model: Model, raw: tuple[Column, ...], offsets: tuple[Feature, ...]) -> Ensemble:
    """The offsets go between the raw columns and the derived ones."""
    from tensorwood.formats.compose import reading

    (ensemble,), booster = model.ensembles, booster_of(model)
    assert booster is not None
    forest, count, extra = ensemble.forest, len(model.columns), len(offsets)
    moved = [at if at < count else at + extra for at in range(forest.n_features)]
    forest = replace(
        reading(forest, moved, forest.n_features + extra),
        offset=np.arange(count, count + extra),
        # XGBoost's offset takes the place of its base score. CatBoost's comes on top of its bias.
        base=np.zeros(extra) if booster.format is Format.XGBOOST else forest.base,
    )
    if lineage := ensemble.lineage:
        derived = {at + extra: each for at, each in lineage.derived.items()}
        sources = tuple(map(Step, range(forest.n_features)))
        lineage = Lineage(forest, (*raw, *lineage.columns[count:]), sources, derived)
    if (unfolded := ensemble.unfolded) and unfolded.booster:
        inner = _widened(booster, offsets)
        # The steps keep their numbering, so the offsets take numbers that it does not use.
        added = {-1 - at: count + at for at in range(extra)}
        unfolded = replace(
            unfolded,
            trained=inner.ensembles[0].forest,
            sources=(*unfolded.sources, *map(Step, added)),
            places={column: moved[at] for column, at in unfolded.places.items()} | added,
            booster=replace(unfolded.booster, model=inner),
        )
    features = (*ensemble.features[:count], *offsets, *ensemble.features[count:])
    return replace(ensemble, forest=forest, features=features, lineage=lineage, unfolded=unfolded)


def _host(model: Model, count: int, extra: int) -> bytes:
    """The host's own nodes go on reading the `count` columns that they were written for."""
    import onnx

    from tensorwood.encode.builder import Builder
    from tensorwood.graph.files import host_graph
    from tensorwood.host import walk

    host, b = host_graph(model), Builder("host/offset/")
    graph, width = host.graph, model.ensembles[0].forest.n_features
    graph.input[0].type.tensor_type.shape.dim[1].dim_value = count + extra
    widths = {(before := b.slice(FEATURES, 0, count, 1)): count}
    for node in graph.node:
        node.input[:] = [before if name == FEATURES else name for name in node.input]
        if walk.is_tree(node):
            widths[derived := b.slice(node.input[0], count, width, 1)] = width - count
            node.input[0] = b.concat([FEATURES, derived], axis=1)
            widths[node.input[0]] = width + extra
        b.nodes.append(node)
    del graph.node[:]
    graph.node.extend(b.nodes)
    graph.initializer.extend(b.initializers)
    graph.value_info.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, ["batch", size])
        for name, size in widths.items()
    )
    content: bytes = host.SerializeToString(deterministic=True)
    return content
