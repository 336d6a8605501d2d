"""The engine that `predict` takes: a source model is converted first if the table is long enough for that."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array
from tensorwood.model.columns import Feeds, row_count, some_rows
from tensorwood.model.model import Model
from tensorwood.runtime.predict import Placed, Score, scorer

# In steps of the interpreter: one row down one level of one tree.
_STEPS_TO_START = 4_000_000
_STEPS_FOR_A_NODE = 40
_ROWS_FOR_A_THREAD = 4096
_MOST_THREADS = 4

_log = logging.getLogger(__name__)


def converting_pays(model: Model, rows: float) -> bool:
    forests = [each.forest for each in model.ensembles]
    steps = sum(float(forest.depth[forest.is_leaf].mean() + 1) * forest.n_trees for forest in forests)
    return rows * steps > _STEPS_TO_START + _STEPS_FOR_A_NODE * sum(forest.n_nodes for forest in forests)


@contextmanager
def scoring(
    model: Model,
    sample: Feeds,
    rows: float,
    engine: str = "auto",
    device: str = "cpu",
    placed: Placed | None = None,
    progress: Progress = silent,
) -> Iterator[Score]:
    """For a table of about so many `rows`, some of which are `sample`.

    The graph takes and adds float64 as the interpreter does, so the two differ only in the order of adding.
    An ONNX source keeps its tree operator, whose float32 sums are the original's.
    """
    with scorer(model, engine, device, placed, progress) as plain:
        if engine != "auto" or model.drop_in or not converting_pays(model, rows):
            yield plain
            return
        from tensorwood.serving.engine import Engine

        try:
            # Threads within a session spin while they wait, so each of ours takes rows of its own instead.
            graph = Engine(model, threads=1, progress=progress)
            graph.run(some_rows(sample, slice(1)))
        except TensorwoodError:
            _log.warning("The interpreter scores the rows, since no graph could", exc_info=True)
            yield plain
            return

        def score(feeds: Feeds, before: int, progress: Progress) -> dict[str, Array]:
            starts = range(0, row_count(feeds), _ROWS_FOR_A_THREAD)
            shares = (some_rows(feeds, slice(start, start + _ROWS_FOR_A_THREAD)) for start in starts)
            parts = []
            for part in pool.map(graph.run, shares):
                parts.append(part)
                progress(len(parts) / len(starts), "Scoring rows")
            return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            yield score
        finally:
            pool.shutdown(cancel_futures=True)
