"""The model in a pickle, joblib or skops file."""

import dataclasses

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats.pickles.read import read_saved
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.boosters import is_booster, read_booster
from tensorwood.formats.sklearn.read import is_tree_model, read_estimator
from tensorwood.model.model import Format, Model


def read(content: bytes, all_trees: bool = False, progress: Progress = silent) -> Model:
    model = _read(read_saved(content), all_trees, progress)
    return dataclasses.replace(model, content=content) if model.format is Format.SKLEARN else model


def _read(found: object, all_trees: bool, progress: Progress) -> Model:
    if isinstance(found, Record):
        if found.library == "sklearn" and found.name.endswith("SearchCV"):
            return _read(found.record("best_estimator_"), all_trees, progress)
        if is_booster(found):
            return read_booster(found, all_trees, progress)
        if is_tree_model(found):
            return read_estimator(found)
    raise ModelError(f"The file holds {described(found)}, which is no tree model that Tensorwood reads.")
