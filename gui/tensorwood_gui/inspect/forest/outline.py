"""The ONNX graph's nodes, before and after conversion, with the provider that ran each."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QVBoxLayout, QWidget

from tensorwood.base.progress import Progress
from tensorwood.model.phrases import counted
from tensorwood_gui import text
from tensorwood_gui.inspect.listing.columns import ListColumn
from tensorwood_gui.inspect.listing.table import Listing
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import padded, small_font
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.theme import theme

if TYPE_CHECKING:
    from tensorwood.host.outline import OutlineNode

_JOB = "inspect-outline"
BEFORE, AFTER = "Before conversion", "After conversion"
_NOT_RUN = "–"


class OutlineView(QWidget):
    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__()
        self._inspection, self._jobs = inspection, jobs
        self._stale = True
        self._nodes: list[OutlineNode] = []
        self.stage = QComboBox()
        self.stage.setAccessibleName("Which graph")
        self.stage.activated.connect(self._load)
        self.table = Listing("Nodes of the graph", jobs)
        self.table.chosen.connect(self._choose)
        self.note = text.label(wrap=True, muted=True)
        self.note.setFont(small_font(self))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 4)
        layout.setSpacing(4)
        layout.addWidget(self.stage)
        layout.addWidget(self.table, 1)
        layout.addWidget(padded(self.note))
        inspection.changed.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._load()

    def _follow(self, change: Change) -> None:
        if Change.CONVERSION not in change:
            return
        model = self._inspection.model
        self.stage.clear()
        self.stage.addItems(
            [
                title
                for title, graph in ((BEFORE, model and model.host), (AFTER, self._inspection.conversion))
                if graph
            ]
        )
        self.stage.setCurrentIndex(self.stage.count() - 1)
        self.stage.setVisible(self.stage.count() > 1)
        self._jobs.cancel(_JOB)
        self.table.clear()
        self._stale = True
        if self.isVisible():
            self._load()

    def _load(self) -> None:
        self._stale = False
        model, conversion = self._inspection.model, self._inspection.conversion
        after = self.stage.currentText() == AFTER
        self.note.setText("" if self.stage.count() else "Convert the model to see its ONNX graph.")

        def work(progress: Progress) -> list[OutlineNode]:
            from tensorwood.graph.files import parse
            from tensorwood.host.outline import outline

            assert model is not None
            return outline(conversion.graph if after and conversion else parse(model.host or b""))

        if self.stage.count():
            self._jobs.quietly(_JOB, work, self._show)

    def _show(self, nodes: list[OutlineNode]) -> None:
        self._nodes, after = nodes, self.stage.currentText() == AFTER
        placement = self._inspection.placement if after else None
        ran = {node.name: node.provider for node in placement.nodes} if placement else {}
        fell_back = {node.name for node in placement.elsewhere} if placement else set()

        def provider(item: int) -> str:
            if nodes[item].is_tree:
                return "CPU only"
            return ran.get(nodes[item].name, _NOT_RUN if ran else "").removesuffix("ExecutionProvider")

        def in_full(item: int) -> str:
            node = nodes[item]
            lines = [
                ".".join(filter(None, [node.domain, node.op_type])),
                node.name,
                node.location and f"in the {node.location}",
            ]
            return "\n".join(filter(None, lines))

        def tint(item: int) -> str | None:
            return theme.colours.warning if nodes[item].is_tree or nodes[item].name in fell_back else None

        columns = [
            ListColumn(
                "Node", lambda item: f"{'    ' * nodes[item].depth}{_title(nodes[item])}", tip=in_full
            ),
            ListColumn(
                "Provider",
                provider,
                lambda items: np.array([provider(item) for item in items.tolist()]),
                sample="CPU only",
                tint=tint,
                about=f"What ran the node. {_NOT_RUN} is one that was merged away, or never reached.",
            ),
        ]
        self.table.fill(columns, np.arange(len(nodes)))
        trees = sum(node.is_tree for node in nodes)
        about = f"{counted(len(nodes), 'node')}, {counted(trees, 'tree operator')}."
        if after:
            about += f" {placement.summary}" if placement else " Verify to see the provider of each."
        self.note.setText(about)

    def _choose(self, item: int) -> None:
        if self._nodes[item].is_tree:
            self._inspection.select_ensemble(sum(node.is_tree for node in self._nodes[:item]))


def _title(node: OutlineNode) -> str:
    """A body's nodes say which body they are in."""
    body = node.location.split(" › ")[-1].split(" of ")[0].removesuffix(" branch")
    named = node.name and not node.name.startswith(node.op_type)
    title = f"{node.op_type} · {node.name}" if named else node.op_type
    return f"{body}: {title}" if node.depth else title
