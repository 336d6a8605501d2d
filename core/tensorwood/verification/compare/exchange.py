"""Rows for a runtime that Tensorwood cannot drive, and its answers, in ONNX's layout for test data.

    model.onnx
    test_data_set_N/input_K.pb      the graph's K-th input
    test_data_set_N/output_K.pb     its K-th output, as expected
    test_data_set_N/result_K.pb     that output, as the other runtime computed it

A verification asks for the same rows in the same order each time, so the N-th batch is the N-th set.
"""

import abc
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood.graph import files
from tensorwood.model.arrays import Array
from tensorwood.model.columns import Feeds
from tensorwood.model.model import LEAF_IDS
from tensorwood.model.phrases import counted
from tensorwood.runtime.batches import Batcher
from tensorwood.runtime.devices import Device
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.causes import Problem
from tensorwood.verification.probes.floats import is_subnormal

MODEL = "model.onnx"
ELSEWHERE = Device("elsewhere", "", "another runtime", working_bytes=1 << 30, flushes_subnormals=True)
"""It may be a GPU. It cannot be measured, so rows that flushing explains exactly are excused, and named."""
_SAME_OPTIONS = "Give the --data and the options that it was written with, in the same release of Tensorwood."


class Exchange(abc.ABC):
    """Stands in for a `Session`: it passes batches through a folder of test data."""

    device = ELSEWHERE

    def __init__(self, folder: Path, graph: onnx.ModelProto) -> None:
        if other := [each.name for each in graph.graph.output if not each.type.HasField("tensor_type")]:
            raise TensorwoodError(
                f"Test data holds only tensors, and the output “{other[0]}” is none. Convert with --portable."
            )
        self.folder, self._batcher = folder, Batcher(graph, ELSEWHERE)
        self._numbers = itertools.count()

    def run(self, feeds: Feeds, progress: Progress) -> dict[str, Array]:
        return self._batcher.run(self._answer, feeds, None, progress)

    def placement(self, feeds: Feeds) -> Placement:
        return Placement(self.device, ())

    @abc.abstractmethod
    def _answer(self, outputs: list[str], batch: Feeds) -> Sequence[Array]: ...

    def _next_set(self) -> Path:
        return self.folder / f"test_data_set_{next(self._numbers)}"


class FolderWriter(Exchange):
    """Runs each batch in `session`, and keeps it with its outputs."""

    def __init__(self, folder: Path, graph: onnx.ModelProto, session: Session) -> None:
        super().__init__(folder, graph)
        self._session = session
        files.save(graph, folder / MODEL)

    def _answer(self, outputs: list[str], batch: Feeds) -> Sequence[Array]:
        results, place = self._session.run(batch, outputs), self._next_set()
        place.mkdir()
        for role, tensors in (("input", batch), ("output", results)):
            for number, (name, values) in enumerate(tensors.items()):
                onnx.save_tensor(numpy_helper.from_array(values, name), place / f"{role}_{number}.pb")
        return list(results.values())


class FolderReader(Exchange):
    """Answers each batch with the results in its set, once it is sure that they are for these very rows."""

    def __init__(self, folder: Path, graph: onnx.ModelProto) -> None:
        super().__init__(folder, graph)
        if not (folder / MODEL).is_file():
            raise TensorwoodError(f"{folder} holds no test data. Make some with --write-test-data.")
        if files.open_graph(folder / MODEL) != graph:
            raise TensorwoodError(f"The test data in {folder} was written for another converted file.")
        self._wrong_leaves = 0

    def _answer(self, outputs: list[str], batch: Feeds) -> Sequence[Array]:
        place = self._next_set()
        for number, values in enumerate(batch.values()):
            path = place / f"input_{number}.pb"
            if not path.exists() or not np.array_equal(_read(path), values, values.dtype.kind == "f"):
                raise TensorwoodError(f"{path} does not hold the rows of this check. {_SAME_OPTIONS}")
        return [self._result(place, number, name, batch) for number, name in enumerate(outputs)]

    def finish(self) -> list[Problem]:
        """After a check that ran to its end: what is wrong with the outputs that the model itself lacks."""
        if (place := self._next_set()).exists():
            raise TensorwoodError(f"{place} is not part of this check. {_SAME_OPTIONS}")
        text = f"The output “{LEAF_IDS}” names a wrong leaf for {counted(self._wrong_leaves, 'row')}."
        return [Problem(text)] if self._wrong_leaves else []

    def _result(self, place: Path, number: int, name: str, batch: Feeds) -> Array:
        expected, path = _read(place / f"output_{number}.pb"), place / f"result_{number}.pb"
        if not path.exists():
            raise TensorwoodError(f"{path} is missing. Run the set's inputs, and save “{name}” there.")
        result = _read(path)
        alike = np.can_cast(result.dtype, expected.dtype, "same_kind")
        if np.squeeze(result).shape != np.squeeze(expected).shape or not alike:
            raise TensorwoodError(
                f"{path} holds {result.dtype} of the shape {list(result.shape)}, "
                f"and the output “{name}” is {expected.dtype} of the shape {list(expected.shape)}."
            )
        result = result.reshape(expected.shape)
        if name.startswith(LEAF_IDS):
            wrong = (result != expected).reshape(len(result), -1).any(axis=1)
            for values in batch.values():
                if values.dtype == np.float32:
                    wrong &= ~is_subnormal(values, np.float32).reshape(len(wrong), -1).any(axis=1)
            self._wrong_leaves += int(wrong.sum())
        # In the declared type, so that results of fewer bits do not earn a wider bound.
        return result.astype(expected.dtype) if expected.dtype.kind == "f" else result


def _read(path: Path) -> Array:
    try:
        tensor = onnx.load_tensor(path)
        if tensor.external_data:
            raise ValueError("it refers to another file")
        return numpy_helper.to_array(tensor)
    except (DecodeError, ValueError, TypeError, KeyError, OSError) as error:
        raise TensorwoodError(f"Cannot read {path} as a tensor. Save it with onnx.save_tensor.") from error
