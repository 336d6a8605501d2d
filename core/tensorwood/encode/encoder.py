"""Carries out a plan: decide, route, score."""

from collections.abc import Mapping

import numpy as np

from tensorwood.base.progress import Progress, silent
from tensorwood.encode.builder import Builder, element_type
from tensorwood.encode.chunks import ChunkLoop, RowOutput
from tensorwood.encode.fragment import Fragment, SpliceSite
from tensorwood.encode.guard import emit_narrowed, emit_or_gap, emit_or_short_words, no_value
from tensorwood.encode.head import HeadWriter
from tensorwood.encode.leaf_map import MEMBER, LeafMap, emit_leaf_ids
from tensorwood.encode.plan import Plan
from tensorwood.encode.routes.route import Routed
from tensorwood.encode.routing import emit_routes, handed_out
from tensorwood.encode.score import emit_margins, emit_slots
from tensorwood.model.forest import Forest
from tensorwood.model.head import Decision


def encode(
    plan: Plan,
    site: SpliceSite,
    forests: Mapping[int, Forest],
    chunk_rows: int | None = None,
    leaf_ids: bool = False,
    progress: Progress = silent,
) -> dict[int, Fragment]:
    """The plan is for these ensembles' forests, end to end. That of the site's own gets all the nodes."""
    seen_as, missing = plan.numbering.tests.dtype, plan.numbering.forest.missing_value
    b = Builder(site.prefix)
    loop = ChunkLoop(b, site.rows, chunk_rows) if chunk_rows else None

    b.stage = "decide"
    features = b.op("Transpose", loop.block if loop else site.rows, perm=[1, 0])  # [features, rows]
    if seen_as is not site.row_type:
        features = b.cast(features, seen_as)
    tested = features
    if missing is not None:
        is_missing = b.op("Equal", features, b.table("missing_value", missing, seen_as))
        tested = b.op("Where", is_missing, b.constant(np.nan, seen_as), features)
    parts = handed_out(b, emit_routes(b, plan, tested, progress), list(forests.values()))

    if seen_as is not site.dtype and any(each.linear or each.offset is not None for each in forests.values()):
        features = b.cast(features, site.dtype)
    scorer = _Scorer(b, plan, site, features, loop, len(forests) > 1)
    results = {
        index: scorer.emit(index, forest, part, leaf_ids)
        for (index, forest), part in zip(forests.items(), parts, strict=True)
    }
    every = [result for each in results.values() for result in each.values()]
    whole = iter(loop.close(every) if loop else [result.tensor for result in every])
    fragments = {}
    for index, each in results.items():
        outputs = {role: next(whole) for role in each}
        labels = scorer.labels(index, forests[index], outputs.get("label_index"))
        written = (b.nodes, b.initializers) if index == site.index else ([], [])
        fragments[index] = Fragment(*written, outputs["scores"], labels, outputs.get("leaf_ids"))
    return fragments


class _Scorer:
    """What each ensemble has to itself: its leaf values, its sums and its head."""

    def __init__(
        self, b: Builder, plan: Plan, site: SpliceSite, features: str, loop: ChunkLoop | None, several: bool
    ) -> None:
        self._b, self._plan, self._site, self._features = b, plan, site, features
        self._block = {"block": loop.block} if loop else {}
        self._several = several
        self._narrowed: str | None = None
        self._classes: dict[int, tuple[str, np.dtype]] = {}

    def _enter(self, index: int, stage: str) -> None:
        self._b.stage = f"{MEMBER}{index}/{stage}" if self._several else stage

    def emit(self, index: int, forest: Forest, routed: Routed, leaf_ids: bool) -> dict[str, RowOutput]:
        b, site, dtype, earlier = self._b, self._site, self._site.dtype, len(self._b.initializers)
        self._enter(index, "score")
        slots = emit_slots(b, forest, routed)
        margins = emit_margins(b, forest, slots, self._features, dtype)
        leaf_values = next(table for table in b.initializers[earlier:] if table.name.endswith("/score/V"))

        b.stage = "guard"
        narrowed = self._guard(forest, margins.margins)
        if margins.offsets:
            narrowed = emit_or_gap(b, narrowed, margins.offsets, dtype)

        self._enter(index, "head")
        head = HeadWriter(b, dtype)
        scores = head.scores(forest.head, margins.margins, forest.n_outputs)
        scores = b.op("Where", narrowed, b.constant(np.nan, dtype), scores)
        results = {"scores": RowOutput(scores, dtype, (forest.head.width(forest.n_outputs),))}
        tensors = {"slots": slots.tensor, "leaf_values": margins.leaf_values, "margins": margins.margins}
        if (labels := forest.head.labels) and not (self._several and index in site.unread_labels):
            place = head.label_index(labels, margins.margins, margins.carried, forest.n_outputs)
            place = b.cast(b.op("Where", narrowed, b.constant(len(labels.classes)), place), np.int32)
            each = (forest.n_outputs,) if labels.decision is Decision.EACH else ()
            results["label_index"] = RowOutput(place if each else b.reshape(place, -1), np.int32, each)
            spare = no_value(labels.table.dtype)
            classes = labels.table if spare is None else np.append(labels.table, spare)
            tensors["classes"] = b.table("classes", classes, classes.dtype)
            self._classes[index] = tensors["classes"], classes.dtype
        tensors |= {role: result.tensor for role, result in results.items()} | self._block

        leaf_id, element = np.maximum(forest.leaf_id, 0)[slots.node], element_type(site.row_type)
        leaf_map = LeafMap(
            index, b.prefix, element, forest.width, tensors, slots.line, leaf_id, site.folded, slots.stride
        )
        leaf_values.doc_string = leaf_map.to_text()
        if leaf_ids:
            self._enter(index, "leaves")
            results["leaf_ids"] = RowOutput(emit_leaf_ids(b, leaf_map, narrowed), np.int32, (forest.n_trees,))
        return results

    def labels(self, index: int, forest: Forest, places: str | None) -> str | None:
        """Outside any loop, which could not stack text."""
        if places is None or forest.head.labels is None:
            return None
        b = self._b
        self._enter(index, "head")
        if forest.head.labels.decision is not Decision.EACH:
            return b.pick_labels(*self._classes[index], places)
        return b.reshape(b.pick_labels(*self._classes[index], b.reshape(places, -1)), -1, forest.n_outputs)

    def _guard(self, forest: Forest, margins: str) -> str:
        """[rows or 1, 1] bool. It asks about the runtime, so the first ensemble's answer serves them all."""
        if self._narrowed is None:
            b, plan = self._b, self._plan
            first = b.slice(margins, 0, 1, 1) if forest.n_outputs > 1 else margins
            if plan.planes:  # One row is enough to ask, but only onnxruntime is sure to broadcast the answer.
                first = b.slice(first, 0, 1, 0)
            self._narrowed = emit_narrowed(b, first, self._site.dtype, plan.numbering.tests.dtype)
            if plan.planes:
                self._narrowed = emit_or_short_words(b, self._narrowed, plan.planes.words)
        return self._narrowed
