"""Carries out a plan: decide, route, score."""

import numpy as np

from tensorwood.base.progress import Progress, silent
from tensorwood.encode.builder import Builder, element_type
from tensorwood.encode.chunks import ChunkLoop, Result
from tensorwood.encode.decide import emit_columns
from tensorwood.encode.fragment import Fragment, SpliceSite
from tensorwood.encode.head import HeadWriter
from tensorwood.encode.leaf_map import LeafMap, emit_leaf_ids
from tensorwood.encode.plan import Plan
from tensorwood.encode.routes import gemm, lookup, walk
from tensorwood.encode.routes.ranked import emit_ranks
from tensorwood.encode.routes.routed import Routed
from tensorwood.encode.score import emit_margins, emit_slots
from tensorwood.encode.strategy import Strategy
from tensorwood.model.head import Decision


def encode(
    plan: Plan,
    site: SpliceSite,
    chunk_rows: int | None = None,
    leaf_ids: bool = False,
    progress: Progress = silent,
) -> Fragment:
    forest, dtype, seen_as = plan.layout.forest, site.dtype, plan.layout.splits.dtype
    b = Builder(site.prefix, site.opset)
    loop = ChunkLoop(b, site.rows, chunk_rows) if chunk_rows else None

    b.stage = "decide"
    features = b.op("Transpose", loop.block if loop else site.rows, perm=[1, 0])  # [features, rows]
    if seen_as is not dtype:
        features = b.cast(features, seen_as)
    routed = _route(b, plan, features, progress)

    b.stage = "score"
    if forest.linear and seen_as is not dtype:
        features = b.cast(features, dtype)
    slots = emit_slots(b, forest, routed)
    margins = emit_margins(b, forest, slots, features, dtype)

    b.stage = "head"
    head = HeadWriter(b, dtype)
    scores = head.scores(forest.head, margins.margins, forest.n_outputs)
    results = {"scores": Result(scores, dtype, (forest.head.width(forest.n_outputs),))}
    tensors = {"slots": slots.tensor, "leaf_values": margins.leaf_values, "margins": margins.margins}
    if labels := forest.head.labels:
        index = head.label_index(labels, margins.margins, margins.carried, forest.n_outputs)
        each = (forest.n_outputs,) if labels.decision is Decision.EACH else ()
        results["label_index"] = Result(index, np.int32, each)
        tensors["classes"] = b.table("classes", labels.table, labels.table.dtype)
    tensors |= {role: result.tensor for role, result in results.items()} | (
        {"block": loop.block} if loop else {}
    )

    leaf_id = np.maximum(forest.leaf_id, 0)[slots.node]
    taps = LeafMap(site.index, b.prefix, element_type(dtype), forest.width, tensors, slots.line, leaf_id)
    next(table for table in b.initializers if table.name == f"{b.prefix}score/V").doc_string = taps.to_text()
    if leaf_ids:
        b.stage = "leaves"
        results["leaf_ids"] = Result(emit_leaf_ids(b, taps), np.int32, (forest.n_trees,))

    whole = loop.close(list(results.values())) if loop else [result.tensor for result in results.values()]
    outputs = dict(zip(results, whole, strict=True))
    b.stage = "head"
    chosen = b.op("Gather", tensors["classes"], outputs["label_index"]) if labels else None
    return Fragment(b.nodes, b.initializers, outputs["scores"], chosen, outputs.get("leaf_ids"))


def _route(b: Builder, plan: Plan, features: str, progress: Progress) -> list[Routed]:
    layout, forest = plan.layout, plan.layout.forest
    columns = emit_columns(b, layout.splits, plan.set_tests, features)
    steppers: dict[bool, walk.Stepper] = {}
    routed = []
    for number, group in enumerate(plan.groups):
        progress(number / len(plan.groups), "Encoding the trees")
        strategy, top_levels = group.route.strategy, group.route.top_levels
        steps, ranked = int(forest.tree_depth[group.trees].max()) - top_levels, strategy is Strategy.RANKED
        if steps > 0 and ranked not in steppers:
            b.stage = "rank" if ranked else "decide"
            steppers[ranked] = (emit_ranks if ranked else walk.emit_plain)(b, layout, columns)
        b.stage = f"group{number}_{strategy.value}"
        if strategy is Strategy.GEMM:
            routed.append(gemm.route(b, forest, columns, group.trees))
            continue
        top = lookup.route(b, forest, columns, group.trees, top_levels)
        routed.append(walk.route(b, layout, top, steps, steppers[ranked]) if steps > 0 else top)
    return routed
