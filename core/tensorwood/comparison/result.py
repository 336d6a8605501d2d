"""`ModelComparison`: what `compare` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.base.display import card
from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath, refuse_overwrite
from tensorwood.base.progress import Progress, silent
from tensorwood.comparison import document, wording
from tensorwood.comparison.columns import ColumnPair
from tensorwood.comparison.inputs import InputChange
from tensorwood.comparison.names import ROLES
from tensorwood.comparison.scored import ScoredTable
from tensorwood.comparison.segments import Segment
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted

_SEGMENTS_ON_A_CARD = 3


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison:
    """What changed between two models. Rows are named by their positions in the data, from 0."""

    old: Model
    new: Model
    inputs: tuple[InputChange, ...]
    """What changed in the columns, their categories and the classes."""
    warnings: tuple[str, ...]
    pairs: tuple[ColumnPair, ...] = field(default=())
    """Internal, as `table` is."""
    table: ScoredTable | None = None

    @property
    def old_scores(self) -> Floats:
        """[rows]"""
        return self._scored.old.scores

    @property
    def new_scores(self) -> Floats:
        return self._scored.new.scores

    @property
    def cutoff(self) -> float | None:
        return self._scored.score.cutoff

    @property
    def crossed(self) -> Ints:
        """Ascending: the rows that are above the cut-off under one model and not under the other."""
        return np.flatnonzero(self._crossing)

    @property
    def up(self) -> Ints:
        """Those that only the new model puts above it."""
        return np.flatnonzero(self._crossing > 0)

    @property
    def down(self) -> Ints:
        return np.flatnonzero(self._crossing < 0)

    @property
    def changed(self) -> Ints:
        """Those that cross or, among several classes, change class. With no cut-off, all that moved."""
        return self._scored.changed

    @property
    def segments(self) -> tuple[Segment, ...]:
        """The groups of rows that moved most. The first accounts for most of the change."""
        return self._scored.segments

    @property
    def summary(self) -> str:
        if self.table is None:
            return wording.inputs_headline(self.inputs)
        return f"{wording.headline(self.table)} {wording.detail(self.table)}".strip()

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dump`."""
        return {
            "format": document.FORMAT,
            "version": document.JSON_VERSION,
            "summary": self.summary,
            "old": document.model_record(self.old),
            "new": document.model_record(self.new),
            "inputs": [document.change_record(change) for change in self.inputs],
            "data": None if self.table is None else document.table_record(self.table),
            "warnings": list(self.warnings),
        }

    def export(self, path: StrPath, progress: Progress | None = None) -> tuple[str, ...]:
        """Write every changed row, with both scores and both models' reasons, as CSV or Parquet.

        Returns notes on what the reasons explain.
        """
        from tensorwood.comparison.export import export_rows

        return export_rows(self._scored, self.changed, self._spare(path), progress or silent)

    def save(self, path: StrPath, progress: Progress | None = None) -> None:
        """Write one HTML page that loads nothing else."""
        from tensorwood.comparison.page import save_page

        save_page(self, self.table, self._spare(path), progress or silent)

    def __repr__(self) -> str:
        changes = counted(len(self.inputs), "input change")
        if (table := self.table) is None:
            return f"<ModelComparison: {changes}, no data>"
        if table.score.cutoff is None:
            return (
                f"<ModelComparison: {len(table.changed):,} of {counted(len(table), 'row')} move, {changes}>"
            )
        up, down = table.crossings()
        return (
            f"<ModelComparison: {up + down:,} of {counted(len(table), 'row')} cross {table.score.cutoff:g} "
            f"({up:,} up, {down:,} down), {changes}>"
        )

    def _repr_html_(self) -> str:
        facts = [
            (role.capitalize(), f"{model.path.name + ': ' if model.path else ''}{wording.model_text(model)}")
            for role, model in zip(ROLES, (self.old, self.new), strict=True)
        ]
        if self.table is not None:
            facts += [(label, f"{old} → {new}") for label, old, new in wording.figures(self.table)]
            lines = [
                f"{each.text}: {wording.change_text(each.change)} in {counted(len(each.rows), 'row')}"
                for each in self.segments[:_SEGMENTS_ON_A_CARD]
            ]
            facts.append(("Moved most", "\n".join(lines)))
        return card(self.summary, facts, [*self.warnings, *map(str, self.inputs)])

    @property
    def _scored(self) -> ScoredTable:
        if self.table is None:
            raise TensorwoodError(
                "These models were compared without data, so no row was scored. Give a table."
            )
        return self.table

    @property
    def _crossing(self) -> Ints:
        if self.cutoff is None:
            raise TensorwoodError("No row can cross without a cut-off. Give one, or use `changed`.")
        return self._scored.crossing

    def _spare(self, path: StrPath) -> Path:
        models = (self.old, self.new)
        sources = [
            *(each.path for each in models),
            *(each.preprocess.path for each in models if each.preprocess),
        ]
        refuse_overwrite(Path(path), [*sources, None if self.table is None else self.table.old.rows.path])
        return Path(path)
