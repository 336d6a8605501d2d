"""One row's reasons as people see them: the waterfall, the words, and the splits behind each."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

import tensorwood
from tensorwood.analysis import importance as importance_module
from tensorwood.analysis.aspects import Aspect
from tensorwood.analysis.behind import behind
from tensorwood.analysis.importance import importance_of
from tensorwood.analysis.reasons import Explainer
from tensorwood.analysis.row_reasons import row_reasons
from tensorwood.analysis.score import score_of
from tensorwood.analysis.waterfall import Waterfall
from tensorwood.data.match import match
from tensorwood.data.table import table_of
from tensorwood.model.head import Link
from tensorwood.runtime.typed_rows import PickedRow, row_of


def explained(model, table, place=0):
    rows = match(table_of(table), model)
    row = row_of(model, rows, place)
    return row_reasons(Explainer(model, rows.feeds), score_of(model), PickedRow(place, "", row, row), rows)


@pytest.mark.parametrize("seed", range(40))
def test_steps_join_up_and_lie_on_an_axis_whose_marks_are_true(seed):
    rng = np.random.default_rng(seed)
    link = (None, Link.SIGMOID, Link.EXP)[seed % 3]
    amounts = rng.normal(size=rng.integers(1, 30)) * 10.0 ** rng.integers(-4, 1) * (seed % 10 > 0)
    aspect, base = Aspect((0,), link=link, decides=True), rng.normal() * 4
    waterfall = Waterfall(aspect, base, amounts, tuple(map(str, range(len(amounts)))), rng.normal())
    falls = waterfall.falls(8)
    assert len(falls) == min(8, len(amounts)) and (falls[-1].column is None) == (len(amounts) > 8)
    places = [base, *(fall.end for fall in falls)]
    np.testing.assert_allclose([*(fall.start for fall in falls), base + amounts.sum()], places, atol=1e-12)
    assert all(0 < waterfall.along(place) < 1 for place in places) and len(waterfall.marks()) >= 2
    for place, words in waterfall.marks():
        assert float(words.replace(",", "")) == pytest.approx(aspect.score_at(place), rel=1e-9)


def test_each_trees_part_and_words_are_those_of_its_splits():
    builder = tensorwood.ModelBuilder(2, feature_names=("income", "age"))
    _, rich = builder.expand(builder.add_tree(), feature=0, threshold=10, default_left=True)
    builder.set_leaf(builder.expand(rich, feature=0, threshold=20, default_left=True)[1], 8)
    _, old = builder.expand(builder.add_tree(), feature=1, threshold=60, default_left=True)
    builder.set_leaf(builder.expand(old, feature=0, threshold=15, default_left=True)[1], 4)
    builder.expand(builder.add_tree(), feature=1, threshold=30, default_left=True)
    model, table = builder.build(), {"income": [25, np.nan, 12, 25], "age": [40, 70, 70, 70]}

    def lines(place):
        row = explained(model, table, place)
        found = behind(row.explainer, row.waterfalls[0].aspect, row.row, 0)
        return [(found.tree[at], found.text(at), round(found.parts[at], 9)) for at in range(len(found))]

    # Half the rows reach the 8. One of the three old ones reaches the 4, which an age of 40 rules out.
    assert lines(0) == [(0, "income ≥ 20", 4), (1, "income ≥ 15 (off its path)", 1)]
    assert lines(1)[0] == (0, "missing, and taken as income < 10", -4)
    assert lines(2)[0] == (0, "income ≥ 10 and < 20", -4)


@pytest.fixture(scope="module")
def regions():
    frame = pd.DataFrame({"region": pd.Categorical(["north", "south"] * 100), "age": np.arange(200.0)})
    data = lightgbm.Dataset(frame, (frame.region == "north") * 100 + frame.age // 50)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 3)
    return tensorwood.load(booster), frame, booster


def test_a_category_that_the_model_never_saw_keeps_its_name(regions):
    row = explained(regions[0], {"region": ["Atlantis", "north"], "age": [3, 4]})
    assert row.value(0).startswith("Atlantis") and "Lowered most by region (Atlantis" in row.gist(
        row.waterfalls[0]
    )


def test_importance_says_when_it_is_of_a_sample(regions, monkeypatch):
    model, frame, booster = regions
    monkeypatch.setattr(importance_module, "_QUICK_STEPS", 1)
    feeds = match(table_of(frame), model).feeds
    some, whole = (importance_of(Explainer(model), feeds, every_row=every) for every in (False, True))
    assert (some.scope, whole.scope) == ("a sample of 100 of the 200 rows", "all 200 rows")
    theirs = np.abs(booster.predict(frame, pred_contrib=True))[:, :2].mean(axis=0)
    np.testing.assert_allclose(whole.of(Aspect((0,))), theirs)
