"""What the adapters share: blocks of rows, rows that a library rejects, and the converted graph's outputs."""

import abc
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Bools, Ints
from tensorwood.model.features import Feature
from tensorwood.model.forest import NONE
from tensorwood.model.head import Decision, Head
from tensorwood.model.model import FEATURES, LABEL, PREDICTION, PROBABILITIES, Feeds, Model
from tensorwood.runtime.reasons import reason
from tensorwood.runtime.references.tables import Cells, cells_of, fits_a_frame, frame
from tensorwood.runtime.timing import Timing, measure, memory_gauge

_BLOCK_VALUES = 1 << 22
STORED = "stored"
"""Beside the features, if the library is to get a sparse matrix: [rows, features] the cells that it holds."""

Table = Any
"""A `prepared` array, or a pandas frame."""
T = TypeVar("T")


class LibraryUnavailable(TensorwoodError):
    """The library that wrote a model is absent, is older than the file, or failed on it."""


@dataclass(frozen=True)
class Source:
    """What an adapter needs of a `Model`. Our own reading of the trees stays out of the reference."""

    content: bytes
    trusted: bool
    version: str
    rounds: int | None
    features: tuple[Feature, ...]
    head: Head
    n_outputs: int
    n_trees: int
    vector_leaves: bool
    extreme_thresholds: bool
    """Some threshold tells infinity from the largest float32."""
    has_labels: bool
    none_gaps: tuple[int, ...]
    trees_only: bool
    missing: float | None
    offsets: int
    """How many columns follow `features` in a row."""

    @classmethod
    def of(cls, model: Model) -> "Source":
        forest = model.ensembles[0].forest
        return cls(
            model.content,
            model.trusted,
            model.library_version,
            model.rounds,
            tuple(each for each in model.inputs[0].features if not each.offset),
            forest.head,
            forest.n_outputs,
            forest.n_trees,
            forest.width > 1,
            bool((np.abs(forest.threshold) >= np.finfo(np.float32).max).any()),
            bool(model.combining.classes if model.host else forest.head.labels),
            model.none_gaps,
            model.trees_only,
            model.missing,
            len(model.offset),
        )


@dataclass(frozen=True)
class NameCheck:
    """How far the library has checked our reading of the names of columns and categories."""

    unchecked: str = ""
    """Why it was given positions and codes instead, as a clause; empty if it was given the names."""
    borrowed: str = ""
    """What it took from our reading all the same, in a sentence."""
    denial: str = ""
    """Its own words, if it does not know a category that we read from the file."""


class Adapter(abc.ABC):
    """A model loaded in its own library."""

    module: ClassVar[str]
    title: ClassVar[str]
    needless: ClassVar[tuple[str, ...]] = ()
    """What the library imports if it can, at a second's cost, and does not need."""

    def __init__(self, source: Source, threads: int | None) -> None:
        self.source, self.threads = source, threads
        self._named = any(feature.name or feature.is_categorical for feature in source.features)
        self._unchecked, self._denial = self.obstacle() if self._named else "", ""
        self._framed = False
        self.offset: Array | None = None
        """[rows, outputs] for the rows that it is being asked about."""
        needless = [name for name in self.needless if name != "pandas" or not self._takes_frames]
        sys.modules.update(dict.fromkeys(needless))  # type: ignore[arg-type]
        self.memory = memory_gauge(self.module)
        self.version: str = sys.modules[self.module].__version__
        if release(source.version) > release(self.version):
            raise LibraryUnavailable(
                f"The file was written by {self.title} {source.version}, and the installed {self.version} "
                "is older, so it may misread it."
            )
        self.load()

    @abc.abstractmethod
    def load(self) -> None: ...

    @abc.abstractmethod
    def native(self, rows: Array) -> Array:
        """The call that the library's users make, on `prepared` rows. This is what gets timed."""

    @abc.abstractmethod
    def answer(self, rows: Table) -> tuple[Array, Array | None]:
        """Scores and, for a classifier, labels."""

    @abc.abstractmethod
    def reached(self, rows: Table) -> Array | None:
        """[rows, trees] the library's own leaf numbers."""

    def prepared(self, rows: Array) -> Array:
        """Rows as the library takes them."""
        return rows

    def acceptable(self, rows: Array) -> Bools:
        return np.ones(len(rows), bool)

    def for_leaves(self, rows: Array) -> Array:
        """Rows that `reached` accepts, and that go the same way."""
        return rows

    def column_names(self) -> list[str | int]:
        return [feature.name or at for at, feature in enumerate(self.source.features)]

    def obstacle(self) -> str:
        """Why the library cannot be given a frame, if it cannot."""
        return "" if importlib.util.find_spec("pandas") else "pandas is not installed"

    def takes_columns(self, categorical: int) -> bool:
        """Whether it takes a frame with that many columns of categories."""
        return True

    def borrowed(self) -> str:
        return ""

    def denies_a_category(self, error: Exception) -> bool:
        return False

    def name_check(self) -> NameCheck:
        if self._takes_frames and not self._framed:
            return NameCheck("the file leaves open which columns its lists of categories belong to")
        return NameCheck(self._unchecked, self.borrowed() if self._takes_frames else "", self._denial)

    def name(self) -> str:
        return f"{self.title} {self.version}"

    def accepts(self, feeds: Feeds) -> Bools:
        return self.acceptable(self._rows(feeds))

    def predict(self, feeds: Feeds, cells: Cells | None, progress: Progress) -> dict[str, Array]:
        rows, head, outputs = self._rows(feeds), self.source.head, self.source.n_outputs
        scores = np.full((len(rows), head.width(outputs)), np.nan)
        labels = None
        known = np.array(head.labels.classes if head.labels else (), object)
        if head.labels:
            shape = (len(rows), outputs) if head.labels.decision is Decision.EACH else (len(rows),)
            labels = head.labels.table[np.zeros(shape, int)]
        for block, (block_scores, block_labels) in self._ask(self.answer, feeds, cells, progress):
            scores[block] = block_scores.reshape(len(block), scores.shape[1])
            if labels is not None and block_labels is not None:
                if not np.isin(np.unique(block_labels).astype(object), known).all():
                    labels = labels.astype(object)  # A class that our reader missed must not be cast away.
                labels[block] = block_labels.reshape(len(block), *labels.shape[1:])
        return {PREDICTION: scores} if labels is None else {LABEL: labels, PROBABILITIES: scores}

    def leaves(self, feeds: Feeds, cells: Cells | None, progress: Progress) -> Ints | None:
        rows = self._rows(feeds)
        leaves = np.full((len(rows), self.source.n_trees), NONE, np.int32)
        for block, found in self._ask(self.reached, feeds, cells, progress, self.for_leaves):
            if found is None or found.size != len(block) * self.source.n_trees:
                return None
            leaves[block] = found.reshape(len(block), -1)
        return leaves

    def time(self, feeds: Feeds, seconds: float, least: int, progress: Progress) -> Timing:
        rows, self.offset = self.prepared(self._rows(feeds)), self._offset(feeds, slice(None))
        return measure(lambda: self.native(rows), len(rows), seconds, least, progress)

    def named(self, indices: Array) -> Array:
        """Labels from class indices, for a library that predicts only those."""
        assert self.source.head.labels is not None
        labels: Array = self.source.head.labels.table[indices.astype(np.intp)]
        return labels

    def _rows(self, feeds: Feeds) -> Array:
        rows, width = feeds[FEATURES], len(self.source.features)
        if rows.ndim != 2 or rows.shape[1] < width:
            raise DataError(f"The model needs rows of {width} values, and got the shape {rows.shape}.")
        return np.ascontiguousarray(rows[:, :width], np.float32 if rows.dtype == np.float32 else np.float64)

    def _offset(self, feeds: Feeds, rows: Ints | slice) -> Array | None:
        first, count = len(self.source.features), self.source.offsets
        return feeds[FEATURES][rows, first : first + count].astype(np.float64) if count else None

    @property
    def _takes_frames(self) -> bool:
        return self._named and not self._unchecked

    def _ask(
        self,
        question: Callable[[Table], T],
        feeds: Feeds,
        cells: Cells | None,
        progress: Progress,
        adjusted: Callable[[Array], Array] = np.asarray,
    ) -> Iterator[tuple[Ints, T]]:
        """Blocks of the acceptable rows, each with its answer. Those that a frame can hold go as one."""
        features, rows, stored = self.source.features, self._rows(feeds), feeds.get(STORED)
        accepted = self.acceptable(rows)
        cells = cells_of(features, rows) if cells is None else cells
        takes_frames = self._takes_frames and stored is None and self.takes_columns(len(cells))
        framed = fits_a_frame(rows, cells) & takes_frames
        step, done = max(256, _BLOCK_VALUES // max(self.source.n_trees, rows.shape[1])), 0
        for group in (np.flatnonzero(accepted & framed), np.flatnonzero(accepted & ~framed)):
            for block in (group[start : start + step] for start in range(0, len(group), step)):
                progress(done / len(rows), "Scoring rows")
                done, numbers = done + len(block), adjusted(rows[block])
                self.offset = self._offset(feeds, block)
                if framed[block[0]] and self._takes_frames:
                    own = {at: values[block] for at, values in cells.items()}
                    try:
                        answer = question(frame(features, self.column_names(), numbers, own))
                    except Exception as error:  # The libraries' errors share no other base.
                        self._unchecked = f"it refused a table with the names ({reason(error)})"
                        self._denial = reason(error) if self.denies_a_category(error) else ""
                    else:
                        self._framed = True
                        yield block, answer
                        continue
                given = self.prepared(numbers)
                yield block, question(given if stored is None else _sparse(given, stored[block]))


def _sparse(values: Array, stored: Bools) -> Table:
    from scipy.sparse import csr_matrix

    return csr_matrix((values[stored], np.nonzero(stored)), values.shape)


def release(version: str) -> tuple[int, ...]:
    """Major and minor, as far as the text gives them. A patch release does not change a format."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def none_in_row(marks: Bools) -> Bools:
    return ~np.asarray(marks.any(axis=1))


def both_classes(second: Array) -> Array:
    return np.stack([1 - second.ravel(), second.ravel()], axis=1)
