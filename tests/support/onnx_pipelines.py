"""A raw table, and pipelines on it as skl2onnx exports them."""

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": RNG.integers(18, 80, 400),
        "income": np.where(RNG.random(400) < 0.1, np.nan, RNG.lognormal(10, 1, 400)).astype(np.float32),
        "debt": RNG.normal(size=400).astype(np.float32),
        "region": RNG.choice(["north", "south", "süd-ost", "west"], 400).astype(object),
        "rooms": RNG.integers(1, 6, 400),
    }
).astype({"region": object})
Y = FRAME.age / 20 + np.log(FRAME.income.fillna(9)) + FRAME.debt + (FRAME.region == "south") + FRAME.rooms % 2


def hot(**options):
    return pre.OneHotEncoder(sparse_output=False, **options)


def exported(steps, frame=FRAME, depth=6, trees=None):
    named = [(f"s{at}", *step) for at, step in enumerate(steps)]
    frame = frame[list(dict.fromkeys(name for _, names in steps for name in names))]
    trees = RandomForestRegressor(5, max_depth=depth, random_state=0) if trees is None else trees
    fitted = make_pipeline(ColumnTransformer(named), trees).fit(frame, Y)
    return to_onnx(fitted, frame[:1], target_opset={"": 18, "ai.onnx.ml": 3}).SerializeToString()
