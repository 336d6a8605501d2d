"""The row's path through the selected tree, in words."""

from functools import partial

from PySide6.QtCore import QModelIndex, Signal

from tensorwood.explanation.words import node_name, node_text, side, step, values_text
from tensorwood.model.features import feature_name
from tensorwood.model.forest import NONE
from tensorwood_gui import text
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.row.histogram import HistogramView
from tensorwood_gui.inspect.selection import Change, Divergence, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Pane, make_action, padded
from tensorwood_gui.jobs import Jobs


class StepsPane(Pane):
    edit_requested = Signal(int)
    """With a feature."""

    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__("Path pane")
        self._inspection = inspection
        _, self._detail = self.add_title("Path")
        self.commands = [
            make_action(self, "Step back along the path", partial(inspection.step, -1), "[", short="Back"),
            make_action(self, "Step forward along the path", partial(inspection.step, 1), "]", short="Step"),
        ]
        self.back_button, self.step_button = map(self.add_button, self.commands)
        self.parting = text.label(wrap=True, selectable=True)
        self.steps = Listing("Steps of the path", jobs)
        self.steps.horizontalHeader().hide()
        self.steps.chosen.connect(inspection.select_node)
        self.steps.doubleClicked.connect(self._edit)
        self.histogram = HistogramView(inspection)
        self.body.addWidget(padded(self.parting))
        self.body.addWidget(self.steps, 2)
        self.body.addWidget(self.histogram, 1)
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            self.steps.clear()
            return
        if change & (Change.ROW | Change.TREE):
            columns = [
                ListColumn(
                    "Step",
                    partial(_sentence, selection),
                    lead=partial(_feature, selection),
                    tip=partial(_in_full, selection),
                ),
                ListColumn("", partial(_turn, selection), sample="right", muted=True),
            ]
            self.steps.fill(columns, selection.path)
            self._detail.setText(f"through tree {selection.tree:,}")
            self.parting.setText(_parting(selection, selection.divergence) if selection.divergence else "")
            self.parting.setVisible(selection.divergence is not None)
        self.steps.mark(selection.node)
        self.commands[0].setEnabled(selection.node in selection.path[1:])
        self.commands[1].setEnabled(bool(selection.node != selection.path[-1]))

    def _edit(self, index: QModelIndex) -> None:
        selection = self._inspection.selection
        if selection and (feature := int(selection.forest.feature[selection.path[index.row()]])) != NONE:
            self.edit_requested.emit(feature)


def _sentence(selection: Selection, node: int) -> str:
    if not selection.forest.is_leaf[node]:
        return step(selection.ensemble, node, selection.explanation.row).finding
    gives = values_text(selection.ensemble, selection.tree, selection.worked.score)
    return f"{node_name(selection.forest, node).capitalize()} gives {gives}"


def _feature(selection: Selection, node: int) -> str:
    index = int(selection.forest.feature[node])
    return "" if index == NONE else feature_name(selection.ensemble.features, index)


def _turn(selection: Selection, node: int) -> str:
    if selection.forest.is_leaf[node]:
        return ""
    return "left" if selection.forest.left[node] in selection.path else "right"


def _in_full(selection: Selection, node: int) -> str:
    hint = "" if selection.forest.is_leaf[node] else "\nDouble-click to change the value."
    return f"{_sentence(selection, node)}\n\n{node_text(selection.ensemble, node)}{hint}"


def _parting(selection: Selection, divergence: Divergence) -> str:
    forest = selection.forest
    reference, converted = (
        node_name(forest, int(path[-1])) for path in (divergence.reference, divergence.converted)
    )
    if divergence.split == NONE or reference == converted:
        return f"The original and the conversion both reach {reference} in this tree."
    left = forest.left[divergence.split] in divergence.reference
    whose = " The steps below follow Tensorwood's own reading of the file."
    return (
        f"At {node_name(forest, divergence.split)} (node {forest.source_id[divergence.split]} in the file) "
        f"the original goes {side(left)}, to {reference}, "
        f"and the conversion goes {side(not left)}, to {converted}."
    ) + (whose if selection.path[-1] != divergence.reference[-1] else "")
