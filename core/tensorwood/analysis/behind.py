"""`Behind`: the trees, and the splits in them, that one of a row's reasons comes from."""

from dataclasses import dataclass

import numpy as np

from tensorwood.analysis.aspects import Aspect
from tensorwood.analysis.reasons import Explainer
from tensorwood.analysis.waterfall import amount_text
from tensorwood.base.progress import Progress, silent
from tensorwood.explanation.forest import is_above
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.evaluate import path_to, reach
from tensorwood.model.features import feature_name
from tensorwood.model.phrases import split_text
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.typed_rows import TypedRow

OFF_PATH = "on a branch that the row does not take"


@dataclass(frozen=True, eq=False)
class Behind:
    """A line for each tree that splits on the column, largest part first. The parts add up to the reason."""

    explainer: Explainer
    column: int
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
        if self.passed[line]:
            path = path_to(forest, int(self.leaf[line]))
            counts = self.explainer.parts[index].feature_shares(self.column)[forest.feature[path[:-1]]] > 0
            turns = list(zip(path[:-1][counts], (forest.left[path[:-1]] == path[1:])[counts], strict=True))
        else:
            turns = [(self.node[line], True)]
        words, last = [], "" if named else self.explainer.columns[self.column]
        for split, left in turns:
            name = feature_name(features, int(forest.feature[split]))
            text = split_text(forest, features, int(split), bool(left))
            words.append(text.removeprefix(f"{name} ") if name == last else text)
            last = name
        return " and ".join(words) + ("" if self.passed[line] else f", {OFF_PATH}")


def behind(
    explainer: Explainer, aspect: Aspect, row: TypedRow, column: int, progress: Progress = silent
) -> Behind:
    model, none = explainer.model, np.zeros(0, np.int64)
    found: list[tuple[Array, ...]] = [(np.zeros(0), none, none, none, none, np.zeros(0, bool))]
    for index, (part, (ensemble, step)) in enumerate(
        zip(explainer.parts, explainer.each(progress), strict=True)
    ):
        forest, shares = ensemble.forest, part.feature_shares(column)
        splits = np.flatnonzero(~forest.is_leaf & (shares[forest.feature] > 0))
        scale = part.to_outputs[:, aspect.output] * aspect.scale  # [margins]
        if forest.width == 1:
            splits = splits[scale[forest.tree_output[forest.tree[splits]]] != 0]
        if not (len(splits) and scale.any()):
            continue
        if len(seen := ensemble_rows(model, row.feeds(model), index).rows) != 1:
            continue
        of_player = np.zeros(part.player_of.max() + 1)
        of_player[part.player_of] = shares
        parts = part.shapley.by_tree(seen[0], scale, of_player, step)
        leaves = reach(forest, seen)[0]
        passed = is_above(forest, splits, leaves[forest.tree[splits]])
        order = np.lexsort((forest.depth[splits], ~passed, forest.tree[splits]))
        trees, first = np.unique(forest.tree[splits[order]], return_index=True)
        chosen = order[first]
        found.append(
            (parts[trees], np.full(len(trees), index), trees, splits[chosen], leaves[trees], passed[chosen])
        )
    columns = [np.concatenate(each) for each in zip(*found, strict=True)]
    largest = np.argsort(-np.abs(columns[0]), stable=True)
    return Behind(explainer, column, *(each[largest] for each in columns))
