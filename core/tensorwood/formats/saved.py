"""The model in a pickle, joblib or skops file."""

import dataclasses

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats import bundles
from tensorwood.formats.pickles.read import read_saved
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.dispatch import is_estimator, read_model
from tensorwood.model.model import Format, Model


def read(content: bytes, all_trees: bool = False, progress: Progress = silent) -> Model:
    parts = bundles.parts_of(read_saved(content))
    chosen = bundles.model_part(parts)
    model = _read(chosen.value, all_trees, progress)
    model = dataclasses.replace(model, warnings=(*bundles.notes(chosen, parts), *model.warnings))
    return dataclasses.replace(model, content=content) if model.format is Format.SKLEARN else model


def _read(found: object, all_trees: bool, progress: Progress) -> Model:
    if isinstance(found, Record) and is_estimator(found):
        return read_model(found, all_trees, progress)
    raise ModelError(f"The file holds {described(found)}, which is no tree model that Tensorwood reads.")
