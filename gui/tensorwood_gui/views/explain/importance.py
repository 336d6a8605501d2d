"""The columns, ranked by how far they move the score."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit

from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.features import feature_name
from tensorwood.model.model import Model
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.forest.features import importance_column
from tensorwood_gui.inspect.listing.columns import ListColumn, counts
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import padded, small_font
from tensorwood_gui.views.controls import combo, link, offer
from tensorwood_gui.views.explain.waiting import WaitingPane

_FEW = 15


class ImportancePane(WaitingPane):
    """Without reasons it still lists the columns, by their splits, so that one can be chosen."""

    def __init__(self, document: Document, load_data: QAction) -> None:
        super().__init__("Importance pane", document.explaining.importance)
        self._explaining = explaining = document.explaining
        self._names: Array = np.zeros(0, np.dtypes.StringDType())
        self._listed: object = None
        self.add_title("What moves the score?")
        self.aspect = combo(
            "What is ranked", "The model has several parts, each with reasons of its own.", 12
        )
        self.aspect.activated.connect(explaining.select_aspect)
        self.search = QLineEdit(placeholderText="Find a column", clearButtonEnabled=True)
        self.search.setAccessibleName("Find a column")
        self.search.textChanged.connect(self._narrow)
        self.columns = Listing("Importance", document.jobs)
        self.columns.chosen.connect(explaining.select_column)
        self.about = text.label(wrap=True, muted=True)
        self.about.setFont(small_font(self))
        self._load = link("Load data…", load_data)
        self._rank = link("Rank by reasons", explaining.importance.reset)
        self._all = link("Use every row", explaining.use_every_row)
        for widget in (self.aspect, self.search):
            self.content.addWidget(widget)
        self.content.addWidget(self.columns, 1)
        self.content.addWidget(padded(self.about))
        for button in (self._load, self._rank, self._all):
            self.content.addWidget(button)
        explaining.reason_changed.connect(self.refresh)
        document.scoring.changed.connect(self.refresh)

    def _draw(self) -> None:
        explaining = self._explaining
        subject, result = explaining.subject, explaining.importance
        if subject is None or not subject.model.ensembles:
            self._say("This file holds no trees to explain.")
            return
        found = result.get()
        aspects = explaining.aspects(found.explainer) if found else ()
        aspect = aspects[min(explaining.aspect_place, len(aspects) - 1)] if aspects else None
        self.aspect.setVisible(len(aspects) > 1)
        self._load.setVisible(not subject.rows)
        self._rank.setVisible(result.cancelled)
        self._all.setVisible(found is not None and found.rows < found.of_rows)
        if found and aspect:
            offer(self.aspect, {at: each.title for at, each in enumerate(aspects)}, aspects.index(aspect))
            about = f"Mean absolute reason: how far each column moves the {aspect.title}, over {found.scope}."
            self.about.setText(" ".join([about, *found.explainer.notes]))
        else:
            coming = subject.rows and not (result.cancelled or result.fault or found)
            why = (
                "until their reasons are worked out." if coming else "which even a column of noise collects."
            )
            needs = "" if subject.rows else " Ranking by reasons needs a table."
            self.about.setText(f"Ranked by splits, {why}{needs} {result.fault}".strip())
        if self._listed != (listed := (subject, found, aspect)):
            self._listed = listed
            names = found.explainer.columns if found and aspect else None
            self._list(subject.model, names, found.of(aspect) if found and aspect else None)
        self.columns.mark(explaining.reason)
        self._say()

    def _list(self, model: Model, known: tuple[str, ...] | None, means: Floats | None) -> None:
        features = tuple(column.feature for column in model.columns)
        names = known or tuple(feature_name(features, at) for at in range(len(features)))
        self._names = np.array([name.casefold() for name in names], np.dtypes.StringDType())
        columns = [ListColumn("Column", names.__getitem__, self._names.__getitem__)]
        if means is None:
            ranked: Floats | Ints = _splits(model)
            columns.append(counts("Splits", _splits(model), "Splits that read the column", bar=True))
        else:
            ranked, total = means, means.sum() or 1
            columns.append(importance_column(means, "Importance", "Mean absolute reason"))
            columns.append(
                ListColumn("Share", lambda at: f"{means[at] / total:.1%}", means.__getitem__, True, "100.0%")
            )
        self.columns.fill(columns, np.arange(len(names)))
        self.columns.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
        self.search.setVisible(len(names) > _FEW)
        self._narrow(self.search.text() if len(names) > _FEW else "")
        self._explaining.select_column(int(ranked.argmax()), by_user=False)

    def _narrow(self, typed: str) -> None:
        self.columns.narrow(np.flatnonzero(np.strings.find(self._names, typed.strip().casefold()) >= 0))


def _splits(model: Model) -> Ints:
    """[raw columns] through all the ensembles."""
    count = len(model.columns)
    each = [np.bincount(e.forest.feature + 1, minlength=count + 1)[1 : count + 1] for e in model.ensembles]
    total: Ints = np.sum(each, axis=0)
    return total
