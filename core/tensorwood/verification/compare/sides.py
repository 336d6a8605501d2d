"""The two sides of one verification, loaded, and comparers between them."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress
from tensorwood.data.match import Rows
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.columns import Feeds
from tensorwood.model.model import LEAF_IDS, Model
from tensorwood.runtime.batches import chunk_rows
from tensorwood.runtime.devices import Device
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.batch import Batch
from tensorwood.verification.compare.bound import Arithmetic
from tensorwood.verification.compare.causes import Cause, Mismatch, Problem
from tensorwood.verification.compare.coding import coding_problems
from tensorwood.verification.compare.comparer import Comparer, FollowedEnsemble
from tensorwood.verification.compare.converted import ConvertedFile
from tensorwood.verification.compare.exchange import Exchange
from tensorwood.verification.compare.host_bound import HostBound
from tensorwood.verification.compare.pace import Pace, in_steps
from tensorwood.verification.compare.pairing import Outputs, Pairing
from tensorwood.verification.compare.reference import ModelReference
from tensorwood.verification.compare.trace import Tracer
from tensorwood.verification.compare.tracers import TracerOpener
from tensorwood.verification.probes.prober import batch_rows
from tensorwood.verification.probes.space import ValueSpace, space_of

_TRIAL_ROWS = 7
_MOST_CHUNK_VALUES = 1 << 26


class Sides:
    """Call `begin` first. `beat` is called during any one step, so that Cancel is heard there too."""

    def __init__(
        self, model: Model, file: ConvertedFile, where: Device | Exchange, held: ExitStack, beat: Progress
    ) -> None:
        self.model, self.file, self.beat = model, file, beat
        if isinstance(where, Device):
            # onnxruntime's tree operators can take their process down with them.
            self._whole: Session | Exchange = held.enter_context(
                Session(file.graph, where, isolated=file.has_trees, progress=beat)
            )
        else:
            self._whole = where
        self.device = self._whole.device
        self.elsewhere = isinstance(where, Exchange)
        """Only the converted graph's outputs can be seen."""
        self.pace = Pace(file.graph.graph)
        self.opener = TracerOpener(
            model, file, None if self.elsewhere else self.device, self.pace, held, beat
        )
        self._host = HostBound(model, held, beat) if model.host else None
        fixed = max((given.shape or (None,))[0] or 0 for given in model.inputs)
        self.multiple = fixed or 1
        """A graph with a fixed batch may be unable to take a part of one."""
        self.independent = rows_are_independent(file.graph.graph)
        self.lockstep = fixed > 0 and not self.independent
        """A row's result depends on its batch, so both sides must be given the model's own batches."""
        self.reference = ModelReference(model, held, beat)
        self.trial = Batch({})
        """A few rows that both sides take."""
        self._pairings: list[Pairing] = []
        self._miscoded = list(coding_problems(file.graph, file.feeder, beat)) if file.feeder else []

    @property
    def pairing(self) -> Pairing:
        """Of the whole graph's outputs."""
        return self._pairings[0]

    @property
    def problems(self) -> list[Problem]:
        unpaired = [Problem(text) for pairing in self._pairings for text in pairing.problems]
        found = [*self._miscoded, *unpaired, *self.opener.problems, *self.reference.problems]
        return list(dict.fromkeys(found))

    def begin(self, rows: Rows | None) -> Placement:
        """Run a few rows through both sides, to learn their outputs."""
        count, file = self._whole_batches(_TRIAL_ROWS), self.file
        trial = Batch(sample_feeds(self.model, count))
        if self._host and rows is not None:
            trial = Batch(rows.feeds, rows.cells)[np.arange(count) % len(rows)]
        try:
            wanted = self.reference.outputs(trial)
        except ModelError as error:
            remedy = " Give a table of real rows (--data)." if rows is None else ""
            raise ModelError(f"The original model could not be run. {error}{remedy}") from error
        self.trial = trial
        got, exact = self._converted(trial), file.same_source
        self._pairings.append(
            Pairing(trial.feeds, wanted, got, exact=exact, classes=file.classes(), model=self.model)
        )
        return self._whole.placement(file.feeds(trial))

    def _whole_batches(self, count: int) -> int:
        return -(-count // self.multiple) * self.multiple

    def parts(self, count: int, index: int | None = None) -> Iterator[slice]:
        ensembles = self.model.ensembles if index is None else self.model.ensembles[index : index + 1]
        size = min(batch_rows(forest) for each in ensembles for forest in (each.forest, each.stored))
        size = self._whole_batches(size)
        return (slice(start, start + size) for start in range(0, count, size))

    @property
    def full_chunk(self) -> int:
        """The most rows that a GPU is given at once; 0 with no GPU, or where rows cannot be repeated."""
        if self.multiple > 1 or not (self.device.is_gpu or self.elsewhere):
            return 0
        width = sum(values[:1].size for values in self.trial.feeds.values())
        rows = min(chunk_rows(self.file.record, self.device), _MOST_CHUNK_VALUES // max(1, width))
        return rows if self.independent else 0

    def _converted(self, batch: Batch) -> Outputs:
        return self.run(self.file.feeds(batch))

    def run(self, feeds: Feeds) -> Outputs:
        """The whole converted graph, on feeds of its own."""
        call = partial(self._whole.run, progress=self.beat)
        try:
            if self.lockstep:
                return in_steps(call, feeds, self.multiple)
            return self.pace.run(call, feeds) if self.independent else call(feeds)
        except ModelError as error:
            raise Mismatch(f"The converted graph fails on rows that the model takes. {error}") from error

    def through_whole(self, index: int | None, tracer: Tracer | None) -> Comparer:
        """All of both graphs, following the ensemble of that index."""
        outputs = [output.name for output in self.file.graph.graph.output]
        return Comparer(
            self.reference,
            self._converted,
            self.pairing,
            self._arithmetic(index or 0),
            None if index is None else self._followed(index, tracer),
            self._excuses(index),
            self._host,
            LEAF_IDS if len(self.model.ensembles) == 1 and LEAF_IDS in outputs else None,
            self.model.reads_decimals,
        )

    def alone(self, index: int, tracer: Tracer, trial: Batch) -> Comparer:
        """One ensemble's own outputs, against those of the source's trees."""
        reference, trial = self.reference.alone(index), trial[:_TRIAL_ROWS]
        pairing = Pairing(trial.feeds, reference.outputs(trial), tracer.run(trial).outputs, exact=False)
        self._pairings.append(pairing)
        followed = self._followed(index, tracer)
        return Comparer(reference, None, pairing, self._arithmetic(index), followed, self._excuses(index))

    def _followed(self, index: int, tracer: Tracer | None) -> FollowedEnsemble:
        ensemble, coding = self.model.ensembles[index], self.file.coding
        recoded = coding.causes if coding and not self.model.drop_in else {}
        if ensemble.lineage:
            sources = enumerate(ensemble.lineage.sources)
            recoded = {at: recoded[step.column] for at, step in sources if step.column in recoded}
        return FollowedEnsemble(index, ensemble, self.space(index), tracer, recoded)

    def space(self, index: int) -> ValueSpace:
        return space_of(self.model, index, self.file.row_type(index), self.file.feeder is not None)

    def _arithmetic(self, index: int) -> Arithmetic:
        precision, dtype = self.model.ensembles[index].summed_in, self.file.row_type(index)
        # onnxruntime's tree operators apply their transforms in float32, whatever they are fed.
        narrow = self.model.drop_in or self.file.has_trees or self.pairing.narrow
        summed = np.float32 if self.file.has_trees else precision
        return Arithmetic(dtype, summed, np.float32 if narrow else precision)

    def _excuses(self, index: int | None) -> tuple[Cause, ...]:
        indices = range(len(self.model.ensembles)) if index is None else [index]
        types = [(self.model.ensembles[at].stored.precision, self.file.row_type(at)) for at in indices]
        applies = {
            Cause.INPUT_ROUNDING: any(map(self.file.rounds_input, indices)),
            Cause.SUBNORMAL: self.device.flushes_subnormals and any(np.float32 in each for each in types),
        }
        return tuple(cause for cause, possible in applies.items() if possible)
