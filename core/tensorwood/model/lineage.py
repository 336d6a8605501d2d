"""`Lineage`: where the features of a file's own trees come from. A reader traces it once, at load."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Floats
from tensorwood.model.columns import Column
from tensorwood.model.features import Feature
from tensorwood.model.forest import Forest
from tensorwood.model.steps import Step


@dataclass(frozen=True)
class Derived:
    """A feature that no `Step` can state, because it reads several columns or cannot be run exactly."""

    name: str | None
    origins: frozenset[int]
    """The raw columns that it may depend on."""
    credited: frozenset[int] = frozenset()
    """Those of them that share its reason equally, where its library says so."""


@dataclass(frozen=True, eq=False)
class Lineage:
    stored: Forest
    """The trees as the file holds them, behind the preprocessing."""
    columns: tuple[Column, ...]
    """The model's raw columns, then a column for each derived feature."""
    sources: tuple[Step, ...]
    """For each feature of `stored`, from one of `columns`."""
    derived: dict[int, Derived]
    """By feature of `stored`, in the order of their columns."""

    @classmethod
    def of(cls, stored: Forest, raw: Sequence[Column], features: Sequence[Step | Derived]) -> "Lineage":
        columns, sources, derived = list(raw), [], {}
        for at, feature in enumerate(features):
            sources.append(feature if isinstance(feature, Step) else Step(len(columns)))
            if isinstance(feature, Derived):
                columns.append(Column(Feature(feature.name), np.dtype(stored.precision).name))
                derived[at] = feature
        return cls(stored, tuple(columns), tuple(sources), derived)

    @property
    def is_plain(self) -> bool:
        """The stored trees read a run of the raw columns, unchanged."""
        first = self.sources[0].column
        unchanged = (
            step.function is None and step.column == at for at, step in enumerate(self.sources, first)
        )
        return not self.derived and all(unchanged)

    def stored_rows(self, rows: Array) -> Floats:
        """[rows, columns] -> [rows, features of `stored`], in its precision."""
        fed = {at: self.columns[at].fed(rows[:, at]) for at in {step.column for step in self.sources}}
        result = np.empty((len(rows), len(self.sources)), self.stored.precision)
        with np.errstate(over="ignore"):
            for at, step in enumerate(self.sources):
                result[:, at] = step(fed[step.column])
        return result

    def with_derived(self, raw: Array, stored_rows: Array) -> Floats:
        """[rows, columns] from the raw columns and from what reached the stored trees."""
        count = len(self.columns) - len(self.derived)
        return np.hstack([raw[:, :count], stored_rows[:, list(self.derived)]], dtype=np.float64)
