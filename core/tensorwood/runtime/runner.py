"""One graph on one device, in this process: feeds in, arrays out, in chunks of rows."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent
from tensorwood.graph import files, metadata, walk
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds, Model
from tensorwood.runtime.devices import Device
from tensorwood.runtime.placement import Placement, read_profile
from tensorwood.runtime.providers import open_session
from tensorwood.runtime.rowwise import rows_are_independent
from tensorwood.runtime.timing import Timing, measure, memory_gauge

_MOST_ROWS = 1 << 17
"""Even when memory allows more, so that progress moves and Cancel is heard."""
_PROFILED_ROWS = 16


class Runner:
    """What a `Session` holds, here or in its child process. onnxruntime's errors pass through."""

    def __init__(self, source: bytes | Path, device: Device, threads: int | None) -> None:
        self._open = functools.partial(open_session, source, device.provider, threads)
        self._device = device
        self.memory = memory_gauge("onnxruntime")
        model = files.parse(source if isinstance(source, bytes) else source.read_bytes())
        files.external_data(model, None if isinstance(source, bytes) else source.parent)
        self._classes = [
            zipmap_classes(node) for node in walk.all_nodes(model.graph.node) if node.op_type == "ZipMap"
        ]
        self._independent = rows_are_independent(model.graph)
        self._chunk_rows = _chunk_rows(metadata.read(model), device)
        constants = {tensor.name for tensor in model.graph.initializer}
        self._inputs = {
            each.name: _Declared(each) for each in model.graph.input if each.name not in constants
        }
        self._outputs = [each.name for each in model.graph.output]
        del model  # Or the tables would be in memory once more while onnxruntime loads them.
        self._session = self._open()

    def run(
        self, feeds: Feeds, outputs: Sequence[str] | None = None, progress: Progress = silent
    ) -> dict[str, Array]:
        names = list(outputs or self._outputs)
        count, step, fixed = self._plan(feeds)
        if count == step or (count < step and not fixed):
            return dict(
                zip(names, self._score(names, self._batch(feeds, 0, step, fixed), fixed), strict=True)
            )
        results: dict[str, Array] = {}
        for start in range(0, max(1, count), step):
            if start % 256 < step:
                progress(start / max(1, count), "Scoring rows")
            parts = self._score(names, self._batch(feeds, start, step, fixed), fixed)
            for name, part in zip(names, parts, strict=True):
                if name not in results:
                    results[name] = np.empty((count, *part.shape[1:]), part.dtype)
                if len(part) != (step if fixed else min(step, count - start)):
                    raise DataError(
                        f"The model's output {name!r} does not have one row for each input row, "
                        f"so rows cannot be fed in batches. Give at most {step:,} rows."
                    )
                results[name][start : start + step] = part[: count - start]
        return results

    def placement(self, feeds: Feeds) -> Placement:
        count, step, fixed = self._plan(feeds)
        rows = step if fixed or count == step else min(step, _PROFILED_ROWS)
        with tempfile.TemporaryDirectory() as folder:
            profiled = self._open(Path(folder))
            profiled.run(None, self._batch(feeds, 0, rows, fixed))
            return read_profile(Path(profiled.end_profiling()), self._device)

    def time(self, feeds: Feeds, seconds: float, least: int, progress: Progress = silent) -> Timing:
        count, step, fixed = self._plan(feeds)
        batches = [self._batch(feeds, start, step, fixed) for start in range(0, count, step)]
        run: Callable[..., Any] = self._session.run

        def score() -> None:
            for batch in batches:
                run(None, batch)

        return measure(score, count, seconds, least, progress)

    def _plan(self, feeds: Feeds) -> tuple[int, int, bool]:
        """How many rows there are, how many go in one run, and whether a run must have just that many."""
        if absent := [name for name in self._inputs if name not in feeds]:
            raise DataError(f"No values were given for the model's input {absent[0]!r}.")
        fed = [(declared, feeds[name]) for name, declared in self._inputs.items() if feeds[name].ndim]
        counts = {len(values) for _, values in fed}
        if len(counts) != 1:
            longest = max(counts, default=1)
            return longest, longest, False  # The inputs share no axis of rows: one run, as they are.
        count = counts.pop()
        step = next((batch for declared, values in fed if (batch := declared.batch(values))), None)
        if step is None:
            return count, self._chunk_rows if self._independent else max(1, count), False
        if count % step and not self._independent:
            raise DataError(
                f"The model takes exactly {step:,} rows at a time, and its result for a row may depend on "
                f"the others, so {count:,} rows cannot be padded. Give a multiple of {step:,} rows."
            )
        return count, step, True

    def _batch(self, feeds: Feeds, start: int, rows: int, fixed: bool) -> Feeds:
        batch = {}
        for name, declared in self._inputs.items():
            values = declared.cast(feeds[name][start : start + rows] if feeds[name].ndim else feeds[name])
            if fixed and values.ndim and len(values) < rows:
                filler = values[-1:] if len(values) else declared.cast(np.zeros((1, *values.shape[1:]), int))
                values = np.concatenate([values, np.repeat(filler, rows - len(values), axis=0)])
            batch[name] = declared.shaped(values)
        return batch

    def _score(self, names: list[str], batch: Feeds, fixed: bool) -> list[Array]:
        parts = [
            self._as_array(part) if isinstance(part, list) else part
            for part in self._session.run(names, batch)
        ]
        # A graph that takes one bare row may also give bare rows.
        return [np.atleast_1d(part) for part in parts] if fixed else parts

    def _as_array(self, sequence: list[Any]) -> Array:
        """A ZipMap's dictionaries as [rows, classes], in the order in which the ZipMap lists its classes."""
        if not sequence:
            return np.zeros((0, len(self._classes[0]) if self._classes else 0), np.float32)
        if not isinstance(sequence[0], dict):
            return np.array(sequence)
        keys = list(sequence[0])
        order = next((classes for classes in self._classes if set(classes) == set(keys)), keys)
        values = np.array([list(row.values()) for row in sequence], np.float32)
        return values[:, [keys.index(key) for key in order]]


class _Declared:
    """What a graph says about one of its inputs."""

    def __init__(self, value: onnx.ValueInfoProto) -> None:
        tensor = value.type.tensor_type
        if not tensor.elem_type:
            raise DataError(f"The model's input {value.name!r} is not a tensor, so a table cannot feed it.")
        self._name = value.name
        self._dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        self._shape = (
            [max(0, dim.dim_value) for dim in tensor.shape.dim] if tensor.HasField("shape") else None
        )

    def batch(self, values: Array) -> int:
        """The number of rows that it must be given, or 0 for any."""
        return 1 if self._takes_bare_row(values) else self._shape[0] if self._shape else 0

    def shaped(self, values: Array) -> Array:
        if self._takes_bare_row(values):
            return values.reshape(values.shape[1:])
        return values[:, 0] if self._shape and len(self._shape) == 1 and values.ndim == 2 else values

    def cast(self, values: Array) -> Array:
        if self._dtype.kind == "O":
            return values if values.dtype.kind == "O" else values.astype(str).astype(object)
        with np.errstate(over="ignore", invalid="ignore"):
            cast = np.asarray(values, self._dtype, order="C")
        if self._dtype.kind in "iub" and values.dtype != self._dtype and (changed := cast != values).any():
            raise DataError(
                f"The model's input {self._name!r} takes {self._dtype.name} values, "
                f"and cannot hold {values[changed].flat[0]}."
            )
        return cast

    def _takes_bare_row(self, values: Array) -> bool:
        if self._shape is None or values.ndim != len(self._shape) + 1:
            return False
        return not (len(self._shape) == 1 and values.shape[1] == 1)  # That is a column.


def _chunk_rows(facts: metadata.Metadata | None, device: Device) -> int:
    if facts is None:
        return _MOST_ROWS
    fitting = max(1, device.working_bytes // max(1, facts.row_bytes))
    if facts.chunk_rows and facts.chunk_rows <= fitting:
        return max(_MOST_ROWS, 2 * facts.chunk_rows)  # The graph does its own chunking.
    return min(fitting, _MOST_ROWS)


def zipmap_classes(node: onnx.NodeProto) -> list[int] | list[str]:
    names = [text.decode(errors="replace") for text in walk.attribute(node, "classlabels_strings", [])]
    return names or walk.attribute(node, "classlabels_int64s", [])


def onnx_source(model: Model) -> bytes | Path:
    """An ONNX model as onnxruntime should load it: as it was read, unless it has data in other files."""
    if model.path is None or b"location" not in model.content:  # The key of every such reference.
        return model.content
    return model.path if files.external_data(files.parse(model.content), model.path.parent) else model.content
