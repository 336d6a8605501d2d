"""The rows that really reach an ensemble, after whatever its host graph does to the model's inputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, Repeater, silent
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.model import Feeds, Model


@dataclass(frozen=True, eq=False)
class EnsembleRows:
    rows: Array  # [m, features]
    source_row: Ints  # [m] ascending; a row in an untaken branch is absent, and one in a Loop is repeated
    note: str = ""
    """How they came about, in a sentence; empty when they are the model's own input."""


def ensemble_rows(model: Model, feeds: Feeds, index: int, progress: Progress = silent) -> EnsembleRows:
    ensemble, count = model.ensembles[index], _count(feeds)
    if (name := ensemble.direct_input) is not None:
        if name not in feeds:
            raise DataError(f"No values were given for the model's input {name!r}.")
        return EnsembleRows(feeds[name], np.arange(count))
    seen = list(_watch(model, feeds, [index], progress))
    if not seen:
        note = f"None of these rows reaches the {ensemble.location or 'trees'}."
        return EnsembleRows(
            np.zeros((0, ensemble.forest.n_features), ensemble.forest.precision), np.arange(0), note
        )
    source = np.concatenate([rows for _, _, rows in seen])
    order = np.argsort(source, kind="stable")
    rows = np.concatenate([values for _, values, _ in seen])[order]
    return EnsembleRows(rows, source[order], _note(ensemble.location, source, count))


def visits(model: Model, feeds: Feeds, progress: Progress = silent) -> list[Ints]:
    """Each ensemble's `source_row`, from one run. An ensemble outside any body is taken to see every row."""
    from tensorwood.graph.files import parse
    from tensorwood.host.outline import outline

    everything = np.arange(_count(feeds))
    depths = [node.depth for node in outline(parse(model.host)) if node.is_tree] if model.host else [0]
    nested = {index: [everything[:0]] for index, depth in enumerate(depths) if depth}
    if nested:
        for index, _, source in _watch(model, feeds, list(nested), progress):
            nested[index].append(source)
    return [np.sort(np.concatenate(nested[at])) if at in nested else everything for at in range(len(depths))]


def _count(feeds: Feeds) -> int:
    return max((len(values) for values in feeds.values() if values.ndim), default=0)


def _watch(
    model: Model, feeds: Feeds, watched: list[int], progress: Progress
) -> Iterator[tuple[int, Array, Ints]]:
    """Each time that a watched ensemble runs: its index, its rows, and the source row of each."""
    from tensorwood.runtime.backends.kernels import onnxruntime_kernel
    from tensorwood.runtime.backends.numpy import NumpyBackend
    from tensorwood.runtime.batches import Batcher
    from tensorwood.runtime.interpreter import runnable_host

    host, ticker, count = runnable_host(model), Repeater(progress, pause=0.05), _count(feeds)
    backend = NumpyBackend(host, model.ensembles, onnxruntime_kernel, ticker.repeat, watched)
    for start, real, batch in Batcher(host).batches(feeds):
        ticker(start / max(1, count), "Following rows to the trees")
        backend.run([], batch)
        size = _count(batch)
        if real == 1 and (size == 1 or all(values.ndim < 2 for values in batch.values())):
            yield from ((index, rows, np.full(len(rows), start)) for index, rows in backend.visits)
        elif all(len(rows) == size for _, rows in backend.visits):
            yield from (
                (index, rows[:real], start + np.arange(real)) for index, rows in backend.visits if real
            )
        else:
            # The graph picks rows or steps through them, so only a run for each tells whose they are.
            for at in range(real):
                ticker((start + at) / count, "Following rows to the trees")
                backend.run(
                    [],
                    {
                        name: each[at : at + 1] if each.ndim and len(each) == size else each
                        for name, each in batch.items()
                    },
                )
                yield from ((index, rows, np.full(len(rows), start + at)) for index, rows in backend.visits)


def _note(location: str, source: Ints, count: int) -> str:
    reached = len(np.unique(source))
    where = location or "trees, after the graph's preprocessing"
    who = "Every row reaches" if reached == count else f"{reached:,} of {count:,} rows reach"
    return f"{who} the {where}" + (f", {len(source):,} times in all." if len(source) > reached else ".")
