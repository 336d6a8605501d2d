"""`tensorwood predict`"""

import argparse
import io
import sys
from pathlib import Path

from tensorwood.base.files import refuse_overwrite, replacing
from tensorwood.cli import console, options
from tensorwood.runtime.predict import ENGINES, as_columns, predict


def add(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "predict", "score a table with a source or converted model, as CSV"
    )
    options.add_model(parser)
    options.add_data(parser, "a CSV, TSV, Parquet, Excel or .npy file", required=True)
    parser.add_argument(
        "-o", "--output", metavar="OUT.csv", type=Path, help="write this file instead of standard output"
    )
    parser.add_argument(
        "--engine",
        type=str.lower,
        choices=ENGINES,
        default="auto",
        help="numpy is Tensorwood's own interpreter, and library the one that wrote the model "
        "(default: onnxruntime for ONNX files, else numpy)",
    )
    options.add_device(parser, default="cpu")


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.data.export import write_csv
    from tensorwood.runtime.rounding import Rounding

    if arguments.output:
        refuse_overwrite(arguments.output, [arguments.model, arguments.preprocess, arguments.data])
    model = options.load_model(arguments)
    rows = options.load_data(arguments, model)
    console.note(rows.note)
    console.warn([*model.warnings, *rows.warnings])
    rounding = Rounding(model)
    outputs = predict(
        model,
        rounding.feeds(rows.feeds, rows.lines),
        engine=arguments.engine,
        device=arguments.device,
        placed=lambda placement: console.note(placement.summary),
        progress=console.progress,
    )
    console.warn(rounding.warnings)
    results = as_columns(model, outputs, len(rows))
    columns = {}
    for name, values in rows.extra.items():
        while name in results or name in columns:
            name += " (data)"
        columns[name] = values
    columns |= results
    console.clear_progress()
    if arguments.output:
        with replacing(arguments.output) as stream:
            text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
            write_csv(text, columns)
            text.detach()
    else:
        # A file or a pipe gets the same bytes on every system.
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        write_csv(sys.stdout, columns)
    return 0
