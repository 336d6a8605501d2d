"""A form's fields as controls."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from tensorwood_gui import text
from tensorwood_gui.flows.asking import Field

_MOST_LINES = 6


class FormFields(QWidget):
    def __init__(self, fields: Mapping[str, Field]) -> None:
        super().__init__()
        self._readers: dict[str, Callable[[], object]] = {}
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        layout.setVerticalSpacing(4)
        for name, field in fields.items():
            control, self._readers[name] = _control(field)
            control.setAccessibleName(field.label)
            control.setAccessibleDescription(field.hint)
            layout.addRow(text.label("" if isinstance(control, QCheckBox) else field.label), control)
            hint = text.label(field.hint, wrap=True, muted=True)
            hint.setContentsMargins(0, 0, 0, 8)
            hint.setAlignment(Qt.AlignmentFlag.AlignTop)
            if field.hint:
                layout.addRow("", hint)
            self.setFocusProxy(self.focusProxy() or control)

    def answers(self) -> dict[str, object]:
        return {name: read() for name, read in self._readers.items()}


def _control(field: Field) -> tuple[QWidget, Callable[[], object]]:
    """The control, and how to read its answer."""
    if isinstance(field.value, bool):
        tick = QCheckBox(field.label)
        tick.setChecked(field.value)
        return tick, tick.isChecked
    if isinstance(field.value, tuple):
        return _ticks(field)
    if not field.choices:
        line = QLineEdit(field.value)
        return line, lambda: line.text().strip()
    box = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
    box.addItems(field.choices)
    box.setCurrentText(field.value)
    return box, lambda: box.currentText().strip()


def _ticks(field: Field) -> tuple[QWidget, Callable[[], object]]:
    assert isinstance(field.value, tuple)
    view, ticked = QListWidget(), Qt.CheckState.Checked
    items = [QListWidgetItem(name, view) for name in field.choices]
    for item in items:
        item.setCheckState(ticked if item.text() in field.value else Qt.CheckState.Unchecked)
    view.setFixedHeight(view.sizeHintForRow(0) * min(len(items), _MOST_LINES) + 12)
    return view, lambda: tuple(item.text() for item in items if item.checkState() is ticked)
