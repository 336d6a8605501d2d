"""What a benchmark found, and the sentence that sums it up."""

from dataclasses import asdict, dataclass
from typing import Any

from tensorwood.runtime.timing import Timing

JSON_VERSION = 1
BATCHES = (1, 10, 100, 1_000, 10_000, 100_000)
SECONDS = 0.5
"""Spent on each batch size of each contender."""
CLEAR_WIN = 1.05
"""A lead smaller than this is within the noise of such timings, and is not called a win."""


@dataclass(frozen=True)
class Series:
    """One way of scoring the model, timed at each batch size."""

    name: str
    """The strategy, or for the original its library and version."""
    original: bool
    device: str
    """Where it ran, in words."""
    timings: tuple[Timing, ...] = ()
    """By ascending batch size. Batches that would have taken too long are absent."""
    file_bytes: int | None = None
    peak_bytes: int | None = None
    """Measured: how far its process's memory rose to load the model and score the batches. Not GPU memory."""
    row_bytes: int | None = None
    """Calculated: the working memory for each row of a batch, on the device."""
    chosen: bool = False
    """Whether `auto` picks this encoding for the device."""
    note: str = ""
    """Why timings are missing, or which nodes fell back to the CPU."""

    @property
    def title(self) -> str:
        return self.name + (" (original)" if self.original else " (auto)" if self.chosen else "")

    def at(self, rows: int) -> Timing | None:
        return next((timing for timing in self.timings if timing.rows == rows), None)


@dataclass(frozen=True)
class Benchmark:
    """The original model against each encoding, by batch size."""

    model: str
    """The file's name."""
    sha256: str
    device: str
    """Where the encodings ran, in words. The original always runs on the CPU."""
    is_gpu: bool
    threads: int
    """CPU threads that each contender was given."""
    batches: tuple[int, ...]
    series: tuple[Series, ...]
    """The original first."""
    busy: bool = False
    """Fewer cores were free than there were threads, which makes the timings unreliable."""

    @property
    def original(self) -> Series:
        return self.series[0]

    def fastest(self, rows: int) -> Series | None:
        """The fastest encoding at that batch size."""
        timed = [(timing.median, series) for series in self.series[1:] if (timing := series.at(rows))]
        return min(timed, key=lambda pair: pair[0])[1] if timed else None

    @property
    def speedups(self) -> dict[int, float]:
        """By batch size, the original's median time over the fastest encoding's."""
        return {
            before.rows: before.median / after.median
            for before in self.original.timings
            if (best := self.fastest(before.rows)) and (after := best.at(before.rows))
        }

    @property
    def wins_from(self) -> int | None:
        """The batch size from which the conversion wins at every size that was timed."""
        first = None
        for rows, speedup in self.speedups.items():
            first = (first or rows) if speedup >= CLEAR_WIN else None
        return first

    @property
    def verdict(self) -> str:
        doubt = " The CPU was too busy to trust these timings: close other programs, or use fewer threads."
        return self._finding() + (doubt if self.busy and self.speedups else "")

    def _finding(self) -> str:
        speedups, where = self.speedups, self.device if self.is_gpu else f"the {self.device}"
        if not speedups:
            failed = self.series[-1] if self.original.timings else self.original
            return f"Nothing could be compared. {failed.note}".strip()
        best = max(speedups, key=speedups.__getitem__)
        fastest = self.fastest(best)
        assert fastest is not None
        peak = f"{speedups[best]:.2f} times the speed of {self.original.name} ({fastest.name}, {_rows(best)})"
        wins = [rows for rows, speedup in speedups.items() if speedup >= CLEAR_WIN]
        if not wins:
            return (
                f"On {where} the conversion never wins, in batches of up to {_rows(max(speedups))}: "
                f"at best it reaches {peak}."
            )
        if self.wins_from is None:
            sizes = ", ".join(f"{rows:,}" for rows in wins)
            return (
                f"On {where} the conversion wins only at batch size {sizes}, with up to {peak}, "
                f"and not at {_rows(max(speedups))}."
            )
        reach = (
            "at every batch size timed" if len(wins) == len(speedups) else f"from {_rows(self.wins_from)} up"
        )
        return f"On {where} the conversion wins {reach}, with up to {peak}."

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dump`. Times are in seconds."""
        summary = {"verdict": self.verdict, "wins_from": self.wins_from}
        return {"format": "tensorwood-bench", "version": JSON_VERSION} | summary | asdict(self)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
