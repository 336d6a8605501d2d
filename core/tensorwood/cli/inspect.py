"""`tensorwood inspect`"""

import argparse
from collections.abc import Iterator, Sequence

from tensorwood.cli import console, options
from tensorwood.model.phrases import listed
from tensorwood.model.summary import EnsembleSummary, Summary, summarise

_LISTED = 12


def add(commands: options.Commands) -> None:
    parser = options.add_command(commands, "inspect", "say what a model file holds")
    options.add_model(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    summary = summarise(options.load_model(arguments))
    if arguments.json:
        console.say_json(summary.to_json())
        return 0
    console.say_table(list(_lines(summary)))
    if len(summary.ensembles) > 1:
        console.say()
        console.say_table(list(_ensemble_table(summary.ensembles)), right=range(1, 5))
    console.warn(summary.warnings)
    return 0


def _lines(summary: Summary) -> Iterator[tuple[str, str]]:
    yield "File", str(summary.path)
    yield "Format", f"{summary.library} {summary.library_version}"
    yield from summary.facts.items()
    for given in summary.inputs[:_LISTED]:
        shape = ", ".join("any" if size is None else str(size) for size in given.shape or ())
        yield (
            "Input",
            f"{given.name}: {given.type} " + ("of any shape" if given.shape is None else f"[{shape}]"),
        )
        names = [name or f"x[{at}]" for at, name in enumerate(given.features)]
        if any(given.features) and names != [given.name]:
            yield "  features", listed(names, most=_LISTED)
        coded = [(name, values) for name, values in zip(names, given.categories, strict=True) if values]
        yield from (
            ("  categories", f"{name}: {listed(values, most=_LISTED)}") for name, values in coded[:_LISTED]
        )
    if len(summary.inputs) > _LISTED:
        yield "Inputs", f"{len(summary.inputs) - _LISTED:,} more; --json lists them all"
    ensembles = summary.ensembles
    if not ensembles:
        yield "Trees", "none: this graph has no tree operator, so there is nothing to convert"
        return
    totals = [sum(getattr(each, part) for each in ensembles) for part in ("trees", "nodes", "leaves")]
    yield "Trees", "{:,}, with {:,} nodes and {:,} leaves".format(*totals)
    yield "Greatest depth", f"{max(each.depth for each in ensembles):,}"
    if len(ensembles) > 1:
        yield "Ensembles", f"{len(ensembles):,}"
        return
    (only,) = ensembles
    if only.location:
        yield "Location", only.location
    yield "Features used", f"{only.features_used:,} of {only.features:,}, compared as {only.precision}"
    if only.category_splits:
        yield "Category splits", f"{only.category_splits:,}"
    leaves = "linear leaves" if only.linear_leaves else "leaves"
    yield "Outputs", f"{only.outputs:,}: the {only.aggregate} of the {leaves}; transform: {only.transform}"
    if only.classes:
        yield "Classes", listed(only.classes, most=_LISTED)


def _ensemble_table(ensembles: Sequence[EnsembleSummary]) -> Iterator[tuple[str, ...]]:
    yield "Ensemble", "Trees", "Nodes", "Depth", "Outputs", "Location"
    for each in ensembles:
        counts = (f"{count:,}" for count in (each.trees, each.nodes, each.depth, each.outputs))
        yield each.name, *counts, each.location or "top level"
