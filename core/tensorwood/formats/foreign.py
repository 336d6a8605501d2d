"""Taking in the values of a document or an object that another library wrote."""

from collections.abc import Iterable
from typing import Any

import numpy as np

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
"""What walking a document or an object raises when a part is absent or of the wrong kind."""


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
