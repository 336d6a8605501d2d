"""Monotonicity: the selected column's verdict with the rows that break it, and those of all columns."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from tensorwood.analysis import response_words as words
from tensorwood.analysis.monotone import Monotonicity, Trend, Witness
from tensorwood.explanation.words import signed
from tensorwood.model.phrases import counted
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.listing.columns import Cell, ListColumn, of_cells
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import padded
from tensorwood_gui.state.notices import Tone
from tensorwood_gui.views.explain.waiting import WaitingPane

_TONES = {Trend.BOTH: Tone.INFO, Trend.NOT_SETTLED: Tone.WARNING, Trend.NO_ORDER: None}


class TrendPane(WaitingPane):
    def __init__(self, document: Document) -> None:
        super().__init__("Monotonicity pane", document.responding.trend)
        self._document, self._responding = document, document.responding
        self._shown: Monotonicity | None = None
        _, self._detail = self.add_title("Monotonicity")
        self.verdict = text.label(wrap=True)
        self.pairs = Listing("Rows that break it", document.jobs)
        self.pairs.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.pairs.clicked.connect(lambda index: self._open(index.row()))
        self.pairs.opened.connect(self._open)
        self.content.addWidget(padded(self.verdict))
        self.content.addWidget(self.pairs, 1)
        self.content.addStretch()
        self.pairs.setMinimumHeight(3 * self.pairs.verticalHeader().defaultSectionSize() + 6)

    def _draw(self) -> None:
        self._shown = found = self._responding.trend.get()
        self._detail.setText(f"{found.name}: {words.verdict(found)}" if found else "")
        if found is None:
            self._say_why_not(self._document.scoring.fault)
            return
        self._say()
        responder, rows, pairs = (
            self._responding.responder,
            self._document.inspection.rows,
            words.breaks(found),
        )
        self.verdict.setText(
            words.verdict_sentence(found, responder.score)
            + (" Click a line to see that step." if pairs else "")
        )
        self.pairs.setVisible(bool(pairs))
        steps = [
            Cell(f"{way.capitalize()} {words.witness_step(each, responder.score)}") for way, each in pairs
        ]
        self.pairs.fill(
            [
                ListColumn(
                    title := f"Two rows that differ only in {found.name}",
                    lambda at: steps[at].text,
                    sample=max([title[:50], *(each.text for each in steps)], key=len) + "00",
                ),
                ListColumn("Their other values", lambda at: words.witness_row(pairs[at][1], responder, rows)),
            ],
            np.arange(len(pairs)),
        )

    def _open(self, at: int) -> None:
        if found := self._shown:
            self._responding.show_witness(found.column, words.breaks(found)[at][1])


class TrendsPane(WaitingPane):
    def __init__(self, document: Document) -> None:
        super().__init__("Monotonicity of every column", document.responding.trends)
        self._document, self._shown = document, list[Monotonicity]()
        _, self._detail = self.add_title("Every column")
        self.listing = Listing("Monotonicity by column", document.jobs)
        self.listing.chosen.connect(document.explaining.select_column)
        document.explaining.column_changed.connect(self.refresh)
        self.content.addWidget(self.listing)

    def _draw(self) -> None:
        if (found := self._document.responding.trends.get()) is None:
            self._detail.setText("")
            self._say_why_not(self._document.scoring.fault)
            return
        self._say()
        if found is not self._shown:
            self._shown = found
            proven = sum(each.trend not in _TONES for each in found)
            self._detail.setText(f"{proven or 'none'} of {counted(len(found), 'column')} proven monotone")
            verdicts = [
                Cell(words.verdict(each).capitalize(), tone=_TONES.get(each.trend, Tone.GOOD))
                for each in found
            ]
            columns = [
                of_cells("Column", [Cell(each.name) for each in found]),
                of_cells("Verdict", verdicts),
                of_cells("Largest rise found", [_change(each.rise) for each in found]),
                of_cells("Largest fall found", [_change(each.fall) for each in found]),
                of_cells("", [Cell(each.why and f"Since {each.why}") for each in found], stretch=True),
            ]
            self.listing.refill(columns, len(found))
        self.listing.mark(self._document.explaining.column)


def _change(witness: Witness | None) -> Cell:
    return Cell(signed(witness.change, 3), abs(witness.change)) if witness else Cell("")


def trends_page(document: Document) -> QSplitter:
    page = QSplitter(Qt.Orientation.Vertical, handleWidth=6, childrenCollapsible=False)
    page.addWidget(TrendsPane(document))
    page.addWidget(TrendPane(document))
    page.setSizes([7500, 2500])
    return page
