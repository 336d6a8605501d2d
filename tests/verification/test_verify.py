"""The user's rows, the reference, and the differences that are no fault."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from tensorwood import convert
from tensorwood.base.errors import Cancelled, DataError, ModelError, TensorwoodError
from tensorwood.data.match import Rows
from tensorwood.formats.load import read
from tensorwood.model.evaluate import evaluate
from tensorwood.model.forest import Rule
from tensorwood.model.head import Head, Labels
from tensorwood.runtime.references.library import LibraryPredictor, LibraryUnavailable
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.verify import verify
from tests.support.boosters import saved, train_lightgbm, train_xgboost, training_data
from tests.support.forests import model_of, random_forest
from tests.support.gpu import webgpu
from tests.support.verifying import changed, faults, libraries_in_process, with_forest  # noqa: F401

X = training_data()[0]


@functools.cache
def classifier():
    booster = train_lightgbm("binary", 10, objective="binary")
    model = read(saved(booster))
    return booster, model, convert(model)


def rows_of(values, **extra):
    texts = {
        name: np.array([str(cell) for cell in cells], np.dtypes.StringDType())
        for name, cells in extra.items()
    }
    return Rows({"features": values}, np.arange(len(values)) + 2, texts)


def test_rows_that_differ_only_by_float32_rounding_fail_and_float64_cures_them():
    booster, model, conversion = classifier()
    forest = model.ensembles[0].forest
    on_thresholds = X[:200].copy()
    roots = forest.roots[np.arange(200) % forest.n_trees]
    on_thresholds[np.arange(200), forest.feature[roots]] = forest.threshold[roots] * (
        1 + 1e-12 * (np.arange(200) // 100)
    )
    leaves = [
        booster.predict(on_thresholds.astype(kind), pred_leaf=True) for kind in (np.float64, np.float32)
    ]
    moved = np.flatnonzero((leaves[0] != leaves[1]).any(axis=1))

    report = verify(model, conversion, rows=rows_of(on_thresholds), device="cpu")

    data = report.checks[0]
    assert (report.equivalent, report.conversion_holds, report.needs_float64) == (False, False, True)
    assert report.cause is Cause.INPUT_ROUNDING
    assert data.rounded_rows == data.faulty_rows == data.wrong_leaf_rows == len(moved)
    assert f"{len(moved)} of your 200 rows" in report.verdict
    assert "--input-type float64" in report.verdict
    assert data.worst[0].number - 2 in moved
    assert data.worst[0].diagnosis.value == pytest.approx(data.worst[0].diagnosis.threshold, rel=1e-7)

    wide = verify(model, convert(model, input_type="float64"), rows=rows_of(on_thresholds), device="cpu")
    assert wide.equivalent
    assert wide.checks[0].rounded_rows == 0
    assert wide.checks[0].largest_difference < 1e-14


def test_a_float64_graph_of_a_float32_model_is_probed_between_its_floats():
    model = read(saved(train_xgboost("real", 4, True)))
    assert verify(model, convert(model, input_type="float64"), device="cpu").equivalent


def test_labels_and_decisions_that_change_are_counted_over_all_batches(monkeypatch):
    monkeypatch.setattr("tensorwood.verification.probes.prober._MOST_BATCH_ROWS", 64)
    booster, model, _ = classifier()
    wrong = with_forest(model, base=np.array([0.5]))
    before, after = booster.predict(X), evaluate(wrong.ensembles[0].forest, X).scores[:, 1]

    rows = rows_of(X, customer=[f"c{row}" for row in range(len(X))])
    data = verify(model, convert(wrong), rows=rows, cutoff=0.3, device="cpu").checks[0]

    assert data.rows == data.faulty_rows == sum(data.histogram.counts) == len(X)
    assert data.labels_changed == ((before > 0.5) != (after > 0.5)).sum() > 0
    assert data.decisions_flipped == ((before >= 0.3) != (after >= 0.3)).sum() > 0
    assert data.largest_difference == pytest.approx(np.abs(before - after).max(), abs=1e-6)
    assert [row.difference for row in data.worst] == pytest.approx(
        np.sort(after - before)[::-1][:100], abs=1e-6
    )
    assert (
        {row.output for row in data.worst}
        == {data.scatter.output, data.largest_output}
        == {"probabilities_1"}
    )
    assert [row.reference for row in data.worst] == [before[row.number - 2] for row in data.worst]
    assert set(data.scatter.reference) <= set(before)
    assert all(row.extra == {"customer": f"c{row.number - 2}"} for row in data.worst)


def test_a_label_that_changes_on_a_tie_is_counted_and_stated():
    forest = random_forest(0, trees=2, depth=0, outputs=2, head=Head(labels=Labels(("no", "yes"))))
    model = with_forest(model_of(forest), value=np.array([[1.0], [1 + 1e-9]]), base=np.zeros(2))

    report = verify(model, convert(model), device="cpu")

    (check,) = report.checks
    assert report.equivalent
    assert check.tied_rows == check.labels_changed == check.rows
    assert "a tie within rounding changes the label" in report.verdict
    assert (check.worst[0].reference_label, check.worst[0].converted_label) == ("yes", "no")


def test_subnormals_that_the_device_flushes_are_counted_apart_and_hide_no_fault():
    forest = random_forest(1, trees=3, depth=2, rules=(Rule.LE, Rule.LT), awkward=(), stop=0)
    model = with_forest(model_of(forest), threshold=changed(forest.threshold, forest.roots, 0))
    device = webgpu()

    report = verify(model, convert(model), device=device)

    assert report.equivalent, report.verdict
    assert report.checks[0].leaf_rows == report.checks[0].rows
    assert set(report.providers) == {device.provider}
    if device.software:
        assert report.checks[0].flushed_rows > 0
        assert "subnormal" in report.verdict
        assert any("No real GPU" in note for note in report.not_tested)
        report = verify(
            model, convert(model), rows=rows_of(np.full((1, forest.n_features), 1e-40)), device=device
        )
        assert (report.equivalent, report.cause, report.needs_float64) == (False, Cause.SUBNORMAL, False)
    other = Rule.LE + Rule.LT - forest.rule[0]
    report = verify(model, convert(with_forest(model, rule=changed(forest.rule, 0, other))), device=device)
    assert {found.example.split_node for found in faults(report)} == {0}


@pytest.mark.parametrize("why", ["newer", "absent"])
def test_without_the_library_our_evaluator_stands_in_and_the_verdict_says_so(why, monkeypatch):
    model = read(saved(train_xgboost()))
    if why == "newer":
        model = replace(model, library_version="99.0.0")
    else:
        monkeypatch.setattr("tensorwood.runtime.references.xgboost.XGBoost.module", "not_installed")

    report = verify(model, convert(model), device="cpu")

    assert report.equivalent
    assert not report.independent
    assert "own evaluator" in report.reference
    assert "does not check Tensorwood's reading" in report.verdict
    assert ("is older" if why == "newer" else "not installed") in report.not_tested[0]


def test_a_library_that_fails_half_way_is_no_longer_called_independent(monkeypatch):
    def crash(*_):
        raise LibraryUnavailable("LightGBM crashed.")

    _, model, conversion = classifier()
    monkeypatch.setattr(LibraryPredictor, "leaves", crash)
    report = verify(model, conversion, device="cpu")
    assert report.equivalent
    assert not report.independent
    assert report.not_tested[0].startswith("LightGBM crashed.")


@pytest.mark.parametrize("form", ["{!r}", "{:.4f}", "{:.3g}"])
def test_a_column_of_predictions_is_the_reference_to_the_digits_that_it_has(form):
    booster, model, conversion = classifier()
    scores = booster.predict(X)
    column = [form.format(score) for score in scores.tolist()]

    report = verify(
        model, conversion, rows=rows_of(X, served=column), reference_column="served", device="cpu"
    )
    assert report.equivalent, report.verdict
    assert "the column “served”" in report.reference

    column[7] = form.format(float(scores[7]) + 0.002)
    report = verify(
        model, conversion, rows=rows_of(X, served=column), reference_column="served", device="cpu"
    )
    assert [(found.cause, found.rows) for found in faults(report)] == [(Cause.COLUMN, 1)]
    assert (report.equivalent, report.conversion_holds, report.cause) == (False, True, Cause.COLUMN)
    assert report.verdict.startswith("The reference column differs")
    assert "the converted graph agrees with LightGBM" in report.verdict
    assert (report.checks[0].worst[0].number, report.checks[0].worst[0].reference) == (9, float(column[7]))


def test_a_column_of_labels_or_one_for_each_class_is_a_reference_too():
    booster, model, conversion = classifier()
    scores = booster.predict(X)
    labels = (scores > 0.5).astype(float)
    rows = rows_of(X, said=changed(labels, 3, 1 - labels[3]), no=1 - scores, yes=scores)

    assert verify(model, conversion, rows=rows, reference_column="no, yes", device="cpu").equivalent
    data = verify(model, conversion, rows=rows, reference_column="said", device="cpu").checks[0]
    assert (data.faulty_rows, data.labels_changed, data.worst[0].number) == (1, 1, 5)


def test_requests_that_cannot_be_met_are_refused():
    _, model, conversion = classifier()
    with pytest.raises(DataError, match="no prediction in row 3"):
        verify(model, conversion, rows=rows_of(X[:2], served=[0.2, ""]), reference_column="served")
    with pytest.raises(TensorwoodError, match="--data"):
        verify(model, conversion, reference_column="served")
    with pytest.raises(TensorwoodError, match="cut-off"):
        verify(model, conversion, cutoff=float("nan"))
    with pytest.raises(ModelError, match="original model first"):
        verify(read(conversion.graph.SerializeToString()), conversion)


def test_a_budget_is_stated_and_exhaustive_lifts_it(monkeypatch):
    monkeypatch.setattr("tensorwood.verification.verify.default_budget", lambda forests: 20)
    model = model_of(random_forest(0, trees=3, depth=6, features=20, rules=(Rule.LT,), stop=0))
    conversion = convert(model)

    report = verify(model, conversion, device="cpu")
    assert report.checks[0].rows == 20
    assert "% of the reachable leaves" in report.verdict
    assert any("budget of 20 rows" in note for note in report.not_tested)

    report = verify(model, conversion, device="cpu", exhaustive=True)
    assert report.coverage.complete
    assert report.command.endswith("--exhaustive")


def test_progress_only_rises_and_can_cancel():
    _, model, conversion = classifier()
    shares = []
    verify(
        model, conversion, rows=rows_of(X), device="cpu", progress=lambda share, step: shares.append(share)
    )
    assert shares == sorted(shares)

    def cancel(share, step):
        if share > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        verify(model, conversion, device="cpu", progress=cancel)
