"""The sets of rows that the two sides are compared on: probes, samples and the user's data."""

import enum
import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from tensorwood.base.errors import DataError, ModelError
from tensorwood.base.progress import Progress, span
from tensorwood.data.match import Rows
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.columns import raw_feeds, row_count, some_rows
from tensorwood.model.decimals import as_written
from tensorwood.model.forest import Forest
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.verification.compare.batch import Batch
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.column import ReferenceColumn
from tensorwood.verification.compare.comparer import Comparer
from tensorwood.verification.compare.comparison import Comparison, code, no_places
from tensorwood.verification.compare.pairing import Outputs, Pairing
from tensorwood.verification.compare.sides import Sides
from tensorwood.verification.compare.trace import Tracer
from tensorwood.verification.probes.coverage import Coverage
from tensorwood.verification.probes.feeds import entry_feeds, named_cells, whole_graph_feeds
from tensorwood.verification.probes.prober import Prober

_LENT_PROBES = 2000
"""Probe rows, of ensembles that were run alone, that also go through the whole graph."""
_REPEATED_ROWS = 1021
"""A prime, so that a row meets every place in a kernel's blocks."""


class RowSet(enum.Enum):
    """The value is the title of its check."""

    DATA = "Your data"
    PROBES = "Rows made from the model"
    TREES_ALONE = "Rows made for the trees alone, past the preprocessing"
    SMALL_BATCHES = "Those rows again, in small batches"
    SAMPLES = "Sample rows through the whole graph"
    FULL_CHUNK = "Rows repeated to fill one full-size chunk"


@dataclass(frozen=True, eq=False)
class ComparedRows:
    row_set: RowSet
    comparison: Comparison
    pairing: Pairing
    numbers: Ints | None = None
    """What the user calls each row."""
    extra: dict[str, Array] = field(default_factory=dict)


class CheckRunner:
    """Use up `probes`, `samples`, `full_chunk` and `data`, in that order."""

    def __init__(self, sides: Sides) -> None:
        self.sides, self._model = sides, sides.model
        self._single = len(sides.model.ensembles) == 1
        self._lent: list[tuple[Forest, Array]] = []
        self._failed: tuple[int, Batch, bool] | None = None
        """The first ensemble with a fault, and what opens its tracer again."""
        self._repeated = Batch({})
        self._faulty = False
        self.tracers: list[Tracer | None] = []
        self.coverages: list[Coverage] = []
        self.rejected_samples = self.unmet_entries = 0
        self.ran_whole = False
        """Some set of rows has been compared through the whole graph."""

    def probes(self, budget: int | None, progress: Progress) -> Iterator[ComparedRows]:
        """From the raw columns wherever those decide an ensemble's rows, and else at its own input."""
        count = len(self._model.ensembles)
        for index, ensemble in enumerate(self._model.ensembles):
            steps = span(progress, index / count, (index + 1) / count)
            is_derived = ensemble.forest.feature >= len(self._model.columns)
            if ensemble.every_row and not self.sides.lockstep and not is_derived.any():
                with suppress(_NotFed):
                    yield from self._probe(index, budget, steps, fed=True)
                    continue
                del self.tracers[index:], self.coverages[index:]
            yield from self._probe(index, budget, steps, fed=False)

    def samples(self, budget: int | None, progress: Progress) -> Iterator[ComparedRows]:
        """Probe rows vary only what the trees read, and the nodes around them may do more with a column."""
        if not self._model.host and not self.sides.file.feeder:
            return
        sets = list(whole_graph_feeds(self._model, self.sides.multiple, self._lent))
        if self._model.lookups:
            entries, self.unmet_entries = entry_feeds(self._model, budget)
            sets.append(entries)
        for number, feeds in enumerate(sets):
            if self._model.reads_decimals:
                # Scaled, the largest float32 would overflow on its way through a linear member.
                feeds = {name: as_written(np.clip(values, -1e30, 1e30)) for name, values in feeds.items()}
            try:
                for part in self.sides.parts(row_count(feeds)):
                    progress((number + part.start / row_count(feeds)) / len(sets), "Checking the whole graph")
                    compared = self._follow(Batch(feeds)[part])
                    yield ComparedRows(RowSet.SAMPLES, compared, self.sides.pairing)
            except ModelError:
                self.rejected_samples += row_count(feeds)

    def full_chunk(self, progress: Progress) -> Iterator[ComparedRows]:
        """A GPU's kernels may go wrong only at a large size, which no other set of rows has."""
        sides, repeated, size = self.sides, self._repeated, self.sides.full_chunk
        if not 0 < len(repeated) < size:
            return
        progress(0, "Checking one full-size chunk")
        source, right_so_far = np.arange(size) % len(repeated), not self._faulty
        outputs = sides.run(some_rows(sides.file.feeds(repeated), source))
        # A copy whose outputs are those of the first copy needs no verdict of its own.
        judged = np.arange(size) < len(repeated)
        for values in outputs.values():
            first = values[source]
            judged |= (
                ((values != first) & ((values == values) | (first == first))).reshape(size, -1).any(axis=1)
            )
        kept, whole = np.flatnonzero(judged), sides.through_whole(0 if self._single else None, None)
        for part in sides.parts(len(kept)):
            progress(part.start / len(kept), "Checking one full-size chunk")
            given = partial(_given, some_rows(outputs, kept[part]))
            compared = self._compare(
                replace(whole, converted=given), self._followed(repeated[source[kept[part]]])
            )
            if right_so_far:
                faulty = compared.faulty
                compared.place[faulty] = no_places(1)
                compared.cause[faulty] = code(Cause.BATCH_SIZE)
            yield ComparedRows(RowSet.FULL_CHUNK, compared, sides.pairing)

    def data(self, rows: Rows, column: ReferenceColumn | None, progress: Progress) -> Iterator[ComparedRows]:
        whole = Batch(rows.feeds, rows.cells or None)
        for part in self.sides.parts(len(rows)):
            progress(part.start / len(rows), "Checking your data")
            compared = self._follow(whole[part])
            if column:
                compared = column.apply(compared, self.sides.pairing, part)
            yield ComparedRows(
                RowSet.DATA, compared, self.sides.pairing, rows.lines[part], some_rows(rows.extra, part)
            )

    def _probe(self, index: int, budget: int | None, progress: Progress, fed: bool) -> Iterator[ComparedRows]:
        model, sides, forest = self._model, self.sides, self._model.ensembles[index].forest
        # A float32 conversion is cut for decimals, so those of the floats around its cuts are the probes.
        decimals = model.reads_decimals and sides.file.rounds_input(index)
        cut = model.float32_forest(model.ensembles[index]) if decimals else forest
        prober = Prober(cut, sides.space(index), budget)
        self.coverages.append(prober.coverage(index))
        batches = self._batches(index, prober, decimals, progress)
        first = next(batches)
        tracer = sides.opener.open(index, first, fed)
        if tracer is None and fed and self._single:
            tracer = sides.opener.open(index, first, fed=False)
        self.tracers.append(tracer)
        # Running every ensemble's rows through all the others as well would take the square of the time.
        if fed and (self._single or (tracer is None and (sides.elsewhere or not sides.file.same_source))):
            comparer = sides.through_whole(index, tracer)
        elif fed and tracer is None:
            raise _NotFed
        else:
            assert first.rows is not None
            self._lent.append((forest, first.rows[: _LENT_PROBES // len(model.ensembles) + 1]))
            if tracer is None:
                return
            comparer = sides.alone(index, tracer, first)
        row_sets = [RowSet.PROBES if fed else RowSet.TREES_ALONE]
        row_sets += [RowSet.SMALL_BATCHES] if sides.pace.matters else []
        every = itertools.chain([first], batches)
        for batch, row_set in ((batch, row_set) for batch in every for row_set in row_sets):
            try:
                with sides.pace.of(few=row_set is RowSet.SMALL_BATCHES):
                    compared = self._compare(comparer, batch)
            except ModelError as error:
                raise (_NotFed if fed and model.host else error) from None
            yield ComparedRows(row_set, compared, comparer.pairing)
            if tracer and not self._failed and compared.faulty.any():
                self._failed = index, first, fed
        coverage = prober.coverage(index)
        self.coverages[-1] = coverage if fed else replace(coverage, leaves_alone=coverage.reached_leaves)

    def _batches(self, index: int, prober: Prober, decimals: bool, progress: Progress) -> Iterator[Batch]:
        for made in prober.batches(progress):
            rows, raw = made.rows, len(self._model.columns)
            rows = np.hstack([as_written(rows[:, :raw]), rows[:, raw:]]) if decimals else rows
            feeds, cells = raw_feeds(self._model.inputs, rows), named_cells(self._model, rows)
            batch = Batch(feeds, cells, rows, made.reached)
            yield from (batch[part] for part in self.sides.parts(len(batch), index))

    def _compare(self, comparer: Comparer, batch: Batch) -> Comparison:
        compared = comparer.compare(batch)
        self._faulty |= bool(compared.faulty.any())
        if comparer.converted is not None:
            self.ran_whole = True
            self._repeated = max(self._repeated, Batch(batch.feeds, batch.cells)[:_REPEATED_ROWS], key=len)
        if any(problem.cause is Cause.CLASS_NAMES for problem in self.sides.file.name_problems):
            compared.cause[compared.cause == code(Cause.LABEL_RULE)] = code(Cause.CLASS_NAMES)
        return compared

    def _follow(self, batch: Batch) -> Comparison:
        """Rows of the whole graph are followed into the only ensemble, or into the first that failed."""
        batch = self._followed(batch)
        compared = self._compare(self._whole_comparer, batch)
        if batch.rows is not None:
            return compared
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
        inner = alone.compare(replace(batch[source], rows=rows))
        seen = np.full((len(lost), rows.shape[1]), np.nan)
        at = source[inner.faulty]
        compared.place[at], seen[at] = inner.place[inner.faulty], rows[inner.faulty]
        compared.impossible[at] = inner.impossible[inner.faulty]
        return replace(compared, ensemble=index, rows=seen)

    def _followed(self, batch: Batch) -> Batch:
        """With the rows of the only ensemble, if each row reaches it once."""
        found = self._rows_of(0, batch) if self._single else None
        once = found is not None and np.array_equal(found[0], np.arange(len(batch)))
        return replace(batch, rows=found[1]) if found and once else batch

    def _rows_of(self, index: int, batch: Batch) -> tuple[Ints, Array] | None:
        """Each time that the batch reaches an ensemble: which row it is, and its features there."""
        try:
            found = ensemble_rows(self._model, batch.feeds, index, self.sides.beat)
        except (ModelError, DataError):
            return None
        return found.source_row, found.rows

    @cached_property
    def _whole_comparer(self) -> Comparer:
        """For sample rows and the user's, whose leaves are read behind the file's own preprocessing."""
        if not self._single:
            return self.sides.through_whole(None, None)
        tracer = self.tracers[0]
        if tracer and not tracer.fed and self._model.ensembles[0].every_row and not self.sides.lockstep:
            found = self._rows_of(0, self.sides.trial)
            tracer = (
                found and self.sides.opener.open(0, replace(self.sides.trial, rows=found[1]), fed=True)
            ) or tracer
        return self.sides.through_whole(0, tracer)

    @cached_property
    def _suspect(self) -> tuple[int, Comparer] | None:
        if self._failed is None:
            return None
        index, first, _ = self._failed
        tracer = self.sides.opener.open(*self._failed)
        return (index, self.sides.alone(index, tracer, first)) if tracer else None


def _given(outputs: Outputs, _: Batch) -> Outputs:
    return outputs


class _NotFed(Exception):
    """An ensemble's probe rows do not get through from the model's inputs."""
