"""A titled plot in the theme's colours."""

from collections.abc import Callable

import pyqtgraph as pg
from PySide6.QtCore import QTimer

from tensorwood_gui import text
from tensorwood_gui.inspect.widgets import Pane
from tensorwood_gui.theme import theme

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_of_ten(exponent: int) -> str:
    return f"{10.0**exponent:,g}" if -2 <= exponent <= 5 else "10" + str(exponent).translate(_RAISED)


class Plot(Pane):
    """`draw` is given an empty `PlotItem`, at every `show_drawing` and every change of theme."""

    def __init__(
        self, title: str, across: str, up: str, *, zoomable: bool = False, measured: bool = False
    ) -> None:
        """A `measured` drawing depends on the room that it has, and is made again when that changes."""
        super().__init__(title)
        self._names = {"bottom": across, "left": up}
        self._draw: Callable[[pg.PlotItem], None] = lambda _: None
        self._widget = pg.PlotWidget(enableMenu=False)
        self._widget.setAccessibleName(title)
        self._widget.setAntialiasing(True)
        self._widget.setMinimumSize(160, 110)
        self.item = self._widget.getPlotItem()
        self.item.setMouseEnabled(zoomable, zoomable)
        if not zoomable:
            self.item.hideButtons()
        for side in self._names:
            # Only once: each call rescales the ticks for the range of the moment, even when turning this off.
            self.item.getAxis(side).enableAutoSIPrefix(False)
        self.top = self.header
        """The title's row, which has room for controls."""
        self.top.setSpacing(6)
        self.top.addWidget(text.heading(title))
        self.top.addStretch()
        self.item.setContentsMargins(6, 4, 10, 0)
        self.body.addWidget(self._widget, 1)
        if measured:
            resized = QTimer(self, singleShot=True, interval=0)
            resized.timeout.connect(self._redraw)
            self.item.getViewBox().sigResized.connect(lambda: resized.start())
        theme.changed.connect(self._redraw)
        self._redraw()

    def show_drawing(self, draw: Callable[[pg.PlotItem], None], across: str = "") -> None:
        self._names["bottom"] = across or self._names["bottom"]
        self._draw = draw
        self._redraw()

    def _redraw(self) -> None:
        colours = theme.colours
        self._widget.setBackground(colours.surface)
        for side, name in self._names.items():
            axis = self.item.getAxis(side)
            axis.setStyle(maxTickLevel=0)
            axis.setPen(colours.line)
            axis.setTextPen(colours.muted)
            axis.setLabel(text.markup(name), color=colours.muted)
        self.item.clear()
        self._draw(self.item)
