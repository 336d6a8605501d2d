"""The leaves, across the forest, that few of the table's rows reach."""

import numpy as np

from tensorwood.analysis import response_words as words
from tensorwood.analysis.census import FEW, rare_leaves
from tensorwood.explanation.words import signed
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import ListColumn, counts
from tensorwood_gui.inspect.widgets import padded
from tensorwood_gui.views.explain.nodes import NodeListing, spin
from tensorwood_gui.views.explain.waiting import WaitingPane


class RarePane(WaitingPane):
    def __init__(self, document: Document) -> None:
        super().__init__("Rare leaves pane", document.responding.counts)
        self._document = document
        self._shown: object = None
        self._few = spin("Most rows of a rare leaf", FEW, "At most ", " rows")
        self._few.valueChanged.connect(self._set_few)
        self.add_title("Leaves that few rows reach")
        self.header.addWidget(self._few)
        self.headline = text.label(wrap=True)
        self.listing = NodeListing("Rare leaves", document)
        self.content.addWidget(padded(self.headline))
        self.content.addWidget(self.listing, 1)
        self.content.addWidget(padded(text.label(words.EFFECT, muted=True, wrap=True)))

    def _set_few(self, few: int) -> None:
        self._document.responding.few = few
        self.refresh()

    def _draw(self) -> None:
        inspection, score = self._document.inspection, self._document.scoring.score
        found = self._document.responding.counts.get()
        if found is None or inspection.model is None or not inspection.rows:
            self._say_why_not("" if inspection.rows else "Load a table, to count its rows at each leaf.")
            return
        self._say()
        output = score.column if score else 0
        if (asked := (found, self._few.value(), output)) == self._shown:
            return
        self._shown, rare = asked, rare_leaves(inspection.model, *asked)
        self.headline.setText(words.rare_headline(rare, len(inspection.rows)))
        largest = float(np.abs(rare.effect).max(initial=0)) or 1
        effect = ListColumn(
            "Effect",
            lambda at: signed(float(rare.effect[at]), 3),
            rare.effect.__getitem__,
            numeric=True,
            sample="+0.0000000",
            about=words.EFFECT,
            bar=lambda at: float(rare.effect[at]) / largest,
        )
        self.listing.show_nodes(rare, [counts("Rows", rare.rows), effect], np.arange(len(rare)))
