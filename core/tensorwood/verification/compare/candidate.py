"""The converted graph under test: ours or another tool's, saved or not."""

import hashlib
import os
from pathlib import Path

import numpy as np
import onnx

from tensorwood.base.errors import ModelError
from tensorwood.conversion.build import Conversion
from tensorwood.formats.onnx.read import read
from tensorwood.formats.recognise import Kind, recognise
from tensorwood.graph import files, metadata
from tensorwood.host import walk
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds, Format, Model
from tensorwood.model.phrases import listed
from tensorwood.verification.probes.edges import FloatType
from tensorwood.verification.report.record import FileFacts


class Mismatch(Exception):
    """The converted graph does not fit the model at all. This is a verdict, not a refusal."""


class Candidate:
    def __init__(self, model: Model, converted: Conversion | Path) -> None:
        self._model = model
        self.path = converted if isinstance(converted, Path) else None
        self.graph = _open(converted) if isinstance(converted, Path) else converted.graph
        self._size = 0 if isinstance(converted, Path) else converted.size
        self.record = metadata.read(self.graph)
        self.same_source = self.record is not None and self.record.source_sha256 == model.sha256
        constants = {tensor.name for tensor in self.graph.graph.initializer}
        self._inputs = {each.name: each.type.tensor_type for each in self.graph.graph.input}
        self._inputs = {name: kind for name, kind in self._inputs.items() if name not in constants}
        nodes = [
            *self.graph.graph.node,
            *(node for function in self.graph.functions for node in function.node),
        ]
        self.has_trees = any(map(walk.is_tree, walk.all_nodes(nodes)))

    def facts(self) -> FileFacts:
        if self.record:
            strategies = ", ".join(dict.fromkeys(self.record.strategies))
            made = f"converted by Tensorwood {self.record.product_version} ({strategies})"
        else:
            made = (
                f"made by {self.graph.producer_name or 'another tool'} {self.graph.producer_version}".strip()
            )
        description = f"ONNX{' with tree operators' if self.has_trees else ''}, {made}"
        if self.path is not None:
            return FileFacts(str(self.path), file_hash(self.path), description)
        if self._size > files.ONE_FILE_BYTES // 2:
            return FileFacts("", "", description)
        # Saving writes these very bytes.
        return FileFacts(
            "", hashlib.sha256(self.graph.SerializeToString(deterministic=True)).hexdigest(), description
        )

    def warnings(self) -> list[str]:
        if self.record is None:
            return []
        if not self.same_source:
            return [
                f"The converted file was made from another file (SHA-256 {self.record.source_sha256[:12]}…), "
                "not from this model. It is judged by its numbers all the same."
            ]
        if self.record.rounds != self._model.rounds:
            remedy = "with" if self.record.rounds is None else "without"
            return [
                "The model was stopped early, and only one of the two goes past its best round. "
                f"Open the model {remedy} all its trees (--all-trees), as it was converted."
            ]
        return []

    def row_type(self, index: int) -> FloatType:
        """The float type in which an ensemble's rows reach the converted graph."""
        if self._model.format is Format.ONNX:
            return self._model.ensembles[index].forest.precision
        doubles = all(kind.elem_type == onnx.TensorProto.DOUBLE for kind in self._inputs.values())
        return np.float64 if doubles else np.float32

    def as_model(self) -> Model | None:
        """Another tool's export with tree operators, as we read it."""
        if not self.has_trees:
            return None
        try:
            return read(self.graph.SerializeToString(), None)
        except ModelError:
            return None  # onnxruntime may still run it.

    def feeds(self, feeds: Feeds) -> Feeds:
        """The model's rows under the names, and in the layout, that this graph takes."""
        if self._inputs.keys() <= feeds.keys():
            given = {name: feeds[name] for name in self._inputs}
        elif len(feeds) == 1 and not self.same_source:
            given = self._renamed(*feeds.values())
        else:
            given = {}
        if not given:
            raise Mismatch(
                f"The converted graph's inputs ({listed(self._inputs)}) "
                f"are not the model's ({listed(feeds)})."
            )
        for name, values in given.items():
            dims = self._inputs[name].shape.dim
            if len(dims) == values.ndim == 2 and 0 < dims[1].dim_value != values.shape[1]:
                raise Mismatch(
                    f"The converted graph reads {dims[1].dim_value:,} values in each row of “{name}”, "
                    f"and the model reads {values.shape[1]:,}."
                )
        return given

    def _renamed(self, rows: Array) -> Feeds:
        if len(self._inputs) == 1:
            return dict.fromkeys(self._inputs, rows)
        if rows.shape[1:] != (len(self._inputs),):
            return {}
        # One input for each column.
        names = [feature.name or "" for feature in self._model.inputs[0].features]
        order = names if set(names) == self._inputs.keys() else self._inputs
        return {name: rows[:, [column]] for column, name in enumerate(order)}


def _open(path: Path) -> onnx.ModelProto:
    try:
        return files.open_graph(path)
    except ModelError as error:
        if path.is_file() and os.access(path, os.R_OK):
            with path.open("rb") as stream:
                if recognise(stream) is not Kind.ONNX:
                    raise ModelError(
                        f"{path.name} is not an ONNX file. "
                        "Give the original model first, and its conversion second."
                    ) from error
        raise


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""  # It has gone since it was read.
