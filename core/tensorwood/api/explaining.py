"""`explain`."""

import warnings

from tensorwood.analysis.reasons import Explainer, Reasons
from tensorwood.api.models import Source, model_of
from tensorwood.api.tables import Data, rows_of
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.options import TableOptions
from tensorwood.formats.offset import lacks_offset
from tensorwood.model.model import Model


def explain(
    model: Source,
    data: Data,
    *,
    background: Data | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> Reasons:
    """Each row's exact path-dependent SHAP values, by raw column and in the units of the margins.

    Node weights are the file's. With `background` they are counted from that table instead. Where the file
    has none, as in ONNX, and there is no `background`, they are counted from `data`, and a warning says so.
    """
    progress, reading = progress or silent, TableOptions(encoding, separator, keep_empty_rows)
    is_path = not isinstance(model, Model)
    model = model_of(model)
    rows = rows_of(data, model, reading, span(progress, 0, 0.05))
    table = rows if background is None else rows_of(background, model, reading, span(progress, 0.05, 0.1))
    explainer = Explainer(model, table.feeds, span(progress, 0.1, 0.2), recount=background is not None)
    for warning in lacks_offset(model) if is_path else ():
        warnings.warn(warning, stacklevel=2)
    if explainer.counted and background is None:
        warnings.warn(f"{explainer.weights_note} To use others, give background=.", stacklevel=2)
    return explainer.reasons(rows.feeds, span(progress, 0.2, 1))
