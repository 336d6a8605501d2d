"""Open whatever was dropped, chosen or named: a model, its data, a report, several models or a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tensorwood.base.errors import ConsentError, TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood.data.match import Rows, load_rows
from tensorwood.formats.load import is_table
from tensorwood.model.model import Model
from tensorwood.verification.compare.column import column_names
from tensorwood.verification.report.record import FORMAT, Report
from tensorwood_gui import tasks
from tensorwood_gui.flows.asking import ask_consent
from tensorwood_gui.flows.context import DATA, OPEN, Context
from tensorwood_gui.flows.converting import Converting
from tensorwood_gui.flows.queueing import Queueing
from tensorwood_gui.flows.saving import Saving
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_resources import examples

_MODELS = "All files (*);;Models (*.onnx *.json *.ubj *.txt *.model *.cbm *.skops *.pkl *.pickle *.joblib)"
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods", ".npy")
_TABLES = f"Tables ({' '.join('*' + suffix for suffix in _TABLE_SUFFIXES)});;All files (*)"
_SORT, _REPORT = "sort", "report"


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

    def __init__(self, context: Context, saving: Saving, converting: Converting, queueing: Queueing) -> None:
        self._c = context
        self._saving, self._converting, self._queueing = saving, converting, queueing
        self._data_waiting: Path | None = None
        context.workspace.model_changed.connect(context.notices.withdraw)

    def choose_model(self) -> None:
        self._c.ask.files("Open a model", _MODELS, self.files)

    def choose_data(self) -> None:
        self._c.ask.file("Load rows of data", _TABLES, self._chosen_data)

    def choose_folder(self) -> None:
        self._c.ask.folder("Convert every model in a folder", lambda folder: self.files([folder]))

    def choose_report(self) -> None:
        self._c.ask.file("Open a report", "JSON reports (*.json);;All files (*)", self.report)

    def files(self, paths: list[Path]) -> None:
        self._c.notices.clear()
        failed = self._c.failing("Nothing was opened")
        self._c.jobs.start(_SORT, "Opening", lambda p: sort_files(paths, p), self._dispatch, failed)

    def model(self, path: Path, data: Path | None = None, all_trees: bool | None = None) -> None:
        self._c.notices.clear()
        self._data_waiting = data or self._data_waiting
        self._load(path, self._c.workspace.options.all_trees if all_trees is None else all_trees, False)

    def use_all_trees(self, wanted: bool) -> None:
        model = self._c.workspace.model
        if model is None or model.path is None or (wanted and model.rounds is None):
            self._c.workspace.set_options(all_trees=wanted)
        else:
            self.model(model.path, self._c.workspace.data_path, wanted)

    def close_model(self) -> None:
        self._c.notices.clear()
        space = self._c.workspace
        self._saving.before_losing(lambda: space.set_model(None, space.options.all_trees))

    def data(self, path: Path, aside: Sequence[str] = ()) -> None:
        model, space = self._c.workspace.model, self._c.workspace
        if model is None or self._c.jobs.running(OPEN):
            self._data_waiting = path
            if not self._c.jobs.running(OPEN):
                detail = "Open its model next, and these rows will be loaded with it."
                self._c.notices.show(Notice(Tone.INFO, f"{path.name} is a table of data", detail))
            return

        def done(rows: Rows) -> None:
            space.set_rows(rows, path)
            self._c.notices.mention(f"{path.name}: {rows.note}")
            if rows.warnings:
                headline = f"{path.name} was loaded, with warnings"
                self._c.notices.show(Notice(Tone.WARNING, headline, "\n".join(rows.warnings)))

        def failed(error: Exception) -> None:
            by_position = any(not feature.name for given in model.inputs for feature in given.features)
            offers = [Offer("Set columns aside…", lambda: self._ask_aside(path))] * by_position
            self._c.notices.fail(error, f"{path.name} could not be used as data", *offers)

        self._c.jobs.start(
            DATA,
            f"Reading {path.name}",
            lambda progress: self._c.workers.call(load_rows, path, model, aside=aside, progress=progress),
            done,
            failed,
        )

    def report(self, path: Path) -> None:
        def done(report: Report) -> None:
            self._c.saved_report.set(report, path)
            self._c.navigation.go(Page.REPORT)

        failed = self._c.failing(f"{path.name} could not be opened")
        self._c.jobs.start(_REPORT, f"Opening {path.name}", lambda _: Report.open(path), done, failed)

    def forget_waiting(self) -> None:
        self._data_waiting = None

    def _chosen_data(self, path: Path, aside: Sequence[str] = ()) -> None:
        self._c.notices.clear()
        self.data(path, aside)

    def _ask_aside(self, path: Path) -> None:
        self._c.ask.words(
            "Which columns are not features?",
            "This model does not name its features, so they are matched by position. Name the other "
            "columns, such as a target or your own predictions, separated by commas.",
            lambda names: self._chosen_data(path, column_names(names)),
        )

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
            self._c.notices.show(Notice(Tone.INFO, f"Not opened: {', '.join(p.name for p in unused)}", why))

    def _load(self, path: Path, all_trees: bool, trusted: bool) -> None:
        def done(model: Model) -> None:
            data, self._data_waiting = self._data_waiting, None
            self._saving.before_losing(lambda: self._show(model, all_trees, data))

        def failed(error: Exception) -> None:
            data, self._data_waiting = self._data_waiting, None

            def agreed() -> None:
                self._data_waiting = data
                self._load(path, all_trees, True)

            if isinstance(error, ConsentError):
                ask_consent(self._c.ask, [path], agreed)
            elif isinstance(error, tasks.NoTrees) and self._c.workspace.model is not None:
                compare = Offer("Compare", lambda: self._converting.verify_file(path))
                detail = f"If it is a converted file, it can be compared with {self._c.workspace.name}."
                self._c.notices.show(
                    Notice(Tone.INFO, f"{path.name} has no trees to convert", detail, (compare,))
                )
            else:
                self._c.notices.fail(error, f"{path.name} could not be opened")

        self._c.jobs.start(
            OPEN,
            f"Opening {path.name}",
            lambda progress: self._c.workers.call(
                tasks.load_trees, path, all_trees, trusted, progress=progress
            ),
            done,
            failed,
        )

    def _show(self, model: Model, all_trees: bool, data: Path | None) -> None:
        assert model.path is not None
        self._c.workspace.set_model(model, all_trees)
        self._c.settings.note_model(model.path)
        if model.path.parent != examples()[0].model.parent:
            self._c.settings.change(folder=str(model.path.parent))
        self._c.navigation.go(Page.INSPECT)
        if data is not None:
            self.data(data)
