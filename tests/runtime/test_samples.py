import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from tensorwood.formats.load import load, read
from tensorwood.model.evaluate import reach
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.interpreter import interpret
from tensorwood.runtime.samples import sample_feeds
from tensorwood.runtime.session import Session
from tests.support.commands import LOANS, RENTS
from tests.support.forests import model_of, random_forest
from tests.support.onnx_exports import exported


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_finite_and_repeatable_whatever_the_thresholds(seed):
    model = model_of(random_forest(seed, trees=1 + seed))
    rows = sample_feeds(model, 50)["features"]
    assert (rows.shape, rows.dtype) == ((50, 4), np.float32)
    assert np.isfinite(rows).all()
    np.testing.assert_array_equal(rows, sample_feeds(model, 50)["features"])


@pytest.mark.parametrize("example", [LOANS, RENTS])
def test_rows_spread_over_the_leaves_of_a_real_model(example):
    model = load(example.model)
    (rows,), forest = sample_feeds(model, 2000).values(), model.ensembles[0].forest
    assert len(np.unique(reach(forest, rows))) > 0.9 * forest.tree_leaves.sum()


def test_rows_follow_a_scaler_in_front_of_the_trees():
    x = np.random.default_rng(0).normal(5000, 10, (200, 2)).astype(np.float32)
    fitted = make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=3)).fit(x, x.sum(axis=1))
    model = read(to_onnx(fitted, x[:1]).SerializeToString())
    assert len(np.unique(interpret(model, sample_feeds(model, 500))["variable"])) == 8


@pytest.mark.parametrize("name", ["pipeline", "pipeline with text", "bagging"])
def test_rows_hold_only_categories_that_a_pipelines_encoders_accept(name):
    model = read(exported(name)[0].SerializeToString())
    with Session(model.content, CPU) as session:
        outputs = session.run(sample_feeds(model, 200))
    assert all(len(np.unique(values)) > 1 for values in outputs.values())
