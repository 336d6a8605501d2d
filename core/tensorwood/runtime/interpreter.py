"""Predictions without onnxruntime: our evaluator for the trees, NumPy for the nodes around them."""

from onnx import ModelProto

from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, Repeater, silent
from tensorwood.graph.files import host_graph
from tensorwood.host import normalise
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.host.shapes import Tensor, declare
from tensorwood.model.arrays import Array
from tensorwood.model.evaluate import evaluate
from tensorwood.model.model import FEATURES, LABEL, PREDICTION, PROBABILITIES, Feeds, Model
from tensorwood.runtime.backends.kernels import numpy_kernel
from tensorwood.runtime.backends.numpy import Evaluator, NumpyBackend
from tensorwood.runtime.batches import Batcher


def interpret(
    model: Model, feeds: Feeds, progress: Progress = silent, trees: Evaluator | None = None
) -> dict[str, Array]:
    """The outputs of any model, source or converted, by the names that its converted graph has.

    `trees` takes the place of our evaluator.
    """
    if model.host is None:
        if FEATURES not in feeds:
            raise DataError(f"No values were given for the model's input {FEATURES!r}.")
        forest, rows = model.ensembles[0].forest, feeds[FEATURES]
        result = trees(0, rows) if trees else evaluate(forest, rows, progress)
        if result.labels is None:
            return {PREDICTION: result.scores}
        return {LABEL: result.labels, PROBABILITIES: result.scores}
    host, ticker = runnable_host(model), Repeater(progress, "Running the graph", pause=0.05)
    backend = NumpyBackend(host, model.ensembles, numpy_kernel, ticker.repeat, trees=trees)
    return Batcher(host).run(backend.run, feeds, None, ticker)


def runnable_host(model: Model) -> ModelProto:
    """The host graph, declaring the batches in which the source itself must be run."""
    host = host_graph(model)
    if not model.ensembles:
        # A graph without trees is kept just as its file has it.
        host = normalise.expanded(host)
        normalise.check_nodes(host)
        normalise.lift(host)
    elif not rows_are_independent(host.graph):
        batches = {each.name: each.shape[0] for each in model.inputs if each.shape and each.shape[0]}
        for value in host.graph.input:
            if value.name in batches and (dims := Tensor.of(value.type).dims):
                declare(value, [batches[value.name], *dims[1:]])
    return host
