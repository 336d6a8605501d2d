"""`tensorwood convert`"""

import argparse
from dataclasses import fields
from pathlib import Path

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import refuse_overwrite
from tensorwood.cli import console, options
from tensorwood.conversion.options import AUTO, INPUT_TYPES, STRATEGIES, TARGETS, ConversionOptions


def add(commands: options.Commands) -> None:
    parser = options.add_command(commands, "convert", "convert a model to plain ONNX tensor operators")
    options.add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT.onnx", type=Path, required=True, help="the file to write"
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--strategy",
        type=str.lower,
        choices=[AUTO, *STRATEGIES],
        default="auto",
        help="the encoding; auto picks by a cost model (default: auto)",
    )
    choice.add_argument(
        "--tune", action="store_true", help="time the encodings on --device and keep the fastest"
    )
    parser.add_argument(
        "--target",
        type=str.lower,
        choices=TARGETS,
        default="gpu",
        help="where it will run: gpu is any GPU or runtime, cuda and cpu are onnxruntime's (default: gpu)",
    )
    parser.add_argument(
        "--portable", action="store_true", help="for strict runtimes: tensors and standard operators only"
    )
    options.add_inputs(parser)
    parser.add_argument(
        "--input-type",
        type=str.lower,
        choices=INPUT_TYPES,
        default=AUTO,
        help="the type of numbers, for sources other than ONNX; auto is float32 for features, and the "
        "model's own for columns (default: auto)",
    )
    parser.add_argument(
        "--chunk-rows",
        metavar="N",
        type=options.count,
        help="score at most N rows at a time, inside the graph",
    )
    parser.add_argument(
        "--leaf-ids", action="store_true", help="add an output with the leaf reached in each tree"
    )
    options.add_data(
        parser, "a table with the names of CatBoost's categories, for the converted file to list or to code"
    )
    options.add_device(parser)
    parser.add_argument(
        "--batch",
        metavar="N",
        type=options.count,
        help=f"rows for --tune to time (default: {ConversionOptions.batch})",
    )


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.conversion.convert import convert
    from tensorwood.model.hashed import unnamed_in, with_names
    from tensorwood.model.phrases import counted, size_text

    if not arguments.tune and (arguments.batch or arguments.device != "auto"):
        raise TensorwoodError(
            "--device and --batch only say where to time. Add --tune, or choose with --target."
        )
    refuse_overwrite(arguments.output, [arguments.model, arguments.preprocess, arguments.data])
    model = options.load_model(arguments)
    given = {field.name: getattr(arguments, field.name) for field in fields(ConversionOptions)}
    chosen = ConversionOptions(**{name: value for name, value in given.items() if value is not None})
    if arguments.data:
        rows_read = options.load_data(arguments, model)
        console.warn(rows_read.warnings)
        model = with_names(model, rows_read.names, rows_read.cells)
    conversion = convert(model, chosen, console.progress)
    if nameless := unnamed_in(model):
        remedy = "The table does not hold them" if arguments.data else "--data takes names from a table"
        console.note(
            f"The file lists {counted(nameless, 'category', 'categories')} only by hash, and is exact "
            f"all the same. {remedy}."
        )
    if conversion.tuning:
        rows = [(name, f"{seconds * 1e3:,.3f}") for name, seconds in conversion.tuning]
        console.say_table([("Strategy", f"ms for {chosen.batch:,} rows"), *rows], right=[1])
    conversion.save(arguments.output)
    console.warn(conversion.warnings)
    console.warn(f"not lowered: {what}" for what in conversion.not_lowered)
    trees = sum(ensemble.forest.n_trees for ensemble in model.ensembles)
    used = dict.fromkeys(name for names in conversion.strategies for name in names.split("+"))
    console.say(
        f"Wrote {arguments.output}: {counted(trees, 'tree')} by {', '.join(used)}, "
        f"{size_text(conversion.size)}. Check it with `tensorwood verify`."
    )
    return 0
