"""One value, as a person types it."""

import math

from tensorwood.base.errors import DataError
from tensorwood.data.categories import folded
from tensorwood.data.numbers import is_missing, typed_number
from tensorwood.model.cityhash import category_hash
from tensorwood.model.columns import TEXT, Column
from tensorwood.model.features import Unseen
from tensorwood.model.hashed import codes_by_hash
from tensorwood.model.phrases import listed, number, quoted


def typed_value(column: Column, name: str, text: str) -> tuple[float, str | None]:
    """The column's number for what was typed and, in a column of text, the text that the model gets."""
    names, is_text = [str(category) for category in column.feature.categories or ()], column.dtype == TEXT
    if (codes := codes_by_hash(column.feature)) and category_hash(text) in codes:
        return float(codes[category_hash(text)]), None
    for key in (str, folded):
        if key(text) in (keys := [key(each) for each in names]):
            code = keys.index(key(text))
            return float(code), names[code] if is_text else None
    if is_missing(text):
        if column.whole_range or not column.domain.takes_missing:
            raise DataError(f"The model does not take a missing value for {name}.")
        return math.nan, "" if is_text else None
    if column.is_free_text or column.feature.unseen is Unseen.OTHER:
        return float(len(names)), text.strip() if is_text else None
    if names:
        raise DataError(f"{quoted(text)} is not a category of {name}. Its categories are: {listed(names)}")
    return _number(column, name, text), None


def _number(column: Column, name: str, text: str) -> float:
    if (value := typed_number(text)) is None:
        raise DataError(f"{quoted(text)} is not a number. Type one for {name}, or nothing for missing.")
    if (ends := column.whole_range) and not (ends[0] <= value <= ends[1] and value.is_integer()):
        raise DataError(f"The model takes a whole number for {name}, from {ends[0]:,} to {ends[1]:,}.")
    if column.domain.closed and value not in column.domain.values:
        raise DataError(
            f"The model takes only these values for {name}: {listed(column.domain.values, number)}."
        )
    return value
