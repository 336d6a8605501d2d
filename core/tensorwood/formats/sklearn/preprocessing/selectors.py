"""Which columns a feature selector keeps. Most save only their scores, and work that out at each call."""

import numpy as np

from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.preprocessing.matrix import Matrix, Unsupported, since
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.arrays import Array, Bools, Floats

_UNIVARIATE = {
    "SelectKBest": ("k_best", "k"),
    "SelectPercentile": ("percentile", "percentile"),
    "SelectFpr": ("fpr", "alpha"),
    "SelectFdr": ("fdr", "alpha"),
    "SelectFwe": ("fwe", "alpha"),
    "GenericUnivariateSelect": ("", "param"),
}
NAMES = (*_UNIVARIATE, "VarianceThreshold", "SelectFromModel", "RFE", "RFECV", "SequentialFeatureSelector")
_LEAF = -1


def selector(record: Record, matrix: Matrix, _: RawColumns) -> Matrix:
    count = len(matrix)
    if record.name in _UNIVARIATE:
        kept = _by_test(record, count)
    elif record.name == "VarianceThreshold":
        kept = record.floats("variances_", (count,)) > record.number("threshold")
    elif record.name == "SelectFromModel":
        kept = _by_model(record, count)
    else:
        kept = record.array("support_", (count,), "b")
    return [matrix[at] for at in np.flatnonzero(kept).tolist()]


def _by_test(record: Record, count: int) -> Bools:
    mode, parameter = _UNIVARIATE[record.name]
    mode = mode or record.text("mode")
    if record.get(parameter) == "all":
        return np.ones(count, bool)
    level = record.number(parameter)
    if mode in ("fpr", "fwe", "fdr"):
        chances = record.floats("pvalues_", (count,))
        if mode != "fdr":
            return chances < (level if mode == "fpr" else level / count)
        rising = np.sort(chances)
        passed: Bools = chances <= rising[rising <= level / count * np.arange(1, count + 1)].max(initial=-1)
        return passed
    scores = record.array("scores_", (count,), "iuf") * 1.0
    scores[np.isnan(scores)] = np.finfo(scores.dtype).min
    if mode == "k_best":
        return _ranks(scores) >= count - level
    if level in (0, 100):
        return np.full(count, level == 100)
    cut = np.percentile(scores, 100 - level)
    kept: Bools = scores > cut
    kept[np.flatnonzero(scores == cut)[: int(count * level / 100) - kept.sum()]] = True
    return kept


def _ranks(scores: Array) -> Array:
    """From 0 for the lowest. Of equal scores, the earlier ranks lower."""
    return np.argsort(np.argsort(scores, kind="stable"))


def _by_model(record: Record, count: int) -> Bools:
    model = record.record("estimator_" if "estimator_" in record else "estimator")
    if record.get("importance_getter", "auto") != "auto":
        raise Unsupported("it has an importance_getter of its own")
    if "coef_" in model:
        weights = model.array("coef_", kinds="f")
        order = record.number("norm_order", 1)
        scores = np.abs(weights) if weights.ndim == 1 else np.linalg.norm(weights, axis=0, ord=order)
    else:
        scores = _importances(model, count)
    rule = record.value("threshold", str | int | float | None)
    if rule is None:
        rule = 1e-5 if _zeroes_weights(model) else "mean"
    if isinstance(rule, str):
        factor, _, average = rule.rpartition("*")
        rule = float(factor or 1) * (np.median if average.strip() == "median" else np.mean)(scores)
    most = record.value("max_features_" if "max_features_" in record else "max_features", int | None)
    kept: Bools = ~(scores.reshape(count) < rule) & (_ranks(-scores) < (count if most is None else most))
    return kept


def _zeroes_weights(model: Record) -> bool:
    """Whether scikit-learn takes it for a model with an L1 penalty. It learnt to see more of them."""
    if model.get("penalty") == "l1" or "Lasso" in model.name:
        return True
    known = {
        "ElasticNet": ("l1_ratio", 1),
        "ElasticNetCV": ("l1_ratio_", 7),
        "LogisticRegression": ("l1_ratio", 8),
        "LogisticRegressionCV": ("l1_ratio_", 8),
    }
    name, minor = known.get(model.name, ("", 0))
    return model.get(name) is not None and since(model, 1, minor) and np.allclose(model.floats(name), 1)


def _importances(model: Record, count: int) -> Floats:
    """[columns] each one's share of the impurity that the splits remove."""
    is_boosting = model.is_a("sklearn", "GradientBoostingClassifier", "GradientBoostingRegressor")
    if model.library == "sklearn" and "tree_" in model:
        trees = [model]
    elif is_boosting:
        trees = model.array("estimators_", kinds="O").ravel().tolist()
    elif model.library == "sklearn" and model.name.startswith(("RandomForest", "ExtraTrees")):
        trees = model.records("estimators_")
    else:
        raise Unsupported(f"it chooses by the importances of {described(model)}, which are not saved")
    gains = [_gains(tree.record("tree_").array("nodes", (None,), "V"), count) for tree in trees]
    gains = [each if is_boosting else each / each.sum() for each in gains if each.sum() > 0]
    mean = np.mean(gains, axis=0) if gains else np.zeros(count)
    shares: Floats = mean / (mean.sum() or 1)
    return shares


def _gains(nodes: Array, count: int) -> Floats:
    mass = nodes["weighted_n_node_samples"] * nodes["impurity"]
    split = nodes["left_child"] != _LEAF
    gain = mass[split] - mass[nodes["left_child"][split]] - mass[nodes["right_child"][split]]
    totals = np.zeros(count)
    np.add.at(totals, nodes["feature"][split], gain)
    gains: Floats = totals / nodes["weighted_n_node_samples"][0]
    return gains
