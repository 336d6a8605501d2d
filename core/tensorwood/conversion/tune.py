"""Choosing an encoding by measuring it, where `auto` goes by a cost model."""

from dataclasses import replace

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.conversion.convert import Conversion, convert
from tensorwood.conversion.estimate import AUTO, estimate
from tensorwood.model.model import Model
from tensorwood.runtime.devices import choose
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session

_HOPELESS = 12
"""A strategy that the cost model puts at this many times `auto` is not worth the wait."""
_SECONDS_EACH = 0.5


def tune(
    model: Model,
    *,
    device: str = "auto",
    batch: int = 2048,
    target: str = "gpu",
    portable: bool = False,
    input_type: str = "float32",
    chunk_rows: int | None = None,
    leaf_ids: bool = False,
    progress: Progress = silent,
) -> Conversion:
    """The conversion that scores `batch` rows fastest on `device`, copies included."""
    if batch < 1:
        raise TensorwoodError("Tuning needs a batch of at least one row.")
    chosen = choose(device)
    strategies = [
        each.strategy
        for each in estimate(model, target=target, input_type=input_type)
        if each.refusal is None and each.relative_cost <= _HOPELESS
    ]
    feeds = sample_feeds(model, batch)
    timed: list[tuple[str, float]] = []
    fastest = None
    for number, strategy in enumerate([AUTO, *strategies]):
        part = span(progress, number / (len(strategies) + 1), (number + 1) / (len(strategies) + 1))
        candidate = convert(
            model,
            strategy=strategy,
            target=target,
            portable=portable,
            input_type=input_type,
            chunk_rows=chunk_rows,
            leaf_ids=leaf_ids,
            progress=span(part, 0, 0.3),
        )
        with Session(candidate.graph, chosen, progress=span(part, 0.3, 0.5)) as session:
            seconds = session.time(feeds, _SECONDS_EACH, progress=span(part, 0.5, 1)).median
        if all(seconds < earlier for _, earlier in timed):
            fastest = candidate
        timed.append((strategy, seconds))
    assert fastest is not None
    note = "Tuned on the CPU, which says little about a GPU."
    warnings = fastest.warnings + ((note,) if target == "gpu" and not chosen.is_gpu else ())
    return replace(fastest, tuning=tuple(sorted(timed, key=lambda entry: entry[1])), warnings=warnings)
