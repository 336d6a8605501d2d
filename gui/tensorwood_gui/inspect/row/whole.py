"""The whole model's scores for the selected row, which a combining step sets apart from its trees'."""

from PySide6.QtCore import QObject, QTimer, Signal

from tensorwood.analysis.score import all_scores
from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Floats
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import Jobs

_JOB = "inspect-outputs"
_PATIENCE_MS = 120
"""A score that comes sooner replaces the last one with no blank between them."""


class WholeScores(QObject):
    changed = Signal()

    def __init__(self, inspection: Inspection, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._inspection, self._jobs = inspection, jobs
        self.now: Floats | None = None
        """[labels] None while `busy`, and where the graph around the trees cannot be run for this row."""
        self.was: Floats | None = None
        """Before the edits, if there are any."""
        self._late = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._late.timeout.connect(self.changed)
        inspection.changed.connect(self._follow)
        inspection.scoring.changed.connect(self._work_out)

    @property
    def busy(self) -> bool:
        return self._jobs.running(_JOB) or self._inspection.scoring.busy

    def _follow(self, change: Change) -> None:
        if change & (Change.MODEL | Change.ROW):
            self._work_out()

    def _work_out(self) -> None:
        state = self._inspection
        model, selection, picked, score = state.model, state.selection, state.picked, state.scoring.score
        self._jobs.cancel(_JOB)
        self.now = self.was = None
        if model is None or selection is None or picked is None or score is None:
            self._keep([])
            return
        edited = selection.explanation is not selection.unedited or bool(picked.edits)
        # Derived columns that were set by hand belong to no raw row.
        by_hand = selection.divergence or (not selection.ensemble.every_row and selection.edited.any())
        if model.host is None:
            self._keep([selection.explanation.scores, selection.unedited.scores][: 1 + edited])
        elif selection.ensemble.derived and by_hand:
            self._keep([])
        else:
            rows = [picked.row, picked.unedited][: 1 + edited]

            def work(progress: Progress) -> list[Floats]:
                return [all_scores(model, score, row.feeds(model), progress)[0] for row in rows]

            self._jobs.quietly(_JOB, work, self._keep, lambda _: self._keep([]))
            self._late.start()

    def _keep(self, found: list[Floats]) -> None:
        self._late.stop()
        self.now, self.was = [*found, None, None][:2]
        self.changed.emit()
