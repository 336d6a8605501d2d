"""The table of trees."""

import numpy as np

from tensorwood.explanation.words import output_names, signed
from tensorwood.model.arrays import Floats
from tensorwood.model.phrases import number
from tensorwood_gui.inspect.listing.columns import ListColumn, counts
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.shades import extent
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import Jobs


class TreesTable(Listing):
    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__("Trees", jobs)
        self._inspection = inspection
        self._shares: Floats = np.zeros(0)
        self._full = 1.0
        self.chosen.connect(inspection.select_tree)
        self.chosen.connect(inspection.wants_page)
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            self.clear()
            return
        anew = Change.ROW in change or (Change.OUTPUT in change and Change.TREE not in change)
        if anew:
            self._shares = selection.shares
            self._full = (max(map(abs, extent(self._shares))) or 1.0) * selection.sense
        if Change.ENSEMBLE in change:
            self.fill(self._columns(selection), np.arange(selection.forest.n_trees))
        elif anew:
            self.refresh(self.model().columnCount() - 1)
        if Change.TREE in change:
            self.mark(selection.tree)

    def _columns(self, selection: Selection) -> list[ListColumn]:
        forest, names = selection.forest, output_names(selection.ensemble)
        output = ListColumn(
            "Output",
            lambda tree: names[forest.tree_output[tree]],
            forest.tree_output.__getitem__,
            about="The output that it feeds",
        )

        def in_full(tree: int) -> str:
            base = selection.held_base.get(tree)
            rest = "" if base is None else f", besides the base score of {number(base)} that its leaves hold"
            return signed(self._shares[tree]) + rest

        several = forest.width < forest.n_outputs
        return [
            counts("Tree", np.arange(forest.n_trees)),
            counts("Depth", forest.tree_depth),
            counts("Leaves", forest.tree_leaves),
            *([output] if several else []),
            ListColumn(
                "This row",
                lambda tree: signed(self._shares[tree], 3),
                lambda trees: self._shares[trees],
                numeric=True,
                sample="+0.000000" if several else None,
                about="What the tree adds to this row's margin, in blue if that raises the score"
                + (", for the output that the score plot shows" if forest.width > 1 else ""),
                tip=in_full,
                bar=lambda tree: float(np.nan_to_num(self._shares[tree] / self._full)),
            ),
        ]
