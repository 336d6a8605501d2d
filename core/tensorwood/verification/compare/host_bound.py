"""The bound for outputs that a host graph computes from the trees' scores with nodes of its own."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.conversion.build import build
from tensorwood.conversion.options import ConversionOptions
from tensorwood.graph import files
from tensorwood.host import walk
from tensorwood.model.arrays import Bools, Floats
from tensorwood.model.columns import row_count
from tensorwood.model.model import Ensemble, Feeds, Model
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.bound import Arithmetic, unit, worst_margin_bound
from tensorwood.verification.compare.pairing import Pairing

_SPARE_ROUNDINGS = 8


class HostBound:
    """The nodes' own rounding, and how far they stretch the trees' bound."""

    def __init__(self, model: Model, held: ExitStack, progress: Progress) -> None:
        self._model, self._held, self._progress = model, held, progress

    def rounding(self, scores: Floats) -> Floats:
        """Two roundings on each side for every node. A typical value is added, since sums can cancel."""
        size = np.where(np.isfinite(scores), np.abs(scores), 0)
        bound: Floats = 4 * unit(np.float32) * self._roundings * (size + np.median(size, axis=0))
        return bound

    def stretch(self, feeds: Feeds, pairing: Pairing) -> tuple[Floats, Bools]:
        """How far the outputs move, and whether a label does, when the margins move by their bound.

        Both runs are conversions of the source, so a fault in the file under test cannot widen this.
        """
        count = row_count(feeds)
        spread, moves = np.zeros((count, len(pairing.names))), np.zeros(count, bool)
        for sessions in self._nudged:
            up, down = (
                pairing.reference(each.run(feeds, progress=self._progress), count) for each in sessions
            )
            with np.errstate(invalid="ignore"):
                spread += np.nan_to_num(np.abs(up.scores - down.scores), nan=0, posinf=np.inf)
            moves |= (up.labels != down.labels).any(axis=1)
        return spread, moves

    @cached_property
    def _roundings(self) -> int:
        assert self._model.host is not None
        return _SPARE_ROUNDINGS + sum(1 for _ in walk.all_nodes(files.parse(self._model.host).graph.node))

    @cached_property
    def _nudged(self) -> list[tuple[Session, Session]]:
        """All margins move together, then by each bit of their number, so any two also move apart."""
        forests = [ensemble.stored for ensemble in self._model.ensembles]
        bounds = np.concatenate(
            [worst_margin_bound(each, Arithmetic(each.precision, np.float32, np.float32)) for each in forests]
        )
        moving = np.count_nonzero(bounds)
        number = np.cumsum(bounds != 0) - 1
        patterns = [
            1 - 2 * (number >> bit & 1) for bit in range(int(moving - 1).bit_length() + 1 if moving else 0)
        ]
        return [(self._moved(bounds * signs), self._moved(-bounds * signs)) for signs in patterns]

    def _moved(self, shifts: Floats) -> Session:
        ensembles = self._model.ensembles
        parts = np.split(shifts, np.cumsum([ensemble.forest.n_outputs for ensemble in ensembles]))
        moved = tuple(_shifted(ensemble, shift) for ensemble, shift in zip(ensembles, parts, strict=False))
        conversion = build(
            replace(self._model, ensembles=moved), ConversionOptions(target="cpu"), self._progress
        )
        return self._held.enter_context(Session(conversion.graph, CPU))


def _shifted(ensemble: Ensemble, shift: Floats) -> Ensemble:
    base, lineage = ensemble.forest.base + shift, ensemble.lineage
    lineage = lineage and replace(lineage, stored=replace(lineage.stored, base=base))
    return replace(ensemble, forest=replace(ensemble.forest, base=base), lineage=lineage)
