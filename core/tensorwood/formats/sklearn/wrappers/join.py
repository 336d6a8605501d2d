"""Many members as one forest, so that hundreds of them cost one ensemble."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.sklearn.wrappers.members import Member, PendingForest
from tensorwood.model.arrays import Floats
from tensorwood.model.assemble import assemble, end_to_end
from tensorwood.model.forest import NONE, Aggregate, Forest
from tensorwood.model.head import Decision, Head
from tensorwood.model.steps import Step


def joinable(members: Sequence[Member]) -> TypeGuard[Sequence[PendingForest]]:
    """Whether their margins can be added up in one forest."""
    forests = [member.forest for member in members if isinstance(member, PendingForest)]
    plain = len(forests) == len(members) and all(forest.linear is None for forest in forests)
    return plain and len({(forest.precision, forest.missing_value) for forest in forests}) == 1


def joined(
    members: Sequence[PendingForest], mixes: Sequence[Floats], divisor: float, head: Head, name: str
) -> PendingForest:
    """The forest whose margins are the sum of `margins @ mix` over the members, over `divisor`.

    A mix is [a member's outputs, outputs]. The trees keep their order and their source's node ids.
    """
    forests, n_outputs = [member.forest for member in members], mixes[0].shape[1]
    n_trees, n_nodes = sum(forest.n_trees for forest in forests), sum(forest.n_nodes for forest in forests)
    # Votes often tie, and only whole votes that are divided at the end tie exactly.
    averaged = all(forest.aggregate is Aggregate.AVERAGE or forest.n_trees == 1 for forest in forests)
    averaged &= n_trees > 1 and (head.labels is not None or divisor != 1)
    scalar = all(map(_feeds_one_output, forests, mixes))
    limits.NODES.check(n_nodes)
    limits.LEAF_VALUES.check(n_nodes * (1 if scalar else n_outputs))
    sources = {_identity(step): step for member in members for step in member.sources}
    feature_of = {key: at for at, key in enumerate(sources)}
    features, values, outputs = [], [], []
    for member, forest, mix in zip(members, forests, mixes, strict=True):
        own = forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1
        scaled = mix * (n_trees if averaged else 1) / (divisor * own)
        features.append(
            np.array([*(feature_of[_identity(step)] for step in member.sources), NONE])[forest.feature]
        )
        values.append(_mixed(forest, scaled.sum(axis=1, keepdims=True) if scalar else scaled))
        fed = np.abs(mix if forest.width == 1 else mix.sum(axis=0, keepdims=True)).argmax(axis=1)
        outputs.append(fed[forest.tree_output] if scalar else np.zeros_like(forest.tree_output))

    nodes, roots = end_to_end(forests, np.concatenate(values))
    forest = assemble(
        replace(nodes, feature=np.concatenate(features)),
        roots,
        n_features=len(sources),
        base=np.sum([f.base @ mix for f, mix in zip(forests, mixes, strict=True)], axis=0) / divisor,
        precision=forests[0].precision,
        tree_output=np.concatenate(outputs),
        aggregate=Aggregate.AVERAGE if averaged else Aggregate.SUM,
        head=head,
    )
    forest = replace(forest, missing_value=forests[0].missing_value)
    by_class = head.labels.classes if head.labels and head.labels.decision is Decision.LARGEST else ()
    return PendingForest(forest, list(sources.values()), name, tuple(map(str, by_class)))


def _feeds_one_output(forest: Forest, mix: Floats) -> bool:
    """Whether each tree does, so that its leaves need only one value."""
    fed = np.count_nonzero(mix, axis=1).max() if forest.width == 1 else np.count_nonzero(mix)
    return bool(fed <= 1)


def _identity(step: Step) -> Step | int:
    return step if step.function else step.column


def _mixed(forest: Forest, mix: Floats) -> Floats:
    """[nodes, columns of `mix`]"""
    mixed: Floats = (
        forest.value @ mix if forest.width > 1 else forest.value * mix[forest.tree_output[forest.tree]]
    )
    return mixed


def placing(places: Sequence[int], width: int) -> Floats:
    """[places, width] the mix that puts each output at its place."""
    return np.where(np.array(places)[:, None] == np.arange(width), 1.0, 0.0)
