"""Setting another model against the open one, on the open table. The work waits until its tab is in front."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from tensorwood.analysis.score import Score, score_of
from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.files import files_named
from tensorwood.base.progress import Progress
from tensorwood.comparison.classes import UnmatchedClasses, following
from tensorwood.comparison.compare import compare_inputs, compare_rows
from tensorwood.comparison.export import export_rows
from tensorwood.comparison.result import ModelComparison
from tensorwood.data.match import Rows
from tensorwood.formats.load import load
from tensorwood.model.model import Model
from tensorwood.model.phrases import quoted
from tensorwood_gui import tasks
from tensorwood_gui.flows.asking import Field, Form
from tensorwood_gui.flows.data_options import ask_data_options
from tensorwood_gui.flows.opening import MODEL_KINDS, Opening
from tensorwood_gui.flows.saving import Saving
from tensorwood_gui.flows.state import DATA, DocumentState
from tensorwood_gui.jobs import Work
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Notice, Offer, Tone, explain

T = TypeVar("T")

OPEN_OTHER, COMPARE = "compare-open", "compare"


class Comparing(QObject):
    changed = Signal()
    cutoff_moved = Signal()
    """In place of `changed`, when `found` differs in nothing else."""

    def __init__(self, state: DocumentState, opening: Opening, saving: Saving) -> None:
        super().__init__()
        self._state, self._opening, self._saving = state, opening, saving
        self.other: Model | None = None
        self.loading = LoadOptions()
        """How the other model is read."""
        self.role = "old"
        """That of the open model."""
        self.found: ModelComparison | None = None
        self.fault: Notice | None = None
        """Why no row was scored. With neither, and no job, the user has cancelled."""
        self._rows: Rows | None = None
        """The table as the other model reads it."""
        self._stamp: object = None
        """Of the table's file, when the open model read it."""
        self._score: Score | None = None
        """The one that `found` follows."""
        self._labels: dict[str, str] = {}
        """By the open model's label, the other's, where the user has said."""
        self._due = False
        opening.takers[Page.COMPARE] = self.open
        state.workspace.model_changed.connect(self._take_model)
        state.workspace.rows_changed.connect(self._take_rows)
        state.scoring.changed.connect(self._take_score)
        state.navigation.changed.connect(self._go_on)
        state.jobs.changed.connect(self._go_on)

    @property
    def busy(self) -> bool:
        return self._due or any(map(self._state.jobs.running, (OPEN_OTHER, COMPARE)))

    @property
    def models(self) -> dict[str, Model | None]:
        """By role."""
        own = self._state.workspace.model
        return {"old": own, "new": self.other} if self.role == "old" else {"old": self.other, "new": own}

    def choose(self) -> None:
        self._state.ask.file("Compare with another model", MODEL_KINDS, self.open)

    def choose_preprocessing(self) -> None:
        def chosen(path: Path) -> None:
            self._open_again(replace(self.loading, preprocess=path))

        self._state.ask.file(f"Put preprocessing in front of {self._name}", "All files (*)", chosen)

    def open(self, path: Path, loading: LoadOptions | None = None) -> None:
        """A file that is refused changes nothing."""
        state = self._state
        used = loading or state.workspace.loading.for_another_model()

        def done(model: Model) -> None:
            if loading is None:
                self._labels = {}
            self._set_other(model, used)

        def work(progress: Progress) -> Model:
            return state.workers.call(load, path, used, progress=progress)

        state.notices.clear()
        failed = state.failing(f"{path.name} could not be opened")
        state.jobs.start(OPEN_OTHER, f"Opening {path.name}", work, done, failed)

    def close(self) -> None:
        self._state.jobs.cancel(OPEN_OTHER)
        self.role, self._labels = "old", {}
        self._set_other(None, LoadOptions())

    def swap(self) -> None:
        self.role = "new" if self.role == "old" else "old"
        self.again()

    def again(self) -> None:
        self.found, self.fault, self._due = None, None, self.other is not None
        self._state.jobs.cancel(COMPARE)
        self._go_on()
        self.changed.emit()

    def data_options(self) -> None:
        """For the other model. How the table's text is read holds for both."""
        space = self._state.workspace

        def chosen(loading: LoadOptions) -> None:
            if space.data_path is not None and loading.table != space.loading.table:
                self._opening.data(space.data_path, replace(space.loading, table=loading.table))
            self._open_again(loading)

        if self.other is not None:
            now = replace(self.loading, table=space.loading.table)
            ask_data_options(self._state.ask, self.other, space.data_path, now, chosen)

    def match_classes(self) -> None:
        if (score := self._state.scoring.score) is None or (other := self.other) is None:
            return

        def given(label: str) -> None:
            theirs = score_of(other, label)
            self._labels[score.label] = theirs.label
            if score.of_classes and len(score.labels) == len(theirs.labels) == 2:
                self._labels[score.labels[1 - score.column]] = theirs.labels[1 - theirs.column]
            self.again()

        detail = f"Say what {self._name} calls {quoted(score.name())}. No file is changed."
        line = Field("Its name there", self._labels.get(score.label, ""), "", score_of(other).labels)
        self._state.ask.form(Form("Match the classes", detail, {"label": line}), given)

    def export(self) -> None:
        if self.found is not None and (table := self.found.table) is not None:
            kinds, write = (
                "Tables (*.csv *.parquet)",
                partial(export_rows, table, table.changed, for_excel=True),
            )
            self._saving.long("Export the changed rows", kinds, f"{self._stem}.changed.csv", write)

    def save_page(self) -> None:
        if self.found is not None:
            self._saving.long("Save the comparison", "HTML (*.html)", f"{self._stem}.html", self.found.save)

    @property
    def _stem(self) -> str:
        return "-vs-".join(model.path.stem for model in self.models.values() if model and model.path)

    @property
    def _name(self) -> str:
        return self.other.path.name if self.other and self.other.path else ""

    def _open_again(self, loading: LoadOptions) -> None:
        if self.other is not None and self.other.path is not None:
            self.open(self.other.path, loading)

    def _set_other(self, model: Model | None, loading: LoadOptions) -> None:
        self.other, self.loading, self._rows = model, loading, None
        self._state.workspace.other_files = (model.path, loading.preprocess) if model else ()
        self.again()

    def _take_model(self) -> None:
        model, self._labels = self._state.workspace.model, {}
        if model is None or (self.other is not None and model.path == self.other.path):
            self.close()
        else:
            self._take_rows()

    def _take_rows(self) -> None:
        self._rows, self._stamp = None, _stamp(self._state.workspace.data_path)
        self.again()

    def _take_score(self) -> None:
        score, last, found = self._state.scoring.score, self._score, self.found
        if score and last and found and found.table and replace(last, cutoff=score.cutoff) == score:
            self._score, self.found = score, replace(found, table=found.table.at(score.cutoff))
            self.cutoff_moved.emit()
        elif self._state.workspace.rows is not None:
            self.again()

    def _go_on(self) -> None:
        state, other = self._state, self.other
        space, score = state.workspace, state.scoring.score
        if not self._due or state.navigation.page is not Page.COMPARE or state.jobs.running(DATA):
            return
        if space.model is None or other is None or (space.rows and not (score or state.scoring.fault)):
            return
        self._due = False
        if space.rows is None:
            self._compare_inputs()
        elif score is None:
            self._fail(TensorwoodError(state.scoring.fault))
        elif self._rows is None:
            self._read(other)
        else:
            self._compare((space.model, space.rows), (other, self._rows), score)

    def _compare_inputs(self) -> None:
        old, new = self.models.values()
        assert old is not None and new is not None
        failed = self._state.jobs.failed.emit if self.fault else None
        self._start("Comparing the inputs", lambda _: compare_inputs(old, new), self._show, failed)

    def _read(self, other: Model) -> None:
        space = self._state.workspace
        path, stamp, loading = space.data_path, self._stamp, replace(self.loading, table=space.loading.table)
        assert path is not None

        def work(progress: Progress) -> Rows | None:
            if _stamp(path) != stamp:
                return None
            return self._state.workers.call(tasks.load_table, path, other, loading, progress=progress)

        def done(rows: Rows | None) -> None:
            if rows is None:
                headline, detail = (
                    f"{path.name} has changed since it was loaded",
                    "Both models must read the same rows.",
                )
                offer = Offer("Load it again", partial(self._opening.data, path, space.loading))
                self.fault = Notice(Tone.INFO, headline, detail, (offer,))
                self.changed.emit()
            else:
                self._rows = rows
                self.again()

        def failed(error: Exception) -> None:
            offers = (
                Offer("Load other data…", self._opening.choose_data),
                Offer("Data options…", self.data_options),
            )
            self._fail(
                error,
                f"{self._name} cannot read {path.name}",
                *offers if isinstance(error, DataError) else (),
            )

        self._start(f"Reading {path.name} for {self._name}", work, done, failed)

    def _compare(self, own: tuple[Model, Rows], other: tuple[Model, Rows], score: Score) -> None:
        role, label = self.role, self._labels.get(score.label)
        old, new = (own, other) if role == "old" else (other, own)

        def work(progress: Progress) -> ModelComparison:
            return compare_rows(*old, *new, following(score, role, other[0], label), progress)

        self._score = score
        self._start(f"Comparing with {self._name}", work, self._show)

    def _start(
        self,
        title: str,
        work: Work[T],
        done: Callable[[T], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        self._state.jobs.start(COMPARE, title, work, done, failed or self._fail)

    def _show(self, found: ModelComparison) -> None:
        self.found = found
        self.changed.emit()

    def _fail(
        self, error: Exception, headline: str = "These models cannot be compared", *offers: Offer
    ) -> None:
        if isinstance(error, UnmatchedClasses):
            headline, offers = "Which class is which?", (Offer("Match the classes…", self.match_classes),)
        elif not isinstance(error, TensorwoodError):
            self._state.notices.fail(error)
        self.fault = Notice(
            Tone.INFO if isinstance(error, UnmatchedClasses) else Tone.WARNING,
            headline,
            explain(error),
            offers,
        )
        self.changed.emit()
        if self._state.workspace.rows is not None:  # What differs in the inputs often explains the refusal.
            self._compare_inputs()


def _stamp(path: Path | None) -> object:
    """It differs once a table's files have changed."""
    with suppress(OSError):
        return path and [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files_named(path)]
    return None
