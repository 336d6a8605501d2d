"""Scalers that are dropped on the window, and pipelines that cannot be folded."""

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import KNNImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FRAME = pd.DataFrame(np.random.default_rng(0).normal(900, 50, (80, 2)).round(), columns=["rent", "area"])


def test_a_dropped_scaler_goes_in_front_of_the_model(user, tmp_path):
    scaler, forest = make_pipeline(StandardScaler(), RandomForestRegressor(3)).fit(FRAME, FRAME.rent)
    model, front, rows = (tmp_path / name for name in ("forest.pkl", "scaler.pkl", "rows.csv"))
    joblib.dump(forest, model)
    joblib.dump(scaler, front)
    FRAME.to_csv(rows, index=False)

    user.drop(front)
    assert "scaler.pkl only prepares columns" in user.words()
    user.drop(model, rows)
    assert "outside all of the model's thresholds" in user.words()
    user.drop(front)
    assert (user.workspace.model.preprocess.path, user.workspace.rows.warnings) == (front, ())
    user.drop(model)
    assert user.workspace.model.preprocess is None
    user.drop(front, rows, model)
    assert (user.workspace.model.preprocess.path, len(user.workspace.rows)) == (front, 80)


def test_a_refused_pipeline_offers_its_trees(user, tmp_path):
    pipeline = make_pipeline(KNNImputer(), RandomForestRegressor(3)).fit(FRAME, FRAME.rent)
    joblib.dump(pipeline, tmp_path / "pipeline.pkl")
    user.drop(tmp_path / "pipeline.pkl")
    assert "KNNImputer in step 1" in user.words()
    user.click("Open only the trees")
    assert user.workspace.model.trees_only
    assert "only the pipeline's trees" in user.words()
