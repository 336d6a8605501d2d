import csv

import numpy as np
import pytest

from tensorwood.data.match import load_rows
from tensorwood.formats.load import load
from tensorwood.runtime.interpreter import interpret
from tensorwood_resources import examples

LOANS, RENTS, ENERGY, CHURN = examples()


def column(example, name):
    with example.data.open(newline="") as stream:
        return np.array([row[name] for row in csv.DictReader(stream)])


def predictions(example):
    model = load(example.model)
    return interpret(model, load_rows(example.data, model).feeds)


@pytest.mark.parametrize("example", examples(), ids=lambda example: example.model.stem)
def test_an_example_opens_with_named_features_and_no_warning(example):
    model = load(example.model)
    rows = load_rows(example.data, model)
    names = [feature.name for feature in model.ensembles[0].features]
    header = example.data.read_text().partition("\n")[0].split(",")
    assert names == header[1 : len(names) + 1]
    assert (model.warnings, rows.warnings) == ((), ())


def test_the_classifier_mostly_gives_the_recorded_decision():
    assert np.mean(predictions(LOANS)["label"] == column(LOANS, "decision")) > 0.8


def test_the_booster_has_named_categories_and_meets_missing_values():
    model = load(RENTS.model)
    district = model.ensembles[0].features[2]
    assert "harbour" in district.categories
    assert np.isnan(load_rows(RENTS.data, model).feeds["features"]).any()
    rents = column(RENTS, "rent").astype(float)
    assert np.median(np.abs(predictions(RENTS)["prediction"][:, 0] / rents - 1)) < 0.1


def test_the_pipeline_folds_into_one_forest_over_named_categories():
    model = load(CHURN.model)
    assert model.host is None
    assert model.columns[1].feature.categories == ("monthly", "one year", "two years")
    assert np.mean(predictions(CHURN)["label"] == column(CHURN, "outcome")) > 0.75


def test_the_multi_target_model_follows_each_target():
    predicted = predictions(ENERGY)["prediction"]
    for target, name in enumerate(["heating_kwh", "cooling_kwh", "lighting_kwh"]):
        assert np.corrcoef(predicted[:, target], column(ENERGY, name).astype(float))[0, 1] > 0.9


def test_the_retrained_model_reads_the_same_table_with_other_columns_and_codes():
    model = load(CHURN.retrained)
    rows = load_rows(CHURN.data, model)
    assert (model.warnings, rows.warnings) == ((), ())
    assert "payment" in rows.extra
    assert model.columns[1].feature.categories == ("two years", "one year", "monthly")
    assert np.mean(interpret(model, rows.feeds)["label"] == column(CHURN, "outcome")) > 0.75
