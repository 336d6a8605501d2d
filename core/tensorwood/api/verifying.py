"""`verify`."""

import os
from pathlib import Path

from onnx import ModelProto

from tensorwood.api.models import Source, source_of
from tensorwood.api.tables import Data, rows_of
from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent, span
from tensorwood.conversion.build import Conversion
from tensorwood.data.options import TableOptions
from tensorwood.graph import files
from tensorwood.verification import verify as verifying
from tensorwood.verification.compare.column import column_names
from tensorwood.verification.report.record import Report


def verify(
    model: Source,
    converted: Conversion | StrPath | ModelProto | bytes,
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
    `tensorwood verify`. A `model` not from `load` is opened with the options that `converted` records.
    """
    if not isinstance(converted, Conversion | str | os.PathLike):
        converted = _as_conversion(converted)
    model = source_of(model, converted.graph if isinstance(converted, Conversion) else Path(converted))
    progress = progress or silent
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


def _as_conversion(given: object) -> Conversion:
    graph = files.parse(bytes(given)) if isinstance(given, bytes | bytearray | memoryview) else given
    if not isinstance(graph, ModelProto):
        raise TensorwoodError(
            "What is verified is the result of tensorwood.convert, or an ONNX model as a path, bytes or an "
            f"onnx.ModelProto, not a {type(given).__name__}. Give the original model first."
        )
    # Refuses a graph whose tensors lie in other files.
    files.external_data(graph, None)
    return Conversion(graph, (), files.saved_size(graph))
