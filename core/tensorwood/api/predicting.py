"""`predict`."""

import warnings

from tensorwood.api.models import Source, opened
from tensorwood.api.tables import Data, rows_of
from tensorwood.base.progress import Progress, silent, span
from tensorwood.conversion.build import Conversion
from tensorwood.data.options import TableOptions
from tensorwood.formats.offset import lacks_offset
from tensorwood.model.arrays import Array
from tensorwood.model.model import Model
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.rounding import Rounding
from tensorwood.serving.scoring import scoring


def predict(
    model: Source | Conversion,
    data: Data,
    *,
    engine: str = "auto",
    device: str = "cpu",
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> dict[str, Array]:
    """The outputs of a source or converted model by name, each with one row for each row of `data`.

    `engine` is "onnxruntime" (for ONNX), "numpy" (Tensorwood's interpreter), "library" (the one that wrote
    the model) or "auto". If a GPU was asked for and the CPU did any of the work, a warning says so.
    """
    progress = progress or silent

    def placed(placement: Placement) -> None:
        if device != "auto" and (placement.elsewhere or placement.device.software):
            warnings.warn(placement.summary, stacklevel=4)

    is_path = not isinstance(model, Model)
    with opened(model) as model:
        rows = rows_of(
            data, model, TableOptions(encoding, separator, keep_empty_rows), span(progress, 0, 0.3)
        )
        rounding = Rounding(model)
        feeds, progress = rounding.feeds(rows.feeds, rows.lines), span(progress, 0.3, 1)
        with scoring(model, feeds, len(rows), engine, device, placed, span(progress, 0, 0.1)) as score:
            outputs = score(feeds, 0, span(progress, 0.1, 1))
        # Whoever gives a path has no `Model.warnings` to look at.
        for warning in (*(lacks_offset(model) if is_path else ()), *rounding.warnings):
            warnings.warn(warning, stacklevel=2)
        return outputs
