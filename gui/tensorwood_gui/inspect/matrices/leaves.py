"""Over and under C: a line each for the leaves' numbers, P·C, D, E and every output of V."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from tensorwood.explanation.cells import Part
from tensorwood.explanation.words import brief, output_names
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.phrases import number
from tensorwood_gui.inspect.matrices.geometry import Geometry
from tensorwood_gui.inspect.matrices.ink import Ink, pixels
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.shades import extent
from tensorwood_gui.inspect.widgets import RIGHT
from tensorwood_gui.theme import Colours


@dataclass(frozen=True, eq=False)
class Strip:
    name: str
    about: str
    area: QRectF
    values: Array  # [leaves]
    full: float = 0.0
    """The value of the strongest colour; 0 for no colour."""
    hues: tuple[str, str] | None = None
    neutral: float = 0.0
    """The value that has no colour."""


def strips_of(selection: Selection, geometry: Geometry, colours: Colours) -> list[Strip]:
    worked, areas, forest = selection.worked, geometry.strips, selection.forest
    turns, grey = max(int(worked.D.max()), 1), (colours.muted, colours.surface)
    strips = [
        Strip("", "", areas[Part.LEAF], np.arange(len(worked.D))),
        Strip("P·C", "the row's tally", areas[Part.PRODUCT], worked.product, turns, grey),
        Strip("D", "left turns needed", areas[Part.D], worked.D, turns, grey),
        Strip("E", "where P·C = D", areas[Part.E], worked.E.astype(int), 1, (colours.path, colours.path)),
    ]
    names = output_names(selection.ensemble)[forest.tree_output[selection.tree] :]
    whole, height = areas[Part.V], areas[Part.V].height() / len(geometry.outputs)
    for place, output in enumerate(geometry.outputs):
        about = names[output] if forest.n_outputs > 1 else "leaf values"
        if len(geometry.outputs) < forest.width:
            about += f" ({output + 1:,} of {forest.width:,})"
        area, values = (
            QRectF(whole.left(), whole.top() + place * height, whole.width(), height),
            worked.V[:, output],
        )
        full = (max(map(abs, extent(selection.effect(values)))) or 1) * selection.sense
        strips.append(Strip("V", about, area, values, full, neutral=selection.base_here))
    return strips


def draw_strip(ink: Ink, strip: Strip, geometry: Geometry) -> bool:
    """Returns whether its cells had room for their numbers."""
    area, columns, left = strip.area, ink.columns, geometry.labels.left()
    title = QRectF(left, area.top(), geometry.P.right() - left, area.height())
    ink.write(title, strip.name, RIGHT)
    ink.write(title.adjusted(0, 0, -geometry.line * 2, 0), strip.about, RIGHT, muted=True)

    def colour(at: Ints) -> Array:
        return pixels(ink.colours, (strip.values[at] - strip.neutral) / strip.full, strip.hues)

    ink.painter.setClipRect(area)
    if strip.full:
        ink.strip(area.adjusted(0, 0, 0, -1), columns, colour)
    texts = _fitting(ink, strip.values)
    for column, words in zip(columns.seen, texts, strict=False):
        box = QRectF(columns.pixel(column), area.top(), columns.cell, area.height())
        ink.write(box, words, muted=not strip.full or words == "0")
    ink.painter.setClipping(False)
    return bool(texts)


def draw_callout(ink: Ink, strip: Strip, column: int, colour: str) -> None:
    """One cell's number, over its neighbours."""
    area = strip.area
    words = number(strip.values[column].item()) if strip.name else f"leaf {column}"
    box = QRectF(0, area.top() + 1, ink.width_of(words) + 9, area.height() - 2)
    box.moveLeft(
        max(min(ink.columns.pixel(column + 0.5) - box.width() / 2, area.right() - box.width()), area.left())
    )
    ink.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    ink.painter.setPen(QColor(colour))
    ink.painter.setBrush(QColor(ink.colours.surface))
    ink.painter.drawRoundedRect(box, 4, 4)
    ink.write(box, words)


def _fitting(ink: Ink, values: Array) -> list[str]:
    """A text for every column in view, with as many digits as fit; none unless all fit."""
    seen, room = ink.columns.seen, ink.columns.cell
    if room <= ink.width_of("0") + 3:
        return []
    texts = []
    for value in values[seen.start : seen.stop].tolist():
        forms = (
            [number(value), *(brief(value, n) for n in (3, 2, 1))]
            if isinstance(value, float)
            else [str(value)]
        )
        # A lone digit would misstate a large number by too much.
        forms = forms[:3] if abs(value) >= 0.1 else forms
        if ink.width_of(forms[-1]) >= room:
            return []
        texts.append(next((form for form in forms if ink.width_of(form) + 1 < room * 0.95), forms[-1]))
    return texts
