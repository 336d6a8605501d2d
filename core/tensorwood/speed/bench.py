"""Timing the original model against each encoding, every contender in a process of its own."""

import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorwood.base.errors import DeviceError, ModelError, TensorwoodError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.conversion.build import Conversion, build
from tensorwood.conversion.columns import column_features
from tensorwood.conversion.options import AUTO, COLUMNS, STRATEGIES, ConversionOptions, check_choice
from tensorwood.graph import metadata
from tensorwood.model.model import Feeds, Model
from tensorwood.runtime.devices import CPU, Device, choose
from tensorwood.runtime.proxy import Proxy
from tensorwood.runtime.references.library import LibraryPredictor
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session, refuse_timing
from tensorwood.runtime.timing import P99_SAMPLES, Timing, cpu_share
from tensorwood.speed.result import BATCHES, SECONDS, Benchmark, Series

_LONGEST_RUN = 12
"""A batch is left out when one run of it would take this many times the seconds meant for timing it."""
_MOST_VALUES = 100_000_000
_SAMPLE_ROWS = 10_000
_QUIET_SHARE = 0.7
"""With less of the cores than this, libraries whose threads wait for each other slow down a hundredfold."""


def bench(
    model: Model,
    *,
    device: str = "auto",
    batches: Sequence[int] = BATCHES,
    strategies: Sequence[str] | None = None,
    feeds: Feeds | None = None,
    threads: int | None = None,
    seconds: float = SECONDS,
    inputs: str = ConversionOptions.inputs,
    progress: Progress = silent,
) -> Benchmark:
    """`seconds` is spent on each batch size of each contender. `feeds` are repeated to fill a batch."""
    if not model.ensembles:
        raise ModelError("This graph holds no tree ensemble to compare with. Give the source model instead.")
    if not batches or min(batches) < 1 or not 0 < seconds < np.inf or (threads is not None and threads < 1):
        raise TensorwoodError("Batch sizes, threads and seconds must all be above 0.")
    for strategy in strategies or ():
        check_choice("strategy", strategy, (AUTO, *STRATEGIES))
    if ConversionOptions(inputs=inputs).inputs == COLUMNS:
        column_features(model)  # One refusal, and not one for each encoding.
    progress(0, "Looking for the device")
    where = choose(device)
    refuse_timing(where)
    feeds = feeds or sample_feeds(model, min(max(batches), _SAMPLE_ROWS))
    race = _Race(model, where, tuple(sorted(set(batches))), feeds, threads or _cores(), seconds, inputs)

    wanted = list(dict.fromkeys(strategies or (AUTO, *STRATEGIES)))
    share = 1 / (len(wanted) + 1)
    free = [cpu_share(race.threads)]
    series = [race.original(span(progress, 0, share))]
    for at, strategy in enumerate(wanted, 1):
        if strategy not in [each.name for each in series]:
            free.append(cpu_share(race.threads))
            series.append(race.encoding(strategy, span(progress, at * share, (at + 1) * share)))
    name = model.path.name if model.path else ""
    busy = statistics.median(free) < _QUIET_SHARE
    return Benchmark(
        name, model.sha256, where.description, where.is_gpu, race.threads, race.batches, tuple(series), busy
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class _Race:
    model: Model
    device: Device
    batches: tuple[int, ...]
    feeds: Feeds
    threads: int
    seconds: float
    inputs: str

    def original(self, progress: Progress) -> Series:
        series = Series(self.model.format.value, True, CPU.description, file_bytes=len(self.model.content))
        try:
            timeout = max(120, 100 * self.seconds)
            opening = span(progress, 0, 0)
            with LibraryPredictor(
                self.model, timeout=timeout, threads=self.threads, progress=opening
            ) as library:
                accepted = library.accepts(self.feeds)
                if not accepted.all():
                    return replace(
                        series, note=f"{library.name} refuses rows with missing or infinite values."
                    )
                return self._timed(
                    library, replace(series, name=library.name, note=self._fixed_batch()), progress
                )
        except TensorwoodError as error:
            return replace(series, note=str(error))

    def encoding(self, strategy: str, progress: Progress) -> Series:
        series = Series(strategy, False, self.device.description, chosen=strategy == AUTO)
        try:
            options = ConversionOptions(strategy, self.device.target, inputs=self.inputs)
            conversion = build(self.model, options, span(progress, 0, 0.1))
            series = _described(series, conversion)
            opening = span(progress, 0.1, 0.1)
            with Session(
                conversion.graph, self.device, threads=self.threads, isolated=True, progress=opening
            ) as session:
                series = self._timed(session, series, span(progress, 0.1, 1))
                if not self.device.is_gpu or not (placement := session.placement(self.feeds)).elsewhere:
                    return series
        except TensorwoodError as error:
            if isinstance(error, DeviceError) and strategy == AUTO:
                raise
            return replace(series, note=f"{series.note} {error}".strip())
        if not placement.on_device:
            return replace(series, device=CPU.description, timings=(), note=placement.summary)
        return replace(series, note=f"{placement.summary} {series.note}".strip())

    def _timed(self, contender: Proxy, series: Series, progress: Progress) -> Series:
        timings: list[Timing] = []
        note, peak = "", None
        for at, rows in enumerate(self.batches):
            step = f"Timing {series.name}, batches of {rows:,}"
            try:
                steady = _steady(progress, at / len(self.batches), step)
                timings.append(self._time(contender, rows, timings[-1] if timings else None, steady))
                peak = contender.memory()
            except TensorwoodError as error:
                if isinstance(error, DeviceError) and not timings:
                    raise
                note = f"Not timed from batch size {rows:,}. {error}"
                break
        return replace(series, timings=tuple(timings), peak_bytes=peak, note=f"{series.note} {note}".strip())

    def _time(self, contender: Proxy, rows: int, smaller: Timing | None, progress: Progress) -> Timing:
        def run(count: int, seconds: float = 0, least: int = 1) -> Timing:
            progress(0, "")
            batch = {name: values[np.arange(count) % len(values)] for name, values in self.feeds.items()}
            return contender.time(batch, seconds, least, progress)

        if rows * sum(values[:1].size for values in self.feeds.values()) > _MOST_VALUES:
            raise TensorwoodError("The rows alone would fill too much memory.")
        # Approached in tenfold steps, since a much smaller batch is mostly overhead and foretells little.
        longest = max(_LONGEST_RUN * self.seconds, 1)
        nearest = smaller or run(1)
        while rows > 10 * nearest.rows and 10 * nearest.median < longest:
            nearest = run(10 * nearest.rows)
        if (expected := nearest.median * rows / nearest.rows) > longest:
            raise TensorwoodError(f"One run would take about {expected:,.1f} seconds.")
        if P99_SAMPLES * expected < 3 * self.seconds:
            return run(rows, self.seconds, P99_SAMPLES)  # Worth a little longer, for a 99th percentile.
        return run(rows, self.seconds, 3 if 3 * expected < longest else 1)

    def _fixed_batch(self) -> str:
        sizes = [given.shape[0] for given in self.model.inputs if given.shape and given.shape[0]]
        return f"The file takes batches of exactly {sizes[0]:,}, so others are several runs." if sizes else ""


def _described(series: Series, conversion: Conversion) -> Series:
    """With its size, and `auto` under the name of its encoding where it uses only one."""
    facts = metadata.read(conversion.graph)
    used = sorted({part for strategies in conversion.strategies for part in strategies.split("+")})
    name = "+".join(used) if series.chosen else series.name
    return replace(
        series, name=name, file_bytes=conversion.size, row_bytes=facts.row_bytes if facts else None
    )


def _steady(progress: Progress, share: float, step: str) -> Progress:
    """Reports one share and step, whatever it is told; it is still the way to cancel."""
    return lambda *_: progress(share, step)
