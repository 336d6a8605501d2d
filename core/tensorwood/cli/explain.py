"""`tensorwood explain`: why a row has its score, and what moves the score in general."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.cli import console, explain_responses, options

if TYPE_CHECKING:
    from tensorwood.analysis.account import Account
    from tensorwood.analysis.row_reasons import RowReasons
    from tensorwood.data.match import Rows
    from tensorwood.model.model import Model
    from tensorwood.runtime.typed_rows import PickedRow

_SHOWN = 20
_BAR = 24


def add(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "explain", "give the reasons for a row's score, or for the model's"
    )
    options.add_model(parser)
    options.add_data(parser, "the table whose rows are explained")
    parser.add_argument(
        "--background",
        metavar="FILE",
        type=Path,
        help="count the node weights from this table (default: the model's own or, for ONNX, from --data)",
    )
    parser.add_argument(
        "--row", metavar="ID", help="explain this row: its id, or 'row 12' as a spreadsheet counts"
    )
    parser.add_argument(
        "--set",
        metavar="COLUMN=VALUE",
        action="append",
        default=[],
        help="edit that row first; nothing after = is a missing value; may be repeated",
    )
    parser.add_argument(
        "--class",
        dest="interest",
        metavar="NAME",
        help="the class or output to follow (default: the second of two; of more, the row's likeliest)",
    )
    parser.add_argument(
        "--cutoff",
        metavar="SCORE",
        type=float,
        help="the score at which your decision turns (default for probabilities: 0.5, or the model's own)",
    )
    explain_responses.add_flags(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT.csv", type=Path, help="write every row's reasons; .parquet for Parquet"
    )
    parser.add_argument(
        "--report", metavar="OUT.html", type=Path, help="write one page to hand to a colleague"
    )


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.analysis.account import account_of
    from tensorwood.analysis.importance import Importance
    from tensorwood.analysis.reason_table import reason_table
    from tensorwood.analysis.reasons import Explainer, refuse_unexplainable
    from tensorwood.analysis.row_reasons import row_reasons
    from tensorwood.analysis.score import all_scores, score_of
    from tensorwood.data.export import save_table
    from tensorwood.data.match import load_rows
    from tensorwood.model.hashed import with_names

    _check(arguments)
    model, rows = options.load_model(arguments), None
    refuse_unexplainable(model)
    score = score_of(model, arguments.interest, arguments.cutoff)
    if arguments.data:
        rows = options.load_data(arguments, model, [*filter(None, [arguments.outcome])])
        model = with_names(model, rows.names, rows.cells)
        console.note(rows.note)
    console.warn([*model.warnings, *(rows.warnings if rows else ())])
    picked = _picked(arguments, model, rows) if rows and arguments.row is not None else None
    counted = rows
    if arguments.background:
        counted = load_rows(
            arguments.background, model, console.progress, options=options.table_options(arguments)
        )
        console.warn(f"In {arguments.background.name}: {warning}" for warning in counted.warnings)
    explainer = Explainer(
        model, counted.feeds if counted else None, console.progress, recount=counted is not rows
    )
    row = importance = None
    if picked:
        if arguments.interest is None and score.of_classes and len(score.labels) > 2:
            likeliest = all_scores(model, score, picked.unedited.feeds(model))[0].argmax()
            score = score_of(model, score.labels[likeliest], arguments.cutoff)
        row = row_reasons(explainer, score, picked, rows, console.progress)
    asked = explain_responses.questions(arguments, model, score, rows)
    if rows and arguments.output:
        importance, every_class = Importance(explainer, len(rows)), arguments.interest is None
        table = reason_table(
            explainer, score, rows, console.progress, every_class=every_class, importance=importance
        )
        save_table(arguments.output, table)
        unedited = ", without the edits" if arguments.set else ""
        console.note(f"Wrote {arguments.output}, with the reasons of {importance.scope}{unedited}.")
    account = account_of(explainer, score, rows, row, console.progress, importance=importance)
    if asked is not None:
        account = account.asking(*asked, console.progress)
    if arguments.report:
        account.save(arguments.report, console.progress)
        console.note(f"Wrote {arguments.report}.")
    if row is not None:
        _describe_row(account, row)
    else:
        _describe_model(account)
    for note in explainer.notes if rows else ():
        console.say(f"\n{note}")
    if asked is not None:
        explain_responses.describe(account, asked[1])
    return 0


def _check(arguments: argparse.Namespace) -> None:
    if arguments.row is not None and not arguments.data:
        raise TensorwoodError("--row needs a table. Give one with --data.")
    if arguments.set and arguments.row is None:
        raise TensorwoodError("--set edits one row. Say which with --row.")
    options.check_outputs(arguments, [arguments.model, arguments.preprocess, arguments.background])


def _picked(arguments: argparse.Namespace, model: "Model", rows: "Rows") -> "PickedRow":
    from tensorwood.data.ids import find_rows, row_title
    from tensorwood.data.layout import find_column
    from tensorwood.data.typed import typed_value
    from tensorwood.model.features import feature_name
    from tensorwood.model.phrases import listed, quoted
    from tensorwood.runtime.typed_rows import PickedRow, row_of

    if len(found := find_rows(rows, arguments.row)) > 1:
        lines = rows.lines[found].tolist()
        raise DataError(
            f"{len(found):,} rows have the id {quoted(arguments.row)}: rows {listed(lines)}. "
            f"Name one, as in --row 'row {lines[0]}'."
        )
    row = unedited = row_of(model, rows, place := int(found[0]))
    features = tuple(column.feature for column in model.columns)
    names = [feature_name(features, at) for at in range(len(features))]
    for edit in arguments.set:
        # A name and a value may each hold an equals sign.
        cuts = [
            (find_column(names, edit[:at]), edit[at + 1 :]) for at, sign in enumerate(edit) if sign == "="
        ]
        known = [(column, typed) for column, typed in cuts if column is not None]
        if not known:
            raise TensorwoodError(
                f"--set takes COLUMN=VALUE, and {quoted(edit)} names none of the model's columns: "
                f"{listed(names, quoted, most=20)}."
            )
        column, typed = known[-1]
        row = row.with_value(column, *typed_value(model.columns[column], names[column], typed))
    return PickedRow(place, row_title(rows, place), row, unedited)


def _describe_row(account: "Account", row: "RowReasons") -> None:
    for line in filter(None, (row.title, row.headline, row.others, row.edits)):
        console.say(line)
    for waterfall in account.waterfalls:
        aspect, largest = waterfall.aspect, float(abs(waterfall.amounts).max()) or 1
        console.say(f"\nReasons for the {aspect.title}. {row.gist(waterfall)}")
        base = aspect.score_at(waterfall.base) if aspect.link else None
        lines = [
            (
                "Base",
                "" if base is None else f"({row.score.text(base)})",
                waterfall.text(waterfall.base, False),
                "",
            )
        ]
        for fall in waterfall.falls(_SHOWN):
            bar = ("+" if fall.amount > 0 else "-") * round(_BAR * min(abs(fall.amount) / largest, 1))
            lines.append((fall.name, row.value(fall.column), waterfall.text(fall.amount), bar))
        result = "" if base is None else f"({row.score.text(row.result)})"
        lines.append(("This row", result, waterfall.text(waterfall.total, False), ""))
        console.say_table([("", *line) for line in lines], right=[3])
        if not aspect.decides:
            console.say(aspect.reading)


def _describe_model(account: "Account") -> None:
    if account.importance is None:
        console.say("Reasons and importance are those of rows. Give a table with --data.")
        return
    for aspect in account.aspects:
        ranking = account.ranking(aspect)
        console.say(
            f"Importance for the {aspect.title}: the mean absolute reason over {account.importance.scope}"
        )
        lines = [
            ("", name, text, f"{share:.1%}", "#" * round(_BAR * share / (ranking[0][1] or 1)))
            for name, share, text in ranking[:_SHOWN]
        ]
        if rest := ranking[_SHOWN:]:
            lines.append(("", f"{len(rest):,} more", "", f"{sum(each[1] for each in rest):.1%}", ""))
        console.say_table(lines, right=[2, 3])
