"""What can be seen inside the converted graph: the leaves that it reaches, and what it makes of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.verification.compare.batch import Batch


@dataclass(frozen=True, eq=False)
class Trace:
    seen: Array  # [rows, features] what reached the converted trees
    leaf_ids: Ints  # [rows, trees] in the source's numbering
    values: Floats  # [rows, trees, width]
    margins: Floats  # [rows, outputs]
    scores: Floats  # [rows, score columns]
    labels: Array | None = None

    @property
    def outputs(self) -> dict[str, Array]:
        return {"scores": self.scores} | ({} if self.labels is None else {"labels": self.labels})

    def __getitem__(self, rows: Array) -> "Trace":
        return replace(self, **{name: part[rows] for name, part in vars(self).items() if part is not None})


@dataclass(frozen=True, eq=False)
class Tracer:
    """Shows one of the converted graph's ensembles."""

    run: Callable[[Batch], Trace]
    fed: bool
    """It takes a batch's feeds through the file's own preprocessing. Otherwise it starts at the trees."""
    base: Floats | None = None
    """The base score that the graph holds, where it can be read."""
    decisive: bool = True
    """A difference inside is a fault by itself. Otherwise it only explains outputs that differ."""
    comparable_values: bool = True
    """Leaf values are stored as in the source, not scaled or spread over other columns."""
    paired: Bools | None = None
    """[trees] those whose leaves have counterparts in the source; None for all."""
    on_device: bool = True
