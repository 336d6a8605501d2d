"""Seeded random forests, and the rows that are hardest for them."""

from dataclasses import replace

import numpy as np

from tensorwood.model.arrays import offsets
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import NONE, ZERO_BAND, Aggregate, LinearLeaves, Rule, Sets
from tensorwood.model.model import Format, Model, single_forest

AWKWARD = [0.0, -0.0, 1.0, -1.0, 2.0, 0.1, ZERO_BAND, -ZERO_BAND, np.inf, -np.inf, 3e38]


def random_forest(
    seed,
    *,
    trees=6,
    depth=5,
    features=4,
    outputs=1,
    vector=False,
    rules=tuple(Rule),
    precision=np.float32,
    aggregate=Aggregate.SUM,
    head=None,
    partly_carried=False,
    linear=False,
    awkward=AWKWARD,
    stop=0.2,
):
    """`stop` is the chance that a node above `depth` is a leaf, so some trees are a single leaf."""
    rng = np.random.default_rng(seed)
    left, roots = [], []
    for _ in range(trees):
        roots.append(len(left))
        depths = [0]
        for level in depths:
            if level == depth or rng.random() < stop:
                left.append(NONE)
            else:
                left.append(roots[-1] + len(depths))
                depths += [level + 1] * 2
    left = np.array(left)
    count, width = len(left), outputs if vector else 1
    threshold = rng.normal(size=count)
    if len(awkward):
        threshold = np.where(rng.random(count) < 0.4, rng.choice(awkward, count), threshold)
    sizes = rng.integers(0, 5, 8)
    terms = rng.integers(NONE, features, (count, 2))
    nodes = Nodes(
        left=left,
        right=left + 1,
        feature=rng.integers(0, features, count),
        threshold=threshold.astype(precision),
        value=rng.normal(size=(count, width)).astype(np.float32),
        rule=rng.choice(np.array(rules), count),
        missing_left=rng.random(count) < 0.5,
        zero_missing=rng.random(count) < 0.15 if len(awkward) else False,
        set_id=rng.integers(0, len(sizes), count),
        sets=Sets(offsets(sizes), rng.choice([-2.0, 0, 1, 2, 3, 5, 40, 100_000], sizes.sum())),
        carried=rng.random((count, width)) < 0.4 if partly_carried else None,
        linear=LinearLeaves(rng.normal(size=count), terms, rng.normal(size=terms.shape) * (terms != NONE))
        if linear
        else None,
    )
    if (by_range := nodes.rule == Rule.IN_RANGES).any():
        ends = rng.choice([*rng.normal(size=12), *awkward], sizes.sum())
        sets = Sets(offsets(np.tile(sizes, 2)), np.concatenate([nodes.sets.members, ends]))
        nodes = replace(nodes, set_id=nodes.set_id + by_range * len(sizes), sets=sets)
    return assemble(
        nodes,
        np.array(roots),
        n_features=features,
        base=rng.normal(size=outputs).astype(np.float32),
        precision=precision,
        tree_output=None if vector else np.arange(trees) % outputs,
        aggregate=aggregate,
        head=head,
    )


def model_of(forest, features=()):
    """A model as a reader of a library's own format would make it."""
    return Model(Format.XGBOOST, *single_forest(forest, features))


def edge_rows(forest, count, seed=0, dtype=np.float32, subnormals=True, infinities=True):
    """Rows of values on thresholds and categories, one float to either side, zero and NaN."""
    rng = np.random.default_rng(seed)
    rows = np.empty((count, forest.n_features), dtype)
    for feature in range(forest.n_features):
        splits = np.flatnonzero(forest.feature == feature)
        sets = [forest.sets[i] for i in np.unique(forest.set_id[splits]) if i != NONE]
        with np.errstate(over="ignore"):
            on = np.concatenate([forest.threshold[splits], *sets, [0.0]]).astype(dtype)
            pool = np.concatenate([on, np.nextafter(on, dtype(np.inf)), np.nextafter(on, dtype(-np.inf))])
        special = np.array([np.nan, np.nan, 0.0, -0.0, -0.5, 1.5, -1.0, np.inf, -np.inf], dtype)
        rows[:, feature] = np.where(
            rng.random(count) < 0.2, rng.choice(special, count), rng.choice(pool, count)
        )
    if not subnormals:
        rows[np.abs(rows) < np.finfo(dtype).tiny] = 0
    if not infinities:
        rows[np.abs(rows) > 1e30] = 7
    return rows
