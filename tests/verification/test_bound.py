import numpy as np
import pytest

from tensorwood import convert
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import Aggregate, Rule
from tensorwood.model.head import COMPLEMENT, MIRROR, Head, Labels, Link, Mix
from tensorwood.verification.compare.bound import Arithmetic, beyond, expect
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.running import run_on_cpu
from tests.support.verifying import with_forest

SINGLE = Arithmetic(np.float32, np.float32, np.float32)
HEADS = [
    *((link,) for link in Link if link is not Link.PROBIT),
    (Mix.scaling(0.05, 3), Link.SIGMOID, Link.PROBIT),
    (MIRROR, Link.SIGMOID),
    (Link.SIGMOID, COMPLEMENT),
    (),
]


def expected_and_converted(forest, rows):
    expected = expect(forest, rows, reach(forest, rows), SINGLE)
    return expected, run_on_cpu(convert(model_of(forest)).graph, {"features": rows})


@pytest.mark.parametrize("steps", HEADS, ids=lambda steps: str(Head(steps)))
def test_the_bound_holds_through_every_head_and_stays_small(steps):
    forest = random_forest(len(steps), trees=30, depth=3, outputs=3, head=Head(steps))
    expected, outputs = expected_and_converted(forest, edge_rows(forest, 500))

    assert not beyond(expected.scores, outputs["prediction"], expected.score_bound, np.float32).any()
    assert np.median(expected.score_bound / (1 + np.abs(expected.scores))) < 1e-4
    assert not expected.jumps.any()


@pytest.mark.parametrize("aggregate", Aggregate)
@pytest.mark.parametrize("kind", [{}, {"vector": True, "partly_carried": True}, {"linear": True}])
def test_the_bound_holds_for_every_way_of_combining_trees(aggregate, kind):
    forest = random_forest(4, trees=40, depth=3, outputs=2, aggregate=aggregate, **kind)
    expected, outputs = expected_and_converted(forest, edge_rows(forest, 500, infinities=False))

    assert not beyond(expected.scores, outputs["prediction"], expected.score_bound, np.float32).any()
    assert np.median(expected.score_bound / (1 + np.abs(expected.scores))) < 1e-4


def test_the_bound_holds_for_the_worst_order_and_is_near_it():
    """One large value first, then many that are each just small enough to be lost."""
    forest = random_forest(0, trees=1000, depth=0)
    values = np.r_[1.0, np.full(999, 0.99 * 2.0**-24)][:, None]
    forest = with_forest(model_of(forest), value=values, base=np.zeros(1)).ensembles[0].forest
    rows = np.zeros((1, 4))
    expected = expect(forest, rows, reach(forest, rows), Arithmetic(np.float32, np.float64, np.float64))

    error = expected.margins.item() - float(np.cumsum(values.astype(np.float32), dtype=np.float32)[-1])

    assert 0.95 * expected.margin_bound.item() < error <= expected.margin_bound.item()


def test_only_margins_within_the_bound_of_each_other_are_ties():
    head = Head(labels=Labels((0, 1)))
    forest = random_forest(0, trees=2, depth=0, outputs=2, rules=(Rule.LE,), head=head)
    rows = np.zeros((1, 4))
    for second, is_tie in ((1.0, True), (1 + 1e-7, True), (1 + 1e-5, False)):
        model = with_forest(model_of(forest), value=np.array([[1.0], [second]]), base=np.zeros(2))
        tied = model.ensembles[0].forest
        assert expect(tied, rows, reach(tied, rows), SINGLE).label_ties.item() == is_tie


def test_nan_agrees_only_with_nan_and_overflow_only_with_infinity():
    reference = np.array([np.nan, np.nan, 1.0, 1e300, 1e30, np.inf])
    converted = np.array([np.nan, 1.0, np.nan, np.inf, np.inf, -np.inf], np.float32)
    assert beyond(reference, converted, 1.0, np.float32).tolist() == [False, True, True, False, True, True]
