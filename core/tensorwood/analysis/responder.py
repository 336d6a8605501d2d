"""`Responder`: a model's score as a function of one raw column at a time."""

import copy
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tensorwood.analysis.axis import Axis, axis_of
from tensorwood.analysis.cases import Cases, some_of
from tensorwood.analysis.combining import combining_step
from tensorwood.analysis.score import Score
from tensorwood.analysis.sweep import Sweep, adds_up
from tensorwood.analysis.turns import HUGE, first_seen_as
from tensorwood.base.errors import DataError, TensorwoodError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.data.layout import find_column
from tensorwood.explanation.words import entry_text
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.arrays import Array, Floats
from tensorwood.model.columns import Feeds
from tensorwood.model.evaluate import evaluate
from tensorwood.model.features import feature_name
from tensorwood.model.head import Mix
from tensorwood.model.model import Model
from tensorwood.model.phrases import listed, quoted
from tensorwood.runtime.backends.kernels import numpy_kernel
from tensorwood.runtime.backends.numpy import NumpyBackend
from tensorwood.runtime.batches import Batcher
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.interpreter import runnable_host
from tensorwood.runtime.samples import sample_feeds

DERIVED = "the trees read columns that are derived from it and others"

_MADE_UP_ROWS = 500
_RUN = 10_000
"""Walks of a tree that take about as long as one run of a graph."""
_GRID = 64
"""Values tried, besides the thresholds, along a column in which the score need not be a step function."""
_KEPT_NODES = 1 << 24
"""Over all the columns whose sweeps are kept, at some 16 bytes each."""
_WALKERS = 1 << 16
_CELLS = 1 << 20
_SCORED = 1 << 21
"""Row-tree pairs scored between two calls of `progress`."""


class Responder:
    """It keeps what it works out about each column, so ask one of them many questions."""

    def __init__(self, model: Model, score: Score, table: Feeds | None = None) -> None:
        if not model.ensembles:
            raise TensorwoodError(
                "This file holds no trees to explain. If it is a converted file, open the model it came from."
            )
        self.model, self.score = model, score
        self.features = tuple(column.feature for column in model.columns)
        self.table = None if table is None or not len(cases := Cases.of(model, table)) else cases
        self.examples = self.table or Cases.of(model, sample_feeds(model, _MADE_UP_ROWS))
        """The table or, with none, rows that spread over the thresholds."""
        self.trees = sum(each.forest.n_trees for each in model.ensembles)
        self._split_on = {at for each in model.ensembles for at in np.unique(each.forest.feature).tolist()}
        host = None if model.host is None else runnable_host(model)
        self._alone = host is not None and model.drop_in and not rows_are_independent(host.graph)
        """Rows might sway each other in this graph, so each version of a row is run by itself."""
        self.cost = self.trees + _RUN * self._alone
        """Of running the whole model on a row, in walks of a tree."""
        mixed = self._alone and any(each.derived for each in model.ensembles)
        self.combining = None if mixed else combining_step(model, host, score.output)
        self._host = host and (
            Batcher(host),
            NumpyBackend(host, model.ensembles, numpy_kernel, lambda *_: None),
        )
        self._axes: dict[int, Axis] = {}
        self._sweeps: dict[int, list[Sweep]] = {}

    def following(self, score: Score) -> "Responder":
        """For another class or cut-off, with all that is known so far."""
        other = copy.copy(self)
        other.score = score
        return other

    @property
    def columns(self) -> list[int]:
        """Those that can be varied: all but free text."""
        return [at for at, column in enumerate(self.model.columns) if not column.is_free_text]

    def name(self, column: int) -> str:
        return feature_name(self.features, column)

    def text(self, cases: Cases, column: int) -> str:
        """The first row's value, as a person would type it."""
        if column in cases.texts:
            return str(cases.texts[column][0]) or "missing"
        return entry_text(self.features, column, float(cases.numbers[0, column]))

    def find(self, column: int | str) -> int:
        """A raw column, by position or by its name as a table may spell it."""
        names = [self.name(at) for at in range(len(self.features))]
        at = find_column(names, column) if isinstance(column, str) else column
        if at is None or not 0 <= at < len(names):
            raise DataError(
                f"The model has no column {quoted(str(column))}. It has {listed(names, quoted, most=20)}."
            )
        return at

    def axis(self, column: int) -> Axis:
        if column not in self._axes:
            if self.model.columns[column].is_free_text:
                raise DataError(f"{self.name(column)} is free text, which has no values to go through.")
            forests = [each.forest for each in self.model.ensembles]
            values = self.table.numbers[:, column] if self.table else np.zeros(0)
            self._axes[column] = axis_of(
                forests, column, self.model.columns[column], values, self._also(column)
            )
        return self._axes[column]

    def inexact(self, column: int) -> str:
        """Why the score may vary within a cell of the column, as a clause; empty if it cannot."""
        return self.smooth(column) if self.axis(column).labels is None else ""

    def is_derived_from(self, column: int) -> bool:
        return any(column in each.origins for ensemble in self.model.ensembles for each in ensemble.derived)

    def is_read(self, column: int) -> bool:
        """If not, the score does not depend on it."""
        return column in self._split_on or self.is_derived_from(column) or bool(self.smooth(column))

    def is_swept(self, column: int) -> bool:
        """One walk of a row gives its score in every cell. Otherwise the row is scored again for each."""
        return not (self.smooth(column) or self.is_derived_from(column)) and all(
            adds_up(each.forest) for each in self.model.ensembles
        )

    def scores(self, cases: Cases, progress: Progress = silent) -> Floats:
        """[rows] by running the whole model, which is how every answer is checked."""
        found, step = np.empty(len(cases)), 1 if self._alone else max(1, _SCORED // self.trees)
        for start in range(0, len(cases), step):
            progress(start / len(cases), "Scoring rows")
            block = cases[start : start + step]
            if self._host is None:
                columns = evaluate(self.model.ensembles[0].forest, block.numbers).scores
            else:
                batcher, backend = self._host
                columns = self.score.columns(batcher.run(backend.run, block.feeds(), [self.score.output]))
            found[start : start + step] = columns[:, self.score.column]
        return found

    def trial(self, cases: Cases, column: int, values: Floats, progress: Progress = silent) -> Floats:
        """[rows, values] by running the whole model."""
        return self.scores(cases.each_with(column, values), progress).reshape(len(cases), len(values))

    def grid(self, cases: Cases, column: int, progress: Progress = silent) -> Floats:
        """[rows, cells] each row's score with the column's value in each cell."""
        if not self.is_swept(column):
            return self.trial(cases, column, self.axis(column).values, progress)
        return np.concatenate([self._swept(rows, column) for rows in self._blocks(cases, column, progress)])

    def mean(self, cases: Cases, column: int, progress: Progress = silent) -> Floats:
        """[cells] of `grid`, without holding all of that."""
        if self.is_swept(column):
            return self._swept_mean(cases, column, progress)
        values = self.axis(column).values
        total = np.zeros(len(values))
        if starts := self._stretches(column):
            for at, (start, end) in enumerate(pairwise([*starts, len(values)])):
                part = span(progress, at / len(starts), (at + 1) / len(starts))
                total[start:end] = self._swept_mean(cases.with_column(column, values[start]), column, part)[
                    start:end
                ]
            return total
        step = max(1, _SCORED // (self.cost * len(values)))
        for start in range(0, len(cases), step):
            progress(start / len(cases), "Scoring rows")
            total += self.trial(cases[start : start + step], column, values).sum(axis=0)
        return total / len(cases)

    def walks(self, column: int, *, for_mean: bool = False) -> int:
        """About how many walks of a tree each row takes in `grid`, or in `mean`."""
        if self.is_swept(column):
            return self.trees
        return self.cost * ((for_mean and len(self._stretches(column))) or len(self.axis(column)))

    def _stretches(self, column: int) -> list[int]:
        """The first cell of each run in which the columns derived from a number stay as they are.

        CatBoost's combinations ask few questions of a number, so there each run can be swept. Else empty.
        """
        axis = self.axis(column)
        if (
            axis.labels
            or self.smooth(column)
            or not all(adds_up(each.forest) for each in self.model.ensembles)
        ):
            return []
        borders = self._also(column)
        starts = {0, axis.present, *([] if borders is None else axis.cells(borders).tolist())} - {len(axis)}
        return sorted(starts) if 2 * len(starts) < len(axis) else []

    def _swept_mean(self, cases: Cases, column: int, progress: Progress) -> Floats:
        assert self.combining is not None
        total = np.zeros(len(self.axis(column)))
        head = self.combining.forests[0].head
        if self.combining.graph is None and all(isinstance(step, Mix) for step in head.steps):
            # The mean of the scores is the score of the mean margins, however many cells there are.
            sweep = self._sweeps_of(column)[0]
            margins = sum(sweep.total(rows[0]) for rows in self._blocks(cases, column, progress, cells=1))
            return head.scores(np.asarray(margins) / len(cases))[:, self.score.column]
        for rows in self._blocks(cases, column, progress):
            total += self._swept(rows, column).sum(axis=0)
        return total / len(cases)

    def reaching(self, cases: Cases, ensemble: int) -> Array:
        """[rows, the ensemble's columns] for one that every row reaches."""
        if not self.model.ensembles[ensemble].derived:
            return cases.numbers
        return ensemble_rows(self.model, cases.feeds(), ensemble).rows

    def _blocks(
        self, cases: Cases, column: int, progress: Progress, cells: int | None = None
    ) -> Iterator[list[Array]]:
        """Some rows at a time, as they reach each forest of the combining step."""
        assert self.combining is not None
        outputs = sum(each.forest.n_outputs for each in self.model.ensembles)
        step = max(1, min(_WALKERS // self.trees, _CELLS // (outputs * (cells or len(self.axis(column))))))
        rows = [self.reaching(cases, source.ensemble) for source in self.combining.sources]
        for start in range(0, len(cases), step):
            progress(start / len(cases), f"Varying {self.name(column)}")
            yield [each[start : start + step] for each in rows]

    def _swept(self, rows: list[Array], column: int) -> Floats:
        assert self.combining is not None
        margins = [sweep.margins(each) for sweep, each in zip(self._sweeps_of(column), rows, strict=True)]
        scores = self.combining([each.reshape(-1, each.shape[2]) for each in margins])
        return scores[:, self.score.column].reshape(len(rows[0]), -1)

    def _sweeps_of(self, column: int) -> list[Sweep]:
        assert self.combining is not None
        forests = self.combining.forests
        if (found := self._sweeps.get(column)) is None:
            if len(self._sweeps) * sum(each.n_nodes for each in forests) > _KEPT_NODES:
                self._sweeps.clear()
            found = self._sweeps[column] = [Sweep(each, column, self.axis(column)) for each in forests]
        return found

    def smooth(self, column: int) -> str:
        """Why the score is not just a step function of the column, as a clause; empty if it is."""
        model = self.model
        if self.combining is None:
            return "the score also depends on the columns by another way than the trees"
        tables = {name for lookup in model.lookups for name in lookup.names}
        looked_up = all(max(lookup.origins) < len(model.columns) for lookup in model.lookups)
        for ensemble in model.ensembles:
            forest = ensemble.forest
            if any(
                column in each.origins and not (looked_up and each.name in tables)
                for each in ensemble.derived
            ):
                return DERIVED
            if forest.linear is not None and (forest.linear.feature == column).any():
                return "the leaves are linear in it"
            if forest.offset is not None and column in forest.offset:
                return "it is an offset"
        return ""

    def _also(self, column: int) -> Floats | None:
        """Where cells start besides at the thresholds."""
        borders = [border for each in self.model.lookups for at, border, _ in each.above if at == column]
        above = np.nextafter(np.array([each for each in borders if abs(each) < HUGE], np.float32), np.inf)
        if not self.smooth(column):
            return first_seen_as(above, np.float32) if self.is_derived_from(column) else None
        values = self.examples.numbers[some_of(len(self.examples), 100_000), column]
        if not len(values := values[np.abs(values) < HUGE]):
            values = np.array([-1.0, 1.0])
        shares = np.linspace(0, 1, _GRID)
        return np.union1d(np.quantile(values, shares), values.min() + shares * np.ptp(values))
