"""What a model knows of one column."""

import enum
from dataclasses import dataclass

Category = str | int | float | bool


class Unseen(enum.Enum):
    """What the source does with a category that it was not trained on."""

    REFUSED = "refused"
    MISSING = "missing"
    OTHER = "other"
    """It is none of the categories, and not missing either. Its code is the number of categories."""


@dataclass(frozen=True)
class CutName:
    """What is left of a category's name that the file cut short."""

    code: int
    start: str
    length: int
    """Of the whole name, in characters."""


@dataclass(frozen=True)
class CategoryList:
    """Categories that the file lists without naming their column."""

    position: int
    """A later list belongs to a later column."""
    categories: tuple[Category, ...]


@dataclass(frozen=True)
class Doubt:
    """The file leaves open which list, if any, is this column's. See `model/lineup.py`."""

    lists: tuple[CategoryList, ...]
    trained: tuple[int, int] | None
    """The least and greatest value or code in training; None if training dropped the column."""
    far_fetched: tuple[int, ...] = ()
    """The positions of those lists that the file speaks against, short of ruling them out."""


@dataclass(frozen=True)
class Feature:
    name: str | None = None
    """None when the file gives no name, or only a made-up one such as `Column_3`."""
    categories: tuple[Category, ...] | None = None
    """What the training table held, where the file says. A category's code is its position."""
    unseen: Unseen = Unseen.REFUSED
    dates: bool = False
    """The categories are dates or moments, in ISO 8601."""
    cut: tuple[CutName, ...] = ()
    """The categories whose names above are only stand-ins."""
    doubt: Doubt | None = None
    """If set, `categories` is only presumed, until a table or the user settles it."""
    numbers: tuple[float, ...] = ()
    """If any, the source refuses every other number: they are categories that need no codes."""
    required: bool = False
    """The source refuses a missing value."""
    hashes: tuple[int, ...] | None = None
    """Of each category, ascending, if the source knows text only by its hash. See `model/hashed.py`."""
    aliases: tuple[tuple[str, int], ...] = ()
    """Further texts, from a table, that have the hash of a category; each with that category's code."""
    offset: bool = False
    """It is added to a margin, and the source's file knows nothing of it."""

    @property
    def is_categorical(self) -> bool:
        """A hashed column that no split reads has no categories, and takes text all the same."""
        return bool(self.categories) or self.hashes is not None


def feature_name(features: tuple[Feature, ...], index: int) -> str:
    return (features[index].name if index < len(features) else None) or f"x[{index}]"
