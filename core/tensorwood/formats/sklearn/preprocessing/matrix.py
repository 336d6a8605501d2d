"""`Matrix`: what one step of a pipeline hands to the next, as a recipe for each of its columns."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorwood.formats.pickles.records import GlobalName, Record
from tensorwood.model.features import Category
from tensorwood.model.steps import Step

DOUBLE, SINGLE = np.dtype(np.float64), np.dtype(np.float32)
NAN = math.nan
"""The only NaN among cells, so that a dict finds it."""

Cell = Category | None


class Unsupported(Exception):
    """A step that cannot be folded, with the reason as a clause. The walk adds its name and position."""


@dataclass(frozen=True)
class Raw:
    """A raw column that nothing has computed with yet, so it may still turn out to be text."""

    column: int
    fills: tuple[tuple[Cell, Cell], ...] = ()
    """What imputers have replaced, and with what, in order."""

    def filled(self, cell: Cell) -> Cell:
        for old, new in self.fills:
            cell = new if cell is old or cell == old else cell
        return cell


@dataclass(frozen=True)
class Computed:
    step: Step
    dtype: np.dtype[Any] = DOUBLE
    """That of the library's matrix. The step's own result may be narrower."""
    absent: Step | None = None
    """In a sparse matrix, and only there: true where no value is stored. `step` gives 0 there."""


Value = Raw | Computed
Matrix = Sequence[Value]


def is_sparse(matrix: Matrix) -> bool:
    return any(isinstance(value, Computed) and value.absent is not None for value in matrix)


def common_type(matrix: Matrix) -> np.dtype[Any]:
    """Raw numbers are float64, as pandas reads them from a file."""
    return np.result_type(bool, *{DOUBLE if isinstance(value, Raw) else value.dtype for value in matrix})


def sparse(step: Step, dtype: np.dtype[Any]) -> Computed:
    """A dense column's zeros are not stored."""
    return Computed(step, dtype, step.equals(np.float64(0)))


def cell(value: Any) -> Cell:
    """A saved category or fill value."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if isinstance(value, GlobalName) and value.name == "NA":
        return NAN
    if not isinstance(value, Category | None):
        raise Unsupported("some of its categories or fill values are neither text nor numbers")
    return NAN if value != value else value


def cells(values: Iterable[Any]) -> list[Cell]:
    return [cell(value) for value in values]


def since(record: Record, major: int, minor: int) -> bool:
    """Whether this version of scikit-learn, or a later one, saved it."""
    saved = re.findall(r"\d{1,4}", record.text("_sklearn_version", ""))[:2]
    return not saved or tuple(map(int, saved)) >= (major, minor)


def number_type(record: Record, name: str) -> np.dtype[Any]:
    """A parameter such as `dtype=np.float32`, `float` or `"int8"`."""
    given = record.value(name)
    word = given.name.removesuffix("_") if isinstance(given, GlobalName) else str(given)
    if word not in np.sctypeDict or np.dtype(word).kind not in "biuf":
        raise Unsupported(f"its {name} is no type of number")
    return np.dtype(word)
