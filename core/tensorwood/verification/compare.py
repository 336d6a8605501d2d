"""Judging a batch of rows: outputs against the bound, leaves tree by tree, and what excuses a difference."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import NONE, Forest
from tensorwood.model.model import Feeds
from tensorwood.verification.bound import Arithmetic, Expectation, beyond, expect
from tensorwood.verification.edges import is_subnormal, rounded
from tensorwood.verification.guess import guess_places
from tensorwood.verification.host import HostBound
from tensorwood.verification.judged import Judged, code, no_places
from tensorwood.verification.locate import locate, wrong_leaf
from tensorwood.verification.outputs import Pairing, Results, row_count, some_rows
from tensorwood.verification.reference import Outputs, Reference
from tensorwood.verification.report import Cause
from tensorwood.verification.trace import Trace, Tracer

_MOSTLY = 0.9

_EXCUSES: dict[Cause, Callable[[Array], Array]] = {
    Cause.INPUT_ROUNDING: lambda values: rounded(values, np.float32),
    Cause.SUBNORMAL: lambda values: np.where(is_subnormal(values, np.float32), 0, values),
}
"""What the converted graph sees instead of a row. It is excused if it is right about that."""


@dataclass(frozen=True, eq=False)
class Subject:
    """The ensemble whose rows are known, so that its bound can be derived row by row."""

    index: int
    forest: Forest
    rows_of: Callable[[Feeds], Array | None]
    tracer: Tracer | None


@dataclass(eq=False)
class Comparer:
    reference: Reference
    converted: Callable[[Feeds, Trace | None], Outputs]
    pairing: Pairing
    arithmetic: Arithmetic
    subject: Subject | None
    excuses: tuple[Cause, ...]
    host: HostBound | None = None
    """None when the outputs are the ensemble's own."""
    leaf_output: str | None = None
    _own_scores: list[bool] | None = None

    def judge(self, feeds: Feeds, reached: Ints | None = None) -> Judged:
        """`reached` is our evaluator's, where it is known already."""
        subject = self.subject
        rows = subject.rows_of(feeds) if subject else None
        trace = subject.tracer.run(rows) if subject and subject.tracer and rows is not None else None
        outputs = self.converted(feeds, trace)
        got = self.pairing.converted(outputs, row_count(feeds))
        judged = self._compare(feeds, rows, reached, got, trace)
        if trace and self.leaf_output and subject and subject.tracer and subject.tracer.decisive:
            shown = outputs[self.leaf_output]
            alike = shown.shape == trace.leaf_ids.shape
            wrong = (shown != trace.leaf_ids).any(axis=1) if alike else np.ones(len(trace.leaf_ids), bool)
            judged.blame(wrong, Cause.SURROUNDINGS)

        for cause in self.excuses:
            if not judged.faulty.any():
                break
            seen = {name: _changed(cause, values) for name, values in feeds.items()}
            seen_rows = None if rows is None else _changed(cause, rows)
            pairs = [*zip(feeds.values(), seen.values(), strict=True), (rows, seen_rows)]
            at = np.flatnonzero(
                judged.faulty & np.any([_differs(*pair) for pair in pairs if pair[0] is not pair[1]], axis=0)
            )
            feeds, rows = seen, seen_rows
            if len(at):
                part = None if rows is None else rows[at]
                again = self._compare(some_rows(feeds, at), part, None, got[at], trace and trace[at])
                judged.place[at[again.faulty]] = again.place[again.faulty]
                judged.place["cause"][at[~again.faulty]] = code(cause)
        return judged

    def _compare(
        self, feeds: Feeds, rows: Array | None, own: Ints | None, got: Results, trace: Trace | None
    ) -> Judged:
        count, subject, dtype = row_count(feeds), self.subject, self.arithmetic.narrowest
        wanted = self.pairing.reference(self.reference.outputs(feeds), count)
        place, ties, expected = no_places(count), np.zeros(count, bool), None
        if subject and rows is not None:
            reached = self._reached(subject.forest, feeds, rows, own)
            expected = expect(subject.forest, rows, reached, self.arithmetic)
            ties = expected.label_ties.copy()
            if subject.tracer and trace:
                place = locate(
                    subject.forest, rows, reached, expected, subject.tracer, trace, self.arithmetic
                )

        bound, derived = self._bound(wanted, expected)
        outside = beyond(wanted.scores, got.scores, bound, dtype)
        changed = (wanted.labels != got.labels).any(axis=1)
        if self.host and (outside[:, ~derived].any() or ((changed & ~ties).any() and not derived.any())):
            stretch, moves = self.host.stretch(feeds, self.pairing)
            bound[:, ~derived] += stretch[:, ~derived]
            outside, ties = beyond(wanted.scores, got.scores, bound, dtype), ties | moves
        differs = outside.any(axis=1) | (changed & ~ties)

        if subject and subject.tracer and not subject.tracer.decisive:
            place[~differs] = no_places(1)
        index = subject.index if subject and rows is not None else None
        judged = Judged(wanted, got, bound, outside.any(axis=1), ties, place, index, rows, trace is not None)
        if subject and rows is not None and expected:
            self._blame_reading(subject, rows, judged, expected, derived, trace)
            if not trace and len(lost := np.flatnonzero(differs & ~judged.faulty)):
                place[lost] = self._guess(subject.forest, rows[lost], got[lost], bound[lost])
            jumped = expected.jumps & beyond(wanted.scores, got.scores, 0.5, dtype).any(axis=1)
            judged.blame(jumped, Cause.TIE)
        sure = trace and subject and subject.tracer and subject.tracer.decisive
        judged.blame(differs, Cause.SURROUNDINGS if sure else Cause.UNKNOWN)
        judged.blame(changed, Cause.TIE)
        return judged

    def _reached(self, forest: Forest, feeds: Feeds, rows: Array, own: Ints | None) -> Ints:
        """By the library wherever it says, else by our evaluator."""
        told = self.reference.reached(feeds)
        if told is None:
            return reach(forest, rows) if own is None else own
        untold = (told == NONE).any(axis=1)
        told[untold] = reach(forest, rows[untold])
        return told

    def _bound(self, wanted: Results, expected: Expectation | None) -> tuple[Floats, Bools]:
        """[rows, columns], and [columns] whether each is one of the ensemble's own scores."""
        bound = self.host.rounding(wanted.scores) if self.host else np.zeros(wanted.scores.shape)
        derived = np.zeros(len(self.pairing.names), bool)
        if expected is None:
            return bound, derived
        if self._own_scores is None:
            self._own_scores = [
                self.host is None or (~self._misread(wanted, expected, columns)).mean() > _MOSTLY
                for columns in self.pairing.columns
            ]
        for columns, is_own in zip(self.pairing.columns, self._own_scores, strict=True):
            if is_own:
                bound[:, columns], derived[columns] = expected.score_bound[:, -len(columns) :], True
        return bound, derived

    def _misread(self, wanted: Results, expected: Expectation, columns: Ints) -> Bools:
        """[rows] whether these columns of the reference are other than our evaluator's scores."""
        if len(columns) not in (1, expected.scores.shape[1]):
            return np.ones(len(wanted.scores), bool)
        scores, bound = expected.scores[:, -len(columns) :], expected.score_bound[:, -len(columns) :]
        misread: Bools = beyond(wanted.scores[:, columns], scores, bound, self.arithmetic.narrowest).any(
            axis=1
        )
        return misread

    def _blame_reading(
        self,
        subject: Subject,
        rows: Array,
        judged: Judged,
        expected: Expectation,
        derived: Bools,
        trace: Trace | None,
    ) -> None:
        """Where the converted graph follows our evaluator and the library does not, the reader is at fault."""
        at = np.flatnonzero(wrong_leaf(judged.place))
        if trace and len(at):
            own = reach(subject.forest, rows[at])[np.arange(len(at)), judged.place["tree"][at]]
            judged.place["cause"][at[own == judged.place["converted_leaf"][at]]] = code(Cause.READING)
        for columns in self.pairing.columns:
            if derived[columns].all():
                judged.blame(
                    judged.outside & self._misread(judged.reference, expected, columns), Cause.READING
                )

    def _guess(self, forest: Forest, rows: Array, got: Results, bound: Floats) -> Array:
        own = [
            columns
            for columns, is_own in zip(self.pairing.columns, self._own_scores or [], strict=True)
            if is_own
        ]
        if not own:
            return no_places(len(rows))
        return guess_places(
            forest, rows, got.scores[:, own[-1]], bound[:, own[-1]], self.arithmetic.narrowest
        )


def _changed(cause: Cause, values: Array) -> Array:
    return _EXCUSES[cause](values) if values.dtype.kind == "f" and values.ndim else values


def _differs(before: Array, after: Array) -> Bools:
    changed: Bools = ((before != after) & ~np.isnan(before)).reshape(len(before), -1).any(axis=1)
    return changed
