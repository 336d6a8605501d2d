import numpy as np
import pytest

from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.features import Feature
from tensorwood.model.forest import Rule, Sets
from tensorwood.model.phrases import number, split_text


@pytest.mark.parametrize(
    ("value", "short", "exact"),
    [
        (52000.0, "52,000", "52000"),
        (float(np.float32(0.1)), "0.1", "0.1"),
        (0.1 + 0.2, "0.3", "0.30000000000000004"),
        (np.nan, "missing", "missing"),
        (-np.inf, "-∞", "-∞"),
    ],
)
def test_numbers(value, short, exact):
    assert (number(value), number(value, exact=True)) == (short, exact)


def test_splits_read_as_people_say_them():
    nodes = Nodes(
        left=np.array([1, 3, -1, -1, -1]),
        right=np.array([2, 4, -1, -1, -1]),
        feature=np.array([0, 1, 0, 0, 0]),
        threshold=np.full(5, 52000.0),
        value=np.zeros(5),
        rule=np.array([Rule.LE, Rule.IN, 0, 0, 0]),
        missing_left=False,
        set_id=0,
        sets=Sets(np.array([0, 2]), np.array([2.0, 0.0])),
    )
    forest = assemble(nodes, np.zeros(1), n_features=2, base=np.zeros(1), precision=np.float32)
    features = (Feature("income"), Feature("region", ("north", "south", "east")))
    assert split_text(forest, features, 0) == "income ≤ 52,000"
    assert split_text(forest, (), 0, left=False) == "x[0] > 52,000"
    assert split_text(forest, features, 1) == "region in {north, east}"
