"""Verifying wrappers: against scikit-learn, and without it against their members combined in NumPy."""

from dataclasses import replace

import numpy as np
import pytest

import tensorwood
from tensorwood.formats.sklearn.wrappers import adaboost
from tensorwood.formats.sklearn.wrappers.members import Combiner
from tensorwood.runtime.references.unfolded import UnfoldedModel
from tests.support.verifying import libraries_in_process  # noqa: F401
from tests.support.wrappers import CASES, ROWS, assert_same, case, library_outputs, opened


def verified(model, conversion=None):
    return tensorwood.verify(model, conversion or tensorwood.convert(model), device="cpu")


@pytest.mark.parametrize("name", CASES)
def test_the_members_combined_in_numpy_give_what_the_library_does(name, monkeypatch):
    monkeypatch.setattr(UnfoldedModel, "_library", lambda *_: None)
    estimator = case(name)
    model = opened(estimator)
    found = UnfoldedModel(model, None, lambda *_: None).outputs({"features": ROWS.to_numpy()})
    assert_same(found, library_outputs(estimator, ROWS), 1e-5 if b"xgboost" in model.content else 1e-11)


@pytest.mark.parametrize("name", ["hard vote", "isolation", "several kinds of class", "tuned threshold"])
def test_with_consent_the_library_is_the_reference(name):
    report = verified(replace(opened(case(name)), trusted=True))
    assert report.equivalent
    assert report.independent


def test_without_consent_the_verdict_says_what_was_not_checked():
    report = verified(opened(case("sigmoid of one")))
    assert report.equivalent
    assert not report.independent
    assert "XGBoost" in report.reference
    assert "does not check" in report.verdict


@pytest.mark.parametrize(
    ("name", "operator", "shift"),
    [
        ("sigmoid", "Add", 1e-3),
        ("fixed threshold", "GreaterOrEqual", 0.15),
        ("median", "GreaterOrEqual", 4e5),
    ],
)
def test_a_fault_in_the_combining_step_of_a_file_is_found(name, operator, shift):
    model = opened(case(name))
    conversion = tensorwood.convert(model)
    graph = conversion.graph.graph
    tables = {table.name: table for table in graph.initializer}
    node = next(
        n for n in graph.node if n.name.startswith("host/") and n.op_type == operator and n.input[1] in tables
    )
    table = tables[node.input[1]]
    table.raw_data = (np.frombuffer(table.raw_data, np.float32) + np.float32(shift)).tobytes()
    assert not verified(model, conversion).equivalent


def test_a_fault_in_writing_a_combining_step_is_found_without_the_library(monkeypatch):
    weighted = Combiner.weighted
    monkeypatch.setattr(
        Combiner, "weighted", lambda c, x, weights, total: weighted(c, x, weights[::-1], total)
    )
    assert not verified(opened(case("soft vote"))).equivalent


def test_a_fault_in_joining_a_forest_is_found_without_the_library(monkeypatch):
    monkeypatch.setattr(adaboost, "_AGAINST_SINCE", (9,))
    assert not verified(opened(case("AdaBoost"))).equivalent
