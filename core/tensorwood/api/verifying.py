"""`verify`."""

import os
from pathlib import Path

from tensorwood.api.models import model_of
from tensorwood.api.tables import Data, rows_of
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent, span
from tensorwood.conversion.build import Conversion
from tensorwood.data.options import TableOptions
from tensorwood.formats.options import AS_SAVED
from tensorwood.formats.recorded import load_as_converted
from tensorwood.model.model import Model
from tensorwood.verification import verify as verifying
from tensorwood.verification.compare.column import column_names
from tensorwood.verification.report.record import Report


def verify(
    model: Model | StrPath,
    converted: Conversion | StrPath,
    data: Data | None = None,
    *,
    device: str = "auto",
    reference_column: str | None = None,
    cutoff: float | None = None,
    exhaustive: bool = False,
    write_test_data: StrPath | None = None,
    outputs_from: StrPath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Check `converted` against the model's own library, on rows made from the model and on `data`.

    A difference is not an error: read `Report.equivalent` and `Report.verdict`. The options are those of
    `tensorwood verify`. A `model` that is a path is opened with the options that `converted` records.
    """
    if isinstance(model, str | os.PathLike):
        graph = converted.graph if isinstance(converted, Conversion) else Path(converted)
        model, _ = load_as_converted(model, graph, AS_SAVED)
    model, progress = model_of(model), progress or silent
    reading = TableOptions(encoding, separator, keep_empty_rows)
    aside = column_names(reference_column) if reference_column else []
    return verifying.verify(
        model,
        converted,
        rows=None if data is None else rows_of(data, model, reading, span(progress, 0, 0.1), aside),
        device=device,
        reference_column=reference_column,
        cutoff=cutoff,
        exhaustive=exhaustive,
        write_test_data=write_test_data,
        outputs_from=outputs_from,
        progress=span(progress, 0.1, 1),
    )
