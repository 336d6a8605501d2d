"""Running converted graphs on plain runtimes, and comparing them with the evaluator."""

import numpy as np
import onnxruntime

from tensorwood.conversion.options import STRATEGIES
from tensorwood.model.evaluate import evaluate, leaf_values, reach
from tensorwood.runtime.backends.openvino import OpenVinoBackend

UNSLICED = tuple(name for name in STRATEGIES if name != "sliced")
"""Those that are meant for any runtime."""


def run_on_cpu(graph, feeds):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    content = graph if isinstance(graph, bytes) else graph.SerializeToString()
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feeds), strict=True))


def run_on_openvino(graph, feeds, saved=None):
    """`saved` is OpenVINO's own file of the graph, to run in its place."""
    names = [output.name for output in graph.graph.output]
    backend = OpenVinoBackend(str(saved) if saved else graph.SerializeToString(), threads=1)
    return dict(zip(names, backend.run(names, feeds), strict=True))


def assert_same_as_evaluator(forest, rows, outputs):
    """For a forest with no head: the same leaves, and sums within the rounding of their terms."""
    reached = reach(forest, rows)
    np.testing.assert_array_equal(outputs["leaf_ids"], forest.leaf_id[reached])
    sizes = np.abs(leaf_values(forest, rows, reached)).sum(axis=(1, 2)) + np.abs(forest.base).max()
    bound = (forest.n_trees + 1) * np.finfo(rows.dtype).eps * sizes[:, None]
    expected = evaluate(forest, rows).scores
    assert outputs["prediction"].shape == expected.shape
    assert (np.abs(outputs["prediction"] - expected) <= bound).all()
