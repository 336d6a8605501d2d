"""Open whatever was dropped, chosen or named: a model, its data, a report, several models or a folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tensorwood.base.errors import ConsentError, TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood.data.match import Rows, load_rows
from tensorwood.formats.load import is_table
from tensorwood.model.model import Model
from tensorwood.verification.compare.column import column_names
from tensorwood.verification.report.record import FORMAT, Report
from tensorwood_gui import tasks
from tensorwood_gui.flows.asking import Field, Form, ask_consent
from tensorwood_gui.flows.converting import Converting
from tensorwood_gui.flows.queueing import Queueing
from tensorwood_gui.flows.saving import Saving
from tensorwood_gui.flows.state import DATA, OPEN, DocumentState
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_resources import examples

_MODELS = "All files (*);;Models (*.onnx *.json *.ubj *.txt *.model *.cbm *.skops *.pkl *.pickle *.joblib)"
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods", ".npy")
_TABLES = f"Tables ({' '.join('*' + suffix for suffix in _TABLE_SUFFIXES)});;All files (*)"
_SORT, _REPORT = "sort", "report"

OpenFiles = Callable[[list[Path]], object]


@dataclass
class GivenFiles:
    models: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    reports: list[Path] = field(default_factory=list)
    from_folders: list[Path] = field(default_factory=list)


def sort_files(paths: list[Path], progress: Progress) -> GivenFiles:
    """What is neither a table nor a report counts as a model, so that `load` says what is wrong with it."""
    found = GivenFiles()
    for path in dict.fromkeys(paths):
        progress(0.0, path.name)
        if path.is_dir():
            found.from_folders += _models_in(path, progress)
        elif _is_report(path):
            found.reports.append(path)
        else:
            (found.tables if _is_data(path) else found.models).append(path)
    return found


def _models_in(folder: Path, progress: Progress) -> list[Path]:
    try:
        files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    except OSError as error:
        raise TensorwoodError(f"Cannot read {folder}: {error.strerror or error}.") from error
    if not (models := sort_files(files, progress).models):
        raise TensorwoodError(f"There are no models in {folder}. Folders inside it are not searched.")
    return models


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES or is_table(path)


def _is_report(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            start = stream.read(200)
    except OSError:
        return False
    return f'"{FORMAT}"'.encode() in start


class Opening:
    """A file that is refused changes nothing: the open model stays until another has been read."""

    def __init__(
        self, state: DocumentState, saving: Saving, converting: Converting, queueing: Queueing
    ) -> None:
        self._state = state
        self._saving, self._converting, self._queueing = saving, converting, queueing
        self._data_waiting: Path | None = None
        state.workspace.model_changed.connect(state.notices.withdraw)

    def choose_model(self, elsewhere: OpenFiles | None = None) -> None:
        chosen = elsewhere or self.files
        self._state.ask.files("Open a model", _MODELS, chosen)

    def choose_data(self) -> None:
        self._state.ask.file("Load rows of data", _TABLES, self._chosen_data)

    def choose_folder(self) -> None:
        self._state.ask.folder("Convert every model in a folder", lambda folder: self.files([folder]))

    def choose_report(self) -> None:
        self._state.ask.file("Open a report", "JSON reports (*.json);;All files (*)", self.report)

    def files(self, paths: list[Path]) -> None:
        self._state.notices.clear()
        failed = self._state.failing("Nothing was opened")
        self._state.jobs.start(_SORT, "Opening", lambda p: sort_files(paths, p), self._dispatch, failed)

    def model(self, path: Path, data: Path | None = None, loading: LoadOptions | None = None) -> None:
        self._state.notices.clear()
        self._data_waiting = data or self._data_waiting
        self._load(path, loading or self._state.workspace.loading, False)

    def use_all_trees(self, wanted: bool) -> None:
        model, loading = self._state.workspace.model, replace(self._state.workspace.loading, all_trees=wanted)
        if model is None or model.path is None or (wanted and model.rounds is None):
            self._state.workspace.set_loading(loading)
        else:
            self.model(model.path, self._state.workspace.data_path, loading)

    def close_model(self) -> None:
        self._state.notices.clear()
        space = self._state.workspace
        self._saving.before_losing(lambda: space.set_model(None, space.loading))

    def data(self, path: Path, aside: Sequence[str] = ()) -> None:
        model, space = self._state.workspace.model, self._state.workspace
        if model is None or self._state.jobs.running(OPEN):
            self._data_waiting = path
            if not self._state.jobs.running(OPEN):
                detail = "Open its model next, and these rows will be loaded with it."
                self._state.notices.show(Notice(Tone.INFO, f"{path.name} is a table of data", detail))
            return

        def done(rows: Rows) -> None:
            space.set_rows(rows, path)
            self._state.notices.mention(f"{path.name}: {rows.note}")
            if rows.warnings:
                headline = f"{path.name} was loaded, with warnings"
                self._state.notices.show(Notice(Tone.WARNING, headline, "\n".join(rows.warnings)))

        def failed(error: Exception) -> None:
            by_position = any(not feature.name for given in model.inputs for feature in given.features)
            offers = [Offer("Set columns aside…", lambda: self._ask_aside(path))] if by_position else []
            self._state.notices.fail(error, f"{path.name} could not be used as data", *offers)

        self._state.jobs.start(
            DATA,
            f"Reading {path.name}",
            lambda progress: self._state.workers.call(load_rows, path, model, aside=aside, progress=progress),
            done,
            failed,
        )

    def report(self, path: Path) -> None:
        def done(report: Report) -> None:
            self._state.saved_report.set(report, path)
            self._state.navigation.go(Page.REPORT)

        failed = self._state.failing(f"{path.name} could not be opened")
        self._state.jobs.start(_REPORT, f"Opening {path.name}", lambda _: Report.open(path), done, failed)

    def forget_waiting(self) -> None:
        self._data_waiting = None

    def _chosen_data(self, path: Path, aside: Sequence[str] = ()) -> None:
        self._state.notices.clear()
        self.data(path, aside)

    def _ask_aside(self, path: Path) -> None:
        form = Form("Which columns are not features?", "", {"names": Field("Answer", "")})
        self._state.ask.form(form, lambda names: self._chosen_data(path, column_names(names)))

    def _dispatch(self, found: GivenFiles) -> None:
        queued = len(found.models) > 1 or bool(found.from_folders)
        unused = found.reports[1:] + found.tables[0 if queued else 1 :]
        if queued:
            self._queueing.add(found.models + found.from_folders)
        else:
            if found.models:
                self.model(found.models[0])
            if found.tables:
                self.data(found.tables[0])
        if found.reports:
            self.report(found.reports[0])
        if unused:
            why = "A queue checks each model on rows made from it." if queued else "Open one at a time."
            self._state.notices.show(
                Notice(Tone.INFO, f"Not opened: {', '.join(p.name for p in unused)}", why)
            )

    def _load(self, path: Path, loading: LoadOptions, trusted: bool) -> None:
        def done(model: Model) -> None:
            data, self._data_waiting = self._data_waiting, None
            self._saving.before_losing(lambda: self._show(model, loading, data))

        def failed(error: Exception) -> None:
            data, self._data_waiting = self._data_waiting, None

            def agreed() -> None:
                self._data_waiting = data
                self._load(path, loading, True)

            if isinstance(error, ConsentError):
                ask_consent(self._state.ask, [path], agreed)
            elif isinstance(error, tasks.NoTrees) and self._state.workspace.model is not None:
                compare = Offer("Compare", lambda: self._converting.verify_file(path))
                detail = f"If it is a converted file, it can be compared with {self._state.workspace.name}."
                self._state.notices.show(
                    Notice(Tone.INFO, f"{path.name} has no trees to convert", detail, (compare,))
                )
            else:
                self._state.notices.fail(error, f"{path.name} could not be opened")

        self._state.jobs.start(
            OPEN,
            f"Opening {path.name}",
            lambda progress: self._state.workers.call(
                tasks.load_trees, path, loading, trusted, progress=progress
            ),
            done,
            failed,
        )

    def _show(self, model: Model, loading: LoadOptions, data: Path | None) -> None:
        assert model.path is not None
        self._state.workspace.set_model(model, loading)
        self._state.shared.settings.note_model(model.path)
        if model.path.parent != examples()[0].model.parent:
            self._state.shared.settings.change(folder=str(model.path.parent))
        self._state.navigation.go(Page.INSPECT)
        if data is not None:
            self.data(data)
