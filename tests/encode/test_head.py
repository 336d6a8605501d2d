from dataclasses import replace

import numpy as np
import pytest

from tensorwood import convert
from tensorwood.model.evaluate import evaluate
from tensorwood.model.head import COMPLEMENT, MIRROR, Decision, Head, Labels, Link, Mix
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.running import run_on_cpu


def run(forest, dtype=np.float32, **options):
    rows = edge_rows(forest, 200, dtype=dtype)
    graph = convert(model_of(forest), input_type=np.dtype(dtype).name, **options).graph
    return run_on_cpu(graph, {"features": rows}), evaluate(forest, rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("link", Link)
def test_each_link_matches_the_evaluator(link, dtype):
    into_unit_range = (Mix((0, 1, 2), (0.02,) * 3, (0.7,) * 3),) if link is Link.PROBIT else ()
    forest = random_forest(
        7, outputs=3, vector=True, partly_carried=True, head=Head((*into_unit_range, link))
    )
    outputs, expected = run(forest, dtype)
    # Six leaves below 4 each, summed and then put through a function of modest slope.
    rounding = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(outputs["prediction"], expected.scores, rtol=rounding, atol=rounding)


def test_a_small_probability_keeps_its_digits():
    forest = replace(random_forest(0, head=Head((MIRROR, Link.SIGMOID))), base=np.array([-30.0]))
    outputs, expected = run(forest)
    np.testing.assert_allclose(outputs["prediction"], expected.scores, rtol=1e-5)


@pytest.mark.parametrize("chunk_rows", [None, 64])
@pytest.mark.parametrize(
    "labels",
    [
        Labels(("north", "<b>", "東")),
        Labels((7, -3, 2**40), carried_only=True),
        Labels((0.5, 1.5), Decision.ABOVE, column=1, cut=1.0),
        Labels((False, True), Decision.AT_LEAST, column=2, cut=1.0),
        Labels((0, 1), Decision.EACH),
    ],
)
def test_labels_match_the_evaluator_on_ties(labels, chunk_rows):
    forest = random_forest(
        3, trees=3, stop=0, outputs=3, vector=True, partly_carried=True, head=Head((COMPLEMENT,), labels)
    )
    forest = replace(forest, value=np.round(forest.value), base=np.zeros(3))
    outputs, expected = run(forest, chunk_rows=chunk_rows)
    assert len(np.unique(expected.labels)) > 1
    assert outputs["label"].tolist() == expected.labels.tolist()
    np.testing.assert_array_equal(outputs["probabilities"], expected.scores)
