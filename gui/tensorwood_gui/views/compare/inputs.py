"""What changed in the inputs, and how much each column counts in each model."""

import textwrap
from collections import defaultdict

import numpy as np

from tensorwood.comparison import wording
from tensorwood.comparison.reasons import SAMPLED_ROWS
from tensorwood.model.arrays import Floats
from tensorwood_gui import text
from tensorwood_gui.inspect.listing.cells import PAD
from tensorwood_gui.inspect.listing.columns import Cell, ListColumn, of_cells
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.widgets import Pane, padded
from tensorwood_gui.views.compare.focus import Focus

_MOST_TOLD = 220


class InputsPane(Pane):
    def __init__(self, focus: Focus) -> None:
        super().__init__("Inputs")
        self._focus, self._names = focus, list[str]()
        self._detail = self.add_title("Inputs")[1]
        self._list = Listing("What changed in the inputs", focus.jobs)
        self._told: list[str] = []
        self._whole = text.label(wrap=True, muted=True)
        self._whole.setMinimumWidth(1)
        self.body.addWidget(self._list, 1)
        self.body.addWidget(padded(self._whole))
        self._list.chosen.connect(self._choose)
        focus.compared.connect(self._fill)
        focus.explained.connect(self._fill)
        focus.column_changed.connect(self._mark)

    def _fill(self) -> None:
        found, weights = self._focus.comparing.found, self._focus.weights
        if found is None:
            self._list.clear()
            return
        changes = defaultdict[str, list[str]](list)
        for change in found.inputs:
            changes[change.column or "(outputs)"].append(change.text)
        self._names = names = [*dict.fromkeys((*changes, *(pair.name for pair in found.pairs)))]
        told = [Cell(" ".join(changes[name]), tip="\n".join(changes[name])) for name in names]
        self._told = [cell.text for cell in told]
        columns = [of_cells("Column", [*map(Cell, names)]), of_cells("What changed", told, stretch=True)]
        if weights is not None:
            places = {name: at for at, name in enumerate(weights.names)}
            order = [places.get(name, -1) for name in names]
            for title, shares in (("Old", weights.old), ("New", weights.new)):
                columns.append(_shares(title, np.append(shares, np.nan)[order]))
        self._list.fill(columns, np.arange(len(names)))
        key = "Old, New: each column's share of the model's reasons" if weights else ""
        self._detail.setText(key if found.inputs else f"{wording.inputs_headline(())} {key}")
        self._mark()

    def _mark(self) -> None:
        column = self._focus.column
        self._list.mark(None if column is None else self._names.index(column.name))
        self._tell()

    def _choose(self, item: int) -> None:
        self._focus.choose_column(self._names[item])
        self._tell()

    def _tell(self) -> None:
        """In full, what its line cuts short."""
        told = "" if self._list.marked is None else self._told[self._list.marked]
        self._whole.setText(textwrap.shorten(told, _MOST_TOLD, placeholder="…"))
        self._whole.setToolTip(text.tooltip(told))
        self._whole.setVisible(
            self.fontMetrics().horizontalAdvance(told) > self._list.columnWidth(1) - 2 * PAD
        )


def _shares(role: str, shares: Floats) -> ListColumn:
    about = (
        f"The column's share of the {role.lower()} model's reasons, in a sample of up to {SAMPLED_ROWS} rows"
    )
    most = float(np.nanmax(shares, initial=0)) or 1
    return ListColumn(
        role,
        lambda item: wording.weight_text(float(shares[item])),
        shares.__getitem__,
        numeric=True,
        sample="100%",
        about=about,
        tip=lambda _: about,
        bar=lambda item: float(np.nan_to_num(shares[item])) / most,
    )
