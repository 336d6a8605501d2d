"""The devices of this computer, looked for once."""

from PySide6.QtCore import QObject, Signal

from tensorwood.runtime.devices import Device, devices
from tensorwood_gui.jobs import Jobs


class Devices(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.jobs = Jobs(self)
        self.found: list[Device] = []
        """Best first. Empty until the search has ended."""

    @property
    def gpu(self) -> Device | None:
        return next((device for device in self.found if device.is_gpu), None)

    def search(self) -> None:
        self.jobs.quietly("devices", lambda _: devices(quick=True), self._keep)

    def _keep(self, found: list[Device]) -> None:
        self.found = found
        self.changed.emit()
