"""Where an ONNX graph goes on after the trees, their score is not the model's. This line says what is."""

from tensorwood.base.progress import Progress
from tensorwood.explain.words import outputs_text
from tensorwood.model.model import Model
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.widgets import Line
from tensorwood_gui.jobs import Jobs

_GRAPH, _OUTPUTS = "inspect-after-trees", "inspect-outputs"
_KEEP_VALUES = {"Cast", "Constant", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze", "ZipMap"}
_CAVEAT = "These trees only: the graph takes their score further."


class WholeModelLine(Line):
    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__()
        self._inspection, self._jobs = inspection, jobs
        self._goes_on = False
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        model = self._inspection.model
        if Change.MODEL in change:
            self._jobs.cancel(_GRAPH)
            self._found(False)
            if model is not None and model.host is not None and model.ensembles:
                self._jobs.quietly(_GRAPH, lambda _: _goes_on(model), self._found)
        elif Change.ROW in change:
            self._found(self._goes_on)

    def _found(self, goes_on: bool) -> None:
        self._goes_on = goes_on
        self._jobs.cancel(_OUTPUTS)
        self.setVisible(goes_on)
        self.setText(_CAVEAT)
        model, rows, selection = self._inspection.model, self._inspection.rows, self._inspection.selection
        if not goes_on or model is None or rows is None or selection is None:
            return
        if selection.data_row is not None and selection.explanation is selection.unedited:
            at = self._inspection.source_row
            feeds = {name: values[at : at + 1] for name, values in rows.feeds.items()}

            def work(progress: Progress) -> str:
                from tensorwood.runtime.predict import predict

                return (
                    f"Whole model: {outputs_text(predict(model, feeds, engine='numpy', progress=progress))}"
                )

            # The caveat stays true if the graph around the trees cannot be run here.
            self._jobs.quietly(_OUTPUTS, work, self.setText, lambda _: None)


def _goes_on(model: Model) -> bool:
    from tensorwood.graph.files import parse
    from tensorwood.host.outline import outline

    nodes = outline(parse(model.host or b""))
    first = next(place for place, node in enumerate(nodes) if node.is_tree)
    return any(node.op_type not in _KEEP_VALUES for node in nodes[first + 1 :])
