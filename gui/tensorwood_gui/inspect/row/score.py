"""The score's card: the row's score against the cut-off, how it builds up, and what an edit did to it."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout

from tensorwood.analysis.score import Score
from tensorwood.explanation.cells import margin_text
from tensorwood.explanation.row import changed_trees, contributions
from tensorwood.explanation.words import outcome, output_names, signed
from tensorwood.model.arrays import Floats
from tensorwood.model.phrases import counted, number
from tensorwood_gui import text
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.row.plot import BuildUpPlot
from tensorwood_gui.inspect.row.whole import WholeScores
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line, Pane, padded, small_font
from tensorwood_gui.jobs import Jobs

_CAVEAT = "These trees only: the graph takes their score further."


class ScorePane(Pane):
    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__("Score pane")
        self._inspection = inspection
        _, self.detail = self.add_title("Score")
        self.outputs = QComboBox(minimumContentsLength=9)
        self.outputs.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.outputs.setAccessibleName("Output to plot")
        self.outputs.activated.connect(inspection.select_output)
        self.header.addWidget(self.outputs)
        self.result, self.side = text.heading(scale=1.25), Line()
        self.result.setMinimumWidth(1)
        self.others, self.effect, self.margin = Line(), text.label(wrap=True), Line(muted=True)
        self.plot = BuildUpPlot(inspection)
        self.classes = Listing("Score of each class", jobs)
        self.classes.chosen.connect(inspection.scoring.set_interest, Qt.ConnectionType.QueuedConnection)
        self.changed = Listing("Trees that changed leaf", jobs)
        self.changed.chosen.connect(inspection.select_tree)
        headline = QHBoxLayout()
        headline.setContentsMargins(8, 0, 8, 0)
        headline.setSpacing(6)
        headline.addWidget(self.result)
        headline.addWidget(self.side, 1)
        self.body.addLayout(headline)
        for line in (self.others, self.effect, self.margin):
            line.setFont(small_font(self))
            self.body.addWidget(padded(line))
        below = QHBoxLayout()
        below.addWidget(self.plot, 3)
        for listing, digits in ((self.classes, 17), (self.changed, 13)):
            listing.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * digits) + 44)
            below.addWidget(listing)
        self.body.addLayout(below, 1)
        self._whole = WholeScores(inspection, jobs, self)
        self._whole.changed.connect(self._show_score)
        self.card.moved.connect(self._share_room)
        inspection.changed.connect(self._follow)
        inspection.scoring.changed.connect(lambda: self._follow(Change.OUTPUT | Change.TREE))

    def _follow(self, change: Change) -> None:
        model, selection = self._inspection.model, self._inspection.selection
        if model is None or selection is None:
            self.changed.clear()
            return
        ensemble, row, names = selection.ensemble, selection.explanation, output_names(selection.ensemble)
        if Change.ENSEMBLE in change:
            self.outputs.clear()
            self.outputs.addItems(names)
        if change & (Change.ROW | Change.OUTPUT):
            self.outputs.setCurrentIndex(selection.output)
            self.outputs.setVisible(len(names) > 1 and self._inspection.output_of_interest is None)
            words = margin_text(ensemble, selection.output, float(row.margins[selection.output]), row.row)
            whose = ["these trees alone"] if model.combining.operators or len(model.ensembles) > 1 else []
            score = self._inspection.scoring.score
            is_interest = score is not None and names[selection.output] == score.name()
            if (len(names) > 1 or selection.forest.head.labels) and not is_interest:
                whose.append(f"toward {names[selection.output]}")
            start = ", ".join(whose)
            self.margin.setText(
                f"{start[0].upper()}{start[1:]}: {words[0].lower()}{words[1:]}" if whose else words
            )
        if Change.ROW in change or (Change.OUTPUT in change and Change.TREE not in change):
            self._list_changes(selection)
        self.changed.mark(selection.tree)

    def _show_score(self) -> None:
        model, selection = self._inspection.model, self._inspection.selection
        score, now, was = self._inspection.scoring.score, self._whole.now, self._whole.was
        if model is None or selection is None:
            return
        before, after = selection.unedited, selection.explanation
        trees = len(changed_trees(before, after))
        moved = f"{counted(trees, 'tree') if trees else 'No tree'} changed leaf."
        self.effect.setVisible(before is not after)
        self.classes.clear()
        if score is None or now is None:
            goes_on = bool(model.combining.operators) or len(model.ensembles) > 1
            self.detail.setText("")
            self.result.setText(
                "…" if self._whole.busy else outcome(selection.ensemble, after.scores, after.labels)
            )
            self.side.setText("")
            self.others.setText(_CAVEAT if goes_on and not self._whole.busy else "")
            earlier = outcome(selection.ensemble, before.scores, before.labels)
            self.effect.setText(moved if self._whole.busy else f"It was {earlier}. {moved}")
        else:
            value = float(now[score.column])
            self.detail.setText(score.title)
            self.result.setText(score.text(value))
            self.side.setText(score.side_text(value))
            pair = len(score.labels) == 2
            self.others.setText(
                "  ·  ".join(f"{score.name(at)}: {score.text(now[at])}" for at in (0, 1)) if pair else ""
            )
            self.effect.setText(
                "" if was is None else f"{_move(score, float(was[score.column]), value)} {moved}"
            )
            if len(score.labels) > 2:
                self._list_classes(score, now, was)
        self.others.setVisible(bool(self.others.text()))
        self._share_room()

    def _share_room(self) -> None:
        """Beside the plot there is room for one list, unless the pane fills the window."""
        self.classes.setVisible(many := len(self.classes.items) > 0)
        self.changed.setVisible(len(self.changed.items) > 0 and (self.card.filling or not many))

    def _list_classes(self, score: Score, now: Floats, was: Floats | None) -> None:
        def in_full(at: int) -> str:
            earlier = "" if was is None else f" It was {score.text(was[at])}."
            return f"{score.name(at)}: {number(now[at], exact=True)}.{earlier}\nClick to follow this one."

        shares = np.nan_to_num(now / (1 if score.is_probability else np.abs(now).max() or 1))
        columns = [
            ListColumn("Class" if score.of_classes else "Output", score.name, np.asarray, tip=in_full),
            ListColumn(
                "Probability" if score.is_probability else "Score",
                lambda at: score.text(now[at]),
                now.__getitem__,
                numeric=True,
                sample="0.000000",
                tip=in_full,
                bar=(lambda at: float(shares[at])) if score.of_classes else None,
            ),
        ]
        self.classes.fill(columns, np.argsort(-now, stable=True) if score.of_classes else np.arange(len(now)))
        self.classes.mark(score.column)

    def _list_changes(self, selection: Selection) -> None:
        before, after = selection.unedited, selection.explanation
        was, now = (contributions(selection.forest, row, selection.output) for row in (before, after))
        with np.errstate(invalid="ignore"):
            change = now - was

        def in_full(tree: int) -> str:
            first, second = selection.forest.leaf_id[[before.reached[tree], after.reached[tree]]]
            return f"From leaf {first} ({signed(was[tree])}) to leaf {second} ({signed(now[tree])})"

        columns = [
            ListColumn("Tree", "{:,}".format, np.asarray, numeric=True, sample="0,000", tip=in_full),
            ListColumn("Change", lambda tree: signed(change[tree], 3), change.__getitem__, True, tip=in_full),
        ]
        self.changed.fill(columns, changed_trees(before, after))
        self._share_room()


def _move(score: Score, was: float, now: float) -> str:
    """`Down from 0.698, across the cut-off.`"""
    if not (now > was or now < was):
        return "No change." if now == was else f"It was {score.text(was)}."
    crossed = score.cutoff is not None and score.above(np.array(was)) != score.above(np.array(now))
    return (
        f"{'Up' if now > was else 'Down'} from {score.text(was)}{', across the cut-off' if crossed else ''}."
    )
