"""A LightGBM text model, v2 to v4."""

import math
import re
from dataclasses import replace

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.formats import refusals
from tensorwood.formats.lightgbm_names import read_features
from tensorwood.formats.lightgbm_text import damaged, parse, without_tree_sizes
from tensorwood.formats.lightgbm_trees import join_trees
from tensorwood.model.assemble import assemble
from tensorwood.model.forest import Aggregate
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link, Mix
from tensorwood.model.model import Format, Model, single_forest

_VERSIONS = ("v2", "v3", "v4")
_ROOTED = ("regression", "regression_l1", "fair", "quantile", "mape")
"""The objectives that honour `sqrt`, under which the trees were fitted to the label's square root."""
_LINKS = {
    **dict.fromkeys([*_ROOTED, "huber", "lambdarank", "rank_xendcg", "custom"]),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], Link.EXP),
    **dict.fromkeys(["cross_entropy", "xentropy", "binary", "multiclassova"], Link.SIGMOID),
    **dict.fromkeys(["cross_entropy_lambda", "xentlambda"], Link.SOFTPLUS),
    "multiclass": Link.SOFTMAX,
}


def read(content: bytes) -> Model:
    """`content` is UTF-8 with LF line ends."""
    document = parse(content)
    header, trees = document.header, document.trees
    version = header.text("version") if "version" in header else ""
    if version not in _VERSIONS:
        raise ModelError(
            f"Tensorwood reads LightGBM's formats v2 to v4; this file's is {version[:20] or 'not stated'}. "
            f"With a LightGBM from 2.1 to 4, save the model with {refusals.LIGHTGBM_EXPORT}"
        )
    n_features, n_outputs = header.count("max_feature_idx") + 1, header.count("num_class")
    limits.FEATURES.check(n_features)
    limits.OUTPUTS.check(n_outputs)
    if not trees:
        raise ModelError(f"This LightGBM model has no trees. Train it, then run {refusals.LIGHTGBM_EXPORT}")
    if (
        not n_outputs
        or header.count("num_tree_per_iteration", n_outputs) != n_outputs
        or len(trees) % n_outputs
    ):
        damaged(f"its {len(trees):,} trees do not make whole rounds for {n_outputs:,} outputs")

    objective = header.text("objective") if "objective" in header else "custom"
    head, averaged = _head(objective, n_outputs), header.has_flag("average_output")
    if averaged and n_outputs > 1:
        # Aggregate.AVERAGE would divide by the trees of all classes together.
        head = replace(head, steps=(Mix.scaling(n_outputs / len(trees), n_outputs), *head.steps))
    forest = assemble(
        *join_trees(trees),
        n_features=n_features,
        base=np.zeros(n_outputs),
        precision=np.float64,
        tree_output=np.arange(len(trees)) % n_outputs,
        aggregate=Aggregate.AVERAGE if averaged and n_outputs == 1 else Aggregate.SUM,
        head=head,
    )
    features, warnings = read_features(document, forest), []
    if document.edited:
        warnings.append(
            "The trees are not of the sizes that the file's header lists, so it was edited or damaged after "
            "LightGBM saved it. Check that it is the model that you mean."
        )
    if averaged and version == "v2" and _LINKS[objective.split()[0]]:
        warnings.append(
            "Early versions of LightGBM 2 applied a random forest's transform inside its leaves. Later ones "
            "apply it to the average, for this file too, and so does Tensorwood."
        )
    boosting = "DART" if b"[boosting: dart]" in document.tail else "gradient boosting"
    return Model(
        Format.LIGHTGBM,
        *single_forest(forest, features),
        library_version=version,
        facts={"Objective": objective.split()[0], "Booster": "random forest" if averaged else boosting},
        warnings=tuple(warnings),
        content=without_tree_sizes(content) if document.edited else content,
    )


def _head(objective: str, n_outputs: int) -> Head:
    name, *options = objective.split() or [""]
    if name not in _LINKS:
        raise ModelError(
            f"Tensorwood does not know the LightGBM objective {name[:60]!r}, so it cannot tell what the "
            "trees' sum means. To convert the raw scores, delete the file's `objective=` line; or train "
            f"with one of LightGBM's own objectives, then run {refusals.LIGHTGBM_EXPORT}"
        )
    fits = f"num_class:{n_outputs}" in options if name.startswith("multiclass") else n_outputs == 1
    if not fits and name != "custom":
        damaged(f"its objective is not one for {n_outputs:,} outputs")
    link = Link.SIGNED_SQUARE if name in _ROOTED and "sqrt" in options else _LINKS[name]
    if link is None:
        return Head()
    if name == "binary":
        slope = _slope(objective)
        return Head((replace(MIRROR, scale=(-slope, slope)), link), Labels((0, 1), Decision.ABOVE))
    if name == "multiclassova" and (slope := _slope(objective)) != 1:
        return Head((Mix.scaling(slope, n_outputs), link), Labels(tuple(range(n_outputs))))
    return Head((link,), Labels(tuple(range(n_outputs))) if name.startswith("multiclass") else None)


def _slope(objective: str) -> float:
    found = re.search(r" sigmoid:(\d+(?:\.\d*)?(?:e[-+]?\d+)?)(?: |$)", objective)
    if not found or not 0 < float(found[1]) < math.inf:
        damaged("its objective has no positive `sigmoid`")
    return float(found[1])
