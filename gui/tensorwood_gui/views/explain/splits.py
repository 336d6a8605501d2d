"""The trees and splits behind the selected reason."""

import numpy as np
from PySide6.QtCore import Qt

from tensorwood.analysis.behind import Behind
from tensorwood.analysis.reasons import ensemble_name
from tensorwood.model.phrases import counted
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import ListColumn, counts
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import padded
from tensorwood_gui.views.explain.waiting import WaitingPane

_OFF_PATH = (
    "\nThe row does not come to this split. It counts since the row would, with other columns unknown."
)


class SplitsPane(WaitingPane):
    def __init__(self, document: Document) -> None:
        super().__init__("Splits pane", document.explaining.behind)
        self._inspection, self._explaining = document.inspection, document.explaining
        self._shown: Behind | None = None
        _, self._detail = self.add_title("Behind this reason")
        self.summary = text.label(wrap=True)
        self.trees = Listing("Trees behind the reason", document.jobs)
        self.trees.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.trees.clicked.connect(lambda index: self._open(int(self.trees.items[index.row()])))
        self.trees.opened.connect(self._open)
        self.content.addWidget(padded(self.summary))
        self.content.addWidget(self.trees, 1)

    def _draw(self) -> None:
        found, row = self._explaining.behind.get(), self._explaining.row
        self._detail.setText(name := found.explainer.columns[found.column] if found else "")
        if found is None:
            coming = row.current and self._explaining.waterfall is not None
            self._say_why_not("" if coming else "The splits behind a reason show here.")
        elif not len(found):
            features = found.explainer.features
            if found.column >= len(features):
                self._say(f"No split lies behind {name}.")
            elif features[found.column].offset:
                self._say(f"{name} is the model's offset. It is added as it is, with no split.")
            else:
                self._say(f"No split is put down to {name}, so its reason is 0.")
        else:
            self._say()
            if found is not self._shown:
                self._shown = found
                self._list(found)

    def _list(self, found: Behind) -> None:
        model, parts = found.explainer.model, found.parts
        largest = abs(float(parts[0])) or 1
        self.summary.setText(
            f"{counted(len(found), 'tree')} with splits on it {'gives' if len(found) == 1 else 'add up to'} "
            f"{found.amount(float(parts.sum()))}. Click one to open its split."
        )
        columns = [
            counts("Tree", found.tree),
            ListColumn(
                "What this row meets",
                lambda line: found.text(line, named=False),
                lambda lines: ~found.passed[lines],
                tip=lambda line: found.text(line) + ("" if found.passed[line] else _OFF_PATH),
            ),
            ListColumn(
                "Part",
                lambda line: found.amount(float(parts[line])),
                parts.__getitem__,
                numeric=True,
                sample=f"{found.amount(largest)}00000",
                about="This tree's part in the reason",
                bar=lambda line: float(parts[line]) / largest,
            ),
        ]
        if len(np.unique(found.ensemble)) > 1:
            names = [ensemble_name(model, each) for each in model.ensembles]
            sample = max(names, key=len)[:20]
            columns.insert(
                0,
                ListColumn(
                    "Ensemble",
                    lambda at: names[found.ensemble[at]],
                    found.ensemble.__getitem__,
                    sample=sample,
                ),
            )
        self.trees.fill(columns, np.arange(len(found)))

    def _open(self, line: int) -> None:
        if (found := self._shown) is not None:
            self._inspection.show_node(int(found.ensemble[line]), int(found.node[line]))
