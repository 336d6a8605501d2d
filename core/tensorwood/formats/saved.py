"""The model in a pickle, joblib or skops file."""

import dataclasses

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats import bundles, refusals
from tensorwood.formats.pickles.read import read_saved
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.dispatch import is_estimator, read_model
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import quoted


def read(content: bytes, all_trees: bool = False, progress: Progress = silent) -> Model:
    parts = bundles.parts_of(read_saved(content))
    chosen = bundles.model_part(parts)
    model = _read(chosen.value, all_trees, progress)
    model = dataclasses.replace(model, warnings=(*bundles.notes(chosen, parts), *model.warnings))
    return dataclasses.replace(model, content=content) if model.format is Format.SKLEARN else model


def _read(found: object, all_trees: bool, progress: Progress) -> Model:
    if isinstance(found, Record) and is_estimator(found):
        return read_model(found, all_trees, progress)
    raise ModelError(
        f"The file holds {described(found)}, which is no tree model that Tensorwood reads.{_why(found)}"
    )


def _why(found: object) -> str:
    if not isinstance(found, Record) or found.library in ("", "sklearn"):
        return ""
    why = " A subclass, or a class of your own, may predict in its own way."
    for name, value in found.fields.items():
        if isinstance(name, str) and bundles.is_model(value):
            return f"{why} If its {quoted(name)} is the whole model, save that with {refusals.PICKLE_EXPORT}"
    return why
