"""A sliced graph may hold a second route for small batches. Each route must be given every probe row."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import onnx

from tensorwood.encode.plan import FEW_ROWS, MANY_ROWS
from tensorwood.host import walk
from tensorwood.model.columns import Feeds, row_count, some_rows
from tensorwood.verification.compare.pairing import Outputs


class Pace:
    def __init__(self, graph: onnx.GraphProto) -> None:
        # By operators and not by names, which another tool may have changed.
        branches = (node for node in walk.all_nodes(graph.node) if node.op_type == "If")
        self.matters = any(inner.op_type == "BitShift" for inner in walk.all_nodes(branches))
        self._few: bool | None = None

    @contextmanager
    def of(self, few: bool) -> Iterator[None]:
        """Meanwhile every batch that is run is a small one, or none is."""
        self._few = few if self.matters else None
        try:
            yield
        finally:
            self._few = None

    def run(self, call: Callable[[Feeds], Outputs], feeds: Feeds) -> Outputs:
        """For a graph whose rows are independent."""
        if self._few is None:
            return call(feeds)
        if self._few:
            return in_steps(call, feeds, FEW_ROWS)
        return in_steps(partial(_as_many, call), feeds, MANY_ROWS)  # Nothing cuts so many up further.


def _as_many(call: Callable[[Feeds], Outputs], feeds: Feeds) -> Outputs:
    count = row_count(feeds)
    return some_rows(call(some_rows(feeds, np.arange(max(count, FEW_ROWS + 1)) % count)), slice(count))


def in_steps(call: Callable[[Feeds], Outputs], feeds: Feeds, step: int) -> Outputs:
    parts = [call(some_rows(feeds, slice(start, start + step))) for start in range(0, row_count(feeds), step)]
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([np.atleast_1d(part[name]) for part in parts]) for name in parts[0]}
