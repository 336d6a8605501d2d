"""One verification under way: the two sides, and the checks that are made on them."""

import itertools
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from tensorwood.base.errors import DataError, ModelError
from tensorwood.base.progress import Progress, span
from tensorwood.conversion.isolate import ROWS, isolate, tables
from tensorwood.data.match import Rows
from tensorwood.model.arrays import Array
from tensorwood.model.model import LEAF_IDS, Feeds, Format, Model
from tensorwood.runtime.devices import Device
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session
from tensorwood.verification.bound import Arithmetic
from tensorwood.verification.candidate import Candidate, Mismatch
from tensorwood.verification.column import ReferenceColumn
from tensorwood.verification.compare import Comparer, Subject
from tensorwood.verification.host import HostBound
from tensorwood.verification.outputs import Pairing, row_count, some_rows
from tensorwood.verification.probes import Batch, Prober, batch_rows
from tensorwood.verification.reference import ModelReference, Outputs
from tensorwood.verification.report import Cause, Coverage
from tensorwood.verification.tally import Tally
from tensorwood.verification.trace import Trace, Tracer, calibrated, device_tracer, export_tracer

_TRIAL_ROWS = 6
_SAMPLE_ROWS = 1800
_BORROWED_PROBES = 1800
"""Probe rows of several ensembles that also go through the whole graph."""
_GAP_SHARE = 0.15


class Run:
    """`beat` is called during any one step, so that Cancel is heard there too."""

    def __init__(
        self, model: Model, candidate: Candidate, device: Device, held: ExitStack, beat: Progress
    ) -> None:
        self._model, self._candidate, self._device, self._held, self._beat = (
            model,
            candidate,
            device,
            held,
            beat,
        )
        self.reference = ModelReference(model, held, beat)
        self._whole = held.enter_context(Session(candidate.graph, device, progress=beat))
        self._inside: Session | None = None
        self._export = candidate.as_model()
        self._host = HostBound(model, held, beat) if model.format is Format.ONNX else None
        self._borrowed: list[Feeds] = []
        self._trial: Feeds = {}
        self.tracers: list[Tracer | None] = []
        self.coverages: list[Coverage] = []
        self.unprobed = 0
        self.pairing: Pairing

    def begin(self, rows: Rows | None) -> Placement:
        """Run a few rows through both sides, to learn their outputs."""
        self._trial = sample_feeds(self._model, _TRIAL_ROWS)
        if self._host and rows is not None:
            self._trial = some_rows(rows.feeds, np.arange(_TRIAL_ROWS) % len(rows))
        try:
            wanted = self.reference.outputs(self._trial)
        except ModelError as error:
            remedy = "" if rows is not None else " Give a table of real rows (--data)."
            raise ModelError(f"The model itself could not be run. {error}{remedy}") from error
        exact = self._candidate.same_source
        self.pairing = Pairing(
            self._trial, wanted, self._converted(self._trial), exact=exact, classes=self._classes()
        )
        return self._whole.placement(self._candidate.feeds(self._trial))

    def probe(self, tally: Tally, budget: int | None, progress: Progress) -> None:
        ensembles = self._model.ensembles
        for index, ensemble in enumerate(ensembles):
            prober = Prober(ensemble.forest, self._candidate.row_type(index), budget)
            nothing = prober.coverage(index)
            batches = prober.batches(span(progress, index / len(ensembles), (index + 1) / len(ensembles)))
            first = next(batches)
            tracer = self._tracer(index, first)
            self.tracers.append(tracer)
            direct = self._probe_input(index)
            if direct and (len(ensembles) == 1 or tracer is None):
                comparer, name = (
                    self._comparer(
                        Subject(index, ensemble.forest, lambda feeds, name=direct: feeds[name], tracer)
                    ),
                    direct,
                )  # type: ignore[misc]
            elif tracer:
                comparer, name = self._alone(index, tracer, first.rows[:_TRIAL_ROWS]), ROWS
                if direct:
                    self._borrowed.append(
                        self._feeds(direct, first.rows[: _BORROWED_PROBES // len(ensembles) + 1])
                    )
            else:
                self.unprobed += 1
                self.coverages.append(replace(nothing, budget=None))
                continue
            for batch in itertools.chain([first], batches):
                feeds = (
                    {ROWS: batch.rows}
                    if comparer.reference is not self.reference
                    else self._feeds(name, batch.rows)
                )
                tally.add(comparer.judge(feeds, batch.reached), comparer.pairing)
            self.coverages.append(prober.coverage(index))

    @property
    def needs_samples(self) -> bool:
        """The probe rows do not pass through the whole graph."""
        return len(self._model.ensembles) > 1 or self._probe_input(0) is None

    def sample(self, tally: Tally, progress: Progress) -> None:
        plain, gaps = (
            sample_feeds(self._model, _SAMPLE_ROWS),
            sample_feeds(self._model, _SAMPLE_ROWS // 3, seed=1),
        )
        rng = np.random.default_rng(0)
        for values in gaps.values():
            if values.dtype.kind == "f":
                values[rng.random(values.shape) < _GAP_SHARE] = np.nan
        sets = [plain, gaps]
        if self._borrowed:
            sets.append({name: np.concatenate([feeds[name] for feeds in self._borrowed]) for name in plain})
        comparer = self._comparer(self._only_subject())
        for number, feeds in enumerate(sets):
            if self.reference.can_score(feeds):
                for batch in self._batches(
                    row_count(feeds), span(progress, number / 3, (number + 1) / 3), "Checking the whole graph"
                ):
                    tally.add(comparer.judge(some_rows(feeds, batch)), self.pairing)

    def data(self, tally: Tally, rows: Rows, column: ReferenceColumn | None, progress: Progress) -> None:
        comparer = self._comparer(self._only_subject())
        for batch in self._batches(len(rows), progress, "Checking your data"):
            judged = comparer.judge(some_rows(rows.feeds, batch))
            if column:
                judged = column.apply(judged, self.pairing, batch)

            def extra(row: int, start: int = batch.start) -> dict[str, str]:
                return {name: str(cells[start + row]) for name, cells in rows.extra.items()}

            tally.add(judged, self.pairing, rows.lines[batch], extra)

    def _batches(self, count: int, progress: Progress, step: str) -> Any:
        size = min(batch_rows(ensemble.forest) for ensemble in self._model.ensembles)
        # A graph with a fixed batch may be unable to take a part of one.
        fixed = max((given.shape or (None,))[0] or 1 for given in self._model.inputs)
        size = max(fixed, size - size % fixed)
        for start in range(0, count, size):
            progress(start / count, step)
            yield slice(start, start + size)

    def _converted(self, feeds: Feeds, trace: Trace | None = None) -> Outputs:
        try:
            return self._whole.run(self._candidate.feeds(feeds), progress=self._beat)
        except ModelError as error:
            raise Mismatch(f"The converted graph fails on rows that the model scores. {error}") from error

    def _classes(self) -> dict[Any, Any] | None:
        """An export may name the classes that the model file only numbers."""
        if self._export is None or len(self._export.ensembles) != 1 or len(self._model.ensembles) != 1:
            return None
        ours, theirs = (model.ensembles[0].forest.head.labels for model in (self._model, self._export))
        if (
            ours
            and theirs
            and ours.classes == tuple(range(len(theirs.classes)))
            and set(ours.classes) != set(theirs.classes)
        ):
            return dict(zip(theirs.classes, ours.classes, strict=True))
        return None

    def _probe_input(self, index: int) -> str | None:
        """The model input that can carry this ensemble's probe rows, if there is one."""
        name = self._model.ensembles[index].direct_input
        carries = any(
            given.name == name and given.dtype in ("float32", "float64") for given in self._model.inputs
        )
        return name if carries else None

    def _feeds(self, name: str, rows: Array) -> Feeds:
        return some_rows(self._trial, np.arange(len(rows)) % _TRIAL_ROWS) | {name: rows}

    def _tracer(self, index: int, first: Batch) -> Tracer | None:
        candidate, forest = self._candidate, self._model.ensembles[index].forest
        if self._export is not None:
            exports = self._export.ensembles
            if (
                len(exports) != 1
                or len(self._model.ensembles) != 1
                or not (exports[0].direct_input and self._probe_input(0))
            ):
                return None
            tracer = export_tracer(forest, exports[0].forest)
            return tracer and calibrated(tracer, forest, first, may_decide=False)
        if (graph := isolate(candidate.graph, index, leaf_values=True)) is None:
            return None
        try:
            if self._inside is None:
                self._inside = self._held.enter_context(Session(graph, self._device, progress=self._beat))
            else:
                self._inside.load(graph, self._beat)
            tracer = device_tracer(self._inside, tables(candidate.graph, index), self._beat)
            if candidate.same_source and tracer.run(first.rows[:1]).leaf_ids.shape[1] == forest.n_trees:
                return tracer
            alike = candidate.record is None or candidate.record.source_format == self._model.format.value
            return calibrated(tracer, forest, first, may_decide=alike)
        except ModelError:
            return None  # It is some other model's ensemble, and cannot read these rows.

    def _only_subject(self) -> Subject | None:
        """Rows of the whole graph are followed into the trees only where there is one ensemble."""
        if len(self._model.ensembles) > 1:
            return None

        def rows_of(feeds: Feeds) -> Array | None:
            try:
                found = ensemble_rows(self._model, feeds, 0, self._beat)
            except (ModelError, DataError):
                return None
            return found.rows if np.array_equal(found.source_row, np.arange(row_count(feeds))) else None

        return Subject(0, self._model.ensembles[0].forest, rows_of, self.tracers[0])

    def _comparer(self, subject: Subject | None) -> Comparer:
        index = subject.index if subject else 0
        only = len(self._model.ensembles) == 1
        leaf_output = (
            LEAF_IDS
            if only and any(each.name == LEAF_IDS for each in self._candidate.graph.graph.output)
            else None
        )
        return Comparer(
            self.reference,
            self._converted,
            self.pairing,
            self._arithmetic(index),
            subject,
            self._host,
            self._excuses(index),
            leaf_output,
        )

    def _alone(self, index: int, tracer: Tracer, trial: Array) -> Comparer:
        """One ensemble at its own input, against its own tree operator."""

        def converted(feeds: Feeds, trace: Trace | None) -> Outputs:
            assert trace is not None
            return {"scores": trace.scores} | ({} if trace.labels is None else {"labels": trace.labels})

        reference, feeds = self.reference.alone(index), {ROWS: trial}
        wanted = dict(sorted(reference.outputs(feeds).items()))
        pairing = Pairing(feeds, wanted, converted(feeds, tracer.run(trial)), exact=False)
        self.pairing.problems += pairing.problems
        subject = Subject(index, self._model.ensembles[index].forest, lambda feeds: feeds[ROWS], tracer)
        return Comparer(
            reference, converted, pairing, self._arithmetic(index), subject, None, self._excuses(index)
        )

    def _arithmetic(self, index: int) -> Arithmetic:
        precision, dtype = self._model.ensembles[index].forest.precision, self._candidate.row_type(index)
        # onnxruntime's tree operators apply their transforms in float32, whatever they are fed.
        narrow = self._model.format is Format.ONNX or self._candidate.has_trees or self.pairing.narrow
        return Arithmetic(dtype, precision, np.float32 if narrow else precision)

    def _excuses(self, index: int) -> tuple[Cause, ...]:
        precision, dtype = self._model.ensembles[index].forest.precision, self._candidate.row_type(index)
        rounds = precision is np.float64 and dtype is np.float32
        flushes = self._device.name != "cpu" and np.float32 in (precision, dtype)
        return (Cause.INPUT_ROUNDING,) * rounds + (Cause.SUBNORMAL,) * flushes
