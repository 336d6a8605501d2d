import numpy as np
import pytest

from tensorwood.base.errors import ModelError
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.evaluate import evaluate
from tensorwood.model.forest import Rule


def build(left, right, feature=None, threshold=None, value=None, root=0):
    count = len(left)
    nodes = Nodes(
        left=np.array(left),
        right=np.array(right),
        feature=np.array(feature or [0] * count),
        threshold=np.array(threshold or range(count), float),
        value=np.array(value or range(count), float),
        rule=Rule.LE,
        missing_left=False,
    )
    return assemble(nodes, np.array([root]), n_features=2, base=np.zeros(1), precision=np.float32)


def test_shared_children_are_copied_and_unreachable_nodes_dropped():
    forest = build([2, 2, -1, -1, 99], [1, 3, -1, -1, 99])
    assert forest.source_id.tolist() == [0, 2, 1, 2, 3]
    assert evaluate(forest, np.array([[0, 0], [0.5, 0], [5, 0]])).scores.ravel().tolist() == [2, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"left": [1, 0, -1], "right": [2, 2, -1]}, "cycle"),
        ({"left": [0], "right": [0]}, "cycle"),
        ({"left": [1, -1], "right": [7, -1]}, "not there"),
        ({"left": [1, -1], "right": [-1, -1]}, "not there"),
        ({"left": [-1], "right": [-1], "root": 3}, "not there"),
        (
            {"left": [1, -1, -1], "right": [2, -1, -1], "feature": [2, 0, 0]},
            "node 0 of tree 0 reads a feature",
        ),
        ({"left": [1, -1, -1], "right": [2, -1, -1], "feature": [2**32, 0, 0]}, "reads a feature"),
        ({"left": [1, -1, -1], "right": [2, -1, -1], "threshold": [np.nan, 0, 0]}, "not a number"),
        ({"left": [1, -1, -1], "right": [2, -1, -1], "value": [0, 1, np.inf]}, "node 2 .* not finite"),
        ({"left": [1, -1, -1], "right": [2, -1]}, "3 nodes but 2 entries"),
        ({"left": [*range(1, 60), -1], "right": [*range(1, 60), -1]}, "share subtrees"),
        ({"left": [*range(1, 3000), -1], "right": [2999] * 3000}, "levels in one tree"),
    ],
)
def test_a_damaged_tree_is_refused(arguments, message):
    with pytest.raises(ModelError, match=message):
        build(**arguments)
