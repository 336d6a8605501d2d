"""`tensorwood export-xgboost`"""

import argparse
from pathlib import Path

from tensorwood.cli import console, options


def add(commands: options.Commands) -> None:
    parser = options.add_command(commands, "export-xgboost", "save a model as JSON for XGBoost 3.2 and later")
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT.json", type=Path, required=True, help="the file to write"
    )


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.formats.xgboost.write import export_xgboost

    model = options.load_model(arguments)
    warnings = export_xgboost(model, arguments.output)
    console.warn([*model.warnings, *warnings])
    trees = model.ensembles[0].forest.n_trees
    console.say(f"Wrote {arguments.output}: {trees:,} {'tree' if trees == 1 else 'trees'}.")
    return 0
