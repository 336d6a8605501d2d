"""Users' text as text. Qt and pyqtgraph guess at markup, so a feature named `<b>` needs one of these."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QLabel, QWidget

_MOST_CHARACTERS = 900
_MOST_LINES = 8


def label(text: str = "", *, wrap: bool = False, muted: bool = False, selectable: bool = False) -> QLabel:
    """A label that shows whatever it is given, now or later, as typed."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    if muted:
        made.setForegroundRole(made.palette().ColorRole.PlaceholderText)
    if selectable:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def heading(text: str = "", scale: float = 1.0, *, wrap: bool = False) -> QLabel:
    made = label(text, wrap=wrap)
    embolden(made, scale)
    return made


def embolden(widget: QWidget, scale: float = 1.0) -> None:
    font = widget.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setWeight(QFont.Weight.DemiBold)
    widget.setFont(font)


def markup(text: str) -> str:
    """For places that always read HTML, such as pyqtgraph's titles, axis labels and legends."""
    return html.escape(text).replace("\n", "<br>")


def tooltip(text: str) -> str:
    """For `setToolTip` and `ToolTipRole`."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def menu_text(text: str) -> str:
    """For menus, buttons and tabs, where `&` marks a shortcut."""
    return text.replace("&", "&&")


def shortened(words: str) -> str:
    """A message must not push the rest of the window off the screen."""
    kept = "\n".join(words[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    return words if kept == words else kept + "…"
