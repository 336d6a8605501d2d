"""`tensorwood compare`: what changed between two models, for whom, and why?"""

import argparse
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tensorwood.cli import console, options
from tensorwood.comparison.names import ROLES, blaming
from tensorwood.formats.options import ModelOptions

if TYPE_CHECKING:
    from tensorwood.comparison.result import ModelComparison
    from tensorwood.comparison.scored import ScoredTable
    from tensorwood.model.model import Model

_SHOWN_ROWS = 5
_SHOWN_MOVES = 10


def add(commands: options.Commands) -> None:
    parser = options.add_command(commands, "compare", "show what changed between two models, and for whom")
    parser.add_argument("old", metavar="OLD", type=Path, help=options.MODEL_HELP)
    parser.add_argument("new", metavar="NEW", type=Path, help="another, of any format")
    options.add_data(parser, "a table with the columns of both; without one, only the inputs are compared")
    parser.add_argument(
        "--cutoff",
        metavar="SCORE",
        type=float,
        help="find the rows that cross this score (default for probabilities: 0.5, or OLD's own threshold)",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT.csv",
        type=Path,
        help="write every changed row with both scores and both models' reasons; .parquet for Parquet",
    )
    options.add_json(parser)
    parser.add_argument("--report", metavar="OUT.html", type=Path, help="write one page with all of it")
    each = parser.add_argument_group(
        "for both models", "For one alone, put old- or new- in front: --old-preprocess FILE, --new-class 1."
    )
    interest = {
        "metavar": "NAME",
        "help": "the class or output to follow (default: the second of two, else the first)",
    }
    columns = options.MODEL_FLAGS["category-columns"] | {
        "help": "the columns, in order, of a file that does not name them"
    }
    flags: dict[str, dict[str, Any]] = {"class": interest, "columns": columns, **options.MODEL_FLAGS}
    for name, settings in flags.items():
        each.add_argument(f"--{name}", **settings)
        hidden: dict[str, Any] = {**settings, "help": argparse.SUPPRESS, "default": None}
        for role in ROLES:
            each.add_argument(f"--{role}-{name}", **hidden)


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.base.errors import TensorwoodError
    from tensorwood.comparison.classes import UnmatchedClasses
    from tensorwood.comparison.compare import NamelessColumns, compare
    from tensorwood.data.table import read_table

    fronts = arguments.preprocess, arguments.old_preprocess, arguments.new_preprocess
    options.check_outputs(arguments, [arguments.old, arguments.new, *fronts])
    old, new = (_load(arguments, role) for role in ROLES)
    reading = options.table_options(arguments)
    table = arguments.data and read_table(arguments.data, console.progress, options=reading)
    both = getattr(arguments, "class")
    interest = arguments.old_class or both, arguments.new_class or (both if arguments.old_class else None)
    columns = arguments.old_columns or arguments.columns, arguments.new_columns or arguments.columns
    try:
        found = compare(
            old,
            new,
            table,
            cutoff=arguments.cutoff,
            interest=interest,
            columns=columns,
            progress=console.progress,
        )
    except UnmatchedClasses as error:
        raise TensorwoodError(f"{error} Give --old-class NAME and --new-class NAME.") from error
    except NamelessColumns as error:
        raise TensorwoodError(f"{error} Or name them with --{error.role}-columns A,B,C.") from error
    for side in found.table.sides if found.table else ():
        console.note(f"{side.role.capitalize()} model: {side.rows.note}")
    console.warn(found.warnings)
    if arguments.output:
        for note in found.export(arguments.output, console.progress):
            console.note(note)
        console.note(f"Wrote {arguments.output}, with each row that changed: {len(found.changed):,} in all.")
    if arguments.report:
        found.save(arguments.report, console.progress)
        console.note(f"Wrote {arguments.report}.")
    if arguments.json:
        console.say_json(found.to_json())
    else:
        _describe(found)
    return 0


def _load(arguments: argparse.Namespace, role: str) -> "Model":
    from tensorwood.base.errors import ModelError
    from tensorwood.formats.load import load

    both, path = options.model_options(arguments), getattr(arguments, role)
    own = {field.name: getattr(arguments, f"{role}_{field.name}") for field in fields(ModelOptions)}
    chosen = replace(both, **{name: value for name, value in own.items() if value is not None})
    try:
        with blaming(role, path, "cannot be opened"):
            return load(path, chosen, console.progress)
    except ModelError as error:
        if named := [flag for flag in options.MODEL_FLAGS if f"--{flag}" in str(error)]:
            error.args = (f"{error} For one model alone, write --old-{named[0]} or --new-{named[0]}.",)
        raise


def _describe(found: "ModelComparison") -> None:
    from tensorwood.comparison import wording

    console.say(found.summary)
    console.say()
    models = zip(ROLES, (found.old, found.new), strict=True)
    console.say_table(
        [
            (role.capitalize(), str(each.path and each.path.name), wording.model_text(each))
            for role, each in models
        ]
    )
    console.say("\nInputs")
    lines = [(f"  {each.column or 'Outputs'}", each.text) for each in found.inputs]
    console.say_table(lines or [(f"  {wording.inputs_headline(())}",)])
    if found.table is None:
        console.say("\nGive --data FILE to see whose scores changed.")
    else:
        _describe_rows(found.table)


def _describe_rows(table: "ScoredTable") -> None:
    from tensorwood.comparison import wording

    _section([("Scores", "Old", "New"), *wording.figures(table)])
    moves = [(f"{each.old} → {each.new}", f"{each.rows:,}") for each in table.class_moves[:_SHOWN_MOVES]]
    _section([("Likeliest class", "Rows"), *moves])
    _section(
        [wording.segment_titles(table), *(wording.segment_cells(table, each) for each in table.segments)]
    )
    furthest = table.furthest_first(table.changed)[:_SHOWN_ROWS].tolist()
    _section([("Changed most", "Old", "New", "Change"), *(wording.row_cells(table, row) for row in furthest)])


def _section(lines: list[tuple[str, ...]]) -> None:
    """Titles, and under them any lines: a name, then numbers."""
    if len(lines) > 1:
        console.say()
        indented = [(f"  {name}", *cells) for name, *cells in lines[1:]]
        console.say_table([lines[0], *indented], right=range(1, len(lines[0])))
