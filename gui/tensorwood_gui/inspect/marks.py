"""Rows and their edits, by id and by column's name, so that they mean the same under another model."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.ids import find_rows, id_column
from tensorwood.data.match import Rows
from tensorwood.data.typed import typed_value
from tensorwood.explanation.words import entry_text
from tensorwood.model.features import feature_name
from tensorwood.model.model import Model
from tensorwood.runtime.typed_rows import Edits
from tensorwood_gui.state.work import RowMark


def mark_of(rows: Rows, place: int, edits: Mapping[str, str] | None = None) -> RowMark:
    name = id_column(rows)
    return RowMark(int(rows.lines[place]), "" if name is None else str(rows.extra[name][place]), edits or {})


def place_of(rows: Rows, mark: RowMark) -> int | None:
    same_line = np.flatnonzero(rows.lines == mark.line)
    if not mark.id or (name := id_column(rows)) is None:
        return int(same_line[0]) if len(same_line) else None
    # Another model may leave other columns unread, and so know the rows by another.
    if len(same_line) and any(str(cells[same_line[0]]) == mark.id for cells in rows.extra.values()):
        return int(same_line[0])
    with suppress(DataError):
        place = int(find_rows(rows, mark.id)[0])
        return place if str(rows.extra[name][place]) == mark.id else None
    return None


def written(model: Model, edits: Edits) -> dict[str, str]:
    features = tuple(column.feature for column in model.columns)
    return {
        feature_name(features, at): text or entry_text(features, at, number)
        for at, (number, text) in edits.items()
    }


def read_back(model: Model, edits: Mapping[str, str]) -> tuple[Edits, list[str]]:
    """Also the names of the columns that the model lacks, or in which it does not take the value."""
    features = tuple(column.feature for column in model.columns)
    places = {feature_name(features, at): at for at in range(len(features))}
    found = {}
    for name in edits.keys() & places:
        with suppress(DataError):
            found[places[name]] = typed_value(model.columns[places[name]], name, edits[name])
    return found, [name for name in edits if places.get(name) not in found]
