"""A LightGBM text model, v2 to v4."""

import math
import re
from dataclasses import replace

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.formats.lightgbm_names import read_features
from tensorwood.formats.lightgbm_text import Block, damaged, parse, without_tree_sizes
from tensorwood.model.arrays import Array, Bools, Ints, offsets, runs
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import NONE, ZERO_BAND, Aggregate, LinearLeaves, Rule, Sets
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link, Mix
from tensorwood.model.model import Format, Model, single_forest

_VERSIONS = ("v2", "v3", "v4")
_ROOTED = ("regression", "regression_l1", "fair", "quantile", "mape")
"""The objectives that honour `sqrt`, under which the trees were fitted to the label's square root."""
_LINKS = {
    **dict.fromkeys([*_ROOTED, "huber", "lambdarank", "rank_xendcg", "custom"]),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], Link.EXP),
    **dict.fromkeys(["cross_entropy", "xentropy", "binary", "multiclassova"], Link.SIGMOID),
    **dict.fromkeys(["cross_entropy_lambda", "xentlambda"], Link.SOFTPLUS),
    "multiclass": Link.SOFTMAX,
}

# The bits of `decision_type`. The two above these say what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING, _NAN_MISSING = range(3)


def read(content: bytes) -> Model:
    """`content` is UTF-8 with LF line ends."""
    document = parse(content)
    header, trees = document.header, document.trees
    version = header.text("version") if "version" in header else ""
    if version not in _VERSIONS:
        raise ModelError(
            f"Tensorwood reads LightGBM's formats v2 to v4; this file's is {version[:20] or 'not stated'}. "
            'With LightGBM 4, run lightgbm.Booster(model_file="old.txt").save_model("model.txt")'
        )
    n_features, n_outputs = header.count("max_feature_idx") + 1, header.count("num_class")
    limits.FEATURES.check(n_features)
    limits.OUTPUTS.check(n_outputs)
    if not trees:
        raise ModelError(f"This LightGBM model has no trees. Train it, then run {refusals.LIGHTGBM_EXPORT}")
    if (
        not n_outputs
        or header.count("num_tree_per_iteration", n_outputs) != n_outputs
        or len(trees) % n_outputs
    ):
        damaged(f"its {len(trees):,} trees do not make whole rounds for {n_outputs:,} outputs")

    objective = header.text("objective") if "objective" in header else "custom"
    head, averaged = _head(objective, n_outputs), header.has_flag("average_output")
    if averaged and n_outputs > 1:
        # Aggregate.AVERAGE would divide by the trees of all classes together.
        head = replace(head, steps=(Mix.scaling(n_outputs / len(trees), n_outputs), *head.steps))
    forest = assemble(
        *_join_trees(trees),
        n_features=n_features,
        base=np.zeros(n_outputs),
        precision=np.float64,
        tree_output=np.arange(len(trees)) % n_outputs,
        aggregate=Aggregate.AVERAGE if averaged and n_outputs == 1 else Aggregate.SUM,
        head=head,
    )
    features, warnings = read_features(document, n_features)
    if document.edited:
        warnings.append(
            "The trees are not of the sizes that the file's header lists, so it was edited or damaged after "
            "LightGBM saved it. LightGBM itself cannot load it with its `tree_sizes` line."
        )
    if averaged and version == "v2" and _LINKS[objective.split()[0]]:
        warnings.append(
            "Early versions of LightGBM 2 applied a random forest's transform inside its leaves. Later ones "
            "apply it to the average, for this file too, and so does Tensorwood."
        )
    boosting = (
        "random forest"
        if averaged
        else "DART"
        if b"[boosting: dart]" in document.tail
        else "gradient boosting"
    )
    return Model(
        Format.LIGHTGBM,
        *single_forest(forest, features),
        library_version=version,
        facts={"Objective": objective.split()[0], "Booster": boosting},
        warnings=tuple(warnings),
        content=without_tree_sizes(content) if document.edited else content,
    )


def _head(objective: str, n_outputs: int) -> Head:
    name, *options = objective.split() or [""]
    if name not in _LINKS:
        raise ModelError(
            f"Tensorwood does not know the LightGBM objective {name[:60]!r}, so it cannot tell what the "
            "trees' sum means. To convert the raw scores, delete the file's `objective=` line; or train "
            f"with one of LightGBM's own objectives, then run {refusals.LIGHTGBM_EXPORT}"
        )
    if name != "custom" and not name.startswith("multiclass") and n_outputs > 1:
        damaged(f"it has {n_outputs:,} outputs, and the objective {name} has one")
    link = Link.SIGNED_SQUARE if name in _ROOTED and "sqrt" in options else _LINKS[name]
    if link is None:
        return Head()
    if name == "binary":
        slope = _slope(objective)
        return Head((replace(MIRROR, scale=(-slope, slope)), link), Labels((0, 1), Decision.ABOVE))
    if name == "multiclassova" and (slope := _slope(objective)) != 1:
        return Head((Mix.scaling(slope, n_outputs), link), Labels(tuple(range(n_outputs))))
    return Head((link,), Labels(tuple(range(n_outputs))) if name.startswith("multiclass") else None)


def _slope(objective: str) -> float:
    found = re.search(r" sigmoid:(\d+(?:\.\d*)?(?:e[-+]?\d+)?)(?: |$)", objective)
    if not found or not 0 < float(found[1]) < math.inf:
        damaged("its objective has no positive `sigmoid`")
    return float(found[1])


def _join_trees(trees: list[Block]) -> tuple[Nodes, Ints]:
    """The nodes and the roots. Each tree is laid out as its splits, then its leaves."""
    counts = [tree.count("num_leaves") for tree in trees]
    limits.NODES.check(2 * sum(counts) - len(trees))
    if 0 in counts:
        damaged(f"tree {counts.index(0)} has no leaves")
    value = np.concatenate(
        [tree.floats("leaf_value", count) for tree, count in zip(trees, counts, strict=True)]
    )
    n_splits = np.array(counts) - 1
    start = offsets(2 * n_splits + 1)
    splits, leaves = runs(start[:-1], n_splits), runs(start[:-1] + n_splits, n_splits + 1)
    owner = np.repeat(np.arange(len(trees)), n_splits)  # [splits]

    def column(key: str) -> Ints:
        return np.concatenate([tree.ints(key, count - 1) for tree, count in zip(trees, counts, strict=True)])

    def spread(values: Array, at: Ints = splits) -> Array:
        full = np.full(start[-1], NONE, values.dtype)
        full[at] = values
        return full

    def children(key: str) -> Ints:
        """A negative child c is leaf ~c. One outside its own tree becomes a dangling index."""
        child, size = column(key), n_splits[owner]
        inside = (child < size) & (~child <= size)
        return spread(np.where(inside, start[owner] + np.where(child < 0, size + ~child, child), start[-1]))

    threshold = np.concatenate(
        [tree.floats("threshold", count - 1) for tree, count in zip(trees, counts, strict=True)]
    )
    decision = column("decision_type")
    by_set, missing = (decision & _CATEGORICAL) != 0, decision >> 2
    if ((missing < 0) | (missing > _NAN_MISSING)).any():
        damaged("a split has an unknown `decision_type`")
    set_id, sets = _category_sets(trees, owner, by_set, threshold)
    # Where nothing counts as missing, NaN is compared as 0. At a category split it always goes right.
    missing_left = (
        np.where(missing == _NOTHING_MISSING, threshold >= 0, (decision & _DEFAULT_LEFT) != 0) & ~by_set
    )
    # LightGBM turns every value in the band around 0 into 0, so a threshold inside it moves to its edge.
    below, above = (threshold >= -ZERO_BAND) & (threshold < 0), (threshold >= 0) & (threshold < ZERO_BAND)
    nodes = Nodes(
        left=children("left_child"),
        right=children("right_child"),
        feature=spread(column("split_feature")),
        threshold=spread(np.select([below, above], [-ZERO_BAND, ZERO_BAND], threshold)),
        value=spread(value, leaves),
        rule=spread(np.select([by_set, below], [Rule.IN_TRUNC, Rule.LT], Rule.LE).astype(np.int8)),
        missing_left=spread(missing_left),
        zero_missing=spread(missing == _ZERO_MISSING),
        set_id=spread(set_id),
        sets=sets,
        source_id=runs(
            np.zeros(2 * len(trees), np.int64), np.stack([n_splits, n_splits + 1], axis=1).ravel()
        ),
        linear=_linear_leaves(trees, counts, spread(value, leaves), leaves),
    )
    return nodes, start[:-1]


def _category_sets(trees: list[Block], owner: Ints, by_set: Bools, threshold: Array) -> tuple[Ints, Sets]:
    """Each split's set, and the sets. A set is a run of 32-bit words, and the threshold says which."""
    counts = np.array([tree.count("num_cat") for tree in trees])
    if not ((threshold >= 0) & (threshold < counts[owner]))[by_set].all():
        damaged("a split names a category set that is not there")
    lengths, parts = [np.zeros(0, np.int64)], [np.zeros(0, np.uint32)]
    for index in np.flatnonzero(counts):
        edges = trees[index].ints("cat_boundaries", counts[index] + 1)
        if edges[0] != 0 or (edges[1:] < edges[:-1]).any():
            damaged(f"`cat_boundaries` of tree {index} does not rise from 0")
        lengths.append(np.diff(edges))
        parts.append(trees[index].ints("cat_threshold", edges[-1]).astype(np.uint32))
    edges, words = offsets(np.concatenate(lengths)), np.concatenate(parts)
    # A set with a high category is nearly all empty words, so only the others are unpacked.
    used = np.flatnonzero(words)
    limits.SET_MEMBERS.check(int(np.bitwise_count(words[used]).sum(dtype=np.int64)))
    bits = np.flatnonzero(np.unpackbits(words[used].astype("<u4").view(np.uint8), bitorder="little"))
    position = used[bits >> 5] * 32 + (bits & 31)
    start = np.searchsorted(position, edges * 32)
    members = position - np.repeat(edges[:-1] * 32, np.diff(start))
    set_id = offsets(counts)[owner] + np.where(by_set, threshold, 0).astype(np.int64)
    return set_id, Sets(start, members.astype(np.float64))


def _linear_leaves(trees: list[Block], counts: list[int], value: Array, leaves: Ints) -> LinearLeaves | None:
    """`value` is [nodes]; a plain tree among linear ones has it as its constant, with no terms."""
    linear = [index for index, tree in enumerate(trees) if tree.count("is_linear", 0)]
    if not linear:
        return None
    at = leaves[runs(offsets(np.array(counts))[linear], np.array(counts)[linear])]
    sizes = [trees[index].ints("num_features", counts[index]) for index in linear]
    n_terms = np.concatenate(sizes)
    if n_terms.min() < 0:
        damaged("a leaf has a negative number of terms")
    width = max(1, int(n_terms.max()))
    # A term holds a feature and a coefficient.
    limits.LEAF_VALUES.check(len(value) * width * 2)
    blocks = [(trees[index], int(size.sum())) for index, size in zip(linear, sizes, strict=True)]
    features = np.concatenate([tree.ints("leaf_features", total) for tree, total in blocks])
    coefficients = np.concatenate([tree.floats("leaf_coeff", total) for tree, total in blocks])
    if (features < 0).any():
        damaged("a leaf reads a feature below 0")
    terms = LinearLeaves(value, np.full((len(value), width), NONE), np.zeros((len(value), width)))
    terms.constant[at] = np.concatenate(
        [trees[index].floats("leaf_const", counts[index]) for index in linear]
    )
    slots = runs(at * width, n_terms)
    terms.feature.flat[slots], terms.coefficient.flat[slots] = features, coefficients
    return terms
