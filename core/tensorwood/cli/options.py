"""The arguments that several commands share."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import is_pattern, refuse_overwrite
from tensorwood.cli import console
from tensorwood.data.options import TableOptions
from tensorwood.formats.options import ModelOptions, offset_names
from tensorwood.runtime.devices import DEVICE_NAMES

if TYPE_CHECKING:
    from tensorwood.data.match import Rows
    from tensorwood.model.model import Model

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_command(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    """`summary` starts in lower case and has no full stop, as in the list of commands."""
    return commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")


MODEL_HELP = "an ONNX, XGBoost, LightGBM, CatBoost or scikit-learn file"
MODEL_FLAGS: dict[str, dict[str, Any]] = {
    "all-trees": {
        "action": "store_true",
        "help": "use every tree of an early-stopped model, not only to its best",
    },
    "trust-pickle": {
        "action": "store_true",
        "help": "let scikit-learn run a pickle, and any code in it, as the reference",
    },
    "category-columns": {
        "metavar": "A,B",
        "type": lambda text: tuple(filter(None, text.split(","))),
        "default": (),
        "help": "the columns of pandas' type category in training, where a LightGBM file leaves that open",
    },
    "preprocess": {
        "metavar": "FILE",
        "type": Path,
        "help": "a saved scaler, encoder or ColumnTransformer to put in front",
    },
    "trees-only": {"action": "store_true", "help": "open the trees of a pipeline without its preprocessing"},
    "offset": {
        "metavar": "COLUMN",
        "type": offset_names,
        "default": (),
        "help": "the column that was base_margin, init_score or baseline in training; for several classes, "
        "their columns with commas",
    },
    "missing": {
        "metavar": "VALUE",
        "type": float,
        "help": "the number that XGBoost took for missing in training; 0 if it was trained on sparse data",
    },
}
"""One for each field of `ModelOptions`."""


def add_model(parser: argparse.ArgumentParser) -> None:
    """MODEL and the flags that `load_model` reads."""
    parser.add_argument("model", metavar="MODEL", type=Path, help=MODEL_HELP)
    for name, settings in MODEL_FLAGS.items():
        parser.add_argument(f"--{name}", **settings)


def model_options(arguments: argparse.Namespace) -> ModelOptions:
    return ModelOptions(**{field.name: getattr(arguments, field.name) for field in fields(ModelOptions)})


def load_model(arguments: argparse.Namespace) -> "Model":
    """The model, without a word about its warnings."""
    from tensorwood.formats.load import load

    return load(arguments.model, model_options(arguments), console.progress)


def add_data(parser: argparse.ArgumentParser, purpose: str, required: bool = False) -> None:
    """--data and the flags that `load_data` reads."""
    parser.add_argument("--data", metavar="FILE|FOLDER", type=_data_path, required=required, help=purpose)
    parser.add_argument(
        "--encoding", metavar="NAME", help="of a text table, such as cp1251 (default: detect)"
    )
    parser.add_argument(
        "--separator",
        metavar="CHAR",
        help="between a text table's cells, such as ';' or tab (default: detect)",
    )
    parser.add_argument(
        "--keep-empty-rows", action="store_true", help="score a row of empty cells as missing values"
    )


def _data_path(text: str) -> Path:
    """The quotes that keep a pattern from the shell keep its ~ too."""
    return Path(os.path.expanduser(text) if is_pattern(Path(text)) else text)  # noqa: PTH111 (never raises)


def table_options(arguments: argparse.Namespace) -> TableOptions:
    return TableOptions(arguments.encoding, arguments.separator, arguments.keep_empty_rows)


def load_data(arguments: argparse.Namespace, model: "Model", aside: Sequence[str] = ()) -> "Rows":
    from tensorwood.data.match import load_rows

    return load_rows(arguments.data, model, console.progress, aside=aside, options=table_options(arguments))


def check_outputs(arguments: argparse.Namespace, sources: Sequence[Path | None]) -> None:
    """-o and --report are refused now, not after the work or with one of the two files written."""
    from tensorwood.data.export import check_table_name

    if arguments.output:
        if not arguments.data:
            raise TensorwoodError("-o needs a table. Give one with --data.")
        check_table_name(arguments.output)
    outputs = list(filter(None, (arguments.output, arguments.report)))
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise TensorwoodError("-o and --report name the same file. Give each its own.")
    for path in outputs:
        refuse_overwrite(path, [*sources, arguments.data])
        if path.is_dir() or not path.parent.is_dir():
            raise TensorwoodError(f"Cannot save {path}. Give a file name in a folder that exists.")


def add_device(parser: argparse.ArgumentParser, default: str = "auto") -> None:
    parser.add_argument(
        "--device",
        type=str.lower,
        choices=DEVICE_NAMES,
        default=default,
        help=f"where to run; auto is a real GPU if one works, else the CPU (default: {default})",
    )


def add_inputs(parser: argparse.ArgumentParser) -> None:
    from tensorwood.conversion.options import INPUTS, ConversionOptions

    parser.add_argument(
        "--inputs",
        type=str.lower,
        choices=INPUTS,
        default=ConversionOptions.inputs,
        help="what the converted graph takes: one matrix with categories as codes, or each raw column by "
        "name, text included (default: features)",
    )


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def count(text: str) -> int:
    """The `type` of a flag that takes a whole number from 1."""
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)
