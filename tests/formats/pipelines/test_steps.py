"""Single kinds of step, and the corners that random pipelines seldom reach."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn import decomposition, ensemble
from sklearn import feature_selection as select
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import tensorwood
from tensorwood import load
from tensorwood.formats.sklearn.preprocessing.curves import normal_quantile
from tensorwood.model.features import Unseen
from tests.support.pipelines import (
    NUMBERS,
    WORDS,
    assert_agrees,
    fitted,
    opened,
    ours,
    scores,
    signal,
    table,
    written,
)
from tests.support.verifying import libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore")

GAPS, WHOLE = table(300, 0), table(300, 0, gaps=False)
BY_F = select.f_regression


def tree():
    return DecisionTreeRegressor(max_depth=6, random_state=0)


def booster():
    """Its thresholds are training values, so the least error in a step moves a training row."""
    return XGBRegressor(n_estimators=5, max_depth=5, n_jobs=1)


def assert_verifies(pipeline, conversion, frame, folder):
    for trusted in (False, True):
        report = tensorwood.verify(
            opened(pipeline, folder, trust_pickle=trusted), conversion, written(frame, folder)
        )
        assert report.equivalent, report.verdict
        assert report.independent == trusted, report.not_tested


@pytest.mark.parametrize(
    "selector",
    [
        select.SelectPercentile(BY_F, percentile=50),
        select.SelectFpr(BY_F, alpha=0.3),
        select.SelectFdr(BY_F, alpha=0.01),
        select.SelectFwe(BY_F, alpha=0.9),
        select.GenericUnivariateSelect(BY_F, mode="k_best", param=5),
        select.RFE(Ridge(), n_features_to_select=6),
        select.SelectFromModel(Lasso(alpha=0.1)),
        select.SelectFromModel(Ridge(), threshold="0.5*median", max_features=7),
        select.SelectFromModel(ensemble.RandomForestRegressor(5, random_state=0)),
        select.SelectFromModel(ensemble.GradientBoostingRegressor(n_estimators=9), threshold="median"),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_a_selector_keeps_the_same_columns(selector, tmp_path):
    columns = make_column_transformer((pre.StandardScaler(), NUMBERS), (pre.OneHotEncoder(), WORDS))
    pipeline = fitted(make_pipeline(columns, selector, tree()), WHOLE)
    assert 0 < selector.get_support().sum() < 14
    np.testing.assert_allclose(ours(opened(pipeline, tmp_path), WHOLE, tmp_path), scores(pipeline, WHOLE))


@pytest.mark.parametrize(
    "chosen",
    [
        [0, -5],
        slice(4, 5),
        slice("balance", "balance"),
        WHOLE.columns == "ratio",
        make_column_selector(dtype_include="number"),
    ],
    ids=["indices", "slice", "named slice", "mask", "selector"],
)
def test_columns_may_be_chosen_in_any_way(chosen, tmp_path):
    columns = ColumnTransformer([("some", pre.MinMaxScaler(), chosen), ("none", pre.StandardScaler(), [])])
    pipeline = fitted(make_pipeline(columns, booster()), WHOLE)
    assert_agrees(pipeline, WHOLE, tmp_path)
    # Before 1.0 the positions were not saved.
    old = pipeline[0].__dict__.pop("_transformer_to_input_indices")
    pipeline[0]._df_columns = WHOLE.columns
    model = opened(pipeline, tmp_path)
    assert [column.feature.name for column in model.columns] == WHOLE.columns[sorted(old["some"])].tolist()


def test_a_dropped_column_is_not_asked_for(tmp_path):
    pipeline = fitted(make_pipeline(make_column_transformer((pre.StandardScaler(), ["age"])), tree()), WHOLE)
    assert_agrees(pipeline, WHOLE[["age"]], tmp_path)


def test_an_array_keeps_its_positions_and_its_numeric_categories(tmp_path):
    rows = WHOLE[["age", "ratio", "grade", "balance"]].to_numpy()
    columns = make_column_transformer((pre.OneHotEncoder(), [2]), (pre.RobustScaler(), [0, 3]))
    pipeline = make_pipeline(columns, booster()).fit(rows, signal(WHOLE))
    conversion = tensorwood.convert(opened(pipeline, tmp_path))
    np.testing.assert_allclose(
        tensorwood.predict(conversion, rows)["prediction"], scores(pipeline, rows), atol=1e-5
    )


def test_ids_that_float32_cannot_tell_apart_become_codes(tmp_path):
    frame = pd.DataFrame({"shop": 123_456_780 + WHOLE.age % 9})
    pipeline = make_pipeline(pre.OneHotEncoder(handle_unknown="ignore"), tree()).fit(frame, WHOLE.age % 9)
    model, _ = assert_agrees(pipeline, pd.concat([frame, frame + 5]), tmp_path)
    assert model.columns[0].feature.categories == tuple(range(123_456_780, 123_456_789))


@pytest.mark.parametrize(
    "before", ["passthrough", SimpleImputer(missing_values=None, strategy="constant", fill_value="other")]
)
def test_gaps_that_were_none_in_training_are_none(before, tmp_path):
    frame = GAPS[WORDS].astype(object).where(GAPS[WORDS].notna(), None)
    pipeline = make_pipeline(before, pre.OneHotEncoder(), tree()).fit(frame, signal(GAPS))
    model, conversion = assert_agrees(pipeline, frame, tmp_path)
    assert "tells None from NaN" in model.warnings[0]
    assert_verifies(pipeline, conversion, frame, tmp_path)


def test_a_stand_in_for_missing_is_filled_and_a_gap_is_then_refused(tmp_path):
    frame = GAPS.fillna({"plan": "?", "balance": -999})
    words = make_pipeline(SimpleImputer(missing_values="?", strategy="most_frequent"), pre.OrdinalEncoder())
    columns = make_column_transformer((words, ["plan"]), (SimpleImputer(missing_values=-999), ["balance"]))
    pipeline = fitted(make_pipeline(columns, booster()), frame)
    for each in assert_agrees(pipeline, frame, tmp_path):
        with pytest.raises(tensorwood.DataError, match="refuses a gap"):
            ours(each, GAPS.fillna({"plan": "?"}), tmp_path)


def test_a_column_that_was_empty_in_training_is_dropped(tmp_path):
    frame = GAPS[NUMBERS].assign(ratio=np.nan)
    pipeline = make_pipeline(SimpleImputer(add_indicator=True), booster()).fit(frame, signal(GAPS))
    assert_agrees(pipeline, GAPS[NUMBERS], tmp_path)


def test_an_unseen_category_is_refused_if_any_of_its_encoders_refuses_it(tmp_path):
    lenient = pre.OneHotEncoder(handle_unknown="ignore")
    for second, fate in ((pre.TargetEncoder(), Unseen.OTHER), (pre.OrdinalEncoder(), Unseen.REFUSED)):
        columns = make_column_transformer((lenient, ["plan"]), (second, ["plan"]))
        (column,) = opened(fitted(make_pipeline(columns, tree()), WHOLE), tmp_path).columns
        assert (column.feature.categories, column.feature.unseen) == (("basic", "max", "plus"), fate)


def test_a_target_encoder_gives_a_column_for_each_class(tmp_path):
    pipeline = make_pipeline(
        make_column_transformer((pre.TargetEncoder(), WORDS)), XGBClassifier(n_estimators=3)
    )
    assert_agrees(fitted(pipeline, GAPS), pd.concat([GAPS, GAPS.assign(region="atlantis")]), tmp_path)


def test_box_cox_and_log_refuse_rows_that_verification_then_leaves_to_the_unfolded_form(tmp_path):
    columns = make_column_transformer(
        (pre.PowerTransformer("box-cox"), ["age"]), (pre.FunctionTransformer(np.log), ["ratio"])
    )
    pipeline = fitted(make_pipeline(columns, ensemble.GradientBoostingRegressor(n_estimators=5)), WHOLE)
    assert_verifies(pipeline, assert_agrees(pipeline, WHOLE, tmp_path)[1], WHOLE, tmp_path)


def test_the_normal_quantile_is_scipys_to_the_last_bit():
    shares = np.concatenate([np.linspace(1e-7, 1 - 1e-7, 5001), np.geomspace(1e-7, 0.2, 2000)])
    assert (normal_quantile(shares) == stats.norm.ppf(shares)).all()


@pytest.mark.parametrize(
    "estimator",
    [
        XGBRegressor(n_estimators=5, enable_categorical=True),
        LGBMRegressor(n_estimators=5, verbose=-1, min_child_samples=5, min_data_per_group=5),
        ensemble.HistGradientBoostingRegressor(max_iter=5),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_pandas_categories_pass_through_to_the_estimator(estimator, tmp_path):
    frame = (
        GAPS[["age", "region", "balance", "plan"]]
        .replace("Zürich", "hills")
        .astype(dict.fromkeys(WORDS, "category"))
    )
    columns = make_column_transformer((pre.StandardScaler(), ["age", "balance"]), remainder="passthrough")
    pipeline = make_pipeline(columns, estimator).set_output(transform="pandas").fit(frame, signal(GAPS))
    assert_verifies(pipeline, assert_agrees(pipeline, frame, tmp_path)[1], frame, tmp_path)


@pytest.mark.parametrize(
    "mixer",
    [
        decomposition.PCA(5),
        decomposition.PCA(4, whiten=True),
        decomposition.TruncatedSVD(3),
        pre.Normalizer("l1"),
        pre.Normalizer("l2"),
        pre.Normalizer("max"),
        pre.PolynomialFeatures(2),
        pre.PolynomialFeatures((2, 3), interaction_only=True, include_bias=False),
    ],
    ids=str,
)
def test_a_step_that_mixes_columns_makes_derived_ones(mixer, tmp_path):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler()), ["age", "balance"]),
        (make_pipeline(SimpleImputer(), pre.PowerTransformer()), ["ratio"]),
        (
            make_pipeline(pre.FunctionTransformer(np.log1p), SimpleImputer(), pre.MinMaxScaler(clip=True)),
            ["visits"],
        ),
        (pre.OneHotEncoder(drop="first", handle_unknown="ignore"), ["plan", "member"]),
    )
    pipeline = fitted(make_pipeline(columns, mixer, booster()), GAPS)
    frame = pd.concat([GAPS, table(100, 1).assign(plan="gold")])
    model, conversion = assert_agrees(pipeline, frame, tmp_path)
    assert model.ensembles[0].derived
    if isinstance(mixer, decomposition.PCA):
        assert_verifies(pipeline, conversion, frame, tmp_path)


def test_wrappers_hold_pipelines_and_pipelines_hold_wrappers(tmp_path):
    def columns():
        numbers = make_pipeline(SimpleImputer(), pre.StandardScaler())
        words = pre.OneHotEncoder(handle_unknown="ignore", min_frequency=5)
        return make_column_transformer((numbers, NUMBERS), (words, WORDS), sparse_threshold=1)

    inner = make_pipeline(columns(), XGBClassifier(n_estimators=4, n_jobs=1))
    members = [("a", booster()), ("b", tree()), ("c", Ridge())]
    for whole in (
        CalibratedClassifierCV(inner, cv=2).fit(GAPS, signal(GAPS) > 0),
        GridSearchCV(inner, {"xgbclassifier__max_depth": [2, 3]}, cv=2).fit(GAPS, signal(GAPS) > 0),
        fitted(make_pipeline(columns(), ensemble.VotingRegressor(members)), GAPS),
    ):
        assert_verifies(whole, assert_agrees(whole, GAPS, tmp_path)[1], GAPS, tmp_path)


def test_an_unknown_step_is_refused_by_name_and_place_and_its_trees_still_open(tmp_path):
    numbers = Pipeline([("scale", pre.StandardScaler()), ("neighbours", KNNImputer())])
    pipeline = Pipeline([("columns", ColumnTransformer([("numbers", numbers, NUMBERS)])), ("trees", tree())])
    with pytest.raises(tensorwood.ModelError) as refusal:
        opened(fitted(pipeline, GAPS), tmp_path)
    place = "KNNImputer in step 2 (“neighbours”) of part 1 (“numbers”) of step 1 (“columns”) of the pipeline"
    assert place in str(refusal.value)
    assert "--trees-only" in str(refusal.value)

    model, rows = (
        load(tmp_path / "pipeline.pkl", trees_only=True, trust_pickle=True),
        pipeline[:-1].transform(GAPS),
    )
    assert "only the pipeline's trees" in model.warnings[0]
    np.testing.assert_allclose(tensorwood.predict(model, rows)["prediction"], scores(pipeline, GAPS))
    report = tensorwood.verify(model, tensorwood.convert(model), rows)
    assert (report.equivalent, report.independent, "--trees-only" in report.command) == (True, True, True)


def clean(frame):
    return frame


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([pre.FunctionTransformer(clean)], "it calls the function .*clean"),
        ([pre.FunctionTransformer(np.sin)], "it calls the function numpy.sin"),
        (
            [pre.QuantileTransformer(n_quantiles=9), decomposition.PCA()],
            "PCA in step 2 .* the quantile before it",
        ),
        ([select.SelectFromModel(booster())], "importances of a xgboost XGBRegressor"),
    ],
)
def test_what_cannot_be_exact_is_refused(steps, words, tmp_path):
    with pytest.raises(tensorwood.ModelError, match=words):
        opened(make_pipeline(*steps, tree()).fit(WHOLE[NUMBERS], signal(WHOLE)), tmp_path)


def test_trees_that_split_on_rounding_errors_are_refused(tmp_path):
    columns = make_column_transformer(
        (pre.OneHotEncoder(sparse_output=False), WORDS), ("passthrough", ["age"])
    )
    pipeline = fitted(
        make_pipeline(columns, decomposition.PCA(svd_solver="full"), XGBRegressor(n_estimators=20)), WHOLE
    )
    with pytest.raises(tensorwood.ModelError, match="no variance"):
        opened(pipeline, tmp_path)
