"""SHAP values of a forest against their definition."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from tensorwood.base.errors import Cancelled
from tensorwood.explanation.shapley import values as values_module
from tensorwood.explanation.shapley.values import Shapley
from tensorwood.explanation.shapley.weights import counted_weights, node_weights
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.evaluate import as_seen, evaluate, goes_left
from tensorwood.model.forest import NONE, Aggregate, Rule
from tests.support.forests import edge_rows, random_forest


def expected_margins(forest, weight, rows, known):
    """[rows, outputs]: a row obeys the splits on `known` features, and follows the weights at the others."""
    seen = as_seen(forest, rows)

    def under(node):
        left = forest.left[node]
        return weight[node] if left == NONE else under(left) + under(left + 1)

    def mean(node):
        if (left := forest.left[node]) == NONE:
            return forest.value[node]
        if forest.feature[node] in known:
            share = goes_left(forest, np.full(len(rows), node), seen[:, forest.feature[node]])[:, None]
        else:
            share = under(left) / under(node) if under(node) else 0.5
        return share * mean(left) + (1 - share) * mean(left + 1)

    total = np.zeros((len(rows), forest.n_outputs))
    for root, first in zip(forest.roots, forest.tree_output, strict=True):
        total[:, first : first + forest.width] += mean(root)
    return forest.base + total / (forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1)


def brute_force(forest, weight, rows, player_of):
    count = player_of.max() + 1
    worth = {
        frozenset(team): expected_margins(forest, weight, rows, np.flatnonzero(np.isin(player_of, team)))
        for size in range(count + 1)
        for team in itertools.combinations(range(count), size)
    }
    values = np.zeros((len(rows), count, forest.n_outputs))
    for team, margins in worth.items():
        for player in set(range(count)) - team:
            values[:, player] += (worth[team | {player}] - margins) / count / math.comb(count - 1, len(team))
    return values, worth[frozenset()][0]


@pytest.mark.parametrize("seed", range(16))
def test_random_forests_match_brute_force(seed, monkeypatch):
    if seed % 2:
        for name, size in {
            "_BLOCK_NODES": 40,
            "_MOST_ROWS": 70,
            "_CACHED_CELLS": 300,
            "_TABLE_CELLS": 90,
        }.items():
            monkeypatch.setattr(values_module, name, size)
    forest = random_forest(
        seed,
        trees=5,
        features=5,
        outputs=1 + seed % 3,
        vector=seed % 4 == 1,
        precision=(np.float32, np.float64)[seed % 5 == 0],
        aggregate=(Aggregate.SUM, Aggregate.AVERAGE)[seed % 4 == 3],
    )
    rows, rng = edge_rows(forest, 100, seed, forest.precision), np.random.default_rng(seed)
    # Counts leave many nodes with no weight at all.
    weight = counted_weights(forest, rows[:30]) if seed % 3 else rng.random(forest.n_nodes) * forest.is_leaf
    player_of = np.array([0, 1, 2, 1, 3]) if seed % 4 == 2 else np.arange(5)
    expected, base = brute_force(forest, weight, rows, player_of)
    shapley = Shapley(forest, weight, player_of)
    np.testing.assert_allclose(shapley.base, base, atol=1e-12)
    # One row, a few and many each take their own way.
    for count in (1, 3, 40, 100):
        np.testing.assert_allclose(shapley.values(rows[:count]), expected[:count], atol=1e-12)
    of_output, of_player = rng.normal(size=forest.n_outputs), rng.integers(2, size=player_of.max() + 1) / 2
    parts = shapley.by_tree(rows[7], of_output, of_player)
    assert parts.sum() == pytest.approx(of_player @ expected[7] @ of_output, abs=1e-12)


def test_counted_weights_are_the_rows_at_each_node():
    forest = random_forest(3)
    rows = edge_rows(forest, 200)
    weight = counted_weights(forest, rows)
    assert node_weights(forest, weight)[forest.roots].tolist() == [200] * forest.n_trees
    np.testing.assert_allclose(Shapley(forest, weight).base, evaluate(forest, rows).margins.mean(axis=0))


@pytest.mark.parametrize("depth", [40, 90])
def test_a_deep_path_is_as_accurate_as_a_short_one(depth):
    """A chain with one leaf worth 1 at its end, against the same game in exact fractions."""
    rng = np.random.default_rng(depth)
    place = np.arange(2 * depth + 1)
    left = np.where((place % 2 == 0) & (place < 2 * depth), place + 1, NONE)
    weight = np.round(1e6 * 0.85 ** (place / 2) * rng.uniform(0.02, 1, len(place))) + 1
    nodes = Nodes(
        left, left + 1, place // 2, place * 0.0, 1.0 * (place == 2 * depth), Rule.LE, False, weight=weight
    )
    forest = assemble(nodes, np.zeros(1), n_features=depth, base=np.zeros(1), precision=np.float32)
    totals = node_weights(forest, forest.weight)[::2].astype(int).tolist()
    chances = [Fraction(below, above) for above, below in itertools.pairwise(totals)]
    rows = np.ones((2, depth))
    rows[1, [3, 17]] = -1
    found = Shapley(forest, forest.weight).values(rows)[:, :, 0]
    for row, player in itertools.product(range(2), (0, 3, depth - 1)):
        by_size = [Fraction(1)]
        for other in set(range(depth)) - {player}:
            met = int(rows[row, other] > 0)
            by_size = [
                a * chances[other] + b * met for a, b in zip([*by_size, 0], [0, *by_size], strict=True)
            ]
        mean = sum(each / math.comb(depth - 1, size) for size, each in enumerate(by_size)) / depth
        exact = float(mean * (int(rows[row, player] > 0) - chances[player]))
        assert found[row, player] == pytest.approx(exact, rel=1e-11, abs=0)


def test_progress_rises_and_cancels(monkeypatch):
    monkeypatch.setattr(values_module, "_BLOCK_NODES", 40)
    forest = random_forest(1, trees=12)
    shapley, rows, shares = Shapley(forest, forest.is_leaf * 1.0), edge_rows(forest, 50), []
    shapley.values(rows, lambda share, step: shares.append(share))
    assert shares == sorted(shares) and shares[0] == 0 and 0.5 < shares[-1] <= 1

    def stop(share, step):
        if share > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        shapley.values(rows, stop)
