"""Scoring a table of any length, a chunk at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, Repeater, silent
from tensorwood.data.export import Columns
from tensorwood.data.reader import Chunk, TableReader
from tensorwood.data.table import Table
from tensorwood.graph.files import host_graph
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.arrays import Array
from tensorwood.model.columns import Feeds
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, unused_name
from tensorwood.runtime.predict import Placed, Score, as_columns, check_engine
from tensorwood.runtime.rounding import Rounding
from tensorwood.serving.scoring import scoring


@dataclass(frozen=True)
class Streamed:
    note: str
    """How the columns were matched, in a sentence."""
    warnings: tuple[str, ...]


def stream(
    model: Model,
    table: Table,
    write: Callable[[Iterable[Columns]], object],
    *,
    engine: str = "auto",
    device: str = "cpu",
    placed: Placed | None = None,
    progress: Progress = silent,
) -> Streamed:
    """`write` gets the table's other columns with the results after them, in batches.

    It must leave nothing behind if a batch raises, since it may then be called again from the first row.
    """
    check_engine(model, engine, device)
    told = Repeater(progress)
    reader = TableReader(
        table, model, progress=lambda share, _: told(share, f"Scoring: {counted(reader.count, 'row')} read")
    )
    score: Score | None = None
    rounding = Rounding(model)

    def results(feeds: Feeds, lines: Array, before: int, share: float) -> dict[str, Array]:
        nonlocal score
        try:
            feeds = rounding.feeds(feeds, lines)
        except DataError as error:
            raise DataError(reader.located(str(error))) from error
        if score is None:
            rows = reader.count / max(share, 1e-9)
            score = held.enter_context(scoring(model, feeds, rows, engine, device, placed, told.repeat))
        return as_columns(model, score(feeds, before, told.repeat), len(lines))

    def batches(chunks: Iterator[Chunk]) -> Iterator[Columns]:
        nonlocal rounding
        rounding, done = Rounding(model), 0
        if not _rows_stand_alone(model):
            gathered = list(chunks)
            feeds = {
                name: np.concatenate([each.feeds[name] for each in gathered]) for name in gathered[0].feeds
            }
            whole = results(feeds, np.concatenate([each.lines for each in gathered]), 0, 1.0)
            ends = itertools.accumulate(len(each.lines) for each in gathered)
            for chunk, end in zip(gathered, ends, strict=True):
                yield _beside(
                    chunk, {name: each[end - len(chunk.lines) : end] for name, each in whole.items()}
                )
            return
        for chunk in chunks:
            yield _beside(chunk, results(chunk.feeds, chunk.lines, done, chunk.share))
            done += len(chunk.lines)

    with ExitStack() as held:
        reader.stream(lambda chunks: write(batches(chunks)))
    return Streamed(reader.note, (*reader.warnings, *map(reader.located, rounding.warnings)))


def _rows_stand_alone(model: Model) -> bool:
    """A user's own ONNX nodes may look at the whole batch, which is then the whole table."""
    return not model.drop_in or rows_are_independent(host_graph(model).graph)


def _beside(chunk: Chunk, results: dict[str, Array]) -> Columns:
    columns: dict[str, Any] = {}
    for name, cells in chunk.extra.items():
        columns[unused_name(name, results, columns)] = cells.carried()
    return {**columns, **results}
