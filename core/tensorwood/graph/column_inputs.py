"""A converted file with one input for each raw column: how a cell is spelled there, and how it is fed.

Inside Tensorwood such a file is a model like any other conversion, with one matrix of codes. `ColumnFeeder`
spells those out again, so that it is always the file's own coding that runs.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnx

from tensorwood.base.errors import DataError, ModelError
from tensorwood.graph import metadata
from tensorwood.model.arrays import Array
from tensorwood.model.columns import LARGEST_WHOLE, TEXT, Feeds, Input, unseen_text
from tensorwood.model.decimals import as_written
from tensorwood.model.features import Category, Feature, Unseen

GAPS = ("", "nan", "None", "<NA>")
"""ONNX text has no missing value. The last three are what onnxruntime makes of Python's and pandas'."""
REFUSED = -1.0
"""In the place of a code, for a cell at which the graph stops."""


@dataclass(frozen=True, eq=False)
class ColumnInput:
    name: str
    dtype: str
    """TEXT, float32 or float64."""
    feature: Feature

    @classmethod
    def of(cls, name: str, feature: Feature, number_type: str) -> "ColumnInput":
        return cls(name, _category_type(feature) if feature.is_categorical else number_type, feature)

    @property
    def input(self) -> Input:
        return Input(self.name, self.dtype, (None, 1), (self.feature,))

    @property
    def other_code(self) -> float:
        """Of a cell that is neither a category nor a gap."""
        fates = {Unseen.REFUSED: REFUSED, Unseen.MISSING: math.nan, Unseen.OTHER: len(self._categories)}
        return fates[self.feature.unseen]

    @property
    def gap_code(self) -> float:
        return REFUSED if self.feature.required else math.nan

    @cached_property
    def gap(self) -> str | float:
        """How a missing value is given."""
        if self.dtype != TEXT:
            return math.nan
        return next(text for text in (*GAPS, self._last_gap) if text not in self._spellings)

    @cached_property
    def stranger(self) -> str | float:
        """A cell that is neither a category nor a gap."""
        if self.dtype == TEXT:
            return unseen_text([*self.codes])
        known = set(self.codes)
        return next(float(number) for number in range(len(known) + 1) if number not in known)

    @cached_property
    def codes(self) -> dict[str | float, float]:
        """By cell. Any other has `other_code`, but for NaN."""
        if self.dtype != TEXT:
            return {float(each): code for code, each in enumerate(self._categories)}
        return dict.fromkeys((*GAPS, self.gap), self.gap_code) | self._spellings

    def cells(self, numbers: Array) -> Array:
        """[rows] what this input is given for a column of the matrix."""
        if not self.feature.is_categorical:
            # A float32 stands for its decimal, which is what the graph has listed.
            return as_written(numbers) if self.feature.numbers and numbers.dtype == np.float32 else numbers
        count = len(self._categories)
        known = (numbers >= 0) & (numbers < count) & (numbers == np.floor(numbers))
        found: Array = self._by_code[np.where(known, numbers, count + np.isnan(numbers)).astype(np.intp)]
        return found

    def few_cells(self, codes: list[float]) -> Array:
        """[rows, 1] as `cells` gives for categories, in a tenth of its time for one row."""
        places, other = self._places, len(self._categories)
        return self._by_code.take([[places.get(code, other + (code != code))] for code in codes])

    @cached_property
    def _places(self) -> dict[float, int]:
        return {code: code for code in range(len(self._categories))}

    @property
    def _categories(self) -> tuple[Category, ...]:
        return self.feature.categories or ()

    @property
    def _last_gap(self) -> str:
        return unseen_text([*self._spellings]).replace("unseen", "missing")

    @cached_property
    def _by_code(self) -> Array:
        names = map(str if self.dtype == TEXT else float, self._categories)
        return np.array([*names, self.stranger, self.gap], object if self.dtype == TEXT else self.dtype)

    @cached_property
    def _spellings(self) -> dict[str | float, float]:
        """A runtime's bindings print whatever is not text, and 3 may come as 3.0, or 1 as True."""
        names: dict[str | float, float] = {str(each): code for code, each in enumerate(self._categories)}
        printed: dict[str | float, float] = {}
        for code, each in enumerate(self._categories):
            if _is_exact_number(each):
                printed[str(float(each))] = code
                printed |= {str(int(each)): code} if float(each).is_integer() else {}
        if self.feature.hashes is not None and all(map(_is_digits, self._categories)):
            # CatBoost refuses reals, and hashes True and False as 1 and 0.
            printed = {f"{each}.0": REFUSED for each in self._categories}
        if self.feature.hashes is not None and names.keys() <= {"0", "1"}:
            printed |= {str(text == "1"): code for text, code in names.items()}
        return printed | dict(self.feature.aliases) | names


class ColumnFeeder:
    """From [rows, raw columns], with categories as codes, to the feeds of such a file."""

    def __init__(self, record: metadata.Metadata) -> None:
        features = record.features or (Feature(),) * len(record.column_inputs)
        if len(features) != len(record.column_inputs) or record.input_type not in ("float32", "float64"):
            raise ModelError("The file's Tensorwood metadata is damaged. Convert the source again.")
        self.number_type = record.input_type
        self.columns = tuple(
            ColumnInput.of(name, feature, record.input_type)
            for name, feature in zip(record.column_inputs, features, strict=True)
        )
        self._names = record.column_inputs
        self._coded = [(at, each) for at, each in enumerate(self.columns) if each.feature.is_categorical]

    @classmethod
    def of(cls, graph: onnx.ModelProto, record: metadata.Metadata | None = None) -> "ColumnFeeder | None":
        """None for any other file. `record` is its metadata, where that has been read already."""
        record = record or metadata.read(graph)
        if record is None or not record.column_inputs:
            return None
        constants = {tensor.name for tensor in graph.graph.initializer}
        if {value.name for value in graph.graph.input} - constants != set(record.column_inputs):
            raise ModelError(
                "The file's inputs are no longer those that its Tensorwood metadata lists. "
                "Convert the source again."
            )
        return cls(record)

    def __call__(self, rows: Array) -> Feeds:
        if rows.shape[1:] != (len(self.columns),):
            raise DataError(f"The model reads {len(self.columns):,} values in each row.")
        return {
            column.name: column.cells(numbers)[:, None]
            for column, numbers in zip(self.columns, rows.T, strict=True)
        }

    def few(self, rows: Array) -> Feeds:
        """The same for a few rows of float64, with each input already of its declared type."""
        with np.errstate(over="ignore"):
            numbers = np.ascontiguousarray(rows.T, self.number_type)
        feeds = dict(zip(self._names, numbers[:, :, None], strict=True))
        for at, column in self._coded:
            feeds[column.name] = column.few_cells(rows[:, at].tolist())
        return feeds


def _category_type(feature: Feature) -> str:
    if feature.hashes is not None or not all(map(_is_exact_number, feature.categories or ())):
        return TEXT
    numbers = np.array(feature.categories, np.float64)
    with np.errstate(over="ignore"):
        were_singles = (numbers.astype(np.float32) == numbers).all() and (numbers % 1).any()
    # The libraries store the float32 category 0.1 as 0.10000000149011612, which no table holds.
    return "float32" if were_singles and (as_written(numbers) != numbers).any() else "float64"


def _is_exact_number(category: Category) -> bool:
    """Whether a float64 tells it from its neighbours."""
    return not isinstance(category, str) and abs(category) <= LARGEST_WHOLE


def _is_digits(category: Category) -> bool:
    return str(category).removeprefix("-").isdecimal()
