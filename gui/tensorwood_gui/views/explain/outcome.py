"""The score against an outcome column: AUC or RMSE, and observed against predicted at each node."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from tensorwood.analysis import response_words as words
from tensorwood.analysis.outcome import ENOUGH, Fit, likely_outcomes
from tensorwood.explanation.words import brief
from tensorwood.model.arrays import Floats, Ints
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import ListColumn, counts
from tensorwood_gui.inspect.widgets import padded
from tensorwood_gui.theme import theme
from tensorwood_gui.views.controls import combo, offer
from tensorwood_gui.views.explain.nodes import NodeListing, spin
from tensorwood_gui.views.explain.waiting import WaitingPane
from tensorwood_gui.views.plot import Plot

_MOST_DOTS = 3000
_ALL = -1


class OutcomePane(WaitingPane):
    def __init__(self, document: Document, plot: Plot) -> None:
        super().__init__("Outcome pane", document.responding.fit)
        self._document, self._plot = document, plot
        self._shown: object = None
        self._column = combo("Outcome column", "The column that says what really happened", 16)
        self._column.activated.connect(lambda: document.responding.set_outcome(self._column.currentData()))
        self._fewest = spin("Fewest rows of a node", ENOUGH, "At least ", " rows", least=1)
        self._tree = spin("Tree of the nodes", _ALL, "Tree ", least=_ALL)
        self._tree.setSpecialValueText("All trees")
        self.header.addWidget(text.heading("Outcome"))
        self.header.addSpacing(4)
        self.header.addWidget(self._column)
        self.header.addStretch(1)
        for each in (self._tree, self._fewest):
            each.valueChanged.connect(self.refresh)
            self.header.addWidget(each)
        self.headline = text.label(wrap=True)
        self.listing = NodeListing("Observed and predicted by node", document)
        self.content.addWidget(padded(self.headline))
        self.content.addWidget(self.listing, 1)
        self.content.addWidget(padded(text.label(words.GAP, muted=True, wrap=True)))

    def _draw(self) -> None:
        responding, rows, score = (
            self._document.responding,
            self._document.inspection.rows,
            self._document.scoring.score,
        )
        found = responding.fit.get()
        likely = likely_outcomes(rows, score) if rows and score else []
        names = dict.fromkeys([*likely, *(rows.extra if rows else ())])
        offer(self._column, {None: "Choose…", **{name: name for name in names}}, responding.outcome)
        self._plot.setVisible(found is not None and found.comparable)
        if found is None or score is None:
            if not names:
                self._say("Load a table that has a column of outcomes besides the model's own.")
            elif responding.outcome is None:
                self._say("Choose the column that says what really happened, above.")
            else:
                self._say_why_not(self._document.scoring.fault)
            return
        self._say()
        self._tree.setMaximum(int(found.nodes.tree.max()))
        if (asked := (found, self._tree.value(), self._fewest.value())) == self._shown:
            return
        self._shown, (_, tree, fewest) = asked, asked
        self.headline.setText(words.fit_headline(found, score))
        if tree == _ALL:
            items = found.worst(fewest)
        else:
            items = np.flatnonzero((found.nodes.tree == tree) & (found.node_rows >= fewest))
        self.listing.show_nodes(found.nodes, _figures(found), items)
        self._plot.show_drawing(lambda plot: self._scatter(plot, found, items))

    def _scatter(self, plot: pg.PlotItem, found: Fit, items: Ints) -> None:
        """The first of the listed nodes, and an even share of the rest."""
        colours, half = theme.colours, _MOST_DOTS // 2
        items = np.append(items[:half], items[half :: len(items) // half or 1])[::-1]
        diagonal = pg.InfiniteLine(angle=45, pen=pg.mkPen(colours.muted, style=Qt.PenStyle.DashLine))
        dots = pg.ScatterPlotItem(
            found.node_predicted[items],
            found.node_observed[items],
            size=np.round(4 + 14 * np.sqrt(found.node_rows[items] / found.rows)),
            brush=colours.of_series(0) + "60",
            pen=None,
            data=items,
        )
        dots.sigClicked.connect(lambda _, points, __: self.listing.mark(int(points[0].data())))
        plot.addItem(diagonal, ignoreBounds=True)
        plot.addItem(dots)
        if len(both := np.append(found.node_predicted[items], found.node_observed[items])):
            plot.setRange(xRange=(both.min(), both.max()), yRange=(both.min(), both.max()))


def _figures(found: Fit) -> list[ListColumn]:
    def mean(title: str, values: Floats, about: str) -> ListColumn:
        sample = max(brief(float(np.nanmax(np.abs(values))), 4), "0.000000", key=len)
        return ListColumn(
            title, lambda at: brief(float(values[at]), 4), values.__getitem__, True, sample, about
        )

    gaps = np.nan_to_num(found.node_gap)
    largest = float(np.abs(gaps).max()) or 1
    return [
        counts("Rows", found.node_rows, "That reach the node, and have an outcome"),
        mean("Observed", found.node_observed, "The mean outcome of those rows"),
        mean("Predicted", found.node_predicted, "The whole model's mean score for those rows"),
        ListColumn(
            "Gap",
            lambda at: words.gap_text(float(found.node_gap[at])),
            gaps.__getitem__,
            numeric=True,
            sample="+000.00",
            about="Observed less predicted, in standard errors",
            bar=lambda at: float(gaps[at]) / largest,
        ),
    ]


def outcome_page(document: Document) -> QSplitter:
    plot = Plot("A dot for each node", "Predicted", "Observed")
    page = QSplitter(handleWidth=6, childrenCollapsible=False)
    page.addWidget(OutcomePane(document, plot))
    page.addWidget(plot)
    page.setSizes([7000, 3000])
    return page
