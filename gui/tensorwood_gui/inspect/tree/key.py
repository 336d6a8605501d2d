"""What the colours and marks of a drawn tree mean."""

import numpy as np

from tensorwood.explanation.words import brief, output_names
from tensorwood.model.phrases import number
from tensorwood_gui.inspect import shades
from tensorwood_gui.inspect.legend import LegendEntry, path_entries, swatch
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.tree.cards import draw_missing_mark
from tensorwood_gui.theme import Colours


def key_of(selection: Selection, colours: Colours) -> list[LegendEntry]:
    missing = selection.forest.missing_value
    mark = "missing goes here" if missing is None else f"{number(missing, exact=True)} and missing go here"
    entries = [
        *path_entries(selection, colours),
        LegendEntry("left is yes"),
        LegendEntry(mark, lambda painter, box: draw_missing_mark(painter, box.center(), colours)),
    ]
    if selection.forest.linear is not None:
        entries.append(LegendEntry("linear leaves, for this row:"))
    names = output_names(selection.ensemble)
    if shades.votes(selection.forest):
        hues = colours.series
        if len(names) > len(hues):
            return [*entries, LegendEntry("bars are classes; colours repeat")]
        return entries + [LegendEntry(name, swatch(hue)) for name, hue in zip(names, hues, strict=False)]
    if selection.forest.n_outputs > 1 or selection.forest.head.labels:
        entries.append(
            LegendEntry(f"{names[selection.forest.tree_output[selection.tree] + selection.column]}:")
        )
    ends = np.unique(shades.extent(selection.worked.V[:, selection.column]))
    scale = shades.by_value(colours, selection.effect(ends))
    return entries + [
        LegendEntry(brief(end, 3), swatch(scale.colour(colours, int(code))))
        for end, code in zip(ends, scale.code, strict=True)
    ]
