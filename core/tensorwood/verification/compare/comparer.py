"""Judging a batch of rows: outputs against the bound, leaves tree by tree, and what excuses a difference."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import NONE, Forest
from tensorwood.model.model import Feeds
from tensorwood.verification.compare.bound import Arithmetic, Expectation, any_column, beyond, expect
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.guess import guess_places
from tensorwood.verification.compare.host import HostBound
from tensorwood.verification.compare.judged import Judged, code, no_places
from tensorwood.verification.compare.locate import locate, wrong_leaf
from tensorwood.verification.compare.outputs import Pairing, Results, row_count, some_rows
from tensorwood.verification.compare.reference import Outputs, Reference
from tensorwood.verification.compare.trace import Trace, Tracer
from tensorwood.verification.probes.edges import is_subnormal, rounded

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
        self._excuse(judged, feeds, trace)
        if trace and self.leaf_output and self._decisive:
            shown = outputs[self.leaf_output]
            wrong = (
                shown != trace.leaf_ids
                if shown.shape == trace.leaf_ids.shape
                else np.ones(len(judged.place), bool)
            )
            judged.blame(any_column(wrong), Cause.SURROUNDINGS)
        return judged

    @property
    def _decisive(self) -> bool:
        return bool(self.subject and self.subject.tracer and self.subject.tracer.decisive)

    def _excuse(self, judged: Judged, feeds: Feeds, trace: Trace | None) -> None:
        """Ask the reference again about faulty rows, as the converted graph is bound to see them."""
        at, rows = np.arange(len(judged.place)), judged.rows
        for cause in self.excuses:
            still = judged.faulty[at]
            if not still.any():
                return
            at, feeds, rows = at[still], some_rows(feeds, still), None if rows is None else rows[still]
            moved = np.zeros(len(at), bool)
            for values in filter(_is_real, [*feeds.values(), *([] if rows is None else [rows])]):
                moved |= any_column((_changed(cause, values) != values) & ~np.isnan(values))
            feeds = {name: _changed(cause, values) for name, values in feeds.items()}
            rows = None if rows is None else _changed(cause, rows)
            if len(tried := at[moved]):
                part, got = None if rows is None else rows[moved], judged.converted[tried]
                again = self._compare(some_rows(feeds, moved), part, None, got, trace and trace[tried])
                judged.place[tried[again.faulty]] = again.place[again.faulty]
                judged.place["cause"][tried[~again.faulty]] = code(cause)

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
        own_labels = expected is not None and expected.labels is not None and derived.any()
        if self.host and (outside[:, ~derived].any() or ((changed & ~ties).any() and not own_labels)):
            stretch, moves = self.host.stretch(feeds, self.pairing)
            bound[:, ~derived] += stretch[:, ~derived]
            outside, ties = beyond(wanted.scores, got.scores, bound, dtype), ties | moves
        differs = outside.any(axis=1) | (changed & ~ties)

        if not self._decisive:
            place[~differs] = no_places(1)
        index = subject.index if subject and rows is not None else None
        judged = Judged(
            wanted,
            got,
            bound,
            any_column(outside),
            ties,
            place,
            index,
            rows,
            trace is not None,
            np.zeros(count, bool),
        )
        if subject and rows is not None and expected:
            self._blame_reading(subject, rows, judged, expected, derived, trace)
            if not trace and len(lost := np.flatnonzero(differs & ~judged.faulty)):
                place[lost] = self._guess(subject.forest, rows[lost], got[lost], bound[lost])
            jumped = expected.jumps & beyond(wanted.scores, got.scores, 0.5, dtype).any(axis=1)
            judged.blame(jumped, Cause.TIE)
        judged.blame(differs, Cause.SURROUNDINGS if trace and self._decisive else Cause.UNKNOWN)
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
        return any_column(beyond(wanted.scores[:, columns], scores, bound, self.arithmetic.narrowest))

    def _blame_reading(
        self,
        subject: Subject,
        rows: Array,
        judged: Judged,
        expected: Expectation,
        derived: Bools,
        trace: Trace | None,
    ) -> None:
        """Where the graph follows our evaluator and the library does not, our reader is at fault."""
        at = np.flatnonzero(wrong_leaf(judged.place))
        if trace and len(at):
            own = reach(subject.forest, rows[at])[np.arange(len(at)), judged.place["tree"][at]]
            judged.place["cause"][at[own == judged.place["converted_leaf"][at]]] = code(Cause.READING)
        for columns in self.pairing.columns:
            if derived[columns].all():
                judged.blame(
                    judged.outside & self._misread(judged.reference, expected, columns), Cause.READING
                )
        if self.host is None and expected.labels is not None and self.pairing.has_labels:
            misread = any_column(judged.reference.labels != expected.labels.reshape(len(rows), -1))
            judged.blame(misread & judged.label_changed & ~judged.ties, Cause.READING)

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


def _is_real(values: Array) -> bool:
    return values.dtype.kind == "f" and values.ndim > 0


def _changed(cause: Cause, values: Array) -> Array:
    return _EXCUSES[cause](values) if _is_real(values) else values
