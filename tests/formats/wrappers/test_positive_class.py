"""Which class a TunedThresholdClassifierCV takes for the positive one, against the real scikit-learn."""

import pickle
import re
from functools import partial

import numpy as np
import pytest
import sklearn
from sklearn.metrics import average_precision_score, f1_score, make_scorer, recall_score
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.tree import DecisionTreeClassifier

import tensorwood
from tensorwood.formats.load import read
from tests.support.verifying import libraries_in_process  # noqa: F401
from tests.support.wrappers import ROWS, TARGETS, TRAIN, assert_agrees, opened

LISTS_PARAMETERS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9)


def gain(y_true, y_pred):
    return np.mean((y_true == y_pred) * np.where(y_true == y_true.min(), 5, 1))


def gain_on_zeros(y_true, y_pred, pos_label=0, sample_weight=None):
    return f1_score(y_true, y_pred, pos_label=pos_label)


def tuned(scorer, lowest=0):
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=15, random_state=0)
    search = TunedThresholdClassifierCV(tree, scoring=scorer, cv=2, thresholds=9)
    return search.fit(TRAIN, TARGETS["two"] + lowest)


@pytest.mark.parametrize(
    ("scorer", "lowest"),
    [
        (make_scorer(gain_on_zeros, pos_label=0), 0),
        (make_scorer(partial(recall_score, pos_label=0)), 0),
        (make_scorer(partial(f1_score, zero_division=0)), 1),
        (make_scorer(average_precision_score), 1),
        pytest.param(make_scorer(gain), 1, marks=pytest.mark.skipif(not LISTS_PARAMETERS, reason="1.9")),
    ],
)
def test_the_file_tells(scorer, lowest):
    model = opened(estimator := tuned(scorer, lowest))
    assert not model.warnings
    assert_agrees(estimator, model)
    assert tensorwood.verify(model, tensorwood.convert(model), device="cpu").equivalent


def test_a_default_of_ones_own_is_refused_with_a_remedy_that_works():
    estimator = tuned(make_scorer(gain_on_zeros))
    with pytest.raises(tensorwood.ModelError, match=r"gain_on_zeros.*which class is positive") as refusal:
        opened(estimator)
    remedy = re.search(r"FixedThresholdClassifier\(.*\)", str(refusal.value))[0].replace("…", "0")
    fixed = eval(remedy, {"FixedThresholdClassifier": FixedThresholdClassifier, "model": estimator})
    for model in (opened(fixed), tensorwood.load(estimator)):
        assert tensorwood.predict(model, ROWS)["label"].tolist() == estimator.predict(ROWS).tolist()


def test_a_notebooks_metric_keeps_its_positive_class_for_the_reference_too():
    estimator = tuned(make_scorer(lambda y_true, y_pred, pos_label=0: gain_on_zeros(y_true, y_pred)))
    conversion = tensorwood.convert(model := tensorwood.load(estimator, trust_pickle=True))
    assert tensorwood.predict(conversion, ROWS)["label"].tolist() == estimator.predict(ROWS).tolist()
    report = tensorwood.verify(model, conversion, device="cpu")
    assert report.equivalent and report.independent


def test_a_list_of_requests_that_is_not_the_signature_proves_nothing():
    with sklearn.config_context(enable_metadata_routing=True):
        asking = tuned(make_scorer(gain_on_zeros).set_score_request(sample_weight=False))
    version = sklearn.__version__.encode()
    older = pickle.dumps(tuned(make_scorer(gain))).replace(version, b"1.8.".ljust(len(version), b"0"))
    for content in (pickle.dumps(asking), older):
        with pytest.raises(tensorwood.ModelError, match="which class is positive"):
            read(content)
