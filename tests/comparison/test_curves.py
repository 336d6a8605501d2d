"""Both curves against the libraries, which score the frame with the column overwritten."""

import numpy as np
import pytest

import tensorwood
from tensorwood.comparison.curves import PairedResponder
from tensorwood.model.forest import NONE
from tests.support import retraining

pytestmark = pytest.mark.filterwarnings("ignore:.*islands")

FRAME = retraining.applications(200)


@pytest.fixture(scope="module")
def table():
    with pytest.warns(UserWarning, match="islands"):
        return tensorwood.compare(*retraining.old_and_new(), FRAME).table


def curves(table, name, row):
    responder = PairedResponder(table)
    return responder, responder.curves(next(each for each in table.columns if each.name == name), row)


def expected(name, value, row):
    rows = FRAME if row is None else FRAME.iloc[[row]]
    return [scores.mean() for scores in retraining.library_scores(rows.assign(**{name: value}))]


@pytest.mark.parametrize("row", [None, 7])
@pytest.mark.parametrize("name", ["age", "utilisation", "phone_digits"])
def test_a_number_that_one_model_or_both_take(table, name, row):
    found = curves(table, name, row)[1]
    for value in FRAME[name].quantile([0.1, 0.5, 0.9]):
        ours = [found.curves[role].at(np.array([value]))[0] for role in ("old", "new")]
        np.testing.assert_allclose(ours, expected(name, value, row), rtol=1e-9)


@pytest.mark.parametrize("row", [None, 7])
def test_categories_line_up_by_name_with_one_that_the_old_model_never_saw(table, row):
    found = curves(table, "region", row)[1]
    for name in (*retraining.REGIONS, "islands"):
        ours = [curve.of(curve.categories.index(name)) for curve in found.curves.values()]
        np.testing.assert_allclose(ours, expected("region", name, row), rtol=1e-9)
    assert (
        dict(zip(found.spread.categories, found.spread.counts, strict=True))
        == FRAME.region.value_counts().to_dict()
    )


def test_a_step_leads_to_a_split_at_its_threshold(table):
    responder, found = curves(table, "age", None)
    curve, forest = found.curves["new"], table.new.model.ensembles[0].forest
    step = int(np.abs(np.diff(curve.scores)).argmax()) + 1
    split = responder.cause(found, "new", step).split
    assert forest.feature[split] == retraining.NEW_COLUMNS.index("age")
    assert curve.last[step - 1] <= forest.threshold[split] < curve.first[step]
    responder, found = curves(table, "utilisation", None)
    assert responder.cause(found, "old", NONE) is None
