"""What a listing shows, column by column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.phrases import size_text
from tensorwood_gui.state.notices import Tone

_WIDEST = 42


@dataclass(frozen=True)
class Editing:
    """Each takes an item."""

    text: Callable[[int], str]
    choices: Callable[[int], list[str]]
    commit: Callable[[int, str], None]


@dataclass(frozen=True)
class ListColumn:
    """The functions take an item, which is whatever number the owner knows a line by."""

    title: str
    text: Callable[[int], str]
    keys: Callable[[Ints], Array] | None = None
    """What these items are sorted by."""
    numeric: bool = False
    sample: str | None = None
    """Text as wide as the column; None to take the spare room."""
    about: str = ""
    muted: bool = False
    lead: Callable[[int], str] | None = None
    """The start of the text, which is cut short before the rest is."""
    tip: Callable[[int], str] | None = None
    bar: Callable[[int], float] | None = None
    """From −1 to 1."""
    tint: Callable[[int], str | None] | None = None
    editing: Editing | None = None
    slow_keys: Callable[[Ints, Progress], Array] | None = None
    """In place of `keys`, where finding them is long enough to need a Cancel button."""
    tone: Callable[[int], Tone | None] | None = None
    """For an icon before the text."""


class LazyColumns:
    """Columns made as they come into view, for tables with very many."""

    def __init__(self, count: int, make: Callable[[int], ListColumn]) -> None:
        self._count, self._make = count, cache(make)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, place: int) -> ListColumn:
        return self._make(place)


Columns = Sequence[ListColumn] | LazyColumns


@dataclass(frozen=True)
class Cell:
    """For a table small enough to be written out."""

    text: str
    number: float | None = None
    """What it sorts by."""
    tip: str = ""
    tone: Tone | None = None

    @classmethod
    def of_size(cls, count: int | None, tip: str = "") -> "Cell":
        return cls("" if count is None else size_text(count), count, tip)


def of_cells(
    title: str, cells: Sequence[Cell], *, stretch: bool = False, sortable: bool = True
) -> ListColumn:
    numeric = any(cell.number is not None for cell in cells)
    keys = np.array(
        [cell.number if numeric else cell.text.casefold() for cell in cells], float if numeric else str
    )
    longest = max((("MM" if cell.tone else "") + cell.text for cell in cells), key=len, default="")
    return ListColumn(
        title,
        lambda item: cells[item].text,
        keys.__getitem__ if sortable else None,
        numeric=numeric,
        sample=None if stretch else f"{longest[:_WIDEST]}00",
        tip=lambda item: cells[item].tip or cells[item].text,
        tone=lambda item: cells[item].tone,
    )


def counts(title: str, values: Array, about: str = "", *, bar: bool = False) -> ListColumn:
    """A column of whole numbers, indexed by item."""
    most = int(values.max(initial=1))
    return ListColumn(
        title,
        lambda item: f"{values[item]:,}",
        values.__getitem__,
        numeric=True,
        sample=f"{most:,}000" if bar else f"{most:,}",
        about=about,
        bar=(lambda item: float(values[item]) / most) if bar else None,
    )
