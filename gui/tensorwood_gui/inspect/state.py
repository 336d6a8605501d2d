"""The one selection that every view shares. It knows no widget."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Signal

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.data.ids import row_title
from tensorwood.explanation.forest import Usage, held_base, prepare, usage
from tensorwood.explanation.matrices import work_through
from tensorwood.explanation.row import Explanation, explain, leading_output
from tensorwood.explanation.traffic import Traffic, traffic
from tensorwood.explanation.words import output_names
from tensorwood.model.arrays import Array
from tensorwood.model.columns import raw_texts
from tensorwood.model.evaluate import path_to
from tensorwood.model.forest import NONE
from tensorwood.model.model import Ensemble, Format, Model
from tensorwood.runtime.typed_rows import (
    Edits,
    PickedRow,
    TypedRow,
    differences,
    first_row,
    row_of,
    with_derived,
    with_edits,
)
from tensorwood_gui.inspect.selection import Change, Divergence, Selection
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.scoring import Scoring

if TYPE_CHECKING:
    from tensorwood.conversion.build import Conversion
    from tensorwood.data.match import Rows
    from tensorwood.runtime.ensemble_rows import EnsembleRows
    from tensorwood.runtime.placement import Placement

_PREPARE, _ROWS, _TRAFFIC, _EDIT = "inspect-prepare", "inspect-rows", "inspect-traffic", "inspect-edit"
# Work this small takes a few milliseconds, and doing it at once spares the views a flicker.
_NODES_AT_ONCE = 30_000
_STEPS_AT_ONCE = 100_000
_STATE_THEIR_BASE = (Format.XGBOOST, Format.CATBOOST)
_HEAD_START = 0.1
"""Seconds for the new tree to be painted, before its traffic competes for the interpreter."""


def _picked(row: Explanation, texts: dict[int, str]) -> dict[str, Any]:
    """The fields of a `Selection` for a row with no edits."""
    return {"explanation": row, "unedited": row, "texts": texts, "unedited_texts": texts}


class Inspection(QObject):
    changed = Signal(object)
    """With the `Change` flags of all that differs, once everything is consistent."""
    edit_refused = Signal(str)
    wants_page = Signal()
    """Something was chosen elsewhere that only the Inspect tab can show."""
    wants_table = Signal()
    wants_splits = Signal(int)
    """With the column of the selected ensemble whose splits are to be listed."""

    def __init__(self, jobs: Jobs, scoring: Scoring, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self.scoring = scoring
        self.model: Model | None = None
        self.selection: Selection | None = None
        """None with no model, with no ensemble in it, and while a large one is being prepared."""
        self.rows: Rows | None = None
        self.data: EnsembleRows | None = None
        """What `rows` have become by the time that they reach the selected ensemble."""
        self.data_fault = ""
        self.source_row = 0
        """The picked row's place in `rows`. It stays when another ensemble is selected."""
        self.edits: dict[int, Edits] = {}
        """By place in `rows`. A row keeps its edits, in raw columns, while another is picked."""
        self.conversion: Conversion | None = None
        self.placement: Placement | None = None
        self.node_note: Callable[[int, int], str] = lambda ensemble, node: ""
        """What else is known of a node, for its tooltip."""
        self._pending: TypedRow | None = None
        """The latest edit, while its derived columns are being worked out."""
        self._off_table = False
        """The row is one that a check came up with."""
        self._interest: int | None = None
        scoring.changed.connect(self._follow_score)

    @property
    def busy(self) -> bool:
        return any(map(self._jobs.running, (_PREPARE, _ROWS, _TRAFFIC, _EDIT)))

    @property
    def picked(self) -> PickedRow | None:
        """The row for views that are about the whole model. `Change.ROW` tells of another, and of an edit."""
        model, rows, selection, place = self.model, self.rows, self.selection, self.source_row
        if model is None or selection is None:
            return None
        if rows is not None and len(rows) and not self._off_table:
            unedited = row_of(model, rows, place)
            edited = with_edits(unedited, self.edits.get(place, {}))
            return PickedRow(place, row_title(rows, place), edited, unedited)
        raw = slice(len(model.columns))
        return PickedRow(
            None,
            "A row on which the conversion differs" if self._off_table else "A made-up row",
            TypedRow(selection.explanation.row[raw], selection.texts),
            TypedRow(selection.unedited.row[raw], selection.unedited_texts),
        )

    @property
    def output_of_interest(self) -> int | None:
        """The selected ensemble's margin for the class of interest, if it has one for each class."""
        return None if self.selection is None else self._interest_in(self.selection.ensemble)

    def _interest_in(self, ensemble: Ensemble) -> int | None:
        score = self.scoring.score
        fits = (
            score is not None and score.is_about(ensemble) and ensemble.forest.n_outputs == len(score.labels)
        )
        return score.column if score is not None and fits else None

    def _sense_of(self, ensemble: Ensemble) -> int:
        score = self.scoring.score
        lone = (
            score is not None and score.is_about(ensemble) and ensemble.forest.n_outputs < len(score.labels)
        )
        return -1 if score is not None and lone and score.column == 0 else 1

    def _named(self, index: int) -> Ensemble:
        assert self.model is not None
        ensemble, score = self.model.ensembles[index], self.scoring.score
        if score is None or not (score.names or score.of_classes) or not score.is_about(ensemble):
            return ensemble
        named = replace(ensemble, own_names=tuple(map(score.name, range(len(score.labels)))))
        return ensemble if output_names(named) == output_names(ensemble) else named

    def _follow_score(self) -> None:
        if (selection := self.selection) is None:
            return
        if (named := self._named(selection.index)).own_names != selection.ensemble.own_names:
            self.selection = replace(selection, ensemble=named)
            self.changed.emit(Change.BELOW_MODEL)
        if (sense := self._sense_of(named)) != selection.sense:
            self._update(Change.OUTPUT, sense=sense)
        last, self._interest = self._interest, self.output_of_interest
        if self._interest not in (None, last):
            self.select_output(self._interest or 0)
            self._open_leading_tree()

    def set_model(self, model: Model | None) -> None:
        """Show another model, with no rows and no conversion."""
        self._jobs.cancel(_PREPARE, _ROWS, _TRAFFIC, _EDIT)
        self.model, self.data_fault, self.edits, self._off_table = model, "", {}, False
        self.selection = self.rows = self.data = self.conversion = self.placement = None
        self.scoring.set_model(model)
        self.changed.emit(~Change(0))
        if model is not None and model.ensembles:
            self.select_ensemble(0)

    def rename(self, model: Model) -> None:
        """The same model, with more of its categories named."""
        self.model = model
        if self.selection is not None:
            self.selection = replace(self.selection, ensemble=self._named(self.selection.index))
            self.changed.emit(Change.BELOW_MODEL)

    def set_rows(self, rows: Rows | None) -> None:
        self.rows, self.source_row, self.edits, self._off_table = rows, 0, {}, False
        self._drop_data()
        if self.selection is not None:
            self.selection = replace(self.selection, data_row=None, traffic=None, divergence=None)
        self.changed.emit(Change.DATA | Change.TRAFFIC | Change.ROW)
        self._fetch_data(any_row=True)

    def set_conversion(self, conversion: Conversion | None, placement: Placement | None = None) -> None:
        self.conversion, self.placement = conversion, placement
        self.changed.emit(Change.CONVERSION)

    def show_divergence(
        self,
        ensemble: int,
        tree: int,
        split_node: int | None,
        row_values: ArrayLike,
        reference_leaf_node: int | None,
        converted_leaf_node: int | None,
    ) -> None:
        """Open a tree at the split where the original and the conversion part, with both paths drawn."""

        def show() -> None:
            assert self.selection is not None
            forest = self.selection.forest
            row = explain(forest, np.asarray(row_values, np.float64))
            reference, converted = (
                path_to(forest, int(row.reached[tree]) if leaf in (None, NONE) else int(leaf or 0))
                for leaf in (reference_leaf_node, converted_leaf_node)
            )
            self._off_table = True
            split = NONE if split_node is None else int(split_node)
            self._update(
                Change.TREE | Change.ROW | Change.NODE | Change.OUTPUT,
                **self._about_tree(tree),
                **_picked(row, {}),
                data_row=None,
                node=int(reference[-1]) if split == NONE else split,
                divergence=Divergence(split, reference, converted),
            )
            self.wants_page.emit()

        self.select_ensemble(ensemble, show)

    def show_tree(self, ensemble: int, tree: int) -> None:
        self._show(ensemble, lambda: self.select_tree(tree))

    def show_node(self, ensemble: int, node: int) -> None:
        self._show(ensemble, lambda: self.select_node(node))

    def show_splits(self, ensemble: int, column: int) -> None:
        """List every split on a column, and open the first of them that the row comes to."""
        self._show(ensemble, lambda: self.wants_splits.emit(column))

    def show_table(self) -> None:
        self.wants_page.emit()
        self.wants_table.emit()

    def show_row(self, place: int) -> None:
        self.pick(place)
        self.wants_page.emit()

    def _show(self, ensemble: int, select: Callable[[], None]) -> None:
        self.wants_page.emit()
        self.select_ensemble(ensemble, select)

    def select_ensemble(self, index: int, then: Callable[[], None] = lambda: None) -> None:
        assert self.model is not None
        self._jobs.cancel(_PREPARE)
        if self.selection is not None and self.selection.index == index:
            then()
            return
        model, ensemble, last = self.model, self.model.ensembles[index], self.selection
        forest = ensemble.forest
        # A typed row carries over, since every ensemble reads the same raw columns.
        kept = TypedRow(last.explanation.row, last.texts) if last and last.data_row is None else None

        def work(progress: Progress) -> tuple[Usage, Explanation, dict[int, str]]:
            prepare(forest)
            progress(0.5, "Counting splits")
            row = first_row(model, index, kept)
            return usage(forest), explain(forest, row.numbers), row.texts

        def done(found: tuple[Usage, Explanation, dict[int, str]]) -> None:
            used, row, texts = found
            self._drop_data()
            named = self._named(index)  # A table may have come meanwhile.
            self._interest = self._interest_in(named)
            output = (leading_output(forest, row) or 0) if self._interest is None else self._interest
            tree = int((forest.tree_output == output).argmax())
            worked, path = work_through(forest, tree, row.row), path_to(forest, int(row.reached[tree]))
            self.selection = Selection(
                index,
                named,
                used,
                tree,
                output,
                worked=worked,
                path=path,
                sense=self._sense_of(named),
                held_base={} if model.format in _STATE_THEIR_BASE else held_base(forest),
                **_picked(row, texts),
            )
            self.changed.emit(Change.BELOW_MODEL)
            then()
            self._fetch_data(any_row=False)

        if forest.n_nodes <= _NODES_AT_ONCE and not ensemble.derived:
            done(work(silent))
        else:
            self._jobs.quietly(_PREPARE, work, done)

    def select_tree(self, tree: int) -> None:
        if self.selection is not None and tree != self.selection.tree:
            self._update(Change.TREE | Change.NODE | Change.OUTPUT, **self._about_tree(tree), node=NONE)

    def select_node(self, node: int) -> None:
        """Select a node, with its tree; NONE selects none."""
        if (selection := self.selection) is None or node == selection.node:
            return
        if node != NONE and (tree := int(selection.forest.tree[node])) != selection.tree:
            self._update(Change.TREE | Change.NODE | Change.OUTPUT, **self._about_tree(tree), node=node)
        else:
            self._update(Change.NODE, node=node)

    def select_output(self, output: int) -> None:
        if self.selection is not None and output != self.selection.output:
            self._update(Change.OUTPUT, output=output)

    def pick(self, place: int) -> None:
        """Pick one of `rows`, which may not reach the selected ensemble, or not yet."""
        self.source_row, self._off_table = place, False
        if self.data is not None and len(same := np.flatnonzero(self.data.source_row == place)):
            self.select_row(int(same[0]))
        elif self.selection is not None:
            self._update(Change.ROW, data_row=None)

    def select_row(self, data_row: int) -> None:
        """Pick one of the rows in `data`."""
        if (selection := self.selection) is None or self.data is None:
            return
        assert self.model is not None and self.rows is not None
        self.source_row, self._off_table = int(self.data.source_row[data_row]), False
        row = explain(selection.forest, self.data.rows[data_row])
        leading = leading_output(selection.forest, row) if self.output_of_interest is None else None
        output = selection.output if leading is None else leading
        columns = raw_texts(self.model.inputs, self.rows.feeds)
        texts = {at: str(cells[self.source_row]) for at, cells in columns.items()}
        self._update(Change.ROW | Change.OUTPUT, **_picked(row, texts), data_row=data_row, output=output)
        if edits := self.edits.get(self.source_row):
            self._change(edits)

    def edit(self, feature: int, value: float, text: str | None = None) -> None:
        """Ask what would happen with another value. The table of rows stays as it is."""
        self._change({feature: (value, text)})

    def apply(self, edits: Edits) -> None:
        """Edit raw columns of the `picked` row, on top of the edits that it has."""
        picked, selection = self.picked, self.selection
        if picked is None or selection is None:
            return
        if picked.place is None or selection.data_row is not None:
            self._change(edits)
        else:
            self._keep(differences(picked.unedited, with_edits(picked.row, edits)))
            self.changed.emit(Change.ROW)

    def _keep(self, edits: Edits) -> None:
        self.edits.pop(self.source_row, None)
        if edits:
            self.edits[self.source_row] = edits

    def _change(self, edits: Edits) -> None:
        if (model := self.model) is None or (selection := self.selection) is None:
            return
        shown = TypedRow(selection.explanation.row, selection.texts)
        row = with_edits(self._pending if self._pending and self._jobs.running(_EDIT) else shown, edits)
        feeds_others = any(edits.keys() & derived.origins for derived in selection.ensemble.derived)
        if not feeds_others and not self._jobs.running(_EDIT):
            self._show_edit(row)
            return
        self._pending = row
        self._jobs.quietly(
            _EDIT,
            lambda progress: with_derived(model, selection.index, row, progress),
            self._show_edit,
            lambda error: self.edit_refused.emit(str(error)),
        )

    def _show_edit(self, row: TypedRow) -> None:
        assert self.model is not None and self.selection is not None
        if self.selection.data_row is not None:
            found = differences(TypedRow(self.selection.unedited.row, self.selection.unedited_texts), row)
            self._keep({at: value for at, value in found.items() if at < len(self.model.columns)})
        edited = replace(
            self.selection, explanation=explain(self.selection.forest, row.numbers), texts=row.texts
        )
        if edited.edited.any():
            self._update(Change.ROW, explanation=edited.explanation, texts=edited.texts)
        else:
            self._update(Change.ROW, explanation=edited.unedited, texts=edited.unedited_texts)

    def undo_edits(self) -> None:
        kept = None if self._off_table else self.edits.pop(self.source_row, None)
        if self.selection is not None and (kept or self.selection.explanation is not self.selection.unedited):
            self._update(Change.ROW, explanation=self.selection.unedited, texts=self.selection.unedited_texts)

    def undo_all_edits(self) -> None:
        self.undo_edits()
        self.edits = {}
        self.changed.emit(Change.ROW)

    def step(self, by: int) -> None:
        """Move the selected node along the row's path. From a node off the path, go to the root."""
        if (selection := self.selection) is not None:
            place = np.flatnonzero(selection.path == selection.node)
            self.select_node(
                int(selection.path[np.clip(place[0] + by, 0, len(selection.path) - 1) if len(place) else 0])
            )

    def _open_leading_tree(self) -> None:
        """With a tree per class, start from one that speaks for the class that is plotted."""
        assert self.selection is not None
        feeds = self.selection.forest.tree_output == self.selection.output
        if (
            self.selection.node == NONE
            and self.selection.forest.width == 1
            and feeds.any()
            and not feeds[self.selection.tree]
        ):
            self.select_tree(int(feeds.argmax()))

    def _about_tree(self, tree: int) -> dict[str, int]:
        assert self.selection is not None
        forest = self.selection.forest
        return {
            "tree": tree,
            "output": self.selection.output if forest.width > 1 else int(forest.tree_output[tree]),
        }

    def _update(self, change: Change, **fields: Any) -> None:
        assert self.selection is not None
        if Change.ROW in change:
            self._jobs.cancel(_EDIT)
        if change & (Change.TREE | Change.ROW):
            fields.setdefault("divergence", None)
            forest, tree = self.selection.forest, fields.get("tree", self.selection.tree)
            row: Explanation = fields.get("explanation", self.selection.explanation)
            fields["worked"] = work_through(forest, tree, row.row)
            fields["path"] = path_to(forest, int(row.reached[tree]))
        if Change.TREE in change:
            fields["traffic"] = self._traffic_now(fields["tree"])
            change |= Change.TRAFFIC
        self.selection = replace(self.selection, **fields)
        self.changed.emit(change)

    def _drop_data(self) -> None:
        self._jobs.cancel(_ROWS, _TRAFFIC, _EDIT)
        self.data, self.data_fault = None, ""

    def _fetch_data(self, any_row: bool) -> None:
        """Find what reaches the ensemble; pick the same row as before or, if `any_row`, else the first."""
        model, rows, selection = self.model, self.rows, self.selection
        if model is None or rows is None or selection is None:
            return

        def work(progress: Progress) -> EnsembleRows:
            from tensorwood.runtime.ensemble_rows import ensemble_rows

            return ensemble_rows(model, rows.feeds, selection.index, progress=progress)

        def done(data: EnsembleRows) -> None:
            assert self.selection is not None
            self.data = data
            self._update(Change.DATA | Change.TRAFFIC, traffic=self._traffic_now(self.selection.tree))
            same = np.flatnonzero(data.source_row == self.source_row)
            if self.selection.divergence is None and (len(same) or (any_row and len(data.rows))):
                self.select_row(int(same[0]) if len(same) else 0)
                self._open_leading_tree()

        def failed(error: Exception) -> None:
            if not isinstance(error, TensorwoodError):
                self._jobs.failed.emit(error)
            self.data_fault = str(error)
            self.changed.emit(Change.DATA)

        self._jobs.quietly(_ROWS, work, done, failed)

    def _traffic_now(self, tree: int) -> Traffic | None:
        """The tree's traffic if it is quick to find. If not, it follows in a change of its own."""
        self._jobs.cancel(_TRAFFIC)
        if self.data is None or self.selection is None or not len(self.data.rows):
            return None
        forest = self.selection.forest
        rows: Array = self.data.rows
        if len(rows) * (int(forest.tree_depth[tree]) + rows.shape[1] // 10 + 1) <= _STEPS_AT_ONCE:
            return traffic(forest, tree, rows)

        def work(progress: Progress) -> Traffic:
            time.sleep(_HEAD_START)
            return traffic(forest, tree, rows, progress)

        self._jobs.quietly(_TRAFFIC, work, lambda found: self._update(Change.TRAFFIC, traffic=found))
        return None
