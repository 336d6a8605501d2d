"""Convert many models, one after another. One that fails does not stop the rest."""

from pathlib import Path

from tensorwood.base.errors import ConsentError, DeviceError
from tensorwood.base.progress import Progress, span
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import choose
from tensorwood_gui import tasks
from tensorwood_gui.flows.asking import ask_consent, listed
from tensorwood_gui.flows.context import QUEUE, Context
from tensorwood_gui.flows.saving import Saving, Then, nothing
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Offer, explain
from tensorwood_gui.state.queue import QueuedModel, Stage


class Queueing:
    def __init__(self, context: Context, saving: Saving) -> None:
        self._c = context
        self._queue = context.queue
        self._saving = saving

    def add(self, paths: list[Path]) -> None:
        self._queue.add(paths, self._c.workspace.options, self._c.workspace.device)
        self._c.navigation.go(Page.QUEUE)
        self._next()

    def cancel(self) -> None:
        self._c.jobs.cancel(QUEUE)
        self._queue.move(self._queue.at(Stage.WAITING, Stage.RUNNING), Stage.CANCELLED)

    def resume(self) -> None:
        self._again(self._queue.at(Stage.CANCELLED))

    def use_cpu(self) -> None:
        for entry in (failed := self._queue.at(Stage.DEVICE_FAILED)):
            entry.device = "cpu"
        self._again(failed)

    def trust_pickles(self) -> None:
        pickles = self._queue.at(Stage.PICKLE)

        def agreed() -> None:
            for entry in pickles:
                entry.trusted = True
            self._again(pickles)

        ask_consent(self._c.ask, [entry.path for entry in pickles], agreed)

    def save(self, then: Then = nothing) -> None:
        """Save those that passed their check. The others can be opened and saved one by one."""
        self._c.ask.folder("Save the verified conversions in", lambda folder: self._save_in(folder, then))

    def before_losing(self, then: Then) -> None:
        if not (unsaved := self._queue.unsaved):
            then()
            return
        self._c.ask.question(
            f"Save {counted(len(unsaved), 'conversion')} from the queue?",
            "Whatever is not saved will be lost.",
            Offer("Save…", lambda: self.save(then)),
            Offer("Discard", then),
            safe_first=True,
        )

    def close(self) -> None:
        def clear() -> None:
            self._c.jobs.cancel(QUEUE)
            self._queue.clear()

        self.before_losing(clear)

    def _again(self, entries: list[QueuedModel]) -> None:
        self._queue.move(entries, Stage.WAITING)
        self._next()

    def _next(self) -> None:
        waiting = self._queue.at(Stage.WAITING)
        if not waiting or self._c.jobs.running(QUEUE):
            return
        entry, total = waiting[0], len(self._queue.entries)
        finished = total - len(waiting)

        def work(progress: Progress) -> tasks.Outcome:
            part = span(progress, finished / total, (finished + 1) / total)
            arguments = (entry.path, entry.draft, entry.options, choose(entry.device), entry.trusted)
            return self._c.workers.call(tasks.convert_file, *arguments, progress=part)

        def done(outcome: tasks.Outcome) -> None:
            entry.outcome = outcome
            stage = Stage.EQUIVALENT if outcome.equivalent else Stage.DIFFERS
            self._queue.move([entry], stage, " ".join((outcome.verdict, *outcome.warnings)))
            self._next()

        def failed(error: Exception) -> None:
            if isinstance(error, ConsentError):
                self._queue.move([entry], Stage.PICKLE, "A pickle can run code, so it was not opened.")
            elif isinstance(error, tasks.NoTrees):
                self._queue.move([entry], Stage.NO_TREES, "There is nothing to convert. Use it as it is.")
            else:
                gpu = isinstance(error, DeviceError) and entry.device != "cpu"
                self._queue.move([entry], Stage.DEVICE_FAILED if gpu else Stage.REFUSED, explain(error))
            self._next()

        self._queue.move([entry], Stage.RUNNING)
        self._c.jobs.start(QUEUE, f"Model {finished + 1:,} of {total:,}", work, done, failed)

    def _save_in(self, folder: Path, then: Then) -> None:
        names = self._queue.names()
        places = [(entry, folder / names[entry]) for entry in self._queue.at(Stage.EQUIVALENT)]
        places = [(entry, path) for entry, path in places if entry.saved_as != path or not path.exists()]
        total = len(places)

        def save_next() -> None:
            if not places:
                self._c.notices.mention(f"Saved {counted(total, 'file')} in {folder}")
                then()
                return
            entry, path = places.pop(0)

            def saved() -> None:
                entry.saved_as = path
                self._queue.changed.emit()
                save_next()

            self._saving.write(
                path, lambda to: self._c.workers.call(tasks.keep_draft, entry.draft, to), saved
            )

        self._c.notices.clear()
        if existing := [path.name for _, path in places if path.exists()]:
            headline = f"Replace {counted(len(existing), 'file')} in {folder.name}?"
            self._c.ask.question(headline, listed(existing), Offer("Replace", save_next))
        else:
            save_next()
