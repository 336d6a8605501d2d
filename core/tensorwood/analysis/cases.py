"""`Cases`: rows in a model's raw columns, which can be picked from and changed."""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.columns import Feeds, raw_feeds, raw_rows, raw_texts
from tensorwood.model.model import Model
from tensorwood.runtime.typed_rows import TypedRow


@dataclass(frozen=True, eq=False)
class Cases:
    model: Model
    numbers: Floats  # [rows, raw columns] float64
    texts: dict[int, Array]
    """[rows] for each column of text, whose words may be none of its categories."""

    @classmethod
    def of(cls, model: Model, feeds: Feeds) -> "Cases":
        numbers = raw_rows(model.inputs, feeds)[:, : len(model.columns)]
        return cls(model, np.asarray(numbers, np.float64), raw_texts(model.inputs, feeds))

    @classmethod
    def typed(cls, model: Model, row: TypedRow) -> "Cases":
        texts = {at: np.array([text], object) for at, text in row.texts.items()}
        return cls(model, np.array(row.numbers[None, : len(model.columns)], np.float64), texts)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Ints | slice) -> "Cases":
        return Cases(self.model, self.numbers[rows], {at: cells[rows] for at, cells in self.texts.items()})

    def row(self, at: int) -> TypedRow:
        return TypedRow(self.numbers[at].copy(), {key: str(cells[at]) for key, cells in self.texts.items()})

    def feeds(self) -> Feeds:
        return raw_feeds(self.model.inputs, self.numbers, self.texts)  # type: ignore[arg-type]

    def with_numbers(self, numbers: Floats) -> "Cases":
        """The same rows with other values. Text stays as written wherever its code does."""
        texts = {
            at: np.where(
                differs(numbers[:, at], self.numbers[:, at]),
                self.model.columns[at].fed(numbers[:, at]),
                cells,
            )
            for at, cells in self.texts.items()
        }
        return Cases(self.model, numbers, texts)

    def with_column(self, column: int, values: Floats | float) -> "Cases":
        numbers = self.numbers.copy()
        numbers[:, column] = values
        return self.with_numbers(numbers)

    def each_with(self, column: int, values: Floats) -> "Cases":
        """[rows × values] every row with each of these values in turn."""
        return self[np.repeat(np.arange(len(self)), len(values))].with_column(
            column, np.tile(values, len(self))
        )


def differs(one: Floats, other: Floats) -> Bools:
    found: Bools = (one != other) & ~(np.isnan(one) & np.isnan(other))
    return found


def some_of(count: int, most: int) -> Ints:
    """At most that many positions, ascending and always the same. A stride could follow a pattern."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, max(1, most), replace=False))
