"""The card that says why the picked row has its score."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout

from tensorwood.analysis.reasons import refuse_unexplainable
from tensorwood.base.errors import ModelError
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.row.editing import Editor
from tensorwood_gui.inspect.widgets import Line, padded, small_font
from tensorwood_gui.theme import theme
from tensorwood_gui.views.controls import combo, link, offer
from tensorwood_gui.views.explain.waiting import WaitingPane
from tensorwood_gui.views.explain.waterfall import WaterfallView


class ReasonsPane(WaitingPane):
    opened = Signal()
    """The user has turned to a reason."""

    def __init__(self, document: Document) -> None:
        super().__init__("Reasons pane", document.explaining.row)
        self._document, self._explaining = document, document.explaining
        _, self._detail = self.add_title("Why this score?")
        self.aspect = combo(
            "What is explained", "The model has several parts, each with reasons of its own.", 24
        )
        self.aspect.activated.connect(lambda: self._explaining.select_aspect(self.aspect.currentData()))
        self.header.addWidget(self.aspect)
        self.headline, self.others = Line(), text.label(wrap=True, muted=True)
        self.gist, self.edits = text.label(wrap=True, selectable=True), text.label(wrap=True)
        text.embolden(self.headline, 1.25)
        self.undo = link("Undo edits", document.inspection.undo_edits)
        editor = Editor(document.inspection, self)
        editor.refused.connect(self._refuse)
        self.waterfall = WaterfallView(document.jobs, editor)
        self.waterfall.picked.connect(self._explaining.select_column)
        self.waterfall.asked_about.connect(self.opened)
        self.notes = text.label(wrap=True, muted=True)
        self.notes.setFont(small_font(self))
        for line in (self.headline, self.others, self.gist):
            self.content.addWidget(padded(line))
        edits = QHBoxLayout()
        edits.addStrut(self.undo.sizeHint().height())
        edits.addWidget(padded(self.edits), 1)
        edits.addWidget(self.undo)
        self.content.addLayout(edits)
        self.content.addWidget(self.waterfall, 1)
        self.content.addWidget(padded(self.notes))
        self._explaining.reason_changed.connect(self.refresh)
        theme.changed.connect(self.refresh)

    def _draw(self) -> None:
        row, waterfall = self._explaining.row.get(), self._explaining.waterfall
        self._detail.setText(row.title if row else "")
        self.aspect.setVisible(row is not None and len(row.waterfalls) > 1)
        if row is None:
            self._say_why_not(self._unexplainable())
            return
        if waterfall is None:
            self._say(f"{row.headline}. {' '.join(row.explainer.notes)} This row has none.")
            return
        place = next(at for at, each in row.waterfalls.items() if each is waterfall)
        offer(self.aspect, {at: each.aspect.title for at, each in row.waterfalls.items()}, place)
        self.headline.setText(row.headline)
        self.others.setText(row.others)
        self.others.setVisible(bool(row.others))
        self.gist.setText(text.shortened(row.gist(waterfall)))
        colours = theme.colours
        hint = "Click a reason for its splits. Double-click a value to try another."
        self._tell(row.edits or hint, colours.edited if row.edits else colours.muted)
        self.undo.setVisible(bool(row.edits))
        aspect = waterfall.aspect
        axis = [f"The axis shows the {row.score.title}."] if aspect.decides and aspect.link else []
        self.notes.setText(" ".join([*axis, aspect.reading, *row.explainer.notes]))
        self._say()
        self.waterfall.show_row(row, waterfall, self._explaining.reason)

    def _refuse(self, words: str) -> None:
        self._tell(words, theme.colours.bad)

    def _tell(self, words: str, colour: str) -> None:
        self.edits.setText(text.shortened(words))
        if self.edits.styleSheet() != (sheet := f"QLabel {{ color: {colour} }}"):
            self.edits.setStyleSheet(sheet)

    def _unexplainable(self) -> str:
        try:
            if (model := self._document.inspection.model) is not None:
                refuse_unexplainable(model)
        except ModelError as error:
            return str(error)
        return self._document.scoring.fault
