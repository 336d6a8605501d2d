"""How the score responds to columns, what would change it, and the table's rows at each node."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtCore import QObject, Signal

from tensorwood.analysis.cases import Cases
from tensorwood.analysis.census import Census, census
from tensorwood.analysis.changes import MOST_COLUMNS, Changes, Suggestion, changes
from tensorwood.analysis.chart import Chart
from tensorwood.analysis.curves import Curve, affordable_rows, table_curve
from tensorwood.analysis.monotone import Monotonicity, Witness, monotonicities, monotonicity
from tensorwood.analysis.outcome import Fit, fit, obvious_outcome
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.responses import Questions, chart_of
from tensorwood.base.progress import Progress
from tensorwood.explanation.words import brief
from tensorwood.runtime.typed_rows import TypedRow, differences, with_edits
from tensorwood_gui.inspect.on_demand import OnDemand
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.jobs import Jobs, Work

if TYPE_CHECKING:
    from tensorwood.analysis.score import Score
    from tensorwood_gui.inspect.explaining import Explaining, Subject
    from tensorwood_gui.inspect.state import Inspection

T = TypeVar("T")
Plan = tuple[str, Work[T]] | None


@dataclass(frozen=True, eq=False)
class Proposal:
    """Suggestions, with the row that they start from."""

    changes: Changes
    place: int | None
    row: TypedRow

    def edited(self, suggestion: Suggestion | None) -> TypedRow:
        edits = suggestion.edits if suggestion else ()
        return with_edits(self.row, {each.column: (each.value, each.text) for each in edits})


class _Known:
    """What has been worked out about one subject. Whichever job first needs its `Responder` makes it."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self._lock = subject, threading.Lock()
        self._responder: Responder | None = None
        self.averages: dict[tuple[int, int], Curve] = {}
        self.trends: dict[tuple[int, int], Monotonicity] = {}
        """Both by the score's column and the raw column."""

    def responder(self, score: Score) -> Responder:
        with self._lock:
            if self._responder is None:
                rows = self.subject.rows
                self._responder = Responder(self.subject.model, score, rows.feeds if rows else None)
        return self._responder.following(score)


class Responding(QObject):
    wants_step = Signal(float)
    """The picked row's curve is to be shown, with the step that holds this value selected."""

    def __init__(self, inspection: Inspection, explaining: Explaining, jobs: Jobs) -> None:
        super().__init__()
        self._inspection, self._explaining, self._scoring = inspection, explaining, inspection.scoring
        self._known: _Known | None = None
        self._score: Score | None = None
        self._row: tuple[int | None, TypedRow] | None = None
        self._every_row = self._outcome_chosen = False
        self.locked: frozenset[int] = frozenset()
        self.together = MOST_COLUMNS
        self.few: int | None = None
        self.outcome: str | None = None
        self.proposal: OnDemand[Proposal] = OnDemand(jobs, "respond-changes", self._plan_proposal)
        self.own: OnDemand[Chart] = OnDemand(jobs, "respond-row", self._plan_own)
        self.average: OnDemand[Chart] = OnDemand(jobs, "respond-average", self._plan_average)
        self.trend: OnDemand[Monotonicity] = OnDemand(jobs, "respond-trend", self._plan_trend)
        self.trends: OnDemand[list[Monotonicity]] = OnDemand(jobs, "respond-trends", self._plan_trends)
        self.counts: OnDemand[Census] = OnDemand(jobs, "respond-counts", self._plan_counts)
        self.fit: OnDemand[Fit] = OnDemand(jobs, "respond-fit", self._plan_fit)
        inspection.changed.connect(self._follow)
        self._scoring.changed.connect(self._follow_score)
        explaining.column_changed.connect(lambda: _reset(self.own, self.average, self.trend))
        inspection.node_note = self._node_note
        self._follow(Change.MODEL)

    @property
    def responder(self) -> Responder:
        """For a view that has a result in hand, whose job has made it."""
        assert self._known is not None and self._score is not None
        return self._known.responder(self._score)

    @property
    def questions(self) -> Questions:
        """For the saved page."""
        return Questions(self.locked, self.together, (), self.few, self.outcome if self.fit.value else None)

    @property
    def applied(self) -> Suggestion | None:
        """The one of the proposal's that the picked row now has for its last edits."""
        proposal, picked = self.proposal.value, self._inspection.picked
        if proposal is None or picked is None or picked.place != proposal.place:
            return None
        every = (*proposal.changes.singles, *proposal.changes.combined)
        return next((each for each in every if not differences(picked.row, proposal.edited(each))), None)

    def apply(self, suggestion: Suggestion | None) -> None:
        """In place of the one before. None takes that back."""
        if (proposal := self.proposal.value) is not None and self.proposal.current:
            self._make(proposal.edited(suggestion))

    def set_limits(self, locked: frozenset[int], together: int) -> None:
        self.apply(None)
        self.locked, self.together = locked, together
        self.proposal.reset(keep=True)

    def set_outcome(self, name: str | None) -> None:
        self.outcome, self._outcome_chosen = name, True
        self.fit.reset()

    def use_every_row(self) -> None:
        """For the average, in place of a sample. If that is cancelled, the next try is the sample again."""
        self._every_row = True
        self.average.reset()

    def show_witness(self, column: int, witness: Witness) -> None:
        """Pick its row, with the other columns as it has them, and show the step."""
        if witness.place is not None:
            self._inspection.pick(witness.place)
        if picked := self._inspection.picked:
            own = picked.row.numbers[column], picked.row.texts.get(column)
            self._make(witness.rows.row(0).with_value(column, *own))
        self._explaining.select_column(column)
        self.wants_step.emit(float(witness.rows.numbers[1, column]))

    def plan(self, title: str, work: Callable[[Responder, Progress], T], *, quick: bool = False) -> Plan[T]:
        """With `quick`, it shows no progress where the model is small and has nothing but trees to run."""
        known, score = self._known, self._score
        if known is None or score is None:
            return None
        quiet = quick and known.subject.is_quick and known.subject.model.host is None
        return "" if quiet else title, lambda progress: work(known.responder(score), progress)

    def _node_note(self, ensemble: int, node: int) -> str:
        if (found := self.fit.value) is None or not found.node_rows[at := found.place(ensemble, node)]:
            return ""
        observed, predicted = (
            brief(float(each[at]), 4) for each in (found.node_observed, found.node_predicted)
        )
        return f"Of {found.column}: {observed} observed, and {predicted} predicted by the whole model."

    def _make(self, row: TypedRow) -> None:
        if (picked := self._inspection.picked) and (edits := differences(picked.row, row)):
            self._inspection.apply(edits)

    def _follow(self, change: Change) -> None:
        subject, picked = self._explaining.subject, self._inspection.picked
        last, self._row = self._row, (picked.place, picked.row) if picked else None
        if Change.MODEL in change:
            self.locked = frozenset()
        if subject is not (self._known and self._known.subject):
            self._known, self._score = _Known(subject) if subject else None, self._scoring.score
            if not (subject and subject.rows and self.outcome in subject.rows.extra):
                self.outcome, self._outcome_chosen = None, False
            _reset(self.proposal, self.own, self.average, self.trend, self.trends, self.counts, self.fit)
        elif picked and (last is None or last[0] != picked.place or differences(last[1], picked.row)):
            self.own.reset(keep=True)
            # Trying a suggestion, or taking it back, leaves the others on offer.
            proposal = self.proposal.value if self.proposal.current else None
            same = proposal and proposal.place == picked.place and not differences(proposal.row, picked.row)
            if same or (proposal and self.applied):
                self.proposal.changed.emit()
            else:
                self.proposal.reset(keep=True)

    def _follow_score(self) -> None:
        if self._known is None or self._known.subject.model is not self._inspection.model:
            return  # The score is the first to hear of a new model, and `_follow` comes next.
        last, self._score = self._score, self._scoring.score
        same = bool(last and self._score and last.column == self._score.column)
        if not same or (last and self._score and last.names != self._score.names):
            _reset(self.trend, self.trends, self.fit)
        _reset(self.proposal, self.own, self.average)
        self.counts.changed.emit()

    def _plan_proposal(self) -> Plan[Proposal]:
        picked, locked, together = self._inspection.picked, self.locked, self.together
        if picked is None or self._score is None or self._score.cutoff is None:
            return None

        def work(responder: Responder, progress: Progress) -> Proposal:
            found = changes(responder, Cases.typed(responder.model, picked.row), locked, together, progress)
            return Proposal(found, picked.place, picked.row)

        return self.plan("Finding what would change it", work)

    def _plan_own(self) -> Plan[Chart]:
        if (picked := self._inspection.picked) is None:
            return None
        column = self._explaining.column

        def work(responder: Responder, progress: Progress) -> Chart:
            return chart_of(responder, column, Cases.typed(responder.model, picked.row), None, progress)

        return self.plan("Finding the row's curve", work, quick=True)

    def _plan_average(self) -> Plan[Chart]:
        known, column, every_row = self._known, self._explaining.column, self._every_row
        if known is None or not known.subject.rows or self._score is None:
            return None
        key, self._every_row = (self._score.column, column), False

        def work(responder: Responder, progress: Progress) -> Chart:
            if every_row or key not in known.averages:
                most = None if every_row else affordable_rows(responder, column)
                known.averages[key] = table_curve(responder, column, progress, most)
            return chart_of(responder, column, None, known.averages[key])

        return self.plan("Averaging over the table", work, quick=key in known.averages and not every_row)

    def _plan_trend(self) -> Plan[Monotonicity]:
        if (known := self._known) is None or self._score is None:
            return None
        key = (self._score.column, column := self._explaining.column)

        def work(responder: Responder, progress: Progress) -> Monotonicity:
            if key not in known.trends:
                known.trends[key] = monotonicity(responder, column, progress=progress)
            return known.trends[key]

        return self.plan("Checking monotonicity", work, quick=key in known.trends)

    def _plan_trends(self) -> Plan[list[Monotonicity]]:
        if (known := self._known) is None:
            return None

        def work(responder: Responder, progress: Progress) -> list[Monotonicity]:
            found = monotonicities(responder, progress=progress)
            known.trends |= {(responder.score.column, each.column): each for each in found}
            return found

        return self.plan("Checking monotonicity", work)

    def _plan_counts(self) -> Plan[Census]:
        if (known := self._known) is None or not (rows := known.subject.rows):
            return None
        return "Finding rare leaves", lambda progress: census(known.subject.model, rows.feeds, (), progress)

    def _plan_fit(self) -> Plan[Fit]:
        known, score = self._known, self._score
        if known is None or score is None or not (rows := known.subject.rows):
            return None
        if not self._outcome_chosen:
            self.outcome = obvious_outcome(rows, score)
        if (name := self.outcome) is None:
            return None
        return "Comparing with the outcome", lambda progress: fit(
            known.subject.model, score, rows, name, progress
        )


def _reset(*results: OnDemand[Any]) -> None:
    """No view may find one of them stale while it hears of another."""
    for each in results:
        each.value = None
    for each in results:
        each.reset()
