"""Wrappers in plain NumPy, member by member, from their saved fields.

This says a second time what `formats/sklearn/wrappers/` says, on purpose: the two share no arithmetic, so a
fault in a joined forest or in a combining node cannot hide in both.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.nodes import classes_of, release
from tensorwood.model.arrays import Array, Floats, Ints
from tensorwood.model.evaluate import Evaluation
from tensorwood.model.head import Link, apply_step
from tensorwood.model.model import LABEL, PREDICTION, PROBABILITIES
from tensorwood.model.unfolded import Unfolded, WrappedEstimator


@dataclass(frozen=True, eq=False)
class Answer:
    """What an estimator's methods return."""

    predicted: Array  # [rows] labels, or [rows, targets]
    classes: Sequence[Any] = ()
    probabilities: Floats | None = None  # [rows, classes]
    decision: Floats | None = None  # [rows, classes], or [rows, 1] for two

    @property
    def votes(self) -> Floats:
        return np.column_stack([self.predicted == label for label in self.classes]).astype(np.float64)

    @property
    def shares(self) -> Floats:
        return self.votes if self.probabilities is None else self.probabilities

    def among(self, values: Floats, classes: Sequence[Any]) -> Floats:
        """[rows, own classes] -> [rows, these]"""
        wide = np.zeros((len(values), len(classes)))
        wide[:, [list(classes).index(label) for label in self.classes]] = values
        return wide


class WrapperRun:
    """One batch through a wrapper."""

    def __init__(
        self,
        rows: Floats,
        evaluation: Callable[[Unfolded, Array], Evaluation],
        reached: Callable[[Unfolded, Array], Ints],
    ) -> None:
        """`rows` has every column, raw and derived. A stack overwrites those that are its members' scores."""
        self._rows, self._evaluation, self._reached = rows, evaluation, reached
        self.refused = np.zeros(len(rows), bool)
        """The rows that scikit-learn would reject, since a linear model meets a gap or infinity."""

    def outputs(self, root: WrappedEstimator) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            found = self.answer(root)
        return (
            {LABEL: found.predicted, PROBABILITIES: found.shares}
            if found.classes
            else {PREDICTION: found.predicted}
        )

    def answer(self, part: WrappedEstimator) -> Answer:
        record: Record = part.record
        if part.trees:
            found, labels = self._evaluation(part.trees, self._rows), part.trees.trained.head.labels
            if labels is None or found.labels is None:
                return Answer(found.scores)
            decision = None if part.decision is None else found.margins * part.decision
            return Answer(found.labels, labels.classes, found.scores, decision)
        if not part.members:
            given = np.column_stack([step(self._rows[:, step.column]) for step in part.sources])
            self.refused |= ~np.isfinite(given.astype(np.float64)).all(axis=1)
            return _linear(record, given)
        if record.name == "IsolationForest":
            return self._isolation(part)
        if record.name.startswith("Stacking"):
            return self._stack(part)
        return _WRAPPERS[record.name](record, list(map(self.answer, part.members)))

    def _stack(self, part: WrappedEstimator) -> Answer:
        record, (*members, top), handed = part.record, part.members, []
        for answer, method in zip(map(self.answer, members), record.sequence("stack_method_"), strict=True):
            if method == "predict_proba":
                handed.append(answer.shares[:, 1:] if len(answer.classes) == 2 else answer.shares)
            elif method == "decision_function" and answer.decision is not None:
                handed.append(answer.decision)
            else:
                handed.append(answer.predicted)
        self._rows[:, part.made] = np.column_stack(handed)
        final = self.answer(top)
        if not final.classes:
            return final
        classes = classes_of(record)
        return replace(final, predicted=_pick(classes, final.predicted), classes=classes)

    def _isolation(self, part: WrappedEstimator) -> Answer:
        record, total = part.record, np.zeros(len(self._rows))
        for member, tree in zip(part.members, record.records("estimators_"), strict=True):
            assert member.trees is not None
            forest, leaf = member.trees.trained, self._reached(member.trees, self._rows)[:, 0]
            sizes = tree.record("tree_").array("nodes")["n_node_samples"].tolist()
            total += forest.depth[leaf] + np.array(list(map(_unbuilt_depth, sizes)))[forest.source_id[leaf]]
        score = 2 ** -(total / (len(part.members) * _unbuilt_depth(record.integer("max_samples_"))))
        normal = -score - record.number("offset_") >= 0
        return Answer(np.where(normal, 1, -1), (-1, 1), np.column_stack([score, 1 - score]))


def _unbuilt_depth(rows: int) -> float:
    return 2 * (math.log(rows - 1) + np.euler_gamma - (rows - 1) / rows) if rows > 2 else float(rows == 2)


def _pick(classes: Sequence[Any], places: Array) -> Array:
    picked: Array = np.array(classes, object if isinstance(classes[0], str) else None)[places.astype(np.intp)]
    return picked


def _by_largest(classes: Sequence[Any], probabilities: Floats) -> Answer:
    return Answer(_pick(classes, probabilities.argmax(axis=1)), classes, probabilities)


def _by_decision(classes: Sequence[Any], decision: Floats, probabilities: Floats | None) -> Answer:
    places = decision[:, 0] > 0 if len(classes) == 2 else decision.argmax(axis=1)
    return Answer(_pick(classes, places), classes, probabilities, decision)


def _sigmoid(values: Floats) -> Floats:
    return apply_step(Link.SIGMOID, values)


def _softmax(values: Floats) -> Floats:
    """One column stands for two classes."""
    return apply_step(Link.SOFTMAX, np.hstack([-values, values]) if values.shape[1] == 1 else values)


def _normalised(values: Floats, otherwise: float = 0) -> Floats:
    """One column is the second of two classes."""
    if values.shape[1] == 1:
        return np.hstack([1 - values, values])
    totals = values.sum(axis=1, keepdims=True)
    return np.where(totals == 0, otherwise, values / totals)


def _linear(record: Record, given: Floats) -> Answer:
    lines = given @ np.atleast_2d(record.floats("coef_")).T + record.floats("intercept_")
    if "classes_" not in record and "_label_binarizer" not in record:
        return Answer(lines)
    classes, probabilities = classes_of(record.get("_label_binarizer", record)), None
    scheme, solver = record.get("multi_class"), record.get("solver")
    if record.name.startswith(("Logistic", "LinearDiscriminant")) or record.get("loss") in (
        "log",
        "log_loss",
    ):
        alone = solver == "liblinear" or (solver == "newton-cholesky" and release(record, 3) < (1, 6))
        alone |= len(classes) == 2 or scheme == "ovr" or record.name == "SGDClassifier"
        if scheme == "multinomial" or not alone:
            probabilities = _softmax(lines)
        else:
            probabilities = _softmax(lines / 2 if len(classes) == 2 else -np.logaddexp(0, -lines))
    return _by_decision(classes, lines, probabilities)


def _vote(record: Record, members: list[Answer]) -> Answer:
    kept = [isinstance(each, Record) for _, each in record.sequence("estimators")]
    weights = np.ones(len(members)) if record.get("weights") is None else record.floats("weights")[kept]
    if record.name == "VotingRegressor":
        return Answer(np.average([each.predicted for each in members], axis=0, weights=weights))
    classes = classes_of(record)
    if record.text("voting") == "soft":
        return _by_largest(classes, np.average([each.shares for each in members], axis=0, weights=weights))
    tally = np.zeros((len(members[0].predicted), len(classes)))
    for member, weight in zip(members, weights, strict=True):
        tally[np.arange(len(tally)), member.predicted.astype(np.intp)] += weight
    return Answer(_pick(classes, tally.argmax(axis=1)), classes)


def _bag(record: Record, members: list[Answer]) -> Answer:
    if record.name == "BaggingRegressor":
        return Answer(np.mean([each.predicted for each in members], axis=0))
    classes = classes_of(record)
    mean = np.mean([each.among(each.shares, range(len(classes))) for each in members], axis=0)
    decisions = [each.decision for each in members if each.decision is not None]
    whole = len(decisions) == len(members) and all(len(each.classes) == len(classes) for each in members)
    return replace(_by_largest(classes, mean), decision=np.mean(decisions, axis=0) if whole else None)


def _boost(record: Record, members: list[Answer]) -> Answer:
    classes, weights = classes_of(record), record.floats("estimator_weights_")
    others, total = len(classes) - 1, np.zeros(members[0].shares.shape)
    for member, weight in zip(members, weights, strict=False):
        if record.get("algorithm") == "SAMME.R":
            logs = np.log(np.maximum(member.shares, np.finfo(np.float64).eps))
            total += others * (logs - logs.mean(axis=1, keepdims=True))
        else:
            total += np.where(member.votes, weight, -weight / others if release(record, 3) > (1, 3, 0) else 0)
    decision = (np.diff(total) if others == 1 else total) / weights.sum()
    return _by_decision(classes, decision, _softmax(decision / (2 if others == 1 else others)))


def _median(record: Record, members: list[Answer]) -> Answer:
    predictions = np.hstack([each.predicted for each in members])
    running = record.floats("estimator_weights_")[predictions.argsort(axis=1)].cumsum(axis=1)
    middle = (running < running[:, -1:] / 2).sum(axis=1, keepdims=True)
    return Answer(np.take_along_axis(np.sort(predictions, axis=1), middle, axis=1))


def _each_target(_: Record, members: list[Answer]) -> Answer:
    predicted = np.column_stack([each.predicted for each in members])
    if not (classes := members[0].classes):
        return Answer(predicted)
    pairs = len(classes) == 2 and all(each.classes == classes for each in members)
    return Answer(predicted, classes, np.hstack([each.shares[:, int(pairs) :] for each in members]))


def _against_rest(record: Record, members: list[Answer]) -> Answer:
    classes, kind = classes_of(record), record.record("label_binarizer_").text("y_type_")
    shares = np.column_stack([each.shares[:, 1] for each in members])
    decisions = [each.decision for each in members if each.decision is not None]
    decision = np.hstack(decisions) if decisions else None
    strength = shares - 0.5 if decision is None else decision
    if kind.startswith("multilabel"):
        return Answer((strength > 0).astype(np.int64), (0, 1), shares)
    places = strength[:, 0] > 0 if kind == "binary" else strength.argmax(axis=1)
    if kind != "binary" and release(record, 3) < (1, 8):
        places = len(classes) - 1 - strength[:, ::-1].argmax(axis=1)
    probabilities = None if members[0].probabilities is None else _normalised(shares)
    return Answer(_pick(classes, places), classes, probabilities, decision)


def _calibrate(record: Record, members: list[Answer]) -> Answer:
    classes, folds = classes_of(record), []
    for fold, member in zip(record.records("calibrated_classifiers_"), members, strict=True):
        curves = fold.records("calibrators")
        if fold.get("method") == "temperature":
            logits = np.log(member.shares + 1e-12) if member.decision is None else member.decision
            folds.append(_softmax(logits * curves[0].number("beta_")))
            continue
        scores = (member.shares if member.decision is None else member.decision)[:, -len(curves) :]
        each = np.column_stack([_curve(*pair) for pair in zip(curves, scores.T, strict=True)])
        folds.append(
            _normalised(each if len(classes) == 2 else member.among(each, classes), 1 / len(classes))
        )
    return _by_largest(classes, np.mean(folds, axis=0))


def _curve(curve: Record, scores: Floats) -> Floats:
    if curve.name == "IsotonicRegression":
        return np.interp(scores, curve.floats("X_thresholds_"), curve.floats("y_thresholds_"))
    return _sigmoid(-(curve.number("a_") * scores + curve.number("b_")))


_COUNT_ONES = ("f1", "fbeta", "jaccard", "precision", "recall", "average_precision")


def _cut(record: Record, members: list[Answer]) -> Answer:
    (member,), method = members, record.text("response_method")
    threshold, positive = record.get("best_threshold_", record.get("threshold")), record.get("pos_label")
    if scorer := record.get("_curve_scorer"):
        metric, given = scorer.get("_score_func"), scorer.get("_kwargs")
        if isinstance(metric, Record) and metric.is_a("functools", "partial"):
            metric, given = metric.state[0], metric.state[2] | given
        theirs = getattr(metric, "module", "").startswith("sklearn.")
        counts_ones = theirs and metric.name.removesuffix("_score") in _COUNT_ONES
        positive = given.get("pos_label", 1 if counts_ones else None)
    side = 0 if positive == member.classes[0] else 1
    if member.decision is not None and (method == "decision_function" or member.probabilities is None):
        reached = member.decision[:, 0] * (2 * side - 1) >= (0 if threshold == "auto" else threshold)
    else:
        reached = member.shares[:, side] >= (0.5 if threshold == "auto" else threshold)
    return replace(member, predicted=_pick(member.classes, np.where(reached, side, 1 - side)))


def _untransformed(transformer: Record, y: Floats) -> Floats:
    """[rows, targets] as `inverse_transform`."""

    def field(name: str, switch: str = "", neutral: float = 0) -> Floats | float:
        return transformer.floats(name) if transformer.get(switch, True) else neutral

    match transformer.name:
        case "Pipeline":
            for _, step in transformer.sequence("steps")[::-1]:
                y = _untransformed(step, y) if isinstance(step, Record) else y
        case "FunctionTransformer" if inverse := transformer.get("inverse_func"):
            y = (_NOT_IN_NUMPY.get(inverse.name) or getattr(np, inverse.name))(y)
        case "StandardScaler":
            y = y * field("scale_", "with_std", 1) + field("mean_", "with_mean")
        case "RobustScaler":
            y = y * field("scale_", "with_scaling", 1) + field("center_", "with_centering")
        case "MinMaxScaler":
            y = (y - field("min_")) / field("scale_")
        case "MaxAbsScaler":
            y = y * field("scale_")
        case "PowerTransformer":
            y = _untransformed(transformer.record("_scaler"), y) if transformer.flag("standardize") else y
            powers, side = transformer.floats("lambdas_"), np.sign(y)
            if transformer.text("method") == "box-cox":
                return np.exp(_unpowered(y, powers))
            y = side * np.expm1(_unpowered(np.abs(y), np.where(side < 0, 2 - powers, powers)))
        case "QuantileTransformer":
            if transformer.text("output_distribution") == "normal":
                y = np.vectorize(math.erfc, [float])(-y / math.sqrt(2)) / 2
                y = np.where((y < 1e-7) | (y > 1 - 1e-7), y.round(), y)
            pairs = zip(y.T, transformer.floats("quantiles_").T, strict=True)
            y = np.column_stack(
                [np.interp(own, transformer.floats("references_"), ends) for own, ends in pairs]
            )
    return y


def _unpowered(y: Floats, powers: Floats) -> Floats:
    """The logarithm of what Box-Cox turns into `y`."""
    return np.where(np.abs(powers) < np.spacing(1.0), y, np.log1p(powers * y) / powers)


_NOT_IN_NUMPY: dict[str, Callable[[Floats], Floats]] = {"exp10": lambda y: 10**y, "expit": _sigmoid}
_WRAPPERS: dict[str, Callable[[Record, list[Answer]], Answer]] = {
    "AdaBoostClassifier": _boost,
    "AdaBoostRegressor": _median,
    "BaggingClassifier": _bag,
    "BaggingRegressor": _bag,
    "CalibratedClassifierCV": _calibrate,
    "FixedThresholdClassifier": _cut,
    "MultiOutputClassifier": _each_target,
    "MultiOutputRegressor": _each_target,
    "OneVsRestClassifier": _against_rest,
    "TransformedTargetRegressor": lambda record, members: Answer(
        _untransformed(record.record("transformer_"), members[0].predicted)
    ),
    "TunedThresholdClassifierCV": _cut,
    "VotingClassifier": _vote,
    "VotingRegressor": _vote,
}
