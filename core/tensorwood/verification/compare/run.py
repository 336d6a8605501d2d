"""One verification under way: the two sides, and the three sets of rows that they are compared on."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from tensorwood.base.errors import DataError, ModelError
from tensorwood.base.progress import Progress, span
from tensorwood.conversion.isolate import ROWS
from tensorwood.data.match import Rows
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.arrays import Array
from tensorwood.model.model import LEAF_IDS, Feeds, Format, Model
from tensorwood.runtime.devices import Device
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.bound import Arithmetic
from tensorwood.verification.compare.candidate import Candidate, Mismatch
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.column import ReferenceColumn
from tensorwood.verification.compare.comparer import Comparer, Subject
from tensorwood.verification.compare.host import HostBound
from tensorwood.verification.compare.inside import Inside
from tensorwood.verification.compare.judged import Judged, code
from tensorwood.verification.compare.outputs import Pairing, row_count, some_rows
from tensorwood.verification.compare.reference import ModelReference, Outputs
from tensorwood.verification.compare.trace import Trace, Tracer
from tensorwood.verification.probes.coverage import Coverage
from tensorwood.verification.probes.prober import Batch, Prober, batch_rows
from tensorwood.verification.report.tally import Tally

_TRIAL_ROWS = 7
_SAMPLE_ROWS = 1500
_GAPPED_ROWS, _GAP_SHARE = 500, 0.15
_BORROWED_PROBES = 2000
"""Probe rows of several ensembles that also go through the whole graph."""


class Run:
    """`beat` is called during any one step, so that Cancel is heard there too."""

    def __init__(
        self, model: Model, candidate: Candidate, device: Device, held: ExitStack, beat: Progress
    ) -> None:
        self._model, self._candidate, self._device, self._beat = model, candidate, device, beat
        # onnxruntime's tree operators can take their process down with them.
        self._whole = held.enter_context(
            Session(candidate.graph, device, isolated=candidate.has_trees, progress=beat)
        )
        self._inside = Inside(model, candidate, device, held, beat)
        self._host = HostBound(model, held, beat) if model.format is Format.ONNX else None
        self._single = len(model.ensembles) == 1
        # A graph with a fixed batch may be unable to take a part of one.
        fixed = max((given.shape or (None,))[0] or 0 for given in model.inputs)
        self._multiple = fixed or 1
        # Where a row's result depends on its batch, both sides must be given the model's own batches.
        self._lockstep = fixed > 0 and not rows_are_independent(candidate.graph.graph)
        self._trial: Feeds = {}
        self._borrowed: list[Feeds] = []
        self._pairings: list[Pairing] = []
        self._failed: tuple[int, Batch] | None = None
        self.reference = ModelReference(model, held, beat)
        self.tracers: list[Tracer | None] = []
        self.coverages: list[Coverage] = []

    @property
    def pairing(self) -> Pairing:
        """Of the whole graph's outputs."""
        return self._pairings[0]

    @property
    def problems(self) -> list[str]:
        unpaired = [problem for pairing in self._pairings for problem in pairing.problems]
        return list(dict.fromkeys([*unpaired, *self._inside.problems]))

    @property
    def needs_samples(self) -> bool:
        """The probe rows do not all pass through the whole graph."""
        return not self._single or self._probe_input(0) is None

    def begin(self, rows: Rows | None) -> Placement:
        """Run a few rows through both sides, to learn their outputs."""
        count = self._whole_batches(_TRIAL_ROWS)
        self._trial = sample_feeds(self._model, count)
        if self._host and rows is not None:
            self._trial = some_rows(rows.feeds, np.arange(count) % len(rows))
        try:
            wanted = self.reference.outputs(self._trial)
        except ModelError as error:
            remedy = " Give a table of real rows (--data)." if rows is None else ""
            raise ModelError(f"The original model could not be run. {error}{remedy}") from error
        got, exact = self._converted(self._trial), self._candidate.same_source
        self._pairings.append(
            Pairing(self._trial, wanted, got, exact=exact, classes=self._inside.classes(), model=self._model)
        )
        return self._whole.placement(self._candidate.feeds(self._trial))

    def probe(self, tally: Tally, budget: int | None, progress: Progress) -> None:
        ensembles = self._model.ensembles
        for index, ensemble in enumerate(ensembles):
            prober = Prober(ensemble.forest, self._candidate.row_type(index), budget)
            self.coverages.append(prober.coverage(index))
            batches = prober.batches(span(progress, index / len(ensembles), (index + 1) / len(ensembles)))
            first, name = next(batches), self._probe_input(index)
            self.tracers.append(tracer := self._inside.tracer(index, first))
            if name and (self._single or tracer is None):
                comparer = self._comparer(Subject(index, ensemble.forest, itemgetter(name), tracer))
                as_feeds = partial(self._feeds, name)
            elif tracer:
                comparer, as_feeds = (
                    self._alone(index, tracer, first.rows[:_TRIAL_ROWS]),
                    partial(_only, ROWS),
                )
                if name:
                    count = min(len(first.rows), _BORROWED_PROBES // len(ensembles) + 1)
                    self._borrowed.append(self._feeds(name, first.rows[:count]))
            else:
                continue
            for batch in itertools.chain([first], batches):
                judged = comparer.judge(as_feeds(batch.rows), batch.reached)
                tally.add(judged, comparer.pairing)
                if tracer and not self._failed and judged.faulty.any():
                    self._failed = index, first
            self.coverages[-1] = prober.coverage(index)

    def sample(self, tally: Tally, progress: Progress) -> None:
        plain = sample_feeds(self._model, self._whole_batches(_SAMPLE_ROWS))
        gapped, rng = (
            sample_feeds(self._model, self._whole_batches(_GAPPED_ROWS), 1),
            np.random.default_rng(0),
        )
        for values in gapped.values():
            if values.dtype.kind == "f":
                values[rng.random(values.shape) < _GAP_SHARE] = np.nan
        sets = [plain, gapped]
        if self._borrowed:
            sets.append({name: np.concatenate([feeds[name] for feeds in self._borrowed]) for name in plain})
        comparer = self._comparer(self._only_subject())
        for number, feeds in enumerate(sets):
            progress(number / len(sets), "Checking the whole graph")
            if self.reference.can_score(feeds):
                for batch in self._batches(row_count(feeds)):
                    tally.add(self._judge(comparer, some_rows(feeds, batch)), self.pairing)

    def data(self, tally: Tally, rows: Rows, column: ReferenceColumn | None, progress: Progress) -> None:
        comparer = self._comparer(self._only_subject())
        for batch in self._batches(len(rows)):
            progress(batch.start / len(rows), "Checking your data")
            judged = self._judge(comparer, some_rows(rows.feeds, batch))
            if column:
                judged = column.apply(judged, self.pairing, batch)
            tally.add(judged, self.pairing, rows.lines[batch], some_rows(rows.extra, batch))

    def _judge(self, comparer: Comparer, feeds: Feeds) -> Judged:
        """Rows that differ with no known cause are followed into the first ensemble that failed alone."""
        judged = comparer.judge(feeds)
        lost = judged.cause == code(Cause.UNKNOWN)
        if judged.rows is not None or not lost.any():
            return judged
        if self._suspect is None:
            if all(tracer and tracer.decisive for tracer in self.tracers):
                judged.cause[lost] = code(Cause.SURROUNDINGS)
            return judged
        index, alone = self._suspect
        try:
            found = ensemble_rows(self._model, feeds, index, self._beat)
        except (ModelError, DataError):
            return judged
        source, rows = found.source_row[lost[found.source_row]], found.rows[lost[found.source_row]]
        if not len(rows):
            return judged
        inner = alone.judge({ROWS: rows})
        seen = np.full((len(lost), rows.shape[1]), np.nan)
        judged.place[source[inner.faulty]], seen[source[inner.faulty]] = (
            inner.place[inner.faulty],
            rows[inner.faulty],
        )
        return replace(judged, ensemble=index, rows=seen)

    @cached_property
    def _suspect(self) -> tuple[int, Comparer] | None:
        if self._failed is None:
            return None
        index, first = self._failed
        tracer = self._inside.tracer(index, first)
        return (index, self._alone(index, tracer, first.rows[:_TRIAL_ROWS])) if tracer else None

    def _whole_batches(self, count: int) -> int:
        return -(-count // self._multiple) * self._multiple

    def _batches(self, count: int) -> Iterator[slice]:
        size = self._whole_batches(min(batch_rows(ensemble.forest) for ensemble in self._model.ensembles))
        return (slice(start, start + size) for start in range(0, count, size))

    def _converted(self, feeds: Feeds, trace: Trace | None = None) -> Outputs:
        feeds, count = self._candidate.feeds(feeds), row_count(feeds)
        step = self._multiple if self._lockstep else count
        try:
            parts = [
                self._whole.run(some_rows(feeds, slice(start, start + step)), progress=self._beat)
                for start in range(0, count, step)
            ]
        except ModelError as error:
            raise Mismatch(f"The converted graph fails on the model's rows. {error}") from error
        if len(parts) == 1:
            return parts[0]
        return {name: np.concatenate([np.atleast_1d(part[name]) for part in parts]) for name in parts[0]}

    def _probe_input(self, index: int) -> str | None:
        """The model input that can carry this ensemble's probe rows, if there is one."""
        name = self._model.ensembles[index].direct_input
        carriers = [given.name for given in self._model.inputs if given.dtype in ("float32", "float64")]
        return name if name in carriers and not self._lockstep else None

    def _feeds(self, name: str, rows: Array) -> Feeds:
        """These rows for one input, and plausible ones for any other."""
        others = {other: values for other, values in self._trial.items() if other != name}
        return some_rows(others, np.arange(len(rows)) % _TRIAL_ROWS) | {name: rows}

    def _only_subject(self) -> Subject | None:
        """Rows of the whole graph are followed into the trees only where there is one ensemble."""

        def rows_of(feeds: Feeds) -> Array | None:
            try:
                found = ensemble_rows(self._model, feeds, 0, self._beat)
            except (ModelError, DataError):
                return None
            return found.rows if np.array_equal(found.source_row, np.arange(row_count(feeds))) else None

        return Subject(0, self._model.ensembles[0].forest, rows_of, self.tracers[0]) if self._single else None

    def _comparer(self, subject: Subject | None) -> Comparer:
        index, outputs = subject.index if subject else 0, self._candidate.graph.graph.output
        return Comparer(
            self.reference,
            self._converted,
            self.pairing,
            self._arithmetic(index),
            subject,
            self._excuses(index),
            self._host,
            LEAF_IDS if self._single and any(output.name == LEAF_IDS for output in outputs) else None,
        )

    def _alone(self, index: int, tracer: Tracer, trial: Array) -> Comparer:
        """One ensemble at its own input, against its own tree operator."""

        def converted(feeds: Feeds, trace: Trace | None) -> Outputs:
            assert trace is not None
            return {"scores": trace.scores} | ({} if trace.labels is None else {"labels": trace.labels})

        reference, feeds = self.reference.alone(index), {ROWS: trial}
        pairing = Pairing(feeds, reference.outputs(feeds), converted(feeds, tracer.run(trial)), exact=False)
        self._pairings.append(pairing)
        subject = Subject(index, self._model.ensembles[index].forest, itemgetter(ROWS), tracer)
        return Comparer(reference, converted, pairing, self._arithmetic(index), subject, self._excuses(index))

    def _arithmetic(self, index: int) -> Arithmetic:
        precision, dtype = self._model.ensembles[index].forest.precision, self._candidate.row_type(index)
        # onnxruntime's tree operators apply their transforms in float32, whatever they are fed.
        narrow = self._model.format is Format.ONNX or self._candidate.has_trees or self.pairing.narrow
        summed = np.float32 if self._candidate.has_trees else precision
        return Arithmetic(dtype, summed, np.float32 if narrow else precision)

    def _excuses(self, index: int) -> tuple[Cause, ...]:
        precision, dtype = self._model.ensembles[index].forest.precision, self._candidate.row_type(index)
        rounds = precision is np.float64 and dtype is np.float32
        flushes = self._device.name != "cpu" and np.float32 in (precision, dtype)
        return (Cause.INPUT_ROUNDING,) * rounds + (Cause.SUBNORMAL,) * flushes


def _only(name: str, rows: Array) -> Feeds:
    return {name: rows}
