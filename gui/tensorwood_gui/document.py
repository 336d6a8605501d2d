"""One open model, with its state, its work and its flows. It needs no window."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from tensorwood_gui.flows.asking import Asker
from tensorwood_gui.flows.comparing import Comparing
from tensorwood_gui.flows.converting import Converting
from tensorwood_gui.flows.opening import Opening
from tensorwood_gui.flows.queueing import Queueing
from tensorwood_gui.flows.saving import Saving
from tensorwood_gui.flows.shared import Shared
from tensorwood_gui.flows.state import DATA, OPEN, SAVE, DocumentState
from tensorwood_gui.inspect.explaining import Explaining
from tensorwood_gui.inspect.keeping import Keeper
from tensorwood_gui.inspect.marks import mark_of
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.jobs import Job
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.work import Work
from tensorwood_gui.workers import Workers

Select = Callable[[Inspection], object]

if TYPE_CHECKING:
    from tensorwood_gui.inspect.responding import Responding


class Document(DocumentState):
    """It takes `workers` over, and `close` ends them."""

    def __init__(self, shared: Shared, ask: Asker, workers: Workers) -> None:
        super().__init__(shared, ask, workers)
        self.saving = Saving(self)
        self.converting = Converting(self)
        self.queueing = Queueing(self, self.saving)
        self.opening = Opening(self, self.saving, self.converting, self.queueing)
        self.inspection = inspection = Inspection(self.jobs, self.scoring)
        self.explaining = Explaining(inspection, self.jobs)
        space = self.workspace
        space.model_changed.connect(lambda: inspection.set_model(space.model))
        space.rows_changed.connect(self._show_rows)
        space.conversion_changed.connect(self._show_conversion)
        self.keeper = Keeper(
            space, inspection, shared.settings, self.notices, lambda: self.jobs.running(DATA), self.resume
        )
        self.jobs.changed.connect(self.keeper.settle)
        # After `inspection`, so that the row is in place when a comparison starts over.
        self.comparing = Comparing(self, self.opening, self.saving)
        self._select: Select | None = None
        self.jobs.changed.connect(self._select_if_ready)
        inspection.changed.connect(
            lambda _: self._select and QTimer.singleShot(0, inspection, self._select_if_ready)
        )
        inspection.wants_page.connect(lambda: self.navigation.go(Page.INSPECT))
        self.jobs.failed.connect(self.notices.fail)
        shared.workspaces.append(space)

    @cached_property
    def responding(self) -> "Responding":
        """Made on first use, since it imports much of the core."""
        from tensorwood_gui.inspect.responding import Responding

        return Responding(self.inspection, self.explaining, self.jobs)

    @property
    def cancellable(self) -> list[Job]:
        """Oldest first. The queue's job is among them only while its page is in front."""
        queued = self.shared.queue_runner.jobs.shown if self.navigation.page is Page.QUEUE else []
        return [*queued, *(job for job in self.jobs.shown if not job.key.startswith(SAVE))]

    def cancel(self) -> None:
        """Cancel the newest job, which is the one that the status bar shows."""
        for job in self.cancellable[-1:]:
            if job not in self.jobs.shown:
                self.shared.queue_runner.cancel()
            if job.key == OPEN:
                self.opening.forget_waiting()
            self.jobs.cancel(job.key)
            self.notices.mention("Cancelled")

    def resume(self, work: Work, page: Page = Page.INSPECT) -> None:
        """Open a model with its table, its row, its edits and the choices of score."""
        self.keeper.expected = work
        self.opening.resume(work, page)

    def open_beside(
        self,
        model: Path,
        loading: LoadOptions,
        place: int,
        page: Page = Page.INSPECT,
        select: Select | None = None,
    ) -> None:
        """Show a row of this table under another model, in a window that has both or in a new one."""
        work, rows = self.keeper.work, self.workspace.rows
        if work is not None and rows is not None:
            beside = Work(model.absolute(), work.data, replace(loading, table=work.loading.table))
            self.navigation.wants_window.emit(
                replace(beside, row=mark_of(rows, place), choices=work.choices), page, select
            )

    def select_when_ready(self, select: Select | None) -> None:
        """Once the model and the table that are on their way have come, unless either does not."""
        self._select = select
        self._select_if_ready()

    def close(self) -> None:
        """End all work, unasked. `saving.finish` and `saving.before_losing` come first."""
        # Qt's connections may keep the document itself alive, so let go of what is large.
        self.workspace.set_model(None, self.workspace.loading)
        self.workers.close()
        self.jobs.close()
        self.shared.workspaces.remove(self.workspace)

    def _select_if_ready(self) -> None:
        waiting = self.jobs.running(OPEN) or self.jobs.running(DATA) or self.inspection.busy
        if (select := self._select) is not None and not waiting:
            self._select = None
            if self.workspace.rows is not None:
                select(self.inspection)

    def _show_rows(self) -> None:
        space = self.workspace
        if space.model is not None and space.rows is not None and space.rows.names:
            self.inspection.rename(space.model)
        self.inspection.set_rows(space.rows)

    def _show_conversion(self) -> None:
        made = self.workspace.converted
        self.inspection.set_conversion(
            made.conversion if made else None, made.checked.placement if made and made.checked else None
        )
