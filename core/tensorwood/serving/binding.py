"""Which column of a table feeds which of a model's values. Only the names decide, and only once."""

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.layout import Slot, find_layout, names_found
from tensorwood.data.sheet import ArraySheet
from tensorwood.model.phrases import counted, listed, quoted

_MOST_REMEMBERED = 256
_NAME_THEM = "Name them in training order with Predictor(model, columns=[...])."

Names = tuple[Hashable, ...]


@dataclass(frozen=True)
class Binding:
    columns: tuple[int, ...]
    """The column of each slot."""
    labels: tuple[str, ...]
    """How a message names each of those."""
    bare: bool
    """The table is an array, or a frame that only numbers its columns."""
    warnings: tuple[str, ...] = ()


class Binder:
    def __init__(self, slots: Sequence[Slot], any_width: bool) -> None:
        self._slots, self._any_width = slots, any_width
        self._bound: dict[Names | int, Binding] = {}
        self._first: list[str] | None = None
        """The names that were first taken in order, for the values that the model does not name."""
        self._lock = threading.Lock()

    def __call__(self, names: Names | None, width: int) -> Binding:
        key = width if names is None else names
        if (binding := self._bound.get(key)) is None:
            binding = self._in_order(range(width)) if names is None else self._by_names(names)
            if len(self._bound) < _MOST_REMEMBERED:
                self._bound[key] = binding
        return binding

    def _in_order(self, columns: Sequence[int]) -> Binding:
        needed = len(self._slots)
        if len(columns) < needed or (len(columns) > needed and not self._any_width):
            named = [slot.feature.name for slot in self._slots if slot.feature.name]
            raise DataError(
                f"The model needs {counted(needed, 'feature')} and the data has "
                f"{counted(len(columns), 'column')} with no names. Give only the features, in training "
                f"order{f': {listed(named, quoted)}' if named else ''}."
            )
        labels = [
            f"column {at + 1}" + (f" ({quoted(name)})" if (name := slot.feature.name) else "")
            for at, slot in zip(columns, self._slots, strict=False)
        ]
        return Binding(tuple(columns[:needed]), tuple(labels), bare=True)

    def _by_names(self, names: Names) -> Binding:
        texts, slots = list(map(str, names)), self._slots
        sheet = ArraySheet([np.zeros(0)] * len(texts), texts)
        wanted = [slot.feature.name for slot in slots if slot.feature.name]
        if not names_found(sheet, slots)[0]:
            if names and set(names) == set(range(len(names))) and not any(s.feature.offset for s in slots):
                return self._in_order(sorted(range(len(names)), key=lambda at: int(texts[at])))
            if wanted:
                raise DataError(
                    f"The data has no column {listed(wanted, quoted)}. Its columns are "
                    f"{listed(texts, quoted) or 'none'}. Rename them, or give an array in that order."
                )
        try:
            layout = find_layout(sheet, slots, (), self._any_width)
        except DataError as error:
            raise error if len(wanted) == len(slots) else DataError(f"{error} Or: {_NAME_THEM}") from None
        warnings: tuple[str, ...] = ()
        if "by position" in layout.how:
            taken = [
                texts[at] for at, slot in zip(layout.columns, slots, strict=True) if not slot.feature.name
            ]
            self._refuse_another_order(taken)
            warnings = (
                f"The model does not name its columns, so {listed(taken, quoted)} were taken in that order. "
                f"{_NAME_THEM}",
            )
        return Binding(layout.columns, tuple(map(layout.label, layout.columns)), False, warnings)

    def _refuse_another_order(self, taken: list[str]) -> None:
        with self._lock:
            first = self._first = self._first or taken
        if differing := [(now, then) for now, then in zip(taken, first, strict=True) if now != then]:
            now, then = map(quoted, differing[0])
            raise DataError(
                f"The model does not name its columns, and this table has {now} where an earlier one had "
                f"{then}. {_NAME_THEM}"
            )
