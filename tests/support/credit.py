"""Credit applications, and LightGBM models of them with a categorical column."""

from functools import cache

import lightgbm
import numpy as np
import pandas as pd

from tensorwood.data.match import load_rows
from tensorwood.formats.load import load

FEATURES = ["income", "debt", "region"]


@cache
def applications(count=300):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "applicant": [f"A-{100 + at}" for at in range(count)],
            "income": random.lognormal(10.6, 0.5, count).round(-1),
            "debt": random.beta(2, 5, count).round(3),
            "region": pd.Categorical(random.choice(["north", "south", "=east"], count)),
        }
    )
    risk = 8 * frame.debt - 2 * np.log(frame.income / 40_000) + (frame.region == "south")
    frame.loc[::17, "debt"] = np.nan
    return frame.assign(default=(risk > 3.6).astype(int), grade=pd.qcut(risk, 3, labels=False))


@cache
def booster(target="default", rounds=12):
    settings = {"objective": "binary"} if target == "default" else {"objective": "multiclass", "num_class": 3}
    rows = lightgbm.Dataset(applications()[FEATURES], applications()[target])
    return lightgbm.train(settings | {"verbose": -1, "num_leaves": 6, "min_data_in_leaf": 5}, rows, rounds)


def credit_files(folder, target="default", rounds=12):
    """A model's file and the table's."""
    booster(target, rounds).save_model(model := folder / f"{target}-{rounds}.txt")
    applications().to_csv(table := folder / "applications.csv", index=False)
    return model, table


def open_credit(desk, folder, target="default"):
    path, table = credit_files(folder, target)
    desk.open(model := load(path), load_rows(table, model))
    return desk
