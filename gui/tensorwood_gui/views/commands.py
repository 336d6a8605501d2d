"""Everything that a menu or the toolbar can do, as data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from tensorwood_gui.document import Document
from tensorwood_gui.flows.naming import ask_names
from tensorwood_gui.flows.opening import OpenFiles
from tensorwood_gui.flows.saving import Then, nothing
from tensorwood_gui.flows.state import BENCH, CONVERT
from tensorwood_gui.state.navigation import MODEL_PAGES, SCORE_PAGES, Page
from tensorwood_gui.state.queue import Stage
from tensorwood_gui.views.explain.saving import can_explain, export_reasons, save_page
from tensorwood_gui.views.popups import Popups

SEPARATOR = "-"
RECENT, EXAMPLES, SCHEME, INSPECT = "recent", "examples", "scheme", "inspect"
"""Places in `MENUS` for what is not a single command."""

MENUS = {
    "&File": (
        *("open", RECENT, EXAMPLES, "close", SEPARATOR, "new window", "open beside", SEPARATOR),
        *("data", "data options", "no data", "preprocess", SEPARATOR, "folder", "open report", SEPARATOR),
        *("save", "html", "json", SEPARATOR, "explanation", "reasons", SEPARATOR, "close window", "quit"),
    ),
    "&Model": (
        "convert",
        "options",
        SEPARATOR,
        "verify",
        "compare",
        "benchmark",
        SEPARATOR,
        "other model",
        SEPARATOR,
        "cancel",
    ),
    "&Inspect": (INSPECT,),
    "&View": (
        *(page.value for page in MODEL_PAGES),
        SEPARATOR,
        "find",
        "table",
        "names",
        SEPARATOR,
        "fill",
        SCHEME,
    ),
    "&Help": ("explain", "devices", SEPARATOR, "diagnostics", "log", SEPARATOR, "about"),
}


@dataclass(frozen=True)
class Command:
    text: str
    run: Callable[[], object]
    keys: str = ""
    enabled: Callable[[], object] = lambda: True
    tip: str = ""
    role: QAction.MenuRole = QAction.MenuRole.NoRole


def _table(
    document: Document, popups: Popups, window: QWidget, new_window: OpenFiles, quit_all: Then
) -> dict[str, Command]:
    space, jobs, navigation = document.workspace, document.jobs, document.navigation
    opening, converting, saving = document.opening, document.converting, document.saving

    def model() -> bool:
        """There is one, and the page in front is about it."""
        return space.model is not None and navigation.page in MODEL_PAGES

    def save() -> None:
        (saving.conversion if model() else document.queueing.save)()

    def compare_models() -> None:
        navigation.go(Page.COMPARE)
        document.comparing.choose()

    def savable() -> bool:
        if navigation.page is Page.QUEUE:
            return bool(document.shared.queue.at(Stage.EQUIVALENT))
        return settled() and space.converted is not None

    def settled() -> bool:
        return model() and not jobs.running(CONVERT)

    def save_report(suffix: str) -> None:
        assert space.checked is not None
        saving.report(space.checked.report, suffix)

    def report() -> bool:
        return settled() and space.checked is not None

    pages = {
        page.value: Command(page.value, partial(navigation.go, page), f"Ctrl+{number}", lambda: space.model)
        for number, page in enumerate(MODEL_PAGES, 1)
    }
    return pages | {
        "open": Command("&Open…", opening.choose_model, "Ctrl+O", tip="Open a model, or several to convert"),
        "close": Command("&Close model", opening.close_model, "Ctrl+W", model),
        "new window": Command("&New window", lambda: new_window([]), "Ctrl+N"),
        "open beside": Command(
            "Open in a new &window…", lambda: opening.choose_model(new_window), "Ctrl+Shift+N"
        ),
        "close window": Command("C&lose window", window.close, "Ctrl+Shift+W"),
        "data": Command(
            "Load &data…", opening.choose_data, "Ctrl+D", model, "Load rows from CSV, Parquet or Excel"
        ),
        "data options": Command(
            "Data op&tions…", opening.data_options, "Ctrl+Shift+D", lambda: opening.has_data_options
        ),
        "no data": Command("&Unload data", lambda: space.set_rows(None, None), "", lambda: space.data_path),
        "preprocess": Command("&Add preprocessing…", opening.choose_preprocessing, "", model),
        "folder": Command("Convert a &folder…", opening.choose_folder, "Ctrl+Shift+O"),
        "open report": Command("Open a re&port…", opening.choose_report),
        "save": Command("&Save conversion…", save, "Ctrl+S", savable, "Save the converted model as ONNX"),
        "html": Command("Save report as &HTML…", partial(save_report, "html"), "Ctrl+Shift+S", report),
        "json": Command("Save report as &JSON…", partial(save_report, "json"), "", report),
        "explanation": Command(
            "Save the e&xplanation…",
            partial(save_page, document),
            "",
            lambda: can_explain(document),
            "One HTML page to hand to a colleague",
        ),
        "reasons": Command(
            "Export ever&y row's reasons…",
            partial(export_reasons, document),
            "",
            lambda: can_explain(document) and space.rows,
            "As CSV or Parquet, for the table as it was loaded",
        ),
        "quit": Command("&Quit", quit_all, "Ctrl+Q", role=QAction.MenuRole.QuitRole),
        "convert": Command(
            "&Convert", converting.convert, "Ctrl+Return", settled, "Convert, then check the result"
        ),
        "options": Command(
            "&Options…", popups.options, "Ctrl+,", tip="Strategies side by side, and other options"
        ),
        "verify": Command(
            "&Verify", converting.verify, "Ctrl+R", settled, "Compare the result with the original"
        ),
        "compare": Command("Compare with an ONNX &file…", converting.choose_file, "Ctrl+Shift+R", settled),
        "other model": Command("Compare with another &model…", compare_models, "Ctrl+Shift+M", model),
        "benchmark": Command(
            "&Benchmark",
            converting.benchmark,
            "Ctrl+B",
            lambda: model() and not jobs.running(BENCH),
            "Time the original against each encoding",
        ),
        "find": Command(
            "&Find a row", nothing, "Ctrl+F", lambda: space.rows and navigation.page in SCORE_PAGES
        ),
        "fill": Command(
            "Fill the &window with a pane", nothing, "F11", lambda: navigation.page is not Page.START
        ),
        "table": Command(
            "Show the data &table", document.inspection.show_table, "Ctrl+T", lambda: space.rows
        ),
        "names": Command(
            "&Name the classes…",
            partial(ask_names, document.ask, document.scoring),
            enabled=lambda: document.scoring.score and len(document.scoring.score.labels) > 1,
        ),
        "cancel": Command("Cancel", document.cancel, "Esc", lambda: document.cancellable, "Stop this work"),
        "explain": Command("What &C, D and V mean", popups.matrix_help, "F1"),
        "devices": Command("&Devices and GPUs", popups.devices, "", lambda: document.shared.devices.found),
        "diagnostics": Command("Copy d&iagnostics", popups.copy_diagnostics),
        "log": Command("Show the &log", popups.show_log),
        "about": Command("&About Tensorwood", popups.about, role=QAction.MenuRole.AboutRole),
    }


class Commands(QObject):
    """The table as actions, each enabled exactly when it can run."""

    def __init__(self, window: QWidget, document: Document, new_window: OpenFiles, quit_all: Then) -> None:
        super().__init__(window)
        self.popups = Popups(window, document, lambda: self["convert"])
        self._table = _table(document, self.popups, window, new_window, quit_all)
        self._actions = {name: self._action(command) for name, command in self._table.items()}
        shared = document.shared
        for state in (
            document.workspace,
            document.jobs,
            document.scoring,
            document.navigation,
            shared.queue,
            shared.queue_runner.jobs,
            shared.devices,
        ):
            state.changed.connect(self._refresh)
        self._refresh()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def _action(self, command: Command) -> QAction:
        action = QAction(command.text, self)
        action.setShortcut(QKeySequence(command.keys))
        action.setMenuRole(command.role)
        action.setIconVisibleInMenu(False)
        if command.tip:
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            action.setToolTip(f"{command.tip} ({keys})")
        action.triggered.connect(lambda: command.run())
        return action

    def _refresh(self) -> None:
        for name, command in self._table.items():
            self._actions[name].setEnabled(bool(command.enabled()))
