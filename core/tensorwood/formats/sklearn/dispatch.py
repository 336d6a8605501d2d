"""Any saved estimator as a `Model`. The one place that picks a reader by a record's kind."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats.compose import Composer
from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.boosters import is_booster, read_booster
from tensorwood.formats.sklearn.nodes import classes_of, damaged, feature_count
from tensorwood.formats.sklearn.read import is_tree_model, read_estimator
from tensorwood.formats.sklearn.wrappers import (
    adaboost,
    averages,
    calibration,
    isolation,
    linear,
    several,
    stacking,
    targets,
)
from tensorwood.formats.sklearn.wrappers.members import Member, Trees
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.features import Feature
from tensorwood.model.forest import Aggregate
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import quoted

_READERS: dict[str, Callable[[Site, Record], Member]] = {
    "AdaBoostClassifier": adaboost.classifier,
    "AdaBoostRegressor": adaboost.regressor,
    "BaggingClassifier": averages.bagging,
    "BaggingRegressor": averages.bagging,
    "CalibratedClassifierCV": calibration.calibrated,
    "FixedThresholdClassifier": calibration.thresholded,
    "IsolationForest": isolation.isolation_forest,
    "MultiOutputClassifier": several.classifiers,
    "MultiOutputRegressor": several.regressors,
    "OneVsRestClassifier": several.one_vs_rest,
    "StackingClassifier": stacking.stacking,
    "StackingRegressor": stacking.stacking,
    "TransformedTargetRegressor": targets.transformed_target,
    "TunedThresholdClassifierCV": calibration.thresholded,
    "VotingClassifier": averages.voting,
    "VotingRegressor": averages.voting,
    **dict.fromkeys(linear.CLASSIFIERS, linear.classifier),
    **dict.fromkeys(linear.REGRESSORS, linear.regressor),
}
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_FIRST_MEMBERS = (
    "regressor_",
    "estimators_",
    "calibrated_classifiers_",
    "estimator_",
    "estimator",
    "base_estimator",
)
"""Where to look for the columns of a wrapper that does not count them itself."""

_Single = Callable[[Record], Model | None]


def is_estimator(record: Record) -> bool:
    """Whether it is a tree model, or of a kind that may hold one."""
    holders = {*_READERS, *_SEARCHES, "FrozenEstimator"} - {*linear.CLASSIFIERS, *linear.REGRESSORS}
    return is_booster(record) or is_tree_model(record) or record.is_a("sklearn", *holders)


def read_model(record: Record, all_trees: bool = False, progress: Progress = silent) -> Model:
    """From a record for which `is_estimator` holds."""

    def single(record: Record) -> Model | None:
        if is_booster(record):
            return read_booster(record, all_trees, progress)
        return read_estimator(record) if is_tree_model(record) else None

    record = unwrapped(record)
    if model := single(record):
        return model
    try:
        # A damaged file's numbers may overflow on their way to the check that refuses them.
        with np.errstate(all="ignore"):
            composer = Composer(_raw_features(record, single))
            site = Site(composer, partial(_member, single), composer.raw)
            result = site.combiner.result(site.read(site, record))
    except MALFORMED as error:
        raise damaged(f"the parts of its {record.name[:80]} do not fit together") from error
    if not composer.has_forests:
        raise ModelError(
            f"The file holds {described(record)} with no trees in it, so there is nothing to convert."
        )
    return composer.finish(
        result,
        Format.SKLEARN,
        library_version=record.text("_sklearn_version", "")[:40],
        facts={"Estimator": record.name},
        warnings=tuple(site.warnings),
    )


def unwrapped(record: Record) -> Record:
    """What a search or a FrozenEstimator hands every call to."""
    while record.is_a("sklearn", *_SEARCHES, "FrozenEstimator"):
        if record.name in _SEARCHES and "best_estimator_" not in record:
            raise ModelError(f"This {record.name} holds no model. Fit it with refit=True before saving it.")
        record = record.record("best_estimator_" if record.name in _SEARCHES else "estimator")
    return record


def _member(single: _Single, site: Site, record: Record) -> Member:
    record = unwrapped(record)
    site = replace(site, kind=record.name)
    if model := single(record):
        return _trees(site, record, model)
    if not record.is_a("sklearn", *_READERS):
        raise site.refusal("is neither a tree model, a linear model, nor a wrapper that Tensorwood reads")
    return _READERS[record.name](site, record)


def _trees(site: Site, record: Record, model: Model) -> Trees:
    """A tree model or a booster, as a member."""
    (ensemble,) = model.ensembles
    if len(ensemble.features) != len(site.columns):
        raise site.refusal(f"reads {len(ensemble.features):,} columns, and is given {len(site.columns):,}")
    for warning in model.warnings:
        site.warn(warning)
    raw = site.composer.features
    for step, feature in zip(site.columns, ensemble.features, strict=True):
        if step.function is None and step.column < len(raw):
            known = raw[step.column]
            if known.categories not in (None, feature.categories):
                raise site.refusal(
                    f"knows other categories in {quoted(known.name or '')} than the members before it"
                )
            raw[step.column] = replace(feature, name=known.name or feature.name)
    return Trees(ensemble.forest, site.columns, site.name, ensemble.output_names, _decision(record, model))


def _decision(record: Record, model: Model) -> float | None:
    """What `decision_function` multiplies the margins by, for a classifier that has that method."""
    if record.name.endswith("GradientBoostingClassifier"):
        return 1.0
    # LightGBM gained the method in 4.7, together with this field. Its pickles hold no version.
    if record.library != "lightgbm" or "_fitted_with_feature_names" not in record:
        return None
    forest = model.ensembles[0].forest
    return forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1.0


def _raw_features(record: Record, single: _Single) -> tuple[Feature, ...]:
    record = unwrapped(record)
    if "feature_names_in_" in record:
        return tuple(Feature(str(name) or None) for name in classes_of(record, "feature_names_in_"))
    if "n_features_in_" in record or "n_features_" in record:
        return (Feature(),) * feature_count(record)
    if model := single(record):
        return (Feature(),) * len(model.columns)
    for name in _FIRST_MEMBERS:
        members = record.sequence(name) if name in record and name.endswith("s_") else [record.get(name)]
        if members and isinstance(members[0], Record):
            return _raw_features(members[0], single)
    raise ModelError(f"This {record.name[:80]} has not been fitted. Call fit() before saving it.")
