"""The selected row, a feature to a line."""

import numpy as np

from tensorwood.model.forest import NONE
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.searching import feature_column
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.theme import theme

VALUE = 1
"""The column that can be edited."""


class ValuesTable(Listing):
    def __init__(self, inspection: Inspection, jobs: Jobs, editor: Editor) -> None:
        super().__init__("Values of this row", jobs)
        self._inspection, self._editor = inspection, editor
        self._edited = self._on_path = np.zeros(0, bool)
        self.entry_column = VALUE
        inspection.changed.connect(self._follow)

    def edit_feature(self, feature: int) -> None:
        self.mark(feature)
        self.setCurrentIndex(self.currentIndex().siblingAtColumn(VALUE))
        self.setFocus()
        self.edit(self.currentIndex())

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            self.clear()
            return
        forest = selection.forest
        if change & (Change.ROW | Change.TREE):
            self._edited = selection.edited
            self._on_path = np.bincount(forest.feature[selection.path[:-1]], minlength=forest.n_features) > 0
            self.refresh()
        if Change.ENSEMBLE in change:
            self.fill(self._columns(selection), np.arange(forest.n_features))
        if Change.NODE in change and selection.node != NONE and not forest.is_leaf[selection.node]:
            self.mark(int(forest.feature[selection.node]))

    def _columns(self, selection: Selection) -> list[ListColumn]:
        return [
            feature_column(selection.ensemble),
            ListColumn(
                "Value",
                self._editor.text,
                numeric=True,
                sample="-0.000000000",
                about="Type another value to see what it would change. Delete makes it missing.",
                tint=lambda item: theme.colours.edited if self._edited[item] else None,
                editing=self._editor.editing(int),
            ),
            ListColumn(
                "Note",
                self._note,
                lambda items: ~(self._edited | self._on_path)[items],
                sample="on the path",
                about="Click to bring the edited features, and those on the row's path, to the top.",
                muted=True,
            ),
        ]

    def _note(self, feature: int) -> str:
        if self._edited[feature]:
            return f"was {self._editor.text(feature, unedited=True)}"
        if self._on_path[feature]:
            return "on the path"
        model = self._inspection.model
        if model is not None and feature < len(model.columns) and model.columns[feature].feature.offset:
            return "offset"
        return "derived" if model is not None and feature >= len(model.columns) else ""
