"""An XGBoost model file, JSON or UBJSON, from 1.0 on."""

import contextlib
import json
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.formats.json_text import loads
from tensorwood.formats.missing import with_missing
from tensorwood.formats.xgboost.document import Section, damaged, parse, single
from tensorwood.formats.xgboost.names import read_features
from tensorwood.formats.xgboost.objectives import Version, base_margins, head_of
from tensorwood.formats.xgboost.trees import join_trees
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.assemble import assemble
from tensorwood.model.model import Format, Model, single_forest

_NEWEST = (3, 4)


def read(content: bytes, all_trees: bool = False) -> Model:
    document = parse(content)
    if "Model" in document and "learner" not in document:
        # A checkpoint, which holds the model beside its training settings.
        document = document.section("Model")
        content = json.dumps(document.fields, default=np.ndarray.tolist, ensure_ascii=False).encode()
    version = tuple(document.ints("version").tolist())
    learner = document.section("learner")
    model, holder = tree_model(learner.section("gradient_booster"))
    parameters, attributes = (
        learner.section("learner_model_param"),
        learner.section("attributes", optional=True),
    )
    n_features = parameters.count("num_feature")
    n_outputs = max(1, parameters.count("num_class", 0), parameters.count("num_target", 1))
    limits.FEATURES.check(n_features)
    limits.OUTPUTS.check(n_outputs)
    objective = learner.section("objective").text("name")
    wrapper = _wrapper_settings(attributes)
    classes = wrapper.get("classes_")
    head = head_of(objective, n_outputs, version, tuple(classes) if isinstance(classes, list) else ())
    base = base_margins(objective, _base_scores(parameters, n_outputs))

    trees = trees_by_id(model)
    outputs = model.ints("tree_info", len(trees))
    if outputs.min() < 0 or outputs.max() >= n_outputs:
        damaged(f"a tree feeds an output outside the model's {n_outputs:,}")
    weights = holder.floats("weight_drop", len(trees)) if holder else np.ones(len(trees), np.float32)
    edges = round_edges(model, outputs)
    n_rounds = len(edges) - 1
    best = _best_rounds(attributes, wrapper, model, outputs, n_rounds)
    rounds = n_rounds if all_trees else best
    used = int(edges[rounds])

    nodes, roots = join_trees(trees[:used], outputs, weights, n_outputs)
    forest = assemble(
        nodes,
        roots,
        n_features=n_features,
        base=base,
        precision=np.float32,
        tree_output=outputs[:used] if nodes.value.shape[1] == 1 else None,
        head=head,
    )
    features, warnings = read_features(learner, model, n_features, version)
    in_forests = edges[1] > outputs.max() + 1
    kind = "DART" if holder else "random forest" if in_forests and n_rounds == 1 else "gradient boosting"
    facts = {"Objective": objective, "Booster": kind}
    if best < n_rounds:
        facts["Early stopping"] = f"best after {edges[best]:,} of {len(trees):,} trees"
    if rounds < n_rounds:
        warnings.append(
            f"The model stopped early, so the first {used:,} of its {len(trees):,} trees are used, as "
            "XGBoost's scikit-learn classes do. Booster.predict uses them all, and so does --all-trees."
        )
        if version < (1, 4) and n_outputs == 1 and not wrapper:
            warnings.append(
                "This old file does not say how many trees a round has, and one is assumed. If it was "
                "trained with num_parallel_tree, use --all-trees."
            )
    found = Model(
        Format.XGBOOST,
        *single_forest(forest, features),
        library_version=".".join(map(str, version)),
        facts=facts,
        warnings=(*warnings, *_version_warnings(version, objective)),
        rounds=rounds if rounds < n_rounds else None,
        past_best_round=best < rounds,
        content=content,
        survival=objective.startswith("survival:"),
    )
    missing = wrapper.get("missing")
    return with_missing(found, missing if isinstance(missing, int | float) else None)


def tree_model(booster: Section) -> tuple[Section, Section | None]:
    """The section that holds the trees and, for DART, the one that holds their weights."""
    name = booster.text("name")
    if name == "gblinear":
        raise ModelError(
            "This XGBoost model is linear (gblinear) and holds no trees, so there is nothing to convert. "
            f'Train it with booster="gbtree", then run {refusals.XGBOOST_EXPORT}'
        )
    if name not in ("gbtree", "dart"):
        damaged(f"its booster {name[:60]!r} is unknown")
    if "model" not in booster and "gbtree" not in booster:
        raise ModelError(
            "This XGBoost file holds settings and no trees, as save_config() writes. "
            f"Save the model with {refusals.XGBOOST_EXPORT}"
        )
    model = (booster.section("gbtree") if "gbtree" in booster else booster).section("model")
    # The weights are beside the model up to 3.3, which stopped saying "dart", and inside it from 3.4.
    for holder in (model, booster):
        if len(holder.numbers("weight_drop")):
            return model, holder
    return model, booster if name == "dart" else None


def trees_by_id(model: Section) -> list[Section]:
    """XGBoost places a tree by its `id`, wherever the file lists it."""
    limits.TREES.check(len(model.items("trees")))
    listed = model.sections("trees", "tree")
    declared = model.section("gbtree_model_param").count("num_trees")
    if declared != len(listed):
        damaged(f"it declares {declared:,} trees and holds {len(listed):,}")
    if not listed:
        raise ModelError(f"This XGBoost model has no trees. Train it, then run {refusals.XGBOOST_EXPORT}")
    by_id = {tree.count("id", place): tree for place, tree in enumerate(listed)}
    if len(by_id) != declared or max(by_id) >= declared:
        damaged("its trees are not numbered from 0 up")
    return [by_id[index] for index in range(declared)]


def _base_scores(parameters: Section, n_outputs: int) -> Array:
    """One number for all outputs up to 3.0, and a list from 3.1, both as text."""
    text = parameters.text("base_score").strip()
    # Outside a list a comma is a decimal comma, as a writer in such a locale could have left.
    parts = text[1:-1].split(",") if text.startswith("[") and text.endswith("]") else [text.replace(",", ".")]
    try:
        scores = np.array([float(part) for part in parts])
    except ValueError:
        damaged("its base score is not a number")
    if len(scores) not in (1, n_outputs):
        damaged(f"it has {len(scores):,} base scores for {n_outputs:,} outputs")
    return np.broadcast_to(single(scores), n_outputs)


def _wrapper_settings(attributes: Section) -> dict[str, Any]:
    """What the scikit-learn classes saved about themselves: before 2.0, their classes and parameters."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(settings := loads(attributes.text("scikit_learn", "{}").encode()), dict):
            return settings
    return {}


def round_edges(model: Section, outputs: Ints) -> Ints:
    """The first tree of each round, and the number of trees last, as XGBoost counts rounds on loading."""
    if "iteration_indptr" not in model:
        parallel = max(1, model.section("gbtree_model_param").count("num_parallel_tree", 1))
        per_round = min(parallel * (int(outputs.max()) + 1), len(outputs))
        return np.append(np.arange(0, len(outputs), per_round), len(outputs))
    edges = model.ints("iteration_indptr")
    if len(edges) < 2 or edges[0] != 0 or edges[-1] != len(outputs) or (edges[1:] <= edges[:-1]).any():
        damaged("its rounds do not add up to its trees")
    return edges


def _best_rounds(
    attributes: Section, wrapper: dict[str, Any], model: Section, outputs: Ints, n_rounds: int
) -> int:
    if "best_iteration" not in attributes:
        return n_rounds
    rounds = attributes.count("best_iteration") + 1
    if "num_parallel_tree" not in model.section("gbtree_model_param") and "iteration_indptr" not in model:
        # Before 1.6 the size of a round's forest was not saved, so each of its trees counts as a round.
        if outputs.any():
            rounds *= max(1, int((outputs != 0).argmax()))
        elif "best_ntree_limit" in attributes:
            rounds = max(rounds, attributes.count("best_ntree_limit"))
        elif isinstance(parallel := wrapper.get("num_parallel_tree"), int):
            rounds *= max(1, parallel)
    return min(rounds, n_rounds)


def _version_warnings(version: Version, objective: str) -> list[str]:
    warnings = []
    if version[:2] > _NEWEST:
        warnings.append(
            f"The file is from a newer XGBoost, and Tensorwood knows the format up to "
            f"{_NEWEST[0]}.{_NEWEST[1]}. Verify against that version, or against your own predictions."
        )
    if objective == "binary:logitraw" and version < (1, 3, 1):
        warnings.append(
            "XGBoost before 1.3.1 added the logit of the base score under binary:logitraw. Later versions "
            "add the base score itself, for this file too, and so does Tensorwood."
        )
    return warnings
