"""`Step`: preprocessing that reads one column, as data that can be run on any values of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array

Function = Callable[..., Array]
"""It works value by value, rounds as the source does, and can be pickled."""


@dataclass(frozen=True, eq=False)
class Step:
    """`function(*operands)`, where an operand is a constant or an earlier step of the same column.

    Folding relies on this: while the flat operands stay the same and no other meets one of `breaks`, the
    result never both rises and falls, and is NaN throughout or nowhere.
    """

    column: int
    function: Function | None = None
    """None for the column itself, as `Column.fed` gives it."""
    operands: tuple[Any, ...] = ()
    breaks: Sequence[float] | Array = ()
    jumps_only: bool = False
    """The result changes at the breaks and nowhere else."""

    def __call__(self, values: Array) -> Array:
        if self.function is None:
            return values
        with np.errstate(all="ignore"):
            return self.function(
                *(each(values) if isinstance(each, Step) else each for each in self.operands)
            )

    def then(
        self,
        function: Function,
        *constants: Any,
        breaks: Sequence[float] | Array = (),
        jumps_only: bool = False,
    ) -> "Step":
        return Step(self.column, function, (self, *constants), breaks, jumps_only)

    def cast(self, dtype: type | np.dtype[Any]) -> "Step":
        """As C does it. What an integer type cannot hold is only safe to cast from a flat step or a float."""
        dtype = np.dtype(dtype)
        if dtype.kind == "b":
            return self.then(np.asarray, dtype, breaks=[0], jumps_only=True)
        ends = [np.iinfo(dtype.name).min, np.iinfo(dtype.name).max + 1] if dtype.kind in "iu" else []
        return self.then(np.asarray, dtype, breaks=[float(end) for end in ends])

    def equals(self, value: Array | np.generic) -> "Step":
        """NaN counts as equal to NaN."""
        if value != value:
            return self.then(np.isnan, jumps_only=True)
        return self.then(
            np.equal, value, breaks=[] if value.dtype == object else value.ravel(), jumps_only=True
        )

    def replacing(self, old: Array | np.generic, new: Array | np.generic) -> "Step":
        return Step(self.column, np.where, (self.equals(old), new, self))

    @property
    def earlier(self) -> list["Step"]:
        return [each for each in self.operands if isinstance(each, Step)]

    @cached_property
    def flat(self) -> bool:
        """It takes only a few values, each over whole stretches of the column."""
        return self.jumps_only or (self.function is not None and all(each.flat for each in self.earlier))

    @cached_property
    def depth(self) -> int:
        return 1 + max((each.depth for each in self.earlier), default=0)

    @cached_property
    def calls(self) -> int:
        """How many functions one run calls. A step that is read twice runs twice."""
        return 1 + sum(each.calls for each in self.earlier)
