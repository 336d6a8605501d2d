"""The score's card: the row's result, how it builds up, and what an edit did to it."""

import numpy as np
from PySide6.QtWidgets import QComboBox, QHBoxLayout

from tensorwood.explanation.cells import margin_text
from tensorwood.explanation.row import changed_trees, contributions
from tensorwood.explanation.words import outcome, output_names, signed
from tensorwood.model.phrases import counted
from tensorwood_gui import text
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.row.plot import BuildUpPlot
from tensorwood_gui.inspect.row.whole import WholeModelLine
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line, Pane, padded, small_font
from tensorwood_gui.jobs import Jobs


class ScorePane(Pane):
    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__("Score pane")
        self._inspection = inspection
        _, self._detail = self.add_title("Score")
        self.outputs = QComboBox(minimumContentsLength=9)
        self.outputs.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.outputs.setAccessibleName("Output to plot")
        self.outputs.activated.connect(inspection.select_output)
        self.header.addWidget(self.outputs)
        self.result = Line()
        text.embolden(self.result, 1.25)
        self.margin, self.effect = Line(muted=True), Line()
        self.whole = WholeModelLine(inspection, jobs)
        self.plot = BuildUpPlot(inspection)
        self.changed = Listing("Trees that changed leaf", jobs)
        self.changed.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 13) + 44)
        self.changed.chosen.connect(inspection.select_tree)
        for line in (self.margin, self.effect, self.whole):
            line.setFont(small_font(self))
        for line in (self.result, self.margin, self.whole, self.effect):
            self.body.addWidget(padded(line))
        below = QHBoxLayout()
        below.addWidget(self.plot, 1)
        below.addWidget(self.changed)
        self.body.addLayout(below, 1)
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            self.changed.clear()
            return
        ensemble, row = selection.ensemble, selection.explanation
        if Change.ENSEMBLE in change:
            self.outputs.clear()
            self.outputs.addItems(names := output_names(ensemble))
            lone = len(names) == 1 and selection.forest.head.labels is not None
            self._detail.setText(f"toward {names[0]}, tree by tree" if lone else "tree by tree")
            self.outputs.setVisible(selection.forest.n_outputs > 1)
        if change & (Change.ROW | Change.OUTPUT):
            self.outputs.setCurrentIndex(selection.output)
            self.result.setText(outcome(ensemble, row.scores, row.labels))
            margin = float(row.margins[selection.output])
            self.margin.setText(margin_text(ensemble, selection.output, margin, row.row))
        if Change.ROW in change or (Change.OUTPUT in change and Change.TREE not in change):
            self._list_changes(selection)
        self.changed.mark(selection.tree)

    def _list_changes(self, selection: Selection) -> None:
        before, after = selection.unedited, selection.explanation
        trees = changed_trees(before, after)
        self.effect.setVisible(before is not after)
        self.changed.setVisible(len(trees) > 0)
        who = counted(len(trees), "tree") if len(trees) else "No tree"
        self.effect.setText(
            f"{who} changed leaf. It was {outcome(selection.ensemble, before.scores, before.labels)}."
        )
        was, now = (contributions(selection.forest, row, selection.output) for row in (before, after))
        with np.errstate(invalid="ignore"):
            change = now - was

        def in_full(tree: int) -> str:
            first, second = selection.forest.leaf_id[[before.reached[tree], after.reached[tree]]]
            return f"From leaf {first} ({signed(was[tree])}) to leaf {second} ({signed(now[tree])})"

        columns = [
            ListColumn("Tree", "{:,}".format, np.asarray, numeric=True, sample="0,000", tip=in_full),
            ListColumn(
                "Change",
                lambda tree: signed(change[tree], 3),
                change.__getitem__,
                True,
                tip=in_full,
            ),
        ]
        self.changed.fill(columns, trees)
