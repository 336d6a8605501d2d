"""The input specification: what whoever serves the converted file must feed it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tensorwood.graph.column_inputs import ColumnInput
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.model import Input
from tensorwood.model.phrases import number

_UNSEEN = {Unseen.REFUSED: "not allowed", Unseen.MISSING: "given as missing", Unseen.OTHER: "allowed"}
_UNSEEN_CELL = _UNSEEN | {Unseen.MISSING: "taken as missing"}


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
    remark: str = ""
    """What it may hold, where an offset or a missing number makes that other than usual."""

    @property
    def values(self) -> str:
        """What the column may hold, in words."""
        return self.remark or self._usual

    @property
    def _usual(self) -> str:
        if not self.categories:
            return {"str": "text", "bool": "true or false"}.get(self.dtype) or (
                "a whole number" if "int" in self.dtype else "a number, or NaN for missing"
            )
        coded = (f"{code} = {name}" for code, name in enumerate(self.categories))
        return f"{'; '.join(self.categories if self.dtype == 'str' else coded)}. Others are {self.unseen}."


def _remark(feature: Feature, missing: float | None) -> str:
    if feature.offset:
        return "the offset, a number that is added to the margin; it must not be missing"
    if missing is None or feature.categories:
        return ""
    return f"a number, or NaN or {number(missing, exact=True)} for missing"


def _cell_remark(column: ColumnInput) -> str:
    feature = column.feature
    if not feature.is_categorical:
        return ""
    names = "; ".join(map(str, feature.categories or ())) or "Any text"
    gap = f"the text {column.gap!r}" if column.dtype == "str" else "NaN"
    return f"{names}. Others are {_UNSEEN_CELL[feature.unseen]}. " + (
        "It must not be missing." if feature.required else f"A missing value is {gap}."
    )


def column_specification(columns: Iterable[ColumnInput], missing: float | None) -> tuple[InputColumn, ...]:
    """For a file that takes each column by itself, and so no codes."""
    return tuple(
        replace(usual, remark=_cell_remark(column) or usual.remark)
        for column in columns
        for usual in specification([column.input], missing)
    )


def specification(inputs: Iterable[Input], missing: float | None = None) -> tuple[InputColumn, ...]:
    return tuple(
        InputColumn(
            given.name,
            position,
            feature.name or "",
            given.dtype,
            tuple(map(str, feature.categories or ())),
            _UNSEEN[feature.unseen] if feature.categories else "",
            _remark(feature, missing),
        )
        for given in inputs
        for position, feature in enumerate(given.features)
    )
