"""Judging a batch of rows: outputs against the bound, leaves tree by tree, and what excuses a difference."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.decimals import as_written
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import NONE, Forest
from tensorwood.model.model import Ensemble
from tensorwood.verification.compare.batch import Batch, is_real
from tensorwood.verification.compare.bound import Arithmetic, Expectation, any_column, beyond, expect
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.comparison import Comparison, code, no_places
from tensorwood.verification.compare.guess import guess_places
from tensorwood.verification.compare.host_bound import HostBound
from tensorwood.verification.compare.locate import given_otherwise, locate, wrong_leaf
from tensorwood.verification.compare.pairing import Outputs, Pairing, Results
from tensorwood.verification.compare.reference import Reference
from tensorwood.verification.compare.trace import Trace, Tracer
from tensorwood.verification.probes.floats import is_subnormal, rounded
from tensorwood.verification.probes.space import ValueSpace

_MOSTLY = 0.9

_EXCUSES: dict[Cause, Callable[[Array], Array]] = {
    Cause.INPUT_ROUNDING: lambda values: rounded(values, np.float32),
    Cause.SUBNORMAL: lambda values: np.where(is_subnormal(values, np.float32), 0, values),
}
"""What the converted graph sees instead of a row. It is excused if it is right about that."""


@dataclass(frozen=True, eq=False)
class FollowedEnsemble:
    """The ensemble that a batch's `rows` belong to, so that its bound can be derived row by row."""

    index: int
    ensemble: Ensemble
    space: ValueSpace
    tracer: Tracer | None
    recoded: dict[int, Cause]
    """By stored feature: why the converted trees get another value, where the file's names are the reason."""


@dataclass(eq=False)
class Comparer:
    """Inside the trees it works on the stored forest, which is the one that the converted graph encodes."""

    reference: Reference
    converted: Callable[[Batch], Outputs] | None
    """None to take the outputs of the followed ensemble alone."""
    pairing: Pairing
    arithmetic: Arithmetic
    followed: FollowedEnsemble | None
    excuses: tuple[Cause, ...]
    host: HostBound | None = None
    """None when the outputs are the ensemble's own."""
    leaf_output: str | None = None
    reads_decimals: bool = False
    """As in `Model`."""
    _own_scores: list[bool] | None = None

    def compare(self, batch: Batch) -> Comparison:
        """The reference goes first, so that rows which the model rejects never count against the graph."""
        wanted = self.reference.outputs(batch)
        outputs = self.converted(batch) if self.converted else {}
        trace = self._tracer.run(batch) if self._tracer and batch.rows is not None else None
        outputs = outputs if self.converted or trace is None else trace.outputs
        compared = self._judge(batch, wanted, self.pairing.converted(outputs, len(batch)), trace)
        self._excuse(compared, batch, trace)
        if trace and self.leaf_output and self._decisive:
            shown = outputs[self.leaf_output]
            wrong = (
                shown != trace.leaf_ids if shown.shape == trace.leaf_ids.shape else np.ones(len(batch), bool)
            )
            compared.blame(any_column(wrong), Cause.SURROUNDINGS)
        if self.followed and batch.rows is not None and compared.faulty.any():
            compared.impossible[:] = _impossible(self.followed, batch.rows, compared.place)
        return compared

    @property
    def _tracer(self) -> Tracer | None:
        return self.followed.tracer if self.followed else None

    @property
    def _decisive(self) -> bool:
        return bool(self._tracer and self._tracer.decisive)

    def _excuse(self, compared: Comparison, batch: Batch, trace: Trace | None) -> None:
        """Ask the reference again about faulty rows, as the converted graph is bound to see them."""
        at = np.arange(len(batch))
        for cause in self.excuses:
            if not (still := compared.faulty[at]).any():
                return
            at, batch = at[still], batch[still]
            change = as_written if self.reads_decimals and cause is Cause.INPUT_ROUNDING else _EXCUSES[cause]
            moved = np.zeros(len(at), bool)
            for values in filter(
                is_real, [*batch.feeds.values(), *([] if batch.rows is None else [batch.rows])]
            ):
                moved |= any_column((change(values) != values) & ~np.isnan(values))
            batch = batch.altered(change)
            if len(tried := at[moved]):
                wanted = self.reference.outputs(batch[moved])
                again = self._judge(batch[moved], wanted, compared.converted[tried], trace and trace[tried])
                compared.place[tried[again.faulty]] = again.place[again.faulty]
                compared.place["cause"][tried[~again.faulty]] = code(cause)

    def _judge(self, batch: Batch, outputs: Outputs, got: Results, trace: Trace | None) -> Comparison:
        count, dtype = len(batch), self.arithmetic.narrowest
        wanted, followed = (
            self.pairing.reference(outputs, count),
            None if batch.rows is None else self.followed,
        )
        place, ties, expected = no_places(count), np.zeros(count, bool), None
        if followed:
            forest, rows = followed.ensemble.stored, batch.stored(followed.ensemble)
            reached = self._reached(forest, rows, batch)
            expected = expect(forest, rows, reached, self.arithmetic)
            ties = expected.label_ties.copy()
            if followed.tracer and trace:
                place = locate(forest, rows, reached, expected, followed.tracer, trace, self.arithmetic)
                at = given_otherwise(forest, rows, trace.seen, place)
                features = forest.feature[place["split"][at]].tolist()
                place["cause"][at] = [
                    code(followed.recoded.get(each, Cause.PREPROCESSING)) for each in features
                ]

        bound, derived = self._bound(wanted, expected)
        outside = beyond(wanted.scores, got.scores, bound, dtype)
        changed = (wanted.labels != got.labels).any(axis=1)
        own_labels = expected is not None and expected.labels is not None and derived.any()
        if self.host and (outside[:, ~derived].any() or ((changed & ~ties).any() and not own_labels)):
            stretch, moves = self.host.stretch(batch.feeds, self.pairing)
            bound[:, ~derived] += stretch[:, ~derived]
            outside, ties = beyond(wanted.scores, got.scores, bound, dtype), ties | moves
        differs = outside.any(axis=1) | (changed & ~ties)

        if not self._decisive:
            place[~differs] = no_places(1)
        index, impossible = followed.index if followed else None, np.zeros(count, bool)
        compared = Comparison(
            wanted,
            got,
            bound,
            any_column(outside),
            ties,
            place,
            index,
            batch.rows,
            trace is not None,
            impossible,
        )
        if followed and expected:
            self._blame_reading(forest, rows, compared, expected, derived)
            if not trace and len(lost := np.flatnonzero(differs & ~compared.faulty)):
                place[lost] = self._guess(forest, rows[lost], got[lost], bound[lost])
            jumped = expected.jumps & beyond(wanted.scores, got.scores, 0.5, dtype).any(axis=1)
            compared.blame(jumped, Cause.TIE)
        compared.blame(differs, Cause.SURROUNDINGS if trace and self._decisive else Cause.UNKNOWN)
        compared.blame(changed, Cause.TIE)
        return compared

    def _reached(self, forest: Forest, rows: Array, batch: Batch) -> Ints:
        """By the library wherever it says, else by our evaluator."""
        told = self.reference.reached(batch)
        if told is None:
            return reach(forest, rows) if batch.reached is None else batch.reached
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
        forest: Forest,
        rows: Array,
        compared: Comparison,
        expected: Expectation,
        derived: Bools,
    ) -> None:
        """Where the graph follows our evaluator and the library does not, our reader is at fault."""
        at = np.flatnonzero(wrong_leaf(compared.place))
        if len(at):
            own = reach(forest, rows[at])[np.arange(len(at)), compared.place["tree"][at]]
            compared.place["cause"][at[own == compared.place["converted_leaf"][at]]] = code(Cause.READING)
        for columns in self.pairing.columns:
            if derived[columns].all():
                misread = self._misread(compared.reference, expected, columns)
                compared.blame(misread & compared.outside, Cause.READING)
                # The graph follows the library here, so it is our idea of the preprocessing that is off.
                agrees = misread & ~compared.outside & (compared.cause == code(Cause.PREPROCESSING))
                compared.cause[agrees] = code(Cause.READING)
        if self.host is None and expected.labels is not None and self.pairing.has_labels:
            misread = any_column(compared.reference.labels != expected.labels.reshape(len(rows), -1))
            compared.blame(misread & compared.label_changed & ~compared.ties, Cause.READING)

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


def _impossible(followed: FollowedEnsemble, rows: Array, place: Array) -> Bools:
    """[rows] by the value at the split where the two part or, with no such split, by the whole row."""
    forest = followed.ensemble.forest
    valid = followed.space.is_valid(np.arange(forest.n_features), rows[:, : forest.n_features])
    at_split = valid[np.arange(len(rows)), forest.feature[place["split"]]]
    impossible: Bools = ~np.where(place["split"] != NONE, at_split, valid.all(axis=1))
    return impossible
