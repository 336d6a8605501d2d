"""What the two models are called, and when they mean the same class or category."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tensorwood.base.errors import TensorwoodError
from tensorwood.model.features import Category

ROLES = ("old", "new")
_TRUTH = {"True": 1, "False": 0}


def meaning(name: Category) -> str | float:
    """1, 1.0, True and the text of each are one name, since files store a label in any of these ways."""
    text = str(name)
    try:
        number = float(text)
    except ValueError:
        return _TRUTH.get(text, text)
    # The code 007 is not the code 7, and no float tells long ids apart.
    return number if math.isfinite(number) and text in (str(number), f"{number:.0f}") else text


@contextmanager
def blaming(role: str, path: Path | None, failure: str) -> Iterator[None]:
    """Say which of the two models a refusal is about."""
    try:
        yield
    except TensorwoodError as error:
        name = f", {path.name}," if path else ""
        error.args = (f"The {role} model{name} {failure}. {error}",)
        raise
