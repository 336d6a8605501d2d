"""Random nestings of wrappers and pipelines, on a table with words and gaps, against scikit-learn."""

import warnings

import numpy as np
import pytest
from sklearn import ensemble as e
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import tensorwood
from tensorwood.conversion.options import STRATEGIES
from tests.support import pipelines, wrappers
from tests.support.verifying import libraries_in_process  # noqa: F401


class Drawing:
    def __init__(self, seed):
        self._rng = np.random.default_rng(seed)

    def one(self, *choices):
        return choices[self._rng.integers(len(choices))]

    def estimator(self, classifier, depth, raw):
        """With `raw`, it is given the table itself, so some pipeline must come before any trees."""
        if raw and (not depth or self._rng.random() < 0.4):
            return make_pipeline(self._columns(), self.estimator(classifier, depth, raw=False))
        if not depth:
            return self._single(classifier)
        return self._classifier(depth - 1, raw) if classifier else self._regressor(depth - 1, raw)

    def _columns(self):
        numbers = make_pipeline(
            SimpleImputer(add_indicator=self.one(False, True)),
            *self.one([], [pre.StandardScaler()], [pre.MinMaxScaler()], [pre.StandardScaler(), PCA(3)]),
        )
        words = self.one(
            pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            pre.OrdinalEncoder(
                handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
            ),
        )
        return ColumnTransformer([("numbers", numbers, pipelines.NUMBERS), ("words", words, pipelines.WORDS)])

    def _single(self, classifier):
        w = wrappers
        classifiers = (w.forest, w.boosting, w.histogram, w.xgboost, w.lightgbm)
        return self.one(
            *classifiers if classifier else (w.forest_r, w.boosting_r, w.xgboost_r, w.lightgbm_r)
        )()

    def _members(self, classifier, depth, raw):
        line = make_pipeline(pre.StandardScaler(), lm.LogisticRegression() if classifier else lm.Ridge())
        members = [self.estimator(classifier, each, raw) for each in (depth, 0)]
        return wrappers.named(
            *members, self.one("drop", make_pipeline(self._columns(), line) if raw else line)
        )

    def _classifier(self, depth, raw):
        inner, members = self.estimator(True, depth, raw), self._members(True, depth, raw)
        method, top = self.one("sigmoid", "isotonic"), self.one(None, wrappers.forest())
        return self.one(
            CalibratedClassifierCV(inner, method=method, cv=2, ensemble=self.one(False, True)),
            e.VotingClassifier(members, voting="soft", weights=self.one(None, [1.3, 0.6, 2.1])),
            e.StackingClassifier(members, top, cv=2, passthrough=not raw and self.one(False, True)),
            OneVsRestClassifier(inner),
            GridSearchCV(inner, {}, cv=2)
            if raw
            else e.BaggingClassifier(inner, 2, max_features=0.8, random_state=0),
        )

    def _regressor(self, depth, raw):
        inner, members = self.estimator(False, depth, raw), self._members(False, depth, raw)
        top = self.one(None, wrappers.boosting_r())
        return self.one(
            TransformedTargetRegressor(
                inner, transformer=self.one(pre.StandardScaler(), pre.PowerTransformer())
            ),
            e.VotingRegressor(members, weights=self.one(None, [1.3, 0.6, 2.1])),
            e.StackingRegressor(members, top, cv=2, passthrough=not raw and self.one(False, True)),
            e.AdaBoostRegressor(inner, n_estimators=3, random_state=0),
            GridSearchCV(inner, {}, cv=2)
            if raw
            else e.BaggingRegressor(inner, 2, max_features=0.8, random_state=0),
        )


def random_nesting(seed):
    """Those that scikit-learn cannot fit are drawn again."""
    draw, frame = Drawing(seed), pipelines.table(200, seed)
    signal = pipelines.signal(frame)
    target = draw.one(signal, np.where(signal > 0, "yes", "no"), np.digitize(signal, [-1, 1]))
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                return draw.estimator(target is not signal, 2, raw=True).fit(frame, target), frame
        except (ValueError, TypeError):
            continue


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_random_nesting_predicts_what_the_library_does(seed, tmp_path):
    estimator, trained_on = random_nesting(seed)
    frame = pipelines.table(150, seed + 1000)
    frame.loc[:5, "region"] = "moon"
    frame.loc[6:80] = trained_on.loc[6:80]
    model, path = pipelines.opened(estimator, tmp_path), pipelines.written(frame, tmp_path)
    conversion = tensorwood.convert(model, strategy=STRATEGIES[seed % len(STRATEGIES)])
    expected = wrappers.library_outputs(estimator, frame)
    with warnings.catch_warnings(action="ignore"):
        for each in (model, conversion):
            wrappers.assert_same(tensorwood.predict(each, path), expected, 1e-4)
        report = tensorwood.verify(model, conversion, path, device="cpu")
    assert report.equivalent, report.verdict
