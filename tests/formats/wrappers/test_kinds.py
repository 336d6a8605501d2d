"""Wrappers, against the real scikit-learn."""

import pytest

from tests.support.wrappers import CASES, TRAIN, assert_agrees, case, opened


@pytest.mark.parametrize("name", CASES)
def test_a_wrapper_predicts_what_the_library_does(name):
    estimator = case(name)
    model = opened(estimator)
    assert (len(model.ensembles) if model.host else 0) == CASES[name][1]
    assert [column.feature.name for column in model.columns] == list(TRAIN)
    assert_agrees(estimator, model)
