from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from tensorwood.analysis.monotone import Trend, monotonicities, monotonicity
from tensorwood.analysis.score import score_of
from tensorwood.base.errors import Cancelled
from tensorwood.model.forest import Rule
from tensorwood.model.head import Head, Link
from tests.support import pipelines, wrappers
from tests.support.forests import random_forest
from tests.support.responses import Real, along, every_kind_of_row, real, responder_of, telling_values

BY_BRUTE_FORCE = {
    (False, False): Trend.FLAT,
    (True, False): Trend.NEVER_FALLS,
    (False, True): Trend.NEVER_RISES,
    (True, True): Trend.BOTH,
}


def nearly_rising(seed, **kind):
    """Random trees, with a ramp along column 0 that outweighs their falls, or just fails to."""
    rules = tuple(Rule) if seed % 4 == 0 else (Rule.LE,)
    forest = random_forest(seed, trees=8, depth=3, features=3, rules=rules, awkward=(), stop=0.25, **kind)
    on = forest.feature == 0
    forest = replace(
        forest,
        rule=np.where(on, Rule.LE, forest.rule),
        threshold=np.where(on, forest.threshold > 0, forest.threshold),
    )
    forest = replace(forest, set_id=np.where(on, -1, forest.set_id))
    lift = np.zeros(forest.n_nodes)
    for nodes in forest.levels[1:]:
        lift[nodes] = lift[forest.parent[nodes]]
        lift[nodes[1::2]] += on[forest.parent[nodes[1::2]]]
    lift *= forest.is_leaf * (forest.tree_output[forest.tree] == 0) * (seed % 5) * 0.75
    return replace(forest, value=forest.value + lift[:, None])


def checked(forest, column, **more):
    steps = np.diff(along(forest, every_kind_of_row(forest, column), column, telling_values(forest, column)))
    # A table of one row leaves nearly everything to the search.
    found = monotonicity(responder_of(forest, np.zeros((1, 3))), column, **more)
    for witness, way in ((found.rise, 1), (found.fall, -1)):
        if witness:
            low, high = witness.rows.numbers[:, column]
            scores = along(forest, witness.rows.numbers[:1], column, [low, high])[0]
            assert low < high and tuple(scores) == witness.scores and (scores[1] - scores[0]) * way > 0
    return found.trend, BY_BRUTE_FORCE[bool((steps > 1e-12).any()), bool((steps < -1e-12).any())]


def test_one_margin_is_always_settled_as_brute_force_settles_it():
    seen = Counter()
    for seed in range(60):
        forest = nearly_rising(seed, head=Head((Link.SIGMOID,)) if seed % 2 else None)
        for column in (0, 1):
            ours, expected = checked(forest, column)
            assert ours == expected or (ours is Trend.NO_ORDER and column), (seed, column)
            seen[ours] += 1
    assert min(seen[Trend.NEVER_FALLS], seen[Trend.BOTH]) >= 10


@pytest.mark.parametrize("kind", [{"outputs": 3, "head": Head((Link.SOFTMAX,))}, {"linear": True}])
def test_harder_models_get_the_truth_or_no_answer(kind):
    pairs = [checked(nearly_rising(seed, **kind), 0) for seed in range(15)]
    assert all(ours in (expected, Trend.NOT_SETTLED) for ours, expected in pairs)
    assert any(ours == expected for ours, expected in pairs)


def test_a_search_that_runs_out_of_steps_says_so():
    forests = (nearly_rising(seed) for seed in range(1, 40, 2))
    pairs = [checked(forest, 0, steps=20) for forest in forests]
    assert all(ours in (expected, Trend.NOT_SETTLED) for ours, expected in pairs)
    assert (Trend.NOT_SETTLED, Trend.NEVER_FALLS) in pairs


SIGNS = [1, -1, 0]


def light(**more):
    return LGBMClassifier(
        n_estimators=15, monotone_constraints=SIGNS, min_child_samples=5, verbose=-1, n_jobs=1, **more
    )


CONSTRAINED = {
    "XGBoost": lambda: XGBClassifier(n_estimators=15, monotone_constraints=tuple(SIGNS), n_jobs=1),
    "LightGBM": lambda: light(monotone_constraints_method="advanced"),
    "CatBoost": lambda: CatBoostClassifier(
        15, depth=4, monotone_constraints=SIGNS, verbose=0, allow_writing_files=False, thread_count=1
    ),
    "scaled forest": lambda: make_pipeline(
        StandardScaler(), RandomForestClassifier(8, monotonic_cst=SIGNS, random_state=0)
    ),
    "sigmoid": lambda: CalibratedClassifierCV(light(), cv=2),
    "isotonic": lambda: CalibratedClassifierCV(light(), method="isotonic", cv=2),
}


@pytest.mark.parametrize("name", CONSTRAINED)
def test_the_constraints_of_real_models_are_proven_and_the_library_confirms_a_break(name):
    frame = pipelines.table(400, 0, gaps=False)[["age", "ratio", "balance"]]
    target = frame.age / 20 - 3 * frame.ratio + np.sin(frame.balance / 600) + np.sin(frame.age) > 1
    case = Real(CONSTRAINED[name]().fit(frame, target), frame[:60])
    found = monotonicities(case.responder)
    assert [each.trend for each in found] == [Trend.NEVER_FALLS, Trend.NEVER_RISES, Trend.BOTH]
    for witness in (found[2].rise, found[2].fall):
        rows = case.frame.iloc[[witness.place] * 2].assign(
            balance=[float(each.replace(",", "")) for each in witness.values]
        )
        np.testing.assert_allclose(case.library(rows), witness.scores, atol=1e-5)
    first_class = case.responder.following(score_of(case.model, case.responder.score.labels[0]))
    assert monotonicity(first_class, 0).trend is Trend.NEVER_RISES


def test_categories_have_no_order_and_derived_columns_get_no_proof():
    responder = real("xgboost").responder
    assert monotonicity(responder, responder.find("region")).trend is Trend.NO_ORDER
    stump = RandomForestClassifier(1, max_depth=1, random_state=0)
    case = Real(wrappers.fitted(make_pipeline(PCA(1), stump), "two"), wrappers.TRAIN[:30])
    found = monotonicity(case.responder, 0)
    assert found.trend is Trend.NOT_SETTLED and "derived" in found.why


def test_an_offset_only_raises_the_score():
    forest = replace(random_forest(0, features=2, head=Head((Link.EXP,))), n_features=3, offset=np.array([2]))
    assert monotonicity(responder_of(forest), 2).trend is Trend.NEVER_FALLS


def test_it_can_be_cancelled():
    def stop(share, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        monotonicities(real("xgboost").responder, progress=stop)
