"""Each kind of wrapper, against the real scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble as e
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

import tensorwood
from tensorwood.conversion.options import STRATEGIES
from tensorwood.runtime.session import Session
from tests.support import wrappers as w
from tests.support.gpu import webgpu
from tests.support.pipelines import written
from tests.support.wrappers import CASES, ROWS, TRAIN, assert_agrees, case, opened


@pytest.mark.parametrize("name", CASES)
def test_a_wrapper_predicts_what_the_library_does(name):
    estimator = case(name)
    model = opened(estimator)
    assert (len(model.ensembles) if model.host else 0) == CASES[name][1]
    assert [column.feature.name for column in model.columns] == list(TRAIN)
    turn = list(CASES).index(name)
    more = [{}, {"portable": True}, {"chunk_rows": 64}][turn % 3]
    assert_agrees(estimator, model, strategy=STRATEGIES[turn // 3 % len(STRATEGIES)], **more)


@pytest.mark.parametrize(
    "name", ["sigmoid", "isotonic of a tree", "stack of trees", "one against the rest", "median"]
)
def test_a_combining_step_runs_on_webgpu(name):
    estimator, feeds = case(name), {"features": ROWS.to_numpy(np.float32)}
    model = opened(estimator)
    converted = tensorwood.convert(model).graph
    with Session(converted, webgpu()) as session:
        w.assert_same(session.run(feeds), w.library_outputs(estimator, ROWS), 1e-5)
        elsewhere = {node.name for node in session.placement(feeds).elsewhere}
    # WebGPU holds neither text nor int64, so a label is looked up on the CPU. No score may depend on that.
    needed = {value.name for value in converted.graph.output} - {"label"}
    for node in reversed(converted.graph.node):
        if needed.intersection(node.output):
            assert node.name not in elsewhere
            needed.update(node.input)
    assert elsewhere <= {node.name for node in converted.graph.node} and len(elsewhere) <= 3


def test_folds_that_saw_other_categories_keep_their_own_codes(tmp_path):
    region = np.where(w.TARGETS["two"], "west", "south").astype(object)
    region[:100:3], region[140::3] = "east", "north"
    frame = TRAIN.assign(region=pd.Categorical(region))
    member = e.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=3)
    estimator = w.fitted(CalibratedClassifierCV(member, cv=2), "two", frame)
    found = tensorwood.predict(tensorwood.convert(opened(estimator)), written(frame, tmp_path))
    w.assert_same(found, w.library_outputs(estimator, frame), 1e-5)


def test_a_gap_that_reaches_a_linear_member_is_refused(tmp_path):
    with pytest.raises(tensorwood.DataError, match="ratio"):
        tensorwood.predict(
            opened(case("soft vote")), written(ROWS.assign(ratio=ROWS.ratio.shift()), tmp_path)
        )


def halve(y):
    return y / 2


def double(y):
    return y * 2


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (
            CalibratedClassifierCV(
                e.VotingClassifier([("knn", KNeighborsClassifier())], voting="soft"), cv=2
            ),
            "two",
            "KNeighborsClassifier at “fold 1 › knn” is neither",
        ),
        (CalibratedClassifierCV(LogisticRegression(), cv=2), "two", "no trees in it"),
        (TransformedTargetRegressor(w.forest_r(), func=halve, inverse_func=double), "real", r"\.double"),
        (GridSearchCV(w.forest(), {}, cv=2, refit=False), "two", "refit=True"),
        (e.StackingClassifier(w.named(w.forest()), w.forest(), cv=2), "labels", "several targets"),
    ],
)
def test_the_rest_is_refused_by_name(estimator, target, message):
    with pytest.raises(tensorwood.ModelError, match=message):
        opened(w.fitted(estimator, target))


def test_an_unfitted_wrapper_is_refused():
    with pytest.raises(tensorwood.ModelError, match="not been fitted"):
        opened(CalibratedClassifierCV(w.forest()))
