"""The input specification: what whoever serves the converted file must feed it."""

from collections.abc import Iterable
from dataclasses import dataclass

from tensorwood.model.features import Unseen
from tensorwood.model.model import Input

_UNSEEN = {Unseen.REFUSED: "not allowed", Unseen.MISSING: "given as missing", Unseen.OTHER: "allowed"}


@dataclass(frozen=True)
class InputColumn:
    input: str
    position: int
    """Within a row of that input, from 0."""
    name: str
    """Empty where no file gives one."""
    dtype: str
    categories: tuple[str, ...]
    """An input of text takes these as they are; one of numbers takes each one's position, its code."""
    unseen: str
    """What holds for any other category, in words."""

    @property
    def values(self) -> str:
        """What the column may hold, in words."""
        if not self.categories:
            return {"str": "text", "bool": "true or false"}.get(self.dtype) or (
                "a whole number" if "int" in self.dtype else "a number, or NaN for missing"
            )
        coded = (f"{code} = {name}" for code, name in enumerate(self.categories))
        return f"{'; '.join(self.categories if self.dtype == 'str' else coded)}. Others are {self.unseen}."


def specification(inputs: Iterable[Input]) -> tuple[InputColumn, ...]:
    return tuple(
        InputColumn(
            given.name,
            position,
            feature.name or "",
            given.dtype,
            tuple(map(str, feature.categories or ())),
            _UNSEEN[feature.unseen] if feature.categories else "",
        )
        for given in inputs
        for position, feature in enumerate(given.features)
    )
