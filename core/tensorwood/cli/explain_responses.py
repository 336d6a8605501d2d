"""The part of `explain` that goes beyond reasons: its flags, and what it prints."""

import argparse
from typing import TYPE_CHECKING

from tensorwood.base.errors import TensorwoodError
from tensorwood.cli import console

if TYPE_CHECKING:
    from tensorwood.analysis.account import Account
    from tensorwood.analysis.responder import Responder
    from tensorwood.analysis.responses import Questions
    from tensorwood.analysis.score import Score
    from tensorwood.data.match import Rows
    from tensorwood.model.model import Model

_NODES = 5


def add_flags(parser: argparse.ArgumentParser) -> None:
    for flag, about in (
        ("--lock", "never suggest a change to this column; may be repeated"),
        ("--column", "print this column's response curve and its monotonicity; may be repeated"),
    ):
        parser.add_argument(flag, metavar="COLUMN", action="append", default=[], help=about)
    parser.add_argument(
        "--together",
        metavar="N",
        type=int,
        help="suggest changes to at most this many columns at once (default: 3)",
    )
    parser.add_argument(
        "--rare", metavar="N", type=int, help="list the leaves that at most this many rows reach (default: 5)"
    )
    parser.add_argument(
        "--outcome",
        metavar="COLUMN",
        help="what really happened: gives AUC or RMSE, and the nodes that are most off",
    )


def questions(
    arguments: argparse.Namespace, model: "Model", score: "Score", rows: "Rows | None"
) -> "tuple[Responder, Questions] | None":
    """Refuses what is wrong with the flags before any long work. None where only a table was asked for."""
    from tensorwood.analysis.changes import MOST_COLUMNS
    from tensorwood.analysis.outcome import outcomes
    from tensorwood.analysis.responder import Responder
    from tensorwood.analysis.responses import Questions

    for flag, given in (("--rare", arguments.rare), ("--outcome", arguments.outcome)):
        if given is not None and not rows:
            raise TensorwoodError(f"{flag} needs a table. Give one with --data.")
    for flag, given in (("--lock", arguments.lock or None), ("--together", arguments.together)):
        if given is not None and arguments.row is None:
            raise TensorwoodError(f"{flag} is about changes to one row. Say which with --row.")
        if given is not None and score.cutoff is None:
            raise TensorwoodError(f"{flag} is about changes that cross a cut-off. Give one with --cutoff.")
    for flag, given, least in (("--together", arguments.together, 1), ("--rare", arguments.rare, 0)):
        if given is not None and given < least:
            raise TensorwoodError(f"{flag} must be at least {least}, and is {given}.")
    if rows and arguments.outcome is not None:
        outcomes(rows, score, arguments.outcome)
    wishes = (arguments.row, arguments.report, arguments.rare, arguments.outcome, arguments.column or None)
    if arguments.output and all(each is None for each in wishes):
        return None
    responder = Responder(model, score, rows.feeds if rows else None)
    columns = tuple(dict.fromkeys(map(responder.find, arguments.column)))
    for column in columns:
        responder.axis(column)
    return responder, Questions(
        frozenset(map(responder.find, arguments.lock)),
        arguments.together or MOST_COLUMNS,
        columns,
        arguments.rare,
        arguments.outcome,
        pictures=bool(arguments.report),
    )


def describe(account: "Account", asked: "Questions") -> None:
    from tensorwood.analysis.response_sections import changes_section, model_sections, steps_section

    if (found := account.responses) is None:
        return
    sections = [steps_section(found.charts[at]) for at in asked.columns if at in found.charts]
    if account.row is not None and account.score.cutoff is not None:
        sections.insert(0, changes_section(found))
    for section in (*sections, *model_sections(found, account.rows, _NODES)):
        console.say(f"\n{section.title}. {section.lead}")
        if section.lines:
            lines = [("", *line) for line in (section.heads, *section.lines)]
            console.say_table(lines, right=[at + 1 for at in section.numeric])
        for note in section.notes:
            console.say(note)
    if account.row is not None and account.score.cutoff is None:
        console.say("\nTo see what would change it, give a cut-off with --cutoff.")
    if account.row is None and account.rows and found.rare is None:
        console.say(
            "\nTo list the leaves that few rows reach, which takes a while for this table, add --rare 5."
        )
    if asked.columns and not found.charts:
        console.say("\nA response curve is that of some rows. Give a table with --data.")
