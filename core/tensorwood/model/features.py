"""What a model knows of one column."""

import enum
from dataclasses import dataclass

Category = str | int | float | bool


class Unseen(enum.Enum):
    """What the source does with a category that it was not trained on."""

    REFUSED = "refused"
    MISSING = "missing"
    OTHER = "other"
    """It is none of the categories, and not missing either. Its code is the number of categories."""


@dataclass(frozen=True)
class Feature:
    name: str | None = None
    """None when the file gives no name, or only a made-up one such as `Column_3`."""
    categories: tuple[Category, ...] | None = None
    """What the training table held, where the file says. A category's code is its position."""
    unseen: Unseen = Unseen.REFUSED


def feature_name(features: tuple[Feature, ...], index: int) -> str:
    return (features[index].name if index < len(features) else None) or f"x[{index}]"
