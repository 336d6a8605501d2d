"""The float32 conversion of a folded forest, and what verification makes of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

import tensorwood
from tensorwood.data.match import load_rows
from tensorwood.formats import compose
from tensorwood.model.decimals import as_written, cut_for_float32
from tensorwood.model.evaluate import reach
from tensorwood.model.forest import Rule, Sets
from tensorwood.runtime.session import Session
from tests.support.forests import edge_rows, random_forest
from tests.support.gpu import webgpu
from tests.support.pipelines import NUMBERS, WORDS, fitted, opened, scores, table, written
from tests.support.running import UNSLICED
from tests.support.verifying import libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore")

TRAIN = table(300, 0)


def pipeline_of(estimator):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    words = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((numbers, NUMBERS), (words, [*WORDS, "grade"]), sparse_threshold=1)
    return fitted(make_pipeline(columns, estimator), TRAIN)


@pytest.fixture(scope="module")
def boosted():
    return pipeline_of(XGBRegressor(n_estimators=8, max_depth=5, n_jobs=1))


@pytest.mark.parametrize("seed", range(5))
def test_each_float32_goes_where_its_decimal_goes(seed):
    rules = (Rule.LE, Rule.LT, Rule.GE, Rule.GT, Rule.EQ, Rule.NE, Rule.IN, Rule.NOT_IN, Rule.IN_RANGES)
    forest = random_forest(seed, trees=8, depth=5, rules=rules)
    wide = {
        "threshold": forest.threshold.clip(-99, 99).round(1),
        "sets": Sets(forest.sets.start, forest.sets.members.clip(-1e30, 1e30) / 10),
    }
    forest = replace(forest, precision=np.float64, zero_missing=forest.zero_missing & False, **wide)
    rows = np.concatenate(
        [edge_rows(forest, 1500), edge_rows(replace(forest, precision=np.float32), 1500)]
    ).astype(np.float32)
    decimals = np.array([[float(str(value)) for value in row] for row in rows])
    np.testing.assert_array_equal(as_written(rows), decimals)
    assert (reach(cut_for_float32(forest, forest.n_features), rows) == reach(forest, decimals)).all()
    assert (reach(forest, rows) != reach(forest, decimals)).any()


def test_a_long_number_that_float32_moves_fails_verification_and_float64_mends_it(boosted, tmp_path):
    model = opened(boosted, tmp_path)
    forest, at = model.ensembles[0].forest, [column.feature.name for column in model.columns].index("balance")
    cuts = np.unique(forest.threshold[(forest.feature == at) & (forest.rule < Rule.EQ)])
    frame = pd.concat(
        [TRAIN[:40].assign(balance=cut * (1 + side)) for cut in cuts for side in (-1e-12, 1e-12)]
    )
    narrow, wide = tensorwood.convert(model), tensorwood.convert(model, input_type="float64")
    with pytest.warns(match="Rounding to float32 moves"):
        mended = tensorwood.predict(narrow, written(frame, tmp_path))["prediction"]
    np.testing.assert_allclose(mended, scores(boosted, frame), atol=1e-4)
    report = tensorwood.verify(model, narrow, written(frame, tmp_path))
    assert (report.equivalent, report.needs_float64) == (False, True)
    assert tensorwood.verify(model, wide, written(frame, tmp_path)).equivalent


def test_a_conversion_that_cuts_by_the_floats_themselves_fails(boosted, tmp_path):
    model = opened(boosted, tmp_path)
    assert not tensorwood.verify(model, tensorwood.convert(replace(model, reads_decimals=False))).equivalent


def _shifted(forest):
    return replace(
        forest, threshold=np.where(forest.rule < Rule.EQ, forest.threshold * (1 + 3e-7), forest.threshold)
    )


def _gaps_turned(forest):
    return replace(forest, missing_left=forest.missing_left ^ (forest.feature == 1))


def _other_category(forest):
    return replace(forest, threshold=forest.threshold + np.isin(forest.rule, (Rule.EQ, Rule.NE)))


@pytest.mark.parametrize("fault", [_shifted, _gaps_turned, _other_category])
@pytest.mark.parametrize("by_library", [True, False], ids=["XGBoost", "own evaluator"])
def test_a_fault_in_folding_fails_verification(fault, by_library, boosted, tmp_path, monkeypatch):
    fold = compose.fold
    monkeypatch.setattr(compose, "fold", lambda *given: fault(fold(*given)))
    model = opened(
        boosted if by_library else pipeline_of(RandomForestRegressor(4, max_depth=5, random_state=0)),
        tmp_path,
    )
    report = tensorwood.verify(model, tensorwood.convert(model))
    assert not report.equivalent
    assert "unfolded pipeline" in report.reference
    assert ("XGBoost" in report.reference) == by_library


@pytest.mark.parametrize("strategy", UNSLICED)
def test_every_node_of_a_folded_pipeline_runs_on_webgpu(strategy, boosted, tmp_path):
    model = opened(boosted, tmp_path)
    feeds = load_rows(written(TRAIN, tmp_path), model).feeds
    with Session(tensorwood.convert(model, strategy=strategy).graph, webgpu()) as session:
        assert {node.provider for node in session.placement(feeds).nodes} == {"WebGpuExecutionProvider"}
        np.testing.assert_allclose(session.run(feeds)["prediction"], scores(boosted, TRAIN), atol=1e-5)
