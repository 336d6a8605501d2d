"""Measuring time and memory where the work runs, so that no pipe or pickle is counted."""

import ctypes
import hashlib
import importlib
import re
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tensorwood.base.progress import Progress, silent

P99_SAMPLES = 100
"""Fewer runs than this cannot show a 99th percentile."""
_MOST_SAMPLES = 2_000


@dataclass(frozen=True)
class Timing:
    """Seconds per call, from host memory to host memory."""

    rows: int
    samples: int
    median: float
    p99: float | None
    """None when there were too few samples."""
    slowest: float


def measure(
    call: Callable[[], object], rows: int, seconds: float, least: int = 3, progress: Progress = silent
) -> Timing:
    """Repeat `call` for about `seconds`, and at least `least` times, after one run to warm up."""
    call()
    taken: list[float] = []
    spent = reported = 0.0
    while len(taken) < least or (spent < seconds and len(taken) < _MOST_SAMPLES):
        started = time.perf_counter()
        call()
        taken.append(time.perf_counter() - started)
        spent += taken[-1]
        if spent > reported + 0.2:
            reported = spent
            progress(spent / (spent + seconds), "Timing")
    taken.sort()
    p99 = taken[(99 * len(taken) - 1) // 100] if len(taken) >= P99_SAMPLES else None
    return Timing(rows, len(taken), statistics.median(taken), p99, taken[-1])


def cpu_share(threads: int, seconds: float = 0.1) -> float:
    """The share of that many cores that this process gets when it asks for all of them."""
    block, end = bytes(1 << 18), time.perf_counter() + seconds

    def work(_: int) -> float:
        started = time.thread_time()
        while time.perf_counter() < end:
            hashlib.sha256(block)  # It runs without the interpreter lock.
        return time.thread_time() - started

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads))) / (threads * seconds)


def memory_gauge(library: str) -> Callable[[], int]:
    """A function that tells by how many bytes peak memory has risen since the library was imported."""
    importlib.import_module(library)
    before = _peak_bytes()
    return lambda: _peak_bytes() - before


def _peak_bytes() -> int:
    if sys.platform == "win32":
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS: two 32-bit fields, then the peak
        ctypes.windll.kernel32.K32GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
        return int(counters[1])
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage starts from the peak of the parent process.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text(errors="replace"))
    return 1024 * int(peak[1]) if peak else 0
