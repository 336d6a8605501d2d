"""An XGBoost file as a document, JSON or UBJSON alike, whose fields are checked as they are taken."""

import math
import re
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np

from tensorwood.formats import refusals
from tensorwood.formats.json_text import parse_json
from tensorwood.formats.xgboost import ubjson
from tensorwood.model.arrays import Array, Ints


def damaged(fault: str) -> NoReturn:
    raise refusals.damaged("XGBoost", fault, refusals.XGBOOST_EXPORT)


class Section:
    """One object of the document. A field without a default must be there."""

    def __init__(self, fields: Any, name: str) -> None:
        if not isinstance(fields, dict):
            damaged(f"{name} is missing, or is not an object")
        self.fields: dict[str, Any] = fields
        self.name = name

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def section(self, key: str, optional: bool = False) -> "Section":
        return Section(self.fields.get(key, {} if optional else None), f"`{key}`")

    def sections(self, key: str, name: str) -> list["Section"]:
        return [Section(item, f"{name} {index}") for index, item in enumerate(self.items(key))]

    def items(self, key: str) -> list[Any]:
        """A list, empty when absent."""
        items = self.fields.get(key, [])
        if not isinstance(items, list):
            self._refuse(key, "a list")
        return items

    def text(self, key: str, default: str | None = None) -> str:
        text = self.fields.get(key, default)
        if not isinstance(text, str):
            self._refuse(key, "text")
        return text

    def count(self, key: str, default: int | None = None) -> int:
        """A whole number from 0 up. XGBoost writes most of them as text."""
        value = self.fields.get(key, default)
        if not isinstance(value, int | str) or not re.fullmatch(r"[0-9]{1,18}", str(value)):
            self._refuse(key, "a count")
        return int(value)

    def numbers(self, key: str, length: int | None = None, kinds: str = "biuf") -> Array:
        """A flat array as the file types it, empty when absent. `kinds` are NumPy's letters."""
        array = _as_array(self.fields.get(key, []))
        if array is None or (len(array) and array.dtype.kind not in kinds):
            self._refuse(key, "a list of numbers" if "f" in kinds else "a list of whole numbers")
        if length is not None and len(array) != length:
            damaged(f"`{key}` of {self.name} has {len(array):,} entries where {length:,} are needed")
        return array

    def ints(self, key: str, length: int | None = None) -> Ints:
        return self.numbers(key, length, "biu").astype(np.int64)

    def floats(self, key: str, length: int | None = None) -> Array:
        """float32, as XGBoost holds them."""
        return single(self.numbers(key, length))

    def _refuse(self, key: str, kind: str) -> NoReturn:
        damaged(f"`{key}` of {self.name} is {f'not {kind}' if key in self else 'missing'}")


def single(numbers: Array) -> Array:
    """Rounded to float32 as their decimals would be."""
    with np.errstate(all="ignore"):
        rounded = numbers.astype(np.float32)
        if numbers.dtype == np.float64:
            # A decimal such as 7.038531e-26 parses to a float64 midway between two float32s, and
            # rounding that again can pick the one that the decimal is further from.
            for at in np.flatnonzero(numbers.view(np.uint64) % 2**29 == 2**28):
                tie = float(numbers.flat[at])
                side = float(Decimal(repr(tie)).compare(Decimal(tie)))
                rounded.flat[at] = tie + side * math.ulp(tie)
    return rounded


def parse(content: bytes) -> Section:
    if content[1:2] not in b"iUIlL#$":
        return Section(parse_json(content, refusals.XGBOOST_EXPORT, _pack_tree), "the file")
    try:
        return Section(ubjson.decode(content), "the file")
    except ubjson.Malformed as error:
        damaged(str(error))


def _as_array(items: Any) -> Array | None:
    if isinstance(items, np.ndarray):
        return items
    # One long string among numbers would make NumPy widen every entry to its length.
    if not isinstance(items, list) or not set(map(type, items)) <= {int, float, bool}:
        return None
    return np.array(items)


def _pack_tree(fields: dict[str, Any]) -> dict[str, Any]:
    """Turn a tree's lists into arrays as soon as it is parsed, which holds a fraction of the memory."""
    if "left_children" in fields:
        for key, items in fields.items():
            if (array := _as_array(items)) is not None:
                fields[key] = array
    return fields
