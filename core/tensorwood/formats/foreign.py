"""For readers that need a model's own library: running it safely, and taking in its values."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from tensorwood.base.child import run_once
from tensorwood.base.errors import ChildError, ModelError
from tensorwood.base.progress import Progress

T = TypeVar("T")

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
"""What walking a document or an object raises when a part is absent or of the wrong kind."""

_TIMEOUT_SECONDS = 300


def run_library(
    library: str,
    function: Callable[..., T],
    *args: Any,
    absent: str,
    failed: Callable[[str], ModelError],
    progress: Progress,
) -> T:
    """`function(*args)` in a child process, since a library may crash or hang on a file.

    `absent` is the remedy for a package that is not installed, and `failed` words any other fault.
    """
    try:
        result: T = run_once(
            library, _guarded, function, args, absent, progress=progress, timeout=_TIMEOUT_SECONDS
        )
    except (ChildError, RuntimeError) as error:
        raise failed(" ".join(str(error).split())[:200].rstrip(".")) from error
    return result


def _guarded(function: Callable[..., T], args: tuple[Any, ...], absent: str) -> T:
    try:
        return function(*args)
    except ModuleNotFoundError as error:
        # A missing part of a package that is there means another version, not an absent package.
        if not error.name or "." in error.name:
            raise
        raise ModelError(
            f"Opening this file needs the Python package {error.name}, which is not installed here. {absent}"
        ) from None


def class_labels(classes: Iterable[Any]) -> tuple[Any, ...]:
    """Classes as plain Python values of one type."""
    plain = [label.item() if isinstance(label, np.number | np.bool_) else label for label in classes]
    kinds = set(map(type, plain))
    if kinds == {bool} or (kinds == {int} and all(-(2**63) <= label < 2**63 for label in plain)):
        return tuple(plain)
    if float in kinds and kinds <= {int, float}:
        return tuple(map(float, plain))
    return tuple(
        label.decode(errors="replace") if isinstance(label, bytes) else str(label) for label in plain
    )
