"""The cost model: what each part of a graph asks of a CPU or a GPU."""

import enum
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    nanoseconds: float = 0
    """Per row, on one CPU core with the data in its cache. Only their ratios matter."""
    traffic: float = 0
    """Bytes read and written per row, which is what a GPU waits for."""
    kernels: int = 0
    table_bytes: int = 0
    live_bytes: int = 0
    """Per row, the most that is held at once."""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.nanoseconds + other.nanoseconds,
            self.traffic + other.traffic,
            self.kernels + other.kernels,
            self.table_bytes + other.table_bytes,
            max(self.live_bytes, other.live_bytes),
        )


@dataclass(frozen=True)
class Work:
    """A run of operators, per element of its result."""

    nanoseconds: float
    traffic: float
    kernels: int
    live_bytes: float

    def over(self, elements: int, times: int = 1, table_bytes: int = 0) -> Cost:
        count = elements * times
        live = round(elements * self.live_bytes) if times else 0
        return Cost(count * self.nanoseconds, count * self.traffic, times * self.kernels, table_bytes, live)


# Times are sums of onnxruntime's single operators on the CPU. Reading a table or a column is not traffic:
# both are small enough to stay in a cache.
COLUMN = Work(1.6, 50, 6, 16)
SET_FLAG = Work(1.7, 78, 10, 16)
SEARCH_STEP = Work(1.2, 54, 6, 20)
GRID_CELL = Work(1.3, 52, 6, 16)
TEST = Work(0.42, 18, 4, 9)
PLAIN_STEP = Work(3.7, 74, 9, 24)
BRANCHING_STEP = Work(4.5, 92, 11, 32)
RANKED_STEP = Work(2.1, 52, 6, 16)
THINNING = Work(4.0, 20, 8, 12)
STRAGGLER = Work(9.0, 80, 10, 24)
STRAGGLING_STEP = Work(0.4, 36, 3, 12)
INVERSION = Work(0.25, 16, 2, 12)
MATCH = Work(0.35, 18, 4, 13)
MULTIPLY_ADD = Work(0.02, 0.05, 0, 0)
SLOT = Work(0.1, 12, 2, 8)
REORDER = Work(0.4, 32, 4, 8)
LEAF_VALUE = Work(1.0, 24, 6, 16)
LINEAR_TERM = Work(3.0, 70, 12, 28)

# Each element of these is a plane, of which a row has one bit; of UNPACKING, it is eight.
PACKING = Work(0.15, 4.5, 10, 5)
RANK_PLANE = Work(0.028, 0.65, 0, 0.5)
SET_PLANE = Work(0.02, 0.5, 0, 0.25)
TEST_PLANE = Work(0.01, 0.25, 0, 0.25)
EVEN_SPLIT = Work(0.042, 1.12, 0, 0.25)
UNEVEN_SPLIT = Work(0.038, 1.0, 0, 0.125)
UNPACKING = Work(1.0, 26, 85, 4)


def planes_fetched(lines: int, work: Work, kernels: int) -> Cost:
    return work.over(lines, 1, 4 * lines) + Cost(kernels=kernels)


class Target(enum.Enum):
    GPU = "gpu"
    CUDA = "cuda"
    CPU = "cpu"


@dataclass(frozen=True)
class Prices:
    """A launch, and reading the tables, are shared by so many `rows`."""

    target: Target
    rows: int

    def of(self, cost: Cost) -> float:
        """One number to minimise."""
        if self.target is Target.CPU:
            return cost.nanoseconds + (1000 * cost.kernels + 0.2 * cost.table_bytes) / self.rows
        # A launch of 5 µs is 10 MB of traffic at 2 TB/s.
        return cost.traffic + (1e7 * cost.kernels + 16 * cost.table_bytes) / self.rows
