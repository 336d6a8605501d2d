"""A row's place of difference, in words."""

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.model.evaluate import as_seen, path_to
from tensorwood.model.features import feature_name
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.model.model import Ensemble, Model
from tensorwood.model.phrases import number, split_text, value_text
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.comparison import CAUSES
from tensorwood.verification.report.checks import Diagnosis

_LONGEST_CONDITION = 200

WHY = {
    Cause.THRESHOLD_ROUNDING: "The value lies within one float32 of the threshold, so the converted "
    "threshold was rounded, or moved, to the other side of it.",
    Cause.STRICTNESS: "The value is exactly the threshold, so one side tests < where the other tests ≤, "
    "or the converted threshold is one float off.",
    Cause.THRESHOLD: "Values far from the threshold go the wrong way at this split, so the converted "
    "split has another threshold, or reads another feature.",
    Cause.MISSING_RULE: "The model counts this value as missing, and the converted graph does not send "
    "missing values the way that the model does.",
    Cause.CATEGORY: "The converted split has other categories, or has another rule for turning "
    "this value into one.",
    Cause.LEAF_VALUE: "Both reach the same leaves, but this one yields {expected} in the model "
    "and {found} in the converted graph.",
    Cause.BASE_SCORE: "Both reach the same leaves with the same values, and every row is shifted alike "
    "({expected} against {found}), so the base score differs.",
    Cause.AGGREGATION: "Both reach the same leaves with the same values, but these add up to {expected} "
    "in the model and to {found} in the converted graph.",
    Cause.TRANSFORM: "The trees add up to the same margin, but the converted graph does not apply "
    "the model's transform ({head}) to it.",
    Cause.LABEL_RULE: "The scores agree, but the converted graph picks another label from them.",
    Cause.FEATURE_NAMES: "The converted file names its features otherwise, so whoever follows it "
    "gives the trees another column here.",
    Cause.CATEGORY_NAMES: "The converted file lists other categories for this column, so whoever follows it "
    "gives the trees another code.",
    Cause.CLASS_NAMES: "The scores agree, but the converted file gives the classes other names.",
    Cause.PREPROCESSING: "The nodes before the trees hand them another value than the model's own "
    "preprocessing does.",
    Cause.OTHER_MODEL: "Most rows differ, all over the trees, and the converted file does not record this "
    "model as its source. It was probably made from another model, or another training run.",
    Cause.SURROUNDINGS: "The trees are right when run alone, so the difference comes from the nodes "
    "before or after them.",
    Cause.BATCH_SIZE: "Every row is right in a small batch, and this one is wrong in a large one. That is a "
    "fault of the runtime or the device; a smaller --chunk-rows may avoid it.",
    Cause.READING: "The converted graph follows Tensorwood's reading of the model file, and the library that "
    "wrote the file does not. Do not use the conversion, and please report this model.",
    Cause.COLUMN: "The converted graph agrees with the model, and the reference column does not. The column "
    "may come from another model or other rows, or hold another kind of score.",
    Cause.UNKNOWN: "The outputs differ, and the place could not be found in this graph.",
    Cause.INPUT_ROUNDING: "The model reads float64, and this row changes when it is rounded to the converted "
    "graph's float32. For the rounded row the two agree. Convert with --input-type float64 to avoid it.",
    Cause.SUBNORMAL: "The row holds a value smaller than 1.2e-38, which this device reads as 0. "
    "For 0 the two agree. It is a limit of the device; the CPU does not have it.",
    Cause.TIE: "The margins tie within the rounding bound, so the order of additions picks the result.",
    Cause.SUM_ROUNDING: "The difference is within the bound: the same values, added in another order.",
}


def diagnose(model: Model, index: int | None, place: Array, row: Array | None) -> Diagnosis:
    """`place` is one PLACE, and `row` is in the folded features of ensemble `index`."""
    cause = CAUSES[place["cause"]]
    if index is None or row is None or (cause is Cause.UNKNOWN and np.isnan(row).all()):
        return Diagnosis(cause, WHY[cause])
    ensemble = model.ensembles[index]
    forest, tree, split = ensemble.forest, int(place["tree"]), int(place["split"])
    expected, found = (number(float(place[name]), exact=True) for name in ("expected", "found"))
    why = WHY[cause].format(expected=expected, found=found, head=forest.head)
    values = tuple(row[: forest.n_features].tolist())
    if tree == NONE:
        return Diagnosis(cause, why, index, row=values)

    where = f"Tree {tree}" + (f" of “{ensemble.name}”" if len(model.ensembles) > 1 else "")
    reference_leaf, converted_leaf = int(place["reference_leaf"]), int(place["converted_leaf"])
    if converted_leaf == NONE:
        text = f"{where}: the converted graph reaches a leaf that the model's tree does not have."
        return Diagnosis(cause, text, index, tree, reference_leaf=reference_leaf, row=values)
    if split == NONE:
        text = f"{where}, leaf {forest.leaf_id[reference_leaf]}. {why}"
        return Diagnosis(cause, text, index, tree, None, reference_leaf, converted_leaf, row=values)

    feature = int(forest.feature[split])
    value = float(as_seen(forest, row[None])[0, feature])
    name, condition = feature_name(ensemble.features, feature), _condition(ensemble, split)
    left = bool(forest.left[split] in path_to(forest, reference_leaf))
    if cause is Cause.THRESHOLD_ROUNDING and _is_double(ensemble.stored, split):
        why += " No float32 equals this threshold, and rounding it to the nearest is a common mistake."
    ways = ("left", "right") if left else ("right", "left")
    return Diagnosis(
        cause,
        f"{where}, the split at node {forest.source_id[split]} ({condition}): "
        f"{name} is {_value(ensemble, split, value)}. "
        f"The reference goes {ways[0]}, and the converted graph goes {ways[1]}. {why}",
        index,
        tree,
        split,
        reference_leaf,
        converted_leaf,
        split_id=int(forest.source_id[split]),
        feature=name,
        value=value,
        threshold=float(forest.threshold[split]) if forest.rule[split] < Rule.IN else None,
        condition=condition,
        reference_left=left,
        row=values,
    )


def _condition(ensemble: Ensemble, split: int) -> str:
    exact = split_text(ensemble.forest, ensemble.features, split, exact=True)
    return (
        exact if len(exact) <= _LONGEST_CONDITION else split_text(ensemble.forest, ensemble.features, split)
    )


def _value(ensemble: Ensemble, split: int, value: float) -> str:
    forest = ensemble.forest
    if forest.rule[split] >= Rule.EQ or ensemble.features[forest.feature[split]].categories:
        return value_text(ensemble.features, int(forest.feature[split]), value, exact=True)
    # A float32's short form, such as 0.1, would look the same as the float64 threshold beside it.
    return repr(value) if np.isfinite(value) and _is_double(forest, split) else number(value, exact=True)


def _is_double(forest: Forest, split: int) -> bool:
    with np.errstate(over="ignore"):
        return bool(np.float32(forest.threshold[split]) != forest.threshold[split])
