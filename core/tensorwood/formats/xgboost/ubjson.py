"""A decoder for Universal Binary JSON, draft 12. A typed array becomes a view of the file's bytes."""

import re
import struct
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.model.arrays import Array

_NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in zip("iUIlLdD", "bBhiqfd", strict=True)}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_LENGTHS = b"iUIlL"
_ARRAY, _ARRAY_END, _OBJECT, _OBJECT_END, _TYPE, _COUNT, _STRING, _CHAR, _NOTHING = b"[]{}$#SCN"
_USUAL_FIELD = re.compile(rb"L\0{7}(.)(\w{1,40})\[\$([iUIlLdD])#L(.{8})", re.DOTALL)
_DEEPEST = 32


class Malformed(Exception):
    """The bytes are not UBJSON. The text says why, as a clause."""


def decode(content: bytes) -> Any:
    decoder = _Decoder(content)
    try:
        document = decoder.value(decoder.marker(), 0)
    except (IndexError, struct.error):
        raise Malformed("it ends in the middle of a value") from None
    if content[decoder.at :].strip():
        raise Malformed(f"it goes on after the model, at byte {decoder.at:,}")
    return document


class _Decoder:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.at = 0
        self.values = 0

    def marker(self) -> int:
        while True:
            self.values += 1
            if self.values > limits.UBJSON_VALUES.most:
                limits.UBJSON_VALUES.check(self.values)
            self.at += 1
            if (marker := self.content[self.at - 1]) != _NOTHING:
                return marker

    def value(self, marker: int, depth: int) -> Any:
        if number := _NUMBERS.get(marker):
            self.at += number.size
            return number.unpack_from(self.content, self.at - number.size)[0]
        if marker in (_ARRAY, _OBJECT):
            return self._container(marker == _OBJECT, depth + 1)
        if marker == _STRING:
            return self._text(self._length(self.marker()))
        if marker == _CHAR:
            return self._text(1)
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        raise Malformed(f"byte {self.at - 1:,} does not start a value")

    def _length(self, marker: int, item_size: int = 1) -> int:
        """A declared length, which is believed only if the rest of the file can hold it."""
        if marker not in _LENGTHS:
            raise Malformed(f"byte {self.at - 1:,} does not start a length")
        length: int = self.value(marker, 0)
        if not 0 <= length * item_size <= len(self.content) - self.at:
            raise Malformed(f"it declares {length:,} values at byte {self.at:,}, and ends before them")
        return length

    def _text(self, length: int) -> str:
        self.at += length
        return self.content[self.at - length : self.at].decode(errors="replace")

    def _next_is(self, marker: int) -> bool:
        found = self.content[self.at] == marker
        self.at += found
        return found

    def _usual_field(self) -> tuple[str, Array] | None:
        """A key and a typed array in one step, when spelled as in nearly all of XGBoost's fields."""
        found = _USUAL_FIELD.match(self.content, self.at)
        if not found or found[1][0] != len(found[2]):
            return None
        number, count = _NUMBERS[found[3][0]], int.from_bytes(found[4])
        if count * number.size > len(self.content) - found.end():
            return None
        self.at, self.values = found.end() + count * number.size, self.values + 1
        return found[2].decode(), np.frombuffer(self.content, number.format, count, found.end())

    def _container(self, keyed: bool, depth: int) -> Any:
        if depth > _DEEPEST:
            raise Malformed("it nests far deeper than any model")
        kind = self.marker() if self._next_is(_TYPE) else None
        number = _NUMBERS.get(kind or 0)
        count = self._length(self.marker(), number.size if number else 1) if self._next_is(_COUNT) else None
        if kind is not None and count is None:
            raise Malformed(f"a typed list has no length, at byte {self.at:,}")
        if number and count is not None and not keyed:
            self.at += count * number.size
            return np.frombuffer(self.content, number.format, count, self.at - count * number.size)

        # Items under one shared type have no markers of their own, so they are counted here.
        self.values += (count or 0) * (kind is not None)
        limits.UBJSON_VALUES.check(max(self.values, count or 0))
        end = _OBJECT_END if keyed else _ARRAY_END
        keys: list[str] = []
        items: list[Any] = []
        while not self._next_is(end) if count is None else len(items) < count:
            if keyed and (field := self._usual_field()):
                keys.append(field[0])
                items.append(field[1])
                continue
            if keyed:
                keys.append(self._text(self._length(self.marker())))
            items.append(self.value(self.marker() if kind is None else kind, depth))
        return dict(zip(keys, items, strict=True)) if keyed else items
