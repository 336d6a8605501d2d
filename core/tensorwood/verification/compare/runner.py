"""The two sides of one verification, and the sets of rows that they are compared on."""

import enum
import itertools
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tensorwood.base.errors import DataError, ModelError
from tensorwood.base.progress import Progress, span
from tensorwood.data.match import Rows
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.columns import raw_feeds, row_count, some_rows
from tensorwood.model.forest import Forest
from tensorwood.model.model import LEAF_IDS, Model
from tensorwood.runtime.devices import Device
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.batch import Batch
from tensorwood.verification.compare.bound import Arithmetic
from tensorwood.verification.compare.causes import Cause, Mismatch, Problem
from tensorwood.verification.compare.column import ReferenceColumn
from tensorwood.verification.compare.comparer import Comparer, FollowedEnsemble
from tensorwood.verification.compare.comparison import Comparison, code
from tensorwood.verification.compare.converted import ConvertedFile
from tensorwood.verification.compare.host_bound import HostBound
from tensorwood.verification.compare.pairing import Outputs, Pairing
from tensorwood.verification.compare.reference import ModelReference
from tensorwood.verification.compare.trace import Tracer
from tensorwood.verification.compare.tracers import TracerOpener
from tensorwood.verification.probes.coverage import Coverage
from tensorwood.verification.probes.feeds import named_cells, whole_graph_feeds
from tensorwood.verification.probes.prober import Prober, batch_rows
from tensorwood.verification.probes.space import ValueSpace, space_of

_TRIAL_ROWS = 7
_LENT_PROBES = 2000
"""Probe rows, of ensembles that were run alone, that also go through the whole graph."""


class RowSet(enum.Enum):
    """The value is the title of its check."""

    DATA = "Your data"
    PROBES = "Rows made from the model"
    TREES_ALONE = "Rows made for the trees alone, past the preprocessing"
    SAMPLES = "Sample rows through the whole graph"


@dataclass(frozen=True, eq=False)
class ComparedRows:
    row_set: RowSet
    comparison: Comparison
    pairing: Pairing
    numbers: Ints | None = None
    """What the user calls each row."""
    extra: dict[str, Array] = field(default_factory=dict)


class CheckRunner:
    """Call `begin`, then use up `probes`, `samples` and `data`, in that order.

    `beat` is called during any one step, so that Cancel is heard there too.
    """

    def __init__(
        self, model: Model, file: ConvertedFile, device: Device, held: ExitStack, beat: Progress
    ) -> None:
        self._model, self._file, self._device, self._beat = model, file, device, beat
        # onnxruntime's tree operators can take their process down with them.
        self._whole = held.enter_context(Session(file.graph, device, isolated=file.has_trees, progress=beat))
        self._opener = TracerOpener(model, file, device, held, beat)
        self._host = HostBound(model, held, beat) if model.host else None
        self._single = len(model.ensembles) == 1
        # A graph with a fixed batch may be unable to take a part of one.
        fixed = max((given.shape or (None,))[0] or 0 for given in model.inputs)
        self._multiple = fixed or 1
        # Where a row's result depends on its batch, both sides must be given the model's own batches.
        self._lockstep = fixed > 0 and not rows_are_independent(file.graph.graph)
        self._pairings: list[Pairing] = []
        self._trial = Batch({})
        self._lent: list[tuple[Forest, Array]] = []
        self._failed: tuple[int, Batch, bool] | None = None
        """The first ensemble with a fault, and what opens its tracer again."""
        self.reference = ModelReference(model, held, beat)
        self.tracers: list[Tracer | None] = []
        self.coverages: list[Coverage] = []
        self.rejected_samples = 0
        self.ran_whole = False
        """Some set of rows has been compared through the whole graph."""

    @property
    def pairing(self) -> Pairing:
        """Of the whole graph's outputs."""
        return self._pairings[0]

    @property
    def problems(self) -> list[Problem]:
        unpaired = [Problem(text) for pairing in self._pairings for text in pairing.problems]
        return list(dict.fromkeys([*unpaired, *self._opener.problems, *self.reference.problems]))

    def begin(self, rows: Rows | None) -> Placement:
        """Run a few rows through both sides, to learn their outputs."""
        count, file = self._whole_batches(_TRIAL_ROWS), self._file
        trial = Batch(sample_feeds(self._model, count))
        if self._host and rows is not None:
            trial = Batch(rows.feeds, rows.cells)[np.arange(count) % len(rows)]
        try:
            wanted = self.reference.outputs(trial)
        except ModelError as error:
            remedy = " Give a table of real rows (--data)." if rows is None else ""
            raise ModelError(f"The original model could not be run. {error}{remedy}") from error
        self._trial = trial
        got, exact = self._converted(trial), file.same_source
        self._pairings.append(
            Pairing(trial.feeds, wanted, got, exact=exact, classes=file.classes(), model=self._model)
        )
        return self._whole.placement(file.feeds(trial))

    def probes(self, budget: int | None, progress: Progress) -> Iterator[ComparedRows]:
        """From the raw columns wherever those decide an ensemble's rows, and else at its own input."""
        count = len(self._model.ensembles)
        for index, ensemble in enumerate(self._model.ensembles):
            steps = span(progress, index / count, (index + 1) / count)
            is_derived = ensemble.forest.feature >= len(self._model.columns)
            if ensemble.every_row and not self._lockstep and not is_derived.any():
                with suppress(_NotFed):
                    yield from self._probe(index, budget, steps, fed=True)
                    continue
                del self.tracers[index:], self.coverages[index:]
            yield from self._probe(index, budget, steps, fed=False)

    def samples(self, progress: Progress) -> Iterator[ComparedRows]:
        """Only where the probe rows did not all pass through the whole graph."""
        if self.ran_whole and self._single and not self._lent:
            return
        comparer = self._whole_comparer
        for number, feeds in enumerate(whole_graph_feeds(self._model, self._multiple, self._lent)):
            progress(number / 4, "Checking the whole graph")
            try:
                for part in self._parts(row_count(feeds)):
                    yield ComparedRows(
                        RowSet.SAMPLES, self._follow(comparer, Batch(feeds)[part]), self.pairing
                    )
            except ModelError:
                self.rejected_samples += row_count(feeds)

    def data(self, rows: Rows, column: ReferenceColumn | None, progress: Progress) -> Iterator[ComparedRows]:
        comparer, whole = (
            self._whole_comparer,
            Batch(rows.feeds, rows.cells or None),
        )
        for part in self._parts(len(rows)):
            progress(part.start / len(rows), "Checking your data")
            compared = self._follow(comparer, whole[part])
            if column:
                compared = column.apply(compared, self.pairing, part)
            yield ComparedRows(
                RowSet.DATA, compared, self.pairing, rows.lines[part], some_rows(rows.extra, part)
            )

    def _probe(self, index: int, budget: int | None, progress: Progress, fed: bool) -> Iterator[ComparedRows]:
        model, forest = self._model, self._model.ensembles[index].forest
        prober = Prober(forest, self._space(index), budget)
        self.coverages.append(prober.coverage(index))
        batches = (
            Batch(raw_feeds(model.inputs, each.rows), named_cells(model, each.rows), each.rows, each.reached)[
                part
            ]
            for each in prober.batches(progress)
            for part in self._parts(len(each.rows), index)
        )
        first = next(batches)
        self.tracers.append(tracer := self._opener.open(index, first, fed))
        # Running every ensemble's rows through all the others as well would take the square of the time.
        whole = fed and (self._single or (tracer is None and not self._file.same_source))
        if not whole:
            if tracer is None and fed:
                raise _NotFed
            assert first.rows is not None
            self._lent.append((forest, first.rows[: _LENT_PROBES // len(model.ensembles) + 1]))
            if tracer is None:
                return
        comparer = (
            self._through_whole(index, tracer) if whole or not tracer else self._alone(index, tracer, first)
        )
        for batch in itertools.chain([first], batches):
            try:
                compared = self._compare(comparer, batch)
            except ModelError as error:
                raise (_NotFed if fed and model.host else error) from None
            yield ComparedRows(RowSet.PROBES if fed else RowSet.TREES_ALONE, compared, comparer.pairing)
            if tracer and not self._failed and compared.faulty.any():
                self._failed = index, first, fed
        coverage = prober.coverage(index)
        self.coverages[-1] = coverage if fed else replace(coverage, leaves_alone=coverage.reached_leaves)

    def _compare(self, comparer: Comparer, batch: Batch) -> Comparison:
        compared = comparer.compare(batch)
        self.ran_whole |= comparer.converted is not None
        if any(problem.cause is Cause.CLASS_NAMES for problem in self._file.name_problems):
            compared.cause[compared.cause == code(Cause.LABEL_RULE)] = code(Cause.CLASS_NAMES)
        return compared

    def _follow(self, comparer: Comparer, batch: Batch) -> Comparison:
        """Rows of the whole graph are followed into the only ensemble, or into the first that failed."""
        if (
            self._single
            and (found := self._rows_of(0, batch))
            and np.array_equal(found[0], range(len(batch)))
        ):
            return self._compare(comparer, replace(batch, rows=found[1]))
        compared = self._compare(comparer, batch)
        if not (lost := compared.cause == code(Cause.UNKNOWN)).any():
            return compared
        if self._suspect is None:
            if all(tracer and tracer.decisive for tracer in self.tracers):
                compared.cause[lost] = code(Cause.SURROUNDINGS)
            return compared
        index, alone = self._suspect
        if not (found := self._rows_of(index, batch)) or not (kept := lost[found[0]]).any():
            return compared
        source, rows = found[0][kept], found[1][kept]
        inner, seen = (
            alone.compare(replace(batch[source], rows=rows)),
            np.full((len(lost), rows.shape[1]), np.nan),
        )
        at = source[inner.faulty]
        compared.place[at], seen[at] = inner.place[inner.faulty], rows[inner.faulty]
        compared.impossible[at] = inner.impossible[inner.faulty]
        return replace(compared, ensemble=index, rows=seen)

    def _rows_of(self, index: int, batch: Batch) -> tuple[Ints, Array] | None:
        """Each time that the batch reaches an ensemble: which row it is, and its features there."""
        try:
            found = ensemble_rows(self._model, batch.feeds, index, self._beat)
        except (ModelError, DataError):
            return None
        return found.source_row, found.rows

    @cached_property
    def _whole_comparer(self) -> Comparer:
        """For sample rows and the user's, whose leaves are read behind the file's own preprocessing."""
        if not self._single:
            return self._through_whole(None, None)
        tracer = self.tracers[0]
        if tracer and not tracer.fed and self._model.ensembles[0].every_row and not self._lockstep:
            found = self._rows_of(0, self._trial)
            tracer = (found and self._opener.open(0, replace(self._trial, rows=found[1]), fed=True)) or tracer
        return self._through_whole(0, tracer)

    @cached_property
    def _suspect(self) -> tuple[int, Comparer] | None:
        if self._failed is None:
            return None
        index, first, _ = self._failed
        tracer = self._opener.open(*self._failed)
        return (index, self._alone(index, tracer, first)) if tracer else None

    def _whole_batches(self, count: int) -> int:
        return -(-count // self._multiple) * self._multiple

    def _parts(self, count: int, index: int | None = None) -> Iterator[slice]:
        ensembles = self._model.ensembles if index is None else self._model.ensembles[index : index + 1]
        size = min(batch_rows(forest) for each in ensembles for forest in (each.forest, each.stored))
        size = self._whole_batches(size)
        return (slice(start, start + size) for start in range(0, count, size))

    def _converted(self, batch: Batch) -> Outputs:
        feeds, count = self._file.feeds(batch), len(batch)
        step = self._multiple if self._lockstep else count
        try:
            parts = [
                self._whole.run(some_rows(feeds, slice(start, start + step)), progress=self._beat)
                for start in range(0, count, step)
            ]
        except ModelError as error:
            raise Mismatch(f"The converted graph fails on rows that the model takes. {error}") from error
        if len(parts) == 1:
            return parts[0]
        return {name: np.concatenate([np.atleast_1d(part[name]) for part in parts]) for name in parts[0]}

    def _through_whole(self, index: int | None, tracer: Tracer | None) -> Comparer:
        """All of both graphs, following the ensemble of that index."""
        outputs = [output.name for output in self._file.graph.graph.output]
        return Comparer(
            self.reference,
            self._converted,
            self.pairing,
            self._arithmetic(index or 0),
            None if index is None else self._followed(index, tracer),
            self._excuses(index or 0),
            self._host,
            LEAF_IDS if self._single and LEAF_IDS in outputs else None,
        )

    def _alone(self, index: int, tracer: Tracer, trial: Batch) -> Comparer:
        """One ensemble's own outputs, against those of the source's trees."""
        reference, trial = self.reference.alone(index), trial[:_TRIAL_ROWS]
        pairing = Pairing(trial.feeds, reference.outputs(trial), tracer.run(trial).outputs, exact=False)
        self._pairings.append(pairing)
        followed = self._followed(index, tracer)
        return Comparer(reference, None, pairing, self._arithmetic(index), followed, self._excuses(index))

    def _followed(self, index: int, tracer: Tracer | None) -> FollowedEnsemble:
        ensemble, coding = self._model.ensembles[index], self._file.coding
        recoded = coding.causes if coding and not self._model.drop_in else {}
        if ensemble.lineage:
            sources = enumerate(ensemble.lineage.sources)
            recoded = {at: recoded[step.column] for at, step in sources if step.column in recoded}
        return FollowedEnsemble(index, ensemble, self._space(index), tracer, recoded)

    def _space(self, index: int) -> ValueSpace:
        return space_of(self._model, index, self._file.row_type(index))

    def _arithmetic(self, index: int) -> Arithmetic:
        precision, dtype = self._model.ensembles[index].stored.precision, self._file.row_type(index)
        # onnxruntime's tree operators apply their transforms in float32, whatever they are fed.
        narrow = self._model.drop_in or self._file.has_trees or self.pairing.narrow
        summed = np.float32 if self._file.has_trees else precision
        return Arithmetic(dtype, summed, np.float32 if narrow else precision)

    def _excuses(self, index: int) -> tuple[Cause, ...]:
        precision, dtype = self._model.ensembles[index].forest.precision, self._file.row_type(index)
        applies = {
            Cause.INPUT_ROUNDING: self._file.rounds_input(index),
            Cause.SUBNORMAL: self._device.name != "cpu" and np.float32 in (precision, dtype),
        }
        return tuple(cause for cause, possible in applies.items() if possible)


class _NotFed(Exception):
    """An ensemble's probe rows do not get through from the model's inputs."""
