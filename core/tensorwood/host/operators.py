"""The operators that work value by value, as `Step`s that round just as onnxruntime does.

Exp, Log and Pow are not among them, since their last bit differs between libraries.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tensorwood.host.lookups import look_up
from tensorwood.model.arrays import Array
from tensorwood.model.steps import Function, Step

Operand = Any
"""A step, or a constant of no axes."""

_EXTREMES = [-np.inf, 0.0, np.inf]
"""Where arithmetic may turn round, or make a NaN."""


def _joined(
    function: Function, *operands: Operand, breaks: Any = (), jumps_only: bool = False
) -> Step | None:
    """None unless they read one column, and at most one of them takes more than a few values."""
    steps = [each for each in operands if isinstance(each, Step)]
    if len({each.column for each in steps}) != 1 or sum(not each.flat for each in steps) > 1:
        return None
    return Step(steps[0].column, function, operands, breaks, jumps_only)


def _is_flat(operand: Operand) -> bool:
    return not isinstance(operand, Step) or operand.flat


def _arithmetic(function: Function, dtype: np.dtype[Any], *operands: Operand) -> Step | None:
    # Whole numbers wrap round, and divide in another way.
    if dtype.kind != "f" and (function is np.divide or not all(map(_is_flat, operands))):
        return None
    if function is np.divide and not _is_flat(operands[1]):
        return None
    if function is np.multiply and any(not isinstance(each, Step) and each == 0 for each in operands):
        return _joined(function, *operands, breaks=_EXTREMES, jumps_only=True)
    plain = len(operands) == 2 and any(
        not isinstance(each, Step) and 0 < abs(each) < np.inf for each in operands
    )
    return _joined(function, *operands, breaks=() if plain else _EXTREMES)


def _comparison(function: Function, dtype: np.dtype[Any], *operands: Operand) -> Step | None:
    constants = [each for each in operands if not isinstance(each, Step)]
    if not constants and not all(map(_is_flat, operands)):
        return None
    return _joined(function, *operands, breaks=() if dtype.kind == "O" else constants, jumps_only=True)


def _where(_: np.dtype[Any], condition: Operand, *choices: Operand) -> Step | None:
    steps = [each for each in (condition, *choices) if isinstance(each, Step)]
    if len({each.column for each in steps}) != 1 or not _is_flat(condition):
        return None
    return Step(steps[0].column, np.where, (condition, *choices))


def _clip(_: np.dtype[Any], step: Operand, low: Operand = None, high: Operand = None) -> Step | None:
    for function, end in ((np.maximum, low), (np.minimum, high)):
        if isinstance(end, Step) or end != end:
            return None
        step = step if end is None else step.then(function, end)
    return step if isinstance(step, Step) else None


def cast(before: np.dtype[Any], step: Step, after: np.dtype[Any]) -> Step | None:
    if before == after:
        return step
    wraps = before.kind in "iu" and after.kind in "iu" and not np.can_cast(before, after)
    undefined = before.kind == "f" and after.kind in "iu" and after.name not in ("int32", "int64")
    if not {before.kind, after.kind} <= set("fiub") or undefined or (wraps and not step.flat):
        return None
    return step.cast(after)


def scaled(dtype: np.dtype[Any], step: Step, offset: Operand, scale: Operand) -> Step | None:
    """Doubles are rounded after the arithmetic, and whole numbers before it."""
    work = np.dtype(np.float64 if dtype == np.float64 else np.float32)
    result = cast(dtype, step, work)
    for function, constant in ((np.subtract, offset), (np.multiply, scale)):
        result = result and _arithmetic(function, work, result, work.type(constant))
    return result and cast(work, result, np.dtype(np.float32))


def binarised(dtype: np.dtype[Any], step: Step, threshold: Operand) -> Step:
    return step.then(np.greater, threshold, breaks=[threshold], jumps_only=True).cast(dtype)


def looked_up(step: Step, keys: Array, values: Array) -> Step:
    """`keys` and `values` are as `label_table` gives them."""
    return step.then(
        partial(look_up, keys, values), breaks=() if keys.dtype == object else keys, jumps_only=True
    )


def first_largest(operands: list[Step]) -> Step | None:
    return _joined(_first_largest, *operands) if all(each.flat for each in operands) else None


def _first_largest(*values: Array) -> Array:
    """onnxruntime keeps the first value until a later one is greater, which a NaN never is."""
    later = [np.where(each != each, -np.inf, each) for each in values[1:]]
    return np.asarray(np.stack([values[0], *later]).argmax(axis=0))


ELEMENTWISE: dict[str, Callable[..., Step | None]] = {
    # Each takes the type of the node's first input, and then the operands.
    "Add": partial(_arithmetic, np.add),
    "Sub": partial(_arithmetic, np.subtract),
    "Mul": partial(_arithmetic, np.multiply),
    "Div": partial(_arithmetic, np.divide),
    "Neg": partial(_arithmetic, np.negative),
    "Abs": partial(_arithmetic, np.abs),
    "Sqrt": partial(_arithmetic, np.sqrt),
    "Floor": partial(_arithmetic, np.floor),
    "Ceil": partial(_arithmetic, np.ceil),
    "Round": partial(_arithmetic, np.rint),
    "Equal": partial(_comparison, np.equal),
    "Less": partial(_comparison, np.less),
    "LessOrEqual": partial(_comparison, np.less_equal),
    "Greater": partial(_comparison, np.greater),
    "GreaterOrEqual": partial(_comparison, np.greater_equal),
    "And": partial(_comparison, np.logical_and),
    "Or": partial(_comparison, np.logical_or),
    "Not": partial(_comparison, np.logical_not),
    "IsNaN": lambda _, step: step.then(np.isnan, jumps_only=True),
    "Where": _where,
    "Clip": _clip,
}
