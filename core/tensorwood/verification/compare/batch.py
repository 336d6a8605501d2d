"""Rows on their way to be compared, in each form that one of the two sides needs."""

from collections.abc import Callable
from dataclasses import dataclass

from tensorwood.model.arrays import Array, Ints
from tensorwood.model.columns import Feeds, row_count, some_rows
from tensorwood.model.model import Ensemble
from tensorwood.runtime.references.tables import Cells


@dataclass(frozen=True, eq=False)
class Batch:
    feeds: Feeds
    """For the model's inputs."""
    cells: Cells | None = None
    """Its categories before coding, where those say more than the codes."""
    rows: Array | None = None  # [rows, features] of the one ensemble that is followed, if any is
    reached: Ints | None = None  # [rows, trees] by our evaluator, where that is known already

    def __len__(self) -> int:
        return row_count(self.feeds)

    def __getitem__(self, at: Array | slice) -> "Batch":
        cells = self.cells and {column: values[at] for column, values in self.cells.items()}
        rows, reached = (None if part is None else part[at] for part in (self.rows, self.reached))
        return Batch(some_rows(self.feeds, at), cells, rows, reached)

    def altered(self, change: Callable[[Array], Array]) -> "Batch":
        """With `change` applied to all its real numbers."""
        feeds = {name: change(each) if is_real(each) else each for name, each in self.feeds.items()}
        rows = change(self.rows) if self.rows is not None and is_real(self.rows) else self.rows
        return Batch(feeds, self.cells, rows)

    def stored(self, ensemble: Ensemble) -> Array:
        """[rows, features of the stored trees] what the model's own preprocessing makes of `rows`."""
        assert self.rows is not None
        return self.rows if ensemble.lineage is None else ensemble.lineage.stored_rows(self.rows)


def is_real(values: Array) -> bool:
    return values.dtype.kind == "f" and values.ndim > 0
