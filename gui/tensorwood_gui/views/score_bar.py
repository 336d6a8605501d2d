"""Beside the tabs: the row, the class and the cut-off that Inspect, Explain and Compare all speak of."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QLabel, QLineEdit, QToolButton, QToolTip, QWidget

from tensorwood.base.errors import DataError
from tensorwood.data.ids import find_rows, id_column
from tensorwood.data.numbers import readings
from tensorwood.model.phrases import number, quoted
from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.views.controls import combo, offer


class ScoreBar(QWidget):
    def __init__(self, document: Document, find: QAction, name_classes: QAction) -> None:
        super().__init__()
        self._inspection, self._scoring, self._notices = (
            document.inspection,
            document.scoring,
            document.notices,
        )
        digit = self.fontMetrics().horizontalAdvance("0")
        self.row = _field("Find a row", 16 * digit)
        self.row.returnPressed.connect(self._find)
        self.row.editingFinished.connect(self._show_row)
        self.interest = combo(
            "Class of interest", "The class or output that scores and reasons speak of.", 12
        )
        self.interest.activated.connect(self._scoring.set_interest)
        self.names = QToolButton(autoRaise=True)
        name_classes.setIconText("Names…")
        self.names.setDefaultAction(name_classes)
        self.cutoff = _field("Cut-off", 8 * digit)
        self.cutoff.setPlaceholderText("none")
        self.cutoff.editingFinished.connect(self._take_cutoff)
        self._row_label, self._interest_label = _label(self.row), _label(self.interest)
        self._cutoff_label = _label(self.cutoff, "Cut-off")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for widget in (self._row_label, self.row, self._interest_label, self.interest, self.names):
            layout.addWidget(widget)
        layout.addWidget(self._cutoff_label)
        layout.addWidget(self.cutoff)
        find.triggered.connect(lambda: self.row.setFocus(Qt.FocusReason.ShortcutFocusReason))
        find.triggered.connect(self.row.selectAll)
        self._inspection.changed.connect(self._follow)
        self._scoring.changed.connect(self._show_score)
        self._scoring.refused.connect(self._refuse_cutoff)
        self._show_row()
        self._show_score()

    def _follow(self, change: Change) -> None:
        if change & (Change.ROW | Change.DATA):
            self._show_row()

    def _show_row(self) -> None:
        rows, place = self._inspection.rows, self._inspection.source_row
        for widget in (self._row_label, self.row):
            widget.setVisible(bool(rows))
        if rows:
            name = id_column(rows)
            label = self.fontMetrics().elidedText(
                name or "Row", Qt.TextElideMode.ElideRight, self.row.width()
            )
            self._row_label.setText(text.menu_text(label))
            self.row.setText(f"{rows.lines[place]:,}" if name is None else str(rows.extra[name][place]))
            self.row.setCursorPosition(0)
            what = "a row number" if name is None else f"a row's {name or 'id'}, or row 12,"
            self.row.setToolTip(text.tooltip(f"Type {what} and press Enter. (Ctrl+F)"))

    def _find(self) -> None:
        if (rows := self._inspection.rows) is None:
            return
        try:
            found = find_rows(rows, self.row.text())
        except DataError as error:
            self._complain(self.row, str(error))
            return
        later = found[found > self._inspection.source_row]
        self._inspection.pick(int(later[0] if len(later) else found[0]))
        if len(found) > 1:
            self._notices.mention(f"{len(found):,} rows have this id. Press Enter again for the next.")

    def _show_score(self) -> None:
        score = self._scoring.score
        for widget in (self._interest_label, self.interest):
            widget.setVisible(score is not None and len(score.labels) > 1)
        self.names.setVisible(score is not None and len(score.labels) > 1)
        for each in (self._cutoff_label, self.cutoff):
            each.setVisible(score is not None)
        if score is None:
            return
        self._interest_label.setText("Class" if score.of_classes else "Output")
        offer(self.interest, {at: score.name(at) for at in range(len(score.labels))}, score.column)
        self.cutoff.setText("" if score.cutoff is None else number(score.cutoff, exact=True))
        self.cutoff.setToolTip(text.tooltip(f"Where the {score.title} turns your decision."))

    def _take_cutoff(self) -> None:
        if self.cutoff.isModified():
            self.cutoff.setModified(False)
            try:
                self._scoring.set_cutoff(self._typed_cutoff())
            except DataError as error:
                self._refuse_cutoff(str(error))
            else:
                self._show_score()

    def _typed_cutoff(self) -> float | None:
        typed, score = self.cutoff.text().strip(), self._scoring.score
        if not typed or score is None:
            return None
        if not (found := readings(typed.removesuffix("%").strip())):
            raise DataError(f"{quoted(typed)} is not a number.")
        if len(set(found.values())) > 1 and not score.is_probability and "," in typed:
            raise DataError(f"{quoted(typed)} can be read in two ways. Leave out the mark between thousands.")
        # No probability is in the thousands, so there 0,125 has a decimal comma.
        value = found["," if "," in found and (score.is_probability or "." not in found) else "."]
        if score.is_probability and not 0 <= value <= 1 and "." in found:
            value = found["."]
        return float(f"{value / 100:.15g}") if typed.endswith("%") else value

    def _refuse_cutoff(self, words: str) -> None:
        self._show_score()
        self._complain(self.cutoff, words)

    def _complain(self, field: QLineEdit, words: str) -> None:
        QToolTip.showText(field.mapToGlobal(QPoint(0, field.height() // 2)), text.tooltip(words), field)
        self._notices.mention(words)


def _field(name: str, width: int) -> QLineEdit:
    field = QLineEdit()
    field.setAccessibleName(name)
    field.setFixedWidth(width)
    return field


def _label(buddy: QWidget, words: str = "") -> QLabel:
    label = text.label(words, muted=True)
    label.setContentsMargins(10, 0, 0, 0)
    label.setBuddy(buddy)
    return label
