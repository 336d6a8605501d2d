"""The cards that show single nodes, and their sizes."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from tensorwood.explanation.words import brief, left_test, output_names, step
from tensorwood.model.arrays import Bools, Floats
from tensorwood.model.features import feature_name
from tensorwood.model.forest import Rule
from tensorwood.model.phrases import counted, number
from tensorwood_gui.inspect import shades
from tensorwood_gui.inspect.bars import draw_bars
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.widgets import CENTRE, shorten
from tensorwood_gui.theme import Colours

_PAD = 5.0
_TIGHT = 5.0
"""How much of its padding a card can give up."""
_MOST_BARS = 24
_MOST_MEASURED = 127


class Sizes:
    """Everything follows the font, so a large one overlaps no more than a small one."""

    def __init__(self, font: QFont, with_data: bool) -> None:
        self.font, self.with_data = font, with_data
        self.dots_per_inch = round(QFontMetricsF(font).fontDpi())
        self.metrics = QFontMetricsF(font)
        self.line = self.metrics.height()
        self.chart = self.line * 1.2
        self.tight_pitch, self.tall_pitch = self.line * 2, self.line * 3.3
        """The least distances between levels for cards of one line, and of two."""
        self.pitch = self.line * (6.5 if with_data else 5)
        self.margin = self.line * 2.25

    def of(self, text: str) -> float:
        return self.metrics.horizontalAdvance(text) + 2 * _PAD + 1

    def widths(self, selection: Selection, folded: Bools) -> Floats:
        """[nodes of the tree] each card's natural width: measured in a small tree, guessed in a large."""
        forest, features = selection.forest, selection.ensemble.features
        nodes = np.arange(selection.root, selection.root + len(folded))
        used, which = np.unique(forest.feature[nodes], return_inverse=True)
        names = np.array([self.of(feature_name(features, max(each, 0))) for each in used.tolist()])[which]
        is_leaf, widest = forest.is_leaf[nodes], self.of("0" * 22)
        texts = np.where(forest.rule[nodes] >= Rule.IN, widest, self.of("≤ -0.000000"))
        if len(nodes) <= _MOST_MEASURED:
            texts[~is_leaf] = [
                self.of(left_test(selection.ensemble, node)) for node in nodes[~is_leaf].tolist()
            ]
        if shades.votes(forest):
            leaf = max(map(self.of, ["000000", *output_names(selection.ensemble)[:_MOST_MEASURED]]))
        else:
            values = selection.worked.V[:_MOST_MEASURED, selection.column].tolist()
            leaf = max(map(self.of, ["00 rows", *map(number, values)]))
        widths = np.where(is_leaf, leaf, np.where(folded, self.of("000 leaves"), np.maximum(names, texts)))
        return np.minimum(widths, widest)


@dataclass(frozen=True)
class Card:
    node: int
    rect: QRectF
    lines: tuple[str, ...]
    folded: bool
    chart: bool
    shortened: bool


class Cards:
    """Makes and draws the cards of one selection."""

    def __init__(self, selection: Selection, sizes: Sizes, colours: Colours) -> None:
        self._selection, self._sizes, self._colours = selection, sizes, colours
        self._names = output_names(selection.ensemble)
        self._votes = shades.votes(selection.forest)
        V = selection.worked.V
        self.shades = (
            shades.by_class(colours, V)
            if self._votes
            else shades.by_value(colours, selection.effect(V[:, selection.column]))
        )
        # Classes share a scale; separate targets may be in quite different units.
        largest = np.abs(V[:, :_MOST_BARS]).max(axis=None if self._votes else 0)
        self._bar_scale, self._bars_signed = np.where(largest > 0, largest, 1), bool((V < 0).any())

    def make(self, node: int, folded: bool, middle: QPointF, room: float, pitch: float) -> Card | None:
        """The fullest card that fits this much room and this pitch of levels, if any does."""
        selection, sizes = self._selection, self._sizes
        tall = pitch >= sizes.tall_pitch
        choices: list[tuple[str, ...]]
        if folded:
            leaves = int(selection.forest.leaves_below[node])
            choices, chart = [(counted(leaves, "leaf", "leaves"),), (f"{leaves:,}",)], False
        elif selection.forest.is_leaf[node]:
            choices = self._leaf_lines(node, room, tall)
            chart = selection.forest.width > 1 and pitch >= sizes.line * 2.6
            if chart:
                choices.append(())
        else:
            choices = self._split_lines(node, room, tall)
            chart = pitch >= sizes.line * 4.6 and bool(selection.traffic and selection.traffic.count(node))
        for lines in choices:
            if (width := max(map(sizes.of, lines), default=0)) - _TIGHT <= room:
                width = min(room, max(width, sizes.line * (4 if chart else 0)))
                height = max(len(lines), 0.5) * sizes.line + chart * sizes.chart + _PAD
                rect = QRectF(middle.x() - width / 2, middle.y() - height / 2, width, height)
                return Card(
                    node,
                    rect,
                    lines,
                    folded,
                    chart,
                    not lines or lines != choices[0] or "…" in "".join(lines),
                )
        return None

    def draw(self, painter: QPainter, card: Card, outline: QPen) -> None:
        selection, sizes, colours = self._selection, self._sizes, self._colours
        forest, rect = selection.forest, card.rect
        leaf = bool(forest.is_leaf[card.node])
        fill = QColor(colours.window if card.folded else colours.surface)
        if leaf:
            fill = self.shades.colour(
                colours, int(self.shades.code[forest.leaf_id[card.node]]), behind_text=True
            )
        painter.setPen(outline)
        painter.setBrush(fill)
        if card.folded:
            painter.drawRoundedRect(rect.translated(2.5, 2.5), 4, 4)
        radius = 8 if leaf else 4
        painter.drawRoundedRect(rect, radius, radius)
        for index, line in enumerate(card.lines):
            painter.setPen(QColor(colours.muted if card.folded else colours.text))
            top = rect.top() + _PAD / 2 + index * sizes.line
            painter.drawText(QRectF(rect.left(), top, rect.width(), sizes.line), CENTRE, line)
        area = rect.adjusted(_PAD, len(card.lines) * sizes.line + _PAD, -_PAD, -4)
        if card.chart and leaf:
            self._draw_vector(painter, area, selection.worked.V[forest.leaf_id[card.node]])
        elif card.chart and selection.traffic is not None:
            histogram = selection.traffic.histogram(card.node, bins=20, most_rows=2000)
            draw_bars(painter, area, histogram, colours)
        if not leaf and not card.folded:
            x = rect.left() + 7 if forest.missing_left[card.node] else rect.right() - 7
            draw_missing_mark(painter, QPointF(x, rect.bottom()), colours)

    def _shortened(self, text: str, room: float, least: int = 4) -> list[str]:
        """The text, cut to the room, unless too little of it would be left."""
        room = min(room, self._sizes.of("0" * 30)) - 2 * _PAD - 1 + _TIGHT
        cut = shorten(self._sizes.metrics, text, room)
        return [cut] if cut == text or len(cut) > least + 1 else []

    def _split_lines(self, node: int, room: float, tall: bool) -> list[tuple[str, ...]]:
        selection = self._selection
        taken = step(selection.ensemble, node, selection.explanation.row)
        # A number is never cut, since a part of one reads as another.
        is_set = Rule.IN <= selection.forest.rule[node] != Rule.IN_RANGES
        tests = self._shortened(taken.test, room if tall else room * 0.6, least=9) if is_set else [taken.test]
        if tall:
            return [(name, test) for test in tests for name in self._shortened(taken.feature, room)]
        return [
            (f"{name} {test}",)
            for test in tests
            for name in self._shortened(
                taken.feature, room - self._sizes.metrics.horizontalAdvance(f" {test}") - 1
            )
        ]

    def _leaf_lines(self, node: int, room: float, tall: bool) -> list[tuple[str, ...]]:
        selection = self._selection
        values = selection.worked.V[selection.forest.leaf_id[node]]
        value = float(values[selection.column])
        if self._votes:
            titles = self._shortened(self._names[int(values.argmax())], room, least=2)
        else:
            titles = [number(value), brief(value, 3), brief(value, 2)]
        plain: list[tuple[str, ...]] = [(title,) for title in titles]
        if selection.traffic is None or not tall or selection.forest.width > 1:
            return plain
        return [(title, counted(selection.traffic.count(node), "row")) for title in titles] + plain

    def _draw_vector(self, painter: QPainter, area: QRectF, values: Floats) -> None:
        shares, colours, hues = values[:_MOST_BARS] / self._bar_scale, self._colours, self.shades.hues
        pitch = min(area.width() / len(shares), 12.0)
        left = area.center().x() - pitch * len(shares) / 2
        base, reach = (
            (area.center().y(), area.height() / 2) if self._bars_signed else (area.bottom(), area.height())
        )
        for index, share in enumerate(shares.tolist()):
            height = max(abs(share) * reach, 1.0)
            bar = QRectF(left + index * pitch, base - height * (share >= 0), pitch * 0.8, height)
            plain = colours.text if index == self._selection.column else colours.tint(colours.muted, 0.7)
            painter.fillRect(bar, QColor(hues[index % len(hues)] if self._votes else plain))


def draw_missing_mark(painter: QPainter, middle: QPointF, colours: Colours) -> None:
    painter.setPen(QPen(QColor(colours.muted), 1.2))
    painter.setBrush(QColor(colours.surface))
    painter.drawEllipse(middle, 3.0, 3.0)
