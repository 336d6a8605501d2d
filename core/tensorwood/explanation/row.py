"""One row's score, taken apart tree by tree."""

from dataclasses import dataclass

import numpy as np

from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import combine, leaf_values, reach, starting_margins
from tensorwood.model.forest import NONE, Aggregate, Forest, Rule
from tensorwood.model.head import Decision

_SAMPLED_SPLITS = 50_000
_ORDINARY = (1e-30, 1e30)
"""Libraries write thresholds outside these sizes to mean zero, or never."""


@dataclass(frozen=True, eq=False)
class Explanation:
    row: Floats  # [features] float64, as given
    reached: Ints  # [trees] node ids
    values: Floats  # [trees, width]
    margins: Floats  # [outputs]
    scores: Floats  # [score columns]
    labels: Array | None  # [1], or [outputs] for a multi-label model


@dataclass(frozen=True, eq=False)
class BuildUp:
    """One output's margin, had the forest ended at each tree that speaks for it."""

    trees: Ints  # [points]
    margins: Floats  # [points] the last is the row's margin


def explain(forest: Forest, row: Array) -> Explanation:
    rows = np.array(row[None, : forest.n_features], np.float64)
    reached = reach(forest, rows)
    values = leaf_values(forest, rows, reached)
    result = combine(forest, values, reached, rows)
    labels = None if result.labels is None else result.labels.ravel()
    return Explanation(rows[0], reached[0], values[0], result.margins[0], result.scores[0], labels)


def leading_output(forest: Forest, explanation: Explanation) -> int | None:
    """The output that decided the label, if one did."""
    labels = forest.head.labels
    if labels is None or explanation.labels is None or labels.decision is Decision.EACH:
        return None
    if labels.decision is Decision.LARGEST:
        return int((labels.table == explanation.labels[0]).argmax())
    return labels.column


def build_up(forest: Forest, explanation: Explanation, output: int) -> BuildUp:
    column = output if forest.width > 1 else 0
    speaks: Bools = forest.tree_output + column == output
    if forest.carried is not None:
        speaks &= forest.carried[explanation.reached, column]
    trees = np.flatnonzero(speaks)
    values = explanation.values[trees, column]
    step = {Aggregate.MIN: np.minimum, Aggregate.MAX: np.maximum}.get(forest.aggregate, np.add)
    with np.errstate(invalid="ignore"):
        running = step.accumulate(values)
    if forest.aggregate is Aggregate.AVERAGE:
        # The trees that say nothing about this output still count in the divisor.
        running = running / np.arange(1, len(trees) + 1) * (len(trees) / forest.n_trees)
    return BuildUp(trees, running + starting_margins(forest, explanation.row[None])[0, output])


def contributions(forest: Forest, explanation: Explanation, output: int) -> Floats:
    """[trees] what each tree adds to the margin that it feeds; `output` chooses within a vector leaf.

    Under MIN and MAX the first tree that holds the extreme gives all of it, and the others nothing.
    """
    column = output if forest.width > 1 else 0
    values = explanation.values[:, column]
    speaks = (
        np.ones(len(values), bool) if forest.carried is None else forest.carried[explanation.reached, column]
    )
    if forest.aggregate in (Aggregate.MIN, Aggregate.MAX):
        ranked = np.flatnonzero(speaks)
        ranked = ranked[
            np.argsort(values[ranked] * (-1 if forest.aggregate is Aggregate.MAX else 1), stable=True)
        ]
        speaks = np.zeros(len(values), bool)
        speaks[ranked[np.unique(forest.tree_output[ranked], return_index=True)[1]]] = True
    shares: Floats = np.where(speaks, values, 0.0)
    return shares / forest.n_trees if forest.aggregate is Aggregate.AVERAGE else shares


def changed_trees(before: Explanation, after: Explanation) -> Ints:
    """The trees in which the two rows reach different leaves, the largest change of value first."""
    trees = np.flatnonzero(before.reached != after.reached)
    with np.errstate(invalid="ignore"):
        change = np.abs(after.values[trees] - before.values[trees]).max(axis=1)
    return trees[np.argsort(-change, stable=True)]


def edited_features(before: Explanation, after: Explanation) -> Bools:
    """[features] where the two rows differ."""
    edited: Bools = (before.row != after.row) & ~(np.isnan(before.row) & np.isnan(after.row))
    return edited


def typical_row(forest: Forest) -> Floats:
    """[features] a row to start from with no data: round numbers near each feature's middle threshold."""
    splits = np.flatnonzero(~forest.is_leaf)
    splits = splits[:: len(splits) // _SAMPLED_SPLITS + 1]
    values = forest.threshold[splits]
    with_members = np.flatnonzero(np.append(np.diff(forest.sets.start), 0)[forest.set_id[splits]])
    values[with_members] = forest.sets.members[forest.sets.start[forest.set_id[splits[with_members]]]]
    values[np.abs(values) < _ORDINARY[0]] = 0
    usable = np.abs(values) < _ORDINARY[1]
    splits, values = splits[usable], values[usable]
    order = np.lexsort((values, forest.feature[splits]))
    features, first, count = np.unique(forest.feature[splits[order]], return_index=True, return_counts=True)
    middle = order[first + count // 2]
    row = np.zeros(forest.n_features)
    exact = (forest.rule[splits[middle]] >= Rule.EQ) | (forest.set_id[splits[middle]] != NONE)
    row[features] = np.where(exact, values[middle], _rounded(values[middle]))
    return row


def _rounded(values: Floats) -> Floats:
    """Three digits, but whole numbers stay, and halves, which lie between whole numbers, go up."""
    digits = np.char.mod("%.3g", values).astype(np.float64)
    return np.where(values * 2 == np.round(values * 2), np.ceil(values) + 0.0, digits)
