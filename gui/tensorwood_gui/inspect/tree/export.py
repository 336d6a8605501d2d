"""The tree as a file: all of it, folded as on screen, at its natural size."""

from typing import BinaryIO

import numpy as np
from PySide6.QtCore import QBuffer, QRectF, QSize, QSizeF
from PySide6.QtGui import QColor, QFont, QImage, QImageWriter, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator

from tensorwood.base.progress import Progress
from tensorwood_gui.inspect.legend import draw_legend
from tensorwood_gui.inspect.tree.camera import Camera
from tensorwood_gui.inspect.tree.cards import Sizes
from tensorwood_gui.inspect.tree.key import key_of
from tensorwood_gui.inspect.tree.picture import Picture
from tensorwood_gui.inspect.tree.scene import Scene
from tensorwood_gui.inspect.widgets import LEFT, write
from tensorwood_gui.theme import Colours

_LARGEST_PNG = QSize(12_000, 4_000)
"""A larger tree is drawn closer together, with less detail, as on screen."""
_LEAST_WIDTH = 520
_LEGEND = 26
_CAPTION = 46
Caption = tuple[str, str]
"""A line about the tree, and one about the row."""


def write_svg(scene: Scene, caption: Caption, colours: Colours, stream: BinaryIO, progress: Progress) -> None:
    size, buffer, drawing = _natural_size(scene, caption), QBuffer(), QSvgGenerator()
    drawing.setOutputDevice(buffer)
    drawing.setResolution(scene.sizes.dots_per_inch)
    drawing.setSize(size)
    drawing.setViewBox(QRectF(0, 0, size.width(), size.height()))
    drawing.setTitle(caption[0])
    drawing.setDescription(f"{caption[1]}. Drawn by Tensorwood.")
    _paint(drawing, scene, caption, size, colours, progress)
    stream.write(buffer.data().data())


def write_png(scene: Scene, caption: Caption, colours: Colours, stream: BinaryIO, progress: Progress) -> None:
    size, buffer = _natural_size(scene, caption).boundedTo(_LARGEST_PNG), QBuffer()
    sharpness = 2 if _LARGEST_PNG.boundedTo(size * 2) == size * 2 else 1
    image = QImage(size * sharpness, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(sharpness)
    _paint(image, scene, caption, size, colours, progress)
    QImageWriter(buffer, b"png").write(image)
    stream.write(buffer.data().data())


def _natural_size(scene: Scene, caption: Caption) -> QSize:
    layout, sizes = scene.layout, scene.sizes
    width = max(
        float(np.ptp(layout.x) + layout.width.max()) + 20,
        _LEAST_WIDTH,
        *(sizes.of(line) * 1.2 + 20 for line in caption),
    )
    return QSize(int(width), int(layout.depth * sizes.pitch + 2 * sizes.margin) + 16 + _LEGEND + _CAPTION)


def _paint(
    device: QPaintDevice, scene: Scene, caption: Caption, size: QSize, colours: Colours, progress: Progress
) -> None:
    # A font of this thread's own: the window goes on drawing with the scene's.
    font = QFont()
    font.fromString(scene.sizes.font.toString())
    bold = QFont(font)
    bold.setBold(True)
    sizes = Sizes(font, scene.sizes.with_data)
    camera = Camera(scene.layout, sizes, QSizeF(size.width(), size.height() - _LEGEND - _CAPTION))
    with QPainter(device) as painter:
        painter.fillRect(0, 0, size.width(), size.height(), QColor(colours.surface))
        painter.setPen(QColor(colours.text))
        for place, line in enumerate(caption):
            painter.setFont(font if place else bold)
            write(painter, QRectF(8, 6 + place * 20, size.width() - 16, 20), line, LEFT)
        painter.translate(0, _CAPTION)
        Picture(scene.selection, scene.layout, camera, sizes, colours).paint(painter, progress)
        painter.translate(0, -_CAPTION)
        strip = QRectF(0, size.height() - _LEGEND, size.width(), _LEGEND)
        draw_legend(painter, strip, key_of(scene.selection, colours), colours)
