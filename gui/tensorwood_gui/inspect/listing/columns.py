"""What a listing shows, column by column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Ints


@dataclass(frozen=True)
class Editing:
    """Each takes an item."""

    text: Callable[[int], str]
    choices: Callable[[int], list[str]]
    commit: Callable[[int, str], None]


@dataclass(frozen=True)
class Column:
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


class LazyColumns:
    """Columns made as they come into view, for tables with very many."""

    def __init__(self, count: int, make: Callable[[int], Column]) -> None:
        self._count, self._make = count, cache(make)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, place: int) -> Column:
        return self._make(place)


Columns = Sequence[Column] | LazyColumns


def counts(title: str, values: Array, about: str = "", *, bar: bool = False) -> Column:
    """A column of whole numbers, indexed by item."""
    most = int(values.max(initial=1))
    return Column(
        title,
        lambda item: f"{values[item]:,}",
        values.__getitem__,
        numeric=True,
        sample=f"{most:,}000" if bar else f"{most:,}",
        about=about,
        bar=(lambda item: float(values[item]) / most) if bar else None,
    )
