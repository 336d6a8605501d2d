"""Looking inside the converted graph: which leaves it reaches, and what it makes of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.conversion.isolate import ROWS
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import combine, leaf_values, reach
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.runtime.session import Session
from tensorwood.verification.probes.prober import Batch

_TRIAL_ROWS = 32
_RELATED = 0.3
_SAME_TREES = 0.75
"""Shares of leaves that agree. Another model, or another numbering, agrees only by chance."""


@dataclass(frozen=True, eq=False)
class Trace:
    leaf_ids: Ints  # [rows, trees] in the source's numbering
    values: Floats  # [rows, trees, width]
    margins: Floats  # [rows, outputs]
    scores: Floats  # [rows, score columns]
    labels: Array | None

    def __getitem__(self, rows: Array) -> "Trace":
        labels = None if self.labels is None else self.labels[rows]
        return Trace(self.leaf_ids[rows], self.values[rows], self.margins[rows], self.scores[rows], labels)


@dataclass(frozen=True, eq=False)
class Tracer:
    run: Callable[[Array], Trace]
    """From [rows, features]."""
    base: Floats | None
    """The base score that the graph holds, where it can be read."""
    decisive: bool = True
    """A difference inside is a fault by itself. Otherwise it only explains outputs that differ."""
    comparable_values: bool = True
    """Leaf values are stored as in the source, not scaled or spread over other columns."""
    paired: Bools | None = None
    """[trees] those whose leaves have counterparts in the source; None for all."""
    on_device: bool = True


def device_tracer(session: Session, tables: dict[str, Array], progress: Progress) -> Tracer:
    """`session` holds one ensemble, isolated from the converted file with its leaf values."""

    def run(rows: Array) -> Trace:
        found = session.run({ROWS: rows}, progress=progress)
        return Trace(
            found["leaf_ids"], found["leaf_values"], found["margins"], found["scores"], found.get("labels")
        )

    return Tracer(run, tables.get("score.base"))


def export_tracer(source: Forest, export: Forest) -> Tracer | None:
    """Tree operators do not show their leaves, so we walk another tool's export ourselves."""
    if source.n_trees != export.n_trees or export.n_features > source.n_features:
        return None
    twin, paired = _twins(source, export)
    leaf_id = np.append(source.leaf_id, NONE)[twin]

    def run(rows: Array) -> Trace:
        reached = reach(export, rows)
        values = leaf_values(export, rows, reached)
        result = combine(export, values, reached)
        return Trace(leaf_id[reached], values, result.margins, result.scores, None)

    return Tracer(run, None, decisive=False, paired=paired, on_device=False)


def calibrated(tracer: Tracer, forest: Forest, batch: Batch, may_decide: bool) -> Tracer | None:
    """For a graph that was not made from this very file: how far its insides can be compared at all."""
    rows, reached = batch.rows[:_TRIAL_ROWS], batch.reached[:_TRIAL_ROWS]
    trace = tracer.run(rows)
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
    return np.isin(rules, (Rule.GE, Rule.GT, Rule.NE))
