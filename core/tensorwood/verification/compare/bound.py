"""How far two right implementations can drift apart by rounding alone. docs/bound.md derives it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, FloatType, Ints
from tensorwood.model.evaluate import combine, leaf_values
from tensorwood.model.forest import Aggregate, Forest, LinearLeaves
from tensorwood.model.head import PROBIT_A, SOFTMAX_ZERO_BAND, Decision, Head, Labels, Link, Mix, apply_step
from tensorwood.verification.probes.floats import rounded

_ONCE_PER_VALUE = 3
"""Roundings that do not grow with the trees: storing a leaf value, weighting it, and averaging."""
_FUNCTION = 8
"""Units of rounding for one exp, log or division. WebGPU allows a GPU about this much."""


def unit(dtype: FloatType) -> float:
    """The largest relative error of one rounding."""
    return float(np.finfo(dtype).eps) / 2


@dataclass(frozen=True)
class Arithmetic:
    """The float types in which the two sides work."""

    converted: FloatType
    reference_sum: FloatType
    reference_head: FloatType

    @property
    def sum_unit(self) -> float:
        return unit(self.converted) + unit(self.reference_sum)

    @property
    def head_unit(self) -> float:
        return unit(self.converted) + unit(self.reference_head)

    @property
    def narrowest(self) -> FloatType:
        return np.float32 if np.float32 in (self.converted, self.reference_head) else np.float64


@dataclass(frozen=True, eq=False)
class Expectation:
    """What follows exactly from the reached leaves, and how far from it each side may be, both together."""

    values: Floats  # [rows, trees, width]
    value_size: Floats  # [rows, trees, width] an error of one unit in a value is at most this times it
    margins: Floats  # [rows, outputs]
    margin_bound: Floats
    scores: Floats  # [rows, score columns]
    score_bound: Floats
    jumps: Bools  # [rows] a step of the head, such as an argmax, may fall either way
    labels: Array | None
    label_ties: Bools  # [rows] more than one label lies within the bound


def expect(forest: Forest, rows: Array, reached: Ints, arithmetic: Arithmetic) -> Expectation:
    values = leaf_values(forest, rows, reached)
    exact = combine(forest, values, reached, rows)
    size = np.abs(values)
    if (linear := forest.linear) is not None:
        positive = LinearLeaves(np.abs(linear.constant), linear.feature, np.abs(linear.coefficient))
        size = leaf_values(
            replace(forest, linear=positive, value=np.abs(forest.value)), np.abs(rows), reached
        )
    mass = combine(_of_sizes(forest), size, reached, np.abs(rows)).margins
    margin_bound = _margin_bound(forest, mass, np.abs(exact.margins), arithmetic)
    score_bound, jumps = through_head(forest.head, exact.margins, margin_bound, arithmetic)
    ties = np.zeros(len(rows), bool)
    if forest.head.labels:
        ties = _label_ties(forest.head.labels, exact.margins, margin_bound)
    if linear is not None:
        # A product may overflow in float32 and not in float64.
        size = np.where(
            size < np.finfo(arithmetic.converted).max, size * (linear.feature.shape[1] + 3), np.inf
        )
    return Expectation(
        values, size, exact.margins, margin_bound, exact.scores, score_bound, jumps, exact.labels, ties
    )


def worst_margin_bound(forest: Forest, arithmetic: Arithmetic) -> Floats:
    """[outputs] for any row with no offset. It is 0 where a margin is one stored value, which is exact."""
    stored = np.array_equal(rounded(forest.value, arithmetic.narrowest), forest.value)
    if forest.n_trees == 1 and stored and not forest.base.any():
        return np.zeros(forest.n_outputs)
    largest = np.maximum.reduceat(np.abs(forest.value), forest.roots)[None]
    mass = combine(replace(_of_sizes(forest), carried=None, offset=None), largest, forest.roots[None]).margins
    bound: Floats = _margin_bound(forest, mass, mass, arithmetic)[0]
    return bound


def beyond(reference: Array, converted: Array, bound: Floats | float, dtype: FloatType) -> Bools:
    """Where two results are further apart than the bound. NaN equals NaN; overflow equals infinity."""
    most = np.finfo(dtype).max
    with np.errstate(invalid="ignore", over="ignore"):
        apart = np.abs(np.clip(reference, -most, most, dtype=np.float64) - np.clip(converted, -most, most))
    close: Bools = (apart <= bound) | (np.isnan(reference) & np.isnan(converted)) | np.isposinf(bound)
    return ~close


def any_column(table: Array) -> Bools:
    """[rows, ...] -> [rows]"""
    return np.asarray(table.any(axis=tuple(range(1, table.ndim))))


def _of_sizes(forest: Forest) -> Forest:
    """The forest that adds up sizes the way this one adds up values."""
    extreme = forest.aggregate in (Aggregate.MIN, Aggregate.MAX)
    aggregate = Aggregate.MAX if extreme else forest.aggregate
    return replace(forest, base=np.abs(forest.base), head=Head(), aggregate=aggregate)


def _margin_bound(forest: Forest, mass: Floats, size: Floats, arithmetic: Arithmetic) -> Floats:
    """`mass` is the sum of the terms' sizes, and `size` that of their sum."""
    additions = np.repeat(
        np.bincount(forest.tree_output, minlength=forest.n_outputs // forest.width), forest.width
    )
    if forest.aggregate in (Aggregate.MIN, Aggregate.MAX):
        additions = np.ones_like(additions)
    additions = additions + (forest.offset is not None)
    once = _ONCE_PER_VALUE + (0 if forest.linear is None else forest.linear.feature.shape[1] + 2)
    # No partial sum is larger than all the positive terms together, or all the negative ones.
    peak = (mass + size) / 2
    limits = np.finfo(arithmetic.narrowest)
    with np.errstate(invalid="ignore", over="ignore"):
        bound = arithmetic.sum_unit * (additions * peak + once * mass) / (1 - additions * arithmetic.sum_unit)
    bound += np.where(mass > 0, additions * float(limits.tiny), 0)
    return np.where(mass < limits.max, bound, np.inf)


def through_head(head: Head, margins: Floats, bound: Floats, arithmetic: Arithmetic) -> tuple[Floats, Bools]:
    """The scores' bound, and the rows where a step may jump."""
    jumps = np.zeros(len(margins), bool)
    tiny = float(np.finfo(arithmetic.narrowest).tiny)
    for step in head.steps:
        after = apply_step(step, margins)
        with np.errstate(all="ignore"):
            bound = _through_step(step, margins, after, bound, arithmetic.head_unit)
        bound = np.where(np.isnan(bound), np.inf, bound)
        if step in (Link.STEP, Link.ARGMAX, Link.SOFTMAX_ZERO):
            jumps |= (bound >= 1).any(axis=1)
        margins = after
    with np.errstate(invalid="ignore"):
        # The result may be stored in a narrower type than it was computed in.
        stored = arithmetic.head_unit * np.where(np.isfinite(margins), np.abs(margins), 0)
    return bound + stored + tiny, jumps


def _through_step(step: Link | Mix, before: Floats, after: Floats, bound: Floats, u: float) -> Any:
    """How far the step can stretch the bound, plus the rounding of the step itself."""
    if isinstance(step, Mix):
        scale, columns = np.abs(step.scale), list(step.columns)
        rounds = ~np.isin(scale, (0, 1)) | (np.array(step.offset) != 0)
        own = 2 * u * rounds * (np.abs(before[:, columns]) * scale + np.abs(step.offset))
        return np.where(scale == 0, 0, bound[:, columns] * scale) + own

    def stretched(by: Floats) -> Floats:
        """For a step that never falls when an input rises."""
        return np.maximum(apply_step(step, before + by) - after, after - apply_step(step, before - by))

    # The error of exp grows with its argument, as if that had been rounded a few times more.
    loose = bound + 4 * u * np.abs(before)
    match step:
        case Link.EXP | Link.EXP_SECOND | Link.SIGNED_SQUARE:
            return stretched(loose) + _FUNCTION * u * np.abs(after)
        case Link.SIGMOID:
            # Absolute, since libraries compute one of the two probabilities as 1 − p.
            return stretched(loose) + _FUNCTION * u
        case Link.SOFTPLUS:
            return stretched(loose) + _FUNCTION * u * (1 + after)
        case Link.EXPECTILES:
            return stretched(loose) + _FUNCTION * u * np.cumsum(1 + np.abs(after), axis=1)
        case Link.SOFTMAX | Link.SOFTMAX_ZERO:
            below_top = before.max(axis=1, keepdims=True) - before
            spread = bound + bound.max(axis=1, keepdims=True) + 4 * u * below_top
            shares = np.abs(after) * np.expm1(spread + (before.shape[1] + 2 * _FUNCTION) * u) + u
            if step is Link.SOFTMAX:
                return np.minimum(shares, 1 + _FUNCTION * u)
            # A score that may be on either side of the band is either in the softmax or out of it.
            unsure = (np.abs(np.abs(before) - SOFTMAX_ZERO_BAND) <= bound).any(axis=1, keepdims=True)
            left_out = np.abs(before) <= SOFTMAX_ZERO_BAND
            shares += np.where(left_out & (before != 0), np.abs(after / before) * bound, 0)
            return np.where(unsure, np.inf, np.where(np.isnan(after), 0, shares))
        case Link.PROBIT:
            # The formula takes the root of a difference that cancels near 0.5.
            lost = 2 * _FUNCTION * u * (2 / (np.pi * PROBIT_A) + after**2)
            own = np.abs(after) - np.sqrt(np.maximum(after**2 - lost, 0))
            own = np.maximum(own, np.sqrt(after**2 + lost) - np.abs(after))
            outside = np.abs(before - 0.5) > 0.5 + bound + 2 * u
            return np.where(outside, 0, stretched(bound + 2 * u) + own)
        case Link.SORT:
            return np.broadcast_to(bound.max(axis=1, keepdims=True), bound.shape)
        case Link.STEP:
            return ((np.abs(before) <= bound) & (bound > 0)).astype(np.float64)
        case Link.ARGMAX:
            return (_contenders(before, bound).sum(axis=1, keepdims=True) > 1) * float(before.shape[1])


def _contenders(margins: Floats, bound: Floats) -> Bools:
    """[rows, outputs] which margins could be the largest."""
    with np.errstate(invalid="ignore"):
        out: Bools = margins + bound < (margins - bound).max(axis=1, keepdims=True)
    return ~out


def _label_ties(labels: Labels, margins: Floats, bound: Floats) -> Bools:
    if labels.decision is Decision.LARGEST:
        # An output that no leaf carries is exactly 0, and may have no part in the contest.
        playing = np.where((bound == 0) & labels.carried_only, -np.inf, margins)
        contenders = _contenders(playing, bound)
        tied: Bools = (contenders.sum(axis=1) > 1) & any_column(contenders & (bound > 0))
        return tied
    columns = slice(None) if labels.decision is Decision.EACH else [labels.column]
    near = ~(np.abs(margins - labels.cut) > bound) & (bound > 0)
    return any_column(near[:, columns])
