"""Dataclasses to and from what strict JSON can hold, led by their type annotations."""

import dataclasses
import enum
import functools
import math
import types
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

_hints = functools.cache(get_type_hints)


def to_plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf"."""
    if dataclasses.is_dataclass(value):
        return {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.name.lower()
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def from_plain(kind: type[T], value: Any) -> T:
    """Raises `TypeError`, `KeyError` or `ValueError` where the value is not of that kind."""
    return cast(T, _build(kind, value))


def _build(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _build(parts[0], value)
    if origin is tuple:
        return tuple(_build(parts[0], item) for item in _build(list, value))
    if origin is dict:
        return {key: _build(parts[1], item) for key, item in _build(dict, value).items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        # A field with a default may be absent; the class itself refuses to do without any other.
        given = _build(dict, value)
        return kind(
            **{name: _build(hint, given[name]) for name, hint in _hints(kind).items() if name in given}
        )
    if issubclass(kind, enum.Enum):
        return kind[_build(str, value).upper()]
    if kind is float:
        return float(value)
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}")
    return value
