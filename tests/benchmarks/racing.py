"""Timing rivals in turns, so that a slow spell of the machine falls on all of them."""

import logging
from contextlib import ExitStack, contextmanager

import onnx

from tensorwood.base.errors import TensorwoodError
from tensorwood.runtime.session import Session

ROUNDS = 9
SECONDS = 0.15
_SLOW_SECONDS = 1.0


@contextmanager
def on_device(graph, device, threads, rows):
    """A rival: gives a function that returns the median seconds for `rows`."""
    graph = graph if isinstance(graph, onnx.ModelProto) else onnx.load(graph)
    feeds = {graph.graph.input[0].name: rows}
    with Session(graph, device, threads=threads) as session:
        yield lambda: session.time(feeds, SECONDS, least=1).median


def race(rivals):
    """Each rival's best round. One that cannot run is left out, with the reason."""
    logging.getLogger("tensorwood").addHandler(logging.NullHandler())
    best, timers = {}, {}
    with ExitStack() as held:
        for name, rival in rivals.items():
            try:
                timers[name] = held.enter_context(rival)
                best[name] = timers[name]()
            except TensorwoodError as error:
                print(f"({name} did not run: {error})")
        for _ in range(ROUNDS - 1):
            for name in best:
                if best[name] < _SLOW_SECONDS:
                    best[name] = min(best[name], timers[name]())
    return best


def verdict(measure, value, limit, at_least=False):
    met = value >= limit if at_least else value <= limit
    target = f"at {'least' if at_least else 'most'} {limit:g}"
    print(f"{measure}: {value:.2f} (target: {target}) {'met' if met else 'MISSED'}")


def print_table(header, rows):
    """Markdown, as the docs hold it."""
    print()
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
