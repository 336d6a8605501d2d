"""The model panel: summary, ensembles, trees, features and the graph's outline."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QToolButton

from tensorwood.model.phrases import counted
from tensorwood.model.summary import Summary, summarise
from tensorwood_gui.icons import icon
from tensorwood_gui.inspect.explaining import Explaining
from tensorwood_gui.inspect.forest.ensembles import EnsemblesView
from tensorwood_gui.inspect.forest.features import FeaturesView
from tensorwood_gui.inspect.forest.outline import OutlineView
from tensorwood_gui.inspect.forest.summary import Details, Headline
from tensorwood_gui.inspect.forest.trees import TreesTable
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Pane
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.text import tooltip
from tensorwood_gui.theme import theme

_JOB = "inspect-summary"


class ModelPanel(Pane):
    def __init__(self, inspection: Inspection, explaining: Explaining, jobs: Jobs) -> None:
        super().__init__("Model")
        self._inspection, self._jobs = inspection, jobs
        self._summary: Summary | None = None
        self.headline, self.details = Headline(), Details()
        self.ensembles = EnsemblesView(inspection, jobs)
        self.trees = TreesTable(inspection, jobs)
        self.features = FeaturesView(inspection, explaining, jobs)
        self.outline = OutlineView(inspection, jobs)
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Parts of the model")
        self.tabs.tabBar().setAccessibleName("Parts of the model")
        for view, title in (
            (self.trees, "Trees"),
            (self.features, "Features"),
            (self.outline, "Graph"),
            (self.details, "Details"),
        ):
            self.tabs.addTab(view, title)
        self.warnings = QToolButton(autoRaise=True)
        self.warnings.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.warnings.clicked.connect(self._show_details)
        self.header.addWidget(self.headline.name, 1)
        for part in (self.headline, self.warnings, self.ensembles):
            self.body.addWidget(part)
        self.body.addWidget(self.tabs, 1)
        inspection.changed.connect(self._follow)
        inspection.wants_splits.connect(lambda: self.tabs.setCurrentWidget(self.features))
        theme.changed.connect(self._recolour)
        self._recolour()

    def _follow(self, change: Change) -> None:
        model = self._inspection.model
        if Change.MODEL in change:
            self._jobs.cancel(_JOB)
            self.headline.show_model(model)
            self._summarised(None)
            warnings = model.warnings if model else ()
            self.warnings.setText(f"{counted(len(warnings), 'warning')} about this file")
            self.warnings.setToolTip(tooltip(in_window("\n\n".join(warnings[:5]))))
            self.warnings.setVisible(bool(warnings))
            for view in (self.trees, self.features):
                self.tabs.setTabVisible(self.tabs.indexOf(view), model is None or bool(model.ensembles))
            self.tabs.setCurrentWidget(self.outline if model and not model.ensembles else self.trees)
        if Change.ENSEMBLE not in change or model is None:
            return
        if self._summary is not None:
            self._summarised(self._summary)
        elif self._inspection.selection is not None or not model.ensembles:
            # Only now, so that it does not hold up the first picture of a large forest.
            self._jobs.quietly(_JOB, lambda _: summarise(model), self._summarised)

    def _summarised(self, summary: Summary | None) -> None:
        self._summary, selection = summary, self._inspection.selection
        self.details.show_summary(summary, None if selection is None else selection.index)
        if summary is not None:
            self.headline.show_summary(summary)

    def _show_details(self) -> None:
        self.tabs.setCurrentWidget(self.details)

    def _recolour(self) -> None:
        self.warnings.setIcon(icon("warning", theme.colours.warning))
