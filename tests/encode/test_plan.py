from dataclasses import replace

import numpy as np
import pytest

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.encode.costs import Target
from tensorwood.encode.plan import Planner
from tensorwood.encode.routes.ranked import RankedWalk
from tensorwood.encode.strategy import Strategy
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import NONE, Rule
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.running import assert_same_as_evaluator, run_on_cpu


def plain_forest(seed=0, **options):
    forest = random_forest(seed, rules=[Rule.LE], awkward=[], **{"stop": 0} | options)
    return replace(forest, threshold=forest.threshold.round(1).clip(-2, 2), missing_left=~forest.is_leaf)


def operators(forest, **options):
    return [node.op_type for node in convert(model_of(forest), **options).graph.graph.node]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_node_count_does_not_grow_with_the_trees(strategy):
    few, many = (operators(plain_forest(trees=trees, depth=5), strategy=strategy) for trees in (600, 2000))
    assert len(many) == len(few)


def test_a_model_pays_only_for_what_it_uses():
    used = set(operators(plain_forest(trees=30, depth=5, outputs=10), strategy="traversal"))
    assert not used & {"Floor", "Abs", "MatMul", "Mul", "CumSum", "Shape", "Loop"}


@pytest.mark.parametrize("target", Target)
def test_one_deep_tree_does_not_slow_the_shallow_ones(target):
    shallow, deep = plain_forest(trees=1000, depth=4), plain_forest(1, trees=1, depth=18, stop=0.4)
    assert deep.tree_depth[0] == 18
    left = np.concatenate([shallow.left, np.where(deep.is_leaf, NONE, deep.left + shallow.n_nodes)])
    columns = [
        np.concatenate([getattr(f, name) for f in (shallow, deep)])
        for name in ("feature", "threshold", "value")
    ]
    nodes = Nodes(left, left + 1, *columns, Rule.LE, True)
    forest = assemble(nodes, shallow.tree_start, n_features=4, base=np.zeros(1), precision=np.float32)
    for strategy in (None, Strategy.TRAVERSAL):
        assert [len(group.trees) for group in Planner(forest, np.float32).plan(strategy, target).groups] == [
            1000,
            1,
        ]


def test_auto_suits_the_trees():
    def chosen(forest):
        return convert(model_of(forest), target="cpu", portable=True).strategies

    assert chosen(plain_forest(trees=300, depth=3)) == ("lookup",)
    deep = plain_forest(trees=300, depth=7)
    assert chosen(deep) == ("ranked",)
    level = np.where(deep.is_leaf, 0, deep.depth)
    oblivious = replace(deep, threshold=level / 8.0, feature=np.where(deep.is_leaf, NONE, deep.tree % 4))
    assert chosen(oblivious) == ("lookup",)


@pytest.mark.parametrize("strategy", [Strategy.TRAVERSAL, Strategy.RANKED])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_walks_branch_by_category_when_there_are_many_sets(strategy, dtype):
    forest = random_forest(1, trees=60, depth=8, stop=0.05, features=40, precision=dtype)
    assert Planner(forest, dtype).plan(strategy, Target.CPU).numbering.branching
    rows = edge_rows(forest, 300, dtype=dtype)
    options = {"strategy": strategy.value, "target": "cpu", "input_type": rows.dtype.name, "leaf_ids": True}
    assert_same_as_evaluator(
        forest, rows, run_on_cpu(convert(model_of(forest), **options).graph, {"features": rows})
    )


def test_ranked_is_exact_when_it_uses_all_24_bits():
    forest = plain_forest(trees=24, depth=9, features=64)
    forest = replace(forest, threshold=np.where(forest.is_leaf, 0, np.arange(forest.n_nodes) % 251 / 8))
    numbering = Planner(forest, np.float32).plan(Strategy.RANKED, Target.GPU).numbering
    assert numbering.n_columns * 2**numbering.tests.rank_bits * RankedWalk.most_slots(numbering) == 2**24
    assert RankedWalk.most_slots(numbering) == numbering.tree_slots.max() + 1
    rows = edge_rows(forest, 2000)
    conversion = convert(model_of(forest), strategy="ranked", leaf_ids=True)
    assert conversion.strategies == ("ranked",)
    assert_same_as_evaluator(forest, rows, run_on_cpu(conversion.graph, {"features": rows}))
