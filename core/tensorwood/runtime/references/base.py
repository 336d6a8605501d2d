"""What the adapters share: blocks of rows, rows that a library rejects, and the converted graph's outputs."""

import abc
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Bools, Ints
from tensorwood.model.features import Feature
from tensorwood.model.forest import NONE
from tensorwood.model.head import Decision, Head
from tensorwood.model.model import FEATURES, LABEL, PREDICTION, PROBABILITIES, Feeds, Model
from tensorwood.runtime.timing import Timing, measure, memory_gauge

_BLOCK_VALUES = 1 << 22


class LibraryUnavailable(TensorwoodError):
    """The library that wrote a model is absent, is older than the file, or failed on it."""


@dataclass(frozen=True)
class Source:
    """What an adapter needs of a `Model`. Our own reading of the trees stays out of the reference."""

    content: bytes
    trusted: bool
    version: str
    facts: dict[str, str]
    rounds: int | None
    features: tuple[Feature, ...]
    head: Head
    n_outputs: int
    n_trees: int
    vector_leaves: bool
    extreme_thresholds: bool
    """Some threshold tells infinity from the largest float32."""

    @classmethod
    def of(cls, model: Model) -> "Source":
        ensemble = model.ensembles[0]
        forest = ensemble.forest
        return cls(
            model.content,
            model.trusted,
            model.library_version,
            model.facts,
            model.rounds,
            ensemble.features,
            forest.head,
            forest.n_outputs,
            forest.n_trees,
            forest.width > 1,
            bool((np.abs(forest.threshold) >= np.finfo(np.float32).max).any()),
        )


class Adapter(abc.ABC):
    """A model loaded in its own library."""

    module: ClassVar[str]
    title: ClassVar[str]
    needless: ClassVar[tuple[str, ...]] = ()
    """What the library imports if it can, at a second's cost, and does not need for arrays."""

    def __init__(self, source: Source, threads: int | None) -> None:
        self.source, self.threads = source, threads
        sys.modules.update(dict.fromkeys(self.needless))  # type: ignore[arg-type]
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
    def answer(self, rows: Array) -> tuple[Array, Array | None]:
        """Scores and, for a classifier, labels, for `prepared` rows."""

    @abc.abstractmethod
    def reached(self, rows: Array) -> Array | None:
        """[rows, trees] the library's own leaf numbers."""

    def prepared(self, rows: Array) -> Array:
        """Rows as the library takes them."""
        return rows

    def acceptable(self, rows: Array) -> Bools:
        return np.ones(len(rows), bool)

    def name(self) -> str:
        return f"{self.title} {self.version}"

    def accepts(self, feeds: Feeds) -> Bools:
        return self.acceptable(self._rows(feeds))

    def predict(self, feeds: Feeds, progress: Progress) -> dict[str, Array]:
        rows, head, outputs = self._rows(feeds), self.source.head, self.source.n_outputs
        scores = np.full((len(rows), head.width(outputs)), np.nan)
        labels = None
        known = np.array(head.labels.classes if head.labels else (), object)
        if head.labels:
            shape = (len(rows), outputs) if head.labels.decision is Decision.EACH else (len(rows),)
            labels = head.labels.table[np.zeros(shape, int)]
        for block in self._blocks(rows, progress):
            block_scores, block_labels = self.answer(self.prepared(rows[block]))
            scores[block] = block_scores.reshape(len(block), scores.shape[1])
            if labels is not None and block_labels is not None:
                if not np.isin(np.unique(block_labels).astype(object), known).all():
                    labels = labels.astype(object)  # A class that our reader missed must not be cast away.
                labels[block] = block_labels.reshape(len(block), *labels.shape[1:])
        return {PREDICTION: scores} if labels is None else {LABEL: labels, PROBABILITIES: scores}

    def leaves(self, feeds: Feeds, progress: Progress) -> Ints | None:
        rows = self._rows(feeds)
        leaves = np.full((len(rows), self.source.n_trees), NONE, np.int32)
        for block in self._blocks(rows, progress):
            found = self.reached(self.prepared(rows[block]))
            if found is None or found.size != len(block) * self.source.n_trees:
                return None
            leaves[block] = found.reshape(len(block), -1)
        return leaves

    def time(self, feeds: Feeds, seconds: float, least: int, progress: Progress) -> Timing:
        rows = self.prepared(self._rows(feeds))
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

    def _blocks(self, rows: Array, progress: Progress) -> Iterator[Ints]:
        accepted = np.flatnonzero(self.acceptable(rows))
        step = max(256, _BLOCK_VALUES // max(self.source.n_trees, rows.shape[1]))
        for start in range(0, len(accepted), step):
            progress(start / len(accepted), "Scoring rows")
            yield accepted[start : start + step]


def release(version: str) -> tuple[int, ...]:
    """Major and minor, as far as the text gives them. A patch release does not change a format."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def none_in_row(marks: Bools) -> Bools:
    return ~np.asarray(marks.any(axis=1))


def both_classes(second: Array) -> Array:
    return np.stack([1 - second.ravel(), second.ravel()], axis=1)
