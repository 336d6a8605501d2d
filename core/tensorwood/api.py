"""The verbs of the command line, as functions. Import them from `tensorwood`.

A model is a path or what `load` returned. Data is a path, an array or SciPy sparse matrix [rows, features],
a data frame, or a dictionary of columns.
A refusal is a `TensorwoodError`; a doubt about the data is a `UserWarning`.
`progress`, where given, is called with the share done and the step's name; what it raises stops the work.
"""

import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from numpy.typing import ArrayLike

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath, refuse_overwrite
from tensorwood.base.progress import Progress, silent, span
from tensorwood.conversion import convert as converting
from tensorwood.conversion.build import Conversion
from tensorwood.conversion.options import ConversionOptions
from tensorwood.data.match import Rows, match
from tensorwood.data.options import TableOptions
from tensorwood.data.sparse import dense_rows, is_sparse
from tensorwood.data.table import read_table, table_of
from tensorwood.formats import load as loading
from tensorwood.formats.offset import lacks_offset
from tensorwood.formats.options import AS_SAVED, ModelOptions, missing_number, offset_names
from tensorwood.formats.recorded import load_as_converted
from tensorwood.formats.xgboost import write as writing
from tensorwood.model.arrays import Array
from tensorwood.model.builder import ModelBuilder as ModelBuilder
from tensorwood.model.hashed import with_names
from tensorwood.model.model import Model
from tensorwood.model.summary import Summary, summarise
from tensorwood.runtime import devices as hardware
from tensorwood.runtime import predict as predicting
from tensorwood.runtime.devices import Device
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.rounding import rounding_warnings
from tensorwood.speed import bench as timing
from tensorwood.speed.result import BATCHES, SECONDS, Benchmark
from tensorwood.verification import verify as verifying
from tensorwood.verification.compare.column import column_names
from tensorwood.verification.report.record import Report

Data: TypeAlias = StrPath | ArrayLike | Mapping[str, ArrayLike]


def load(
    path: StrPath,
    *,
    all_trees: bool = False,
    trust_pickle: bool = False,
    category_columns: Sequence[str] = (),
    preprocess: StrPath | None = None,
    trees_only: bool = False,
    offset: str | Sequence[str] | None = None,
    missing: float | None = None,
    progress: Progress | None = None,
) -> Model:
    """Open an ONNX, XGBoost, LightGBM, CatBoost or scikit-learn file, recognised by its content.

    The options are the flags of every command that takes a MODEL. `offset` names the column that was
    `base_margin`, `init_score` or `baseline` in training, or one for each class.
    """
    options = ModelOptions(
        all_trees,
        trust_pickle,
        tuple(category_columns),
        None if preprocess is None else Path(preprocess),
        trees_only,
        offset_names(offset),
        missing_number(missing),
    )
    return loading.load(path, options, progress or silent)


def inspect(model: Model | StrPath) -> Summary:
    """What the model holds: its inputs, its ensembles and their sizes."""
    return summarise(_model(model))


def convert(
    model: Model | StrPath,
    output: StrPath | None = None,
    *,
    strategy: str = "auto",
    target: str = "gpu",
    portable: bool = False,
    input_type: str = "float32",
    chunk_rows: int | None = None,
    leaf_ids: bool = False,
    tune: bool = False,
    device: str = "auto",
    batch: int = 2048,
    data: Data | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> Conversion:
    """Convert to plain ONNX tensor operators, and save the result if there is an `output`.

    The options are those of `tensorwood convert`. With `tune`, the encodings are timed on `device` with
    `batch` rows, and the fastest is kept. `data` lends its names to CatBoost's categories.
    """
    options = ConversionOptions(
        strategy, target, portable, input_type, chunk_rows, leaf_ids, tune, device, batch
    )
    model = _model(model)
    if output is not None:
        table = Path(data) if isinstance(data, str | os.PathLike) else None
        refuse_overwrite(Path(output), [model.path, table])
    if data is not None:
        rows = _rows(data, model, TableOptions(encoding, separator, keep_empty_rows), silent)
        model = with_names(model, rows.names)
    conversion = converting.convert(model, options, progress or silent)
    if output is not None:
        conversion.save(output)
    return conversion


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
    model, progress = _model(model), progress or silent
    reading = TableOptions(encoding, separator, keep_empty_rows)
    aside = column_names(reference_column) if reference_column else []
    return verifying.verify(
        model,
        converted,
        rows=None if data is None else _rows(data, model, reading, span(progress, 0, 0.1), aside),
        device=device,
        reference_column=reference_column,
        cutoff=cutoff,
        exhaustive=exhaustive,
        write_test_data=write_test_data,
        outputs_from=outputs_from,
        progress=span(progress, 0.1, 1),
    )


def predict(
    model: Model | Conversion | StrPath,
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
            warnings.warn(placement.summary, stacklevel=5)

    is_path = not isinstance(model, Model)
    with _opened(model) as model:
        rows = _rows(data, model, TableOptions(encoding, separator, keep_empty_rows), span(progress, 0, 0.3))
        outputs = predicting.predict(
            model, rows.feeds, engine=engine, device=device, placed=placed, progress=span(progress, 0.3, 1)
        )
        # Whoever gives a path has no `Model.warnings` to look at.
        for warning in (*(lacks_offset(model) if is_path else ()), *rounding_warnings(model, rows)):
            warnings.warn(warning, stacklevel=2)
        return outputs


def bench(
    model: Model | StrPath,
    data: Data | None = None,
    *,
    device: str = "auto",
    batches: Sequence[int] = BATCHES,
    strategies: Sequence[str] | None = None,
    threads: int | None = None,
    seconds: float = SECONDS,
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> Benchmark:
    """Time the original on the CPU against each encoding on `device`, for `seconds` at each batch size."""
    model, progress = _model(model), progress or silent
    reading = TableOptions(encoding, separator, keep_empty_rows)
    return timing.bench(
        model,
        device=device,
        batches=batches,
        strategies=strategies,
        feeds=None if data is None else _rows(data, model, reading, span(progress, 0, 0.1)).feeds,
        threads=threads,
        seconds=seconds,
        progress=span(progress, 0.1, 1),
    )


def devices() -> list[Device]:
    """CUDA, WebGPU and the CPU, each with whether it works here and, if not, what it needs."""
    return hardware.devices()


def export_xgboost(model: Model | StrPath, output: StrPath) -> tuple[str, ...]:
    """Save as JSON for XGBoost 3.2 and later, and return warnings about what that file cannot keep."""
    return writing.export_xgboost(_model(model), output)


def _model(model: Model | StrPath) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise TensorwoodError(
            f"A model is a file's path or the result of tensorwood.load, not a {type(model).__name__}. "
            "Save it with its library's save_model(), skops.io.dump() or onnx.save() first."
        )
    return load(model)


@contextmanager
def _opened(model: Model | Conversion | StrPath) -> Iterator[Model]:
    """A conversion goes by way of a file, the only form that a graph past 2 GB has."""
    if not isinstance(model, Conversion):
        yield _model(model)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "converted.onnx")
        model.save(path)
        yield load(path)


def _rows(
    data: Data, model: Model, reading: TableOptions, progress: Progress, aside: Sequence[str] = ()
) -> Rows:
    if is_sparse(data):
        data = dense_rows(data, model)
    table = read_table(data, options=reading) if isinstance(data, str | os.PathLike) else table_of(data)
    rows = match(table, model, aside=aside, progress=progress)
    for warning in rows.warnings:
        warnings.warn(warning, stacklevel=3)
    return rows
