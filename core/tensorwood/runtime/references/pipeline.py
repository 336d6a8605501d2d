"""A whole pipeline or wrapper in scikit-learn itself, given the raw frame."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Bools, Ints
from tensorwood.model.forest import NONE
from tensorwood.model.model import LABEL, PREDICTION, PROBABILITIES, Feeds
from tensorwood.runtime.references.base import LibraryUnavailable, Table, none_in_row
from tensorwood.runtime.references.sklearn import ScikitLearn, tree_leaves
from tensorwood.runtime.references.tables import Cells, cells_of, has_value, strange_codes

_BASE_TRIALS = 50


class WholeEstimator(ScikitLearn):
    """Any of its steps may refuse a value, so which rows it takes is found by trying."""

    def load(self) -> None:
        if reason := self.obstacle():
            raise LibraryUnavailable(f"scikit-learn cannot be given a table, since {reason}.")
        warnings.simplefilter("ignore")  # Each unseen category would be announced.
        super().load()
        self._framed = True
        self._judged: tuple[bytes, Bools] = b"", np.zeros(0, bool)
        self._refuses_gap = np.array([feature.required for feature in self.source.features])

    def prepared(self, rows: Array, cells: Cells | None = None) -> Any:
        """The frame. It also has the columns that training saw and the pipeline drops."""
        import pandas as pd

        features, names = self.source.features, self.column_names()
        cells = cells or cells_of(features, rows)
        columns: dict[str | int, Any] = {}
        for at, name in enumerate(names):
            values = cells.get(at, rows[:, at].astype(np.float64))
            if at in self.source.none_gaps:
                columns[name] = pd.Series([each if each == each else None for each in values], dtype=object)
            elif at in cells:
                # Boosters want this type, and transformers take it for its values.
                listed = dict.fromkeys(values[has_value(values)].tolist() or features[at].categories[:1])  # type: ignore[index]
                columns[name] = pd.Categorical(values, list(listed))
            else:
                columns[name] = values
        table = pd.DataFrame(columns)
        return table.reindex(columns=getattr(self._model, "feature_names_in_", names))

    def native(self, rows: Table) -> Array:
        """The scores that docs/wrappers.md gives each kind of estimator."""
        model = self._model
        if not self.source.has_labels:
            scores = model.predict(rows)
        elif hasattr(model, "predict_proba"):
            scores = model.predict_proba(rows)
        elif not hasattr(model, "classes_"):  # An IsolationForest.
            scores = np.column_stack([anomaly := -model.score_samples(rows), 1 - anomaly])
        elif isinstance(model.classes_, list):
            scores = [
                own[:, None] == classes
                for own, classes in zip(model.predict(rows).T, model.classes_, strict=True)
            ]
        else:
            labels = model.predict(rows)
            scores = labels if labels.ndim == 2 else labels[:, None] == model.classes_
        if isinstance(scores, list):  # One for each target.
            pairs = all(len(each) == 2 and np.array_equal(each, model.classes_[0]) for each in model.classes_)
            scores = np.hstack([each[:, 1:] if pairs else each for each in scores])
        return np.asarray(scores)

    def predict(self, feeds: Feeds, cells: Cells | None, progress: Progress) -> dict[str, Array]:
        accepted, table = self._taken(feeds, cells)
        if not accepted.any():
            raise LibraryUnavailable("It refuses every row.")
        scores, labels = self.answer(table)
        outputs = {PREDICTION: scores} if labels is None else {LABEL: labels, PROBABILITIES: scores}
        # A refused row gets its neighbour's answer, for the caller to replace.
        spread = np.maximum(np.cumsum(accepted) - 1, 0)
        return {
            name: _as_output(name, np.asarray(values), len(table))[spread] for name, values in outputs.items()
        }

    def leaves(self, feeds: Feeds, cells: Cells | None, progress: Progress) -> Ints | None:
        (accepted, table), model = self._taken(feeds, cells), self._model
        leaves = np.full((len(accepted), self.source.n_trees), NONE, np.int32)
        if not accepted.any():
            return leaves
        while hasattr(model, "steps"):
            *before, model = (step for _, step in model.steps)
            for step in before:
                table = step.transform(table) if hasattr(step, "transform") else table
        if (found := self._leaves_in(model, table)) is None or found.size != leaves[accepted].size:
            return None
        leaves[accepted] = found.reshape(int(accepted.sum()), -1)
        return leaves

    def acceptable(self, rows: Array) -> Bools:
        if self._judged[0] != (key := rows.tobytes()):
            self._judged = key, self._tried(rows)
        return self._judged[1]

    def _leaves_in(self, model: Any, matrix: Any) -> Array | None:
        found: Array
        match type(model).__module__.split(".")[:3]:
            case ["xgboost", *_]:
                found = model.apply(_finite(matrix))
            case ["lightgbm", *_]:
                found = model.predict(matrix, pred_leaf=True)
            case ["catboost", *_]:
                found = model.calc_leaf_indexes(matrix)
            case ["sklearn", "tree", _] | ["sklearn", _, "_forest" | "_gb" | "_hist_gradient_boosting"]:
                found = tree_leaves(model, matrix, self.threads)
            case _:
                return None
        return found

    def _taken(self, feeds: Feeds, cells: Cells | None) -> tuple[Bools, Table]:
        accepted = self.acceptable(rows := self._rows(feeds))
        own = cells and {at: values[accepted] for at, values in cells.items()}
        return accepted, self.prepared(rows[accepted], own)

    def _tried(self, rows: Array) -> Bools:
        wrong = (
            np.isinf(rows) | (np.isnan(rows) & self._refuses_gap) | strange_codes(self.source.features, rows)
        )
        for at, feature in enumerate(self.source.features):
            if feature.numbers:
                wrong[:, at] |= ~np.isnan(rows[:, at]) & ~np.isin(rows[:, at], feature.numbers)
        accepted = none_in_row(wrong)
        if not accepted.any() or self._takes(rows[accepted]):
            return accepted
        given = rows[accepted]
        middle = np.sort(given, axis=0)[(~np.isnan(given)).sum(axis=0) // 2, np.arange(given.shape[1])]
        plainest = given[np.argsort(np.isnan(given).sum(axis=1), kind="stable")[:_BASE_TRIALS]]
        if (base := next((row for row in (middle, *plainest) if self._takes(row[None])), None)) is None:
            return np.zeros(len(rows), bool)
        for at in range(rows.shape[1]):
            values = np.unique(rows[accepted, at])
            if not self._takes(_varied(base, at, values)):
                self._refuses_gap[at] |= not self._takes(_varied(base, at, np.array([np.nan])))
                low, high = (
                    self._furthest(base, at, side)
                    for side in (values[values <= base[at]][::-1], values[values >= base[at]])
                )
                accepted &= np.where(
                    np.isnan(rows[:, at]),
                    ~self._refuses_gap[at],
                    (low <= rows[:, at]) & (rows[:, at] <= high),
                )
        return accepted

    def _furthest(self, base: Array, column: int, values: Array) -> float:
        """The last that it takes of values that lead away from the base row's."""
        low, high = 0, len(values) + 1
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (
                (middle, high) if self._takes(_varied(base, column, values[:middle])) else (low, middle)
            )
        return float(values[low - 1] if low else base[column])

    def _takes(self, rows: Array) -> bool:
        with suppress(ValueError):
            self.answer(self.prepared(rows))
            return True
        return False


def _finite(matrix: Table) -> Table:
    """XGBoost scores infinity, but gives no leaves for it. The largest float32 goes the same way."""
    largest, matrix = float(np.finfo(np.float32).max), matrix.copy()
    if hasattr(matrix, "columns"):
        reals = matrix.select_dtypes("float64").columns
        matrix[reals] = matrix[reals].clip(-largest, largest)
    elif (values := matrix.data if hasattr(matrix, "nnz") else matrix).dtype.kind in "fO":
        values[...] = np.clip(values.astype(np.float64), -largest, largest)
    return matrix


def _varied(base: Array, column: int, values: Array) -> Array:
    rows = np.tile(base, (len(values), 1))
    rows[:, column] = values
    return rows


def _as_output(name: str, values: Array, count: int) -> Array:
    if name != LABEL:
        return values.astype(np.float64).reshape(count, -1)
    values = values.astype(object) if values.dtype.kind == "U" else values
    return values.reshape(count) if values.size == count else values
