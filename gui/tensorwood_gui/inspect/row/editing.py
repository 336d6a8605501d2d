"""Typing a value for a feature, which both tables of the row pane allow."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from tensorwood.base.errors import DataError
from tensorwood.explain.words import entry_text, typed_value
from tensorwood_gui.inspect.listing.columns import Editing
from tensorwood_gui.inspect.state import Inspection

_MOST_CHOICES = 5000


class Editor(QObject):
    refused = Signal(str)

    def __init__(self, inspection: Inspection, parent: QObject) -> None:
        super().__init__(parent)
        self._inspection = inspection

    def editing(self, feature_of: Callable[[int], int]) -> Editing:
        """For a column whose items stand for these features."""
        return Editing(
            lambda item: self.text(feature_of(item)),
            lambda item: self._choices(feature_of(item)),
            lambda item, typed: self._commit(feature_of(item), typed),
        )

    def text(self, feature: int) -> str:
        """The selected row's value, exactly."""
        if (selection := self._inspection.selection) is None:
            return ""
        return entry_text(selection.ensemble.features, feature, float(selection.explanation.row[feature]))

    def _choices(self, feature: int) -> list[str]:
        selection = self._inspection.selection
        names = selection.ensemble.features[feature].categories if selection else None
        return [*map(str, names[:_MOST_CHOICES]), "missing"] if names else []

    def _commit(self, feature: int, typed: str) -> None:
        if (selection := self._inspection.selection) is None:
            return
        try:
            value = typed_value(selection.ensemble.features, feature, typed)
        except DataError as error:
            self.refused.emit(str(error))
        else:
            self._inspection.edit(feature, value)
