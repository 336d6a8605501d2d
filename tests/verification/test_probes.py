import itertools

import numpy as np
import pytest

from tensorwood.model.columns import Column, Domain
from tensorwood.model.evaluate import path_to, reach
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.forest import ZERO_BAND, Rule
from tensorwood.verification.probes.prober import probe_rows
from tensorwood.verification.probes.space import ValueSpace
from tests.support.forests import random_forest


def every_kind_of_value(forest, dtype):
    """One or more values from every stretch of the number line that the forest can tell apart."""
    with np.errstate(over="ignore"):
        members = forest.sets.members
        marks = [forest.threshold, members, members + 1, members - 1, [0, ZERO_BAND, -ZERO_BAND]]
        on = np.unique(np.concatenate(marks).astype(dtype))
        beside = [np.nextafter(on, dtype(side)) for side in (-np.inf, np.inf)]
    return np.unique(np.concatenate([on, *beside, np.array([np.nan, np.inf, -np.inf], dtype)]))


@pytest.mark.parametrize("seed", range(24))
def test_reachable_leaves_are_those_that_brute_force_reaches(seed):
    precision, dtype = list(itertools.product([np.float32, np.float64], repeat=2))[seed % 4]
    rules = tuple(Rule) if seed % 3 else (Rule.LE, Rule.LT, Rule.GE, Rule.GT)
    forest = random_forest(seed, trees=2, depth=6, features=2, rules=rules, precision=precision, stop=0.1)
    values = every_kind_of_value(forest, dtype if precision is np.float64 else np.float32)
    reachable = np.unique(reach(forest, np.stack(np.meshgrid(values, values), axis=-1).reshape(-1, 2)))

    rows, coverage = probe_rows(forest, ValueSpace(forest, dtype))

    assert rows.dtype == dtype
    assert np.array_equal(np.unique(reach(forest, rows)), reachable)
    assert coverage.complete
    assert coverage.reachable_leaves == len(reachable)
    unreachable = np.setdiff1d(np.flatnonzero(forest.is_leaf), reachable)
    assert [leaf.node for leaf in coverage.unreachable] == unreachable.tolist()


COLUMNS = [
    (Column(Feature(), "int8"), np.arange(-128.0, 128)),
    (Column(Feature(), "bool"), [0, 1]),
    (Column(Feature(None, tuple("abc"), Unseen.OTHER), "str"), [0, 1, 2, 3, np.nan]),
    (Column(Feature(None, tuple("abc")), "str", Domain(closed=True, takes_missing=False)), [0, 1, 2]),
    (Column(Feature(), "float32", Domain((-1.5, 0.25, 2.0, 7.0), True, False)), [-1.5, 0.25, 2, 7]),
]


@pytest.mark.parametrize("seed", range(20))
def test_rows_hold_only_what_the_columns_take_and_reach_all_that_those_can(seed):
    columns, values = zip(COLUMNS[seed % 5], COLUMNS[(seed + 1 + seed // 5) % 5], strict=True)
    forest = random_forest(seed, trees=3, depth=5, features=2, rules=tuple(Rule), stop=0.1)
    reachable = np.unique(reach(forest, np.stack(np.meshgrid(*values), axis=-1).reshape(-1, 2)))

    rows, coverage = probe_rows(forest, ValueSpace(forest, np.float32, columns, typed=True))

    for given, allowed in zip(rows.T, values, strict=True):
        assert set(np.nan_to_num(given, nan=999)) <= set(np.nan_to_num(allowed, nan=999))
    assert coverage.complete
    assert coverage.reached_leaves == len(reachable)


def arrivals(forest, rows):
    """For each split, the values that these rows bring to it."""
    seen = {}
    for row, leaves in zip(rows, reach(forest, rows), strict=True):
        for node in (node for leaf in leaves for node in path_to(forest, leaf)[:-1]):
            seen.setdefault(node, set()).add(str(row[forest.feature[node]] + np.float32(0)))
    return seen


def test_every_split_sees_its_threshold_both_neighbours_nan_zero_and_infinities():
    # With so many features hardly any repeats on a path, so nearly every value can arrive.
    rules = tuple(Rule)
    forest = random_forest(1, trees=8, depth=4, features=300, rules=rules, awkward=(), stop=0)
    seen = arrivals(forest, probe_rows(forest)[0])
    checked = 0
    for split in np.flatnonzero(~forest.is_leaf):
        above = path_to(forest, split)[:-1]
        if split not in seen or forest.feature[split] in forest.feature[above]:
            continue
        if forest.rule[split] == Rule.IN_RANGES:
            ends = forest.sets[forest.set_id[split]].astype(np.float32)
            wanted = [*ends, *np.nextafter(ends, np.float32(-np.inf))]
        elif forest.rule[split] >= Rule.IN:
            members = forest.sets[forest.set_id[split]]
            wanted = [*members, *members + 1, -0.5]
        else:
            on = np.float32(forest.threshold[split])
            wanted = [on, np.nextafter(on, np.float32(np.inf)), np.nextafter(on, np.float32(-np.inf))]
        assert {str(np.float32(value)) for value in [*wanted, np.nan, 0, np.inf, -np.inf]} <= seen[split]
        checked += 1
    assert checked > 90


def test_many_trees_share_each_row():
    forest = random_forest(2, trees=200, depth=4, features=40, rules=(Rule.LT,), awkward=(), stop=0)
    rows, coverage = probe_rows(forest)
    assert coverage.complete
    assert len(rows) * 15 < coverage.edge_values


def test_a_budget_is_kept_and_coverage_is_what_the_rows_reached():
    forest = random_forest(3, trees=10, depth=9, features=12, rules=(Rule.LT,), awkward=(), stop=0)
    rows, coverage = probe_rows(forest, budget=100)
    assert len(rows) == coverage.rows == 100
    assert coverage.reached_leaves == len(np.unique(reach(forest, rows))) < coverage.reachable_leaves
    assert np.isnan(rows).any()
    assert "budget was 100 rows" in coverage.summary
    assert "100%" not in coverage.summary


def test_a_forest_of_single_leaves_still_gets_a_row():
    rows, coverage = probe_rows(random_forest(0, depth=0))
    assert len(rows) > 0
    assert coverage.complete


def test_the_rows_are_the_same_every_time():
    first, second = (probe_rows(random_forest(5))[0] for _ in range(2))
    assert first.tobytes() == second.tobytes()
