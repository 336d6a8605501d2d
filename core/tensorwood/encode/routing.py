"""From rows to every tree's slot, by the routes of a plan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorwood.base.progress import Progress, span
from tensorwood.encode.builder import Builder
from tensorwood.encode.decide import emit_columns
from tensorwood.encode.plan import FEW_ROWS, Plan
from tensorwood.encode.routes.route import Routed, RouteInput
from tensorwood.model.arrays import Ints, offsets, runs
from tensorwood.model.forest import Forest


def emit_routes(b: Builder, plan: Plan, features: str, progress: Progress) -> Routed:
    """`features` is [features, rows]. Where a few rows have a plan of their own, an If chooses."""
    if (other := plan.for_few_rows) is None:
        return _emit_plan(b, plan, features, progress)
    made = []

    def many() -> str:
        made.append(_emit_plan(b, plan, features, span(progress, 0, 0.5)))
        return made[0].slot

    def few() -> str:
        return _renumbered(b, _emit_plan(b, other, features, span(progress, 0.5, 1), "few_"), made[0])

    is_many = b.op("Greater", b.op("Shape", features, start=1), b.ints(FEW_ROWS))
    slot = b.either(is_many, np.int32, many, few)
    return replace(made[0], slot=slot)


def handed_out(b: Builder, routed: Routed, forests: Sequence[Forest]) -> list[Routed]:
    """The part of each of the forests that were routed end to end."""
    if len(forests) == 1:
        return [routed]
    routed = _reordered(b, routed, np.arange(len(routed.trees)))
    counts = [forest.n_trees for forest in forests]
    first_tree, first_slot = offsets(np.array(counts)), offsets(routed.n_slots)
    first_node = offsets(np.array([forest.n_nodes for forest in forests]))
    return [
        Routed(
            np.arange(end - start),
            slot,
            routed.n_slots[start:end],
            routed.node[first_slot[start] : first_slot[end]] - node,
        )
        for slot, start, end, node in zip(
            b.split(routed.slot, counts), first_tree, first_tree[1:], first_node, strict=False
        )
    ]


def _emit_plan(b: Builder, plan: Plan, features: str, progress: Progress, form: str = "") -> Routed:
    b.stage = f"{form}decide"
    columns = emit_columns(b, plan.numbering.tests, plan.set_tests, features)
    b.stage = f"{form}rank"
    ranks = plan.ranking.emit(b, columns.numeric) if plan.ranking else None
    planes = None
    if maker := plan.planes:
        own, some = maker.ranked_columns, ranks if len(maker.ranked_columns) else None
        if some and plan.ranking and len(own) < len(plan.ranking.columns):
            some = b.select(some, "column", np.searchsorted(plan.ranking.columns, own))
        planes = maker.emit(b, columns, some)
    given, groups = RouteInput(plan.numbering, columns, ranks, planes), []
    for number, group in enumerate(plan.groups):
        progress(number / len(plan.groups), "Encoding the trees")
        b.stage = f"{form}group{number}_{group.strategy.value}"
        groups.append(group.route.emit(b, given, group.trees))
    b.stage = "score"
    return Routed(
        np.concatenate([group.trees for group in groups]),
        b.concat([group.slot for group in groups]),
        np.concatenate([group.n_slots for group in groups]),
        np.concatenate([group.node for group in groups]),
    )


def _reordered(b: Builder, routed: Routed, trees: Ints) -> Routed:
    if np.array_equal(routed.trees, trees):
        return routed
    line = np.argsort(routed.trees)[trees]
    node = routed.node[runs(offsets(routed.n_slots)[line], routed.n_slots[line])]
    return Routed(trees, b.select_ints(routed.slot, "line_tree", line), routed.n_slots[line], node)


def _renumbered(b: Builder, routed: Routed, like: Routed) -> str:
    """For each slot, one of `like` that means the same leaf."""
    routed = _reordered(b, routed, like.trees)
    slot_of = np.zeros(max(routed.node.max(), like.node.max()) + 1, np.int32)
    slot_of[like.node] = runs(np.zeros_like(like.n_slots), like.n_slots)
    slot = b.op("Add", routed.slot, b.table("first_slot", offsets(routed.n_slots)[:-1, None], np.int32))
    return b.pick_flat(b.table("same_slot", slot_of[routed.node], np.int32), slot, len(like.trees), -1)
