"""Light and dark colours, following the system unless told otherwise.

A view reads `theme.colours` when it draws, and connects a method of its own to `theme.changed`. A colour has
one meaning, and never carries it alone: a sign, a place, a word or an icon says the same.
"""

from dataclasses import dataclass
from typing import Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

Scheme = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Colours:
    """Each is `#rrggbb`."""

    dark: bool
    window: str
    surface: str
    """Behind plots, tables and cards."""
    text: str
    muted: str
    line: str
    """Borders, grids and idle edges."""
    accent: str
    """The selection, and the main button."""
    on_accent: str
    path: str
    """The picked row: its path, its dot, its mark on a curve. Nothing else is orange."""
    edited: str
    """A value that the user typed."""
    positive: str
    negative: str
    """What raises a score and what lowers it. With `surface` between them, a diverging scale."""
    left: str
    right: str
    """The two sides of a split."""
    good: str
    warning: str
    bad: str
    series: tuple[str, ...]
    """For classes and curves."""

    @property
    def disabled(self) -> str:
        return mix(self.window, self.muted, 0.6)

    def of_series(self, index: int) -> str:
        return self.series[index % len(self.series)]

    def tint(self, colour: str, strength: float) -> str:
        """`colour` thinned with `surface`: 0 gives the surface, 1 the colour."""
        return mix(self.surface, colour, strength)


LIGHT = Colours(
    dark=False,
    window="#f3f4f6",
    surface="#ffffff",
    text="#1d232b",
    muted="#5c6673",
    line="#d3d8de",
    accent="#0072b2",
    on_accent="#ffffff",
    path="#ee8a00",
    edited="#7a52cc",
    positive="#0072b2",
    negative="#c2317c",
    left="#00988a",
    right="#697386",
    good="#007a5a",
    warning="#857a00",
    bad="#c81e32",
    series=("#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#a9b000", "#5b3fa8", "#7a1f3d", "#6b7280"),
)
DARK = Colours(
    dark=True,
    window="#23272e",
    surface="#191c21",
    text="#e4e7eb",
    muted="#9aa4b1",
    line="#3c434d",
    accent="#56b4e9",
    on_accent="#10151b",
    path="#f9a030",
    edited="#b295f5",
    positive="#56b4e9",
    negative="#f272b0",
    left="#2fc4b2",
    right="#98a2b5",
    good="#35c79c",
    warning="#e3dc4a",
    bad="#ff6673",
    series=("#56b4e9", "#2bbf94", "#dd93bc", "#4f7fe6", "#e4ea4a", "#a488f0", "#c7546f", "#a7b0bc"),
)


def mix(first: str, second: str, share: float) -> str:
    one, other = QColor(first), QColor(second)
    channels = ((one.red(), other.red()), (one.green(), other.green()), (one.blue(), other.blue()))
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in channels)


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colours = LIGHT
        self._scheme: Scheme | None = None

    def apply(self, scheme: Scheme) -> None:
        hints = QGuiApplication.styleHints()
        if self._scheme is None:
            QApplication.setStyle("Fusion")
            hints.colorSchemeChanged.connect(self._refresh)
        self._scheme = scheme
        # Where the platform allows it, this also colours the title bar and the file dialogs.
        hints.setColorScheme(
            {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}.get(scheme, Qt.ColorScheme.Unknown)
        )
        self._refresh()

    def _refresh(self) -> None:
        system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        wanted = DARK if self._scheme == "dark" or (self._scheme == "system" and system_dark) else LIGHT
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        if wanted is self.colours and application.styleSheet():
            return
        self.colours = wanted
        application.setPalette(_palette(self.colours))
        application.setStyleSheet(_style_sheet(self.colours))
        self.changed.emit()


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    button = mix(colours.window, "#ffffff", 0.07 if colours.dark else 0.6)
    palette = QPalette(QColor(button), QColor(colours.window))
    for colour, roles in (
        (colours.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colours.surface, (role.Base, role.ToolTipBase)),
        (mix(colours.surface, colours.window, 0.6), (role.AlternateBase,)),
        (colours.muted, (role.PlaceholderText,)),
        (colours.line, (role.Mid,)),
        (colours.accent, (role.Highlight, role.Accent, role.Link)),
        (colours.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.disabled))
    return palette


def _style_sheet(c: Colours) -> str:
    hover, pressed = mix(c.window, c.text, 0.08), mix(c.window, c.text, 0.16)
    raised, edge = mix(c.window, "#ffffff", 0.07 if c.dark else 0.7), mix(c.line, c.muted, 0.2)
    return f"""
        QToolBar {{ background: {c.window}; border: none; border-bottom: 1px solid {c.line};
            padding: 4px; spacing: 2px }}
        QToolBar#main::separator {{ background: {c.line}; width: 1px; margin: 5px 6px }}
        QToolBar#main > QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 4px 6px }}
        QToolBar#main > QToolButton:hover {{ background: {hover} }}
        QToolBar#main > QToolButton:pressed {{ background: {pressed} }}
        QToolBar#main > QToolButton:focus {{ border-color: {c.text} }}
        QPushButton {{ background: {raised}; border: 1px solid {edge}; border-radius: 5px;
            padding: 4px 14px }}
        QPushButton:hover {{ background: {hover} }}
        QPushButton:pressed {{ background: {pressed} }}
        QPushButton:focus, QPushButton:default {{ border-color: {c.accent} }}
        QPushButton:disabled {{ background: {c.window}; border-color: {c.line} }}
        QLineEdit {{ background: {c.surface}; border: 1px solid {edge}; border-radius: 3px; padding: 2px }}
        QLineEdit:focus {{ border-color: {c.accent} }}
        QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0 }}
        QCheckBox::indicator:unchecked {{ background: {c.surface}; border: 1px solid {c.disabled};
            border-radius: 2px; width: 12px; height: 12px }}
        QCheckBox::indicator:unchecked:focus {{ border-color: {c.accent} }}
        QPushButton#primary {{ border-color: transparent; padding: 5px 16px }}
        QPushButton#primary:enabled, QToolBar#main > QToolButton#primary:enabled {{
            background: {c.accent}; color: {c.on_accent} }}
        QPushButton#primary:hover, QToolBar#main > QToolButton#primary:enabled:hover {{
            background: {mix(c.accent, c.text, 0.2)} }}
        QPushButton#primary:focus {{ border-color: {c.text} }}
        QTableView#card {{ outline: none }}
        QTableView#card:focus {{ border-color: {c.accent} }}
        QAbstractScrollArea#card {{ padding: 2px }}
        QAbstractScrollArea#card::corner {{ background: {c.surface}; border: none }}
        #card {{ background: {c.surface}; border: 1px solid {c.line}; border-radius: 6px }}
        QPushButton#card:hover, QPushButton#card:focus {{ border-color: {c.accent} }}
        QFrame#dropZone {{ background: {c.surface}; border: 2px dashed {c.line}; border-radius: 12px }}
        QTabWidget::pane {{ border: none; border-top: 1px solid {c.line} }}
        QTabBar::tab {{ color: {c.muted}; border: none; border-bottom: 2px solid transparent;
            padding: 5px 10px }}
        QTabBar::tab:hover, QTabBar::tab:focus {{ background: {hover} }}
        QTabBar::tab:selected {{ color: {c.text}; border-bottom-color: {c.accent} }}
        QToolButton#link {{ color: {c.accent}; border: none }}
        QToolButton#link:hover, QToolButton#link:focus {{ text-decoration: underline }}
        QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0 }}
        QHeaderView {{ background: {c.surface} }}
        QHeaderView::section {{ background: {c.surface}; color: {c.muted}; border: none; padding: 3px 4px }}
        QHeaderView::section:horizontal {{ border-bottom: 1px solid {c.line} }}
        QScrollBar {{ background: {c.surface}; border: none }}
        QScrollBar:vertical {{ width: 11px }}
        QScrollBar:horizontal {{ height: 11px }}
        QScrollBar::handle {{ background: {mix(c.line, c.muted, 0.25)}; border-radius: 3px; margin: 2px }}
        QScrollBar::handle:vertical {{ min-height: 24px }}
        QScrollBar::handle:horizontal {{ min-width: 24px }}
        QScrollBar::handle:hover {{ background: {c.muted} }}
        QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0 }}
        QScrollBar::add-page, QScrollBar::sub-page {{ background: none }}
        QSplitter::handle {{ background: none }}
        QSplitter::handle:hover {{ background: {hover} }}
        QStatusBar {{ border-top: 1px solid {c.line} }}
        QStatusBar::item {{ border: none }}
        QProgressBar {{ background: {c.line}; border: none; border-radius: 3px }}
        QProgressBar::chunk {{ background: {c.accent}; border-radius: 3px }}
        QToolTip {{ background: {c.surface}; color: {c.text}; border: 1px solid {c.line}; padding: 3px }}
    """


theme = Theme()
