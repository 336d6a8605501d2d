"""The converted graph under test: ours or another tool's, saved or not."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx

from tensorwood.base.errors import ModelError
from tensorwood.base.files import files_named, pattern_root
from tensorwood.conversion.build import Conversion
from tensorwood.conversion.isolate import tables
from tensorwood.formats.onnx.inputs import declared_inputs, describe_inputs
from tensorwood.formats.onnx.read import read
from tensorwood.formats.recognise import Kind, recognise
from tensorwood.graph import files, metadata
from tensorwood.graph.column_inputs import ColumnFeeder
from tensorwood.host import walk
from tensorwood.model.arrays import Array, FloatType
from tensorwood.model.columns import Feeds, Input
from tensorwood.model.features import Category, Feature
from tensorwood.model.model import FEATURES, PROBABILITIES, Model
from tensorwood.model.phrases import listed, number, quoted
from tensorwood.verification.compare.batch import Batch
from tensorwood.verification.compare.causes import Mismatch, Problem
from tensorwood.verification.compare.coding import raw_columns
from tensorwood.verification.compare.names import Coding, class_problems


class ConvertedFile:
    def __init__(self, model: Model, converted: Conversion | Path) -> None:
        self._model = model
        self.path = converted if isinstance(converted, Path) else None
        self.graph = _open(converted) if isinstance(converted, Path) else converted.graph
        self._size = 0 if isinstance(converted, Path) else converted.size
        self.record = metadata.read(self.graph)
        self.feeder = self.record and ColumnFeeder.of(self.graph, self.record)
        """If it takes each column by itself."""
        self.same_source = self.record is not None and self.record.source_sha256 == model.sha256
        self.same_source &= not _other_front(self.record, model)
        constants = {tensor.name for tensor in self.graph.graph.initializer}
        self._inputs = {each.name: each.type.tensor_type for each in self.graph.graph.input}
        self._inputs = {name: kind for name, kind in self._inputs.items() if name not in constants}
        self._nodes = nodes = [
            *self.graph.graph.node,
            *(node for function in self.graph.functions for node in function.node),
        ]
        self.has_trees = any(map(walk.is_tree, walk.all_nodes(nodes)))

    @property
    def description(self) -> str:
        if self.record:
            strategies = ", ".join(dict.fromkeys(self.record.strategies))
            made = f"converted by Tensorwood {self.record.product_version} ({strategies})"
        else:
            made = f"made by {self.graph.producer_name or 'another tool'} {self.graph.producer_version}"
        return f"ONNX{' with tree operators' if self.has_trees else ''}, {made.strip()}"

    def sha256(self) -> str:
        if self.path is not None:
            return file_hash(self.path)
        if self._size > files.ONE_FILE_BYTES // 2:
            return ""
        # Saving writes these very bytes.
        return hashlib.sha256(self.graph.SerializeToString(deterministic=True)).hexdigest()

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        """As the file declares them. The model speaks for what a file leaves unsaid."""
        if self._model.drop_in and self.same_source:
            return self._model.inputs
        if self.coding is None:
            return self._declared
        named = any(each != Feature() for each in self.coding.theirs)
        features = self.coding.theirs if self.coding.lists_categories and named else self.coding.ours
        return (replace(self._declared[0], features=features),)

    @cached_property
    def coding(self) -> Coding | None:
        """None unless each side has one input. Inputs that are several are matched by their own names."""
        if len(self._model.inputs) != 1 or len(self._declared) != 1:
            return None
        ours, theirs = self._model.inputs[0].features, self._declared[0].features
        if len(ours) != len(theirs):
            if any(each != Feature() for each in theirs):
                return None  # `feeds` tells of the width.
            theirs = (Feature(),) * len(ours)
        lists = self.record is not None and bool(self.record.features or self.same_source)
        # A drop-in's categories are in its own nodes, which the rows test.
        return Coding(ours, theirs, lists and not self._model.drop_in)

    @cached_property
    def name_problems(self) -> tuple[Problem, ...]:
        return (*(self.coding.problems() if self.coding else ()), *self._class_problems())

    @property
    def raw_missing(self) -> float | None:
        """The number that it takes for missing in every raw column."""
        return self.record.missing if self.record and not self._model.preprocess else None

    def option_problems(self) -> Iterator[Problem]:
        """Rows need not show these: a number that only the file takes for missing is no edge of the model."""
        if (record := self.record) is None or self._model.drop_in:
            return
        for flag, (theirs, ours) in {
            "--offset": [",".join(each) for each in (record.offset, self._model.offset)],
            "--missing": [
                "" if each is None else number(each, True) for each in (record.missing, self._model.missing)
            ],
        }.items():
            if theirs != ours:
                made, opened = (
                    f"with {flag} {each}" if each else f"without {flag}" for each in (theirs, ours)
                )
                yield Problem(f"The file was converted {made}, and the model was opened {opened}.")

    @cached_property
    def _declared(self) -> tuple[Input, ...]:
        return describe_inputs(self.graph, declared_inputs(self.graph), {})

    def _class_problems(self) -> Iterator[Problem]:
        model, same = self._model, self.same_source
        for index, ensemble in enumerate(model.ensembles):
            if not (labels := ensemble.forest.head.labels) or not (same or len(model.ensembles) == 1):
                continue
            if same and (table := tables(self.graph, index).get("head.classes")) is not None:
                listed_there = table[: len(labels.classes)].tolist()  # One that is no class may follow.
                yield from class_problems(labels.table.tolist(), listed_there, "table of labels", same)
            if self.record and len(model.ensembles) == 1:
                yield from class_problems(labels.classes, self.record.classes, "metadata", same)
        if self.record and same and not model.drop_in:
            yield from class_problems(
                model.ensembles[0].output_names, self.record.output_names, "metadata", same
            )
        theirs = _zipmap_keys(self._nodes)
        if model.drop_in and model.host:
            ours = _zipmap_keys(files.parse(model.host).graph.node)
        else:
            ours = [model.combining.columns.get(PROBABILITIES, ())]
        for classes, keys in zip(ours, theirs, strict=False):
            yield from class_problems(classes, keys, "ZipMap", same)

    def warnings(self) -> list[str]:
        if self.record is None:
            return []
        if difference := _other_front(self.record, self._model):
            return [
                f"The file was converted {difference}, unlike the model here. It is judged by its numbers."
            ]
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
        if self._model.drop_in:
            return self._model.ensembles[index].stored.precision
        if self.feeder:
            return np.float64 if self.feeder.number_type == "float64" else np.float32
        doubles = all(kind.elem_type == onnx.TensorProto.DOUBLE for kind in self._inputs.values())
        return np.float64 if doubles else np.float32

    def rounds_input(self, index: int) -> bool:
        """Whether it takes as float32 what that ensemble of the model reads as float64."""
        wide = self._model.ensembles[index].forest.precision is np.float64 or (
            self._model.reads_decimals and bool(self._model.host)
        )
        return wide and not self._model.drop_in and self.row_type(index) is np.float32

    @cached_property
    def export(self) -> Model | None:
        """Another tool's export with tree operators, as we read it."""
        if not self.has_trees:
            return None
        try:
            return read(self.graph.SerializeToString(), None)
        except ModelError:
            return None  # onnxruntime may still run it.

    def classes(self) -> dict[Category, Category] | None:
        """The model's class for each of an export's, which may name what the model only numbers."""
        if self.export is None or len(self.export.ensembles) != 1 or len(self._model.ensembles) != 1:
            return None
        ours, theirs = (each.ensembles[0].forest.head.labels for each in (self._model, self.export))
        if not ours or not theirs or set(ours.classes) == set(theirs.classes):
            return None
        if ours.classes == tuple(range(len(theirs.classes))):
            return dict(zip(theirs.classes, ours.classes, strict=True))
        # An export may also hold the same names in another type.
        named = {str(label): label for label in ours.classes}
        return {label: named.get(str(label), label) for label in theirs.classes}

    def feeds(self, batch: Batch) -> Feeds:
        """The model's rows under the names, in the layout and with the codes that this file asks for."""
        feeds = batch.feeds
        if self.coding and not self._model.drop_in:
            feeds = {name: self.coding.coded(rows, batch.cells) for name, rows in feeds.items()}
        if self.feeder and self.coding and not self._model.drop_in:
            cells = {at: (batch.cells or {}).get(source) for at, source in enumerate(self.coding.sources)}
            feeds = raw_columns(self.feeder, feeds[FEATURES], cells)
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


def _zipmap_keys(nodes: Iterable[onnx.NodeProto]) -> list[Sequence[Category]]:
    return [walk.zipmap_classes(node) for node in walk.all_nodes(nodes) if node.op_type == "ZipMap"]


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
    """For a folder or a pattern, that of a list with a line for each file: its hash and its path in there."""
    try:
        if (found := files_named(path)) != [path]:
            root = path if path.is_dir() else pattern_root(path)
            lines = (f"{file_hash(each)}  {each.relative_to(root).as_posix()}\n" for each in found)
            return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""  # It has gone since it was read.


def _other_front(record: metadata.Metadata | None, model: Model) -> str:
    """How a converted file's preprocessing was chosen, if that was not as for the model."""
    if record and record.preprocess_sha256 != (model.preprocess and model.preprocess.sha256):
        name = record.preprocess_name
        return f"with --preprocess {quoted(name)} as it then was" if name else "without --preprocess"
    if record and record.trees_only != model.trees_only:
        return f"{'with' if record.trees_only else 'without'} --trees-only"
    return ""
