from dataclasses import replace
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from onnxruntime import InferenceSession
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import tensorwood
from tensorwood.analysis.axis import OTHER
from tensorwood.analysis.causes import causes
from tensorwood.analysis.chart import Chart, drawing
from tensorwood.analysis.chart_svg import chart_svg
from tensorwood.analysis.curves import Curve, affordable_rows, row_curve, spread, table_curve
from tensorwood.analysis.monotone import Trend, monotonicity
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.score import score_of
from tensorwood.base.errors import Cancelled, DataError
from tensorwood.data.match import load_rows
from tensorwood.model.evaluate import path
from tensorwood.model.forest import NONE, Aggregate, Rule
from tensorwood.model.head import Head, Link
from tests.support import onnx_graphs, onnx_trees, wrappers
from tests.support.commands import LOANS
from tests.support.forests import edge_rows, random_forest
from tests.support.responses import Real, along, real, responder_of, telling_values

KINDS = [
    {},
    {"precision": np.float64},
    {"outputs": 3, "head": Head((Link.SOFTMAX,))},
    {"outputs": 2, "vector": True, "aggregate": Aggregate.AVERAGE},
    {"aggregate": Aggregate.MAX},
    {"outputs": 2, "vector": True, "partly_carried": True},
]


@pytest.mark.parametrize("seed", range(36))
def test_curves_equal_brute_force_on_both_sides_of_every_threshold(seed):
    forest = random_forest(seed, **KINDS[seed % len(KINDS)])
    forest = replace(forest, missing_value=1.0) if seed % 5 == 0 else forest
    rows = edge_rows(forest, 12, seed).astype(np.float64)
    responder = responder_of(forest, rows)
    for column in range(forest.n_features):
        values = telling_values(forest, column)
        # Halfway between two float32s, a float64 rounds one way or the other.
        values = np.concatenate([values, (values[1:] + values[:-1]) / 2, [np.nan]])
        expected = along(forest, rows, column, values)
        one, mean = row_curve(responder, responder.table[:1], column), table_curve(responder, column)
        assert mean.exact
        if mean.categories:
            np.testing.assert_allclose(mean.scores, along(forest, rows, column, mean.starts).mean(axis=0))
            assert np.isclose(expected.mean(axis=0)[:, None], [*mean.scores, mean.missing]).any(axis=1).all()
            continue
        values[responder.axis(column).is_missing(values)] = np.nan
        np.testing.assert_allclose(one.at(values), expected[0], atol=1e-12)
        np.testing.assert_allclose(mean.at(values), expected.mean(axis=0), atol=1e-12)
        assert (np.diff(one.scores) != 0).all()


def test_numbers_that_only_name_categories_are_shown_as_such():
    forest = random_forest(3, rules=(Rule.IN_TRUNC,), awkward=(), features=2)
    rows = np.random.default_rng(0).integers(0, 7, (30, 2)).astype(float)
    curve = table_curve(responder_of(forest, rows), 0)
    assert {"0", "6", OTHER} <= set(curve.categories)
    values = [777 if name == OTHER else float(name) for name in curve.categories]
    np.testing.assert_allclose(curve.scores, along(forest, rows, 0, values).mean(axis=0))


REAL = [
    "xgboost",
    "lightgbm",
    "catboost",
    "sigmoid",
    "sigmoid of margins",
    *(f"pipeline {n}" for n in range(4)),
]


@pytest.mark.parametrize("name", REAL)
def test_curves_equal_the_library_on_the_raw_frame(name):
    case = real(name)
    for column in case.responder.columns:
        curve = table_curve(case.responder, column)
        assert curve.exact
        if curve.categories:
            tried = [pair for pair in zip(curve.categories, curve.scores, strict=True) if pair[0] != OTHER][
                :3
            ]
        else:
            tried = [(curve.last[0], curve.scores[0]), (curve.first[-1], curve.scores[-1])]
            tried = [pair for pair in tried if np.isfinite(pair[0])]
        if case.frame[curve.column].isna().any():
            tried.append((None, curve.missing))
        for value, score in tried:
            frame = case.changed(case.frame, **{curve.column: value})
            assert score == pytest.approx(case.library(frame).mean(), abs=1e-5), (curve.column, value)


def test_catboosts_combinations_are_swept_between_their_borders():
    case = real("catboost")
    column = case.responder.find("income")
    assert case.responder.trees < case.responder.walks(column, for_mean=True) < case.responder.walks(column)
    for name in ("age", "income"):
        curve = table_curve(case.responder, case.responder.find(name))
        for step, score in enumerate(curve.scores):
            assert score == pytest.approx(case.library(case.frame.assign(**{name: curve.value(step)})).mean())


def test_a_column_that_is_mixed_with_others_says_that_it_is_not_exact():
    case = Real(wrappers.fitted(make_pipeline(PCA(3), wrappers.forest()), "two"), wrappers.TRAIN[:30])
    curve = row_curve(case.responder, case.responder.table[:1], 0)
    assert not curve.exact and "derived" in curve.note and len(curve.scores) > 2
    frame = case.changed(case.frame[:1], age=curve.first[1])
    assert curve.scores[1] == pytest.approx(case.library(frame)[0])


def test_a_limit_on_work_takes_some_rows_and_says_so():
    curve = table_curve(real("xgboost").responder, 0, rows=affordable_rows(real("xgboost").responder, 0, 240))
    assert (curve.rows, curve.of_rows, curve.exact) == (20, 60, False)
    assert curve.note == "Averaged over 20 of the 60 rows."


def test_the_spread_counts_every_row_once():
    case = real("lightgbm")
    for column, name in enumerate(case.frame):
        found = spread(case.responder, column)
        assert found.missing == case.frame[name].isna().sum()
        assert found.counts.sum() + found.missing == len(case.frame)
        if name == "region":
            assert dict(zip(found.categories, found.counts, strict=True)) == dict(
                case.frame.region.value_counts()
            )


def test_the_splits_behind_a_step_add_up_to_it():
    forest = random_forest(1, rules=(Rule.LE,), awkward=(), trees=20)
    responder = responder_of(forest, np.zeros((1, 4)))
    row = responder.table
    curve = row_curve(responder, row, 0)
    found = causes(responder, row.with_column(0, curve.last[0]), row.with_column(0, curve.first[-1]))
    assert sum(each.change for each in found) == pytest.approx(curve.scores[-1] - curve.scores[0])
    for each in found:
        assert forest.feature[each.split] == 0
        assert each.split in path(forest, forest.tree[each.split], np.array([curve.last[0], 0, 0, 0]))


def test_it_can_be_cancelled_and_needs_a_table():
    def stop(share, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        table_curve(real("xgboost").responder, 0, stop)
    with pytest.raises(DataError, match="needs a table"):
        table_curve(responder_of(random_forest(0)), 0)


def test_a_picture_lines_categories_up_by_name_and_keeps_names_as_text():
    responder = real("lightgbm").responder
    column = responder.find("region")
    curve = replace(table_curve(responder, column), column="<script>")
    other = replace(curve, categories=curve.categories[::-1], scores=curve.scores[::-1])
    chart = Chart(
        [("old", curve), ("new & better", other)], responder.score, spread(responder, column), "east"
    )
    shown = drawing(chart, 600, 300)
    heights = [[spot.y for spot in shown.spots if spot.curve == at] for at in (0, 1)]
    assert heights[0] == heights[1] and len(set(heights[0])) > 2
    assert shown.own.left == pytest.approx({name: x for x, name in shown.across}["east"], abs=5)
    texts = [each.text for each in fromstring(chart_svg(chart)).iter("text")]
    assert {"<script>", "● new & better", "Zürich", "missing"} <= set(texts)


def test_a_crowded_picture_keeps_a_narrow_spike():
    starts, scores = np.append(-np.inf, np.arange(1.0, 50_000)), np.sin(np.arange(50_000) / 9000)
    scores[31_234] = 5
    curve = Curve("x", scores, starts, starts, starts + 0.5, None, None, 1, 1)
    shown = drawing(Chart([("row", curve)], responder_of(random_forest(0)).score, own=20_000.25), 600, 300)
    assert len(shown.spots) < 2500 and min(shown.spots, key=lambda spot: spot.y).step == 31_234
    assert shown.own.step == 20_000


def test_an_onnx_file_equals_onnxruntime_at_every_step():
    model = tensorwood.load(LOANS.model)
    feeds = load_rows(LOANS.data, model).feeds
    responder, session = Responder(model, score_of(model), feeds), InferenceSession(LOANS.model)
    curve, (name,) = table_curve(responder, 0), feeds
    assert curve.exact and len(curve.scores) > 10
    for step in (*range(len(curve.scores)), NONE):
        rows = feeds[name].astype(np.float32)
        rows[:, 0] = curve.value(step)
        (shares,) = session.run([responder.score.output], {name: rows})
        assert curve.of(step) == pytest.approx(
            np.mean([each[responder.score.column] for each in shares]), abs=1e-6
        )


@pytest.mark.parametrize("graph", [onnx_graphs.if_graph, onnx_graphs.loop_graph, onnx_graphs.scan_graph])
def test_where_rows_may_sway_each_other_each_is_scored_alone(graph):
    model, rows = onnx_trees.opened(graph()), onnx_graphs.ROWS.astype(np.float64)
    responder = Responder(model, score_of(model), {"x": rows})
    for column in (0, 1):
        curve = row_curve(responder, responder.table[:1], column)
        assert not curve.exact
        for step, score in enumerate(curve.scores):
            row = np.where(np.arange(2) == column, curve.value(step), rows[:1]).astype(np.float32)
            assert InferenceSession(graph().SerializeToString()).run(["y"], {"x": row})[0].item() == score
        assert monotonicity(responder, column).trend in (Trend.NOT_SETTLED, Trend.BOTH)
