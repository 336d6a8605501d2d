"""Opening the converted graph's ensembles, one after another, as far as that graph allows."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress
from tensorwood.conversion.isolate import ROWS, SEEN, by_role, is_folded, isolate, tables
from tensorwood.model.arrays import Bools, Ints
from tensorwood.model.columns import raw_rows
from tensorwood.model.evaluate import combine, leaf_values, reach
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.model.model import Ensemble, Model
from tensorwood.runtime.devices import Device
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.batch import Batch
from tensorwood.verification.compare.causes import Problem
from tensorwood.verification.compare.converted import ConvertedFile
from tensorwood.verification.compare.pace import Pace
from tensorwood.verification.compare.trace import Trace, Tracer

_TRIAL_ROWS = 32
_RELATED = 0.3
_SAME_TREES = 0.75
"""Shares of leaves that agree. Another model, or another numbering, agrees only by chance."""


class TracerOpener:
    def __init__(
        self,
        model: Model,
        file: ConvertedFile,
        device: Device | None,
        pace: Pace,
        held: ExitStack,
        progress: Progress,
    ) -> None:
        """With no device, the graph runs out of our reach, and nothing can be opened."""
        self._model, self._file, self._device = model, file, device
        self._pace, self._held, self._progress = pace, held, progress
        self._sessions: dict[bool, Session] = {}
        self.problems: list[Problem] = []

    def open(self, index: int, trial: Batch, fed: bool) -> Tracer | None:
        """`trial` has `rows`. A tracer on the device works until the next with the same `fed` is opened."""
        ensemble, trial = self._model.ensembles[index], trial[:_TRIAL_ROWS]
        if self._device is None:
            return None
        if not self._file.has_trees:
            return self._on_device(index, trial, fed, self._device)
        tracer = self._of_export(ensemble) if fed else None
        return tracer and _calibrated(tracer, ensemble, trial, may_decide=False)

    def _on_device(self, index: int, trial: Batch, fed: bool, device: Device) -> Tracer | None:
        file, ensemble = self._file, self._model.ensembles[index]
        if (graph := isolate(file.graph, index, leaf_values=True, fed=fed)) is None:
            return None

        folded = is_folded(file.graph, index)
        as_encoded = replace(ensemble, lineage=None) if folded else ensemble

        def run(batch: Batch) -> Trace:
            feeds = file.feeds(batch) if fed else {ROWS: batch.stored(as_encoded)}
            found = by_role(self._pace.run(partial(self._sessions[fed].run, progress=self._progress), feeds))
            if folded and found[SEEN].shape[1] == len(ensemble.features):
                found[SEEN] = replace(batch, rows=found[SEEN]).stored(ensemble)
            found["values"] = found.pop("leaf_values")
            return Trace(**found)

        try:
            if fed in self._sessions:
                self._sessions[fed].load(graph, self._progress)
            else:
                session = Session(graph, device, progress=self._progress)
                self._sessions[fed] = self._held.enter_context(session)
            n_trees = run(trial).leaf_ids.shape[1]
        except ModelError as error:
            self._sessions.pop(fed, None)  # A failed load closes it.
            # Another model's ensemble may well be unable to read these rows; this model's must not be.
            if file.same_source and not fed:
                self.problems.append(Problem(f"The converted graph's trees cannot be run alone. {error}"))
            return None
        tracer = Tracer(run, fed, tables(file.graph, index).get("score.base"))
        if file.same_source and n_trees == ensemble.forest.n_trees:
            return tracer
        if file.same_source:
            text = f"The converted graph has {n_trees:,} trees, and the model {ensemble.forest.n_trees:,}."
            self.problems.append(Problem(text))
        same_format = file.record is None or file.record.source_format == self._model.format.value
        return _calibrated(tracer, ensemble, trial, may_decide=same_format)

    def _of_export(self, ensemble: Ensemble) -> Tracer | None:
        """Tree operators do not show their leaves, so we walk another tool's export ourselves."""
        export = self._file.export
        if export is None or len(export.ensembles) != 1 or len(self._model.ensembles) != 1:
            return None
        theirs, source = export.ensembles[0], ensemble.stored
        forest = theirs.stored
        if not theirs.every_row or theirs.derived or forest.n_trees != source.n_trees:
            return None
        twin, paired = _twins(source, forest)
        leaf_id = np.append(source.leaf_id, NONE)[twin]

        def run(batch: Batch) -> Trace:
            feeds = self._file.feeds(batch)
            rows = Batch(feeds, rows=raw_rows(export.inputs, feeds)).stored(theirs)
            reached = reach(forest, rows)
            values = leaf_values(forest, rows, reached)
            result = combine(forest, values, reached)
            return Trace(
                rows.astype(forest.precision), leaf_id[reached], values, result.margins, result.scores
            )

        return Tracer(run, fed=True, decisive=False, paired=paired, on_device=False)


def _calibrated(tracer: Tracer, ensemble: Ensemble, trial: Batch, may_decide: bool) -> Tracer | None:
    """For a graph that was not made from this very file: how far its insides can be compared at all."""
    forest, rows, trace = ensemble.stored, trial.stored(ensemble), tracer.run(trial)
    reached = reach(forest, rows)
    if trace.leaf_ids.shape != reached.shape:
        return None
    agree = trace.leaf_ids == forest.leaf_id[reached]
    if agree.mean() < _RELATED:
        return None
    values = leaf_values(forest, rows, reached)
    comparable = trace.values.shape == values.shape and bool(
        np.isclose(trace.values[agree], values[agree], rtol=1e-5, atol=0).mean() >= _RELATED
    )
    decisive = may_decide and comparable and bool(agree.mean() >= _SAME_TREES)
    return replace(
        tracer, decisive=decisive, comparable_values=comparable, base=tracer.base if decisive else None
    )


def _twins(source: Forest, export: Forest) -> tuple[Ints, Bools]:
    """[export's nodes] the source's node in the same place, or NONE; and [trees] whether all have one."""
    twin = np.full(export.n_nodes, NONE)
    twin[export.roots] = source.roots
    for nodes in export.levels:
        nodes = nodes[twin[nodes] != NONE]
        alike = export.is_leaf[nodes] == source.is_leaf[twin[nodes]]
        twin[nodes[~alike]] = NONE
        splits = nodes[alike & ~export.is_leaf[nodes]]
        mirrored = _is_negated(export.rule[splits]) != _is_negated(source.rule[twin[splits]])
        twin[export.left[splits]] = source.left[twin[splits]] + mirrored
        twin[export.right[splits]] = source.left[twin[splits]] + ~mirrored
    return twin, np.minimum.reduceat(twin, export.roots) != NONE


def _is_negated(rules: Ints) -> Bools:
    """Low values, and members, go right."""
    return np.isin(rules, (Rule.GE, Rule.GT, Rule.NE, Rule.NOT_IN))
