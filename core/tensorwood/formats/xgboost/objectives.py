"""What each XGBoost objective does to the base score before the trees, and to the margins after them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.model.arrays import Array
from tensorwood.model.head import COMPLEMENT, EXPECTILE_GAP, MIRROR, Decision, Head, Labels, Link, apply_step

Version = tuple[int, ...]

_EPSILON = np.float32(1e-6)
_SORTS_QUANTILES = (3, 4)


def _unchanged(scores: Array) -> Array:
    return scores


def _logit(shares: Array) -> Array:
    margins: Array = -np.log(1 / np.clip(shares, _EPSILON, 1 - _EPSILON) - 1)
    return margins


def _expectile_gaps(scores: Array) -> Array:
    gaps = np.maximum(np.diff(scores) - np.float32(EXPECTILE_GAP), _EPSILON)
    return np.concatenate([scores[:1], gaps + np.log(-np.expm1(-gaps))])


@dataclass(frozen=True)
class Objective:
    to_margin: Callable[[Array], Array] = _unchanged
    """From the saved base scores, in float32 as XGBoost does it."""
    link: Link | None = None
    classifies: bool = False


OBJECTIVES = {
    **dict.fromkeys(
        [
            "reg:squarederror",
            "reg:linear",
            "reg:squaredlogerror",
            "reg:pseudohubererror",
            "reg:absoluteerror",
            "reg:quantileerror",
            "rank:pairwise",
            "rank:ndcg",
            "rank:map",
            "binary:logitraw",
        ],
        Objective(),
    ),
    **dict.fromkeys(
        ["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"],
        Objective(np.log, Link.EXP),
    ),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], Objective(link=Link.SOFTMAX, classifies=True)),
    "reg:logistic": Objective(_logit, Link.SIGMOID),
    "binary:logistic": Objective(_logit, Link.SIGMOID, classifies=True),
    "binary:hinge": Objective(link=Link.STEP, classifies=True),
    "reg:expectileerror": Objective(_expectile_gaps, Link.EXPECTILES),
}


def base_margins(name: str, base_scores: Array) -> Array:
    with np.errstate(all="ignore"):
        return _objective(name).to_margin(base_scores)


def base_score_of(name: str, margin: float) -> float:
    """The reverse of `base_margins`."""
    link = _objective(name).link
    return float(apply_step(link, np.array([[margin]]))[0, 0]) if link in (Link.SIGMOID, Link.EXP) else margin


def head_of(name: str, n_outputs: int, version: Version, classes: tuple[Any, ...] = ()) -> Head:
    """`classes` are the names that the file gives, used when there is one for each class."""
    objective = _objective(name)
    link = objective.link
    if name == "reg:quantileerror" and version >= _SORTS_QUANTILES and n_outputs > 1:
        link = Link.SORT
    if link is None:
        return Head()
    if not objective.classifies:
        return Head((link,))
    if link is Link.SOFTMAX:
        return Head((link,), Labels(_named(classes, n_outputs)))
    if n_outputs > 1:
        return Head((link,), Labels((0, 1), Decision.EACH))
    steps = (MIRROR, link) if link is Link.SIGMOID else (link, COMPLEMENT)
    return Head(steps, Labels(_named(classes, 2), Decision.ABOVE))


def _objective(name: str) -> Objective:
    if name not in OBJECTIVES:
        raise ModelError(
            f"Tensorwood does not know the XGBoost objective {name[:60]!r}, so it cannot tell what the "
            "trees' sum means. Train with one of XGBoost's own objectives, or with yours passed as obj=, "
            f"then run {refusals.XGBOOST_EXPORT}"
        )
    return OBJECTIVES[name]


def _named(classes: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    alike = len(set(map(type, classes))) == 1 and isinstance(classes[0], str | int | float)
    return classes if len(classes) == count and alike else tuple(range(count))
