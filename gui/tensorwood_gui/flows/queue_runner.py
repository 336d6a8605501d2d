"""Convert the queue's models, one after another. One that fails does not stop the rest."""

from tensorwood.base.errors import DeviceError
from tensorwood.base.progress import Progress, span
from tensorwood.runtime.devices import choose
from tensorwood_gui import tasks
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.notices import explain
from tensorwood_gui.state.queue import Queue, QueuedModel, Stage
from tensorwood_gui.workers import Workers

_JOB = "queue"


class QueueRunner:
    """It has jobs and a child process of its own, so it outlives the document that filled the queue."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self.jobs = Jobs()
        self._workers = Workers(warm=False)

    def cancel(self) -> None:
        self.jobs.cancel(_JOB)
        self._queue.move(self._queue.at(Stage.WAITING, Stage.RUNNING), Stage.CANCELLED)

    def resume(self) -> None:
        self._again(self._queue.at(Stage.CANCELLED))

    def use_cpu(self) -> None:
        for entry in (failed := self._queue.at(Stage.DEVICE_FAILED)):
            entry.device = "cpu"
        self._again(failed)

    def clear(self) -> None:
        self.jobs.cancel(_JOB)
        self._queue.clear()

    def close(self) -> None:
        self.jobs.close()
        self._workers.close()
        self._queue.clear()

    def _again(self, entries: list[QueuedModel]) -> None:
        self._queue.move(entries, Stage.WAITING)
        self.go_on()

    def go_on(self) -> None:
        """Start on the first model that waits, unless one is being converted."""
        waiting = self._queue.at(Stage.WAITING)
        if not waiting or self.jobs.running(_JOB):
            return
        entry, total = waiting[0], len(self._queue.entries)
        finished = total - len(waiting)

        def work(progress: Progress) -> tasks.Outcome:
            part = span(progress, finished / total, (finished + 1) / total)
            arguments = (entry.path, entry.draft, entry.loading, entry.options, choose(entry.device))
            return self._workers.call(tasks.convert_file, *arguments, progress=part)

        def done(outcome: tasks.Outcome) -> None:
            entry.outcome = outcome
            stage = Stage.EQUIVALENT if outcome.equivalent else Stage.DIFFERS
            self._queue.move([entry], stage, "\n".join((outcome.verdict, *outcome.warnings)))
            self.go_on()

        def failed(error: Exception) -> None:
            if isinstance(error, tasks.NoTrees):
                self._queue.move([entry], Stage.NO_TREES, "There is nothing to convert. Use it as it is.")
            else:
                gpu = isinstance(error, DeviceError) and entry.device != "cpu"
                self._queue.move([entry], Stage.DEVICE_FAILED if gpu else Stage.REFUSED, explain(error))
            self.go_on()

        self._queue.move([entry], Stage.RUNNING)
        self.jobs.start(_JOB, f"Model {finished + 1:,} of {total:,}", work, done, failed)
