"""Carries out a plan: decide, route, score."""

from dataclasses import replace

import numpy as np

from tensorwood.base.progress import Progress, silent, span
from tensorwood.encode.builder import Builder, element_type
from tensorwood.encode.chunks import ChunkLoop, RowOutput
from tensorwood.encode.decide import emit_columns
from tensorwood.encode.fragment import Fragment, SpliceSite
from tensorwood.encode.guard import emit_narrowed, emit_or_gap, emit_or_short_words, no_value
from tensorwood.encode.head import HeadWriter
from tensorwood.encode.leaf_map import LeafMap, emit_leaf_ids
from tensorwood.encode.plan import FEW_ROWS, Plan
from tensorwood.encode.routes.route import RouteInput
from tensorwood.encode.score import Slots, emit_margins, emit_renumbered, emit_slots
from tensorwood.model.arrays import Ints
from tensorwood.model.head import Decision


def encode(
    plan: Plan,
    site: SpliceSite,
    chunk_rows: int | None = None,
    leaf_ids: bool = False,
    progress: Progress = silent,
) -> Fragment:
    forest, dtype, seen_as = plan.numbering.forest, site.dtype, plan.numbering.tests.dtype
    b = Builder(site.prefix)
    loop = ChunkLoop(b, site.rows, chunk_rows) if chunk_rows else None

    b.stage = "decide"
    features = b.op("Transpose", loop.block if loop else site.rows, perm=[1, 0])  # [features, rows]
    if seen_as is not site.row_type:
        features = b.cast(features, seen_as)
    tested = features
    if forest.missing_value is not None:
        is_missing = b.op("Equal", features, b.table("missing_value", forest.missing_value, seen_as))
        tested = b.op("Where", is_missing, b.constant(np.nan, seen_as), features)
    slots = _emit_routes(b, plan, tested, progress)

    b.stage = "score"
    if (forest.linear or forest.offset is not None) and seen_as is not dtype:
        features = b.cast(features, dtype)
    margins = emit_margins(b, forest, slots, features, dtype)

    b.stage = "guard"
    first = b.slice(margins.margins, 0, 1, 1) if forest.n_outputs > 1 else margins.margins
    narrowed = emit_narrowed(b, first, dtype, seen_as)
    if plan.planes:
        narrowed = emit_or_short_words(b, narrowed, plan.planes.words)
    if margins.offsets:
        narrowed = emit_or_gap(b, narrowed, margins.offsets, dtype)

    b.stage = "head"
    head = HeadWriter(b, dtype)
    scores = head.scores(forest.head, margins.margins, forest.n_outputs)
    scores = b.op("Where", narrowed, b.constant(np.nan, dtype), scores)
    results = {"scores": RowOutput(scores, dtype, (forest.head.width(forest.n_outputs),))}
    tensors = {"slots": slots.tensor, "leaf_values": margins.leaf_values, "margins": margins.margins}
    if labels := forest.head.labels:
        index = head.label_index(labels, margins.margins, margins.carried, forest.n_outputs)
        index = b.cast(b.op("Where", narrowed, b.constant(len(labels.classes)), index), np.int32)
        each = (forest.n_outputs,) if labels.decision is Decision.EACH else ()
        results["label_index"] = RowOutput(index if each else b.reshape(index, -1), np.int32, each)
        spare = no_value(labels.table.dtype)
        classes = labels.table if spare is None else np.append(labels.table, spare)
        tensors["classes"] = b.table("classes", classes, classes.dtype)
    tensors |= {role: result.tensor for role, result in results.items()}
    if loop:
        tensors["block"] = loop.block

    leaf_id = np.maximum(forest.leaf_id, 0)[slots.node]
    element = element_type(site.row_type)
    leaf_map = LeafMap(
        site.index, b.prefix, element, forest.width, tensors, slots.line, leaf_id, site.folded, slots.stride
    )
    leaf_values = next(table for table in b.initializers if table.name == f"{b.prefix}score/V")
    leaf_values.doc_string = leaf_map.to_text()
    if leaf_ids:
        b.stage = "leaves"
        results["leaf_ids"] = RowOutput(emit_leaf_ids(b, leaf_map, narrowed), np.int32, (forest.n_trees,))

    whole = loop.close(list(results.values())) if loop else [result.tensor for result in results.values()]
    outputs = dict(zip(results, whole, strict=True))
    b.stage, chosen = "head", None
    if labels:
        index = b.reshape(outputs["label_index"], -1) if each else outputs["label_index"]
        chosen = b.pick_labels(tensors["classes"], classes.dtype, index)
        chosen = b.reshape(chosen, -1, *each) if each else chosen
    return Fragment(b.nodes, b.initializers, outputs["scores"], chosen, outputs.get("leaf_ids"))


def _emit_routes(b: Builder, plan: Plan, features: str, progress: Progress) -> Slots:
    """Where a few rows have a plan of their own, one score stage serves both."""
    if (other := plan.for_few_rows) is None:
        return _emit_plan(b, plan, features, progress)
    made = []

    def many() -> str:
        made.append(_emit_plan(b, plan, features, span(progress, 0, 0.5)))
        return made[0].tensor

    def few() -> str:
        return emit_renumbered(b, _emit_plan(b, other, features, span(progress, 0.5, 1), "few_"), made[0])

    is_many = b.op("Greater", b.op("Shape", features, start=1), b.ints(FEW_ROWS))
    tensor = b.either(is_many, np.int32, many, few)
    return replace(made[0], tensor=tensor)


def _emit_plan(b: Builder, plan: Plan, features: str, progress: Progress, form: str = "") -> Slots:
    b.stage = "decide"
    columns = emit_columns(b, plan.numbering.tests, plan.set_tests, features)
    b.stage = "rank"
    ranks = plan.ranking.emit(b, columns.numeric) if plan.ranking else None

    def ranks_of(some: Ints) -> str:
        assert ranks and plan.ranking
        ranked = plan.ranking.columns
        return ranks if len(some) == len(ranked) else b.select(ranks, "column", np.searchsorted(ranked, some))

    given = RouteInput(plan.numbering, columns, ranks, plan.planes and plan.planes.emit(b, columns, ranks_of))
    routed = []
    for number, group in enumerate(plan.groups):
        progress(number / len(plan.groups), "Encoding the trees")
        b.stage = f"{form}group{number}_{group.strategy.value}"
        routed.append(group.route.emit(b, given, group.trees))
    b.stage = "score"
    return emit_slots(b, plan.numbering.forest, routed)
