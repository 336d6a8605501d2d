"""`tensorwood bench`"""

import argparse
from collections.abc import Iterator

from tensorwood.cli import console, options
from tensorwood.model.phrases import size_text
from tensorwood.runtime.timing import P99_SAMPLES
from tensorwood.speed.result import BATCHES, SECONDS, Benchmark


def add(commands: options.Commands) -> None:
    parser = options.add_command(commands, "bench", "time the original against each encoding, by batch size")
    options.add_model(parser)
    options.add_device(parser)
    parser.add_argument(
        "--batches",
        metavar="N,N,...",
        type=lambda text: [options.count(part) for part in text.split(",")],
        default=BATCHES,
        help=f"batch sizes (default: {','.join(map(str, BATCHES))})",
    )
    parser.add_argument(
        "--strategy",
        action="append",
        type=str.lower,
        help="time only this one; may be repeated (default: all)",
    )
    options.add_data(parser, "time on these rows, not on made-up ones")
    parser.add_argument(
        "--threads",
        metavar="N",
        type=options.count,
        help="CPU threads for every contender (default: all cores)",
    )
    parser.add_argument(
        "--seconds", type=float, default=SECONDS, help=f"time to spend on each figure (default: {SECONDS})"
    )
    options.add_inputs(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from tensorwood.model.hashed import with_names
    from tensorwood.speed.bench import bench

    model = options.load_model(arguments)
    feeds = None
    if arguments.data:
        rows = options.load_data(arguments, model)
        console.note(rows.note)
        console.warn(rows.warnings)
        model, feeds = with_names(model, rows.names, rows.cells), rows.feeds
    result = bench(
        model,
        device=arguments.device,
        batches=arguments.batches,
        strategies=arguments.strategy,
        feeds=feeds,
        threads=arguments.threads,
        seconds=arguments.seconds,
        inputs=arguments.inputs,
        progress=console.progress,
    )
    if arguments.json:
        console.say_json(result.to_json())
    else:
        _show(result)
    return 0


def _show(result: Benchmark) -> None:
    where = result.device if result.is_gpu else f"the {result.device} (no GPU was used)"
    console.say(
        f"{result.model}: the original on the CPU, the encodings on {where}. CPU threads: {result.threads}."
    )
    console.say(f"Times are for a whole batch, copies included. A p99 needs {P99_SAMPLES} runs.\n")
    console.say_table(list(_timings(result)), right=(0, 2, 3, 4, 5, 6))
    console.say()
    console.say_table(list(_sizes(result)), right=(1, 2, 3))
    console.say()
    for series in result.series:
        if series.note:
            console.say(f"{series.name}: {series.note}")
    console.say(result.verdict)


def _timings(result: Benchmark) -> Iterator[tuple[str, ...]]:
    yield "Batch", "Contender", "Median", "p99", "Runs", "Rows/s", "Speed-up"
    for rows in result.batches:
        original, batch = result.original.at(rows), f"{rows:,}"
        for series in result.series:
            if timing := series.at(rows):
                yield (
                    batch,
                    series.title,
                    _duration(timing.median),
                    "-" if timing.p99 is None else _duration(timing.p99),
                    f"{timing.samples:,}",
                    f"{rows / timing.median:,.0f}",
                    f"{original.median / timing.median:.2f}" if original and not series.original else "",
                )
                batch = ""


def _sizes(result: Benchmark) -> Iterator[tuple[str, ...]]:
    yield "Contender", "File", "Process memory (measured)", "Memory per row (calculated)"
    for series in result.series:
        sizes = (series.file_bytes, series.peak_bytes, series.row_bytes)
        yield series.title, *("-" if size is None else size_text(size) for size in sizes)


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:,.3f} ms"
