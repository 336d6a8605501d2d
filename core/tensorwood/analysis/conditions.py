"""What a row must be to reach a node, in few words."""

import numpy as np

from tensorwood.model.arrays import Bools, Ints
from tensorwood.model.evaluate import goes_left, path_to
from tensorwood.model.features import Unseen, feature_name
from tensorwood.model.forest import Rule
from tensorwood.model.model import Ensemble
from tensorwood.model.phrases import listed, only_missing, split_text, value_text


def conditions(ensemble: Ensemble, node: int, gaps: Bools) -> str:
    """`income > 30,000 and ≤ 52,000 or missing; region is north`. Only columns with `gaps` say missing."""
    forest, path = ensemble.forest, path_to(ensemble.forest, node)
    splits, left = path[:-1], forest.left[path[:-1]] == path[1:]
    parts = []
    for column in dict.fromkeys(forest.feature[splits].tolist()):
        own, name = forest.feature[splits] == column, feature_name(ensemble.features, column)
        words = (_categories if ensemble.features[column].categories else _numbers)(
            ensemble, splits[own], left[own]
        )
        missing = bool((forest.missing_left[splits[own]] == left[own]).all())
        if words is None:
            words = "is missing" if missing else "is nothing that a row can hold"
        elif not words:
            words = "" if missing else "is not missing"
        elif missing and gaps[column]:
            words += " or missing"
        if words:
            parts.append(f"{name} {words}")
    return "; ".join(parts) or "every row"


def _categories(ensemble: Ensemble, splits: Ints, left: Bools) -> str | None:
    """None where none gets there, and empty where all do."""
    column = int(ensemble.forest.feature[splits[0]])
    codes = np.arange(len(ensemble.features[column].categories or ()) + 1.0)  # The last stands for any other.
    ways = goes_left(ensemble.forest, np.repeat(splits, len(codes)), np.tile(codes, len(splits)))
    passes = (ways.reshape(len(splits), -1) == left[:, None]).all(axis=0)
    if passes.all() or not passes.any():
        return "" if passes.any() else None
    is_open = ensemble.features[column].unseen is Unseen.OTHER
    excluding = bool(passes[-1]) if is_open else 2 * passes[:-1].sum() > len(codes) + 1
    named = codes[:-1][passes[:-1] != excluding].tolist()
    if not named:
        return "" if excluding else None
    words = listed(named, lambda code: value_text(ensemble.features, column, code), most=5)
    if len(named) == 1:
        return f"is not {words}" if excluding else f"is {words}"
    return f"{'not in' if excluding else 'in'} {{{words}}}"


def _numbers(ensemble: Ensemble, splits: Ints, left: Bools) -> str | None:
    """Of several bounds on one side, only the tightest is named."""
    forest = ensemble.forest
    name = feature_name(ensemble.features, int(forest.feature[splits[0]]))
    kept: dict[tuple[int, str], tuple[float, str]] = {}
    for split, went_left in zip(splits.tolist(), left.tolist(), strict=True):
        if (missing_left := only_missing(forest, split)) is not None:
            if missing_left == went_left:
                return None
            continue
        rule, words = forest.rule[split], split_text(forest, ensemble.features, split, went_left)
        upper = bool(went_left == (rule <= Rule.LT))
        key = (2, words) if rule > Rule.GT else (int(upper), "")
        bound = (float(forest.threshold[split]) * (1 if upper else -1), words.removeprefix(f"{name} "))
        kept[key] = min(kept.get(key, bound), bound)
    return " and ".join(kept[key][1] for key in sorted(kept))
