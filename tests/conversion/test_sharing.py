"""Ensembles that read the same rows share one set of routes, and are still verified one by one."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, BaggingRegressor, IsolationForest, RandomForestClassifier

import tensorwood
from tensorwood.conversion import sharing
from tensorwood.host import walk
from tensorwood.verification.compare.causes import Cause
from tests.support.running import run_on_cpu
from tests.support.verifying import edit_table, faults

X = np.random.default_rng(0).normal(size=(120, 6)).astype(np.float32)
Y = (X[:, 0] * X[:, 1] > 0) + (X[:, 2] > 0.5) * 1
ESTIMATORS = {
    "isolation forest": IsolationForest(n_estimators=5, max_samples=32, random_state=0),
    "bagging": BaggingClassifier(n_estimators=5, random_state=0),
    "bagging on some columns": BaggingRegressor(n_estimators=5, max_features=3, random_state=0),
    "calibrated folds": CalibratedClassifierCV(RandomForestClassifier(3, max_depth=3, random_state=0)),
}


def exported(name):
    options = {"zipmap": False} if hasattr(ESTIMATORS[name], "predict_proba") else None
    return to_onnx(ESTIMATORS[name].fit(X, Y), X[:1], options=options, target_opset={"": 17, "ai.onnx.ml": 3})


def sets_of_routes(graph):
    return sum(node.name.endswith("/decide/transpose") for node in walk.all_nodes(graph.graph.node))


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("options", [{"leaf_ids": True}, {"strategy": "sliced", "target": "cpu"}])
def test_five_members_are_routed_as_one(name, options):
    source = exported(name)
    model = tensorwood.load(source)
    conversion = tensorwood.convert(model, **options)

    assert (len(model.ensembles), len(conversion.strategies), sets_of_routes(conversion.graph)) == (5, 5, 1)
    found = run_on_cpu(conversion.graph, {"X": X})
    for output, expected in run_on_cpu(source, {"X": X}).items():
        np.testing.assert_allclose(found[output], expected, atol=1e-6)
    report = tensorwood.verify(model, conversion, device="cpu")
    assert report.equivalent
    assert report.checks[0].leaf_rows == report.coverage.rows > 0


def test_a_wrong_leaf_is_traced_to_its_member():
    model = tensorwood.load(exported("bagging on some columns"))
    conversion = tensorwood.convert(model)
    edit_table(conversion.graph, "member3/score/V", lambda values: values * np.float32(1 + 1e-6))
    found = faults(tensorwood.verify(model, conversion, device="cpu"))
    assert {(each.cause, each.example.ensemble) for each in found if each.splits} == {(Cause.LEAF_VALUE, 3)}


def test_large_members_are_shared_out(monkeypatch):
    model = tensorwood.load(exported("bagging"))
    monkeypatch.setattr(
        sharing, "_MOST_SHARED_NODES", sum(each.forest.n_nodes for each in model.ensembles[:3])
    )
    conversion = tensorwood.convert(model)
    assert sets_of_routes(conversion.graph) == 2
    assert tensorwood.verify(model, conversion, device="cpu").equivalent
