"""Listing an ensemble's features, and finding one among many."""

import numpy as np
from PySide6.QtWidgets import QLineEdit

from tensorwood.model.arrays import Array, Ints
from tensorwood.model.features import feature_name
from tensorwood.model.model import Ensemble
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection

_FEW = 15


def _folded_names(ensemble: Ensemble, features: Ints) -> Array:
    names = [feature_name(ensemble.features, feature).casefold() for feature in features.tolist()]
    return np.array(names, np.dtypes.StringDType())


def feature_column(ensemble: Ensemble) -> ListColumn:
    named = any(feature.name for feature in ensemble.features)
    return ListColumn(
        "Feature",
        lambda item: feature_name(ensemble.features, item),
        lambda items: _folded_names(ensemble, items) if named else items,
    )


class FeatureSearch(QLineEdit):
    """Narrows a listing whose items are features. It shows only where there are many."""

    def __init__(self, inspection: Inspection, listing: Listing) -> None:
        super().__init__(placeholderText="Find a feature", clearButtonEnabled=True)
        self._inspection, self._listing = inspection, listing
        self.setAccessibleName("Find a feature")
        self.textChanged.connect(self._narrow)
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        if Change.ENSEMBLE in change:
            selection = self._inspection.selection
            self.clear()
            self.setVisible(selection is not None and selection.forest.n_features > _FEW)

    def _narrow(self, typed: str) -> None:
        if (selection := self._inspection.selection) is not None:
            names = _folded_names(selection.ensemble, np.arange(selection.forest.n_features))
            self._listing.narrow(np.flatnonzero(np.strings.find(names, typed.strip().casefold()) >= 0))
