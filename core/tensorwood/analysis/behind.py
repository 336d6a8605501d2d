"""`Behind`: the trees, and the splits in them, that one of a row's reasons comes from."""

from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.aspects import Aspect
from tensorwood.analysis.reasons import Explainer
from tensorwood.analysis.waterfall import amount_text
from tensorwood.base.progress import Progress, silent
from tensorwood.explanation.forest import is_above
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import as_seen, goes_left, is_missing, path_to, reach
from tensorwood.model.features import feature_name
from tensorwood.model.forest import Forest, Rule
from tensorwood.model.phrases import only_missing, split_text
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.typed_rows import TypedRow

OFF_PATH = "(off its path)"


@dataclass(frozen=True, eq=False)
class Behind:
    """A line for each tree that splits on the column, largest part first. The parts add up to the reason."""

    explainer: Explainer
    column: int
    seen: dict[int, Floats]
    """By ensemble, the row as its trees see it."""
    parts: Floats  # [lines]
    ensemble: Ints  # [lines]
    tree: Ints  # [lines]
    node: Ints  # [lines] the first split on the column that the row comes to, or else the highest
    leaf: Ints  # [lines] that the row reaches
    passed: Bools  # [lines] the row comes to `node`

    def __len__(self) -> int:
        return len(self.parts)

    def amount(self, part: float) -> str:
        return amount_text(part, abs(float(self.parts[0])))

    def text(self, line: int, named: bool = True) -> str:
        """What the row meets of the column on its way down that tree: `income ≤ 52,000 and > 30,000`."""
        index = int(self.ensemble[line])
        ensemble = self.explainer.model.ensembles[index]
        forest, features = ensemble.forest, ensemble.features
        first = self.node[[line]]
        value = self.seen[index][forest.feature[first]]
        turns = [(int(first[0]), bool(goes_left(forest, first, value)[0]))]
        if self.passed[line]:
            path = path_to(forest, int(self.leaf[line]))
            counts = self.explainer.parts[index].feature_shares(self.column)[forest.feature[path[:-1]]] > 0
            left = forest.left[path[:-1]] == path[1:]
            turns = _tightest(
                forest, list(zip(path[:-1][counts].tolist(), left[counts].tolist(), strict=True))
            )
        words, last = [], "" if named else self.explainer.columns[self.column]
        for split, is_left in turns:
            name = feature_name(features, int(forest.feature[split]))
            text = split_text(forest, features, split, is_left)
            words.append(text.removeprefix(f"{name} ") if name == last else text)
            last = name
        said = " and ".join(words)
        if is_missing(forest, first, value)[0] and only_missing(forest, int(first[0])) is None:
            said = f"missing, and taken as {said}"
        return said if self.passed[line] else f"{said} {OFF_PATH}"


def _tightest(forest: Forest, turns: list[tuple[int, bool]]) -> list[tuple[int, bool]]:
    """Of the bounds on one side of one feature, only the one that implies the others."""
    kept: dict[object, tuple[float, int, bool]] = {}
    for split, left in turns:
        rule = Rule(forest.rule[split])
        if rule in (Rule.LE, Rule.LT, Rule.GE, Rule.GT) and only_missing(forest, split) is None:
            is_upper = left == (rule in (Rule.LE, Rule.LT))
            bound = float(forest.threshold[split]) * (1 if is_upper else -1), split, left
            key = int(forest.feature[split]), is_upper
            kept[key] = min(kept.get(key, bound), bound)
        else:
            kept[split] = 0, split, left
    return [(split, left) for _, split, left in kept.values()]


def behind(
    explainer: Explainer, aspect: Aspect, row: TypedRow, column: int, progress: Progress = silent
) -> Behind:
    model, none, rows = explainer.model, np.zeros(0, np.int64), {}
    found: list[tuple[Array, ...]] = [(np.zeros(0), none, none, none, none, np.zeros(0, bool))]
    for index, (part, (ensemble, step)) in enumerate(
        zip(explainer.parts, explainer.each(progress), strict=True)
    ):
        forest, shares = ensemble.forest, part.feature_shares(column)
        splits = np.flatnonzero(~forest.is_leaf & (shares[forest.feature] > 0))
        scale = part.to_outputs[:, list(aspect.outputs)].mean(axis=1) * aspect.scale  # [margins]
        if forest.width == 1:
            splits = splits[scale[forest.tree_output[forest.tree[splits]]] != 0]
        if not (len(splits) and scale.any()):
            continue
        if len(seen := ensemble_rows(model, row.feeds(model), index).rows) != 1:
            continue
        of_player = np.zeros(part.player_of.max() + 1)
        of_player[part.player_of] = shares
        parts = part.shapley.by_tree(seen[0], scale, of_player, step)
        parts[np.abs(parts) < part.noise @ np.abs(scale)] = 0
        leaves, rows[index] = reach(forest, seen)[0], as_seen(forest, seen)[0]
        passed = is_above(forest, splits, leaves[forest.tree[splits]])
        order = np.lexsort((forest.depth[splits], ~passed, forest.tree[splits]))
        trees, first = np.unique(forest.tree[splits[order]], return_index=True)
        chosen = order[first]
        found.append(
            (parts[trees], np.full(len(trees), index), trees, splits[chosen], leaves[trees], passed[chosen])
        )
    columns = [np.concatenate(each) for each in zip(*found, strict=True)]
    largest = np.argsort(-np.abs(columns[0]), stable=True)
    return Behind(explainer, column, rows, *(each[largest] for each in columns))
