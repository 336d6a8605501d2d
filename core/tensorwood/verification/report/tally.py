"""From compared batches to one `Check`, in memory that does not grow with the rows."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats
from tensorwood.model.forest import NONE
from tensorwood.model.model import Model
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.comparison import CAUSES, Comparison, code
from tensorwood.verification.compare.locate import wrong_leaf
from tensorwood.verification.compare.pairing import Pairing
from tensorwood.verification.compare.runner import ComparedRows, RowSet
from tensorwood.verification.report.checks import Check, DifferenceHistogram, Finding, Scatter, WorstRow
from tensorwood.verification.report.diagnose import diagnose

_WORST_ROWS = 100
_WORST_VALUES = 200_000
"""Each worst row is kept whole, so a very wide model keeps fewer."""
_POINTS = 1500
_EXPONENTS = (-12, 12)
"""The first and last bars also take what lies beyond them."""


class Tally:
    def __init__(self, model: Model, row_set: RowSet, cutoff: float | None = None) -> None:
        self._model, self._title, self._cutoff, self._is_data = (
            model,
            row_set.value,
            cutoff,
            row_set is RowSet.DATA,
        )
        widest = max(ensemble.forest.n_features for ensemble in model.ensembles)
        self._kept = int(np.clip(_WORST_VALUES // widest, 5, _WORST_ROWS))
        self._counts: Counter[str] = Counter()
        self._causes = np.zeros(len(CAUSES), np.int64)
        self._places: defaultdict[Cause, set[tuple[int | None, int]]] = defaultdict(set)
        self._examples: dict[Cause, WorstRow] = {}
        self._merits: dict[Cause, tuple[bool, float]] = {}
        self._worst: list[WorstRow] = []
        self._largest = (-1.0, 0.0, "")  # difference, bound, output
        self._main: list[str] = []
        self._bars = np.zeros((2, _EXPONENTS[1] - _EXPONENTS[0] + 1), np.int64)  # all rows, and faults
        self._points: list[Array] = []  # lots, faults, and [rows, main columns] reference and converted
        self._rng = np.random.default_rng(0)

    @property
    def rows(self) -> int:
        return self._counts["rows"]

    def add(self, rows: ComparedRows) -> None:
        compared, pairing = rows.comparison, rows.pairing
        count = len(compared.place)
        numbers = self.rows + 1 + np.arange(count) if rows.numbers is None else rows.numbers
        # One more column stands in for a model whose only outputs are labels.
        reference, converted, bound = (
            np.pad(table, [(0, 0), (0, 1)])
            for table in (compared.reference.scores, compared.converted.scores, compared.bound)
        )
        differences = _differences(reference, converted, pairing.narrow)
        # The first of two classes is shown only where it alone is wrong.
        wrong = differences > bound
        differences[:, pairing.mirror] *= wrong[:, pairing.mirror] & ~wrong[:, pairing.mirror + 1]
        first = pairing.main[0] if len(pairing.main) else 0
        column = np.where(differences.any(axis=1), differences.argmax(axis=1), first)
        names, failing = [*pairing.names, "label"], compared.faulty | (compared.altered & self._is_data)
        self._main = [names[at] for at in pairing.main]
        difference = differences[np.arange(count), column]
        self._count(compared, pairing, failing, difference)
        top = int(difference.argmax())
        self._largest = max(
            self._largest, (float(difference[top]), float(bound[top, column[top]]), names[column[top]])
        )
        self._sample(compared, pairing, failing)

        def describe(row: int) -> WorstRow:
            at = row, column[row]
            labels = [
                ", ".join(map(str, side.labels[row])) if pairing.has_labels else None
                for side in (compared.reference, compared.converted)
            ]
            seen = None if compared.rows is None else compared.rows[row]
            return WorstRow(
                int(numbers[row]),
                names[column[row]],
                float(reference[at]),
                float(converted[at]),
                float(difference[row]),
                float(bound[at]),
                labels[0],
                labels[1],
                diagnose(self._model, compared.ensemble, compared.place[row], seen),
                {name: str(cells[row]) for name, cells in rows.extra.items()},
            )

        self._keep_worst(compared, failing, difference, describe)

    def check(self) -> Check:
        counts, causes = self._counts, dict(zip(CAUSES, self._causes.tolist(), strict=True))
        findings = [
            Finding(cause, causes[cause], len(self._places[cause]), row.diagnosis, self._fails(cause))
            for cause, row in self._examples.items()
        ]
        worst = {row.number: row for row in [*self._worst, *self._examples.values()]}
        return Check(
            title=self._title,
            is_data=self._is_data,
            rows=counts["rows"],
            faulty_rows=sum(rows for cause, rows in causes.items() if self._fails(cause)),
            impossible_rows=counts["impossible"],
            leaf_rows=counts["traced"],
            wrong_leaf_rows=counts["wrong leaf"],
            beyond_bound_rows=counts["outside"],
            rounded_rows=causes[Cause.INPUT_ROUNDING],
            flushed_rows=causes[Cause.SUBNORMAL],
            tied_rows=causes[Cause.TIE],
            labels_changed=counts.get("labels"),
            decisions_flipped=counts.get("flipped"),
            deciding_output=self._main[0] if len(self._main) == 1 else "any score",
            largest_output=self._largest[2],
            largest_difference=max(self._largest[0], 0.0),
            bound_there=self._largest[1],
            findings=tuple(sorted(findings, key=lambda found: (not found.fails, -found.rows))),
            worst=tuple(sorted(worst.values(), key=self._rank, reverse=True)),
            histogram=self._histogram(),
            scatter=self._scatter(list(worst.values())),
        )

    def _fails(self, cause: Cause) -> bool:
        return cause.is_fault or (cause.alters_input and self._is_data)

    def _rank(self, row: WorstRow) -> tuple[bool, bool, float]:
        return self._fails(row.diagnosis.cause), row.diagnosis.cause is not Cause.SUM_ROUNDING, row.difference

    def _count(self, compared: Comparison, pairing: Pairing, faulty: Bools, difference: Floats) -> None:
        count = len(difference)
        self._causes += np.bincount(compared.cause, minlength=len(CAUSES))
        masks = {
            "wrong leaf": faulty & wrong_leaf(compared.place),
            "outside": faulty & compared.outside,
            "impossible": compared.faulty & compared.impossible & (not self._is_data),
            "identical": difference == 0,
            "not finite": np.isinf(difference),
        }
        if pairing.has_labels:
            masks["labels"] = compared.label_changed
        if self._cutoff is not None and len(pairing.main):
            one, other = (
                side.scores[:, pairing.main] >= self._cutoff
                for side in (compared.reference, compared.converted)
            )
            masks["flipped"] = (one != other).any(axis=1)
        self._counts.update({name: int(mask.sum()) for name, mask in masks.items()})
        self._counts.update(rows=count, traced=count * compared.traced)
        drawn = ~masks["identical"] & ~masks["not finite"]
        bar = np.clip(np.floor(np.log10(difference[drawn])), *_EXPONENTS).astype(int) - _EXPONENTS[0]
        for bars, chosen in zip(self._bars, (bar, bar[faulty[drawn]]), strict=True):
            bars += np.bincount(chosen, minlength=len(bars))

    def _sample(self, compared: Comparison, pairing: Pairing, failing: Bools) -> None:
        """Every row draws a lot and the lowest stay, which keeps the sample even over all batches."""
        sides = (side.scores[:, pairing.main] for side in (compared.reference, compared.converted))
        points = [self._rng.random(len(failing)), failing, *sides]
        # Ensembles that are checked alone may have other outputs than the one before.
        if self._points and self._points[-1].shape[1] == len(pairing.main):
            points = [np.concatenate(both) for both in zip(self._points, points, strict=True)]
        kept = np.argsort(points[0])[:_POINTS]
        self._points = [part[kept] for part in points]

    def _keep_worst(
        self, compared: Comparison, failing: Bools, difference: Floats, describe: Callable[[int], WorstRow]
    ) -> None:
        noted = compared.cause != code(Cause.SUM_ROUNDING)
        order = np.lexsort((-difference, ~noted, ~failing))
        for row in order[: self._kept]:
            rank = (bool(failing[row]), bool(noted[row]), float(difference[row]))
            if rank <= (
                self._rank(self._worst[-1]) if len(self._worst) == self._kept else (False, False, 0.0)
            ):
                break
            self._worst = sorted([*self._worst, describe(row)], key=self._rank, reverse=True)[: self._kept]
        for index in np.unique(compared.cause[noted]):
            cause, rows = CAUSES[index], order[compared.cause[order] == index]
            place = compared.place[rows]
            nodes = np.unique(np.where(place["split"] != NONE, place["split"], place["reference_leaf"]))
            self._places[cause].update((compared.ensemble, node) for node in nodes[nodes != NONE].tolist())
            # A value that a table can hold makes the better example.
            row = rows[compared.impossible[rows].argmin()]
            merit = (not compared.impossible[row], float(difference[row]))
            if merit > self._merits.get(cause, (False, -1.0)):
                self._examples[cause], self._merits[cause] = describe(row), merit

    def _histogram(self) -> DifferenceHistogram:
        used = np.flatnonzero(self._bars[0])
        shown = np.arange(used[0], used[-1] + 1) if len(used) else used
        exponents, (counts, faults) = shown + _EXPONENTS[0], self._bars[:, shown].tolist()
        return DifferenceHistogram(
            self._counts["identical"],
            tuple(exponents.tolist()),
            tuple(counts),
            tuple(faults),
            self._counts["not finite"],
        )

    def _scatter(self, worst: list[WorstRow]) -> Scatter:
        """Of one output column: the one that differs most."""
        if not self._main:
            return Scatter((), (), (), "")
        output = self._largest[2] if self._largest[2] in self._main else self._main[0]
        at, (_, failing, references, converteds) = self._main.index(output), self._points
        noted = [
            (row.reference, row.converted, self._fails(row.diagnosis.cause))
            for row in worst
            if row.diagnosis.cause is not Cause.SUM_ROUNDING and row.output == output
        ]
        sampled = np.column_stack([references[:, at], converteds[:, at], failing])
        points = np.concatenate([sampled, np.reshape(noted, (-1, 3))])
        reference, converted, fault = points[np.isfinite(points).all(axis=1)].T
        return Scatter(
            tuple(reference.tolist()), tuple(converted.tolist()), tuple((fault > 0).tolist()), output
        )


def _differences(reference: Floats, converted: Floats, narrow: bool) -> Floats:
    """0 where both are NaN or both overflow, and infinite where only one does."""
    if narrow:
        with np.errstate(over="ignore", invalid="ignore"):
            reference = np.where(np.abs(reference) > np.finfo(np.float32).max, reference * np.inf, reference)
    same = (reference == converted) | (np.isnan(reference) & np.isnan(converted))
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(same, 0, np.nan_to_num(np.abs(reference - converted), nan=np.inf, posinf=np.inf))
