"""Holding a model that was read from CatBoost or scikit-learn to what the library itself predicts."""

import numpy as np

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.model.evaluate import evaluate, leaf_values, reach
from tests.support.running import run_on_cpu


def assert_predicts(model, rows, scores, labels=None, leaves=None):
    """The evaluator gives the library's scores, labels and leaves, and so does every strategy."""
    forest = model.ensembles[0].forest
    ours, reached = evaluate(forest, rows), reach(forest, rows)
    scores = np.reshape(scores, (len(rows), -1))
    np.testing.assert_allclose(ours.scores, scores, rtol=1e-9, atol=1e-12)
    assert (labels is None) == (ours.labels is None)
    if labels is not None:
        labels = np.reshape(labels, ours.labels.shape)
        assert ours.labels.tolist() == labels.tolist()
    if leaves is not None:
        np.testing.assert_array_equal(forest.source_id[reached], np.reshape(leaves, reached.shape))

    eps = np.finfo(rows.dtype).eps
    sizes = np.abs(leaf_values(forest, rows, reached)).sum(axis=1).max(axis=1) + np.abs(forest.base).max()
    # No link here more than doubles an error, beyond the size of its own result; the link itself rounds too.
    bound = (2 * (forest.n_trees + 2) * eps * sizes[:, None] + 8 * eps) * np.maximum(
        1, np.abs(scores)
    ) + 1e-12
    for strategy in STRATEGIES:
        graph = convert(model, strategy=strategy, leaf_ids=True, input_type=rows.dtype.name).graph
        outputs = run_on_cpu(graph, {"features": rows})
        np.testing.assert_array_equal(outputs["leaf_ids"], forest.leaf_id[reached], err_msg=strategy)
        converted = outputs["prediction" if labels is None else "probabilities"]
        assert converted.shape == scores.shape
        assert (np.abs(converted - scores) <= bound).all(), strategy
        if labels is not None:
            clear = _is_clear(forest, ours.margins, bound.max(axis=1))
            assert clear.mean() > 0.5
            assert outputs["label"][clear].tolist() == labels[clear].tolist(), strategy


def _is_clear(forest, margins, bound):
    """Rows whose label does not hang on rounding."""
    labels = forest.head.labels
    if labels.decision.name != "LARGEST":
        return np.abs(margins - labels.cut).min(axis=1) > bound
    ranked = np.sort(np.pad(margins, [(0, 0), (1, 0)], constant_values=-np.inf), axis=1)
    return ranked[:, -1] - ranked[:, -2] > bound
