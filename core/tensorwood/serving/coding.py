"""A table in memory to a model's feeds, with nothing learned from one batch for the next."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from tensorwood.base.errors import DataError, ModelError
from tensorwood.data.accepted import check_feature, check_whole
from tensorwood.data.layout import Slot
from tensorwood.data.numbers import Notation
from tensorwood.data.reader import slots_of, takes_any_width
from tensorwood.data.settle import settle
from tensorwood.model.arrays import Array
from tensorwood.model.columns import TEXT, Feeds, Input
from tensorwood.model.lineup import REMEDY, Features, has_words, open_lists, question
from tensorwood.model.model import Model
from tensorwood.model.phrases import listed, quoted
from tensorwood.serving.batch import Batch
from tensorwood.serving.binding import Binder, Binding
from tensorwood.serving.cells import Cells, cells_for, text_of
from tensorwood.serving.tables import ABSENT, PLAIN_NUMBERS

FEW_ROWS = 16
"""Up to here, a row at a time in Python is quicker than a column at a time in NumPy."""

Coded = tuple[Feeds, Sequence[str]]
"""The feeds, and warnings. Those name no row, so that Python's filter shows each only once."""


class Coding:
    """`columns` names the model's raw columns, in the place of any names that it has."""

    def __init__(self, model: Model, columns: Sequence[str] | None = None) -> None:
        self._inputs = model.inputs
        slots = [slot for given in model.inputs for slot in slots_of(given, len(model.inputs) > 1)]
        if not slots:
            raise ModelError("The model does not say how many values it reads, so no table can feed it.")
        self.slots = slots if columns is None else _renamed(slots, columns)
        self.bind = Binder(self.slots, takes_any_width(model))
        self._features = features = tuple(slot.feature for slot in self.slots)
        self._lists = open_lists(features)
        self._words_tell = True
        """Whether cells that all fit the presumed line-up of LightGBM's lists show that it is right."""
        self.open_question = ""
        """Why some batches will be refused though others are scored, and the remedy."""
        for each, rivals in self._lists.items():
            if has_words(each) or not any((doubt := features[at].doubt) and doubt.trained for at in rivals):
                continue
            self._words_tell = False
            if each.categories != tuple(range(len(each.categories))):
                self.open_question = (
                    f"{question(features, each, rivals)}, and one batch of rows need not show it. {REMEDY} "
                    "In Python, that is tensorwood.load(model, category_columns=[...])."
                )
        self._coders = [_Coder(self._inputs, self.slots, takes_codes) for takes_codes in (False, True)]
        self._settled: dict[tuple[Features, bool], _Coder] = {}

    @property
    def cells(self) -> Sequence[Cells]:
        """For each slot, in a table with names."""
        return self._coders[0].cells

    def named(self, model: Model) -> Model:
        """With the names that are in use here, for the reader of files."""
        features = iter(self._features)
        inputs = (
            replace(each, features=tuple(islice(features, len(each.features)))) for each in model.inputs
        )
        return replace(model, inputs=tuple(inputs))

    def __call__(self, batch: Batch) -> Coded:
        binding = self.bind(batch.names, batch.width)
        if not (self._lists and batch.count):
            return self._coders[binding.bare](batch, binding)
        if self._words_tell:
            try:
                if not (coded := self._coders[binding.bare](batch, binding))[1]:
                    return coded
            except DataError:
                pass
        return self._settled_by(batch, binding)(batch, binding)

    def _settled_by(self, batch: Batch, binding: Binding) -> "_Coder":
        cells: dict[int, list[str | None]] = {}
        for at, feature in enumerate(self._features):
            if feature.doubt:
                found, index = batch.distinct(binding.columns[at])
                cells[at] = _each(text_of, found, index, binding.labels[at])
        key = (settle(self._features, cells, Notation(".")), binding.bare)
        if key not in self._settled:
            slots = [replace(slot, feature=each) for slot, each in zip(self.slots, key[0], strict=True)]
            self._settled[key] = _Coder(self._inputs, slots, binding.bare)
        return self._settled[key]


def _renamed(slots: list[Slot], columns: Sequence[str]) -> list[Slot]:
    names = [] if isinstance(columns, str) else list(map(str, columns))
    if len(set(names)) != len(names) or len(names) != len(slots) or not all(names):
        raise DataError(
            f"The model reads {len(slots):,} columns, so columns= needs as many different names, in "
            f"training order, and it has {listed(names, quoted) or 'none'}."
        )
    own = {slot.feature.name: at for at, slot in enumerate(slots)}
    if moved := [name for at, name in enumerate(names) if own.get(name, at) != at]:
        raise DataError(
            f"columns= has {quoted(moved[0])} in another place than the model has. It renames the model's "
            "columns in their own order. A table may have them in any order without it."
        )
    return [
        replace(slot, feature=replace(slot.feature, name=n)) for slot, n in zip(slots, names, strict=True)
    ]


class _Coder:
    def __init__(self, inputs: Sequence[Input], slots: Sequence[Slot], takes_codes: bool) -> None:
        self.cells = cells = [cells_for(slot, takes_codes) for slot in slots]
        self._special = [(at, each) for at, each in enumerate(cells) if not each.is_plain]
        self._required = [at for at, each in enumerate(cells) if each.is_plain and each.feature.required]
        self._has_text = any(each.dtype == TEXT for each in cells)
        self._parts: list[tuple[Input, slice, np.dtype[Any]]] = []
        start = 0
        for given in inputs:
            kind = "O" if given.dtype == TEXT else np.dtype(given.dtype).kind
            dtype = np.dtype({"O": "object", "f": "float64"}.get(kind, given.dtype))
            self._parts.append((given, slice(start, start := start + len(given.features)), dtype))

    def __call__(self, batch: Batch, binding: Binding) -> Coded:
        warnings = list(binding.warnings)
        if 0 < batch.count <= FEW_ROWS:
            try:
                rows = [self._row(row, binding, warnings) for row in batch.rows(binding.columns)]
                return self._feeds_of(rows), warnings
            except (ValueError, OverflowError):
                warnings = list(binding.warnings)  # The whole column is read, for the refusal's words.
        feeds = {}
        for given, span, dtype in self._parts:
            values = np.empty((batch.count, len(given.features)), dtype, order="F")
            for place, at in enumerate(range(span.start, span.stop)):
                values[:, place] = self._column(batch, binding, at, warnings)
            feeds[given.name] = given.shaped(values)
        return feeds, warnings

    def _row(self, values: list[Any], binding: Binding, warnings: list[str]) -> list[Any]:
        for at, cells in self._special:
            value, doubt = cells.coded(values[at])
            if not cells.accepts(value):
                raise ValueError
            if doubt:
                warnings.append(_warning(binding.labels[at], values[at], doubt))
            values[at] = value
        if not PLAIN_NUMBERS.issuperset(map(type, values)):
            values = [
                cells.coded(value).value if cells.is_plain and type(value) not in PLAIN_NUMBERS else value
                for cells, value in zip(self.cells, values, strict=True)
            ]
        for at in self._required:
            if (value := values[at]) is None or value != value:
                raise ValueError
        return values

    def _feeds_of(self, rows: list[list[Any]]) -> Feeds:
        feeds = {}
        for given, span, dtype in self._parts:
            values = np.array(rows if len(self._parts) == 1 else [row[span] for row in rows], dtype)
            feeds[given.name] = values if given.shape and len(given.shape) == 2 else given.shaped(values)
        return feeds

    def _column(self, batch: Batch, binding: Binding, at: int, warnings: list[str]) -> Array:
        cells, label, column = self.cells[at], binding.labels[at], binding.columns[at]
        found = batch.distinct(column) if cells.takes_text else batch.column(column)
        if isinstance(found, tuple):
            distinct, index = found
            coded = _each(cells.coded, distinct, index, label)
            doubts = {each.doubt: cell for cell, each in zip(distinct, coded, strict=True) if each.doubt}
            warnings += [_warning(label, cell, doubt) for doubt, cell in [*doubts.items()][:FEW_ROWS]]
            kind = object if cells.dtype == TEXT else np.float64
            found = np.array([each.value for each in coded], kind)[index]
            if (hashes := cells.feature.hashes) and len(found) > FEW_ROWS and (found == len(hashes)).all():
                warnings.append(
                    f"No cell of the {label} is a category that the model's file lists, so all count as "
                    "unseen. Check that they are written as in training."
                )
        if cells.dtype != TEXT and (cells.feature.required or cells.feature.numbers or cells.whole):
            lines = np.arange(1, batch.count + 1)
            check_feature(found, cells.feature, label, lines)
            if cells.whole:
                check_whole(found, *cells.whole, label, lines)
        return found


def _each(read: Callable[[Any], Any], cells: list[Any], index: Array, label: str) -> list[Any]:
    """What `read` makes of each distinct cell, or a refusal with the first row that holds it."""
    found = []
    try:
        for cell in cells:
            found.append(read(cell))
    except (ValueError, OverflowError) as fault:
        row, cause = int((index == len(found)).argmax()) + 1, "is too large a number."
        cause = str(fault) if isinstance(fault, ValueError) else cause
        raise DataError(f"Row {row}, {label}: {_shown(cells[len(found)])} {cause}") from None
    return found


def _warning(label: str, cell: Any, doubt: str) -> str:
    return f"In the {label}, {_shown(cell)} {doubt}"


def _shown(cell: Any) -> str:
    return "the cell" if cell is None or cell is ABSENT else quoted(str(cell))
