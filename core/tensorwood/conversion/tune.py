"""Choosing an encoding by measuring it, where `auto` goes by a cost model."""

from dataclasses import replace

from tensorwood.base.progress import Progress, silent, span
from tensorwood.conversion.build import Conversion, build
from tensorwood.conversion.estimate import estimate
from tensorwood.conversion.options import AUTO, ConversionOptions
from tensorwood.encode.strategy import Strategy
from tensorwood.model.model import Model
from tensorwood.runtime.devices import choose
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session

_HOPELESS = 12
"""A strategy that the cost model puts at this many times `auto` is not worth the wait."""
_SECONDS_EACH = 0.5


def tune(model: Model, options: ConversionOptions, progress: Progress = silent) -> Conversion:
    """The conversion that scores the batch fastest on the device, copies included."""
    chosen = choose(options.device)
    strategies = [
        each.strategy
        for each in estimate(model, options)
        if each.refusal is None and each.relative_cost <= _HOPELESS
    ]
    if options.portable or options.target == "gpu":  # The device here may have what the file's users lack.
        strategies = [each for each in strategies if each != Strategy.SLICED.value]
    feeds = sample_feeds(model, options.batch)
    timed: list[tuple[str, float]] = []
    fastest = None
    for number, strategy in enumerate([AUTO, *strategies]):
        part = span(progress, number / (len(strategies) + 1), (number + 1) / (len(strategies) + 1))
        candidate = build(model, replace(options, strategy=strategy, tune=False), span(part, 0, 0.3))
        with Session(candidate.graph, chosen, progress=span(part, 0.3, 0.5)) as session:
            seconds = session.time(feeds, _SECONDS_EACH, progress=span(part, 0.5, 1)).median
        if all(seconds < earlier for _, earlier in timed):
            fastest = candidate
        timed.append((strategy, seconds))
    assert fastest is not None
    note = "Tuned on the CPU, which says little about a GPU."
    warnings = fastest.warnings + ((note,) if options.target != "cpu" and not chosen.is_gpu else ())
    return replace(fastest, tuning=tuple(sorted(timed, key=lambda entry: entry[1])), warnings=warnings)
