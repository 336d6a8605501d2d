"""`Predictor` against bare onnxruntime on the same graph: `python -m tests.benchmarks.serving`."""

import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xgboost
from catboost import CatBoostClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tensorwood
from tensorwood.graph import files
from tensorwood.runtime.backends import CPU_PROVIDER
from tensorwood.runtime.backends.onnxruntime import open_session
from tensorwood.runtime.batches import Batcher
from tensorwood_resources import examples
from tests.benchmarks.racing import print_table, verdict

NUMBERS, WORDS, TREES, MANY = 17, ["region", "plan", "channel"], 100, 100_000


def table(rows):
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(random.normal(size=(rows, NUMBERS)).round(4)).add_prefix("number_")
    for name, count in zip(WORDS, (12, 3, 6), strict=True):
        frame[name] = random.choice([f"{name} {at}" for at in range(count)], rows)
    return frame


def fitted(frame):
    score = frame.iloc[:, :8].prod(axis=1) + frame.iloc[:, 8:NUMBERS].sum(axis=1)
    labels = (score + frame["region"].str[-1].astype(int) % 3 > 1).astype(int)
    coded = frame.astype(dict.fromkeys(WORDS, "category"))
    steps = make_column_transformer(
        (OneHotEncoder(), WORDS), remainder=make_pipeline(SimpleImputer(), StandardScaler())
    )
    cat = CatBoostClassifier(TREES, cat_features=WORDS, verbose=0, allow_writing_files=False)
    return {
        "Pipeline": make_pipeline(steps, RandomForestClassifier(TREES, max_depth=8)).fit(frame, labels),
        "LightGBM": lightgbm.LGBMClassifier(n_estimators=TREES, verbose=-1).fit(coded, labels),
        "XGBoost": xgboost.XGBClassifier(n_estimators=TREES, enable_categorical=True).fit(coded, labels),
        "CatBoost": cat.fit(frame, labels),
    }


def seconds(calls, rounds, repeats):
    """CPU time for each call, from its best round. They take turns."""
    best = dict.fromkeys(calls, np.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            started = time.process_time()
            for _ in range(repeats):
                call()
            best[name] = min(best[name], (time.process_time() - started) / repeats)
    return best


def raced(model, frame, rounds, repeats):
    """The bare call is given feeds that are already coded, cast and in order."""
    predictor = tensorwood.Predictor(model, threads=1)
    served = predictor._served
    feeds = served.coding(served.batch(frame))[0]
    batches = [batch for _, _, batch in Batcher(files.parse(served.engine.source)).batches(feeds)]
    session = open_session(served.engine.source, CPU_PROVIDER, 1)
    forms = {
        "Dictionary": frame.to_dict("records")[0] if len(frame) == 1 else frame.to_dict("list"),
        "Array": frame[list(predictor.columns)].to_numpy(),
        "pandas": frame,
        "Polars": pl.from_pandas(frame),
        "Arrow": pa.Table.from_pandas(frame),
    }
    if len(frame) == 1:
        # As read_csv leaves it, with an array for each column; and with pandas' own categories.
        apart = pd.concat([frame[[name]] for name in frame], axis=1)
        forms["pandas, scattered"] = apart.astype(
            dict.fromkeys(frame.select_dtypes(exclude="number"), "category")
        )
    calls = {name: lambda data=data: predictor(data) for name, data in forms.items()}
    found = seconds(
        {"bare": lambda: [session.run(None, batch) for batch in batches], **calls}, rounds, repeats
    )
    bare = found.pop("bare")
    return bare, {name: each / bare for name, each in found.items()}


def main():
    warnings.simplefilter("ignore")
    training, one, many = table(5000), [], []
    for name, live in fitted(training).items():
        model = tensorwood.load(live)
        for form, given in [
            ("source", model),
            ("converted", tensorwood.convert(model)),
            ("`--inputs columns`", tensorwood.convert(model, inputs="columns", data=training)),
        ]:
            one.append((f"{name}, {form}", *raced(given, table(1), 40, 25)))
        many.append((name, *raced(model, table(MANY), 3, 1)))
    for example in examples():
        one.append(
            (f"Example `{example.model.name}`", *raced(example.model, pd.read_csv(example.data)[:1], 40, 25))
        )
    for title, unit, rows in [("One row", ("µs", 1e6), one), (f"{MANY:,} rows", ("ms", 1e3), many)]:
        print_table(
            [title, f"Bare, {unit[0]}", *rows[0][2]],
            [
                [name, f"{bare * unit[1]:.0f}", *(f"{r:.2f}" for r in ratios.values())]
                for name, bare, ratios in rows
            ],
        )
    verdict("One row over a bare call, at worst", max(max(ratios.values()) for _, _, ratios in one), 3)


if __name__ == "__main__":
    main()
