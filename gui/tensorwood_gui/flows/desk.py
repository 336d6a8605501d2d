"""The state and the flows, put together: the whole program but for its widgets."""

from tensorwood_gui.flows.context import OPEN, QUEUE, SAVE, Context
from tensorwood_gui.flows.converting import Converting
from tensorwood_gui.flows.opening import Opening
from tensorwood_gui.flows.queueing import Queueing
from tensorwood_gui.flows.saving import Saving, Then
from tensorwood_gui.jobs import Job


class Desk:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.saving = Saving(context)
        self.converting = Converting(context)
        self.queueing = Queueing(context, self.saving)
        self.opening = Opening(context, self.saving, self.converting, self.queueing)
        self._quit: Then | None = None
        context.jobs.failed.connect(context.notices.fail)
        context.jobs.changed.connect(self._go_on_quitting)

    @property
    def cancellable(self) -> list[Job]:
        return [job for job in self.context.jobs.shown if not job.key.startswith(SAVE)]

    def cancel(self) -> None:
        """Cancel the newest job, which is the one that the status bar shows."""
        for job in self.cancellable[-1:]:
            if job.key == QUEUE:
                self.queueing.cancel()
            if job.key == OPEN:
                self.opening.forget_waiting()
            self.context.jobs.cancel(job.key)
            self.context.notices.mention("Cancelled")

    @property
    def would_lose_work(self) -> bool:
        return self.saving.busy or self.context.workspace.unsaved or bool(self.context.queue.unsaved)

    def before_quitting(self, then: Then) -> None:
        """Let any save finish, then ask about what is still unsaved."""
        self._quit = then
        self._go_on_quitting()

    def _go_on_quitting(self) -> None:
        if (then := self._quit) is not None and not self.saving.busy:
            self._quit = None
            self.saving.before_losing(lambda: self.queueing.before_losing(then))

    def close(self) -> None:
        self.context.jobs.close()
        self.context.queue.clear()
