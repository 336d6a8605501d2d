"""Limits on what a file may ask of us, each far above real use. docs/limits.md lists them."""

from dataclasses import dataclass

from tensorwood.base.errors import ModelError


@dataclass(frozen=True)
class Limit:
    what: str
    most: int

    def check(self, count: int) -> None:
        """Refuse a count past the limit. Call it before allocating anything of that size."""
        if count > self.most:
            raise ModelError(
                f"The model has {count:,} {self.what}, and Tensorwood's limit is {self.most:,}. "
                "If the file is not damaged, train a smaller model."
            )


FILE_BYTES = Limit("bytes in its file", 2**31 - 1)
UNPACKED_BYTES = Limit("bytes once unpacked", 2**31 - 1)
NODES = Limit("nodes", 16_000_000)
TREES = Limit("trees", 1_000_000)
DEPTH = Limit("levels in one tree", 2_000)
FEATURES = Limit("features", 1_000_000)
OUTPUTS = Limit("outputs", 10_000)
LEAF_VALUES = Limit("stored values (nodes × values per leaf)", 200_000_000)
SET_MEMBERS = Limit("members in its category sets", 100_000_000)
FOLDED_CELLS = Limit("pairs of a test and a category or bin of one column", 500_000_000)
COUNTER_ENTRIES = Limit("categories, or combinations of them, in its counters", 16_000_000)
COUNTER_VALUES = Limit("values in its counters' tables", 200_000_000)
KEY_TRIALS = Limit("guesses to make at the categories behind its counters' keys", 200_000_000)
STEP_CALLS = Limit("operations on one column in its preprocessing", 2_000)
NESTING = Limit("levels of nested graphs", 24)
JSON_VALUES = Limit("values in its JSON", 250_000_000)
JSON_CONTAINERS = Limit("lists and objects in its JSON", 25_000_000)
UBJSON_VALUES = Limit("UBJSON values outside typed arrays", 20_000_000)
MEMBERS = Limit("files in its archive or folder", 10_000)
SAVED_MEMBERS = Limit("pickle and skops files in its archive or folder", 20)
PICKLE_STEPS = Limit("instructions in its pickle", 20_000_000)
PICKLE_CONTAINERS = Limit("objects, lists and dicts in its pickle", 4_000_000)
PICKLE_VALUES = Limit("pickled values", 20_000_000)
PICKLE_DEPTH = Limit("levels of pickled objects", 100)
GRAPH_NODES = Limit("operators in its ONNX graph, with its functions expanded", 200_000)
LOOP_TURNS = Limit("turns of its loops, beyond one for each row", 100_000)
GRAPH_PARTS = Limit("names, attributes and other parts in its ONNX graph", 2_000_000)
