"""Refusing the cells that a model's own library would."""

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.layout import Slot
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.columns import TEXT, whole_range
from tensorwood.model.features import Feature
from tensorwood.model.phrases import listed, number


def is_restricted(slot: Slot) -> bool:
    return slot.dtype != TEXT and bool(
        slot.feature.required or slot.feature.numbers or whole_range(slot.dtype)
    )


def check_accepted(values: Floats, slot: Slot, column: str, lines: Ints) -> None:
    """`column` is how a message names the column."""
    check_feature(values, slot.feature, column, lines)
    if limits := whole_range(slot.dtype):
        check_whole(values, *limits, column, lines)


def check_feature(values: Floats, feature: Feature, column: str, lines: Ints) -> None:
    gaps = np.isnan(values)
    if feature.offset and gaps.any():
        raise DataError(
            f"Row {lines[gaps.argmax()]}, {column}: the cell has no value, and a row cannot be scored "
            "without its offset. Fill it in, with 0 for an exposure of 1, or leave the row out."
        )
    if feature.required and gaps.any():
        raise DataError(
            f"Row {lines[gaps.argmax()]}, {column}: the cell has no value, and the model's preprocessing "
            "refuses a gap in this column. Fill it in, or leave the row out."
        )
    if feature.numbers and (unseen := ~gaps & ~np.isin(values, feature.numbers)).any():
        raise DataError(
            f"Row {lines[unseen.argmax()]}, {column}: {number(values[unseen.argmax()], exact=True)} is not a "
            f"category that the model was trained on ({listed(feature.numbers, number)}). Correct it."
        )


def check_whole(values: Floats, low: int, high: int, column: str, lines: Ints) -> None:
    if (wrong := ~((values == np.floor(values)) & (values >= low) & (values <= high))).any():
        value = values[wrong.argmax()]
        raise DataError(
            f"Row {lines[wrong.argmax()]}, {column}: the model takes a whole number from {low:,} to {high:,} "
            f"here, and the cell {'has no value' if np.isnan(value) else f'holds {value:g}'}. Correct it."
        )
