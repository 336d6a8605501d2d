"""Wrappers that turn a classifier's scores into other probabilities, or cut them elsewhere."""

import math
from dataclasses import replace

import numpy as np

from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.nodes import classes_of
from tensorwood.formats.sklearn.wrappers.members import Classes, Member
from tensorwood.formats.sklearn.wrappers.positive import tuned_for
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.head import COMPLEMENT, MIRROR, Link, Mix

_STEEPEST = 200
"""An isotonic curve with a greater slope would carry float32's rounding into the fifth decimal."""


def calibrated(site: Site, model: Record) -> Member:
    classes, c = classes_of(model), site.combiner
    folds = [_fold(inner, each, classes) for inner, each in site.numbered(model, "calibrated_classifiers_")]
    return c.by_largest(c.weighted(folds, [1] * len(folds), len(folds)), classes)


def _fold(site: Site, fold: Record, classes: Classes) -> str:
    """[rows, classes] one classifier's calibrated probabilities."""
    c, count = site.combiner, len(classes)
    if not fold.is_a("sklearn", "_CalibratedClassifier") or count < 2:
        raise site.refusal(f"is {described(fold)}, or was trained on one class")
    member = c.answers(
        site.member(fold.record("estimator" if "estimator" in fold else "base_estimator"), True)
    )
    places, scores = site.places(member, classes), member.decision or c.probabilities(member)
    if len(places) < 2 or (len(places) == 2 and count > 2):
        raise site.refusal("saw too few of the classes")
    if fold.get("method") == "temperature":
        (scaling,) = fold.records("calibrators", 1)
        if member.decision is None:
            # The logarithm tells apart probabilities that float32 would round to 0.
            logits = c.op("Log", c.op("Add", site.composer.exact(scores), 1e-12))
        else:
            logits = c.through(scores, 1, MIRROR) if count == 2 else scores
        return c.through(logits, count, Mix.scaling(scaling.number("beta_"), count), Link.SOFTMAX)
    if count == 2:
        second = scores if member.decision else c.column(scores, 1)
        return c.through(_curve(site, fold.records("calibrators", 1)[0], second), 1, COMPLEMENT)
    curves = enumerate(fold.records("calibrators", len(places)))
    each = c.beside([_curve(site, curve, c.column(scores, at)) for at, curve in curves])
    return c.shares(c.spread(each, places, count), 1 / count)


def _curve(site: Site, curve: Record, score: str) -> str:
    """[rows, 1]"""
    if curve.is_a("sklearn", "_SigmoidCalibration"):
        line = Mix((0,), (-curve.number("a_"),), (-curve.number("b_"),))
        return site.combiner.through(score, 1, line, Link.SIGMOID)
    if not curve.is_a("sklearn", "IsotonicRegression"):
        raise site.refusal(f"is calibrated by {described(curve)}, which Tensorwood does not read")
    knots = curve.floats("X_thresholds_", (None,))
    values = curve.floats("y_thresholds_", knots.shape)
    if not (len(knots) and np.isfinite(knots + values).all() and (np.diff(knots) >= 0).all()):
        raise curve.fault("X_thresholds_", "are not ascending numbers")
    found = site.combiner.interpolated(score, knots, values)
    is_steep = np.abs(np.diff(values)) * np.abs(knots).max() > _STEEPEST * np.diff(knots)
    return site.composer.exact(found) if is_steep.any() else found


def thresholded(site: Site, model: Record) -> Member:
    c = site.combiner
    member = c.answers(
        site.member(model.record("estimator_" if "estimator_" in model else "estimator"), True)
    )
    method = model.text("response_method")
    by_decision = method == "decision_function" or (method == "auto" and member.scores is None)
    scores = member.decision if by_decision else member.scores
    if scores is None or member.width != 2:
        raise site.refusal("does not hold a classifier of two classes with the method that it calls")
    if model.name == "TunedThresholdClassifierCV":
        cut, positive = model.number("best_threshold_"), tuned_for(site, model)
    else:
        usual = 0.0 if by_decision else 0.5
        cut = usual if model.value("threshold", str | int | float) == "auto" else model.number("threshold")
        positive = model.value("pos_label", str | int | float | None)
    first = positive == member.classes[0]
    score = (c.op("Neg", scores) if first else scores) if by_decision else c.column(scores, 0 if first else 1)
    choice = c.flag("Less" if first else "GreaterOrEqual", score, cut)
    if cut != round(cut, 6) and math.isclose(cut, round(cut, 6)):
        # Float32 cannot tell a cut of 0.30000000000000004 from 30 votes in 100.
        site.composer.exact(choice)
    return replace(member, choice=choice)
