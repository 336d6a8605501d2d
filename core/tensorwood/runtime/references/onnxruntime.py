"""onnxruntime on the CPU, which is what an ONNX source is served with today."""

from pathlib import Path

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Bools
from tensorwood.model.columns import Feeds, row_count
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.references.base import NameCheck
from tensorwood.runtime.references.tables import Cells
from tensorwood.runtime.scorer import Scorer


class OnnxRuntime(Scorer):
    """A `Scorer` with the methods of an `Adapter`."""

    def __init__(self, source: bytes | Path, threads: int | None) -> None:
        super().__init__(source, CPU, threads)

    def name(self) -> str:
        import onnxruntime

        return f"onnxruntime {onnxruntime.__version__}"

    def name_check(self) -> NameCheck:
        """The graph is fed by name, and does its own coding."""
        return NameCheck()

    def accepts(self, feeds: Feeds) -> Bools:
        return np.ones(row_count(feeds), bool)

    def predict(self, feeds: Feeds, cells: Cells | None, progress: Progress) -> dict[str, Array]:
        return self.run(feeds, None, progress)

    def leaves(self, feeds: Feeds, cells: Cells | None, progress: Progress) -> None:
        """The tree operators do not tell."""
