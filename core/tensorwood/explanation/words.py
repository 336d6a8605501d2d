"""A row's way through a tree, in plain text that never contradicts what the tree did."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tensorwood.explanation.forest import split_number
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.evaluate import goes_left, is_missing
from tensorwood.model.features import Feature, feature_name
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.model.head import Decision
from tensorwood.model.model import Ensemble
from tensorwood.model.phrases import listed, number, only_missing, split_text, value_text

# The test, and how it reads when it holds and when it does not.
_RELATIONS: dict[Rule, tuple[Callable[[float, float], bool], str, str]] = {
    Rule.LE: (operator.le, "at most", "above"),
    Rule.LT: (operator.lt, "below", "at least"),
    Rule.GE: (operator.ge, "at least", "below"),
    Rule.GT: (operator.gt, "above", "at most"),
    Rule.EQ: (operator.eq, "equal to", "not"),
    Rule.NE: (operator.ne, "not", "equal to"),
}
_LIGHTGBM_ZERO = float(np.float32(1e-35))
_LISTED = 8
_UNNAMED = 4
_BETWEEN = " | "
_MOST_MEMBERS = 60


@dataclass(frozen=True)
class Turn:
    """What one row does at one split. The numbers have the digits that it takes to see why."""

    feature: str
    test: str
    value: str
    reason: str
    left: bool

    @property
    def finding(self) -> str:
        """`income is 48,200, at most 52,000`"""
        return f"{self.feature} is {self.value}{self.reason and ', '}{self.reason}"


def side(left: bool) -> str:
    return "left" if left else "right"


def brief(value: float, digits: int) -> str:
    """For tight places: at most this many digits."""
    return number(float(f"{value:.{digits}g}"))


def signed(value: float, digits: int = 17) -> str:
    return ("+" if value > 0 else "") + brief(value, digits)


def entry_text(features: tuple[Feature, ...], index: int, value: float) -> str:
    """A row's value, with every digit that it has, grouped if it has few. `typed_value` reads it back."""
    exact, short = value_text(features, index, value, exact=True), value_text(features, index, value)
    return short if short.replace(",", "") == exact else exact


def left_test(ensemble: Ensemble, split: int) -> str:
    """The condition for going left, without the feature's name: `≤ 52,000`."""
    name = feature_name(ensemble.features, int(ensemble.forest.feature[split]))
    return split_text(ensemble.forest, ensemble.features, split).removeprefix(f"{name} ")


def step(ensemble: Ensemble, split: int, row: Array) -> Turn:
    forest, features = ensemble.forest, ensemble.features
    index, rule = int(forest.feature[split]), Rule(forest.rule[split])
    given, at = float(row[index]), np.array([split])
    with np.errstate(over="ignore"):
        seen = np.array([given], forest.precision).astype(np.float64)
    left, name = bool(goes_left(forest, at, seen)[0]), feature_name(features, index)
    test = left_test(ensemble, split)
    value = value_text(features, index, float(seen[0]))
    if is_missing(forest, at, seen)[0]:
        return Turn(name, test, value, "" if math.isnan(given) else "which counts as missing", left)
    if only_missing(forest, split) is not None:
        return Turn(name, test, value, "not missing", left)
    if rule not in _RELATIONS:
        value = value_text(features, index, float(seen[0]), exact=True)
        whole = {Rule.IN_FLOOR: np.floor, Rule.IN_TRUNC: np.trunc}.get(rule, np.positive)(seen[0])
        if whole != seen[0]:
            value += f" (read as {value_text(features, index, float(whole), exact=True)})"
        return Turn(
            name, test, value, split_text(forest, features, split, left).removeprefix(f"{name} "), left
        )
    threshold = float(forest.threshold[split])
    if rule in (Rule.LE, Rule.LT) and is_about_zero(threshold) and not 0 < abs(given) <= 2 * _LIGHTGBM_ZERO:
        sign, rule = ("≤", Rule.LE) if threshold > 0 else ("<", Rule.LT)
        return Turn(name, f"{sign} 0", value, f"{_RELATIONS[rule][1 + (not left)]} 0", left)
    holds, *words = _RELATIONS[rule]
    sign, bound = test.split(" ", 1)
    if (value, bound) == (number(float(seen[0])), number(threshold)):  # Neither is a category's name.
        value, bound, rounded = _telling(holds, given, float(seen[0]), threshold)
        value += " as float32" if rounded else ""
    return Turn(name, f"{sign} {bound}", value, f"{words[not left]} {bound}", left)


def is_about_zero(threshold: float) -> bool:
    """LightGBM writes ±1e-35 for a split at 0."""
    return abs(threshold) == _LIGHTGBM_ZERO


def is_close_call(ensemble: Ensemble, path: Ints, row: Array, feature: int) -> bool:
    """Whether the feature's value, rounded as usual, would hide why the row took this path."""
    forest, value = ensemble.forest, float(row[feature])
    splits = path[forest.feature[path] == feature]
    if not len(splits) or not math.isfinite(value):
        return False
    nearest = int(splits[np.abs(forest.threshold[splits] - value).argmin()])
    return step(ensemble, nearest, row).value != value_text(ensemble.features, feature, value)


def _telling(
    holds: Callable[[float, float], bool], given: float, seen: float, threshold: float
) -> tuple[str, str, bool]:
    """The shortest value and threshold that compare as the real ones do; and whether it took the rounding
    of the given value to get that result."""
    truth, typed = holds(seen, threshold), _read(number(given, exact=True))
    fallback = None
    for digits in (None, *range(6, 18)):
        value, bound = _with_digits(seen, digits), _with_digits(threshold, digits)
        if holds(_read(value), _read(bound)) == truth:
            if holds(typed, _read(bound)) == truth:
                return value, bound, False
            fallback = fallback or (value, bound, True)
    assert fallback, "17 digits tell any two floats apart"
    return fallback


def _with_digits(value: float, digits: int | None) -> str:
    if digits is None or not math.isfinite(value):
        return number(value)
    whole = len(str(int(abs(value)))) if abs(value) < 1e12 else 0
    return f"{value + 0.0:,.{max(digits, whole + 1)}g}"


def _read(text: str) -> float:
    return float(text.replace(",", "").replace("∞", "inf"))


def output_names(ensemble: Ensemble) -> list[str]:
    """A name for each margin. A lone margin of two classes speaks for the second."""
    forest, labels = ensemble.forest, ensemble.forest.head.labels
    if labels and labels.decision is not Decision.EACH and forest.n_outputs in (1, len(labels.classes)):
        return list(ensemble.own_names or map(_class_name, labels.classes))[-forest.n_outputs :]
    if len(ensemble.own_names) == forest.n_outputs:
        return list(ensemble.own_names)
    if len(ensemble.output_names) == forest.n_outputs:
        return list(ensemble.output_names)
    return ["score"] if forest.n_outputs == 1 else [f"output {index}" for index in range(forest.n_outputs)]


def _class_name(label: object) -> str:
    return label if isinstance(label, str) else f"class {label}"


def node_name(forest: Forest, node: int) -> str:
    """Splits are numbered as the rows of C, and leaves as its columns."""
    return f"leaf {forest.leaf_id[node]}" if forest.is_leaf[node] else f"split {split_number(forest, node)}"


def values_text(ensemble: Ensemble, tree: int, values: Floats, exact: bool = False) -> str:
    """What a leaf of this tree gives, [width]. A few values are just listed, unless they are `exact`."""
    forest = ensemble.forest
    if forest.n_outputs == 1 or (1 < len(values) <= _UNNAMED and not exact):
        return _BETWEEN.join(number(value, exact) for value in values.tolist())
    names = output_names(ensemble)[forest.tree_output[tree] :]
    order = np.arange(len(values)) if len(values) <= _LISTED else np.argsort(-np.abs(values), stable=True)
    return listed(order, lambda at: f"{number(float(values[at]), exact)} for {names[at]}", most=_LISTED)


def node_text(ensemble: Ensemble, node: int) -> str:
    """All that the model says about a node, with exact numbers, on a few lines."""
    forest, features = ensemble.forest, ensemble.features
    title = f"{node_name(forest, node).capitalize()} (node {forest.source_id[node]} in the file)"
    if not forest.is_leaf[node]:
        many = forest.set_id[node] != NONE and len(forest.sets[int(forest.set_id[node])]) > _MOST_MEMBERS
        test = split_text(forest, features, node, exact=not many)
        missing = "Zero and missing values go" if forest.zero_missing[node] else "A missing value goes"
        if forest.missing_value is not None:
            missing = f"{number(forest.missing_value, exact=True)} and missing values go"
        return f"{title}\nLeft if {test}\n{missing} {side(forest.missing_left[node])}."
    gives = values_text(ensemble, int(forest.tree[node]), forest.value[node], exact=True)
    if (linear := forest.linear) is None:
        return f"{title}\nGives {gives}"
    terms = "".join(
        f" {'−' if weight < 0 else '+'} {number(abs(float(weight)))} × {feature_name(features, int(index))}"
        for index, weight in zip(linear.feature[node], linear.coefficient[node], strict=True)
        if index != NONE
    )
    fallback = f"\nIf one of those is missing, it gives {gives}" if terms else ""
    return f"{title}\nGives {number(float(linear.constant[node]))}{terms}{fallback}"


def outcome(ensemble: Ensemble, scores: Floats, chosen: Array | None) -> str:
    """One row's scores and labels in a few words: `approve (0.93)`, `1,250`, `3.1 | 0.4`."""
    labels = ensemble.forest.head.labels
    if labels is None or chosen is None or labels.decision is Decision.EACH:
        return listed(scores.tolist(), number, most=_LISTED, joint=_BETWEEN)
    if len(scores) != len(labels.classes):
        return _class_name(chosen[0])
    score = float(scores[(labels.table == chosen[0]).argmax()])
    # Three digits are plenty, unless they would make it look certain, or a tie.
    return f"{_class_name(chosen[0])} ({number(score) if round(score, 3) in (0.5, 1) else brief(score, 3)})"


def cell_words(value: object) -> str:
    """A value of a table or a tensor, of any type."""
    return number(float(value)) if isinstance(value, float | np.floating) else str(value)


def outputs_text(outputs: Mapping[str, Array]) -> str:
    """A whole model's outputs for one row."""
    return "; ".join(
        f"{name} = {listed(values.ravel(), cell_words, most=_LISTED)}" for name, values in outputs.items()
    )
