"""`bench` and `devices`."""

from collections.abc import Sequence

from tensorwood.api.models import Source, model_of
from tensorwood.api.tables import Data, rows_of
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.options import TableOptions
from tensorwood.model.hashed import with_names
from tensorwood.runtime import devices as hardware
from tensorwood.runtime.devices import Device
from tensorwood.speed import bench as timing
from tensorwood.speed.result import BATCHES, SECONDS, Benchmark


def bench(
    model: Source,
    data: Data | None = None,
    *,
    device: str = "auto",
    batches: Sequence[int] = BATCHES,
    strategies: Sequence[str] | None = None,
    threads: int | None = None,
    seconds: float = SECONDS,
    inputs: str = "features",
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> Benchmark:
    """Time the original on the CPU against each encoding on `device`, for `seconds` at each batch size."""
    model, progress = model_of(model), progress or silent
    reading = TableOptions(encoding, separator, keep_empty_rows)
    rows = None if data is None else rows_of(data, model, reading, span(progress, 0, 0.1))
    return timing.bench(
        model if rows is None else with_names(model, rows.names, rows.cells),
        device=device,
        batches=batches,
        strategies=strategies,
        feeds=None if rows is None else rows.feeds,
        inputs=inputs,
        threads=threads,
        seconds=seconds,
        progress=span(progress, 0.1, 1),
    )


def devices() -> list[Device]:
    """CUDA, WebGPU and the CPU, each with whether it works here and, if not, what it needs."""
    return hardware.devices()
