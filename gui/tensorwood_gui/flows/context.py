"""What every flow works with."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tensorwood.base.errors import DeviceError
from tensorwood_gui.flows.asking import Asker
from tensorwood_gui.jobs import Jobs
from tensorwood_gui.state.navigation import Navigation
from tensorwood_gui.state.notices import Notices, Offer
from tensorwood_gui.state.queue import Queue
from tensorwood_gui.state.saved_report import SavedReport
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.state.workspace import Workspace
from tensorwood_gui.workers import Workers

# The keys of the jobs.
OPEN, DATA, CONVERT, VERIFY, BENCH = "open", "data", "convert", "verify", "bench"
ESTIMATE, DEVICES, QUEUE = "estimate", "devices", "queue"
SAVE = "save"
"""Every save has a key of its own that starts with this. None is ever cancelled."""


@dataclass(frozen=True)
class Context:
    workers: Workers
    settings: Settings
    ask: Asker
    jobs: Jobs = field(default_factory=Jobs)
    notices: Notices = field(default_factory=Notices)
    navigation: Navigation = field(default_factory=Navigation)
    workspace: Workspace = field(default_factory=Workspace)
    queue: Queue = field(default_factory=Queue)
    saved_report: SavedReport = field(default_factory=SavedReport)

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
