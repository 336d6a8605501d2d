"""`Unfolded`: a pipeline's trees as they were trained, which verification holds the folded ones against."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats
from tensorwood.model.forest import Forest
from tensorwood.model.steps import Step

if TYPE_CHECKING:
    from tensorwood.model.model import Model


@dataclass(frozen=True, eq=False)
class Booster:
    """Trees that a library other than scikit-learn can run."""

    model: "Model"
    """With a wrapper around them, this has their splits but not their scores."""
    absent: tuple[Step, ...] = ()
    """If they are given a sparse matrix: for each feature, true where that holds no value."""


@dataclass(frozen=True, eq=False)
class Unfolded:
    trained: Forest
    sources: tuple[Step, ...]
    """For each of its features."""
    places: dict[int, int]
    """From a step's column to where that lies in the rows of the folded forest."""
    booster: Booster | None = None

    @property
    def is_booster(self) -> bool:
        """No wrapper has changed what the booster gives."""
        return self.booster is not None and self.booster.model.ensembles[0].forest is self.trained

    def matrix(self, rows: Array) -> Floats:
        """[rows, features of `trained`]"""
        return self._through(self.sources, rows).astype(np.float64)

    def stored(self, rows: Array) -> Bools | None:
        """[rows, features of `trained`] the cells of a sparse matrix; None for a dense one."""
        return ~self._through(self.booster.absent, rows) if self.booster and self.booster.absent else None

    def _through(self, steps: tuple[Step, ...], rows: Array) -> Array:
        columns = np.ascontiguousarray(rows.T, np.float64)
        return np.column_stack([step(columns[self.places[step.column]]) for step in steps])


@dataclass(eq=False)
class WrappedEstimator:
    """One estimator in a wrapper. Its steps count columns through: the raw ones, then all derived ones."""

    record: Any = None
    """Its saved fields, without its members."""
    members: list["WrappedEstimator"] = field(default_factory=list)
    trees: Unfolded | None = None
    """For a tree model, which needs no record."""
    decision: float | None = None
    """What its `decision_function`, if it has one, multiplies the trees' margins by."""
    sources: list[Step] = field(default_factory=list)
    """A linear model's columns."""
    made: list[int] = field(default_factory=list)
    """The derived columns that hold a stack's members' scores."""

    @property
    def all_made(self) -> set[int]:
        return set(self.made).union(*(member.all_made for member in self.members))


@dataclass(frozen=True, eq=False)
class Wrapper:
    """A wrapper as it was saved, before its members were joined or combined."""

    root: WrappedEstimator
    derived: tuple[tuple[str, int], ...]
    """For each derived column, the host's tensor that holds it, and its place there."""
