"""What a document does with the queue: fill it, answer for it, and save its conversions."""

from pathlib import Path

from tensorwood.model.phrases import counted, listed
from tensorwood_gui import tasks
from tensorwood_gui.flows.saving import Saving, Then, nothing
from tensorwood_gui.flows.state import DocumentState
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Offer
from tensorwood_gui.state.queue import Stage


class Queueing:
    def __init__(self, state: DocumentState, saving: Saving) -> None:
        self._state = state
        self._queue, self._runner = state.shared.queue, state.shared.queue_runner
        self._saving = saving

    def add(self, paths: list[Path]) -> None:
        space = self._state.workspace
        self._queue.add(paths, space.loading.for_another_model(), space.options, space.device)
        self._state.navigation.go(Page.QUEUE)
        self._runner.go_on()

    def save(self, then: Then = nothing) -> None:
        """Save those that passed their check. The others can be opened and saved one by one."""
        self._state.ask.folder("Save the verified conversions in", lambda folder: self._save_in(folder, then))

    def before_losing(self, then: Then) -> None:
        if not (unsaved := self._queue.unsaved):
            then()
            return
        self._state.ask.question(
            f"Save {counted(len(unsaved), 'conversion')} from the queue?",
            "Whatever is not saved will be lost.",
            Offer("Save…", lambda: self.save(then)),
            Offer("Discard", then),
            safe_first=True,
        )

    def close(self) -> None:
        self.before_losing(self._runner.clear)

    def _save_in(self, folder: Path, then: Then) -> None:
        names = self._queue.names()
        places = [(entry, folder / names[entry]) for entry in self._queue.at(Stage.EQUIVALENT)]
        places = [(entry, path) for entry, path in places if entry.saved_as != path or not path.exists()]
        total = len(places)

        def save_next() -> None:
            if not places:
                self._state.notices.mention(f"Saved {counted(total, 'file')} in {folder}")
                then()
                return
            entry, path = places.pop(0)

            def saved() -> None:
                entry.saved_as = path
                self._queue.changed.emit()
                save_next()

            self._saving.write(
                path, lambda to: self._state.workers.call(tasks.keep_draft, entry.draft, to), saved
            )

        self._state.notices.clear()
        if existing := [path.name for _, path in places if path.exists()]:
            headline = f"Replace {counted(len(existing), 'file')} in {folder.name}?"
            self._state.ask.question(headline, listed(existing, joint="\n"), Offer("Replace", save_next))
        else:
            save_next()
