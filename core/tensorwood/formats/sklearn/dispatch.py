"""Any saved estimator as a `Model`. The one place that picks a reader by a record's kind."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats.compose import Scores
from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.boosters import is_booster, read_booster
from tensorwood.formats.sklearn.nodes import classes_of, damaged, feature_count
from tensorwood.formats.sklearn.preprocessing.front import Front
from tensorwood.formats.sklearn.preprocessing.handover import sources_of
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns, walked_twice
from tensorwood.formats.sklearn.preprocessing.walk import (
    before_last,
    first_readers,
    input_names,
    is_pipeline,
    is_transformer,
    last_step,
)
from tensorwood.formats.sklearn.read import gap_warning, is_tree_model, read_estimator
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
from tensorwood.formats.sklearn.wrappers.members import Member, PendingForest
from tensorwood.formats.sklearn.wrappers.site import Site
from tensorwood.model.forest import Aggregate
from tensorwood.model.model import Format, Model
from tensorwood.model.unfolded import Unfolded, WrappedEstimator, Wrapper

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

_HELD = {
    *_FIRST_MEMBERS,
    "named_estimators_",
    "final_estimator_",
    "tree_",
    "_predictors",
    "_Booster",
    "__model",
}
_HELD -= {"calibrated_classifiers_"}

_Single = Callable[[Record], Model | None]


def is_estimator(record: Record) -> bool:
    """Whether it is a tree model, or of a kind that may hold one."""
    holders = {*_READERS, *_SEARCHES, "FrozenEstimator"} - {*linear.CLASSIFIERS, *linear.REGRESSORS}
    return (
        is_booster(record) or is_tree_model(record) or is_pipeline(record) or record.is_a("sklearn", *holders)
    )


def read_model(
    record: Record, all_trees: bool = False, progress: Progress = silent, front: Front | None = None
) -> Model:
    """From a record for which `is_estimator` holds. `front` is preprocessing that was saved apart from it."""

    boosters: list[Record] = []

    @cache
    def single(record: Record) -> Model | None:
        progress(0.5, "Reading the trees")
        if is_booster(record):
            boosters.append(record)
            return read_booster(record, all_trees)
        return read_estimator(record) if is_tree_model(record) else None

    record, warnings, top = unwrapped(record), dict[str, None](), WrappedEstimator()
    if front is None and (model := single(record)):
        return model

    def walk(raw: RawColumns) -> Scores:
        given = front.applied(raw, names) if front else raw.matrix
        site = Site(raw, partial(_member, single), given, part=top, warnings=warnings)
        top.members.clear()
        warnings.clear()
        return site.combiner.result(site.read(site, record))

    try:
        # A damaged file's numbers may overflow on their way to the check that refuses them.
        with np.errstate(all="ignore"):
            names = _raw_names(record, single)
            raw, result = walked_twice(front.raw_names(names) if front else names, walk)
            if not raw.composer.has_forests:
                raise ModelError(
                    f"The file holds {described(record)} with no trees in it, so there is nothing to convert."
                )
            last, (root,) = final_estimator(record), top.members
            inner = single(last)
            return raw.composer.finish(
                result,
                Format.SKLEARN,
                library_version=saved_version(record),
                facts={"Estimator": last.name} | (inner.facts if inner else {}),
                warnings=(*warnings, *raw.warnings),
                rounds=inner.rounds if inner else None,
                composed=True,
                wrapper=Wrapper(root, raw.composer.derived_places) if root.members else None,
                past_best_round=all_trees
                and any(read_booster(one, True).past_best_round for one in boosters),
                **raw.details,
            )
    except MALFORMED as error:
        raise damaged(f"the parts of its {record.name[:80]} do not fit together") from error


def final_estimator(record: Record) -> Record:
    """What predicts, behind any searches and pipelines."""
    while is_pipeline(record := unwrapped(record)):
        if not isinstance(last := last_step(record), Record) or is_transformer(last):
            raise ModelError("The pipeline only prepares columns, and ends in no model.")
        record = last
    return record


def saved_version(record: Record) -> str:
    """imbalanced-learn's pipeline does not save it, but the steps inside do."""
    steps = [step for _, step in record.sequence("steps")] if is_pipeline(record) else []
    found = (each.text("_sklearn_version", "") for each in (record, *steps) if isinstance(each, Record))
    return next(filter(None, found), "")[:40]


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
    if is_pipeline(record):
        final_estimator(record)
        given = before_last(record, site.columns, site.raw)
        return site.read(replace(site, columns=given, reads_only_scores=False), last_step(record))
    if not record.is_a("sklearn", *_READERS):
        raise site.refusal("is neither a tree model, a linear model, nor a wrapper that Tensorwood reads")
    # An IsolationForest's trees are small, and only they know how many rows reached each leaf.
    site.part.members.append(
        part := WrappedEstimator(record if record.name == "IsolationForest" else _bare(record))
    )
    return _READERS[record.name](replace(site, part=part), record)


def _bare(value: Any) -> Any:
    """A copy without the members, which are large."""
    if isinstance(value, Record) and not value.is_a("functools", "partial"):
        return replace(
            value, state={key: _bare(each) for key, each in value.fields.items() if key not in _HELD}
        )
    return [_bare(each) for each in value] if isinstance(value, list | tuple) else value


def _trees(site: Site, record: Record, model: Model) -> PendingForest:
    """A tree model or a booster, as a member."""
    (ensemble,) = model.ensembles
    if len(model.columns) != len(site.columns):
        raise site.refusal(f"reads {len(model.columns):,} columns, and is given {len(site.columns):,}")
    sources, booster = sources_of(model, site.columns, site.raw)
    gets_gaps = any(np.isnan(step(np.array([np.nan]))).any() for step in sources if site.raw.can_lack(step))
    for warning in model.warnings:
        if gets_gaps or warning != gap_warning(record):
            site.warn(warning)
    decision, places = _decision(record, model), {step.column: step.column for step in sources}
    trained = Unfolded(ensemble.forest, tuple(sources), places, booster)
    site.part.members.append(WrappedEstimator(trees=trained, decision=decision))
    return PendingForest(ensemble.forest, sources, site.name, ensemble.output_names, decision, booster)


def _decision(record: Record, model: Model) -> float | None:
    """What `decision_function` multiplies the margins by, for a classifier that has that method."""
    if record.name.endswith("GradientBoostingClassifier"):
        return 1.0
    # LightGBM gained the method in 4.7, together with this field. Its pickles hold no version.
    if record.library != "lightgbm" or "_fitted_with_feature_names" not in record:
        return None
    forest = model.ensembles[0].forest
    return forest.n_trees if forest.aggregate is Aggregate.AVERAGE else 1.0


def _raw_names(record: Record, single: _Single) -> list[str | None]:
    """For each column of the table, its name or None."""
    if is_pipeline(record := unwrapped(record)):
        last, names = final_estimator(record), input_names(record)
        reads_table = any(unwrapped(reader) is last for reader in first_readers(record))
        return names if names and (any(names) or not reads_table) else _raw_names(last, single)
    if "feature_names_in_" in record:
        return [str(name) or None for name in classes_of(record, "feature_names_in_")]
    if model := single(record):
        return [column.feature.name for column in model.columns]
    count = feature_count(record) if "n_features_in_" in record or "n_features_" in record else 0
    for name in _FIRST_MEMBERS:
        members = record.sequence(name) if name in record and name.endswith("s_") else [record.get(name)]
        if members and isinstance(members[0], Record):
            # Before 1.0 only a ColumnTransformer or a booster inside knew the names.
            with suppress(*([ModelError] if count else [])):
                names = _raw_names(members[0], single)
                if not count or (len(names) == count and "estimators_features_" not in record):
                    return names
            break
    if count:
        return [None] * count
    raise ModelError(f"This {record.name[:80]} has not been fitted. Call fit() before saving it.")
