"""The coding inside a file that takes each raw column by itself.

Rows made from the trees meet only some categories, and those only where a split tells them apart. So the file
is also given every cell that it or its metadata lists, and the matrix that it makes of them is read off.
`names.py` holds that metadata against the model.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import onnx
from onnx import numpy_helper

from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood.graph.column_front import KEYS, matrix_name
from tensorwood.graph.column_inputs import REFUSED, ColumnFeeder, ColumnInput
from tensorwood.host import walk
from tensorwood.model.arrays import Array
from tensorwood.model.cityhash import category_hash
from tensorwood.model.columns import TEXT, Feeds, some_rows
from tensorwood.model.model import PREDICTION, PROBABILITIES
from tensorwood.model.phrases import number, quoted
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.reasons import reason
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.causes import Cause, Problem

_MOST_REFUSALS = 400
"""Each takes a run of its own."""
_MOST_CELLS = 1 << 22

Cell = str | float


class _QuietSession(Session):
    """Its runs fail on purpose, so they are kept out of the log."""

    def _refusal(self, task: str, error: Exception) -> TensorwoodError:
        return ModelError(f"onnxruntime could not {task}: {reason(error)}.")


def raw_columns(feeder: ColumnFeeder, rows: Array, cells: Mapping[int, Array | None]) -> Feeds:
    """The feeds for coded `rows`, with the `cells` that the model's library is given where there are any."""
    feeds = feeder(rows)
    for at, column in enumerate(feeder.columns):
        if column.feature.is_categorical and (values := cells.get(at)) is not None:
            # Bytes stand in for a category whose name only the file knows.
            kinds = str | int | float if column.dtype == TEXT else int | float
            given = np.array([isinstance(each, kinds) for each in values.tolist()], bool)
            spell = str if column.dtype == TEXT else float
            feeds[column.name][given, 0] = [*map(spell, values[given].tolist())]
    return feeds


def coding_problems(graph: onnx.ModelProto, feeder: ColumnFeeder, progress: Progress) -> Iterator[Problem]:
    """At most one for each column. Text is coded on the CPU whatever runs the rest."""
    yield from filter(None, map(_wrong_hash, feeder.columns))
    if (matrix := matrix_name(graph)) is None:
        return
    tapped = onnx.ModelProto()
    tapped.CopyFrom(graph)
    tapped.graph.output.add(name=matrix)
    expected = [_expected(column, _listed(graph, at, column)) for at, column in enumerate(feeder.columns)]
    taken = [{cell: code for cell, code in each.items() if code is not None} for each in expected]
    count = max(map(len, taken))
    feeds = {
        column.name: np.resize(np.array([*cells], _array_type(column)), (count, 1))
        for column, cells in zip(feeder.columns, taken, strict=True)
    }
    try:
        with _QuietSession(tapped, CPU, progress=progress) as session:
            step = max(1, _MOST_CELLS // len(feeder.columns))
            parts = (some_rows(feeds, slice(start, start + step)) for start in range(0, count, step))
            found = np.concatenate([session.run(part, [matrix], progress)[matrix] for part in parts])
            if found.shape != (count, len(taken)):
                raise ModelError("They do not become one row of numbers.")
            yield from filter(None, map(_wrong_code, feeder.columns, taken, found.T))
            yield from _not_refused(session, feeder, some_rows(feeds, slice(1)), expected, progress)
    except ModelError as error:
        yield Problem(f"The converted graph fails on cells that the model takes. {error}")


def _array_type(column: ColumnInput) -> str:
    return "object" if column.dtype == TEXT else column.dtype


def _expected(column: ColumnInput, listed: Iterator[Cell]) -> dict[Cell, float | None]:
    """What each cell must become; None if the model refuses it."""
    feature = column.feature
    if not feature.is_categorical:
        dtype = np.dtype(column.dtype).type
        # Some number of its own, with all the digits of its type.
        own = [float(dtype(each)) for each in feature.numbers or [category_hash(column.name) / 7e8]]
        others = [float(np.nextafter(dtype(max(own)), dtype(np.inf)))] if feature.numbers else []
        cells: dict[Cell, float | None] = {each: each for each in own}
        return cells | dict.fromkeys(others) | {np.nan: None if feature.required else np.nan}
    codes = dict.fromkeys(listed, column.other_code) | column.codes
    codes |= {column.stranger: column.other_code, column.gap: column.gap_code}
    return {cell: None if code == REFUSED else code for cell, code in codes.items()}


def _listed(graph: onnx.ModelProto, at: int, column: ColumnInput) -> Iterator[Cell]:
    """The cells that the graph's own tables may hold for it."""
    if column.dtype == TEXT:
        for node in graph.graph.node:
            if column.name in node.input:
                yield from (key.decode(errors="replace") for key in walk.attribute(node, "keys_strings", ()))
        return
    for table in graph.graph.initializer:
        if table.name.endswith(f"/{at}/{KEYS}"):
            with np.errstate(over="ignore"):
                keys = numpy_helper.to_array(table).astype(column.dtype)
            yield from keys[~np.isnan(keys)].tolist()


def _wrong_hash(column: ColumnInput) -> Problem | None:
    if (hashes := column.feature.hashes) is None:
        return None
    names = [(str(name), code) for code, name in enumerate(column.feature.categories or ())]
    for text, code in [*names, *column.feature.aliases]:
        if hashes[code : code + 1] != (category_hash(text),):
            fault = f"takes {quoted(text)} in {quoted(column.name)} for a category with another hash"
            return Problem(f"The converted graph {fault}.", Cause.CATEGORY_NAMES)
    return None


def _wrong_code(column: ColumnInput, codes: dict[Cell, float], found: Array) -> Problem | None:
    wanted, found = np.array([*codes.values()], found.dtype), found[: len(codes)]
    if not (wrong := np.flatnonzero((wanted != found) & ~(np.isnan(wanted) & np.isnan(found)))).size:
        return None
    cell, code = [*codes][wrong[0]], found[wrong[0]]
    meaning = _shown(code)
    if column.feature.is_categorical and not np.isnan(code):
        taken = column.cells(found[wrong[:1]]).tolist()[0]
        meaning = "an unseen category" if taken == column.stranger else _shown(taken)
    return Problem(
        f"The converted graph reads {_shown(cell)} in the column {quoted(column.name)} as {meaning}.",
        Cause.CATEGORY_NAMES if column.feature.is_categorical else Cause.PREPROCESSING,
    )


def _not_refused(
    session: Session,
    feeder: ColumnFeeder,
    row: Feeds,
    expected: list[dict[Cell, float | None]],
    progress: Progress,
) -> Iterator[Problem]:
    refused = [
        (column, cell)
        for column, cells in zip(feeder.columns, expected, strict=True)
        for cell, code in cells.items()
        if code is None
    ]
    for column, cell in refused[:: len(refused) // _MOST_REFUSALS + 1]:
        try:
            outputs = session.run(
                row | {column.name: np.array([[cell]], _array_type(column))}, None, progress
            )
        except ModelError:
            continue
        # A portable graph cannot stop, and gives no score instead.
        if not all(np.isnan(outputs[name]).all() for name in (PREDICTION, PROBABILITIES) if name in outputs):
            yield Problem(
                f"The converted graph scores {_shown(cell)} in the column {quoted(column.name)}, "
                "which the model refuses.",
                Cause.CATEGORY_NAMES if column.feature.is_categorical else Cause.PREPROCESSING,
            )
            return


def _shown(cell: Cell) -> str:
    if isinstance(cell, str):
        return quoted(cell)
    return "a missing value" if np.isnan(cell) else number(float(cell), exact=True)
