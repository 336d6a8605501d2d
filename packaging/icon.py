"""The program's icon in the formats that Windows and macOS want, drawn from its one SVG source."""

from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from product import ICON

_PIXELS = {".ico": 256, ".icns": 1024}


def write_icon(path: Path) -> Path:
    reader = QImageReader(str(ICON))
    reader.setScaledSize(QSize(_PIXELS[path.suffix], _PIXELS[path.suffix]))
    if not reader.read().save(str(path)):
        raise OSError(f"Qt could not draw {ICON} into {path}.")
    return path
