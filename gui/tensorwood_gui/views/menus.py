"""The menu bar, built from the table of commands."""

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QMenuBar

from tensorwood_gui import text
from tensorwood_gui.document import Document
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.theme import Scheme, theme
from tensorwood_gui.views.commands import EXAMPLES, INSPECT, MENUS, RECENT, SCHEME, SEPARATOR, Commands
from tensorwood_resources import examples

_SCHEMES: dict[Scheme, str] = {"system": "As the &system", "light": "&Light", "dark": "&Dark"}


class Menus(QMenuBar):
    def __init__(self, document: Document, commands: Commands) -> None:
        super().__init__()
        self._document, self._settings = document, document.shared.settings
        special = {SEPARATOR: QMenu.addSeparator, RECENT: self._add_recent, EXAMPLES: self._add_examples}
        special |= {SCHEME: self._add_schemes, INSPECT: self._keep_for_inspect}
        for title, names in MENUS.items():
            menu = QMenu(title, self)
            self.addMenu(menu)
            for name in names:
                if name in special:
                    special[name](menu)
                else:
                    menu.addAction(commands[name])
        document.navigation.changed.connect(self._follow_page)
        self._follow_page()

    def _keep_for_inspect(self, menu: QMenu) -> None:
        self.inspect = menu

    def _follow_page(self) -> None:
        self.inspect.menuAction().setEnabled(self._document.navigation.page is Page.INSPECT)

    def _add_recent(self, menu: QMenu) -> None:
        self._recent = QMenu("Open &recent", menu)
        menu.addMenu(self._recent)
        menu.aboutToShow.connect(self._fill_recent)

    def _fill_recent(self) -> None:
        self._recent.clear()
        recent = self._settings.now.recent
        for work in recent:
            action = self._recent.addAction(text.menu_text(f"{work.title}  –  {work.model.parent}"))
            action.triggered.connect(lambda _=False, work=work: self._document.resume(work))
        self._recent.addSeparator()
        self._recent.addAction("Clear this list").triggered.connect(lambda: self._settings.change(recent=[]))
        self._recent.setEnabled(bool(recent))

    def _add_examples(self, menu: QMenu) -> None:
        inner = QMenu("Open an &example", menu)
        menu.addMenu(inner)
        for example in examples():
            files = [example.model, example.data]
            action = inner.addAction(text.menu_text(example.title))
            action.triggered.connect(lambda _=False, files=files: self._document.opening.files(files))

    def _add_schemes(self, menu: QMenu) -> None:
        inner, group = QMenu("&Colours", menu), QActionGroup(self)
        menu.addMenu(inner)
        for scheme, words in _SCHEMES.items():
            action = group.addAction(words)
            action.setCheckable(True)
            action.setData(scheme)
            action.triggered.connect(lambda _=False, scheme=scheme: self._use(scheme))
            inner.addAction(action)
        self._schemes = group
        inner.aboutToShow.connect(self._tick_scheme)

    def _tick_scheme(self) -> None:
        """It may have been changed in another window."""
        for action in self._schemes.actions():
            action.setChecked(action.data() == self._settings.now.scheme)

    def _use(self, scheme: Scheme) -> None:
        self._settings.change(scheme=scheme)
        theme.apply(scheme)
