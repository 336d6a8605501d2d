"""From a table's blocks to a model's feeds: all at once, or a chunk at a time with the same result.

Three things are decided by a whole table: its decimal mark, what its category cells mean, and whether a
column with no name is empty. Chunks are made on what the rows so far show. If later rows show otherwise,
which is rare, the reader starts again with what it has learnt.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent
from tensorwood.data.accepted import check_accepted, is_restricted
from tensorwood.data.categories import Coded
from tensorwood.data.cells import Cells
from tensorwood.data.coding import Coding
from tensorwood.data.layout import Slot
from tensorwood.data.numbers import Notation, find_notation, placed_texts, readings
from tensorwood.data.scale import Sample, scale_warnings
from tensorwood.data.sheet import Block, Sheet
from tensorwood.data.source import BlockSource
from tensorwood.data.table import Table
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.columns import TEXT, Feeds, Input
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, quoted

T = TypeVar("T")
_STEP = "Reading the data"
_MARKS = frozenset(".,．，")


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows, as in `Rows`."""

    feeds: Feeds
    lines: Ints
    extra: dict[str, Cells]
    share: float
    """How much of the table has been read."""


@dataclass(frozen=True, eq=False)
class _Parsed:
    """A block before its categories are coded. All is by slot."""

    lines: Ints
    numbers: Floats  # [slots, rows]
    places: dict[int, Ints]  # [rows] among the column's distinct cells
    texts: dict[int, Array]  # [rows] for an input that takes any text


class _Again(Exception):
    """What was presumed about the table has turned out wrong."""


class TableReader:
    """`aside` names columns that are known not to be features, such as reference predictions."""

    def __init__(
        self, table: Table, model: Model, aside: Sequence[str] = (), progress: Progress = silent
    ) -> None:
        self._table, self._model, self._progress = table, model, progress
        self._slots = [slot for given in model.inputs for slot in slots_of(given, len(model.inputs) > 1)]
        if not self._slots:
            raise DataError(
                "The model does not say how many values it reads, so no table can be matched to it."
            )
        try:
            self._source = BlockSource(table, self._slots, aside, takes_any_width(model))
        except DataError as error:
            raise DataError(f"{error}{_encoding_remark(table.sheets[0])}") from error
        self.sheet, self.layout = self._source.sheet, self._source.layout
        pairs = list(zip(self.layout.columns, self._slots, strict=True))
        self._numeric = {column: at for at, (column, slot) in enumerate(pairs) if not slot.takes_text}
        self._restricted = [at for at, slot in enumerate(self._slots) if is_restricted(slot)]
        self._spelled = [
            column for column, slot in pairs if _holds_numbers(slot) and column not in self.sheet.typed
        ]
        """The columns in which numbers are text, and so show the decimal mark."""
        others = sorted(set(range(self.layout.width)) - set(self.layout.columns))
        self._unused = {column for column in others if not self.layout.name(column)}
        """The columns with no name, and no cell so far."""
        self._others = others
        self.notation, self._notation_is_sure = self._first_notation()
        self._coding = Coding(self.sheet, self.layout, self._slots, self.notation)
        self.coded: dict[int, Coded] | None = None
        """By slot, once the whole table has been seen."""
        self.count = 0
        self._warnings: list[str] = []
        self._sample = Sample()

    def whole(self) -> tuple[Feeds, Ints, dict[str, Array], dict[int, Ints]]:
        """The feeds, the row numbers, the extra columns as text, and each cell's place in `coded`."""
        return self._until_sure(self._whole)

    def stream(self, consume: Callable[[Iterator[Chunk]], T]) -> T:
        """`consume` must take every chunk, and let errors pass. It may be called again, to start afresh."""
        return self._until_sure(lambda: consume(self._chunks()))

    @property
    def warnings(self) -> tuple[str, ...]:
        """Once the table has been read."""
        coding = [warning for each in (self.coded or {}).values() for warning in each.warnings]
        found = [*self.layout.warnings, *self._warnings, *map(self.located, coding)]
        return (*found, *scale_warnings(self._model, self._sample.feeds))

    @property
    def note(self) -> str:
        """How the columns were matched, in a sentence."""
        sheet, layout, extra = self.sheet, self.layout, [*self._extra_columns()]
        note = f"Read {counted(self.count, 'row')}"
        note += f" from {counted(len(self._table.parts), 'file')}" if self._table.parts else ""
        note += f" from sheet {quoted(sheet.title)}" if sheet.title and not self._table.parts else ""
        note += f", starting at row {layout.start + 1}" if layout.start > bool(layout.header) else ""
        note += " with decimal commas" if self.notation.mark == "," else ""
        note += f". Columns were matched {layout.how}.{_encoding_remark(sheet)}"
        return note + (f" Not used as features: {listed(extra, quoted)}." if extra else "")

    def located(self, message: str) -> str:
        """In a table of several files, with the file that each row number means."""
        return self._source.located(message)

    def _until_sure(self, read: Callable[[], T]) -> T:
        while True:
            self.count, self._warnings, self._sample = 0, [], Sample()
            if self.coded is None:
                self._coding = Coding(self.sheet, self.layout, self._slots, self.notation)
            try:
                return read()
            except _Again:
                continue

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            # A name that does not match may have been decoded wrongly.
            raise DataError(f"{self.located(str(error))}{_encoding_remark(self.sheet)}") from error

    def _whole(self) -> tuple[Feeds, Ints, dict[str, Array], dict[int, Ints]]:
        parts, texts = list[_Parsed](), {column: list[Array]() for column in self._others}
        with self._explained():
            for block in self._blocks():
                parts.append(self._parsed(block))
                self._found_used(block)
                for column, found in texts.items():
                    found.append(block.columns[column].all_texts().astype(np.dtypes.StringDType()))
            self._settle(self._coding.final())
            lines = np.concatenate([part.lines for part in parts])
            places = {at: np.concatenate([part.places[at] for part in parts]) for at in parts[0].places}
            feeds, start = dict[str, Array](), 0
            while parts:
                count = len(parts[0].lines)
                for name, values in self._feeds(parts.pop(0)).items():
                    if name not in feeds:
                        feeds[name] = np.empty((len(lines), *values.shape[1:]), values.dtype)
                    feeds[name][start : start + count] = values
                start += count
        extra = {name: np.concatenate(texts.pop(column)) for name, column in self._extra_columns().items()}
        return feeds, lines, extra, places

    def _chunks(self) -> Iterator[Chunk]:
        presuming, sound = self.coded is None, True
        with self._explained():
            for block in self._blocks():
                parsed, is_first = self._parsed(block), self.count == len(block.lines)
                if self._found_used(block) and not is_first:
                    sound = False
                if not sound:
                    continue
                try:
                    if presuming:
                        self._coding.presume()
                    feeds = self._feeds(parsed)
                except DataError:
                    if not presuming:
                        raise
                    sound = False  # Later rows may yet make sense of the cell.
                    continue
                del parsed
                extra = {name: block.columns[column] for name, column in self._extra_columns().items()}
                yield Chunk(feeds, block.lines, extra, block.share)
            if presuming:
                final = self._coding.final()
                sound = sound and self._coding.presumed_rightly(final)
                self._settle(final)
        if not sound:
            raise _Again

    def _settle(self, final: dict[int, Coded]) -> None:
        self.coded, self._coding.values = final, {at: each.values for at, each in final.items()}

    def _blocks(self) -> Iterator[Block]:
        mark = self.notation.mark if self._notation_is_sure else None
        for block in self._source.blocks([*self._numeric], mark, self._warnings):
            self.count += len(block.lines)
            self._progress(block.share, _STEP)
            if not self._notation_is_sure and self._shows_a_mark(block):
                self.notation, self._notation_is_sure = self._searched_notation(), True
                raise _Again
            if len(block.lines):
                yield block
        if not self.count:
            raise DataError("The table has no rows of data below its header.")

    def _first_notation(self) -> tuple[Notation, bool]:
        """Most text tables show it in their first rows, and a table of whole numbers never needs it."""
        sheet, start = self.sheet, self.layout.start
        if sheet.all_text:
            texts = (each for at in self._spelled for each in self._head_texts(at, start))
            if (notation := find_notation(texts, sheet.point_is_usual)).proof:
                return notation, True
        return find_notation((), sheet.point_is_usual), not self._spelled

    def _head_texts(self, column: int, start: int) -> Iterator[tuple[int, str]]:
        for line, row in enumerate(self.sheet.head[start:], start + 1):
            if column < len(row) and ("." in (text := row[column]) or "," in text):
                yield line, text

    def _shows_a_mark(self, block: Block) -> bool:
        columns = (block.columns[column] for column in self._spelled)
        texts = (text for cells in columns if not cells.is_all_numbers for text in cells.indexed()[0])
        return any(text and readings(text) and not _MARKS.isdisjoint(text) for text in texts)

    def _searched_notation(self) -> Notation:
        def texts() -> Iterator[tuple[int, str]]:
            for block in self._source.blocks(self._spelled, None, []):
                self._progress(0, _STEP)
                for column in self._spelled:
                    yield from placed_texts(block.columns[column], block.lines)

        return find_notation(texts(), self.sheet.point_is_usual)

    def _parsed(self, block: Block) -> _Parsed:
        numbers = np.empty((len(self._slots), len(block.lines)))
        for column, at in self._numeric.items():
            cells = block.columns[column]
            label = "" if cells.is_all_numbers else self.layout.label(column)
            numbers[at] = self.notation.read(cells, label, block.lines) if label else cells.numbers
        places, texts = self._coding.add(block), {}
        for at, slot in enumerate(self._slots):
            if slot.dtype == TEXT and at not in places:
                distinct, index = block.columns[self.layout.columns[at]].indexed()
                texts[at] = np.array([(text or "").strip() for text in distinct], object)[index]
        self._check(numbers, [at for at in self._restricted if at not in places], block.lines)
        return _Parsed(block.lines, numbers, places, texts)

    def _check(self, numbers: Floats, slots: list[int], lines: Ints) -> None:
        for at in slots:
            check_accepted(numbers[at], self._slots[at], self.layout.label(self.layout.columns[at]), lines)

    def _feeds(self, part: _Parsed) -> Feeds:
        texts = dict(part.texts)
        for at, places in part.places.items():
            (texts if self._slots[at].dtype == TEXT else part.numbers)[at] = self._coding.values[at][places]
        self._check(part.numbers, [at for at in self._restricted if at in part.places], part.lines)
        feeds, start = {}, 0
        for given in self._model.inputs:
            end = start + len(given.features)
            if given.dtype == TEXT:
                values = np.stack([texts[at] for at in range(start, end)], axis=1)
            else:
                dtype = np.float64 if np.dtype(given.dtype).kind == "f" else given.dtype
                values = part.numbers[start:end].T.astype(dtype, copy=False)
            feeds[given.name], start = given.shaped(values), end
        self._sample.add(feeds)
        return feeds

    def _found_used(self, block: Block) -> bool:
        """Whether the block has the first cell of a column with no name."""
        rows = np.arange(len(block.lines))
        used = {column for column in self._unused if not block.columns[column].blank(rows).all()}
        self._unused -= used
        return bool(used)

    def _extra_columns(self) -> dict[str, int]:
        extra: dict[str, int] = {}
        for column in self._others:
            if column not in self._unused:
                name = self.layout.name(column) or f"column {column + 1}"
                while name in extra:
                    name += f" ({column + 1})"
                extra[name] = column
        return extra


def _encoding_remark(sheet: Sheet) -> str:
    if not sheet.guessed_encoding:
        return ""
    return f" The text is not UTF-8, and was read as {sheet.guessed_encoding}; --encoding names another."


def slots_of(given: Input, several: bool) -> list[Slot]:
    features = given.features
    if several and len(features) == 1 and not features[0].name:
        features = (replace(features[0], name=given.name),)
    return [Slot(feature, given.dtype) for feature in features]


def _holds_numbers(slot: Slot) -> bool:
    feature = slot.feature
    if slot.dtype == TEXT or feature.hashes is not None:
        return False
    return bool(feature.doubt) or not any(isinstance(name, str) for name in feature.categories or ())


def takes_any_width(model: Model) -> bool:
    """The file does not declare its width, so the features are only those up to the last that is used."""
    shape = model.inputs[0].shape
    return len(model.inputs) == 1 and (shape is None or (len(shape) > 1 and shape[-1] is None))
