"""The model in a pickle, joblib or skops file."""

import dataclasses

from tensorwood.base.errors import ModelError, PreprocessingError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats import bundles, refusals
from tensorwood.formats.options import AS_SAVED, ModelOptions
from tensorwood.formats.pickles.read import read_saved
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.dispatch import final_estimator, is_estimator, read_model, unwrapped
from tensorwood.formats.sklearn.preprocessing.walk import is_transformer
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import quoted

_OFFER = (
    "--trees-only opens the trees behind the preprocessing, which read the pipeline's transformed columns."
)
_ONLY_TREES = (
    "These are only the pipeline's trees, so raw data would be scored wrongly. Give them the output of "
    "pipeline[:-1].transform(X). If that is sparse and the trees are XGBoost's, give its zeros as missing."
)


def read(content: bytes, options: ModelOptions = AS_SAVED, progress: Progress = silent) -> Model:
    parts, front = bundles.parts_of(read_saved(content)), options.preprocess
    chosen = bundles.model_part(parts)
    model = _read(chosen.value, options.all_trees, progress, options.trees_only)
    beside = () if bundles.is_in_front(content, front) else bundles.notes(chosen, parts, front)
    said = (*([_ONLY_TREES] if model.trees_only else []), *beside, *model.warnings)
    model = dataclasses.replace(model, warnings=said)
    return dataclasses.replace(model, content=content) if model.format is Format.SKLEARN else model


def _read(found: object, all_trees: bool, progress: Progress, trees_only: bool) -> Model:
    if is_transformer(found):
        raise ModelError(
            f"The file holds {described(found)} that only prepares columns. Open the model that was trained "
            "on its output, and put this file in front with --preprocess FILE."
        )
    if not (isinstance(found, Record) and is_estimator(found)):
        raise ModelError(
            f"The file holds {described(found)}, which is no tree model that Tensorwood reads.{_why(found)}"
        )
    last = final_estimator(found)
    has_steps = last is not unwrapped(found)
    if not is_estimator(last):
        raise ModelError(
            f"The pipeline ends in {described(last)}, which is no tree model that Tensorwood reads."
        )
    try:
        model = read_model(last if trees_only else found, all_trees, progress)
    except PreprocessingError as error:
        if trees_only or not has_steps:
            raise ModelError(str(error)) from None
        raise PreprocessingError(f"{error} {_OFFER}") from None
    return dataclasses.replace(model, trees_only=trees_only and has_steps)


def _why(found: object) -> str:
    if not isinstance(found, Record) or found.library in ("", "sklearn", "numpy", "scipy", "pandas"):
        return ""
    why = " A subclass, or a class of your own, may predict in its own way."
    for name, value in found.fields.items():
        if isinstance(name, str) and bundles.is_model(value):
            return f"{why} If its {quoted(name)} is the whole model, save that with {refusals.PICKLE_EXPORT}"
    return why
