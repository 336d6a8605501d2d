"""Saving, and asking before unsaved work is lost."""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from tensorwood.base.files import refuse_overwrite
from tensorwood.base.progress import Progress
from tensorwood.data.export import save_table
from tensorwood.model.arrays import Array
from tensorwood.verification.report.record import Report
from tensorwood_gui.flows.asking import Field, Form
from tensorwood_gui.flows.state import SAVE, VERIFY, DocumentState
from tensorwood_gui.jobs import WRITING
from tensorwood_gui.state.notices import Offer
from tensorwood_gui.state.queue import SUFFIX
from tensorwood_gui.state.workspace import Converted

Then = Callable[[], object]


def nothing() -> None:
    pass


class Saving:
    def __init__(self, state: DocumentState) -> None:
        self._state = state
        self._numbers = itertools.count()
        self._waiting: Then | None = None
        self._notes = "", "", False
        """What was last put on a report, since HTML and JSON are often saved in turn."""
        state.workspace.model_changed.connect(self._forget_comment)
        state.jobs.changed.connect(self._go_on)

    @property
    def busy(self) -> bool:
        return any(job.key.startswith(WRITING) for job in self._state.jobs.shown)

    def finish(self, then: Then) -> None:
        """Go on to `then` once no save is under way."""
        self._waiting = then
        self._go_on()

    def conversion(self, then: Then = nothing) -> None:
        """Save the conversion, after a warning unless it has passed its check."""
        converted = self._state.workspace.converted
        if converted is None:
            return
        anyway = Offer("Save anyway…", partial(self._choose_place, converted, converted.failure, then))
        if converted.failure:
            now = converted.checked is not None and not converted.checked.report.equivalent
            headline = f"This conversion failed {'its' if now else 'an earlier'} check. Save it anyway?"
            self._state.ask.question(headline, converted.failure, anyway)
        elif converted.checked is None:
            why = (
                "The check is still running"
                if self._state.jobs.running(VERIFY)
                else "The check did not finish"
            )
            detail = f"{why}, so nothing yet shows that it predicts what the original does."
            self._state.ask.question("This conversion has not been checked. Save it anyway?", detail, anyway)
        else:
            anyway.take()

    def before_losing(self, then: Then) -> None:
        """Go on to `then` unless that would lose a conversion that the user wants."""
        if not self._state.workspace.unsaved:
            then()
            return
        self._state.ask.question(
            f"Save the conversion of {self._state.workspace.name}?",
            "It has not been saved, and will be lost otherwise.",
            Offer("Save…", lambda: self.conversion(then)),
            Offer("Discard", then),
            safe_first=True,
        )

    def report(self, report: Report, suffix: str) -> None:
        def noted(prepared_by: str, comment: str, redact: bool = False) -> None:
            self._notes = prepared_by, comment, redact
            final = report.annotated(prepared_by=prepared_by, comment=comment)
            name = f"{Path(report.source.path).stem or 'model'}.report.{suffix}"
            write = final.redacted().save if redact else final.save
            self._save_as("Save the report", f"{suffix.upper()} (*.{suffix})", name, write)

        prepared_by, comment, redact = self._notes
        fields = {
            "prepared_by": Field("Prepared by", report.prepared_by or prepared_by),
            "comment": Field("Comment", report.comment or comment),
        }
        if report.data is not None and not report.is_redacted:
            hint = "Nothing from your rows is then quoted. The counts and the generated rows stay."
            fields["redact"] = Field("Leave out ids and values", redact, hint)
        self._state.ask.form(Form("Save the report", "All of this is optional.", fields, "Save…"), noted)

    def table(self, name: str, columns: Mapping[str, Array]) -> None:
        write = partial(save_table, table=columns, for_excel=True)
        self._save_as("Export the table", "Tables (*.csv *.parquet)", name, write)

    def long(self, title: str, kinds: str, name: str, write: Callable[[Path, Progress], object]) -> None:
        """For a file that takes work to make. Unlike a plain save, it shows progress and can be cancelled."""

        def chosen(path: Path) -> None:
            self._state.notices.clear()
            self._start(WRITING, path, write, nothing)

        self._state.ask.save_as(title, kinds, name, chosen)

    def write(self, path: Path, write: Callable[[Path], object], then: Then = nothing) -> None:
        self._start(SAVE, path, lambda to, _: write(to), then)

    def _start(self, kind: str, path: Path, write: Callable[[Path, Progress], object], then: Then) -> None:
        sources = self._state.shared.sources

        def work(progress: Progress) -> None:
            refuse_overwrite(path, sources)
            write(path, progress)

        def done(_: None) -> None:
            self._state.notices.mention(f"Saved {path}")
            then()

        key, failed = f"{kind}-{next(self._numbers)}", self._state.failing(f"{path.name} was not saved")
        self._state.jobs.start(key, f"Saving {path.name}", work, done, failed)

    def _forget_comment(self) -> None:
        self._notes = self._notes[0], "", self._notes[2]

    def _go_on(self) -> None:
        if (then := self._waiting) is not None and not self.busy:
            self._waiting = None
            then()

    def _save_as(
        self, title: str, kinds: str, name: str, write: Callable[[Path], object], then: Then = nothing
    ) -> None:
        def chosen(path: Path) -> None:
            self._state.notices.clear()
            self.write(path, write, then)

        self._state.ask.save_as(title, kinds, name, chosen)

    def _choose_place(self, converted: Converted, known: str, then: Then) -> None:
        """`known` is the failure that the user was told of. A check may end while a dialog is open."""

        def chosen(path: Path) -> None:
            def saved() -> None:
                self._state.workspace.set_saved(converted, path)
                then()

            def write() -> None:
                self._state.notices.clear()
                self.write(path, lambda to: self._state.workers.call(converted.conversion.save, to), saved)

            if converted.failure == known:
                write()
            else:
                headline = "The check has just finished, and failed. Save the conversion anyway?"
                self._state.ask.question(headline, converted.failure, Offer("Save anyway", write))

        name = Path(self._state.workspace.name).stem + SUFFIX
        self._state.ask.save_as("Save the converted model", "ONNX (*.onnx)", name, chosen)
