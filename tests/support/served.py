"""A pipeline, a LightGBM and a CatBoost, each fitted on one raw table of numbers, words and gaps."""

from functools import cache

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.support.pipelines import signal, table

KINDS = ("pipeline", "lightgbm", "catboost")
FEATURES = ["age", "region", "ratio", "balance", "plan", "visits"]
WORDS = ["region", "plan"]


def raw_table(kind, rows=400, seed=1):
    """With an id and a note beside the features. Only the table of seed 0, for training, lacks “abroad”."""
    frame = table(rows, seed)[["note", *FEATURES]]
    frame.insert(0, "id", np.arange(rows) + 2**60)
    if seed:
        frame.loc[frame.index % 37 == 5, "region"] = "abroad"
    # CatBoost takes no gap among categories.
    return frame.fillna({"plan": "none"}) if kind == "catboost" else frame


def for_library(kind, frame):
    return frame[FEATURES].astype(dict.fromkeys(WORDS, "category") if kind == "lightgbm" else {})


@cache
def fitted(kind):
    score = signal(table(1500, 0))
    labels = np.where(score > np.median(score), "stays", "leaves")
    model = {
        "pipeline": lambda: make_pipeline(
            make_column_transformer(
                (OneHotEncoder(handle_unknown="ignore", sparse_output=False), WORDS),
                remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
            ),
            GradientBoostingClassifier(n_estimators=20, random_state=0),
        ),
        "lightgbm": lambda: LGBMClassifier(n_estimators=20, min_data_per_group=5, n_jobs=1, verbose=-1),
        "catboost": lambda: CatBoostClassifier(
            20, depth=4, cat_features=WORDS, thread_count=1, verbose=0, allow_writing_files=False
        ),
    }[kind]()
    return model.fit(for_library(kind, raw_table(kind, 1500, 0)), labels)


def assert_as_library(kind, frame, label, probabilities):
    model, given = fitted(kind), for_library(kind, pd.DataFrame(frame))
    np.testing.assert_allclose(probabilities, model.predict_proba(given), rtol=0, atol=2e-6)
    assert list(label) == list(model.predict(given))
