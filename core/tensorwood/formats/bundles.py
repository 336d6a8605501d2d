"""A saved dict, list or tuple: the one model in it, and what lies beside that."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats.pickles.read import read_saved
from tensorwood.formats.pickles.records import Record, described
from tensorwood.model.phrases import listed, quoted

_PREDICTOR = re.compile(
    r"Booster|CatBoost|IsolationForest|.*(Classifier|Regressor|Ranker|Regression|GBM?Model)(CV|Chain)?"
    r"|.*SearchCV|Ridge|Lasso|ElasticNet|(Linear)?SV[CR]|.*NB"
)
_PREPARES = re.compile(r"Pipeline|Scaler|Encoder|Imputer|Transformer|Vectorizer|Normalizer")
_PREPARING_MODULES = re.compile(r"sklearn\.(preprocessing|impute|decomposition|feature_\w+|pipeline)")


@dataclass(frozen=True)
class BundlePart:
    value: Any
    keys: tuple[Any, ...] = ()
    positions: tuple[int, ...] = ()
    """The same way down, by the place in each dict, list or tuple."""

    @property
    def name(self) -> str:
        words = (quoted(key) if isinstance(key, str) else f"item {_shown(key)}" for key in self.keys)
        return " / ".join(words)

    def __str__(self) -> str:
        return f"{self.name} ({described(self.value)})"


def parts_of(saved: Any) -> list[BundlePart]:
    """What is saved, with the containers that hold objects taken apart."""
    return list(_parts(BundlePart(saved)))


def model_part(parts: Sequence[BundlePart]) -> BundlePart:
    """Where no part is known for a model, a lone one is left to the readers to refuse by name."""
    models = {id(_refitted(part.value)): part for part in reversed(parts) if is_model(part.value)}
    if len(models) > 1:
        found = [part for part in parts if is_model(part.value)]
        raise ModelError(
            f"The file holds {len(found):,} models: {listed(found)}. Save the one that you mean by itself"
            f"{_extracting(found[0])}"
        )
    if not models and parts[0].keys:
        raise ModelError(f"The file holds no model that Tensorwood reads, only {listed(parts)}.")
    return next(iter(models.values()), parts[0])


def saved_model(content: bytes) -> BundlePart:
    return model_part(parts_of(read_saved(content)))


def notes(model: BundlePart, parts: Sequence[BundlePart], front: Path | None) -> tuple[str, ...]:
    """Warnings about all that is not the model. `front` is the file of `--preprocess`."""
    others = [part for part in parts if part is not model]
    steps = [part for part in others if prepares_rows(part.value)]
    said = [not_applied(steps, front)] if steps else []
    if others:
        rest = listed(others, most=12)
        said.append(f"The model is {model.name}. The file also holds {rest}, which Tensorwood does not use.")
    return tuple(said)


def is_in_front(content: bytes, front: Path | None) -> bool:
    """Whether `--preprocess` names a copy of this file."""
    with suppress(OSError, ValueError):  # Said when the file is opened.
        return front is not None and front.stat().st_size == len(content) and front.read_bytes() == content
    return False


def not_applied(steps: Sequence[object], front: Path | None) -> str:
    if front is not None:
        return (
            f"Only {front.name} is put in front of the model, and not what lies beside it: {listed(steps)}."
        )
    return (
        f"Preprocessing lies beside the model and is NOT applied: {listed(steps)}. If the model was trained "
        "on its output, predictions for raw data will be wrong. Put it in front with --preprocess FILE."
    )


def is_model(value: Any) -> bool:
    if not isinstance(value, Record):
        return False
    if value.name == "Pipeline" and isinstance(steps := value.get("steps"), list | tuple) and steps:
        return isinstance(steps[-1], list | tuple) and any(map(is_model, steps[-1]))
    if value.name == "FrozenEstimator":
        return is_model(value.get("estimator"))
    return bool(_PREDICTOR.fullmatch(value.name))


def prepares_rows(value: Any) -> bool:
    return (
        isinstance(value, Record)
        and not is_model(value)
        and bool(_PREPARING_MODULES.match(value.module) or _PREPARES.search(value.name))
    )


def _refitted(model: Record) -> Any:
    """A search and its best estimator, saved side by side, are one model."""
    return model.get("best_estimator_", model)


def _parts(part: BundlePart) -> Iterator[BundlePart]:
    members = _members(part.value)
    if not members or (part.keys and not _holds_estimators(part.value)):
        yield part
        return
    for position, (key, member) in enumerate(members):
        yield from _parts(BundlePart(member, (*part.keys, key), (*part.positions, position)))


def _members(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list | tuple) else []


def _holds_estimators(value: Any) -> bool:
    return is_model(value) or prepares_rows(value) or any(_holds_estimators(m) for _, m in _members(value))


def _shown(key: Any) -> str:
    return str(key) if isinstance(key, int | float | np.number) else described(key)


def _extracting(part: BundlePart) -> str:
    if not all(type(key) in (str, int) and len(str(key)) <= 60 for key in part.keys):
        return "."
    way = "".join(f"[{key!r}]" for key in part.keys)
    return f', as in joblib.dump(bundle{way}, "model.joblib")'
