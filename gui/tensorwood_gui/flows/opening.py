"""Open whatever was dropped, chosen or named: a model, its data, a report, several models or a folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from tensorwood.base.errors import DataError, PreprocessingError
from tensorwood.base.progress import Progress
from tensorwood.data.match import Rows
from tensorwood.formats.offset import lacks_offset
from tensorwood.model.model import Model
from tensorwood.verification.report.record import Report
from tensorwood_gui import tasks
from tensorwood_gui.flows.converting import Converting
from tensorwood_gui.flows.data_options import ask_data_options, model_fields
from tensorwood_gui.flows.queueing import Queueing
from tensorwood_gui.flows.saving import Saving, Then
from tensorwood_gui.flows.sorting import TABLE_SUFFIXES, GivenFiles, sort_files
from tensorwood_gui.flows.state import DATA, OPEN, DocumentState
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Notice, Offer, Tone, explain
from tensorwood_gui.state.work import Work
from tensorwood_resources import examples

MODEL_KINDS = (
    "All files (*);;"
    "Models (*.onnx *.json *.ubj *.txt *.model *.cbm *.skops *.pkl *.pickle *.joblib *.zip *.gz)"
)
_TABLES = f"Tables ({' '.join('*' + suffix for suffix in TABLE_SUFFIXES)});;All files (*)"
_SORT, _REPORT = "sort", "report"

OpenFiles = Callable[[list[Path]], object]


class Opening:
    """A file that is refused changes nothing: the open model stays until another has been read."""

    def __init__(
        self, state: DocumentState, saving: Saving, converting: Converting, queueing: Queueing
    ) -> None:
        self._state = state
        self._saving, self._converting, self._queueing = saving, converting, queueing
        self._waiting: Then | None = None
        """Loads the table that waits for its model."""
        self._refused: Path | None = None
        """The table that the open model last refused."""
        self.takers: dict[Page, Callable[[Path], object]] = {}
        """The pages that want a model that is dropped on them, in place of its being opened."""
        state.workspace.model_changed.connect(self._forget_model)

    def choose_model(self, elsewhere: OpenFiles | None = None) -> None:
        chosen = elsewhere or self.files
        self._state.ask.files("Open a model", MODEL_KINDS, chosen)

    def choose_data(self) -> None:
        self._state.ask.file("Load rows of data", _TABLES, self._chosen_data)

    def choose_preprocessing(self) -> None:
        self._state.ask.file("Put a saved scaler or encoder in front", MODEL_KINDS, self.preprocess)

    def choose_folder(self) -> None:
        self._state.ask.folder("Convert every model in a folder", lambda folder: self.files([folder]))

    def choose_report(self) -> None:
        self._state.ask.file("Open a report", "JSON reports (*.json);;All files (*)", self.report)

    def files(self, paths: list[Path], dropped: bool = False) -> None:
        self._state.notices.clear()
        done = partial(self._dispatch, self.takers.get(self._state.navigation.page) if dropped else None)
        failed = self._state.failing("Nothing was opened")
        self._state.jobs.start(_SORT, "Opening", lambda p: sort_files(paths, p), done, failed)

    def resume(self, work: Work, page: Page) -> None:
        """Open its files as they were read then."""

        def go_on() -> None:
            self._state.navigation.go(page)
            if work.data is not None:
                self.data(work.data, work.loading)

        self._state.notices.clear()
        self._waiting = go_on
        self._load(work.model, work.loading)

    def model(self, path: Path, preprocess: Path | None = None) -> None:
        self._state.notices.clear()
        self._load(path, replace(self._state.workspace.loading.for_another_model(), preprocess=preprocess))

    def preprocess(self, path: Path) -> None:
        """Put it in front of the open model, and read the table again for the columns that it takes."""
        space = self._state.workspace
        if space.model is None:
            detail = "Open the model that was trained on its output, and then this file again."
            self._state.notices.show(Notice(Tone.INFO, f"{path.name} only prepares columns", detail))
            return
        loading = replace(space.loading, preprocess=path)
        self._waiting = partial(self.data, self._table, loading) if self._table else None
        assert space.model.path is not None
        self._load(space.model.path, loading)

    def close_model(self) -> None:
        self._state.notices.clear()
        space = self._state.workspace
        self._saving.before_losing(lambda: space.set_model(None, space.loading.for_another_model()))

    def data(self, path: Path, loading: LoadOptions | None = None, *, carried: bool = False) -> None:
        """A table that is `carried` over from the last model may well not suit this one."""
        space = self._state.workspace
        if (model := space.model) is None or self._state.jobs.running(OPEN):
            self._waiting = partial(self.data, path)
            if not self._state.jobs.running(OPEN):
                detail = "Open its model next, and these rows will be loaded with it."
                self._state.notices.show(Notice(Tone.INFO, f"{path.name} is a table of data", detail))
            return
        used = loading or space.loading.for_another_table()
        options = self._offer_options(path, used)

        def done(rows: Rows) -> None:
            self._refused = None
            self._state.notices.mention(f"{path.name}: {rows.note}")
            if rows.warnings:
                headline = f"{path.name} was loaded, with warnings"
                self._state.notices.show(Notice(Tone.WARNING, headline, "\n".join(rows.warnings), (options,)))
            space.set_rows(rows, path, replace(space.loading, table=used.table, aside=used.aside))

        def failed(error: Exception) -> None:
            self._refused = path
            if carried and isinstance(error, DataError):
                headline = f"{path.name} is no longer loaded, since it does not suit {space.name}"
                self._state.notices.add(Notice(Tone.INFO, headline, explain(error), (options,)))
            else:
                self._state.notices.fail(error, f"{path.name} could not be used as data", options)

        def work(progress: Progress) -> Rows:
            return self._state.workers.call(tasks.load_table, path, model, used, progress=progress)

        self._state.jobs.start(DATA, f"Reading {path.name}", work, done, failed)

    @property
    def has_data_options(self) -> bool:
        space = self._state.workspace
        return space.model is not None and bool(self._table or model_fields(space.model, space.loading))

    def data_options(self) -> None:
        self._offer_options(self._table, self._state.workspace.loading).take()

    def use_all_trees(self, wanted: bool) -> None:
        space = self._state.workspace
        loading = replace(space.loading, all_trees=wanted)
        if space.model is None or (wanted and space.model.rounds is None):
            space.set_loading(loading)
        else:
            self._read_again(space.data_path, loading)

    def report(self, path: Path) -> None:
        def done(report: Report) -> None:
            self._state.saved_report.set(report, path)
            self._state.navigation.go(Page.REPORT)

        failed = self._state.failing(f"{path.name} could not be opened")
        self._state.jobs.start(_REPORT, f"Opening {path.name}", lambda _: Report.open(path), done, failed)

    def forget_waiting(self) -> None:
        self._waiting = None

    @property
    def _table(self) -> Path | None:
        return self._state.workspace.data_path or self._refused

    def _forget_model(self) -> None:
        self._refused = None
        self._state.notices.withdraw()

    def _chosen_data(self, path: Path) -> None:
        self._state.notices.clear()
        self.data(path)

    def _offer_options(self, table: Path | None, loading: LoadOptions) -> Offer:
        def ask() -> None:
            if (model := self._state.workspace.model) is not None:
                ask_data_options(self._state.ask, model, table, loading, partial(self._read_again, table))

        return Offer("Data options…", ask)

    def _read_again(self, table: Path | None, loading: LoadOptions) -> None:
        """The table, and before it the model if its own options have changed."""
        space = self._state.workspace
        assert space.model is not None and space.model.path is not None
        self._state.notices.clear()
        if loading.for_another_table() != space.loading.for_another_table():
            self._waiting = partial(self.data, table, loading) if table else None
            self._load(space.model.path, loading, self._offer_options(table, loading))
        elif table is not None:
            self.data(table, loading)

    def _dispatch(self, taker: Callable[[Path], object] | None, found: GivenFiles) -> None:
        queued = len(found.models) > 1 or bool(found.from_folders)
        unused = (
            found.reports[1:] + found.tables[0 if queued else 1 :] + found.preprocessing[0 if queued else 1 :]
        )
        front = next(iter(found.preprocessing), None)
        if queued:
            self._queueing.add(found.models + found.from_folders)
        else:
            if found.models and taker is not None:
                taker(found.models[0])
            elif found.models:
                self.model(found.models[0], front)
            elif front:
                self.preprocess(front)
            if found.tables:
                self.data(found.tables[0])
        if found.reports:
            self.report(found.reports[0])
        for page in found.pages[:1]:
            detail = "It is for a web browser. To open a verification report here, save it as JSON."
            browse = Offer(
                "Open in the browser", partial(QDesktopServices.openUrl, QUrl.fromLocalFile(page.absolute()))
            )
            self._state.notices.show(
                Notice(Tone.INFO, f"{page.name} is a report from Tensorwood", detail, (browse,))
            )
        if unused:
            why = "A queue checks each model on rows made from it." if queued else "Open one at a time."
            self._state.notices.show(
                Notice(Tone.INFO, f"Not opened: {', '.join(p.name for p in unused)}", why)
            )

    def _load(self, path: Path, loading: LoadOptions, *remedies: Offer) -> None:
        def done(model: Model) -> None:
            load_data, self._waiting = self._waiting, None
            self._saving.before_losing(lambda: self._show(model, loading, load_data))

        def failed(error: Exception) -> None:
            self._waiting = None
            if isinstance(error, PreprocessingError):
                trees = Offer("Open only the trees", partial(self._open_trees, path, loading))
                self._state.notices.fail(error, f"{path.name} could not be opened", trees)
            elif isinstance(error, tasks.NoTrees) and self._state.workspace.model is not None:
                compare = Offer("Compare", lambda: self._converting.verify_file(path))
                detail = f"If it is a converted file, it can be compared with {self._state.workspace.name}."
                self._state.notices.show(
                    Notice(Tone.INFO, f"{path.name} has no trees to convert", detail, (compare,))
                )
            else:
                self._state.notices.fail(error, f"{path.name} could not be opened", *remedies)

        self._state.jobs.start(
            OPEN,
            f"Opening {path.name}",
            lambda progress: self._state.workers.call(tasks.load_trees, path, loading, progress=progress),
            done,
            failed,
        )

    def _open_trees(self, path: Path, loading: LoadOptions) -> None:
        self._state.notices.clear()
        self._load(path, replace(loading, trees_only=True))

    def _show(self, model: Model, loading: LoadOptions, load_data: Then | None) -> None:
        assert model.path is not None
        space = self._state.workspace
        if load_data is None and space.data_path is not None:
            table = replace(loading, table=space.loading.table, aside=space.loading.aside)
            load_data = partial(self.data, space.data_path, table, carried=True)
        space.set_model(model, loading.for_another_table())
        if model.path.parent != examples()[0].model.parent:
            self._state.shared.settings.change(folder=str(model.path.parent))
        if self._state.navigation.page is not Page.EXPLAIN:
            self._state.navigation.go(Page.INSPECT)
        if model.trees_only:
            self._state.notices.show(
                Notice(Tone.WARNING, "The preprocessing is left out", "\n".join(model.warnings))
            )
        elif lacking := lacks_offset(model):
            offer = Offer("Data options…", self.data_options)
            self._state.notices.show(
                Notice(Tone.WARNING, "This model may need an offset", lacking[0], (offer,))
            )
        if load_data is not None:
            load_data()
