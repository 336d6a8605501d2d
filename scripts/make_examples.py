"""Train the bundled example models on seeded, made-up data, and write them with a sample of their rows.

Usage: python scripts/make_examples.py
"""

import json
import pickle

import lightgbm
import numpy as np
import onnx
import pandas as pd
import xgboost
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tensorwood_resources import Example, examples

TRAINING_ROWS = 6000
SAVED_ROWS = 400


def loans(example: Example, rng: np.random.Generator) -> None:
    n = TRAINING_ROWS
    age = rng.triangular(19, 34, 75, n).round()
    income = (rng.lognormal(10.45, 0.42, n) * (1 + np.minimum(age - 19, 30) / 60)).round(-3)
    table = pd.DataFrame(
        {
            "income": income.astype(int),
            "age": age.astype(int),
            "debt_ratio": rng.beta(2.5, 5, n).round(2),
            "years_employed": ((age - 18) * rng.beta(1.5, 4, n)).astype(int),
            "late_payments": rng.negative_binomial(1, 0.55, n),
            "loan_amount": (rng.lognormal(9.3, 0.6, n) + 1000).round(-3).astype(int),
        }
    )
    risk = (
        6 * (table["debt_ratio"] - 0.38)
        - 1.8 * np.log(table["income"] / 48_000)
        + 0.55 * np.minimum(table["late_payments"], 4)
        + 0.9 * np.log(table["loan_amount"] / 12_000)
        + 1.0 * (table["years_employed"] < 2)
        + 1.0 * (table["age"] < 27)
        - 1.0
    )
    decision = np.where(risk + rng.logistic(0, 0.6, n) > 0, "decline", "approve")

    rows = table.to_numpy(np.float32)
    model = GradientBoostingClassifier(n_estimators=20, max_depth=3, learning_rate=0.4, random_state=0)
    graph = to_onnx(model.fit(rows, decision), rows[:1], "loans", target_opset=17, options={"zipmap": False})
    # The exporter lists opsets in the order of a set, which changes from run to run.
    graph.opset_import.sort(key=lambda opset: opset.domain)
    onnx.helper.set_model_props(graph, {"feature_names": json.dumps(list(table.columns))})
    onnx.save(graph, example.model)
    save_rows(example, "applicant", table.assign(decision=decision))


def rents(example: Example, rng: np.random.Generator) -> None:
    n = TRAINING_ROWS
    per_m2 = {"centre": 24, "harbour": 21, "north": 15, "east": 12, "south": 13, "west": 17}
    premium = {"needs work": 0.8, "fair": 0.95, "good": 1.05, "new": 1.25}
    area = (rng.lognormal(4.0, 0.38, n) + 8).round()
    table = pd.DataFrame(
        {
            "area_m2": area.astype(int),
            "rooms": np.maximum(area / 24 + rng.normal(0, 0.5, n), 1).round().astype(int),
            "district": pd.Categorical(rng.choice(list(per_m2), n)),
            "condition": pd.Categorical(rng.choice(list(premium), n, p=[0.12, 0.33, 0.4, 0.15])),
            "year_built": rng.triangular(1890, 1985, 2024, n).round(),
            "minutes_to_metro": rng.gamma(2.5, 4, n).round() + 1,
        }
    )
    rent = (
        (250 + area * table["district"].map(per_m2).astype(float))
        * table["condition"].map(premium).astype(float)
        * (1.15 - 0.012 * np.minimum(table["minutes_to_metro"], 25))
        * np.where(table["year_built"] > 2005, 1.12, 1.0)
        * rng.lognormal(0, 0.06, n)
    )
    # Listings far from a metro tend to leave the distance out, so being missing says something.
    table.loc[rng.random(n) < table["minutes_to_metro"] / 70, "minutes_to_metro"] = np.nan
    table.loc[rng.random(n) < 0.12, "year_built"] = np.nan
    table.loc[rng.random(n) < 0.05, "condition"] = np.nan

    settings = {"objective": "regression", "num_leaves": 14, "learning_rate": 0.2}
    repeatable = {"seed": 0, "deterministic": True, "force_row_wise": True, "num_threads": 1, "verbose": -1}
    lightgbm.train(settings | repeatable, lightgbm.Dataset(table, rent), 40).save_model(example.model)
    save_rows(example, "listing", table.assign(rent=rent.round(-1)))


def energy(example: Example, rng: np.random.Generator) -> None:
    n = TRAINING_ROWS
    table = pd.DataFrame(
        {
            "outdoor_temp_c": rng.normal(13, 9, n).round(),
            "sunshine_hours": (12 * rng.beta(1.6, 2, n)).round(),
            "floor_area_m2": rng.lognormal(5.6, 0.35, n).round(-1),
            "window_share": rng.uniform(0.1, 0.7, n).round(2),
            "insulation_cm": rng.integers(2, 31, n),
        }
    )
    temperature, sunshine, area, windows, insulation = (table[name] for name in table)
    leak = 0.5 + windows + 4 / (insulation + 3)
    use = pd.DataFrame(
        {
            "heating_kwh": 0.02 * area * leak * np.maximum(17 - temperature, 0),
            "cooling_kwh": 0.04 * area * np.maximum(temperature + 1.5 * sunshine * windows - 20, 0),
            "lighting_kwh": 0.14 * area * (1.1 - sunshine * windows / 9),
        }
    ) * rng.lognormal(0, 0.08, (n, 3))

    settings = {"multi_strategy": "multi_output_tree", "max_depth": 4, "eta": 0.35, "nthread": 1}
    xgboost.train(settings, xgboost.DMatrix(table, use), 20).save_model(example.model)
    save_rows(example, "reading", table.join(use.round(1)))


def churn(example: Example, rng: np.random.Generator) -> None:
    n = TRAINING_ROWS
    by_contract = {"monthly": 0.9, "one year": -0.5, "two years": -1.6}
    by_payment = {"card": -0.2, "cheque": 0.7, "direct debit": -0.4}
    table = pd.DataFrame(
        {
            "months_with_us": rng.gamma(1.6, 16, n).round().astype(int) + 1,
            "contract": rng.choice(list(by_contract), n, p=[0.5, 0.28, 0.22]),
            "monthly_bill": rng.lognormal(4.0, 0.4, n).round(2),
            "payment": rng.choice(list(by_payment), n),
            "support_calls": rng.negative_binomial(1, 0.45, n),
            "satisfaction": rng.binomial(9, 0.65, n) + 1.0,
        }
    )
    risk = (
        table["contract"].map(by_contract)
        + table["payment"].map(by_payment)
        - 0.8 * np.log(table["months_with_us"] / 18)
        + 1.5 * np.log(table["monthly_bill"] / 55)
        + 0.4 * np.minimum(table["support_calls"], 5)
        - 0.5 * (table["satisfaction"] - 7)
        - 1.3
    )
    outcome = np.where(risk + rng.logistic(0, 0.6, n) > 0, "cancels", "stays")
    table.loc[rng.random(n) < 0.15, "satisfaction"] = np.nan
    table.loc[rng.random(n) < 0.05, "payment"] = np.nan

    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    columns = ColumnTransformer(
        [
            ("numbers", numbers, ["months_with_us", "monthly_bill", "support_calls", "satisfaction"]),
            ("words", words, ["contract", "payment"]),
        ]
    )
    forest = RandomForestClassifier(n_estimators=12, max_depth=4, max_features=0.5, random_state=0)
    example.model.write_bytes(pickle.dumps(make_pipeline(columns, forest).fit(table, outcome), protocol=4))
    save_rows(example, "customer", table.assign(outcome=outcome))

    # A year on: a rival has drawn off those who pay most by the month, and the way of paying is left out.
    later = risk + 2.5 * ((table["contract"] == "monthly") & (table["monthly_bill"] > 60)) - 0.3
    outcome = np.where(later + rng.logistic(0, 0.6, n) > 0, "cancels", "stays")
    contracts = pd.CategoricalDtype(["two years", "one year", "monthly"])
    booster = lightgbm.LGBMClassifier(
        n_estimators=20, num_leaves=8, learning_rate=0.15, random_state=0, n_jobs=1, verbose=-1
    ).fit(table.drop(columns="payment").astype({"contract": contracts}), outcome)
    assert example.retrained is not None
    example.retrained.write_bytes(pickle.dumps(booster, protocol=4))


def save_rows(example: Example, id_column: str, table: pd.DataFrame) -> None:
    sample = table.head(SAVED_ROWS).copy()
    sample.insert(0, id_column, [f"{id_column[0].upper()}{1001 + row}" for row in range(SAVED_ROWS)])
    sample.to_csv(example.data, index=False, float_format="%g", lineterminator="\n")


def main() -> None:
    for seed, (make, example) in enumerate(zip((loans, rents, energy, churn), examples(), strict=True)):
        example.model.parent.mkdir(exist_ok=True)
        make(example, np.random.default_rng(seed))
        print(f"Wrote {example.model.name} and {example.data.name}")


if __name__ == "__main__":
    main()
