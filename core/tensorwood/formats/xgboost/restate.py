"""Any forest in XGBoost's own terms, or the reason why XGBoost cannot hold it."""

from typing import NoReturn

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats.xgboost.document import single
from tensorwood.formats.xgboost.trees import CATEGORY_END
from tensorwood.model.arrays import Array, Bools
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.forest import NONE, Aggregate, Forest, Rule


def refuse(what: str) -> NoReturn:
    raise ModelError(
        f"XGBoost cannot represent this model exactly: {what}. `tensorwood convert` keeps it exact."
    )


def restate(forest: Forest) -> Forest:
    """The same leaves for every float32 row, summed, under two rules, with float32 thresholds and values.

    The rules are LT, and IN_FLOOR with XGBoost's sides: a member goes *right*. So the result is for
    writing, not for evaluating.
    """
    _check(forest)
    by_set = forest.rule >= Rule.IN
    threshold, low_always = _cuts(forest)
    low_is_right = (forest.rule == Rule.GE) | (forest.rule == Rule.GT)
    swap = by_set | (low_is_right != low_always)
    value = single(forest.value / (forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1))
    if not np.isfinite(value).all() or not np.isfinite(single(forest.base)).all():
        refuse("it holds a value too large for float32")
    nodes = Nodes(
        left=np.where(swap, forest.right, forest.left),
        right=np.where(swap, forest.left, forest.right),
        feature=forest.feature,
        threshold=threshold,
        value=value,
        rule=np.where(by_set, Rule.IN_FLOOR, Rule.LT),
        missing_left=forest.missing_left != swap,
        set_id=forest.set_id,
        sets=forest.sets,
        source_id=forest.source_id,
        weight=forest.weight,
    )
    # Assembled again, because XGBoost takes a right child to follow its left one.
    return assemble(
        nodes,
        forest.roots,
        n_features=forest.n_features,
        base=forest.base,
        precision=np.float32,
        tree_output=forest.tree_output,
        head=forest.head,
    )


def _cuts(forest: Forest) -> tuple[Array, Bools]:
    """The least float32 on the high side of each split, and where there is none.

    Every number is low at `x ≤ ∞`, which becomes `x < −∞` with the sides swapped.
    """
    tie_is_low = (forest.rule == Rule.LE) | (forest.rule == Rule.GT)
    nearest = single(forest.threshold)
    too_low = (nearest < forest.threshold) | (tie_is_low & (nearest == forest.threshold))
    low_always = tie_is_low & (forest.threshold == np.inf)
    with np.errstate(all="ignore"):
        cuts = np.where(too_low, np.nextafter(nearest, np.float32(np.inf)), nearest)
    return np.where(low_always, -np.inf, cuts), low_always


def _check(forest: Forest) -> None:
    if forest.linear is not None:
        refuse("its leaves hold linear models")
    if forest.aggregate in (Aggregate.MIN, Aggregate.MAX):
        refuse(f"it takes the {forest.aggregate.value} over its trees")
    if forest.carried is not None and not forest.carried[forest.is_leaf].all():
        refuse("an output depends on whether any reached leaf carries it")
    if forest.offset is not None:
        refuse("it has an offset column. Export it without --offset, and give XGBoost that as base_margin")
    if forest.zero_missing.any():
        refuse("some splits treat zero as missing")
    if np.isin(forest.rule, [Rule.EQ, Rule.NE, Rule.IN, Rule.NOT_IN]).any():
        refuse("some splits test for exact values, where XGBoost would round them down first")
    if (forest.rule == Rule.IN_RANGES).any():
        refuse("some splits test for ranges of values")
    used = np.unique(forest.set_id[forest.set_id != NONE])
    sizes = np.diff(forest.sets.start)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    members = forest.sets.members[np.isin(owner, used)]
    if not sizes[used].all():
        refuse("a category set is empty")
    if ((members < 0) | (members >= CATEGORY_END) | (members != np.floor(members))).any():
        refuse(f"a category is not a whole number from 0 to {CATEGORY_END - 1:,}")
    if np.isin(forest.set_id[forest.rule == Rule.IN_TRUNC], owner[forest.sets.members == 0]).any():
        refuse("its category splits take a value between −1 and 0 for category 0")
