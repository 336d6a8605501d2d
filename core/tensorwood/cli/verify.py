"""`tensorwood verify`: is a converted file equivalent to its model?"""

import argparse
import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from tensorwood.cli import console, options

if TYPE_CHECKING:
    from tensorwood.verification.report.record import Report


def add(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "verify", "check that a converted file predicts what its model does"
    )
    options.add_model(parser)
    parser.add_argument(
        "converted", metavar="CONVERTED", type=Path, help="an ONNX file, from Tensorwood or from another tool"
    )
    options.add_data(parser, "also compare on the rows of this table")
    parser.add_argument(
        "--reference-column",
        metavar="NAME",
        help="a column of the data with your own predictions; for several scores, their names with commas",
    )
    parser.add_argument(
        "--cutoff", metavar="SCORE", type=float, help="count the decisions that flip at this score"
    )
    parser.add_argument(
        "--exhaustive", action="store_true", help="lift the budget on rows made from a very large model"
    )
    options.add_device(parser)
    parser.add_argument(
        "--write-test-data",
        metavar="FOLDER",
        type=Path,
        help="write the rows and expected outputs there, in ONNX's test-data layout, for another runtime",
    )
    parser.add_argument(
        "--outputs-from",
        metavar="FOLDER",
        type=Path,
        help="judge the results that another runtime has added to such a folder",
    )
    options.add_json(parser)
    parser.add_argument(
        "--report",
        metavar="OUT.html",
        type=Path,
        action="append",
        default=[],
        help="write the report, as JSON if the name ends in .json; may be given twice",
    )
    parser.add_argument("--prepared-by", metavar="NAME", default="", help="who prepared the report")
    parser.add_argument("--comment", metavar="TEXT", default="", help="a remark to print in the report")
    parser.add_argument(
        "--redact", action="store_true", help="leave the data's ids and values out of the report"
    )


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.base.errors import TensorwoodError
    from tensorwood.base.files import refuse_overwrite
    from tensorwood.formats.recorded import load_as_converted
    from tensorwood.verification.compare.column import column_names
    from tensorwood.verification.verify import verify

    # Refused now, not after a long check.
    for path in arguments.report:
        refuse_overwrite(path, [arguments.model, arguments.preprocess, arguments.converted, arguments.data])
        if not path.parent.is_dir():
            raise TensorwoodError(
                f"Cannot save {path}: there is no folder {path.parent}. Choose another place."
            )
    asked = options.model_options(arguments)
    model, notes = load_as_converted(arguments.model, arguments.converted, asked, console.progress)
    for note in notes:
        console.note(note)
    aside = column_names(arguments.reference_column) if arguments.reference_column else []
    rows = arguments.data and model.ensembles and options.load_data(arguments, model, aside)
    report = verify(
        model,
        arguments.converted,
        rows=rows or None,
        device=arguments.device,
        reference_column=arguments.reference_column,
        cutoff=arguments.cutoff,
        exhaustive=arguments.exhaustive,
        write_test_data=arguments.write_test_data,
        outputs_from=arguments.outputs_from,
        progress=console.progress,
    ).annotated(prepared_by=arguments.prepared_by, comment=arguments.comment)
    # The warnings are for the person at the terminal, so they stay whole.
    console.warn(report.warnings)
    if (folder := arguments.write_test_data) and report.equivalent:
        console.note(
            f"Wrote {folder}. Run each set's input_K.pb, save the outputs beside them as result_K.pb, "
            "and repeat this command with --outputs-from."
        )
    elif folder:
        console.note("No test data was written, since the file is not equivalent.")
    if arguments.redact:
        report = report.redacted()
    for path in arguments.report:
        report.save(path)
    if arguments.json:
        console.say(report.to_json())
    else:
        _describe(report)
    return 0 if report.equivalent else 1


def _describe(report: "Report") -> None:
    from tensorwood.verification.report.tables import figures, finding_heads

    _paragraph(report.verdict)
    for problem in report.problems:
        _paragraph(problem, "  - ")
    for check in report.checks:
        console.say(f"\n{check.title}")
        console.say_table([(f"  {label}", text) for label, text in figures(check, report.cutoff)])
        for head, found in zip(finding_heads(check), check.findings, strict=True):
            console.say(f"  {head}")
            _paragraph(found.example.text, "    ")
    console.say()
    facts = {
        "Reference": report.reference,
        "Device": report.placement,
        "Data": report.data.description if report.data else "",
        "Coverage": report.coverage.summary if report.coverage.leaves else "",
    }
    for label, text in facts.items():
        _paragraph(text, f"{label:11}")
    if report.not_tested:
        console.say("\nNot tested")
    for note in report.not_tested:
        _paragraph(note, "  - ")


def _paragraph(text: str, lead: str = "") -> None:
    """Wrapped only on a terminal, so that a script can search for a whole sentence."""
    width = shutil.get_terminal_size((10**6, 0)).columns
    for line in textwrap.wrap(
        text, max(40, width), initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    ):
        console.say(line)
