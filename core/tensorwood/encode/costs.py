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
    live_bytes: int

    def over(self, elements: int, times: int = 1, table_bytes: int = 0) -> Cost:
        count = elements * times
        live = elements * self.live_bytes if times else 0
        return Cost(count * self.nanoseconds, count * self.traffic, times * self.kernels, table_bytes, live)


# Times are sums of onnxruntime's single operators on the CPU. Reading a table or a column is not traffic:
# both are small enough to stay in a cache.
COLUMN = Work(1.6, 50, 6, 16)
SET_FLAG = Work(1.7, 78, 10, 16)
SEARCH_STEP = Work(1.2, 54, 6, 20)
TEST = Work(0.42, 18, 4, 9)
PLAIN_STEP = Work(3.7, 74, 9, 24)
BRANCHING_STEP = Work(4.5, 92, 11, 32)
RANKED_STEP = Work(2.1, 52, 6, 16)
INVERSION = Work(0.25, 16, 2, 12)
MATCH = Work(0.35, 18, 4, 13)
MULTIPLY_ADD = Work(0.02, 0.05, 0, 0)
SLOT = Work(0.1, 12, 2, 8)
REORDER = Work(0.4, 32, 4, 8)
LEAF_VALUE = Work(1.0, 24, 6, 16)
LINEAR_TERM = Work(3.0, 70, 12, 28)


class Target(enum.Enum):
    GPU = "gpu"
    CPU = "cpu"

    def price(self, cost: Cost) -> float:
        """One number to minimise. A launch, and reading the tables, are shared by a typical batch."""
        if self is Target.CPU:
            return cost.nanoseconds + 2 * cost.kernels + 4e-4 * cost.table_bytes
        # A launch of 5 µs is 10 MB of traffic at 2 TB/s, here over 16,000 rows.
        return cost.traffic + 600 * cost.kernels + 0.001 * cost.table_bytes
