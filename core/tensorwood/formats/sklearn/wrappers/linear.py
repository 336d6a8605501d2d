"""Linear models, as members beside trees or on top of them."""

import numpy as np

from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.nodes import classes_of, release
from tensorwood.formats.sklearn.wrappers.members import Answers, Member
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.head import Link, Mix

REGRESSORS = """ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LarsCV Lasso LassoCV
LassoLars LassoLarsCV LassoLarsIC LinearRegression LinearSVR QuantileRegressor Ridge RidgeCV SGDRegressor
TheilSenRegressor""".split()  # noqa: SIM905
CLASSIFIERS = """LinearDiscriminantAnalysis LinearSVC LogisticRegression LogisticRegressionCV Perceptron
RidgeClassifier RidgeClassifierCV SGDClassifier""".split()  # noqa: SIM905


def regressor(site: Site, model: Record) -> Member:
    return Answers(*_lines(site, model))


def classifier(site: Site, model: Record) -> Member:
    c, (decision, lines) = site.combiner, _lines(site, model)
    coder = model.record("_label_binarizer") if model.name.startswith("Ridge") else model
    classes = classes_of(coder)
    if max(2, lines) != len(classes) or coder.text("y_type_", "").startswith("multilabel"):
        raise site.refusal("has several targets, or does not have a line for each class")
    choice = c.flag("Greater", decision, 0) if lines == 1 else c.largest(decision, lines)
    scores, link = None, _link(site, model, len(classes))
    if link and lines == 1:
        slope = 2.0 if link is Link.SOFTMAX else 1.0
        scores = c.through(decision, 1, Mix((0, 0), (-slope, slope), (0.0, 0.0)), Link.SIGMOID)
    elif link is Link.SOFTMAX:
        scores = c.through(decision, lines, link)
    elif link:
        # Each sigmoid over their sum, by logarithms, because all of them may round to 0.
        scores = c.through(
            c.op("Neg", decision), lines, Link.SOFTPLUS, Mix.scaling(-1.0, lines), Link.SOFTMAX
        )
    return Answers(scores, len(classes), classes, choice, decision)


def _link(site: Site, model: Record, classes: int) -> Link | None:
    """SIGMOID for one class against the rest, and None for a model without `predict_proba`."""
    usual = Link.SIGMOID if classes == 2 else Link.SOFTMAX
    if model.name == "SGDClassifier":
        if model.text("loss") == "modified_huber":
            raise site.refusal("has the loss modified_huber, which Tensorwood does not read")
        return Link.SIGMOID if model.text("loss") in ("log", "log_loss") else None
    if not model.name.startswith("LogisticRegression"):
        return usual if model.name == "LinearDiscriminantAnalysis" else None
    if (scheme := model.text("multi_class", "auto")) in ("ovr", "multinomial"):
        return Link.SIGMOID if scheme == "ovr" else Link.SOFTMAX
    solver = model.text("solver")
    apart = solver == "liblinear" or (solver == "newton-cholesky" and release(model) < (1, 6))
    return Link.SIGMOID if apart else usual


def _lines(site: Site, model: Record) -> tuple[str, int]:
    """[rows, lines] `x · coef_ + intercept_`, and how many lines there are."""
    c, weights, intercepts = site.combiner, np.atleast_2d(model.floats("coef_")), model.floats("intercept_")
    if (
        weights.shape[1:] != (len(site.columns),)
        or intercepts.size not in (1, len(weights))
        or not weights.size
    ):
        raise model.fault("coef_", f"does not fit the {len(site.columns):,} columns that it is given")
    # Not MatMul, which a GPU may run in TF32.
    rows = site.matrix()
    total = c.op(
        "Add", c.beside([c.row_sum(c.op("Mul", rows, line)) for line in weights]), intercepts.ravel()
    )
    # Raw columns may be large, and their terms may cancel.
    return total if site.reads_only_scores else site.composer.exact(total), len(weights)
