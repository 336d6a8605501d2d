"""Predictions from a model as it is, source or converted, by one of three engines."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds, Model
from tensorwood.runtime.devices import CPU, choose
from tensorwood.runtime.placement import Placement

ENGINES = ("auto", "onnxruntime", "numpy", "library")

Placed = Callable[[Placement], None]
"""Unless the CPU was asked for, it is told once where the nodes really ran."""
Score = Callable[[Feeds, int, Progress], dict[str, Array]]
"""The outputs by name, for rows that come after so many others of their table."""


def predict(
    model: Model,
    feeds: Feeds,
    *,
    engine: str = "auto",
    device: str = "cpu",
    placed: Placed | None = None,
    progress: Progress = silent,
) -> dict[str, Array]:
    """The outputs by name."""
    with scorer(model, engine, device, placed, progress) as score:
        return score(feeds, 0, progress)


def check_engine(model: Model, engine: str, device: str) -> None:
    if engine not in ENGINES:
        raise TensorwoodError(f"There is no engine {engine!r}. Choose from {', '.join(ENGINES)}.")
    if not model.drop_in and (engine == "onnxruntime" or device not in ("auto", "cpu")):
        raise TensorwoodError(
            f"Only an ONNX file runs in onnxruntime or on a device, and this is from {model.format.value}. "
            "Convert it, and predict with the converted file."
        )
    if engine in ("numpy", "library") and device not in ("auto", "cpu"):
        raise TensorwoodError(f"The engine {engine} runs only on the CPU. For {device}, choose onnxruntime.")


def scorer(
    model: Model, engine: str, device: str, placed: Placed | None, progress: Progress
) -> AbstractContextManager[Score]:
    """Keeps the engine loaded for any number of batches."""
    check_engine(model, engine, device)
    if model.drop_in and engine in ("auto", "onnxruntime"):
        return _by_onnxruntime(model, device, placed, progress)
    if engine == "library":
        return _by_library(model, progress)
    from tensorwood.runtime.interpreter import interpret

    return nullcontext(lambda feeds, _, progress: interpret(model, feeds, progress))


@contextmanager
def _by_onnxruntime(model: Model, device: str, placed: Placed | None, progress: Progress) -> Iterator[Score]:
    from tensorwood.runtime.crosscheck import refuse_differences
    from tensorwood.runtime.scorer import onnx_source
    from tensorwood.runtime.session import Session

    # The tree operators abort the whole process on some files.
    isolated, source, chosen = bool(model.ensembles), onnx_source(model), choose(device)
    share, sizes = 0.5 if chosen.departures else 1, dict[str, float]()

    def score(feeds: Feeds, before: int, progress: Progress) -> dict[str, Array]:
        nonlocal placed
        outputs = session.run(feeds, progress=span(progress, 0, share))
        if placed and device != "cpu":
            placed(session.placement(feeds))
            placed = None
        for check in checks:
            expected = check.run(feeds, progress=span(progress, share, 1))
            refuse_differences(outputs, expected, chosen, before, sizes)
        return outputs

    with ExitStack() as held:
        # Nothing in a file says whether it relies on what the device does differently, so the CPU runs too.
        session, *checks = (
            held.enter_context(Session(source, each, isolated=isolated, progress=span(progress, 0, 0)))
            for each in ((chosen, CPU) if chosen.departures else (chosen,))
        )
        yield score


@contextmanager
def _by_library(model: Model, progress: Progress) -> Iterator[Score]:
    from tensorwood.runtime.references.library import LibraryPredictor

    def score(feeds: Feeds, before: int, progress: Progress) -> dict[str, Array]:
        if not (accepted := library.accepts(feeds)).all():
            raise DataError(
                f"{library.name} refuses rows with a missing or infinite value, first row "
                f"{before + accepted.argmin() + 1:,} of the data. Correct them, or choose the engine numpy."
            )
        return library.predict(feeds, progress)

    with LibraryPredictor(model, progress=progress) as library:
        yield score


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
