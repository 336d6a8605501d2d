"""Turning `x = a or x = b or …` back into one test of membership.

Exporters write a category set as a chain of BRANCH_EQ nodes that share their true child. Unfolded into
a plain tree, every link would copy that child's subtree, and nested chains would multiply.
"""

from dataclasses import replace

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.onnx.structure import Warn
from tensorwood.host.normalise import damaged
from tensorwood.model.arrays import Ints, offsets
from tensorwood.model.assemble import Nodes
from tensorwood.model.forest import NONE, Rule, Sets


def fold_chains(nodes: Nodes, roots: Ints, warn: Warn) -> Nodes:
    """The first node of each chain becomes a Rule.IN split; the others become unreachable."""
    rule, left, right, count = np.asarray(nodes.rule), nodes.left, nodes.right, len(nodes.left)
    equal = np.flatnonzero((rule == Rule.EQ) & (left >= 0) & (right >= 0))
    after = right[equal]
    links = equal[
        (rule[after] == Rule.EQ)
        & (left[after] == left[equal])
        & (nodes.feature[after] == nodes.feature[equal])
    ]
    if not len(links):
        return nodes
    following = np.full(count + 1, NONE)  # the extra slot lets NONE follow NONE
    following[links] = right[links]
    entered = np.concatenate([roots, left, np.delete(right, links)])
    heads = np.intersect1d(links, entered)

    # Each round doubles the part of every chain that is known.
    chain, member, jump = np.arange(len(heads)), heads, following
    while (more := jump[member] != NONE).any():
        chain, member = np.concatenate([chain, chain[more]]), np.concatenate([member, jump[member[more]]])
        jump = jump[jump]
        if np.bincount(chain).max() > len(links) + 1:
            damaged("a tree has a cycle, so a row would never reach a leaf")
        limits.NODES.check(len(member))

    last = following[member] == NONE
    rule, right, missing_left = rule.copy(), right.copy(), np.array(nodes.missing_left)
    set_id = np.broadcast_to(nodes.set_id, count).copy()
    rule[heads], set_id[heads] = Rule.IN, len(nodes.sets) + np.arange(len(heads))
    right[heads[chain[last]]] = nodes.right[member[last]]
    tracking = heads[chain[missing_left[member]]]
    if not missing_left[tracking].all():
        warn(
            "Mixed flags in a BRANCH_EQ chain: onnxruntime may heed only the first link's missing-value "
            "flag. Tensorwood heeds all, as the specification says, so their predictions can differ on "
            "missing values."
        )
    missing_left[tracking] = True
    sets = Sets(
        offsets(np.concatenate([np.diff(nodes.sets.start), np.bincount(chain)])),
        np.concatenate([nodes.sets.members, nodes.threshold[member[np.argsort(chain, kind="stable")]]]),
    )
    return replace(nodes, rule=rule, right=right, missing_left=missing_left, set_id=set_id, sets=sets)
