"""The reasons of the picked row, the columns' importance, and the column that the Explain views share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from tensorwood.base.progress import Progress, span
from tensorwood.model.model import Model
from tensorwood_gui.inspect.on_demand import OnDemand
from tensorwood_gui.inspect.selection import Change
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import Jobs, Work

if TYPE_CHECKING:
    from tensorwood.analysis.aspects import Aspect
    from tensorwood.analysis.behind import Behind
    from tensorwood.analysis.importance import Importance
    from tensorwood.analysis.reasons import Explainer
    from tensorwood.analysis.row_reasons import RowReasons
    from tensorwood.analysis.waterfall import Waterfall
    from tensorwood.data.match import Rows

_QUICK_NODES = 200_000
_QUICK_WALKS = 1_000_000
"""Rows times trees."""


class Subject:
    """A model and its table. Whichever job first needs their `Explainer` makes it."""

    def __init__(self, model: Model, rows: Rows | None) -> None:
        self.model, self.rows = model, rows
        self._explainer: Explainer | None = None

    def explainer(self, progress: Progress) -> Explainer:
        from tensorwood.analysis.reasons import Explainer

        if self._explainer is None:
            self._explainer = Explainer(self.model, self.rows.feeds if self.rows else None, progress)
        return self._explainer

    @property
    def is_quick(self) -> bool:
        """For one row."""
        forests = [each.forest for each in self.model.ensembles]
        to_count = 0 if self._explainer else sum(each.n_trees for each in forests if each.weight is None)
        walks = to_count * len(self.rows or ())
        return sum(each.n_nodes for each in forests) <= _QUICK_NODES and walks <= _QUICK_WALKS


class Explaining(QObject):
    column_changed = Signal()
    reason_changed = Signal()
    """Another reason or aspect is selected."""

    def __init__(self, inspection: Inspection, jobs: Jobs) -> None:
        super().__init__(inspection)
        self._inspection, self._scoring = inspection, inspection.scoring
        self.subject: Subject | None = None
        self.column = 0
        """The selected raw column."""
        self.reason = 0
        """The selected column of the reasons. Unless it lies past the raw ones, it is `column`."""
        self.aspect_place = 0
        self.about_row = True
        """The Explain tab is turned to the row, and not to the model as a whole."""
        self._chosen = self._every_row = False
        self.row: OnDemand[RowReasons] = OnDemand(jobs, "explain-row", self._plan_row)
        self.behind: OnDemand[Behind] = OnDemand(jobs, "explain-behind", self._plan_behind)
        self.importance: OnDemand[Importance] = OnDemand(jobs, "explain-importance", self._plan_importance)
        inspection.changed.connect(self._follow)
        self._scoring.changed.connect(lambda: self.row.reset(keep=self._scoring.score is not None))
        self.row.changed.connect(self._take_row)

    @property
    def waterfall(self) -> Waterfall | None:
        """Of the selected aspect, or else of the first that the row reaches."""
        falls = self.row.value.waterfalls if self.row.value else {}
        return falls.get(self.aspect_place) or next(iter(falls.values()), None)

    def aspects(self, explainer: Explainer) -> tuple[Aspect, ...]:
        from tensorwood.analysis.aspects import aspects

        score = self._scoring.score
        return aspects(explainer, score) if score else ()

    def aspect_of(self, explainer: Explainer, ensemble: int) -> Aspect | None:
        """One that an ensemble has a part in: the selected one, if it is."""
        every, feeds = self.aspects(explainer), explainer.parts[ensemble].to_outputs
        return next(
            (each for each in (*every[self.aspect_place :], *every) if feeds[:, list(each.outputs)].any()),
            None,
        )

    def select_column(self, column: int, *, by_user: bool = True) -> None:
        """Until the user has chosen one, a view may propose its most telling column."""
        if self.subject is None or (self._chosen and not by_user):
            return
        self._chosen |= by_user
        if column != self.reason:
            self.reason = column
            self.behind.reset(keep=True)
            self.reason_changed.emit()
        if column != self.column and column < len(self.subject.model.columns):
            self.column = column
            self.column_changed.emit()

    def select_aspect(self, place: int) -> None:
        self.aspect_place = place
        self.behind.reset()
        self.reason_changed.emit()

    def use_every_row(self) -> None:
        """For importance, in place of a sample. If that is cancelled, the next try is a sample again."""
        self._every_row = True
        self.importance.reset()

    def _follow(self, change: Change) -> None:
        model, rows, last = self._inspection.model, self._inspection.rows, self.subject
        if model is (last and last.model) and rows is (last and last.rows):
            if Change.ROW in change:
                self.row.reset(keep=True)
            return
        self.subject, self._every_row = Subject(model, rows) if model else None, False
        results = (self.row, self.behind, self.importance)
        for each in results:
            each.value = None
        if Change.MODEL in change:
            self.column = self.reason = self.aspect_place = 0
            self._chosen = False
        for each in results:
            each.reset()
        if Change.MODEL in change:
            self.column_changed.emit()

    def _take_row(self) -> None:
        if self.row.current and (waterfall := self.waterfall) is not None:
            self.select_column(int(waterfall.order[0]), by_user=False)
        self.behind.reset(keep=self.waterfall is not None)

    def _plan_row(self) -> tuple[str, Work[RowReasons]] | None:
        subject, score, picked = self.subject, self._scoring.score, self._inspection.picked
        if subject is None or score is None or picked is None:
            return None

        def work(progress: Progress) -> RowReasons:
            from tensorwood.analysis.row_reasons import row_reasons

            explainer = subject.explainer(span(progress, 0, 0.5))
            return row_reasons(explainer, score, picked, subject.rows, span(progress, 0.5, 1))

        return "" if subject.is_quick else "Explaining the row", work

    def _plan_behind(self) -> tuple[str, Work[Behind]] | None:
        from tensorwood.analysis.behind import behind

        row, waterfall, column = self.row.get(), self.waterfall, self.reason
        if row is None or waterfall is None or self.subject is None or not self.row.current:
            return None
        title = "" if self.subject.is_quick else "Finding the splits"
        return title, lambda progress: behind(row.explainer, waterfall.aspect, row.row, column, progress)

    def _plan_importance(self) -> tuple[str, Work[Importance]] | None:
        subject, every_row, self._every_row = self.subject, self._every_row, False
        if subject is None or not (rows := subject.rows):
            return None

        def work(progress: Progress) -> Importance:
            from tensorwood.analysis.importance import importance_of

            explainer = subject.explainer(span(progress, 0, 0.1))
            return importance_of(explainer, rows.feeds, span(progress, 0.1, 1), every_row=every_row)

        return "Ranking the columns", work
