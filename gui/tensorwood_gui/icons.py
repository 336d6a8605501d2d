"""The bundled line icons, drawn in the theme's colours at any pixel density."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

import tensorwood_resources
from tensorwood_gui.theme import theme

APP = "tensorwood"


def icon(name: str, colour: str | None = None) -> QIcon:
    return _drawn(name, colour or theme.colours.text)


@cache
def _drawn(name: str, colour: str) -> QIcon:
    source = tensorwood_resources.path(f"icons/{name}.svg").read_bytes()
    renderer = QSvgRenderer(source.replace(b"currentColor", colour.encode()))
    made = QIcon()
    for side in (16, 32, 64, 128, 256) if name == APP else (16, 20, 40, 80):
        pixmap = QPixmap(side, side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        made.addPixmap(pixmap)
    return made
