"""Random scikit-learn pipelines on one small table of numbers, words and gaps."""

import pickle
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, feature_selection
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import tensorwood

NUMBERS = ["age", "ratio", "balance", "visits"]
WORDS = ["region", "plan"]
CODES = ["grade", "member"]
REGIONS = ["north", "south", "east", "west", "Zürich", "isles", "coast"]


def table(rows, seed, gaps=True):
    """Numbers of at most six digits, as tables hold them. `age` and `region` never have a gap."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "region": rng.choice(REGIONS, rows, p=[0.3, 0.25, 0.2, 0.15, 0.06, 0.02, 0.02]),
            "ratio": rng.uniform(0.01, 1, rows).round(3),
            "note": [f"free text {at}" for at in range(rows)],
            "balance": rng.normal(200, 2000, rows).round(2),
            "plan": rng.choice(["basic", "plus", "max"], rows),
            "visits": rng.poisson(1.2, rows).astype(float),
            "grade": rng.choice([1, 2, 2.5, 0.1, 10], rows),
            "member": rng.random(rows) < 0.4,
        }
    )
    for name in ("ratio", "balance", "visits", "plan", "grade") if gaps else ():
        frame[name] = frame[name].mask(rng.random(rows) < 0.12)
    return frame


def signal(frame):
    numbers = frame[[*NUMBERS, *CODES]].astype(float)
    scaled = ((numbers - numbers.mean()) / numbers.std()).fillna(1.5)
    by_region = frame.region.map(dict(zip(REGIONS, [0, 1, -1, 2, -2, 3, -3], strict=True)))
    return (
        np.sin(2 * scaled).sum(axis=1) + by_region + (frame.plan == "max") - 2 * frame.plan.isna()
    ).to_numpy()


def _one(rng, choices):
    return choices[rng.integers(len(choices))]


def _scaler(rng):
    return _one(
        rng,
        [
            pre.StandardScaler(with_mean=bool(rng.integers(2))),
            pre.MinMaxScaler((-1, 3), clip=bool(rng.integers(2))),
            pre.MaxAbsScaler(),
            pre.RobustScaler(),
            pre.PowerTransformer(standardize=bool(rng.integers(2))),
            pre.QuantileTransformer(n_quantiles=40, output_distribution=_one(rng, ["uniform", "normal"])),
            pre.FunctionTransformer(
                _one(rng, [np.arcsinh, np.abs, np.square, np.cbrt, np.negative, np.floor])
            ),
            pre.FunctionTransformer(np.clip, kw_args={"a_min": 0.2, "a_max": 60}),
        ],
    )


def _imputer(rng):
    strategy = _one(rng, ["mean", "median", "most_frequent", "constant"])
    return SimpleImputer(strategy=strategy, add_indicator=bool(rng.integers(2)))


def _for_numbers(rng, sparse):
    bins = pre.KBinsDiscretizer(5, encode=_one(rng, ["ordinal", "onehot" if sparse else "onehot-dense"]))
    return _one(
        rng,
        [
            "passthrough",
            _scaler(rng),
            make_pipeline(_imputer(rng), _scaler(rng)),
            make_pipeline(_scaler(rng), _imputer(rng), _scaler(rng)),
            make_pipeline(SimpleImputer(), _one(rng, [bins, pre.Binarizer(threshold=0.3)])),
            make_pipeline(pre.FunctionTransformer(np.abs), pre.FunctionTransformer(np.log1p), _scaler(rng)),
            FeatureUnion([("a", _scaler(rng)), ("b", MissingIndicator())], transformer_weights={"a": 0.3}),
        ],
    )


def _for_categories(rng, sparse, fill):
    rare = _one(rng, [{}, {"min_frequency": 25}, {"max_categories": 3}])
    unknown = _one(rng, ["error", "ignore", "infrequent_if_exist", "warn"])
    drop, dtype = _one(rng, [None, "first", "if_binary"]), _one(rng, [np.float64, np.float32, int])
    one_hot = pre.OneHotEncoder(handle_unknown=unknown, drop=drop, sparse_output=sparse, dtype=dtype, **rare)
    lenient = {"handle_unknown": "use_encoded_value", "unknown_value": _one(rng, [-1, np.nan])}
    ordinal = pre.OrdinalEncoder(
        encoded_missing_value=_one(rng, [-2, np.nan]), **rare, **_one(rng, [{}, lenient])
    )
    encoder = _one(rng, [one_hot, one_hot, ordinal, pre.TargetEncoder()])
    imputers = [SimpleImputer(strategy="most_frequent"), SimpleImputer(strategy="constant", fill_value=fill)]
    return _one(rng, [encoder, make_pipeline(_one(rng, imputers), encoder)])


def _estimator(rng):
    few = {"n_estimators": 6, "max_depth": 4, "random_state": 0}
    light = {"min_child_samples": 4, "verbose": -1, "n_jobs": 1, **few}
    return _one(
        rng,
        [
            XGBClassifier(n_jobs=1, **few),
            XGBRegressor(n_jobs=1, **few),
            LGBMClassifier(**light),
            LGBMRegressor(**light),
            ensemble.RandomForestClassifier(**few),
            ensemble.ExtraTreesRegressor(**few),
            ensemble.HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=5),
            DecisionTreeRegressor(max_depth=7, random_state=0),
            CatBoostRegressor(verbose=0, allow_writing_files=False, thread_count=1, **few),
        ],
    )


def _unfitted(rng):
    sparse = rng.random() < 0.45
    numbers = rng.permutation(NUMBERS).tolist()
    parts = [
        ("first", _for_numbers(rng, sparse), numbers[:2]),
        ("second", _for_numbers(rng, sparse), numbers[1:3]),
        ("words", _for_categories(rng, sparse, "none given"), WORDS),
        ("codes", _for_categories(rng, sparse, -1), CODES),
        ("again", *_one(rng, [(_for_categories(rng, sparse, "?"), ["plan"]), (_scaler(rng), ["grade"])])),
        ("free", "drop", ["note"]),
    ]
    columns = ColumnTransformer(
        [parts[at] for at in rng.permutation(len(parts))],
        remainder=_one(rng, ["drop", "passthrough", pre.RobustScaler()]),
        sparse_threshold=float(sparse),
        transformer_weights=_one(rng, [None, {"first": 2.5, "codes": -1}]),
    )
    after = [
        "passthrough",
        pre.StandardScaler(with_mean=not sparse),
        pre.MaxAbsScaler(),
        pre.QuantileTransformer(n_quantiles=20),
        feature_selection.VarianceThreshold(0.05),
        make_pipeline(_imputer(rng), feature_selection.SelectKBest(feature_selection.f_regression, k=9)),
    ]
    pipeline = Pipeline([("columns", columns), ("after", _one(rng, after)), ("trees", _estimator(rng))])
    return pipeline if sparse or rng.random() < 0.7 else pipeline.set_output(transform="pandas")


def fitted(pipeline, frame):
    target = signal(frame)
    is_classifier = "Classifier" in type(pipeline[-1]).__name__
    with warnings.catch_warnings(action="ignore"):
        return pipeline.fit(frame, np.digitize(target, [-1, 1]) if is_classifier else target)


def random_pipeline(seed):
    """A fitted pipeline and its table. Those that scikit-learn cannot fit are drawn again."""
    rng, frame = np.random.default_rng(seed), table(300, seed)
    while True:
        try:
            return fitted(_unfitted(rng), frame), frame
        except (ValueError, TypeError):
            continue


def scores(pipeline, frame):
    """[rows, outputs] from the library itself."""
    with warnings.catch_warnings(action="ignore"):
        found = getattr(pipeline, "predict_proba", pipeline.predict)(frame)
    return np.asarray(found).reshape(len(frame), -1)


def opened(saved, folder, **options):
    (folder / "pipeline.pkl").write_bytes(pickle.dumps(saved))
    return tensorwood.load(folder / "pipeline.pkl", **options)


def written(frame, folder):
    frame.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"


def ours(model, frame, folder):
    """As `scores`, from the file that pandas writes."""
    with warnings.catch_warnings(action="ignore"):
        outputs = tensorwood.predict(model, written(frame, folder))
    return outputs.get("probabilities", outputs.get("prediction"))


def assert_agrees(pipeline, frame, folder, model=None, **options):
    """The source model and its default conversion, against the library. Returns both."""
    model = model or opened(pipeline, folder, **options)
    conversion = tensorwood.convert(model)
    for each in (model, conversion):
        np.testing.assert_allclose(ours(each, frame, folder), scores(pipeline, frame), rtol=1e-5, atol=1e-5)
    return model, conversion


def is_refused(pipeline, frame):
    try:
        scores(pipeline, frame)
    except ValueError:
        return True
    return False
