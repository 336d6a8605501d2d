"""The encodings that a user can ask for by name."""

import enum


class Strategy(enum.Enum):
    GEMM = "gemm"
    TRAVERSAL = "traversal"
    LOOKUP = "lookup"
    RANKED = "ranked"
    SLICED = "sliced"


DESCRIPTIONS = {
    Strategy.GEMM: "The C, D and V matrices themselves. Work grows with the square of a tree's leaves.",
    Strategy.TRAVERSAL: "Walks down level by level. Fits any tree.",
    Strategy.LOOKUP: "Asks a tree's tests all at once and reads a table; walks whatever lies deeper.",
    Strategy.RANKED: "Ranks each value once, then walks with half the look-ups. Suits boosters.",
    Strategy.SLICED: "Takes many rows down a tree at once, a bit each. For large batches on a CPU or CUDA.",
}
