"""Cutting off what no model needs and no reader could walk: cycles, vast depth, and blow-ups of shared parts.

What is cut becomes a record that says so. A reader that needs it refuses it, like any unknown object.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.pickles.records import Record, objects

_CONTAINERS = (dict, list, tuple, set)


class _Part(NamedTuple):
    value: Any
    size: int
    """Its values, with a shared one counted each time."""
    height: int


def pruned(root: Any) -> Any:
    # By id. The original is kept beside its result, so that no other value takes its id.
    seen: dict[int, tuple[Any, _Part]] = {}

    def visit(value: Any, depth: int) -> _Part:
        if not _has_members(value):
            return _Part(value, 1, 0)
        if id(value) not in seen and depth < limits.PICKLE_DEPTH.most:
            seen[id(value)] = value, _cut("structure that contains itself")
            parts = [visit(member, depth + 1) for member in _members(value)]
            size, height = 1 + sum(p.size for p in parts), 1 + max((p.height for p in parts), default=0)
            whole = _Part(_rebuilt(value, [part.value for part in parts]), size, height)
            too_large = size > limits.PICKLE_VALUES.most
            seen[id(value)] = value, _past(limits.PICKLE_VALUES) if too_large else whole
        if id(value) not in seen or depth + seen[id(value)][1].height > limits.PICKLE_DEPTH.most:
            return _past(limits.PICKLE_DEPTH)
        return seen[id(value)][1]

    return visit(root, 0).value


def _cut(what: str) -> _Part:
    return _Part(Record("", what), 1, 0)


def _past(limit: limits.Limit) -> _Part:
    return _cut(f"structure past the limit of {limit.most:,} {limit.what}")


def _has_members(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return bool(value.dtype.hasobject)
    return isinstance(value, Record) or (isinstance(value, _CONTAINERS) and len(value) > 0)


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, Record):
        return value.args, value.state, value.items
    if isinstance(value, dict):
        return *value, *value.values()
    members: Iterable[Any] = np.asarray(value).flat if isinstance(value, np.ndarray) else value
    return members


def _rebuilt(value: Any, members: list[Any]) -> Any:
    if isinstance(value, Record):
        args, state, items = members
        if isinstance(args, tuple) and isinstance(items, list) and not _is_cut(state):
            return Record(value.module, value.name, args, state, items)
        return next(filter(_is_cut, members))
    if isinstance(value, dict):
        return dict(zip(members[: len(value)], members[len(value) :], strict=True))
    return objects(members).reshape(value.shape) if isinstance(value, np.ndarray) else type(value)(members)


def _is_cut(value: Any) -> bool:
    return isinstance(value, Record) and not value.module
