"""Where a sheet's header is, and which column feeds which of a model's values."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tensorwood.base.errors import DataError
from tensorwood.data.categories import folded, tidy
from tensorwood.data.numbers import is_missing, is_number
from tensorwood.data.sheet import Sheet
from tensorwood.model.cityhash import category_hash
from tensorwood.model.features import Feature
from tensorwood.model.lineup import open_lists
from tensorwood.model.phrases import listed, quoted

_NOT_A_FEATURE = re.compile(
    r"(?i:id|index|idx|key|row|row[ _]?(id|number|no)|unnamed: 0|__index_level_\d+__|.*[ _]id"
    r"|y|target|label|class|prediction)|.*[a-z]I[dD]"
)
_MADE_UP = re.compile(r"(f|x|column|feature)\[?(0|[1-9]\d*)\]?")
_COUNTING_ROWS = 5
_WHOLE = re.compile(r"\s*\d{1,18}\s*")


@dataclass(frozen=True)
class Slot:
    """One value of a model's row."""

    feature: Feature
    dtype: str

    @property
    def takes_text(self) -> bool:
        return self.dtype == "str" or self.feature.is_categorical or bool(self.feature.doubt)


@dataclass(frozen=True)
class TableLayout:
    start: int
    """The first row of data, as an index into the sheet's head."""
    width: int
    header: list[str] | None
    columns: tuple[int, ...] = ()
    """The column of each slot."""
    how: str = ""
    warnings: tuple[str, ...] = ()

    def name(self, column: int) -> str:
        return self.header[column].strip() if self.header else ""

    def label(self, column: int) -> str:
        """How a message names a column."""
        return f"column {quoted(name) if (name := self.name(column)) else column + 1}"


def names_found(sheet: Sheet, slots: Sequence[Slot]) -> tuple[int, int]:
    """The most feature names that any one row holds, and the first such row."""
    names = {slot.feature.name for slot in slots if slot.feature.name}
    if names and names <= set(sheet.head[0] if sheet.free_form else sheet.names or ()):
        return len(names), 0
    keys = set(map(_loose, names))
    words = {key for key in keys if not is_number(key)}
    best = (0, 0)
    for index, row in enumerate(sheet.head if sheet.free_form and keys else [sheet.names or []]):
        found = keys & set(map(_loose, row))
        # Names such as 0, 1, 2 occur in data too, so they count only all together, at the top.
        count = len(found) if found & words or (found == keys and not index) else 0
        best = max(best, (count, -index))
        if count == len(keys):
            return len(names), index
    return best[0], -best[1]


def find_layout(sheet: Sheet, slots: Sequence[Slot], aside: Sequence[str], any_width: bool) -> TableLayout:
    """`aside` names columns that are not features; with `any_width` the model ignores further values."""
    count, row = names_found(sheet, slots)
    if not sheet.free_form:
        layout = TableLayout(0, sheet.width, sheet.names)
    else:
        layout = _framed(sheet, row + 1, sheet.head[row]) if count else _find_header(sheet, slots)
    if count:
        return _by_name(layout, sheet, slots, aside)
    if layout.header and (offsets := [slot.feature.name or "" for slot in slots if slot.feature.offset]):
        raise _no_offset(offsets)
    if not any(slot.feature.name for slot in slots) and (numbered := _by_number(layout, len(slots))):
        return numbered
    return _by_position(layout, sheet, slots, _without(layout, range(layout.width), aside), any_width)


def find_column(names: Sequence[str], name: str) -> int | None:
    """The one column of that name, spelled as closely as any is."""
    for key in _KEYS:
        if len(found := [at for at, other in enumerate(names) if key(other) == key(name)]) == 1:
            return found[0]
    return None


def _no_offset(names: Sequence[str], hint: str = "") -> DataError:
    return DataError(
        f"The data has no column {listed(names, quoted)} for the model's offset.{hint} Add or rename it."
    )


def _loose(name: str) -> str:
    return re.sub(r"^#|[ _]|(?<=[a-z])[.-](?=[a-z])", "", folded(name))


def _underscored(name: str) -> str:
    return tidy(name).replace(" ", "_")


_KEYS: tuple[Callable[[str], str], ...] = (str, _underscored, lambda name: folded(_underscored(name)), _loose)


def _filled(row: list[str]) -> int:
    """The length of a row without the empty cells at its end."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _framed(sheet: Sheet, start: int, header: list[str] | None) -> TableLayout:
    lengths = Counter(len(row) for row in sheet.head[start:] if _filled(row))
    usual = lengths.most_common(1)[0][0] if lengths else 0
    if header is None:
        return TableLayout(start, usual, None)
    return TableLayout(start, width := max(_filled(header), min(usual, len(header))), header[:width])


def _find_header(sheet: Sheet, slots: Sequence[Slot]) -> TableLayout:
    """With no names to look for: data starts at the first row that holds a value."""
    lists = [slot.feature.categories or () for slot in slots]
    lists += [each.categories for each in open_lists([slot.feature for slot in slots])]
    known = {folded(str(name)) for categories in lists for name in categories}
    hashes = {value for slot in slots for value in slot.feature.hashes or ()}
    header, warnings = None, []
    for index, row in enumerate(sheet.head):
        if not (cells := [cell.strip() for cell in row if cell.strip()]):
            continue
        values = [is_number(cell) or is_missing(cell) or folded(cell) in known for cell in cells]
        if hashes:
            values = [
                value or category_hash(cell) in hashes for value, cell in zip(values, cells, strict=True)
            ]
        if header is None and _is_numbered_header(row, sheet.head[index + 1 :], index + 1):
            warnings.append(f"Row {index + 1} counts up from 0, so it was taken for a header from pandas.")
            return replace(_framed(sheet, index + 1, row), warnings=tuple(warnings))
        if not any(values) or (header is None and cells[0].lower() in ("id", "index")):
            header = row if 2 * len(cells) > len(slots) else header
            continue
        if header is not None or values[0] or len(cells) > min(2, len(slots) // 2):
            # Empty rows may be cases too, unless they are only the margin of a worksheet.
            while index and (header or sheet.all_text) and _is_empty(sheet.head[index - 1]):
                index -= 1
            return replace(_framed(sheet, index, header), warnings=tuple(warnings))
        warnings.append(f"Row {index + 1}, which starts with {quoted(cells[0])}, was taken for a title.")
    names = [slot.feature.name for slot in slots if slot.feature.name]
    raise DataError(
        "No row of numbers was found"
        + (f", and no header with the model's features: {listed(names, quoted)}" if names else "")
        + ". The table needs a row for each case, with cells separated by commas, semicolons or tabs."
    )


def _is_empty(row: list[str]) -> bool:
    return bool(row) and not _filled(row)


def _is_numbered_header(row: list[str], below: list[list[str]], line: int) -> bool:
    """pandas heads nameless columns 0, 1, 2, which could be a row of data."""
    cells = [cell.strip() for cell in row[: _filled(row)]]
    if has_index := not cells[0]:
        del cells[0]
    if cells != [*map(str, range(len(cells)))] or not any(map(_filled, below)):
        return False
    if len(cells) >= _COUNTING_ROWS:
        return True
    for column in range(has_index + len(cells)):
        under = [other[column] for other in below if column < len(other) and not is_missing(other[column])]
        if under and not any(_WHOLE.fullmatch(cell.replace("-", "", 1)) for cell in under):
            return True
    if has_index and all(other and _WHOLE.fullmatch(other[0]) for other in below if _filled(other)):
        return True
    raise DataError(
        f"Row {line} holds {', '.join(cells)}, which could be pandas' header or a row of data. Give the "
        f"table a header of {', '.join(f'f{cell}' for cell in cells)}, in place of that row or above it."
    )


def _by_name(layout: TableLayout, sheet: Sheet, slots: Sequence[Slot], aside: Sequence[str]) -> TableLayout:
    names = {at: slot.feature.name for at, slot in enumerate(slots) if slot.feature.name}
    free = dict(enumerate(layout.header or ()))
    columns: dict[int, int] = {}
    for key in _KEYS:
        if len(columns) == len(names):
            break
        offered: dict[str, list[int]] = {}
        for column, name in free.items():
            offered.setdefault(key(name), []).append(column)
        wanted = {at: key(name) for at, name in names.items() if at not in columns}
        rivals = Counter(wanted.values())
        for at, name in wanted.items():
            if len(found := offered.get(name, [])) > 1:
                raise DataError(
                    f"Columns {found[0] + 1} and {found[1] + 1} are both named {quoted(names[at])}. "
                    "Rename or remove one."
                )
            if found and rivals[name] == 1:
                columns[at] = found[0]
                del free[found[0]]
    if missing := [name for at, name in names.items() if at not in columns]:
        close = difflib.get_close_matches(missing[0], list(free.values()), 1)
        hint = f" Is {quoted(close[0])} meant to be {quoted(missing[0])}?" if close else ""
        if all(slots[at].feature.offset for at in names if at not in columns):
            raise _no_offset(missing, hint)
        raise DataError(
            f"The data has no column {listed(missing, quoted)}, though {len(columns)} of the model's "
            f"{len(names)} features are there by name.{hint} Add or rename the columns; empty cells count "
            "as missing."
        )
    if not (nameless := [at for at in range(len(slots)) if at not in names]):
        return replace(layout, columns=tuple(columns[at] for at in range(len(slots))), how="by name")
    only_offsets = all(slots[at].feature.offset for at in names)
    others = replace(layout, header=[free.get(column, "") for column in range(layout.width)])
    numbered = _by_number(others, len(nameless)) if only_offsets else None
    rest = (numbered and replace(numbered, header=layout.header)) or _by_position(
        layout, sheet, [slots[at] for at in nameless], _without(layout, [*free], aside), False
    )
    columns |= zip(nameless, rest.columns, strict=True)
    how = f"by name where the model has names, and the rest {rest.how}"
    return replace(rest, columns=tuple(columns[at] for at in range(len(slots))), how=how)


def _by_number(layout: TableLayout, count: int) -> TableLayout | None:
    """Columns with the names that libraries make up for nameless features: f0, x0, Column_0."""
    found = [
        (int(parts[2]), parts[1], column)
        for column, name in enumerate(layout.header or ())
        if (parts := _MADE_UP.fullmatch(_loose(name)))
    ]
    if sorted(number for number, _, _ in found) != [*range(count)] or len({s for _, s, _ in found}) != 1:
        return None
    columns = tuple(column for _, _, column in sorted(found))
    how = f"by the numbers in their names, from {quoted(layout.name(columns[0]))} up"
    return replace(layout, columns=columns, how=how)


def _without(layout: TableLayout, columns: Sequence[int], aside: Sequence[str]) -> list[int]:
    excluded = {find_column(layout.header or (), name) for name in aside}
    return [column for column in columns if column not in excluded]


def _by_position(
    layout: TableLayout, sheet: Sheet, slots: Sequence[Slot], columns: list[int], any_width: bool
) -> TableLayout:
    needed, placeless = len(slots), set(sheet.placeless)

    def cells(column: int) -> list[str]:
        return [cell for cell in sheet.first_cells(column, layout.start) if cell.strip()]

    def is_blank(column: int) -> bool:
        return not layout.name(column) and not cells(column)

    def is_id(column: int) -> bool:
        nameless_index = bool(layout.header) and not layout.name(column) and column == 0
        return nameless_index or bool(_NOT_A_FEATURE.fullmatch(layout.name(column)))

    def is_words(column: int) -> bool:
        return not any(map(is_number, cells(column))) and not all(map(is_missing, cells(column)))

    # Only the ends are trimmed: a column of words among the features is more likely one of them.
    offered = len(columns)
    unplaced = [layout.name(column) for column in columns if layout.name(column) in placeless]
    columns = [column for column in columns if layout.name(column) not in placeless]
    for spare in (is_blank, is_id):
        columns = _trimmed(columns, spare, needed)
    sure = len(columns)
    if not any(slot.takes_text for slot in slots):
        columns = _trimmed(columns, lambda at: is_words(at) or is_id(at) or is_blank(at), needed)
    names = [slot.feature.name for slot in slots if slot.feature.name]
    remedy = (
        f"Name the columns {listed(names, quoted)}" if names else "Keep only the features, in training order"
    )
    if len(columns) < needed <= offered:
        raise DataError(
            f"No column has the name of a feature, and {listed(unplaced, quoted)} cannot be matched by "
            "position, which a folder's name or a key that comes and goes does not have. "
            + (
                f"{remedy}."
                if names
                else "Save the features in one file, in training order, as CSV or Parquet."
            )
        )
    if len(columns) < needed or (len(columns) > needed and not any_width):
        cause = "no column has the name of a feature" if names else "the model does not name them"
        raise DataError(
            f"The model needs {needed:,} features and the data has {offered:,} columns, and since {cause}, "
            f"there is no telling which is which. {remedy}."
        )
    if sheet.guessed_encoding and not "".join(names).isascii() and layout.header:
        raise DataError(f"No column has the name of a feature. {remedy}.")
    warnings = list(layout.warnings)
    used, first = columns[:needed], columns[0]
    counts_rows = _counts_rows(cells(first))
    suspects = [end for end in (first, used[-1]) if is_id(end) and layout.name(end).lower() != "y"]
    if suspects or (counts_rows and needed < max(sure, len(columns))):
        raise DataError(
            f"The {layout.label([*suspects, first][0])} looks like an id or a target, and by position it "
            f"would be a feature. {remedy}. If it is a feature, give it another name."
        )
    if counts_rows:
        warnings.append(f"The {layout.label(first)} counts the rows like an id, but was used as a feature.")
    if names and layout.header:
        warnings.append(
            f"No column has the name of a feature, so they were taken in order: {layout.label(first)} "
            f"as {quoted(names[0])}, and so on. Check that the order is the model's."
        )
    how = (
        f"by position (columns {first + 1} to {used[-1] + 1})"
        if needed > 1
        else f"by position (column {first + 1})"
    )
    return replace(layout, columns=tuple(used), how=how, warnings=tuple(warnings))


def _trimmed(columns: list[int], spare: Callable[[int], bool], needed: int) -> list[int]:
    first, end = 0, len(columns)
    while end - first > needed and spare(columns[end - 1]):
        end -= 1
    while end - first > needed and spare(columns[first]):
        first += 1
    return columns[first:end]


def _counts_rows(cells: list[str]) -> bool:
    if len(cells) < _COUNTING_ROWS or not all(_WHOLE.fullmatch(cell) for cell in cells):
        return False
    return all(int(cell) == int(cells[0]) + at for at, cell in enumerate(cells))
