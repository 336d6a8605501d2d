"""What a graph's encoders and scalers tell about the raw columns: categories, usual values, refusals."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.model.columns import TEXT, Column, Domain, Input
from tensorwood.model.features import Unseen
from tensorwood.model.steps import Step


class DomainNotes:
    """Filled while a graph is traced."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._named: defaultdict[int, dict[str | float, None]] = defaultdict(dict)
        self._strict: defaultdict[int, list[tuple[Step, Array]]] = defaultdict(list)
        self.free_text: set[int] = set()
        """Columns whose text goes somewhere that is not followed, so that no list of categories covers it."""
        self.never_missing: set[int] = set()

    def name(self, at: int, values: Array, step: Step | None) -> None:
        """A node names these results of `step`. They count where they are values of the column itself."""
        column = self._columns[at]
        found: Iterable[str | float] = ()
        if values.dtype == object and column.dtype == TEXT:
            found = filter(None, values.tolist())
        elif values.dtype == object and column.whole_range:
            found = (float(text) for text in values.tolist() if text.removeprefix("-").isdecimal())
        elif values.dtype != object and column.dtype != TEXT and step is not None:
            own = column.fed(values[np.isfinite(values)])
            found = own[step(own) == own].astype(np.float64).tolist()
        self._named[at].update(dict.fromkeys(found))

    def require(self, step: Step, keys: Array) -> None:
        """The graph fails unless `step` gives one of these."""
        self._strict[step.column].append((step, keys))

    def settle(self, inputs: Sequence[Input]) -> tuple[tuple[Input, ...], dict[int, Domain]]:
        """The inputs with the categories of their text, and the domains."""
        columns, domains = list(self._columns), {}
        for at in {*self._named, *self._strict, *self.never_missing}:
            columns[at] = self._settled(at)
            domains[at] = columns[at].domain
        features = (column.feature for column in columns)
        described = (replace(each, features=tuple(next(features) for _ in each.features)) for each in inputs)
        return tuple(described), domains

    def _settled(self, at: int) -> Column:
        column, values = self._columns[at], tuple(self._named[at])
        numbers = np.array(values if column.dtype != TEXT else range(len(values)), np.float64)
        if column.dtype == TEXT:
            column = replace(column, feature=replace(column.feature, categories=values))
        # The named values, then another, then a missing one.
        tried = column.fed(np.append(numbers, [numbers.max(initial=0) + 1, np.nan]))
        accepted = np.ones(len(tried), bool)
        for step, keys in self._strict[at]:
            known = set(keys.tolist())
            accepted &= [value in known for value in step(tried).tolist()]
        closed, takes_missing = not accepted[-2], bool(accepted[-1]) and at not in self.never_missing
        kept = tuple(value for value, is_accepted in zip(values, accepted, strict=False) if is_accepted)
        feature = self._columns[at].feature
        if column.dtype == TEXT and values and at not in self.free_text:
            feature = replace(column.feature, unseen=Unseen.REFUSED if closed else Unseen.OTHER)
        return Column(feature, column.dtype, Domain(kept, closed, takes_missing))
