"""A parsed CatBoost file as a `Model`."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.catboost import cbm, document
from tensorwood.formats.catboost.categories import Categories
from tensorwood.formats.catboost.head import Outputs, read_head
from tensorwood.formats.catboost.saved import Saved, all_tests, damaged
from tensorwood.formats.compose import Composer
from tensorwood.formats.foreign import MALFORMED
from tensorwood.model.arrays import Floats
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.columns import Column
from tensorwood.model.features import Feature
from tensorwood.model.fold import fold
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.model.head import Decision
from tensorwood.model.model import Format, Model
from tensorwood.model.steps import Step


def read_json(parsed: dict[str, Any], content: bytes) -> Model:
    return _guarded(lambda: document.parse(parsed), content)


def read_cbm(content: bytes) -> Model:
    return _guarded(lambda: cbm.parse(content), content)


def _guarded(parse: Callable[[], Saved], content: bytes) -> Model:
    try:
        with np.errstate(all="ignore"):
            return _model(parse(), content)
    except MALFORMED as error:
        absent = isinstance(error, KeyError) and isinstance(error.args[0], str)
        fault = f"it has no entry {error!s:.60}" if absent else "an entry is of the wrong kind or length"
        raise damaged(fault) from error


def _model(saved: Saved, content: bytes) -> Model:
    outputs, categories = read_head(saved.about, saved.trees.values.shape[1]), Categories(saved)
    labels, composer = outputs.head.labels, Composer(categories.features)
    sources = categories.sources(composer, bool(labels and labels.decision is Decision.ABOVE))
    forest = _forest(saved, outputs, categories.thresholds())
    # Where no tree has a split, there may be no feature to read.
    sources = sources or [Step(0)]
    derived = max(step.column for step in sources) + 1 - len(categories.features)
    columns = [Column(each, "float32") for each in (*categories.features, *[Feature()] * derived)]
    plain = [Step(at) for at in range(len(columns))]
    scores = composer.add_forest(fold(forest, sources, columns), plain, output_names=outputs.names)
    version = re.search(
        r"(?:tags/v|[Rr]elease )(\d+(?:\.\d+)+)", str(saved.about.get("catboost_version_info"))
    )
    return composer.finish(
        scores,
        Format.CATBOOST,
        library_version=version[1] if version else "",
        facts={
            "Objective": outputs.loss or "not recorded",
            "Tree shape": "symmetric" if saved.trees.symmetric else "non-symmetric",
        },
        warnings=outputs.warnings,
        content=content,
    )


def _forest(saved: Saved, outputs: Outputs, thresholds: Floats) -> Forest:
    """Over the features that `all_tests` counts."""
    trees, (feature, _) = saved.trees, all_tests(saved.floats, saved.one_hots, saved.counters)
    if ((trees.test < 0) | (trees.test >= len(feature))).any():
        raise damaged("a split reads a feature that is not there")
    if np.isnan(np.concatenate([[0], *(each.borders for each in saved.floats + saved.counters)])).any():
        raise damaged("a border is not a number")
    # A leaf gets the test past the last.
    test = np.full(len(trees.left), len(feature))
    test[is_split := trees.left != NONE] = trees.test
    feature = np.append(feature, 0)[test]
    numeric, count = len(saved.floats), len(saved.floats) + len(saved.one_hots) + len(saved.counters)
    leaf_values, bias = _leaf_values(saved, outputs)
    value = np.zeros((len(test), outputs.count))
    value[~is_split] = leaf_values
    weight = np.zeros(len(test))
    weight[~is_split] = 0 if trees.weights is None else trees.weights
    nodes = Nodes(
        left=trees.left,
        right=trees.left + 1,
        feature=feature,
        threshold=np.append(thresholds, 0)[test],
        value=value,
        rule=np.where((feature >= numeric) & (feature < numeric + len(saved.one_hots)), Rule.NE, Rule.LE),
        missing_left=~np.isin(feature, [at for at, each in enumerate(saved.floats) if each.nan_is_high]),
        source_id=trees.source_id,
        weight=weight,
    )
    return assemble(
        nodes, trees.roots, n_features=max(count, 1), base=bias, precision=np.float32, head=outputs.head
    )


def _leaf_values(saved: Saved, outputs: Outputs) -> tuple[Floats, Floats]:
    """[leaves, outputs], and the bias."""
    trees = saved.trees
    limits.OUTPUTS.check(outputs.count)
    limits.LEAF_VALUES.check(len(trees.left) * outputs.count)
    known = trees.values * saved.scale
    known_bias = np.broadcast_to(saved.bias, known.shape[1])
    if outputs.count == known.shape[1]:
        return known, known_bias
    # A class that had no training rows gets a margin so low that its probability is 0 in float32.
    lowest = -len(trees.roots) * np.abs(known).max() - np.abs(known_bias).max() - 110
    value, bias = np.zeros((len(known), outputs.count)), np.full(outputs.count, lowest)
    value[:, outputs.columns], bias[outputs.columns] = known, known_bias
    return value, bias
