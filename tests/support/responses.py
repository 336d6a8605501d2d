"""Small random models, brute force over them, and real ones beside their libraries."""

import functools
import itertools
import pickle

import numpy as np
import pandas as pd

from tensorwood.analysis.changes import changes
from tensorwood.analysis.moves import Moves
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.score import score_of
from tensorwood.data.match import match
from tensorwood.data.table import table_of
from tensorwood.formats import saved
from tensorwood.model.evaluate import evaluate, goes_left
from tensorwood.model.forest import Rule
from tensorwood.model.hashed import with_names
from tests.support import catboosts, pipelines, wrappers
from tests.support.forests import model_of, random_forest


def responder_of(forest, rows=None, **score):
    model = model_of(forest)
    return Responder(model, score_of(model, **score), None if rows is None else {"features": rows})


def telling_values(forest, column):
    """Ascending, and on both sides of everything that a split of the column could ask."""
    splits = np.flatnonzero(forest.feature == column)
    marks = [forest.threshold[splits], [0, 1e-35, -1e-35, 1e9, -1e9], [forest.missing_value or 0]]
    marks += [forest.sets[at] + side for at in forest.set_id[splits] if at >= 0 for side in (-1, 0, 1)]
    marks = np.concatenate(marks)
    marks = marks[np.abs(marks) < 1e30].astype(forest.precision)
    beside = [np.nextafter(marks, forest.precision(side)) for side in (-np.inf, np.inf)]
    return np.unique(np.concatenate([marks, *beside]).astype(np.float64))


def along(forest, rows, column, values, score_column=0):
    """[rows, values]"""
    every = np.repeat(rows.astype(np.float64), len(values), axis=0)
    every[:, column] = np.tile(values, len(rows))
    return evaluate(forest, every).scores[:, score_column].reshape(len(rows), len(values))


def every_kind_of_row(forest, without):
    """A row for each way in which the other columns can answer all their splits."""
    choices = []
    for column in range(forest.n_features):
        values, splits = (
            np.append(telling_values(forest, column), np.nan),
            np.flatnonzero(forest.feature == column),
        )
        answers = {
            goes_left(forest, splits, np.full(len(splits), value)).tobytes(): value for value in values
        }
        choices.append([0.0] if column == without else list(answers.values()))
    return np.array(list(itertools.product(*choices)))


def stepped_case(seed, features=4):
    """A forest, a table in hundredths with gaps, and a cut-off that few rows are above."""
    rng = np.random.default_rng(seed)
    forest = random_forest(
        seed,
        rules=(Rule.LE, Rule.LT, Rule.GE, Rule.GT, Rule.IN_RANGES),
        awkward=(),
        trees=8,
        depth=3,
        features=features,
    )
    rows = np.where(rng.random((60, features)) < 0.1, np.nan, rng.normal(size=(60, features)).round(2))
    rows[0] = rng.normal(size=features).round(2)
    cutoff = float(np.quantile(evaluate(forest, rows).scores, 0.8)) + 1e-3
    return forest, rows, responder_of(forest, rows, cutoff=cutoff)


def smallest_change(forest, rows, responder, found=None):
    """The size of the smallest change to the first row that we find, and of that which brute force finds."""
    row, above = responder.table[:1], responder.score.above
    found, choices = found or changes(responder, row), []
    for column, own in enumerate(rows[0]):
        moves = Moves(responder, row, column)
        choices.append([(own, 0), *zip(moves.values[moves.plain], moves.costs[moves.plain], strict=True)])
    every = np.array(list(itertools.product(*choices)))
    crosses = above(evaluate(forest, every[..., 0]).scores[:, 0]) != above(found.score)
    ours = min((each.distance for each in (*found.singles, *found.combined)), default=np.inf)
    return ours, every[crosses, :, 1].sum(axis=1).min(initial=np.inf)


class Real:
    """A fitted estimator, a frame, and our view of both. `library` takes nothing from our reader."""

    def __init__(self, estimator, frame, model=None, **score):
        self.estimator, self.frame = estimator, frame.reset_index(drop=True)
        model = model or saved.read(pickle.dumps(estimator))
        rows = match(table_of(self.frame), model)
        self.model = with_names(model, rows.names)
        self.responder = Responder(self.model, score_of(self.model, **score), rows.feeds)

    def library(self, frame):
        return pipelines.scores(self.estimator, frame)[:, self.responder.score.column]

    def cell(self, name, shown):
        """What a person who read this in our answer would put in the table."""
        if shown is None:
            return np.nan
        known = {str(each): each for each in self.frame[name].dropna().unique()}
        known |= {text.removesuffix(".0"): each for text, each in known.items()}
        if isinstance(shown, str) and shown not in known and self.frame[name].dtype.kind in "fi":
            return float(shown.replace(",", ""))
        if self.frame[name].dtype == bool:
            known |= {"0": False, "1": True, 0: False, 1: True}
        return known.get(shown, shown) if isinstance(shown, str) or self.frame[name].dtype == bool else shown

    def changed(self, frame, **values):
        frame = frame.copy()
        for name, shown in values.items():
            value, kind = self.cell(name, shown), frame[name].dtype
            keeps = isinstance(kind, pd.CategoricalDtype) or kind.kind not in "iub"
            frame[name] = pd.Series([value] * len(frame), frame.index, kind if keeps else None)
        return frame


def _categorical(estimator):
    frame = pipelines.table(300, 1)
    target = pipelines.signal(frame)
    frame = frame.drop(columns="note").astype({"region": "category", "plan": "category"})
    return estimator.fit(frame, target > np.median(target)), frame[:60]


@functools.cache
def real(name):
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    if name.startswith("pipeline"):
        pipeline, frame = pipelines.random_pipeline(int(name.split()[1]))
        return Real(pipeline, frame[:60])
    if name == "xgboost":
        return Real(
            *_categorical(XGBClassifier(n_estimators=12, max_depth=3, enable_categorical=True, n_jobs=1))
        )
    if name == "lightgbm":
        return Real(
            *_categorical(LGBMClassifier(n_estimators=12, min_data_per_group=5, verbose=-1, n_jobs=1))
        )
    if name == "catboost":
        fitted = catboosts.trained(iterations=12, max_ctr_complexity=3)
        return Real(fitted, catboosts.people(600)[0][:60], catboosts.read_fitted(fitted))
    return Real(wrappers.case(name), wrappers.TRAIN[:60])
