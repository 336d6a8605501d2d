"""A listing of nodes from all over a model. A click opens one in its tree."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSpinBox

from tensorwood.analysis.census import Census, RareLeaves
from tensorwood.analysis.conditions import conditions
from tensorwood.analysis.response_words import node_title
from tensorwood.model.arrays import Ints
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing


class NodeListing(Listing):
    def __init__(self, name: str, document: Document) -> None:
        super().__init__(name, document.jobs)
        self._inspection = document.inspection
        self._nodes: Census | RareLeaves | None = None
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda index: self.open(int(self.items[index.row()])))
        self.opened.connect(self.open)

    def show_nodes(self, nodes: Census | RareLeaves, figures: Sequence[ListColumn], items: Ints) -> None:
        model, self._nodes = self._inspection.model, nodes
        assert model is not None

        def title(at: int) -> str:
            words = node_title(model, int(nodes.ensemble[at]), int(nodes.node[at]))
            return words[0].upper() + words[1:]

        def reached(at: int) -> str:
            return conditions(
                model.ensembles[nodes.ensemble[at]], int(nodes.node[at]), nodes.gaps[nodes.ensemble[at]]
            )

        widest = max(map(title, items[:50].tolist()), key=len, default="")[:40]
        place = nodes.ensemble.astype(np.int64) << 32 | nodes.node
        self.fill(
            [
                ListColumn("Click to open", title, place.__getitem__, sample=f"{widest}000"),
                *figures,
                ListColumn("Reached when", reached, tip=lambda at: reached(at).replace("; ", "\n")),
            ],
            items,
        )

    def open(self, at: int) -> None:
        if self._nodes is not None:
            self._inspection.show_node(int(self._nodes.ensemble[at]), int(self._nodes.node[at]))


def spin(name: str, value: int, prefix: str, suffix: str = "", least: int = 0) -> QSpinBox:
    made = QSpinBox(minimum=least, maximum=1_000_000, prefix=prefix, suffix=suffix)
    made.setKeyboardTracking(False)
    made.setValue(value)
    made.setAccessibleName(name)
    return made
