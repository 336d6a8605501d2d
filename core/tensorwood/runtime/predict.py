"""Predictions from a model as it is, source or converted, by one of three engines."""

import math
from collections.abc import Callable

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds, Model
from tensorwood.runtime.devices import CPU, choose
from tensorwood.runtime.placement import Placement

ENGINES = ("auto", "onnxruntime", "numpy", "library")


def predict(
    model: Model,
    feeds: Feeds,
    *,
    engine: str = "auto",
    device: str = "cpu",
    placed: Callable[[Placement], None] | None = None,
    progress: Progress = silent,
) -> dict[str, Array]:
    """The outputs by name. Unless the CPU was asked for, `placed` is told where the nodes really ran."""
    is_graph = model.drop_in
    if engine not in ENGINES:
        raise TensorwoodError(f"There is no engine {engine!r}. Choose from {', '.join(ENGINES)}.")
    if not is_graph and (engine == "onnxruntime" or device not in ("auto", "cpu")):
        raise TensorwoodError(
            f"Only an ONNX file runs in onnxruntime or on a device, and this is from {model.format.value}. "
            "Convert it, and predict with the converted file."
        )
    if is_graph and engine in ("auto", "onnxruntime"):
        return _by_onnxruntime(model, feeds, device, placed, progress)
    if device not in ("auto", "cpu"):
        raise TensorwoodError(f"The engine {engine} runs only on the CPU. For {device}, choose onnxruntime.")
    if engine == "library":
        return _by_library(model, feeds, progress)
    from tensorwood.runtime.interpreter import interpret

    return interpret(model, feeds, progress)


def _by_onnxruntime(
    model: Model, feeds: Feeds, device: str, placed: Callable[[Placement], None] | None, progress: Progress
) -> dict[str, Array]:
    from tensorwood.runtime.crosscheck import refuse_differences
    from tensorwood.runtime.scorer import onnx_source
    from tensorwood.runtime.session import Session

    # The tree operators abort the whole process on some files.
    isolated, source, chosen = bool(model.ensembles), onnx_source(model), choose(device)
    share = 0.5 if chosen.departures else 1
    with Session(source, chosen, isolated=isolated, progress=progress) as session:
        outputs = session.run(feeds, progress=span(progress, 0, share))
        if placed and device != "cpu":
            placed(session.placement(feeds))
    if chosen.departures:
        # Nothing in a file says whether it relies on what the device does differently.
        with Session(source, CPU, isolated=isolated, progress=span(progress, share, share)) as session:
            refuse_differences(outputs, session.run(feeds, progress=span(progress, share, 1)), chosen)
    return outputs


def _by_library(model: Model, feeds: Feeds, progress: Progress) -> dict[str, Array]:
    from tensorwood.runtime.references.library import LibraryPredictor

    with LibraryPredictor(model, progress=progress) as library:
        if not (accepted := library.accepts(feeds)).all():
            raise DataError(
                f"{library.name} refuses {(~accepted).sum():,} of the rows for a missing or infinite value, "
                f"first row {accepted.argmin() + 1:,} of the data. Correct them, or choose the engine numpy."
            )
        return library.predict(feeds, progress)


def as_columns(model: Model, outputs: dict[str, Array], rows: int) -> dict[str, Array]:
    """Each column of each output, [rows]: `probabilities_setosa` where names are known, else `scores[0]`."""
    columns = {}
    for name, values in outputs.items():
        if values.shape[:1] != (rows,):
            raise TensorwoodError(
                f"The output {name!r} has the shape {values.shape} for {rows:,} rows, so it does not fit "
                "a table. Use tensorwood.predict from Python."
            )
        grid = values.reshape(rows, math.prod(values.shape[1:]))
        known = model.combining.columns.get(name, ())
        for at in range(grid.shape[1]):
            suffix = (
                f"_{known[at]}" if len(set(map(str, known))) == grid.shape[1] == len(known) else f"[{at}]"
            )
            columns[name + suffix * (grid.shape[1] > 1)] = grid[:, at]
    return columns
