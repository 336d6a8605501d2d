"""How much each feature is used, and every split on the chosen one."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from tensorwood.explanation.forest import is_above, splits_on
from tensorwood.explanation.words import node_text, step
from tensorwood.model.arrays import Bools, Ints
from tensorwood.model.features import feature_name
from tensorwood.model.phrases import counted
from tensorwood_gui.inspect.listing.columns import ListColumn, counts
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.searching import FeatureSearch, feature_column
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line, padded
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.text import embolden
from tensorwood_gui.theme import theme

_PASSED = 3


class FeaturesView(QWidget):
    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__()
        self._inspection = inspection
        self.usage = Listing("Feature usage", jobs)
        self.usage.chosen.connect(self._list_splits)
        self.search = FeatureSearch(inspection, self.usage)
        self.title = Line()
        embolden(self.title)
        self.splits = Listing("Splits on the feature", jobs)
        self.splits.chosen.connect(inspection.select_node)
        self.splits.chosen.connect(inspection.wants_page)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.search)
        layout.addWidget(self.usage, 1)
        layout.addWidget(padded(self.title))
        layout.addWidget(self.splits, 1)
        inspection.changed.connect(self._follow)
        inspection.wants_splits.connect(self._open_splits)

    def _open_splits(self, feature: int) -> None:
        self.search.clear()
        self.usage.mark(feature)
        self._list_splits(feature)
        self.splits.horizontalHeader().setSortIndicator(_PASSED, Qt.SortOrder.AscendingOrder)
        if len(self.splits.items):
            self._inspection.select_node(int(self.splits.items[0]))

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            self.usage.clear()
            self.splits.clear()
            return
        if Change.ENSEMBLE in change:
            used = selection.usage
            columns = [
                feature_column(selection.ensemble),
                counts("Splits", used.splits, "Splits that read the feature", bar=True),
                counts("Trees", used.trees, "Trees that split on the feature"),
            ]
            self.usage.fill(columns, np.arange(len(used.splits)))
            self.usage.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
            self.usage.mark(most := int(used.splits.argmax()))
            self._list_splits(most)
        if Change.ROW in change:
            self.splits.refresh(_PASSED)
        if Change.NODE in change:
            self.splits.mark(selection.node)

    def _list_splits(self, feature: int) -> None:
        selection = self._inspection.selection
        assert selection is not None
        ensemble, forest = selection.ensemble, selection.forest
        splits = splits_on(forest, feature)

        def passed(nodes: Ints) -> Bools:
            return is_above(
                forest,
                nodes,
                (self._inspection.selection or selection).explanation.reached[forest.tree[nodes]],
            )

        self.title.setText(f"{counted(len(splits), 'split')} on {feature_name(ensemble.features, feature)}")
        columns = [
            counts("Tree", forest.tree),
            ListColumn(
                "Left if",
                lambda node: (
                    step(ensemble, node, (self._inspection.selection or selection).explanation.row).test
                ),
                forest.threshold.__getitem__,
                tip=lambda node: node_text(ensemble, node),
            ),
            counts("Depth", forest.depth),
            ListColumn(
                "Row",
                lambda node: "here" if passed(np.array([node]))[0] else "",
                lambda nodes: ~passed(nodes),
                sample="here",
                about="Whether this row comes to the split",
                tint=lambda node: theme.colours.path if passed(np.array([node]))[0] else None,
            ),
        ]
        self.splits.fill(columns, splits)
        self.splits.mark(selection.node)
