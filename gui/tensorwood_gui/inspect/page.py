"""The Inspect tab: the tree and its matrices over the row, its path and its score."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QSplitter, QStackedLayout, QWidget

from tensorwood_gui import text
from tensorwood_gui.inspect.exporting import Exporter, Sources
from tensorwood_gui.inspect.matrices.pane import MatricesPane
from tensorwood_gui.inspect.row.pane import RowPane
from tensorwood_gui.inspect.row.score import ScorePane
from tensorwood_gui.inspect.row.steps import StepsPane
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.tree.pane import TreePane
from tensorwood_gui.inspect.widgets import make_action, separator
from tensorwood_gui.jobs import Jobs

LAYOUT_VERSION = 1
_SHARES = {"down": [58, 42], "top": [54, 46], "bottom": [36, 33, 31]}
_NO_TREES = (
    "This graph holds no tree ensemble, so there is no tree to draw.\nIts nodes are listed under Graph."
)


class InspectPage(QWidget):
    explain_requested = Signal()
    data_requested = Signal()
    save_as_requested = Signal(str, str, str, object)
    """The arguments of `Asker.save_as`."""
    exported = Signal(object)
    """With the path of a file that is now complete."""

    def __init__(self, inspection: Inspection, jobs: Jobs, sources: Sources = tuple) -> None:
        super().__init__()
        self._inspection = inspection
        self.setAccessibleName("Inspect")
        exporter = Exporter(inspection, jobs, sources, self)
        exporter.asked.connect(self.save_as_requested)
        exporter.saved.connect(self.exported)
        explain = make_action(self, "What are P, C, D, E and V?", self.explain_requested.emit)
        self.row = RowPane(inspection, jobs, exporter)
        self.tree = TreePane(inspection, exporter, self.row.show_rows)
        self.matrices = MatricesPane(inspection, jobs, exporter, explain)
        self.path = StepsPane(inspection, jobs)
        self.score = ScorePane(inspection, jobs)
        self.row.data_requested.connect(self.data_requested)
        self.path.edit_requested.connect(self.row.edit_feature)
        top = _splitter(Qt.Orientation.Horizontal, self.tree, self.matrices)
        bottom = _splitter(Qt.Orientation.Horizontal, self.row, self.path, self.score)
        self._splitters = {
            "down": _splitter(Qt.Orientation.Vertical, top, bottom),
            "top": top,
            "bottom": bottom,
        }
        self._splitters["down"].setContentsMargins(6, 0, 0, 0)
        for splitter in self._splitters.values():
            splitter.splitterMoved.connect(self._remember)
        self.message = text.label(wrap=True, muted=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.message)
        self._stack.addWidget(self._splitters["down"])
        self._menu = [
            *self.tree.commands,
            separator(self),
            *self.path.commands,
            separator(self),
            *self.row.commands,
            separator(self),
            *self.tree.exports,
            *self.matrices.exports,
            separator(self),
            make_action(self, "Reset the panes", self._reset),
        ]
        self._commands = QActionGroup(self)
        self._commands.setExclusive(False)
        for action in self._menu:
            self._commands.addAction(action)
        self._reset()
        inspection.changed.connect(self._follow)
        self._follow(Change.MODEL)

    def actions_for_menu(self) -> list[QAction]:
        return self._menu

    def save_layout(self) -> object:
        """Plain values, for JSON."""
        return {"version": LAYOUT_VERSION} | {name: list(shares) for name, shares in self._shares.items()}

    def restore_layout(self, saved: object) -> None:
        """Whatever is not a layout is ignored."""
        if isinstance(saved, dict) and saved.get("version") == LAYOUT_VERSION:
            for name, usual in _SHARES.items():
                shares = saved.get(name)
                valid = isinstance(shares, list) and all(
                    type(each) is int and 0 <= each <= 100 for each in shares
                )
                if valid and shares and len(shares) == len(usual) and any(shares):
                    self._share_out(name, shares)

    def _reset(self) -> None:
        self._shares: dict[str, list[int]] = {}
        for name, shares in _SHARES.items():
            self._share_out(name, shares)

    def _share_out(self, name: str, shares: list[int]) -> None:
        self._shares[name] = shares
        # Sizes that add up to more than there is are scaled down, in proportion.
        self._splitters[name].setSizes([share * 100 for share in shares])

    def _remember(self) -> None:
        for name, splitter in self._splitters.items():
            sizes = splitter.sizes()
            self._shares[name] = [round(100 * size / (sum(sizes) or 1)) for size in sizes]

    def _follow(self, change: Change) -> None:
        if change & (Change.MODEL | Change.ENSEMBLE):
            model, ready = self._inspection.model, self._inspection.selection is not None
            self.message.setText(
                "" if model is None else "Preparing the trees…" if model.ensembles else _NO_TREES
            )
            self._stack.setCurrentIndex(int(ready))
            self._commands.setEnabled(ready)


def _splitter(orientation: Qt.Orientation, *parts: QWidget) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=6)
    splitter.setStyleSheet("QSplitter::handle { background: transparent }")
    for part in parts:
        splitter.addWidget(part)
    return splitter
