"""Where a combining step follows the trees, their score is not the model's. This line says what is."""

from tensorwood.base.progress import Progress
from tensorwood.explanation.words import outputs_text
from tensorwood.runtime.typed_rows import TypedRow
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line
from tensorwood_gui.jobs import Jobs

_OUTPUTS = "inspect-outputs"
_CAVEAT = "These trees only: the graph takes their score further."


class WholeModelLine(Line):
    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__()
        self._inspection, self._jobs = inspection, jobs
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        if not change & (Change.MODEL | Change.ROW):
            return
        model, selection = self._inspection.model, self._inspection.selection
        goes_on = model is not None and (bool(model.combining.operators) or len(model.ensembles) > 1)
        self._jobs.cancel(_OUTPUTS)
        self.setVisible(goes_on)
        self.setText(_CAVEAT)
        if not goes_on or model is None or selection is None:
            return
        # Derived columns that were set by hand belong to no raw row.
        by_hand = selection.divergence or (not selection.ensemble.every_row and selection.edited.any())
        if selection.ensemble.derived and by_hand:
            return
        row = TypedRow(selection.explanation.row, selection.texts)

        def work(progress: Progress) -> str:
            from tensorwood.runtime.predict import predict

            outputs = predict(model, row.feeds(model), engine="numpy", progress=progress)
            return f"Whole model: {outputs_text(outputs)}"

        # The caveat stays true if the graph around the trees cannot be run here.
        self._jobs.quietly(_OUTPUTS, work, self.setText, lambda _: None)
