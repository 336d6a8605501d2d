"""Small forests whose every number is known, and one of each kind of forest, for the tests of the views."""

import numpy as np

from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.features import Feature
from tensorwood.model.forest import NONE, Aggregate, Rule, Sets
from tensorwood.model.head import Head, Labels, Link
from tests.support.forests import model_of

FEATURES = (Feature("income"), Feature("region", ("north", "south", "east")), Feature("age"))
CLASSES = Head((Link.SOFTMAX,), Labels(("a", "b", "c")))
KINDS = {
    "plain": {},
    "a tree per class": {"outputs": 3, "head": CLASSES},
    "votes": {"outputs": 3, "vector": True, "head": CLASSES, "aggregate": Aggregate.AVERAGE},
    "many targets": {"outputs": 30, "vector": True},
    "averaged per class": {"outputs": 2, "aggregate": Aggregate.AVERAGE},
    "minimum": {"outputs": 2, "aggregate": Aggregate.MIN},
    "maximum, partly carried": {
        "outputs": 3,
        "vector": True,
        "aggregate": Aggregate.MAX,
        "partly_carried": True,
    },
    "linear": {"linear": True, "precision": np.float64},
    "single leaves": {"depth": 0},
    "wide": {"features": 1000},
}
"""Arguments for `random_forest`."""


def loans(features=FEATURES):
    """Base 0.5, and three trees, of which the first has nodes 0 to 6:

    income ≤ 52,000 ? (region in {north, east} ? −1 : 2) : (age ≤ 37.5 ? 3 : 4)
    age ≤ 50 ? 0.25 : −0.25
    income ≤ 80,000 ? 0 : 0.5
    """
    left = np.array([1, 3, 5, *[NONE] * 4, 8, NONE, NONE, 11, NONE, NONE])
    nodes = Nodes(
        left=left,
        right=left + 1,
        feature=np.array([0, 1, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0]),
        threshold=np.array([52e3, 0, 37.5, 0, 0, 0, 0, 50, 0, 0, 80e3, 0, 0]),
        value=np.array([0, 0, 0, -1, 2, 3, 4, 0, 0.25, -0.25, 0, 0, 0.5]),
        rule=np.where(np.arange(13) == 1, Rule.IN_FLOOR, Rule.LE),
        missing_left=False,
        set_id=0,
        sets=Sets(np.array([0, 2]), np.array([0.0, 2])),
    )
    forest = assemble(nodes, np.array([0, 7, 10]), n_features=3, base=np.array([0.5]), precision=np.float32)
    return model_of(forest, features)


def chain(depth, threshold=None, rule=Rule.LE, precision=np.float32, zero_missing=False):
    """One tree over one feature, whose k-th split sends k and less to a leaf and the rest on."""
    place = np.arange(2 * depth + 1)
    left = np.where((place % 2 == 0) & (place < 2 * depth), place + 1, NONE)
    thresholds = place / 2 if threshold is None else np.full(len(place), threshold, float)
    nodes = Nodes(left, left + 1, place * 0, thresholds, place * 1.0, rule, False, zero_missing)
    return model_of(assemble(nodes, np.zeros(1), n_features=1, base=np.zeros(1), precision=precision))


def stump(*arguments, **options):
    """The ensemble of a single split."""
    return chain(1, *arguments, **options).ensembles[0]
