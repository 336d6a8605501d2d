"""Credit applications, and models of them before and after the world changed."""

from functools import cache

import joblib
import numpy as np
import pandas as pd

REGIONS = ["north", "south", "east", "west"]
OLD_COLUMNS = ["income", "age", "debt_ratio", "late_payments", "region", "housing", "phone_digits"]
NEW_COLUMNS = ["region", "utilisation", "income", "age", "debt_ratio", "late_payments", "housing"]


def applications(count, seed=0, regions=(*REGIONS, "islands")):
    rng = np.random.default_rng(seed)

    def gappy(values, share):
        return pd.Series(values).mask(rng.random(count) < share)

    return pd.DataFrame(
        {
            "application_id": [f"A{100_000 + at}" for at in range(count)],
            "income": gappy(rng.lognormal(10.7, 0.5, count).round(-2), 0.06),
            "age": rng.integers(18, 80, count),
            "debt_ratio": rng.beta(2, 5, count).round(2),
            "late_payments": rng.poisson(0.6, count),
            "region": rng.choice(regions, count).astype(object),
            "housing": gappy(rng.choice(["rent", "own", "family"], count).astype(object), 0.03),
            "phone_digits": rng.integers(0, 100, count),
            "utilisation": rng.beta(2, 3, count).round(2),
            "channel": rng.choice(["branch", "web"], count),
        }
    )


def risk(frame, later):
    """In log-odds. Later on, the young in the south are a worse risk, and utilisation matters."""
    income = np.log(frame.income.fillna(30_000) / 45_000)
    before = (
        -2.6
        - 1.1 * income
        + 4 * frame.debt_ratio
        + 0.7 * frame.late_payments
        + 0.5 * (frame.housing == "rent")
    )
    since = 2.2 * ((frame.age < 35) & (frame.region == "south")) + 1.5 * (frame.utilisation - 0.4)
    return (before + later * since).to_numpy()


def history(count, later):
    """A frame, and whether each defaulted."""
    frame = applications(count, 1 + later, (*REGIONS, "islands") if later else REGIONS)
    return frame, (np.random.default_rng(3 + later).logistic(size=count) < risk(frame, later)).astype(int)


def pipeline(trees, labels, frame):
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    words = ["region", "housing"]
    steps = [
        (
            "numbers",
            make_pipeline(SimpleImputer(), StandardScaler()),
            [c for c in OLD_COLUMNS if c not in words],
        ),
        ("words", OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
    ]
    return make_pipeline(ColumnTransformer(steps), trees).fit(frame[OLD_COLUMNS], labels)


def categorical(frame, regions=("west", "islands", "south", "north", "east")):
    """For a booster, with the codes in an order of its own."""
    kinds = {
        "region": pd.CategoricalDtype(regions),
        "housing": pd.CategoricalDtype(["rent", "own", "family"]),
    }
    return frame[NEW_COLUMNS].astype(kinds)


@cache
def old_and_new(count=1500, trees=25):
    """A scikit-learn pipeline from before, and a categorical LightGBM model from after."""
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import GradientBoostingClassifier

    frame, defaulted = history(count, False)
    old = pipeline(GradientBoostingClassifier(n_estimators=trees, random_state=0), defaulted, frame)
    frame, defaulted = history(count, True)
    new = LGBMClassifier(n_estimators=trees, num_leaves=12, min_data_per_group=20, verbose=-1, n_jobs=1)
    return old, new.fit(categorical(frame), defaulted)


def saved(folder, frame, old=None, new=None):
    """The paths of the old model, the new one and the table."""
    if old is None:
        old, new = old_and_new()
    paths = folder / "scorecard.joblib", folder / "retrained.txt", folder / "applications.csv"
    joblib.dump(old, paths[0])
    new.booster_.save_model(paths[1])
    frame.to_csv(paths[2], index=False)
    return paths


def library_scores(frame):
    old, new = old_and_new()
    return old.predict_proba(frame[OLD_COLUMNS])[:, 1], new.predict_proba(categorical(frame))[:, 1]
