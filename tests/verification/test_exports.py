"""A model file against the ONNX export that another tool made of it."""

import warnings
from dataclasses import replace

import numpy as np
import onnx
import onnxmltools
import pytest
import skops.io
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

from tensorwood import convert
from tensorwood.formats.load import read
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.probes.floats import rounded
from tensorwood.verification.verify import verify
from tests.support.boosters import saved, target, train_lightgbm, train_xgboost, training_data
from tests.support.verifying import faults, libraries_in_process, with_forest  # noqa: F401

INPUT = [("float_input", FloatTensorType([None, 4]))]


@pytest.fixture
def against(tmp_path):
    def check(content, graph):
        onnx.save(graph, tmp_path / "export.onnx")
        model = read(content)
        return model.ensembles[0].forest, verify(model, tmp_path / "export.onnx", device="cpu")

    return check


def test_onnxmltools_rounds_lightgbm_thresholds_the_wrong_way(against):
    booster = train_lightgbm("binary", 8, True, objective="binary")
    forest, report = against(saved(booster), onnxmltools.convert_lightgbm(booster, initial_types=INPUT))

    found = next(found for found in faults(report) if found.cause is Cause.THRESHOLD_ROUNDING)
    why = found.example
    assert not report.equivalent
    assert report.reference.startswith("LightGBM")
    assert why.threshold == forest.threshold[why.split_node]
    assert why.value == float(np.float32(why.threshold)) > why.threshold
    assert why.reference_left is False
    assert f"{why.value!r}. The reference goes right, and the converted graph goes left." in why.text


def test_skl2onnx_drops_the_nan_routing_of_a_forest(against):
    X, signal = training_data()
    names = np.array(["low", "middle", "high"])[target(signal, "classes")]
    estimator = RandomForestClassifier(5, max_depth=4, random_state=0).fit(X, names)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        forest, report = against(skops.io.dumps(estimator), to_onnx(estimator, X[:1].astype(np.float32)))

    (found,) = faults(report)
    assert found.cause is Cause.MISSING_RULE
    assert "missing-value rule" in report.verdict
    assert np.isnan(found.example.value)
    assert found.example.reference_left == forest.missing_left[found.example.split_node]
    assert report.checks[0].labels_changed > 0
    assert any("refuses rows with infinite" in note for note in report.not_tested)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("real", {}),
        ("binary", {"objective": "binary:logistic"}),
        ("classes", {"objective": "multi:softprob", "num_class": 3}),
    ],
)
def test_a_right_export_of_xgboost_passes_under_its_own_names(against, kind, parameters):
    booster = train_xgboost(kind, 6, **parameters)
    _, report = against(saved(booster), onnxmltools.convert_xgboost(booster, initial_types=INPUT))
    assert report.equivalent, report.verdict
    assert "tree operators" in report.converted.description
    assert any("outputs alone" in note for note in report.not_tested)


def anonymous(conversion):
    """As a tool would write it that leaves no way to look inside."""
    graph = conversion.graph
    graph.ClearField("metadata_props")
    for table in graph.graph.initializer:
        table.ClearField("doc_string")
    return graph


def test_a_graph_that_cannot_be_opened_is_judged_by_its_outputs(against):
    content = saved(train_lightgbm("real", 8))
    model = read(content)
    forest = model.ensembles[0].forest

    _, report = against(content, anonymous(convert(model)))
    assert report.equivalent
    assert "outputs agree" in report.verdict
    assert report.checks[0].leaf_rows == 0

    mistakes = {
        Cause.THRESHOLD_ROUNDING: {"threshold": rounded(forest.threshold, np.float32)},
        Cause.MISSING_RULE: {"missing_left": np.zeros(forest.n_nodes, bool)},
        Cause.OTHER_MODEL: {"base": forest.base + 1},
    }
    for cause, changes in mistakes.items():
        _, report = against(content, anonymous(convert(with_forest(model, **changes))))
        assert [found.cause for found in faults(report)] == [cause]


def test_another_models_conversion_differs(against):
    others = [train_xgboost("share", 3), train_xgboost("real", 5), train_xgboost("targets", 3)]
    for other in others:
        _, report = against(saved(train_xgboost("real", 3)), convert(read(saved(other))).graph)
        assert not report.equivalent
        assert report.verdict.startswith("Not equivalent")


@pytest.mark.parametrize("rounds", [8, 9])
def test_a_retrained_model_is_called_a_different_model(against, rounds):
    X, signal = training_data()
    retrained = train_lightgbm("real", rounds, data=(X[20:], signal[20:]))
    other = replace(read(saved(retrained)), sha256="0" * 64)
    _, report = against(saved(train_lightgbm("real", 8)), convert(other).graph)
    assert report.verdict.endswith("the likely cause is a different model.")
    assert [found.cause for found in faults(report)] == [report.cause] == [Cause.OTHER_MODEL]


def test_a_graph_of_another_width_is_a_verdict_with_nothing_compared(against):
    X, signal = training_data()
    narrow = read(saved(train_lightgbm(data=(X[:, :3], signal))))
    _, report = against(saved(train_lightgbm()), convert(narrow).graph)
    assert not report.equivalent
    assert report.checks == ()
    assert "reads 3 values in each row" in report.verdict
    assert "Not equivalent" in report.to_html()
