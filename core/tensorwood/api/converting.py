"""`convert`."""

import os
from pathlib import Path

from tensorwood.api.models import Source, model_of
from tensorwood.api.tables import Data, rows_of
from tensorwood.base.files import StrPath, refuse_overwrite
from tensorwood.base.progress import Progress, silent
from tensorwood.conversion import convert as converting
from tensorwood.conversion.build import Conversion
from tensorwood.conversion.options import ConversionOptions
from tensorwood.data.options import TableOptions
from tensorwood.model.hashed import with_names


def convert(
    model: Source,
    output: StrPath | None = None,
    *,
    strategy: str = "auto",
    target: str = "gpu",
    portable: bool = False,
    input_type: str = "auto",
    chunk_rows: int | None = None,
    leaf_ids: bool = False,
    tune: bool = False,
    device: str = "auto",
    batch: int = 2048,
    inputs: str = "features",
    data: Data | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> Conversion:
    """Convert to plain ONNX tensor operators, and save the result if there is an `output`.

    The options are those of `tensorwood convert`. With `tune`, the encodings are timed on `device` with
    `batch` rows, and the fastest is kept. `data` lends its names to CatBoost's categories, and with
    `inputs="columns"` must hold them all.
    """
    options = ConversionOptions(
        strategy, target, portable, input_type, chunk_rows, leaf_ids, tune, device, batch, inputs
    )
    model = model_of(model)
    if output is not None:
        table = Path(data) if isinstance(data, str | os.PathLike) else None
        refuse_overwrite(Path(output), [model.path, table])
    if data is not None:
        rows = rows_of(data, model, TableOptions(encoding, separator, keep_empty_rows), silent)
        model = with_names(model, rows.names, rows.cells)
    conversion = converting.convert(model, options, progress or silent)
    if output is not None:
        conversion.save(output)
    return conversion
