"""The rows that really reach an ensemble, in its columns: the raw ones, then any that are derived."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tensorwood.base.progress import Progress, Repeater, silent
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.columns import raw_rows, row_count
from tensorwood.model.model import Feeds, Model


@dataclass(frozen=True, eq=False)
class EnsembleRows:
    rows: Array  # [m, columns]
    source_row: Ints  # [m] ascending; a row in an untaken branch is absent, and one in a Loop is repeated
    note: str = ""
    """How they came about, in a sentence; empty when each row comes once."""


def ensemble_rows(model: Model, feeds: Feeds, index: int, progress: Progress = silent) -> EnsembleRows:
    ensemble, count, raw = model.ensembles[index], row_count(feeds), raw_rows(model.inputs, feeds)
    if ensemble.every_row and not ensemble.derived:
        return EnsembleRows(raw, np.arange(count))
    seen = list(_watch(model, feeds, [index], progress))
    if not seen:
        note = f"None of these rows reaches the {ensemble.location or 'trees'}."
        return EnsembleRows(
            np.zeros((0, ensemble.forest.n_features), ensemble.forest.precision), np.arange(0), note
        )
    source = np.concatenate([rows for _, _, rows in seen])
    order = np.argsort(source, kind="stable")
    rows = np.concatenate([values for _, values, _ in seen])[order]
    if ensemble.lineage is not None:
        rows = ensemble.lineage.with_derived(raw[source[order]], rows)
    return EnsembleRows(
        rows, source[order], "" if ensemble.every_row else _note(ensemble.location, source, count)
    )


def visits(model: Model, feeds: Feeds, progress: Progress = silent) -> list[Ints]:
    """Each ensemble's `source_row`, from one run."""
    everything = np.arange(row_count(feeds))
    unsure = {index: [everything[:0]] for index, each in enumerate(model.ensembles) if not each.every_row}
    if unsure:
        for index, _, source in _watch(model, feeds, list(unsure), progress):
            unsure[index].append(source)
    return [
        np.sort(np.concatenate(unsure[at])) if at in unsure else everything
        for at in range(len(model.ensembles))
    ]


def _watch(
    model: Model, feeds: Feeds, watched: list[int], progress: Progress
) -> Iterator[tuple[int, Array, Ints]]:
    """Each time that a watched ensemble runs: its index, its rows, and the source row of each."""
    from tensorwood.runtime.backends.kernels import onnxruntime_kernel
    from tensorwood.runtime.backends.numpy import NumpyBackend
    from tensorwood.runtime.batches import Batcher
    from tensorwood.runtime.interpreter import runnable_host

    host, ticker, count = runnable_host(model), Repeater(progress, pause=0.05), row_count(feeds)
    backend = NumpyBackend(host, model.ensembles, onnxruntime_kernel, ticker.repeat, watched)
    for start, real, batch in Batcher(host).batches(feeds):
        ticker(start / max(1, count), "Following rows to the trees")
        backend.run([], batch)
        size = row_count(batch)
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
