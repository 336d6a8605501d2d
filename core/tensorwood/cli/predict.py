"""`tensorwood predict`"""

import argparse
import io
import shutil
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

from tensorwood.base.files import refuse_overwrite
from tensorwood.cli import console, options
from tensorwood.runtime.predict import ENGINES

if TYPE_CHECKING:
    from tensorwood.data.export import Columns

_HELD_BYTES = 1 << 20
"""More than this of standard output waits in a temporary file."""


def add(commands: options.Commands) -> None:
    parser = options.add_command(
        commands, "predict", "score a table with a source or converted model, as CSV or Parquet"
    )
    options.add_model(parser)
    options.add_data(
        parser,
        "a CSV, Parquet, Feather, JSON Lines, Excel or .npy file, a folder of them, or a pattern in quotes",
        required=True,
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        help="write this .csv, .csv.gz or .parquet file instead of standard output",
    )
    parser.add_argument(
        "--engine",
        type=str.lower,
        choices=ENGINES,
        default="auto",
        help="numpy is Tensorwood's own interpreter, and library the one that wrote the model "
        "(default: onnxruntime for ONNX files; else numpy, or the converted graph for a long table)",
    )
    options.add_device(parser, default="cpu")


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.data.export import check_table_name, save_table
    from tensorwood.data.table import read_table
    from tensorwood.serving.streaming import stream

    if output := arguments.output:
        refuse_overwrite(output, [arguments.model, arguments.preprocess, arguments.data])
        check_table_name(output)
    model = options.load_model(arguments)
    console.warn(model.warnings)
    table = read_table(arguments.data, console.progress, options=options.table_options(arguments))
    # Standard output waits for the last row, or a pipe could take half a table for all of it.
    with tempfile.SpooledTemporaryFile(_HELD_BYTES) as held:
        done = stream(
            model,
            table,
            partial(save_table, output) if output else partial(_hold, held),
            engine=arguments.engine,
            device=arguments.device,
            placed=lambda placement: console.note(placement.summary),
            progress=console.progress,
        )
        console.note(done.note)
        console.warn(done.warnings)
        if not output:
            _print(held)
    return 0


def _hold(held: IO[bytes], batches: Iterable["Columns"]) -> None:
    from tensorwood.data.export import write_table

    held.seek(0)
    held.truncate()
    write_table(held, batches)


def _print(held: IO[bytes]) -> None:
    # A file or a pipe gets the same bytes on every system.
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    held.seek(0)
    shutil.copyfileobj(io.TextIOWrapper(held, "utf-8", newline=""), sys.stdout)
