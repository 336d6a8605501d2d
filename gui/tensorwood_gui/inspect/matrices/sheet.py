"""Painting everything around and over C: labels, P, P·C, D, E, V, numbers and highlights."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen

from tensorwood.model.analysis_cells import Part, score_text
from tensorwood.model.analysis_forest import split_number
from tensorwood.model.analysis_matrices import MIXED
from tensorwood.model.analysis_words import output_names, step
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.evaluate import path_to
from tensorwood.model.forest import NONE, Rule
from tensorwood.model.phrases import number
from tensorwood_gui.inspect.legend import Entry, draw_legend, stroke, swatch
from tensorwood_gui.inspect.matrices.geometry import Axis, Geometry
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.shades import converted_colour, extent
from tensorwood_gui.theme import Colours

_ONE_LINE = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine
_LEFT, _CENTRE, _RIGHT = (
    _ONE_LINE | side
    for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight)
)
_STRENGTH = 0.45
"""Of a full cell: weak enough to read a number on."""
_LEADER = 10.0


def pixels(colours: Colours, shares: Floats, hues: tuple[str, str] | None = None) -> Array:
    """[..., 4] RGBA bytes for shares from −1 to 1."""
    plus, minus, empty = (
        np.array(QColor(each).getRgb(), float)
        for each in (*(hues or (colours.positive, colours.negative)), colours.tint(colours.line, 0.18))
    )
    shares = np.clip(np.nan_to_num(shares), -1, 1)[..., None]
    mixed: Array = empty + (np.where(shares < 0, minus, plus) - empty) * np.abs(shares) * _STRENGTH
    return np.ascontiguousarray(mixed, np.uint8)


def palette_of_C(colours: Colours, fine: bool) -> Array:
    """[4, 4] RGBA bytes, to be indexed by the pixels of `picture`. Cells as `fine` as lines need more ink."""
    table = pixels(colours, np.array([0.0, 1, 0, -1]))
    if fine:
        table[[1, -1]] = [
            QColor(colours.tint(hue, 0.75)).getRgb() for hue in (colours.positive, colours.negative)
        ]
    table[MIXED] = QColor(colours.muted).getRgb()
    return table


class Sheet:
    def __init__(
        self,
        selection: Selection,
        geometry: Geometry,
        rows: Axis,
        columns: Axis,
        font: QFont,
        colours: Colours,
    ) -> None:
        self._selection, self._worked, self._geometry = selection, selection.worked, geometry
        self._rows, self._columns, self._font, self._colours = rows, columns, font, colours
        self._metrics = QFontMetricsF(font)
        forest, node, parting = selection.forest, selection.node, selection.divergence
        ends = [(int(selection.path[-1]), colours.path)]
        if parting is not None:
            ends = [
                (int(parting.converted[-1]), converted_colour(colours)),
                (int(parting.reference[-1]), colours.path),
            ]
        if node != NONE and forest.is_leaf[node]:
            ends.append((node, colours.accent))
        self.lit_columns = {int(forest.leaf_id[leaf]): colour for leaf, colour in ends}
        self._paths = {
            int(forest.leaf_id[leaf]): np.searchsorted(
                self._worked.matrices.splits, path_to(forest, leaf)[:-1]
            ).tolist()
            for leaf, _ in ends
        }
        self.lit_rows = {
            line: colour for leaf, colour in self.lit_columns.items() for line in self._paths[leaf]
        }
        self._chosen_row = None if node == NONE or forest.is_leaf[node] else split_number(forest, node)
        if self._chosen_row is not None:
            self.lit_rows[self._chosen_row] = colours.accent
        self.labels = self._place_labels()
        """The middle y of each labelled row of C."""

    def paint(self, painter: QPainter) -> None:
        painter.setFont(self._font)
        self._draw_splits(painter)
        self._draw_C(painter)
        self._draw_leaves(painter)
        self._draw_highlights(painter)
        selection, colours, geometry = self._selection, self._colours, self._geometry
        self._text(
            painter, geometry.score, score_text(selection.ensemble, selection.tree, self._worked), _RIGHT
        )
        left, right = (colours.tint(hue, _STRENGTH + 0.05) for hue in (colours.positive, colours.negative))
        entries = [
            Entry("+1 leaf is left of split", swatch(left)),
            Entry("−1 right", swatch(right)),
            Entry("0 elsewhere", swatch(colours.tint(colours.line, 0.4))),
            Entry("this row" if selection.divergence is None else "original", stroke(colours.path)),
        ]
        draw_legend(painter, geometry.legend, entries, colours)

    def _text(self, painter: QPainter, box: QRectF, words: str, flags: int, muted: bool = False) -> None:
        painter.setPen(QColor(self._colours.muted if muted else self._colours.text))
        painter.drawText(
            box, flags, self._metrics.elidedText(words, Qt.TextElideMode.ElideRight, box.width() + 1)
        )

    def _place_labels(self) -> dict[int, float]:
        """Every row in view where there is room; otherwise the lit ones, eased apart."""
        rows, line = self._rows, self._geometry.line
        if rows.cell >= line * 0.85:
            return {index: rows.pixel(index + 0.5) for index in rows.seen}
        lit = sorted(index for index in self.lit_rows if index in rows.seen)
        most = max(1, int(rows.length / line))
        around = lit.index(self._chosen_row) if self._chosen_row in lit else 0
        lit = lit[max(0, min(around - most // 2, len(lit) - most)) :][:most]
        steps = np.arange(len(lit)) * line
        wanted = np.array([rows.pixel(index + 0.5) for index in lit]) - steps
        eased = np.clip(np.maximum.accumulate(wanted), rows.start + line / 2, None)
        eased = np.minimum(eased, rows.start + rows.length - (len(lit) - 0.5) * line) + steps
        return dict(zip(lit, eased.tolist(), strict=True))

    def _draw_splits(self, painter: QPainter) -> None:
        selection, geometry, rows, colours = self._selection, self._geometry, self._rows, self._colours
        line, area = geometry.line, geometry.labels.adjusted(0, 0, -_LEADER, 0)
        if not rows.count:
            self._text(painter, area, "No splits: P and C are empty", _LEFT, muted=True)
            return
        heading = QRectF(area.left(), 0, area.width(), line + 2)
        self._text(painter, heading, "split", _LEFT, muted=True)
        self._text(painter, heading, "this row", _RIGHT, muted=True)
        self._text(painter, QRectF(geometry.P.left(), 0, geometry.P.width(), line + 2), "P", _CENTRE)
        painter.setClipRect(QRectF(0, area.top() - 1, geometry.P.right(), area.height() + 2))
        ink = (colours.muted, colours.muted)
        self._draw_cells(
            painter, geometry.P, rows, lambda at: pixels(colours, self._worked.P[at, None] * 1.0, ink)
        )
        for index, y in self.labels.items():
            node = int(self._worked.matrices.splits[index])
            taken = step(selection.ensemble, node, selection.explanation.row)
            box = QRectF(area.left(), y - line / 2, area.width(), line)
            if colour := self.lit_rows.get(index):
                painter.fillRect(box.adjusted(-3, 0.5, 2, -0.5), QColor(colours.tint(colour, 0.2)))
                painter.setPen(QColor(colour))
                painter.drawLine(QLineF(box.right() + 2, y, geometry.P.left(), rows.pixel(index + 0.5)))
            value = taken.value if rows.cell >= line * 0.85 else f"{taken.value} → {int(taken.left)}"
            taken_width = min(self._metrics.horizontalAdvance(value), box.width() * 0.5)
            self._text(
                painter, box.adjusted(box.width() - taken_width, 0, 0, 0), value, _RIGHT, muted=not colour
            )
            box.setWidth(box.width() - taken_width - 6)
            # The name gives way before the threshold does.
            is_set = selection.forest.rule[node] >= Rule.IN
            room = max(
                box.width() - self._metrics.horizontalAdvance(f" {taken.test}") - 1,
                box.width() * 0.5 * is_set,
            )
            name = self._metrics.elidedText(taken.feature, Qt.TextElideMode.ElideMiddle, room)
            self._text(painter, box, f"{name} {taken.test}", _LEFT, muted=not colour)
            if rows.cell >= line * 0.85:
                self._text(
                    painter,
                    QRectF(geometry.P.left(), box.top(), geometry.P.width(), line),
                    str(int(taken.left)),
                    _CENTRE,
                )
        painter.setClipping(False)

    def _draw_cells(
        self, painter: QPainter, area: QRectF, axis: Axis, colour: Callable[[Array], Array]
    ) -> None:
        """A strip along an axis, with no more cells than it has pixels. `colour` gives its image."""
        seen = axis.seen
        drawn = max(1, min(len(seen), int(axis.length)))
        rgba = np.ascontiguousarray(colour(seen.start + np.arange(drawn) * len(seen) // drawn))
        image = QImage(rgba.data, rgba.shape[1], rgba.shape[0], QImage.Format.Format_RGBA8888)
        first, length = axis.pixel(seen.start), len(seen) * axis.cell
        if axis is self._rows:
            painter.drawImage(QRectF(area.left(), first, area.width(), length), image)
        else:
            painter.drawImage(QRectF(first, area.top(), length, area.height()), image)
        self._draw_grid(painter, area, axis)

    def _draw_grid(self, painter: QPainter, area: QRectF, axis: Axis) -> None:
        if axis.cell >= 7:
            painter.setPen(QColor(self._colours.surface))
            edges = [axis.pixel(index) for index in axis.seen[1:]]
            if axis is self._rows:
                painter.drawLines([QLineF(area.left(), y, area.right(), y) for y in edges])
            else:
                painter.drawLines([QLineF(x, area.top(), x, area.bottom()) for x in edges])

    def _draw_C(self, painter: QPainter) -> None:
        rows, columns, area = self._rows, self._columns, self._geometry.C
        painter.setClipRect(area)
        self._draw_grid(painter, area, rows)
        self._draw_grid(painter, area, columns)
        if (
            rows.count
            and rows.cell >= self._geometry.line * 0.8
            and columns.cell >= self._metrics.horizontalAdvance("+1")
        ):
            cells = self._worked.matrices.block(np.array(rows.seen), np.array(columns.seen))
            painter.setPen(QColor(self._colours.text))
            for row, column in np.argwhere(cells).tolist():
                box = self._cell(rows.seen[row], columns.seen[column])
                painter.drawText(
                    box, _CENTRE | Qt.TextFlag.TextDontClip, "+1" if cells[row, column] > 0 else "−1"
                )
        painter.setClipping(False)

    def _cell(self, row: int, column: int, least: float = 0.0) -> QRectF:
        (x, width), (y, height) = self._columns.band(column, least), self._rows.band(row, least)
        return QRectF(x, y, width, height)

    def _lines(self) -> list[tuple[str, str, QRectF, Array, Callable[[Array], Array] | None]]:
        """For each line under (or over) C: its name, what it is, its place, its values and its colours."""
        worked, geometry, colours, selection = self._worked, self._geometry, self._colours, self._selection
        strips, most = geometry.strips, max(int(worked.D.max()), 1)
        grey, amber = (colours.muted, colours.surface), (colours.path, colours.path)
        lines: list[tuple[str, str, QRectF, Array, Callable[[Array], Array] | None]] = [
            ("", "", strips[Part.LEAF], np.arange(len(worked.D)), None),
            (
                "P·C",
                "turns matched",
                strips[Part.PRODUCT],
                worked.product,
                lambda v: pixels(colours, v / most, grey),
            ),
            ("D", "left turns needed", strips[Part.D], worked.D, lambda v: pixels(colours, v / most, grey)),
            (
                "E",
                "where P·C = D",
                strips[Part.E],
                worked.E.astype(int),
                lambda v: pixels(colours, v * 1.0, amber),
            ),
        ]
        names = output_names(selection.ensemble)[selection.forest.tree_output[selection.tree] :]
        height = strips[Part.V].height() / len(geometry.outputs)
        for place, output in enumerate(geometry.outputs):
            area = QRectF(strips[Part.V].topLeft() + QPointF(0, place * height), strips[Part.V].size())
            area.setHeight(height)
            about = names[output] if selection.forest.n_outputs > 1 else "leaf values"
            if len(geometry.outputs) < selection.forest.width:
                about += f" ({output + 1} of {selection.forest.width})"
            scale = max(map(abs, extent(worked.V[:, output]))) or 1
            lines.append(("V", about, area, worked.V[:, output], lambda v, by=scale: pixels(colours, v / by)))  # type: ignore[misc]
        return lines

    def _draw_leaves(self, painter: QPainter) -> None:
        geometry, columns = self._geometry, self._columns
        for name, about, area, values, colour in self._lines():
            title = QRectF(
                geometry.labels.left(), area.top(), geometry.P.right() - geometry.labels.left(), area.height()
            )
            self._text(painter, title, name, _RIGHT)
            self._text(painter, title.adjusted(0, 0, -geometry.line * 2, 0), about, _RIGHT, muted=True)
            painter.setClipRect(area)
            if colour is not None:
                self._draw_cells(
                    painter, area.adjusted(0, 0, 0, -1), columns, lambda at: colour(values[None, at])
                )  # noqa: B023
            if texts := self._fitting(values):
                for column, words in zip(columns.seen, texts, strict=True):
                    box = QRectF(columns.pixel(column), area.top(), columns.cell, area.height())
                    self._text(painter, box, words, _CENTRE, muted=colour is None or words == "0")
            painter.setClipping(False)

    def _fitting(self, values: Array) -> list[str]:
        """A text for every column in view, with as many digits as fit; none if they do not all fit."""
        seen, room = self._columns.seen, self._columns.cell - 2
        if room >= self._metrics.horizontalAdvance("0"):
            for digits in (5, 3, 2) if values.dtype.kind == "f" else (12,):
                texts = [_written(value, digits) for value in values[seen.start : seen.stop].tolist()]
                if self._metrics.horizontalAdvance(max(texts, key=len)) <= room:
                    return texts
        return []

    def _draw_highlights(self, painter: QPainter) -> None:
        geometry, rows, columns = self._geometry, self._rows, self._columns
        bottom = geometry.strips[Part.V].bottom()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if self._chosen_row is not None and self._chosen_row in rows.seen:
            y, height = rows.band(self._chosen_row, 3)
            painter.setClipRect(geometry.C.united(geometry.P).adjusted(-1, -2, 1, 2))
            painter.setPen(QPen(QColor(self._colours.accent), 1.5))
            painter.drawRect(QRectF(geometry.P.left(), y, geometry.C.right() - geometry.P.left(), height))
        for column, colour in self.lit_columns.items():
            if column not in columns.seen:
                continue
            x, width = columns.band(column, 3)
            painter.setClipRect(QRectF(geometry.C.left() - 2, 0, geometry.C.width() + 4, bottom + 1))
            painter.setPen(QPen(QColor(colour), 1.5 if width > 6 else 1))
            painter.drawRect(QRectF(x, geometry.C.top(), width, bottom - geometry.C.top()))
            painter.setClipRect(geometry.C.adjusted(-3, -3, 3, 3))
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawRects([self._cell(row, column, 4) for row in self._paths[column] if row in rows.seen])
        painter.setClipping(False)
        self._draw_callouts(painter)

    def _draw_callouts(self, painter: QPainter) -> None:
        """Where cells are too small for numbers, the last lit leaf's stand beside its column."""
        columns, area = self._columns, self._geometry.C
        if not (lit := [each for each in self.lit_columns.items() if each[0] in columns.seen]):
            return
        column, colour = lit[-1]
        x, width = columns.band(column, 3)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for name, _, strip, values, _ in self._lines():
            if self._fitting(values):
                continue
            words = _written(values[column].item(), 5) if name else f"leaf {column}"
            box = QRectF(0, strip.top() + 1, self._metrics.horizontalAdvance(words) + 10, strip.height() - 2)
            box.moveLeft(max(min(x + (width - box.width()) / 2, area.right() - box.width()), area.left()))
            painter.setPen(QColor(colour))
            painter.setBrush(QColor(self._colours.surface))
            painter.drawRoundedRect(box, 4, 4)
            self._text(painter, box, words, _CENTRE)


def _written(value: float, digits: int) -> str:
    return (
        number(value if digits >= 5 else float(f"{value:.{digits}g}"))
        if isinstance(value, float)
        else str(value)
    )
