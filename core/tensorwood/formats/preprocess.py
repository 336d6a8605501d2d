"""A scaler or encoder from a file of its own, put in front of a model."""

import hashlib
import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import bundles
from tensorwood.formats.compose import Scores
from tensorwood.formats.pickles.read import read_saved
from tensorwood.formats.recognise import Kind, recognise
from tensorwood.formats.sklearn.dispatch import final_estimator, read_model
from tensorwood.formats.sklearn.preprocessing.front import Front
from tensorwood.formats.sklearn.preprocessing.handover import sources_of
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns, walked_twice
from tensorwood.formats.sklearn.preprocessing.walk import input_count, input_names
from tensorwood.model.model import Model, SavedPreprocessing
from tensorwood.model.phrases import listed
from tensorwood.model.unfolded import Booster

_MOST_GLANCED_BYTES = 1 << 22
"""A larger file is taken for a model without being read."""


def is_preprocessing(path: Path) -> bool:
    """Whether the file holds preprocessing and no model. It never raises."""
    with suppress(OSError, ModelError):
        if path.stat().st_size <= _MOST_GLANCED_BYTES:
            values = [part.value for part in bundles.parts_of(read_saved(_content(path)))]
            return any(map(bundles.prepares_rows, values)) and not any(map(bundles.is_model, values))
    return False


def with_preprocessing(model: Model, path: Path, all_trees: bool) -> Model:
    if model.drop_in:
        raise ModelError(
            "A converted ONNX model keeps the inputs of its source, so nothing can be put in front of one. "
            "Open the file of the library that trained it, or leave out --preprocess."
        )
    try:
        content = _content(path)
        parts = bundles.parts_of(read_saved(content))
        front, unused = _front(parts, model)
        made = _in_front_of_record(front, model, all_trees) if model.composed else _in_front_of(front, model)
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot open {path}: {getattr(error, 'strerror', None) or error}.") from error
    except ModelError as error:
        raise ModelError(f"{path.name} cannot be put in front of the model. {error}") from error
    digest = hashlib.sha256(content).hexdigest()
    notes = [f"{path.name} also holds {listed(unused)}, which is not applied."] if unused else []
    return replace(
        made,
        facts=made.facts | {"Preprocessing from": path.name},
        warnings=tuple(dict.fromkeys([*model.warnings, *made.warnings, *notes])),
        preprocess=SavedPreprocessing(path.absolute(), digest),
        trees_only=model.trees_only,
        category_columns=model.category_columns,
        trusted=model.trusted,
        path=model.path,
        sha256=model.sha256,
    )


def _content(path: Path) -> bytes:
    if not path.is_file():
        raise ModelError("There is no such file.")
    limits.FILE_BYTES.check(path.stat().st_size)
    content = path.read_bytes()
    if recognise(io.BytesIO(content)) not in (Kind.PICKLE, Kind.SKOPS):
        raise ModelError(
            'It is no pickle, joblib or skops file, as joblib.dump(scaler, "scaler.joblib") writes.'
        )
    return content


def _front(parts: list[bundles.BundlePart], model: Model) -> tuple[Front, list[bundles.BundlePart]]:
    """An encoder of one column is known by its key. One whose key is no column's may be the target's."""
    names = {(column.feature.name or "").replace(" ", "_") for column in model.columns}
    steps = [part for part in parts if bundles.prepares_rows(part.value)]
    whole = [part for part in steps if part.value.name != "LabelEncoder"]
    names.update(name.replace(" ", "_") for part in whole for name in input_names(part.value) or () if name)
    keyed = [
        part
        for part in steps
        if part.keys and str(part.keys[-1]).replace(" ", "_") in names and input_count(part.value) == 1
    ]
    whole = [part for part in whole if all(part is not each for each in keyed)]
    if len(whole) > 1:
        raise ModelError(
            f"It holds {listed(whole)}, and does not say in which order they apply, or to which columns. "
            "Save them as one fitted Pipeline or ColumnTransformer."
        )
    if not whole and not keyed:
        raise ModelError(
            "It holds no scaler, encoder or ColumnTransformer for the model's columns. A LabelEncoder does "
            "not know its column, so save those in a dict by column name."
        )
    encoders = {str(part.keys[-1]): part.value for part in keyed}
    unused = [part for part in steps if all(part is not each for each in (*whole, *keyed))]
    return Front(whole[0].value if whole else None, encoders), unused


def _in_front_of_record(front: Front, model: Model, all_trees: bool) -> Model:
    record = bundles.saved_model(model.content).value
    return read_model(final_estimator(record) if model.trees_only else record, all_trees, front=front)


def _in_front_of(front: Front, model: Model) -> Model:
    (ensemble,), names = model.ensembles, [column.feature.name for column in model.columns]

    def walk(raw: RawColumns) -> Scores:
        sources, booster = sources_of(model, front.applied(raw, names), raw)
        return raw.composer.add_forest(
            ensemble.forest, sources, ensemble.name, ensemble.output_names, booster or Booster(model)
        )

    raw, result = walked_twice(front.raw_names(names), walk)
    kept = {name: getattr(model, name) for name in ("library_version", "facts", "rounds")}
    return raw.composer.finish(result, model.format, warnings=raw.warnings, **kept, **raw.details)
