"""What the user can say about a model that its file does not settle."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tensorwood.base.errors import ModelError


@dataclass(frozen=True)
class ModelOptions:
    """Each is also a flag, and a keyword of `tensorwood.load`, of the same name."""

    all_trees: bool = False
    """Otherwise an early-stopped model ends at its best round."""
    trust_pickle: bool = False
    """A pickle is read as data in any case. This lets scikit-learn run it later, as a reference."""
    category_columns: tuple[str, ...] = ()
    """Those that had pandas' type `category` in training, where a LightGBM file leaves that open."""
    preprocess: Path | None = None
    """The file of a scaler or encoder to put in front."""
    trees_only: bool = False
    """Leave out a pipeline's own preprocessing."""
    offset: tuple[str, ...] = ()
    """The column that training added to each margin."""
    missing: float | None = None
    """The number that XGBoost is to take for missing."""


AS_SAVED = ModelOptions()


def offset_names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Text holds the names with commas between them."""
    return tuple(map(str.strip, given.split(",")) if isinstance(given, str) else map(str, given or ()))


def missing_number(given: str | float | None) -> float | None:
    try:
        return None if given is None else float(given)
    except (ValueError, TypeError, OverflowError):
        raise ModelError(
            f"The missing value must be a number such as 0 or -999, not {given!r:.60}."
        ) from None
