"""`tensorwood-gui`. Arguments are parsed before Qt is imported, so `--help` needs no display."""

import argparse
import contextlib
import signal
import sys
from collections.abc import Sequence
from pathlib import Path


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    from tensorwood.base.version import VERSION
    from tensorwood_resources import examples

    parser = argparse.ArgumentParser(
        prog="tensorwood-gui",
        usage="%(prog)s [MODEL] [DATA] [--example] [--screenshot OUT.png]",
        description="See a tree ensemble, convert it to plain ONNX tensor operators, and check the result.",
    )
    parser.add_argument(
        "files",
        nargs="*",
        type=Path,
        metavar="MODEL, DATA",
        help="a model and a table of rows for it; or several models or a folder to convert; or a JSON report",
    )
    parser.add_argument("--example", action="store_true", help="open the bundled example")
    parser.add_argument(
        "--screenshot", type=Path, metavar="OUT.png", help="open, draw, save a picture of the window and exit"
    )
    parser.add_argument("--version", action="version", version=f"Tensorwood {VERSION}")
    arguments = parser.parse_intermixed_args(argv)
    if arguments.example:
        if arguments.files:
            parser.error("give either files or --example")
        arguments.files = [examples()[0].model, examples()[0].data]
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    # Before the imports. Until there is a window there is nothing to lose, so Ctrl-C just ends the program.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = parse(argv)
    from tensorwood_gui.workers import Workers

    # Started first, so that the child process gets ready while Qt loads.
    with contextlib.closing(Workers()) as workers:
        from tensorwood_gui.launch import launch

        return launch(arguments.files, arguments.screenshot, workers)


if __name__ == "__main__":
    sys.exit(main())
