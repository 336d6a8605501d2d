"""`Importance`: how far each column moves the score on average, as its mean absolute reason."""

from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.aspects import Aspect
from tensorwood.analysis.cases import some_of
from tensorwood.analysis.reasons import Explainer, Reasons
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Floats
from tensorwood.model.columns import Feeds, row_count, some_rows
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted

_QUICK_STEPS = 1_500_000_000
"""Steps down to a leaf, times rows, that take some seconds."""
_FEWEST_ROWS = 100
_MOST_ROWS = 50_000


@dataclass(eq=False)
class Importance:
    """It grows with each `add`."""

    explainer: Explainer
    of_rows: int
    """In the table."""
    rows: int = 0

    def __post_init__(self) -> None:
        explainer = self.explainer
        means = int(explainer.starts[1]) if explainer.alike else 0
        # [columns, outputs], and then the means over ensembles that are alike.
        self._total, self._count = np.zeros((2, len(explainer.columns), len(explainer.outputs) + means))

    def add(self, reasons: Reasons) -> None:
        values = reasons.values
        if self.explainer.alike:
            each = np.split(values, len(self.explainer.parts), axis=2)
            values = np.concatenate([values, np.mean(each, axis=0)], axis=2)
        known = np.isfinite(values)
        self._total += np.abs(values).sum(axis=0, where=known)
        self._count += known.sum(axis=0)
        self.rows += len(known)

    def of(self, aspect: Aspect) -> Floats:
        """[columns]"""
        at = aspect.outputs[0] + (len(self.explainer.outputs) if aspect.is_mean else 0)
        mean: Floats = self._total[:, at] / np.maximum(self._count[:, at], 1) * abs(aspect.scale)
        return mean

    @property
    def scope(self) -> str:
        """`all 400 rows`, `a sample of 2,000 of the 90,000 rows`"""
        if self.rows < self.of_rows:
            return f"a sample of {self.rows:,} of the {self.of_rows:,} rows"
        return f"all {self.rows:,} rows" if self.rows > 1 else counted(self.rows, "row")


def importance_of(
    explainer: Explainer, table: Feeds, progress: Progress = silent, *, every_row: bool = False
) -> Importance:
    """From as many rows as are quick, always the same ones."""
    found = Importance(explainer, row_count(table))
    if not every_row:
        table = some_rows(table, some_of(found.of_rows, _quick_rows(explainer.model)))
    for _, block in explainer.blocks(table, progress):
        found.add(block)
    return found


def _quick_rows(model: Model) -> int:
    """Past about eight columns on a path, each costs more than the last."""
    steps = 1.0
    for forest in (each.forest for each in model.ensembles):
        depth = np.minimum(forest.depth[forest.is_leaf], forest.n_features)
        steps += float((depth * np.where(depth > 8, depth / 2, 1)).sum()) * forest.width**0.5
    return int(float(f"{np.clip(_QUICK_STEPS / steps, _FEWEST_ROWS, _MOST_ROWS):.1g}"))
