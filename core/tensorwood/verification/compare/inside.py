"""Opening the converted graph's ensembles, one after another, as far as that graph allows."""

from contextlib import ExitStack
from typing import Any

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress
from tensorwood.conversion.isolate import isolate, tables
from tensorwood.model.model import Model
from tensorwood.runtime.devices import Device
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.candidate import Candidate
from tensorwood.verification.compare.trace import Tracer, calibrated, device_tracer, export_tracer
from tensorwood.verification.probes.prober import Batch


class Inside:
    def __init__(
        self, model: Model, candidate: Candidate, device: Device, held: ExitStack, progress: Progress
    ) -> None:
        self._model, self._candidate, self._device = model, candidate, device
        self._held, self._progress = held, progress
        self._session: Session | None = None
        export = candidate.as_model()
        single = export is not None and len(export.ensembles) == len(model.ensembles) == 1
        self._export = export.ensembles[0] if export and single else None
        self.problems: list[str] = []

    def classes(self) -> dict[Any, Any] | None:
        """The model's class for each of an export's, which may name what the model only numbers."""
        ours = self._model.ensembles[0].forest.head.labels
        theirs = self._export.forest.head.labels if self._export else None
        if not ours or not theirs or set(ours.classes) == set(theirs.classes):
            return None
        if ours.classes == tuple(range(len(theirs.classes))):
            return dict(zip(theirs.classes, ours.classes, strict=True))
        # An export may also hold the same names in another type.
        named = {str(label): label for label in ours.classes}
        return {label: named.get(str(label), label) for label in theirs.classes}

    def tracer(self, index: int, first: Batch) -> Tracer | None:
        """A tracer on the device works until the next one is asked for."""
        ensemble = self._model.ensembles[index]
        if not self._candidate.has_trees:
            return self._on_device(index, first)
        if not (self._export and self._export.direct_input and ensemble.direct_input):
            return None
        tracer = export_tracer(ensemble.forest, self._export.forest)
        return tracer and calibrated(tracer, ensemble.forest, first, may_decide=False)

    def _on_device(self, index: int, first: Batch) -> Tracer | None:
        candidate, forest = self._candidate, self._model.ensembles[index].forest
        if (graph := isolate(candidate.graph, index, leaf_values=True)) is None:
            return None
        try:
            if self._session is None:
                self._session = self._held.enter_context(
                    Session(graph, self._device, progress=self._progress)
                )
            else:
                self._session.load(graph, self._progress)
            tracer = device_tracer(self._session, tables(candidate.graph, index), self._progress)
            n_trees = tracer.run(first.rows[:1]).leaf_ids.shape[1]
        except ModelError as error:
            # Another model's ensemble may well be unable to read these rows; this model's must not be.
            if candidate.same_source:
                self.problems.append(f"The converted graph's trees cannot be run alone. {error}")
            return None
        if candidate.same_source and n_trees == forest.n_trees:
            return tracer
        if candidate.same_source:
            self.problems.append(
                f"The converted graph has {n_trees:,} trees, and the model {forest.n_trees:,}."
            )
        same_format = candidate.record is None or candidate.record.source_format == self._model.format.value
        return calibrated(tracer, forest, first, may_decide=same_format)
