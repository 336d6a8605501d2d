"""Saving a model as XGBoost JSON, in the layout that XGBoost has read since 3.2."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath, refuse_overwrite, replacing
from tensorwood.explanation.shapley.weights import node_weights
from tensorwood.formats.xgboost.document import Section, parse, single
from tensorwood.formats.xgboost.objectives import head_of
from tensorwood.formats.xgboost.read import round_edges, tree_model, trees_by_id
from tensorwood.formats.xgboost.restate import refuse, restate
from tensorwood.model.arrays import Array, offsets, runs
from tensorwood.model.forest import NONE, Forest, Rule
from tensorwood.model.model import Ensemble, Format, Model
from tensorwood.model.phrases import listed, number

Fields = dict[str, Any]

_VERSION = (3, 2, 0)
_NO_PARENT = 2**31 - 1
_NO_CATEGORIES: Fields = {"enc": [], "feature_segments": [], "sorted_idx": []}
_STATISTICS = ("loss_changes", "sum_hessian")
"""Predictions do not need these. Feature importances and SHAP values do."""

_OBJECTIVES = {
    # The name: the base score that adds nothing to the margin, and the parameters that XGBoost requires.
    "reg:squarederror": (0.0, "reg_loss_param"),
    "reg:logistic": (0.5, "reg_loss_param"),
    "binary:logistic": (0.5, "reg_loss_param"),
    "count:poisson": (1.0, "poisson_regression_param"),
    "multi:softprob": (0.0, "softmax_multiclass_param"),
}


def export_xgboost(model: Model, path: StrPath) -> tuple[str, ...]:
    """Save a model as XGBoost JSON, and return warnings about what the file cannot keep.

    Every float32 row reaches the same leaves as in `model`; a model for which XGBoost cannot do that
    raises `ModelError`. An earlier file stays whole if saving fails.
    """
    refuse_overwrite(Path(path), [model.path])
    if Path(path).suffix.lower() == ".ubj":
        raise TensorwoodError(
            "The file will be JSON, and XGBoost reads a .ubj name as UBJSON. End it in .json."
        )
    content, warnings = to_json(model)
    with replacing(Path(path)) as stream:
        stream.write(content)
    return warnings


def to_json(model: Model) -> tuple[bytes, tuple[str, ...]]:
    ensemble = _only_ensemble(model)
    forest = restate(ensemble.forest)
    trees = [_tree(forest, index) for index in range(forest.n_trees)]
    if forest.weight is not None:
        weights = np.split(single(node_weights(forest, forest.weight)), forest.roots[1:])
        trees = [tree | {"sum_hessian": own} for tree, own in zip(trees, weights, strict=True)]
    warnings: tuple[str, ...] = ()
    if model.format is Format.XGBOOST and model.content:
        document = _like_source(parse(model.content), forest, trees)
    else:
        document, warnings = _from_scratch(ensemble, forest, trees), _losses(ensemble)
    if (missing := ensemble.forest.missing_value) is not None:
        value = number(missing, exact=True)
        warnings += (
            f"An XGBoost file cannot say that {value} counts as missing. Give XGBoost missing={value}, and "
            f"Tensorwood --missing={value}.",
        )
    # XGBoost does not read \u escapes.
    text = json.dumps(document, default=np.ndarray.tolist, ensure_ascii=False, separators=(",", ":"))
    return text.encode(), warnings


def _only_ensemble(model: Model) -> Ensemble:
    if len(model.ensembles) != 1:
        refuse(f"it holds {len(model.ensembles):,} tree ensembles, and an XGBoost file holds one")
    ensemble = model.ensembles[0]
    if model.combining.operators:
        refuse(f"its graph computes more than the trees ({model.combining.operators[0]})")
    lineage = ensemble.lineage
    if not ensemble.every_row or (lineage and not lineage.is_plain):
        refuse("its trees do not read rows from the graph's input")
    if lineage is None:
        return ensemble
    return replace(
        ensemble,
        forest=lineage.stored,
        features=tuple(ensemble.features[step.column] for step in lineage.sources),
    )


def _like_source(source: Section, forest: Forest, trees: list[Fields]) -> Fields:
    """The source with its trees replaced, so that its objective, base score and names stay as they are."""
    learner = source.section("learner")
    model, _ = tree_model(learner.section("gradient_booster"))
    originals = trees_by_id(model)
    for index, (tree, original) in enumerate(zip(trees, originals, strict=False)):
        nodes = forest.source_id[forest.tree_start[index] : forest.tree_start[index + 1]]
        for key in _STATISTICS if forest.width > 1 else (*_STATISTICS, "base_weights"):
            if len(statistic := original.floats(key)) == len(original.numbers("left_children")):
                tree[key] = statistic[nodes]
    edges = round_edges(model, model.ints("tree_info"))
    booster = _booster(
        trees,
        forest.tree_output.tolist(),
        edges[edges <= len(trees)].tolist(),
        model.section("gbtree_model_param").count("num_parallel_tree", 1),
        model.fields.get("cats", _NO_CATEGORIES),
    )
    # The file ends where the model does, so it must not name another best round.
    attributes = learner.section("attributes", optional=True).fields
    kept = {key: value for key, value in attributes.items() if not key.startswith("best_")}
    return {
        "learner": learner.fields | {"attributes": kept, "gradient_booster": booster},
        "version": max(tuple(source.ints("version").tolist()), _VERSION),
    }


def _from_scratch(ensemble: Ensemble, forest: Forest, trees: list[Fields]) -> Fields:
    name, count = _objective(forest), forest.n_outputs
    neutral, parameters = _OBJECTIVES[name]
    outputs = forest.tree_output.tolist()
    base_scores = np.full(count, neutral) if neutral else forest.base
    if neutral and forest.base.any():
        # A base score would come back through its link as another float, so the base becomes a last round.
        for output, values in enumerate(single(forest.base).reshape(-1, forest.width)):
            trees.append(_tree(_constant(forest, values), 0) | {"id": len(trees)})
            outputs.append(output)
    starts = [0, *(np.flatnonzero(np.diff(outputs) <= 0) + 1).tolist(), len(trees)]
    classes = str(count if name == "multi:softprob" else 0)
    names = [feature.name for feature in ensemble.features]
    categorical = np.isin(np.arange(forest.n_features), forest.feature[forest.rule == Rule.IN_FLOOR])
    learner = {
        "attributes": {},
        "feature_names": names if all(names) else [],
        "feature_types": np.where(categorical, "c", "q") if categorical.any() else [],
        "gradient_booster": _booster(trees, outputs, starts, 1, _NO_CATEGORIES),
        "learner_model_param": {
            "base_score": json.dumps(single(base_scores).tolist(), separators=(",", ":")),
            "boost_from_average": "0",
            "num_class": classes,
            "num_feature": str(forest.n_features),
            "num_target": "1" if int(classes) else str(count),
        },
        "objective": {"name": name, parameters: {"num_class": classes} if int(classes) else {}},
    }
    return {"learner": learner, "version": _VERSION}


def _objective(forest: Forest) -> str:
    head = forest.head
    if head.labels:
        head = replace(head, labels=replace(head.labels, classes=tuple(range(len(head.labels.classes)))))
    fitting = [name for name in _OBJECTIVES if head_of(name, forest.n_outputs, _VERSION) == head]
    if not fitting:
        refuse(
            f"none of its objectives gives these {'labels and probabilities' if head.labels else 'scores'}"
        )
    return fitting[0]


def _constant(forest: Forest, values: Array) -> Forest:
    """A forest of one leaf. Its other columns are those of the last node, which is always a leaf."""
    columns = ("left", "feature", "rule", "threshold", "missing_left", "set_id")
    last = {name: getattr(forest, name)[-1:] for name in columns}
    return replace(forest, tree_start=np.array([0, 1]), value=values[None], **last)


def _losses(ensemble: Ensemble) -> tuple[str, ...]:
    warnings = []
    labels = ensemble.forest.head.labels
    if labels and labels.classes != tuple(range(len(labels.classes))):
        names = listed(labels.classes, most=10)
        warnings.append(f"XGBoost numbers the classes from 0, in this order: {names}.")
    if any(feature.categories for feature in ensemble.features):
        warnings.append("Category names are not saved. Give XGBoost an array of codes, not a frame of names.")
    if ensemble.forest.precision is np.float64:
        warnings.append(
            "XGBoost rounds rows to float32, so a float64 value beside a threshold may change sides."
        )
    return tuple(warnings)


def _booster(trees: list[Fields], outputs: list[int], rounds: list[int], parallel: int, cats: Any) -> Fields:
    model = {
        "cats": cats,
        "gbtree_model_param": {"num_parallel_tree": str(parallel), "num_trees": str(len(trees))},
        "iteration_indptr": rounds,
        "tree_info": outputs,
        "trees": trees,
    }
    return {"model": model, "name": "gbtree"}


def _tree(forest: Forest, index: int) -> Fields:
    first, end = forest.tree_start[index : index + 2].tolist()
    at = slice(first, end)
    leaf, value, zeros = forest.is_leaf[at], forest.value[at], np.zeros(end - first)
    by_set = forest.set_id[at] != NONE
    sets = forest.set_id[at][by_set]
    sizes = forest.sets.start[sets + 1] - forest.sets.start[sets]
    right = np.where(leaf, NONE, forest.right[at] - first)
    tree = {
        "base_weights": value.ravel(),
        "categories": forest.sets.members[runs(forest.sets.start[sets], sizes)].astype(np.int64),
        "categories_nodes": np.flatnonzero(by_set),
        "categories_segments": offsets(sizes)[:-1],
        "categories_sizes": sizes,
        "default_left": forest.missing_left[at].astype(np.uint8),
        "id": index,
        "left_children": np.where(leaf, NONE, forest.left[at] - first),
        "parents": np.append(_NO_PARENT if forest.width == 1 else NONE, forest.parent[at][1:] - first),
        "right_children": right,
        "split_conditions": forest.threshold[at],
        "split_indices": np.maximum(forest.feature[at], 0),
        "split_type": by_set.astype(np.uint8),
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(forest.n_features),
            "num_nodes": str(end - first),
            "size_leaf_vector": str(forest.width),
        },
        **dict.fromkeys(_STATISTICS, zeros),
    }
    if forest.width == 1:
        return tree | {"split_conditions": np.where(leaf, value[:, 0], forest.threshold[at])}
    return tree | {
        "leaf_weights": value[leaf].ravel(),
        "right_children": np.where(leaf, np.cumsum(leaf) - 1, right),
    }
