"""Fitting any number of rows to what a graph takes: casts, chunks, padding, and the results joined again."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent
from tensorwood.encode.plan import MANY_ROWS
from tensorwood.graph import metadata
from tensorwood.graph.column_inputs import ColumnFeeder
from tensorwood.host import walk
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.arrays import Array
from tensorwood.model.model import FEATURES, Feeds
from tensorwood.runtime.devices import CPU, Device

_MOST_ROWS = 1 << 17
"""Even when memory allows more, so that progress moves and Cancel is heard."""
_FEW_ROWS = 16
_NEED_A_ROW = ("FeatureVectorizer", "Tokenizer")
"""Given no rows, the first aborts onnxruntime's process and the second fails."""

Call = Callable[[list[str], Feeds], Sequence[Any]]
"""Runs one batch, as `Backend.run` does."""


class Batcher:
    """Rows are split into chunks, or padded to a fixed batch, only where that cannot change the result."""

    def __init__(self, model: onnx.ModelProto, device: Device = CPU) -> None:
        graph = model.graph
        self.outputs = [each.name for each in graph.output]
        self._classes = [
            walk.zipmap_classes(node) for node in walk.all_nodes(graph.node) if node.op_type == "ZipMap"
        ]
        self._needs_a_row = any(node.op_type in _NEED_A_ROW for node in walk.all_nodes(graph.node))
        self._independent = rows_are_independent(graph)
        self._chunk_rows = chunk_rows(record := metadata.read(model), device)
        self._feeder = record and ColumnFeeder.of(model, record)
        constants = {tensor.name for tensor in graph.initializer}
        self._inputs = {each.name: _Declared(each) for each in graph.input if each.name not in constants}
        is_plain = all(each.takes_any_matrix for each in self._inputs.values())
        self._few_rows = min(_FEW_ROWS, self._chunk_rows) if is_plain else 0

    def batches(self, feeds: Feeds) -> Iterator[tuple[int, int, Feeds]]:
        """Each batch, after its first row's number and how many of its rows are real. At least one."""
        count, step, fixed = self._plan(feeds := self._own(feeds))
        for start in range(0, max(1, count), max(1, step)):
            yield start, min(step, count - start), self._batch(feeds, start, step, fixed)

    def sample(self, feeds: Feeds, rows: int) -> Feeds:
        """A first batch, of at most that many rows where it may be cut short."""
        _, step, fixed = self._plan(feeds := self._own(feeds))
        return self._batch(feeds, 0, step if fixed or not self._independent else min(step, rows), fixed)

    def run(
        self,
        call: Call,
        feeds: Feeds,
        outputs: Sequence[str] | None = None,
        progress: Progress = silent,
    ) -> dict[str, Array]:
        """The outputs for all the rows. A ZipMap comes back as [rows, classes]."""
        names = list(outputs or self.outputs)
        if few := self._few(feeds):
            return {
                name: self._as_array(result) if isinstance(result, list) else np.asarray(result)
                for name, result in zip(names, call(names, few), strict=True)
            }
        count, step, fixed = self._plan(feeds := self._own(feeds))
        results: dict[str, Array] = {}
        for start, real, batch in self.batches(feeds):
            if step < count and (not fixed or start % 256 < step):  # A fixed batch may be a single row.
                progress(start / count, "Scoring rows")
            for name, result in zip(names, call(names, batch), strict=True):
                part = self._as_array(result) if isinstance(result, list) else np.asarray(result)
                if fixed and step == 1 and part.shape[:1] != (1,):
                    part = part[None]  # A graph that takes one bare row may also give one.
                if real == count and (real == step or not fixed):
                    results[name] = part
                    continue
                if part.shape[:1] != (step if fixed else real,):
                    raise DataError(
                        f"The model's output {name!r} does not have one row for each input row, "
                        f"so rows cannot be fed in batches. Give {step:,} rows at a time."
                    )
                if name not in results:
                    kind = object if part.dtype.kind == "U" else part.dtype
                    results[name] = np.empty((count, *part.shape[1:]), kind)
                results[name][start : start + real] = part[:real]
        return results

    def _few(self, feeds: Feeds) -> Feeds | None:
        """A few rows as one batch, where they need no plan. For one row, that takes as long as the graph."""
        if self._feeder and len(feeds) == 1 and (rows := feeds.get(FEATURES)) is not None:
            fits = rows.dtype == np.float64 and rows.shape[1:] == (len(self._feeder.columns),)
            return self._feeder.few(rows) if fits and 0 < len(rows) <= self._few_rows else None
        batch = {}
        for name, declared in self._inputs.items():
            values = feeds.get(name)
            if values is None or values.ndim != 2 or not 0 < len(values) <= self._few_rows:
                return None
            batch[name] = declared.cast(values)
        return batch

    def _own(self, feeds: Feeds) -> Feeds:
        """A conversion that takes each column by itself may be given its source's matrix."""
        is_matrix = feeds.keys() == {FEATURES} != self._inputs.keys()
        return self._feeder(feeds[FEATURES]) if self._feeder and is_matrix else feeds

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
        if step is None and not count and self._needs_a_row:
            step = 1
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

    def _as_array(self, sequence: list[Any]) -> Array:
        """A ZipMap's dictionaries as [rows, classes], in the order in which the ZipMap lists its classes."""
        if not sequence:
            return np.zeros((0, len(self._classes[0]) if self._classes else 0), np.float32)
        if not isinstance(sequence[0], dict):
            # A classifier of several targets gives one [rows, classes] for each; they go side by side.
            return np.hstack(sequence) if sequence[0].ndim == 2 else np.array(sequence)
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

    @property
    def takes_any_matrix(self) -> bool:
        return self._shape is None or (len(self._shape) == 2 and not self._shape[0])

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
        if values.dtype == self._dtype:
            return np.asarray(values, order="C")
        with np.errstate(over="ignore", invalid="ignore"):
            cast = np.asarray(values, self._dtype, order="C")
        if self._dtype.kind in "iub" and (changed := cast != values).any():
            raise DataError(
                f"The model's input {self._name!r} takes {self._dtype.name} values, "
                f"and cannot hold {values[changed].flat[0]}."
            )
        return cast

    def _takes_bare_row(self, values: Array) -> bool:
        if self._shape is None or values.ndim != len(self._shape) + 1:
            return False
        return not (len(self._shape) == 1 and values.shape[1] == 1)  # That is a column.


def chunk_rows(facts: metadata.Metadata | None, device: Device) -> int:
    """The most rows that the device is given at a time."""
    if facts is None:
        return _MOST_ROWS
    fewest = MANY_ROWS if metadata.is_sliced(facts) and facts.target == "cpu" else 1
    fitting = max(fewest, device.working_bytes // max(1, facts.row_bytes))
    if facts.chunk_rows and facts.chunk_rows <= fitting:
        return max(_MOST_ROWS, 2 * facts.chunk_rows)  # The graph does its own chunking.
    return min(fitting, _MOST_ROWS)
