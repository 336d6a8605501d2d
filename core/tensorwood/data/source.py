"""A table's blocks of cases, through all its files, with the columns in the order of the first."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tensorwood.base.errors import DataError
from tensorwood.data.layout import Slot, TableLayout, find_layout, names_found
from tensorwood.data.sheet import Block, Sheet
from tensorwood.data.spacers import without_empty_rows, without_totals
from tensorwood.data.table import Table, reading
from tensorwood.model.phrases import listed, quoted

_ROW = re.compile(r"^Row (\d+)|(?<=” in )row (\d+)")
_FILES_WARNED_OF = 6


class BlockSource:
    """Rows are numbered on from one file to the next. `located` says which file a number means."""

    def __init__(self, table: Table, slots: Sequence[Slot], aside: Sequence[str], any_width: bool) -> None:
        self._table, self._slots, self._aside, self._any_width = table, slots, aside, any_width
        self.sheet, self.layout = self._chosen(table.sheets)
        self._starts: list[int] = []

    def blocks(self, numeric: Sequence[int], mark: str | None, warnings: list[str]) -> Iterator[Block]:
        with reading(self._table.path):
            if not (parts := self._table.parts):
                yield from self._cases(self.sheet, self.layout, numeric, mark, warnings)
                return
            total, done, start, warned = sum(part.size for part in parts), 0, 0, 0
            for at, part in enumerate(parts):
                self._starts[at : at + 1] = [start]
                own: list[str] = []
                try:
                    for block in self._in_first_order(part.sheets() if at else (), at, numeric, mark, own):
                        lines = block.lines + self._starts[at]
                        start = int(lines.max(initial=start))
                        yield Block(lines, block.columns, (done + block.share * part.size) / total)
                except DataError as error:
                    raise DataError(f"{part.name}: {error}") from error
                done, warned = done + part.size, warned + bool(own)
                if warned <= _FILES_WARNED_OF:
                    warnings += [f"{part.name}: {warning}" for warning in own]

    def located(self, message: str) -> str:
        """The message with its row numbers as each file has them."""

        def in_its_file(found: re.Match[str]) -> str:
            line = int(found[1] or found[2])
            at = max(0, bisect.bisect_left(self._starts, line) - 1)
            return f"{found[0][:3]} {line - self._starts[at]} of {self._table.parts[at].name}"

        return _ROW.sub(in_its_file, message) if self._starts else message

    def _in_first_order(
        self, sheets: Sequence[Sheet], at: int, numeric: Sequence[int], mark: str | None, warnings: list[str]
    ) -> Iterator[Block]:
        if at and not sheets:
            return
        sheet, layout = self._chosen(sheets) if at else (self.sheet, self.layout)
        order = self._order(sheet, layout)
        self.sheet.guessed_encoding = self.sheet.guessed_encoding or sheet.guessed_encoding
        warnings += [warning for warning in layout.warnings if warning not in self.layout.warnings]
        for block in self._cases(sheet, layout, [order[column] for column in numeric], mark, warnings):
            yield replace(block, columns=[block.columns[column] for column in order])

    def _order(self, sheet: Sheet, layout: TableLayout) -> list[int]:
        """For each column of the first file, this one's."""
        first = self._table.parts[0].name
        wanted, given = ([*map(each.name, range(each.width))] for each in (self.layout, layout))
        if odd := [*(Counter(wanted) - Counter(given)), *(Counter(given) - Counter(wanted))]:
            which = f": only one has {listed(odd, quoted)}" if all(odd) else ""
            raise DataError(
                f"Its columns are not those of {first}{which}. Give the files the same columns, or score "
                "them one at a time."
            )
        if sheet.point_is_usual != self.sheet.point_is_usual:
            raise DataError(
                f"It has another separator than {first}. Save the files alike, or score each alone."
            )
        places: dict[str, list[int]] = {}
        for column, name in enumerate(given):
            places.setdefault(name, []).append(column)
        return [places[name].pop(0) for name in wanted]

    def _cases(
        self, sheet: Sheet, layout: TableLayout, numeric: Sequence[int], mark: str | None, warnings: list[str]
    ) -> Iterator[Block]:
        blocks = sheet.blocks(layout.start, layout.width, numeric, mark)
        if not sheet.free_form:
            return blocks
        if not self._table.options.keep_empty_rows:
            blocks = without_empty_rows(blocks, warnings)
        takes_text = 0 in layout.columns and self._slots[layout.columns.index(0)].takes_text
        return blocks if takes_text else without_totals(blocks, warnings)

    def _chosen(self, sheets: Sequence[Sheet]) -> tuple[Sheet, TableLayout]:
        """The first sheet that fits, among those that have the most feature names."""
        counts = [names_found(sheet, self._slots)[0] for sheet in sheets] if len(sheets) > 1 else [0]
        fitting, faults = [], []
        for sheet, count in zip(sheets, counts, strict=True):
            if count == max(counts):
                try:
                    fitting.append((sheet, find_layout(sheet, self._slots, self._aside, self._any_width)))
                except DataError as error:
                    if len(sheets) == 1:
                        raise
                    faults.append((sheet.width * len(sheet.head), f"Sheet {quoted(sheet.title)}: {error}"))
        if not fitting:
            raise DataError(max(faults)[1])
        (sheet, layout), *others = fitting
        if others:
            titles = listed([other.title for other, _ in others], quoted)
            warning = f"Only sheet {quoted(sheet.title)} was read. To use {titles}, move it to the front."
            layout = replace(layout, warnings=(*layout.warnings, warning))
        return sheet, layout
