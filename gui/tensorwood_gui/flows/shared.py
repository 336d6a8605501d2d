"""The little that belongs to the program as a whole. All else is some document's."""

from pathlib import Path

from tensorwood_gui.flows.queue_runner import QueueRunner
from tensorwood_gui.state.devices import Devices
from tensorwood_gui.state.queue import Queue
from tensorwood_gui.state.settings import Settings
from tensorwood_gui.state.workspace import Workspace


class Shared:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.devices = Devices()
        self.queue = Queue()
        self.queue_runner = QueueRunner(self.queue)
        self.workspaces: list[Workspace] = []
        """Those of the open documents."""

    @property
    def sources(self) -> list[Path | None]:
        """The files being read, which no document's save may replace."""
        return [*self.queue.sources, *(path for space in self.workspaces for path in space.sources)]

    def close(self) -> None:
        self.queue_runner.close()
        self.devices.jobs.close()
