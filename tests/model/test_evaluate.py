import math
import operator

import numpy as np
import pytest

from tensorwood.base.errors import Cancelled, DataError
from tensorwood.model.evaluate import evaluate, path, reach
from tensorwood.model.forest import ZERO_BAND, Aggregate, Rule, Sets
from tensorwood.model.matrices import decisions, matrices
from tests.support.forests import edge_rows, random_forest

COMPARE = [operator.le, operator.lt, operator.ge, operator.gt, operator.eq, operator.ne]


def plain_walk(forest, tree, row):
    nodes = [int(forest.roots[tree])]
    while not forest.is_leaf[node := nodes[-1]]:
        x, rule = float(forest.precision(row[forest.feature[node]])), forest.rule[node]
        if math.isnan(x) or (forest.zero_missing[node] and abs(x) <= ZERO_BAND):
            left = forest.missing_left[node]
        elif rule < Rule.IN:
            left = COMPARE[rule](x, forest.threshold[node])
        elif rule == Rule.NOT_IN:
            left = x not in forest.sets[forest.set_id[node]].tolist()
        elif rule == Rule.IN_RANGES:
            left = sum(end <= x for end in forest.sets[forest.set_id[node]].tolist()) % 2
        else:
            code = x if rule == Rule.IN else np.floor(x) if rule == Rule.IN_FLOOR else np.trunc(x)
            left = code in forest.sets[forest.set_id[node]].tolist()
        nodes.append(int(forest.left[node] if left else forest.right[node]))
    return nodes


@pytest.mark.parametrize("seed", range(6))
def test_leaves_and_paths_match_a_plain_walk(seed):
    forest = random_forest(seed, precision=[np.float32, np.float64][seed % 2])
    rows = edge_rows(forest, 100, seed)
    walks = [[plain_walk(forest, tree, row) for tree in range(forest.n_trees)] for row in rows]
    assert reach(forest, rows).tolist() == [[walk[-1] for walk in row] for row in walks]
    assert path(forest, 2, rows[5]).tolist() == walks[5][2]


@pytest.mark.parametrize("aggregate", Aggregate)
def test_an_output_that_no_leaf_carries_is_zero(aggregate):
    forest = random_forest(1, trees=3, outputs=3, vector=True, aggregate=aggregate, partly_carried=True)
    rows = edge_rows(forest, 60)
    reduce = {"sum": sum, "average": lambda values: sum(values) / 3, "minimum": min, "maximum": max}
    margins = evaluate(forest, rows).margins
    for leaves, row_margins in zip(reach(forest, rows), margins, strict=True):
        for output in range(3):
            values = [forest.value[leaf, output] for leaf in leaves if forest.carried[leaf, output]]
            expected = reduce[aggregate.value](values) + forest.base[output] if values else 0
            assert row_margins[output] == pytest.approx(expected)
    assert (margins == 0).any()


@pytest.mark.parametrize("seed", range(4))
def test_the_matrices_pick_the_leaf_that_the_walk_reaches(seed):
    forest = random_forest(seed)
    rows = edge_rows(forest, 20, seed)
    for tree in range(forest.n_trees):
        m = matrices(forest, tree)
        np.testing.assert_array_equal(m.D, (m.C == 1).sum(axis=0))
        for row, leaf in zip(rows, reach(forest, rows)[:, tree], strict=True):
            P = decisions(forest, m.splits, row)
            np.testing.assert_array_equal(m.product(P), P.astype(int) @ m.C)
            E = m.product(P) == m.D
            assert m.leaves[E].tolist() == [leaf]
            np.testing.assert_array_equal(E @ m.V, forest.value[leaf])


def test_no_rows_too_few_columns_and_cancelling():
    forest = random_forest(0, outputs=2)
    assert evaluate(forest, np.zeros((0, 4))).scores.shape == (0, 2)
    with pytest.raises(DataError, match="4 values"):
        evaluate(forest, np.zeros((3, 2)))

    def cancel(share, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        evaluate(forest, np.zeros((3, 4)), cancel)


@pytest.mark.parametrize("count", [3, 5000])
def test_set_membership_with_few_and_with_very_many_sets(count):
    sets = Sets(np.arange(count + 1), np.arange(count) * 2.0)
    set_ids, values = np.array([0, 1, 1, 2, 2, 2]), np.array([0, 2, 4, 3, np.nan, 1e9])
    assert sets.contains(set_ids, values).tolist() == [True, True, False, False, False, False]
