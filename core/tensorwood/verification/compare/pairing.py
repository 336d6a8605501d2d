"""Pairing the reference's outputs with the converted graph's, and laying both out as two tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorwood.model.arrays import Array, Floats
from tensorwood.model.columns import Feeds, row_count
from tensorwood.model.model import LABEL, LEAF_IDS, Model
from tensorwood.runtime.predict import as_columns
from tensorwood.verification.compare.causes import Mismatch

Outputs = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Results:
    scores: Floats  # [rows, columns] float64: every real output, side by side
    labels: Array  # [rows, columns]: every other output; there may be no column

    def __getitem__(self, rows: Array) -> "Results":
        return Results(self.scores[rows], self.labels[rows])


@dataclass(frozen=True)
class Pair:
    reference: str
    converted: str
    width: int
    second_only: bool = False
    """One side gives both classes' probabilities, and the other only the second's."""


class Pairing:
    """Made from one small run of both sides. With `exact`, names, shapes and kinds must be the same.

    `model`, if the reference's outputs are its own, gives their columns the names of its classes.
    """

    def __init__(
        self,
        feeds: Feeds,
        reference: Outputs,
        converted: Outputs,
        *,
        exact: bool,
        classes: dict[Any, Any] | None = None,
        model: Model | None = None,
    ) -> None:
        self.problems: list[str] = []
        self.skipped: list[str] = []
        self.scores: list[Pair] = []
        self._labels: list[Pair] = []
        self._classes = classes
        self.narrow = any(values.dtype == np.float32 for values in converted.values())
        """Some of the converted graph's outputs are float32."""
        count = row_count(feeds)
        spare = [name for name in converted if name not in reference and not name.startswith(LEAF_IDS)]
        for name, values in reference.items():
            is_label = _is_label(name, values)
            alike = [other for other in spare if _is_label(other, converted[other]) == is_label]
            other = name if name in converted else None if exact or not alike else alike[0]
            if other is None:
                missing = f"The converted graph has no output for “{name}”"
                if is_label and not exact:
                    self.skipped.append(f"{missing}, so those labels were not compared.")
                else:
                    self.problems.append(f"{missing}.")
                continue
            spare = [each for each in spare if each != other]
            widths = _by_row(values, count).shape[1], _by_row(converted[other], count).shape[1]
            if not is_label and converted[other].dtype.kind not in "fiub":
                self.problems.append(f"The converted graph's output “{other}” does not hold numbers.")
            elif _same_shape(values, converted[other]) or (not exact and widths[0] == widths[1]):
                (self._labels if is_label else self.scores).append(Pair(name, other, widths[0]))
            elif not exact and not is_label and sorted(widths) == [1, 2]:
                self.scores.append(Pair(name, other, 1, second_only=True))
                self.skipped.append(
                    "One side gives a single score, which was compared with the other's second."
                )
            else:
                self.problems.append(
                    f"For {count} rows, the output “{other}” has the shape {list(converted[other].shape)}, "
                    f"and the model's has {list(values.shape)}."
                )
        if not any(pair.width for pair in self.scores + self._labels):
            raise Mismatch(" ".join(self.problems or self.skipped) or "The model has no output to compare.")

        self.names = [
            pair.reference if pair.width == 1 else f"{pair.reference}[{column}]"
            for pair in self.scores
            for column in range(pair.width)
        ]
        if model:
            shaped = {pair.reference: np.zeros((1, pair.width)) for pair in self.scores}
            self.names = (
                known if len(known := list(as_columns(model, shaped, 1))) == len(self.names) else self.names
            )
        self.columns = np.split(np.arange(len(self.names)), np.cumsum([pair.width for pair in self.scores]))[
            :-1
        ]
        """For each of `scores`, its columns of `Results.scores`."""
        # Some exporters hand their inputs back as outputs.
        computed = [
            columns
            for pair, columns in zip(self.scores, self.columns, strict=True)
            if not any(_is_copy(reference[pair.reference], given) for given in feeds.values())
        ]
        self.main = (computed or self.columns or [np.zeros(0, int)])[-1]
        """The columns that users mean by the score."""
        self.mirror = self.main[:0]
        """Of two classes, the first one's column, which only repeats the second's."""
        if self._labels and len(self.main) == 2 and self._labels[0].width == 1:
            self.mirror, self.main = self.main[:1], self.main[1:]

    @property
    def has_labels(self) -> bool:
        return bool(self._labels)

    def reference(self, outputs: Outputs, count: int) -> Results:
        return self._results({pair: outputs[pair.reference] for pair in self.scores + self._labels}, count)

    def converted(self, outputs: Outputs, count: int) -> Results:
        results = self._results({pair: outputs[pair.converted] for pair in self.scores + self._labels}, count)
        if self._classes is None:
            return results
        classes = self._classes
        return Results(
            results.scores, np.frompyfunc(lambda label: classes.get(label, label), 1, 1)(results.labels)
        )

    def _results(self, outputs: dict[Pair, Array], count: int) -> Results:
        tables = {}
        for pair, values in outputs.items():
            tables[pair] = _by_row(values, count)[:, -1 if pair.second_only else 0 :]
            if tables[pair].shape[1] != pair.width:
                raise Mismatch(f"The shape of the output “{pair.converted}” does not follow the rows given.")
        return Results(
            np.hstack([np.zeros((count, 0)), *(tables[pair] for pair in self.scores)], dtype=np.float64),
            np.hstack(
                [np.zeros((count, 0), object), *(tables[pair].astype(object) for pair in self._labels)]
            ),
        )


def _is_label(name: str, values: Array) -> bool:
    return values.dtype.kind != "f" or name == LABEL


def _is_copy(output: Array, given: Array) -> bool:
    return given.dtype.kind == "f" and np.array_equal(output, given.astype(output.dtype), equal_nan=True)


def _same_shape(reference: Array, converted: Array) -> bool:
    """A portable graph may add axes of size 1."""
    return np.squeeze(reference).shape == np.squeeze(converted).shape and converted.ndim >= reference.ndim


def _by_row(values: Array, count: int) -> Array:
    """[rows, columns]. An output with no axis of rows belongs to every row."""
    if count in values.shape:
        return np.moveaxis(values, values.shape.index(count), 0).reshape(count, -1)
    return np.broadcast_to(values.ravel(), (count, values.size))
