"""`tensorwood inspect`"""

import argparse
from collections.abc import Iterator, Sequence

from tensorwood.cli import console, options
from tensorwood.model.summary import EnsembleSummary, summarise, summary_lines


def add(commands: options.Commands) -> None:
    parser = options.add_command(commands, "inspect", "say what a model file holds")
    options.add_model(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    summary = summarise(options.load_model(arguments))
    if arguments.json:
        console.say_json(summary.to_json())
        return 0
    console.say_table(list(summary_lines(summary)))
    if len(summary.ensembles) > 1:
        console.say()
        console.say_table(list(_ensemble_table(summary.ensembles)), right=range(1, 5))
    console.warn(summary.warnings)
    return 0


def _ensemble_table(ensembles: Sequence[EnsembleSummary]) -> Iterator[tuple[str, ...]]:
    yield "Ensemble", "Trees", "Nodes", "Depth", "Outputs", "Location"
    for each in ensembles:
        counts = (f"{count:,}" for count in (each.trees, each.nodes, each.depth, each.outputs))
        yield each.name, *counts, each.location or "top level"
