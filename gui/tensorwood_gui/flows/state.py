"""One document's state, which is what every flow works with."""

from collections.abc import Callable

from tensorwood.base.errors import DeviceError
from tensorwood_gui.flows.asking import Asker
from tensorwood_gui.flows.shared import Shared
from tensorwood_gui.jobs import WRITING, Jobs
from tensorwood_gui.state.navigation import Navigation
from tensorwood_gui.state.notices import Notices, Offer
from tensorwood_gui.state.saved_report import SavedReport
from tensorwood_gui.state.scoring import Scoring
from tensorwood_gui.state.workspace import Workspace
from tensorwood_gui.workers import Workers

# The keys of the jobs.
OPEN, DATA, CONVERT, VERIFY, BENCH, ESTIMATE = "open", "data", "convert", "verify", "bench", "estimate"
SAVE = f"{WRITING}-save"
"""Every save has a key of its own that starts with this. None is ever cancelled."""


class DocumentState:
    def __init__(self, shared: Shared, ask: Asker, workers: Workers) -> None:
        self.shared, self.ask, self.workers = shared, ask, workers
        self.jobs = Jobs()
        self.scoring = Scoring(self.jobs)
        self.notices = Notices()
        self.navigation = Navigation()
        self.workspace = Workspace()
        self.saved_report = SavedReport()

    def failing(self, headline: str, again: Callable[[], None] | None = None) -> Callable[[Exception], None]:
        """A job's `failed`. If a GPU is to blame, it offers to do the work `again` on the CPU."""

        def on_cpu() -> None:
            assert again is not None
            self.workspace.set_device("cpu")
            again()

        def failed(error: Exception) -> None:
            blamed = again is not None and isinstance(error, DeviceError) and self.workspace.device != "cpu"
            self.notices.fail(error, headline, *([Offer("Use the CPU", on_cpu)] if blamed else []))

        return failed
