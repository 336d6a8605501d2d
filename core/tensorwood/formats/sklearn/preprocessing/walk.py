"""Through a pipeline's steps, and those nested in them, from the raw columns to the last step's matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import PreprocessingError
from tensorwood.formats.foreign import MALFORMED
from tensorwood.formats.pickles.records import Record, described
from tensorwood.formats.sklearn.preprocessing import encoders, imputers, mixing, scalers, selectors
from tensorwood.formats.sklearn.preprocessing.matrix import (
    Computed,
    Matrix,
    Unsupported,
    Value,
    common_type,
    is_sparse,
    sparse,
)
from tensorwood.formats.sklearn.preprocessing.raw import RawColumns
from tensorwood.model.phrases import quoted

_TRANSFORMERS: dict[str, Callable[[Record, Matrix, RawColumns], Matrix]] = {
    "StandardScaler": scalers.standard,
    "MinMaxScaler": scalers.min_max,
    "MaxAbsScaler": scalers.max_abs,
    "RobustScaler": scalers.robust,
    "PowerTransformer": scalers.power,
    "QuantileTransformer": scalers.quantile,
    "Binarizer": scalers.binariser,
    "FunctionTransformer": scalers.function,
    "SimpleImputer": imputers.imputer,
    "MissingIndicator": imputers.indicator,
    "OneHotEncoder": encoders.one_hot,
    "OrdinalEncoder": encoders.ordinal,
    "LabelEncoder": encoders.labels,
    "TargetEncoder": encoders.target,
    "KBinsDiscretizer": encoders.bins,
    "PCA": mixing.projection,
    "IncrementalPCA": mixing.projection,
    "TruncatedSVD": mixing.projection,
    "Normalizer": mixing.normaliser,
    "PolynomialFeatures": mixing.polynomial,
} | dict.fromkeys(selectors.NAMES, selectors.selector)
_PASSING = (None, "passthrough")


def is_pipeline(value: Any) -> bool:
    return isinstance(value, Record) and value.name == "Pipeline" and value.library in ("sklearn", "imblearn")


def is_transformer(value: Any) -> bool:
    """One that may fold. A pipeline counts by its last step."""
    if is_pipeline(value):
        return _is_word(last := last_step(value), *_PASSING) or is_transformer(last)
    return isinstance(value, Record) and value.is_a("sklearn", *_TRANSFORMERS, *_JOINERS)


def last_step(pipeline: Record) -> Any:
    return _members(pipeline, "steps", 2)[-1][1]


def before_last(pipeline: Record, matrix: Matrix, columns: RawColumns) -> Matrix:
    """What a pipeline gives its last step."""
    return _in_turn(pipeline, _members(pipeline, "steps", 2)[:-1], matrix, columns, "")


def transformed(step: Any, matrix: Matrix, columns: RawColumns, place: str) -> Matrix:
    """`place` says where the step is, for a refusal."""
    if _is_word(step, *_PASSING):
        return matrix
    try:
        if is_pipeline(step):
            return _in_turn(step, _members(step, "steps", 2), matrix, columns, place)
        if not (isinstance(step, Record) and is_transformer(step)):
            raise Unsupported("it does not know that kind of step")
        if (count := input_count(step)) not in (None, len(matrix)):
            raise step.fault("input", f"has {count:,} columns, and the steps before it give {len(matrix):,}")
        if step.name in _JOINERS:
            return _JOINERS[step.name](step, matrix, columns, place)
        columns.read(matrix)
        columns.is_transformed = True
        with np.errstate(all="ignore"):
            result = _TRANSFORMERS[step.name](step, matrix, columns)
        for value in result:
            limits.STEP_CALLS.check(value.step.calls if isinstance(value, Computed) else len(value.fills))
        return result
    except Unsupported as reason:
        raise PreprocessingError(
            f"Tensorwood cannot convert {described(step)} in {place}: {reason}."
        ) from None
    except MALFORMED as error:
        raise step.fault("parts", "do not fit together") from error


def input_count(step: Record) -> int | None:
    """How many columns it was fitted on, where it says."""
    if step.name == "LabelEncoder":
        return 1
    if "categories_" in step:
        return len(step.sequence("categories_"))
    count: int | None = step.value("n_features_in_", int | None, None)
    return count


def first_readers(step: Any) -> Iterator[Record]:
    """The steps that are given the same columns as this one, outermost first."""
    if is_pipeline(step):
        for _, member in _members(step, "steps", 2):
            if not _is_sampler(step, member):
                yield from first_readers(member)
            keeps_columns = isinstance(member, Record) and member.name == "FunctionTransformer"
            if not (keeps_columns or _is_word(member, *_PASSING) or _is_sampler(step, member)):
                return
    elif isinstance(step, Record):
        yield step
        if step.is_a("sklearn", "FeatureUnion"):
            for _, member in _members(step, "transformer_list", 2):
                yield from first_readers(member)


def input_names(step: Any) -> list[str | None] | None:
    """A name or None for each column that it is given, if any of its steps tells their number."""
    readers = list(first_readers(step))
    for reader in readers:
        for field in ("feature_names_in_", "_feature_names_in"):
            if reader.get(field) is not None and all(isinstance(n, str) for n in reader.sequence(field)):
                return [str(name) for name in reader.sequence(field)]
    count = next(filter(None, map(input_count, readers)), 0)
    limits.FEATURES.check(count)
    return [None] * count or None


def _is_word(value: Any, *words: str | None) -> bool:
    return isinstance(value, str | None) and value in words


def _is_sampler(pipeline: Record, step: Any) -> bool:
    """It only acts in training."""
    if pipeline.library != "imblearn" or not isinstance(step, Record):
        return False
    return step.library == "imblearn" and ("sampling_strategy_" in step or step.name == "FunctionSampler")


def _members(record: Record, field: str, size: int) -> list[Sequence[Any]]:
    """Each starts with a name and a step."""
    members = record.sequence(field)
    if not members or not all(isinstance(each, list | tuple) and len(each) == size for each in members):
        raise record.fault(field, "is no list of steps")
    return members


def _place(kind: str, number: int, name: Any, outer: str) -> str:
    return f"{kind} {number} ({quoted(str(name))}) of {outer or 'the pipeline'}"


def _in_turn(
    pipeline: Record, members: list[Sequence[Any]], matrix: Matrix, columns: RawColumns, place: str
) -> Matrix:
    for number, (name, step) in enumerate(members, 1):
        if not _is_sampler(pipeline, step):
            matrix = transformed(step, matrix, columns, _place("step", number, name, place))
    return matrix


def _by_columns(record: Record, matrix: Matrix, columns: RawColumns, place: str) -> Matrix:
    members = [
        (name, step, [matrix[at] for at in _chosen(record, name, chosen, len(matrix))])
        for name, step, chosen in _members(record, "transformers_", 3)
    ]
    parts = _parts(record, members, columns, place)
    return joined(parts, columns, record.flag("sparse_output_"), _gives_frames(record))


def _union(record: Record, matrix: Matrix, columns: RawColumns, place: str) -> Matrix:
    members = [(name, step, matrix) for name, step in _members(record, "transformer_list", 2)]
    return joined(_parts(record, members, columns, place), columns, None, _gives_frames(record))


_JOINERS = {"ColumnTransformer": _by_columns, "FeatureUnion": _union}


def _chosen(record: Record, name: str, chosen: Any, count: int) -> list[int]:
    """The positions of a transformer's columns, which scikit-learn saves as such since 1.0."""
    if "_transformer_to_input_indices" in record:
        return [int(at) for at in record.value("_transformer_to_input_indices", dict)[name]]
    names = [] if record.get("_df_columns") is None else record.sequence("_df_columns")
    if isinstance(chosen, slice):
        # A slice of names takes in its end.
        start = names.index(chosen.start) if isinstance(chosen.start, str) else chosen.start
        stop = names.index(chosen.stop) + 1 if isinstance(chosen.stop, str) else chosen.stop
        return list(range(count))[start : stop : chosen.step]
    keys = np.atleast_1d(np.array([] if chosen is None else chosen, object)).tolist()
    if keys and isinstance(keys[0], bool | np.bool_):
        return np.flatnonzero(keys).tolist()
    return [names.index(key) if isinstance(key, str) else int(key) for key in keys]


def _parts(
    record: Record, members: list[tuple[Any, Any, Any]], columns: RawColumns, place: str
) -> list[Matrix]:
    weights, parts = record.value("transformer_weights", dict | None) or {}, []
    for number, (name, step, given) in enumerate(members, 1):
        if given and not _is_word(step, "drop"):
            part = transformed(step, given, columns, _place("part", number, name, place))
            weight = weights.get(name)
            parts.append(part if weight is None else scalers.weighted(part, float(weight), columns))
            limits.FEATURES.check(sum(map(len, parts)))
    return parts


def _gives_frames(record: Record) -> bool:
    return bool(record.value("_sklearn_output_config", dict, {}).get("transform", "default") != "default")


def joined(
    parts: list[Matrix], columns: RawColumns, as_sparse: bool | None = None, keeps_types: bool = False
) -> Matrix:
    """Side by side. Unless told otherwise, the result is sparse if any part is."""
    as_sparse = any(map(is_sparse, parts)) if as_sparse is None else as_sparse
    values = [value for part in parts for value in part]
    dtype = common_type(values)

    def stacked(value: Value) -> Value:
        if as_sparse:
            value = columns.number(value)
            return replace(value, dtype=dtype) if value.absent else sparse(value.step, dtype)
        return (
            Computed(value.step, value.dtype if keeps_types else dtype)
            if isinstance(value, Computed)
            else value
        )

    return [stacked(value) for value in values]
