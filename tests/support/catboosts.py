"""Small CatBoost models with categorical features, and raw frames for them."""

import tempfile
from pathlib import Path

import catboost
import numpy as np
import pandas as pd

from tensorwood.formats.catboost.read import read_cbm

QUIET = {"logging_level": "Silent", "thread_count": 1, "allow_writing_files": False}
CATEGORIES = {
    "city": ["Zürich", "Bern", "Basel", "São Paulo", "東京", "Lyon", "Porto"],
    "job": ["nurse", "cook", "pilot", "clerk", "head of a rather long department"],
    "floor": [0, 1, 2, 7, 12, -1],
    "sex": ["f", "m"],
    "owner": [True, False],
}
UNSEEN = {"city": "Atlantis", "job": "wizard", "floor": 99, "sex": "x"}


def people(count, seed=0, unseen=False):
    """A frame, and a signal that needs combinations of its columns."""
    rng = np.random.default_rng(seed)
    codes = {name: rng.integers(len(values), size=count) for name, values in CATEGORIES.items()}
    age = np.where(rng.random(count) < 0.1, np.nan, rng.integers(18, 70, count))
    frame = pd.DataFrame({"age": age} | {name: np.array(CATEGORIES[name])[at] for name, at in codes.items()})
    frame["income"] = rng.normal(size=count).round(3)
    signal = (
        (codes["city"] + codes["job"]) % 3
        + 2 * ((age > 40) == (codes["floor"] % 2))
        + 2 * (codes["sex"] == codes["city"] % 2)
        + np.isnan(age) * (codes["job"] % 2)
        + codes["owner"]
        + (codes["city"] + codes["floor"]) / 3
        + frame["income"].to_numpy() / 2
    )
    for name, value in UNSEEN.items() if unseen else ():
        frame.loc[rng.random(count) < 0.1, name] = value
    return frame, signal


def trained(loss="Logloss", frame=None, signal=None, **parameters):
    if frame is None:
        frame, signal = people(600)
    rank = signal.argsort().argsort() / len(signal)
    y = {
        "Logloss": rank > 0.5,
        "MultiClass": np.array(["low", "mid", "high"])[(rank * 3).astype(int)],
        "MultiRMSE": np.column_stack([signal, signal % 2]),
        "Poisson": rank * 5,
    }.get(loss, signal)
    kind = catboost.CatBoostClassifier if loss in ("Logloss", "MultiClass") else catboost.CatBoostRegressor
    categorical = [name for name in frame if frame[name].dtype.kind != "f"]
    settings = {"iterations": 25, "depth": 4, "learning_rate": 0.3, "cat_features": categorical}
    # Below 200 iterations, CatBoost makes no combinations unless it is asked to.
    settings |= {"max_ctr_complexity": 4, "loss_function": loss} | QUIET
    return kind(**settings | parameters).fit(frame, y.astype(int) if loss == "Logloss" else y)


def cbm_of(fitted):
    return fitted.__getstate__()["__model"]


def json_of(fitted, **options):
    with tempfile.TemporaryDirectory() as folder:
        fitted.save_model(str(path := Path(folder, "model.json")), "json", **options)
        return path.read_bytes()


def read_fitted(fitted):
    return read_cbm(cbm_of(fitted))


def scores_of(fitted, frame):
    call = fitted.predict_proba if isinstance(fitted, catboost.CatBoostClassifier) else fitted.predict
    return call(frame).reshape(len(frame), -1)


if __name__ == "__main__":
    sample, rows = trained(iterations=12), people(40, seed=1, unseen=True)[0]
    sample.save_model("packaging/samples/people.cbm")
    rows.assign(catboost=scores_of(sample, rows)[:, 1]).to_csv("packaging/samples/people.csv", index=False)
