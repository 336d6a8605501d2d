"""Typing a value for a feature, which both tables of the row pane allow."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from tensorwood.base.errors import DataError
from tensorwood.explanation.words import entry_text
from tensorwood.model.features import feature_name
from tensorwood.model.phrases import listed
from tensorwood_gui.inspect.listing.columns import Editing
from tensorwood_gui.inspect.state import Inspection

_MOST_CHOICES = 5000


class Editor(QObject):
    refused = Signal(str)

    def __init__(self, inspection: Inspection, parent: QObject) -> None:
        super().__init__(parent)
        self._inspection = inspection
        inspection.edit_refused.connect(self.refused)

    def editing(self, feature_of: Callable[[int], int]) -> Editing:
        """For a column whose items stand for these features."""
        return Editing(
            lambda item: self.text(feature_of(item)),
            lambda item: self._choices(feature_of(item)),
            lambda item, typed: self._commit(feature_of(item), typed),
        )

    def text(self, feature: int, unedited: bool = False) -> str:
        """The selected row's value, exactly."""
        if (selection := self._inspection.selection) is None:
            return ""
        row, texts = (
            (selection.unedited, selection.unedited_texts)
            if unedited
            else (selection.explanation, selection.texts)
        )
        return texts.get(feature) or entry_text(selection.ensemble.features, feature, float(row.row[feature]))

    def _choices(self, feature: int) -> list[str]:
        selection = self._inspection.selection
        names = selection.ensemble.features[feature].categories if selection else None
        return [*map(str, names[:_MOST_CHOICES]), "missing"] if names else []

    def _commit(self, feature: int, typed: str) -> None:
        from tensorwood.data.typed import typed_value

        if (model := self._inspection.model) is None or (selection := self._inspection.selection) is None:
            return
        ensemble = selection.ensemble
        name = feature_name(ensemble.features, feature)
        if feature >= len(model.columns) and ensemble.every_row:
            origins = sorted(ensemble.derived[feature - len(model.columns)].origins)
            names = listed([feature_name(ensemble.features, at) for at in origins])
            self.refused.emit(f"{name} is worked out from {names}. Change one of those instead.")
            return
        try:
            value, words = typed_value(model.columns_of(ensemble)[feature], name, typed)
        except DataError as error:
            self.refused.emit(str(error))
        else:
            self._inspection.edit(feature, value, words)
