"""Painting everything around and over C, with the row's path and the selection lit."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from tensorwood.explanation.cells import Part, score_text
from tensorwood.explanation.forest import split_number
from tensorwood.model.evaluate import path_to
from tensorwood.model.forest import NONE
from tensorwood_gui.inspect.legend import LegendEntry, draw_legend, path_entries, swatch
from tensorwood_gui.inspect.matrices.geometry import Axis, Geometry
from tensorwood_gui.inspect.matrices.ink import STRENGTH, Ink
from tensorwood_gui.inspect.matrices.leaves import draw_callout, draw_strip, strips_of
from tensorwood_gui.inspect.matrices.splits import draw_splits, place_labels
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.shades import converted_colour
from tensorwood_gui.inspect.widgets import CENTRE, RIGHT
from tensorwood_gui.theme import Colours


class MatricesPicture:
    def __init__(
        self, selection: Selection, geometry: Geometry, rows: Axis, columns: Axis, colours: Colours
    ) -> None:
        self._selection, self._geometry = selection, geometry
        self._rows, self._columns, self._colours = rows, columns, colours
        forest, node, parting = selection.forest, selection.node, selection.divergence
        ends = {int(selection.path[-1]): colours.path}
        if parting is not None:
            ends = {
                int(parting.converted[-1]): converted_colour(colours),
                int(parting.reference[-1]): colours.path,
            }
        if node != NONE and forest.is_leaf[node]:
            ends[node] = colours.accent
        self.lit_columns = {int(forest.leaf_id[leaf]): colour for leaf, colour in ends.items()}
        self._paths = {
            int(forest.leaf_id[leaf]): [
                split_number(forest, split) for split in path_to(forest, leaf)[:-1].tolist()
            ]
            for leaf in ends
        }
        self.lit_rows = {
            line: colour for leaf, colour in self.lit_columns.items() for line in self._paths[leaf]
        }
        self._chosen_row = None if node == NONE or forest.is_leaf[node] else split_number(forest, node)
        if self._chosen_row is not None:
            self.lit_rows[self._chosen_row] = colours.accent
        self.labels = place_labels(rows, geometry.line, list(self.lit_rows), self._chosen_row)

    def paint(self, painter: QPainter) -> None:
        selection, colours, geometry = self._selection, self._colours, self._geometry
        ink = Ink(painter, colours, self._rows, self._columns)
        draw_splits(ink, selection, geometry, self.labels, self.lit_rows)
        self._draw_numbers(ink)
        bare = [
            strip for strip in strips_of(selection, geometry, colours) if not draw_strip(ink, strip, geometry)
        ]
        self._draw_highlights(painter)
        for column in [column for column in self.lit_columns if column in self._columns.seen][-1:]:
            for strip in bare:
                draw_callout(ink, strip, column, self.lit_columns[column])
        score, box = score_text(selection.ensemble, selection.tree, selection.worked), QRectF(geometry.score)
        box.setRight(min(box.right(), max(geometry.C.right(), box.left() + ink.width_of(score))))
        ink.write(box, score, RIGHT)
        entries = [
            LegendEntry("+1 leaf is left of split", swatch(colours.tint(colours.left, STRENGTH + 0.05))),
            LegendEntry("−1 right", swatch(colours.tint(colours.right, STRENGTH + 0.05))),
        ]
        if selection.divergence is None:
            entries.append(LegendEntry("0 elsewhere", swatch(colours.tint(colours.line, 0.4))))
        entries += path_entries(selection, colours)
        draw_legend(painter, geometry.legend, entries, colours)

    def _cell(self, row: int, column: int, least: float = 0.0) -> QRectF:
        (x, width), (y, height) = self._columns.band(column, least), self._rows.band(row, least)
        return QRectF(x, y, width, height)

    def _draw_numbers(self, ink: Ink) -> None:
        rows, columns, area, painter = self._rows, self._columns, self._geometry.C, ink.painter
        painter.setClipRect(area)
        ink.grid(area, rows)
        ink.grid(area, columns)
        if rows.count and rows.cell >= self._geometry.line * 0.8 and columns.cell > ink.width_of("+1"):
            cells = self._selection.worked.matrices.block(np.array(rows.seen), np.array(columns.seen))
            painter.setPen(QColor(self._colours.text))
            for row, column in np.argwhere(cells).tolist():
                box = self._cell(rows.seen[row], columns.seen[column])
                painter.drawText(
                    box, CENTRE | Qt.TextFlag.TextDontClip, "+1" if cells[row, column] > 0 else "−1"
                )
        painter.setClipping(False)

    def _draw_highlights(self, painter: QPainter) -> None:
        geometry, rows, columns = self._geometry, self._rows, self._columns
        area, bottom = geometry.C, geometry.strips[Part.V].bottom()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for column, colour in self.lit_columns.items():
            if column not in columns.seen:
                continue
            x, width = columns.band(column, 3)
            painter.setClipRect(QRectF(area.left() - 2, 0, area.width() + 4, bottom + 1))
            painter.setPen(QPen(QColor(colour), 1.5 if width > 6 else 1))
            painter.drawRect(QRectF(x, area.top(), width, bottom - area.top()))
            painter.setClipRect(area.adjusted(-3, -3, 3, 3))
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawRects([self._cell(row, column, 4) for row in self._paths[column] if row in rows.seen])
        if self._chosen_row is not None and self._chosen_row in rows.seen:
            y, height = rows.band(self._chosen_row, 3)
            painter.setClipRect(area.adjusted(-2, -2, 2, 2))
            painter.setPen(QPen(QColor(self._colours.accent), 2 if height > 6 else 1))
            painter.drawRect(QRectF(area.left(), y, area.width(), height))
        painter.setClipping(False)
