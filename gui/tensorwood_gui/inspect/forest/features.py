"""How much each feature matters, and every split on the chosen one."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from tensorwood.analysis.waterfall import amount_text
from tensorwood.explanation.forest import is_above, splits_on
from tensorwood.explanation.words import node_text, step
from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.features import feature_name
from tensorwood.model.phrases import counted
from tensorwood_gui.inspect.explaining import Explaining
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


def importance_column(means: Floats, title: str, about: str) -> ListColumn:
    """NaN is for a feature whose reason goes to other columns."""
    most = float(np.nan_to_num(means).max())
    return ListColumn(
        title,
        lambda item: "" if np.isnan(means[item]) else amount_text(float(means[item]), most, sign=False),
        means.__getitem__,
        numeric=True,
        sample=f"{amount_text(most, most)}000",
        about=about,
        bar=lambda item: float(np.nan_to_num(means[item])) / (most or 1),
    )


class FeaturesView(QWidget):
    def __init__(self, inspection: Inspection, explaining: Explaining, jobs: Jobs) -> None:
        super().__init__()
        self._inspection, self._explaining = inspection, explaining
        self._ranked: object = None
        self._user_chose = False
        self.usage = Listing("Feature usage", jobs)
        self.usage.chosen.connect(self._choose)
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
        for signal in (explaining.importance.changed, explaining.reason_changed, inspection.scoring.changed):
            signal.connect(self._rank)

    def showEvent(self, event: QShowEvent) -> None:
        self._rank()

    def _choose(self, feature: int) -> None:
        self._user_chose = True
        self._list_splits(feature)

    def _open_splits(self, feature: int) -> None:
        self.search.clear()
        self.usage.mark(feature)
        self._choose(feature)
        self.splits.horizontalHeader().setSortIndicator(_PASSED, Qt.SortOrder.AscendingOrder)
        if len(self.splits.items):
            self._inspection.select_node(int(self.splits.items[0]))

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            self.usage.clear()
            self.splits.clear()
            return
        if Change.ENSEMBLE in change:
            self._ranked, self._user_chose = None, False
            self._rank()
        if Change.ROW in change:
            self.splits.refresh(_PASSED)
        if Change.NODE in change:
            self.splits.mark(selection.node)

    def _rank(self) -> None:
        """By reasons once there is a table, and this is on show; until then by splits."""
        if (selection := self._inspection.selection) is None:
            return
        result = self._explaining.importance
        found = result.get() if self.isVisible() else result.value
        aspect = found and self._explaining.aspect_of(found.explainer, selection.index)
        if self._ranked == (ranked := (selection.ensemble, found, aspect)):
            return
        self._ranked, used, chosen = ranked, selection.usage, self.usage.marked
        columns = [
            feature_column(selection.ensemble),
            counts("Splits", used.splits, "Splits that read the feature", bar=not aspect),
        ]
        if found and aspect:
            own, means = found.explainer.parts[selection.index].column_of, np.full(len(used.splits), np.nan)
            means[[*own]] = found.of(aspect)[[*own.values()]]
            about = f"Mean absolute reason: how far it moves the {aspect.title}, over {found.scope}"
            columns.insert(1, importance_column(means, "Reason", about))
        else:
            columns.append(counts("Trees", used.trees, "Trees that split on the feature"))
        self.usage.fill(columns, np.arange(len(used.splits)))
        self.usage.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
        self.search.textChanged.emit(self.search.text())
        if not self._user_chose or chosen is None:
            chosen = int(np.nan_to_num(means).argmax() if found and aspect else used.splits.argmax())
            self._list_splits(chosen)
        self.usage.mark(chosen)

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
