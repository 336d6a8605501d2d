"""One graph on one device, in this process."""

from collections.abc import Sequence

from tensorwood.base.progress import Progress, silent
from tensorwood.graph import files
from tensorwood.model.arrays import Array
from tensorwood.model.model import Feeds, Model
from tensorwood.runtime import backends
from tensorwood.runtime.backends import GraphSource
from tensorwood.runtime.batches import Batcher
from tensorwood.runtime.devices import Device
from tensorwood.runtime.placement import Placement
from tensorwood.runtime.timing import Timing, measure, memory_gauge

_PROFILED_ROWS = 16


class Scorer:
    """What a `Session` holds, here or in its child process. The backend's errors pass through."""

    def __init__(self, source: GraphSource, device: Device, threads: int | None) -> None:
        self._device = device
        self.memory = memory_gauge(backends.library(device.provider).__name__)
        model = files.parse(source if isinstance(source, bytes) else source.read_bytes())
        # Refuses data from outside the file's own folder.
        files.external_data(model, None if isinstance(source, bytes) else source.parent)
        self._batcher = Batcher(model, device)
        del model  # Or the tables would be in memory once more while the backend loads them.
        self._backend = backends.load(source, device.provider, threads)

    def run(
        self, feeds: Feeds, outputs: Sequence[str] | None = None, progress: Progress = silent
    ) -> dict[str, Array]:
        return self._batcher.run(self._backend.run, feeds, outputs, progress)

    def placement(self, feeds: Feeds) -> Placement:
        nodes = self._backend.placement(self._batcher.sample(feeds, _PROFILED_ROWS))
        return Placement(self._device, tuple(nodes))

    def time(self, feeds: Feeds, seconds: float, least: int, progress: Progress = silent) -> Timing:
        batches = list(self._batcher.batches(feeds))

        def score() -> None:
            for _, _, batch in batches:
                self._backend.run(self._batcher.outputs, batch)

        return measure(score, sum(real for _, real, _ in batches), seconds, least, progress)


def onnx_source(model: Model) -> GraphSource:
    """An ONNX model as a backend should load it: as it was read, unless it has data in other files."""
    if model.path is None or b"location" not in model.content:  # The key of every such reference.
        return model.content
    return model.path if files.external_data(files.parse(model.content), model.path.parent) else model.content
