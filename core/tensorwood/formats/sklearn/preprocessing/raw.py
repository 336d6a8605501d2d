"""`RawColumns`: what a pipeline's steps reveal about the table that it starts from.

No single step knows whether a column is text, or all of its categories, so a pipeline is walked twice. The
first walk only gathers the columns' uses. The second has settled columns, and makes the steps that count.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats.compose import Composer
from tensorwood.formats.sklearn.preprocessing.matrix import (
    DOUBLE,
    NAN,
    SINGLE,
    Cell,
    Computed,
    Matrix,
    Raw,
    Unsupported,
    Value,
    common_type,
)
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.columns import unseen_text
from tensorwood.model.decimals import as_written
from tensorwood.model.features import Category, Feature, Unseen
from tensorwood.model.phrases import listed, quoted
from tensorwood.model.steps import Step

T = TypeVar("T")


@dataclass(eq=False)
class _Uses:
    name: str | None
    is_read: bool = False
    adopters: dict[Feature, None] = field(default_factory=dict)
    """What estimators that were trained on pandas' categories know of it."""
    as_number: bool = False
    named: dict[Cell, None] = field(default_factory=dict)
    """The cells that some step looks for, in order."""
    fills: set[Cell] = field(default_factory=set)
    refusals: list[Step] = field(default_factory=list)
    """Each is true of the cells that a step fails on."""

    @property
    def gap(self) -> Cell:
        """What an empty cell was in training. To an encoder, None and NaN are two categories."""
        return None if None in self.named and NAN not in self.named else NAN


class RawColumns:
    def __init__(self, names: Sequence[str | None], first_walk: "RawColumns | None" = None) -> None:
        self.names = tuple(names)
        self._uses = [_Uses(name) for name in names]
        self.is_settled = first_walk is not None
        found = first_walk._uses if first_walk else self._uses
        # A ColumnTransformer does not ask for the named columns that it drops.
        self.kept = [at for at, uses in enumerate(found) if uses.is_read or not (first_walk and uses.name)]
        self.composer = Composer([_settled(found[at], at) for at in self.kept])
        self._place = {at: place for place, at in enumerate(self.kept)}
        self._gaps = [uses.gap for uses in found]
        self.is_transformed = False
        self.noise: set[int] = set()
        """The derived columns that hold nothing but rounding errors."""

    @property
    def matrix(self) -> Matrix:
        return [Raw(at) for at in range(len(self.names))]

    @property
    def details(self) -> dict[str, Any]:
        """The fields of `Model` that the walk decides."""
        none_gaps = tuple(place for place, at in enumerate(self.kept) if self._gaps[at] is None)
        return {"reads_decimals": self.is_transformed, "none_gaps": none_gaps}

    @property
    def warnings(self) -> tuple[str, ...]:
        taken = {
            gap: [
                _label(uses, at)
                for at, uses in enumerate(self._uses)
                if None in uses.named and uses.gap is gap
            ]
            for gap in (None, NAN)
        }
        return tuple(
            f"The pipeline tells None from NaN in {listed(names)}. A table cannot, and its gaps count as "
            f"{'None, as in training' if gap is None else 'NaN, as pandas reads them'}."
            for gap, names in taken.items()
            if names
        )

    def read(self, matrix: Matrix) -> None:
        """A step is given these, whether or not it passes them on."""
        for value in matrix:
            if isinstance(value, Raw):
                self._uses[value.column].is_read = True

    def refuse(self, where: Step) -> None:
        """The pipeline fails on the cells of which this is true."""
        if not self.is_settled and where.column < len(self._uses):
            self._uses[where.column].refusals.append(where)

    def refuse_gaps(self, values: Sequence[Computed]) -> None:
        for value in values:
            self.refuse(value.step.equals(np.float64(NAN)))

    def number(self, value: Value) -> Computed:
        if isinstance(value, Computed):
            return value
        self._uses[value.column].as_number = True
        step = self._start(value)
        for old, new in value.fills:
            if isinstance(new, str):
                raise Unsupported(f"it needs numbers, and an imputer before it fills in {quoted(new)}")
            if not isinstance(old, str):
                step = step.replacing(*(np.float64(NAN if each is None else each) for each in (old, new)))
        return Computed(step)

    def adopt(self, value: Raw, feature: Feature) -> Step | None:
        """Leaves a column's categories to an estimator. None if anything else has a say in them."""
        self._uses[value.column].adopters[replace(feature, name=None)] = None
        start = self._start(value)
        is_own = replace(self.composer.features[start.column], name=feature.name) == feature
        return start if is_own or not self.is_settled else None

    def can_lack(self, step: Step) -> bool:
        """Whether its column may have a gap."""
        features = self.composer.features
        return step.column < len(features) and not features[step.column].required

    def origins(self, matrix: Matrix) -> frozenset[int]:
        kept = (each for each in matrix if not isinstance(each, Raw) or each.column in self._place)
        return self.composer.origins(
            self._start(each) if isinstance(each, Raw) else each.step for each in kept
        )

    def floats(self, matrix: Matrix) -> list[Computed]:
        """As a step that computes takes them: float32 if all of them are, and otherwise float64."""
        dtype = SINGLE if common_type(matrix) == SINGLE else DOUBLE
        return [
            Computed(each.step.cast(dtype) if each.step.function else each.step, dtype, each.absent)
            for each in map(self.number, matrix)
        ]

    def position(self, value: Value, wanted: Sequence[Cell], as_categories: bool = True) -> Step:
        """Where each value is among `wanted`, or their number if it is not. Gaps are looked for too."""
        places = {each: at for at, each in enumerate(wanted)}
        if isinstance(value, Computed):
            return _position_of_number(value.step, places, NAN)
        uses, gap = self._uses[value.column], self._gaps[value.column]
        replaced = [old for old, _ in value.fills]
        uses.named |= dict.fromkeys(each for each in [*wanted, *replaced] if each is not NAN)
        uses.named |= dict.fromkeys([NAN] if as_categories and NAN in places else [])
        uses.fills.update(new for _, new in value.fills)
        places |= {old: places.get(value.filled(old), len(wanted)) for old in replaced}
        start = self._start(value)
        if not self.is_settled:
            return start.then(partial(_position_of_cell, places, len(wanted)), jumps_only=True)
        if not (categories := self.composer.features[start.column].categories):
            return _position_of_number(start, places, gap, len(wanted))
        table = _position_of_cell(places, len(wanted), np.array([*categories, object(), gap], object))
        return start.then(partial(_by_code, table), jumps_only=True)

    def _start(self, value: Raw) -> Step:
        return self.composer.raw[self._place[value.column]]


def walked_twice(names: Sequence[str | None], walk: Callable[[RawColumns], T]) -> tuple[RawColumns, T]:
    walk(first := RawColumns(names))
    return (columns := RawColumns(names, first)), walk(columns)


def _position_of_cell(places: dict[Cell, int], other: int, values: Array) -> Ints:
    return np.array([places.get(NAN if each != each else each, other) for each in values.tolist()], np.intp)


def _by_code(table: Array, codes: Array) -> Array:
    """`table` ends with an unseen category and a gap."""
    count = len(table) - 2
    known = (codes >= 0) & (codes < count) & (codes == np.floor(codes))
    found: Array = table[np.where(known, codes, count + np.isnan(codes)).astype(np.intp)]
    return found


def _position_of_number(step: Step, places: dict[Cell, int], gap: Cell, other: int | None = None) -> Step:
    other = len(places) if other is None else other
    numbers = sorted(each for each in places if isinstance(each, int | float) and each is not NAN)
    table = np.array([*map(places.__getitem__, numbers), other, places.get(gap, other)], np.intp)
    keys = np.array(numbers, np.float64)
    return step.then(partial(_by_key, keys, table), breaks=keys, jumps_only=True)


def _by_key(keys: Array, table: Array, values: Array) -> Array:
    at = np.searchsorted(keys, values)
    known = np.append(keys, NAN)[at] == values
    found: Array = table[np.where(known, at, len(keys) + np.isnan(values))]
    return found


def _label(uses: _Uses, at: int) -> str:
    return quoted(uses.name) if uses.name else f"x[{at}]"


def _settled(uses: _Uses, at: int) -> Feature:
    """Categories that are numbers stay numbers, unless a float32 could not carry them."""
    if len(uses.adopters) == 1 and not (uses.named or uses.as_number or uses.refusals):
        return replace(*uses.adopters, name=uses.name)
    own = dict.fromkeys(each for adopter in uses.adopters for each in adopter.categories or ())
    named = [each for each in uses.named | own if each is not None and each is not NAN]
    numbers = np.array(
        [each for each in named if not isinstance(each, str) and each not in uses.fills], float
    )
    coded = any(isinstance(each, str) for each in named) or (
        not uses.as_number and bool((as_written(numbers) != numbers).any())
    )
    if (coded and uses.as_number) or any(each.doubt or each.cut or each.dates for each in uses.adopters):
        raise ModelError(
            f"The pipeline reads the column {_label(uses, at)} both as categories and in another way. "
            "Give it two columns, and train it again."
        )
    gap = uses.gap if coded else NAN
    other = unseen_text(named) if coded else _other_number(named)
    tried = np.array([*named, other, gap], object if coded else float)
    refused = _refused(uses, tried).tolist()
    refused[-1] &= coded or uses.gap is not None
    for adopter in uses.adopters:
        if adopter.unseen is Unseen.REFUSED:
            refused[:-1] = [
                fails or each not in (adopter.categories or ())
                for each, fails in zip(tried, refused[:-1], strict=False)
            ]
    accepted = [each for each, fails in zip(named, refused, strict=False) if not fails]
    feature = Feature(uses.name, required=refused[-1])
    if coded:
        unseen = Unseen.REFUSED if refused[-2] else Unseen.OTHER
        return replace(feature, categories=tuple(map(_plain, accepted)), unseen=unseen)
    return replace(feature, numbers=tuple(sorted(map(float, accepted)))) if refused[-2] else feature


def _other_number(named: Sequence[Category]) -> float:
    """Positive, as Box-Cox wants it."""
    return float(np.nextafter(max([1.0, *map(float, named)]), np.inf))


def _refused(uses: _Uses, tried: Array) -> Array:
    refused: Array = np.any([np.zeros(len(tried), bool), *(step(tried) for step in uses.refusals)], axis=0)
    return refused


def _plain(category: Category) -> Category:
    """An id that a gap in its column had made a float."""
    return int(category) if isinstance(category, float) and category.is_integer() else category
