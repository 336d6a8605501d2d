"""IsolationForest: a forest whose leaves hold the length of the path to them."""

from dataclasses import replace

import numpy as np

from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.wrappers.join import joinable, joined
from tensorwood.formats.sklearn.wrappers.members import Member
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.head import Decision, Head, Labels, Link, Mix

_WITH_REST = Mix((0, 0), (1.0, -1.0), (0.0, 1.0))
"""The anomaly score s becomes [s, 1 − s], for the classes −1 and 1."""


def isolation_forest(site: Site, model: Record) -> Member:
    fitted = site.numbered(model)
    # With all the features, the trees were fitted on them in their own order.
    picks = model.integer("_max_features") != len(site.columns)
    subsets = site.subsets(model, len(fitted))
    members = [
        (inner.taking(subset) if picks else inner).member(each, False)
        for (inner, each), subset in zip(fitted, subsets, strict=True)
    ]
    usual, offset = float(_path_length(np.array(model.integer("max_samples_")))), model.number("offset_")
    if not (joinable(members) and usual and -1 <= offset < 0):
        raise site.refusal("was fitted on a single row, or is damaged")
    trees = []
    for member, (_, each) in zip(members, fitted, strict=True):
        forest, nodes = member.forest, each.record("tree_").array("nodes", (None,), "V")
        lengths = forest.depth + _path_length(nodes["n_node_samples"][forest.source_id])
        trees.append(replace(member, forest=replace(forest, value=lengths[:, None], base=np.zeros(1))))
    head = Head(
        (Mix.scaling(float(-np.log(2) / usual), 1), Link.EXP, _WITH_REST),
        Labels((-1, 1), Decision.AT_LEAST, cut=float(-usual * np.log2(-offset))),
    )
    whole = joined(trees, [np.ones((1, 1))] * len(trees), len(trees), head, site.name)
    return replace(whole, output_names=("path length",))


def _path_length(rows: Array) -> Floats:
    """The mean depth at which a tree grown on that many rows would have isolated one."""
    many = np.maximum(rows, 3).astype(np.float64)
    return np.where(rows <= 2, rows == 2, 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many)
