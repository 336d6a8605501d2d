import pickle
import re

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tensorwood.analysis.census import census, rare_leaves
from tensorwood.analysis.conditions import conditions
from tensorwood.analysis.outcome import fit, likely_outcomes, outcomes
from tensorwood.analysis.score import score_of
from tensorwood.base.errors import DataError
from tensorwood.data.match import load_rows
from tensorwood.formats import saved
from tests.support import pipelines
from tests.support.responses import real

FRAME = pipelines.table(400, 0, gaps=False)
SIGNAL = pipelines.signal(FRAME)
FRAME = FRAME[["age", "region", "balance"]]
KINDS = np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [-1, 1])]


def opened(trees, target, folder, **more):
    """Trained on the first half, with the second as the table."""
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["region"]), remainder=StandardScaler()
    )
    pipeline = make_pipeline(columns, trees(5, max_depth=5, random_state=0)).fit(FRAME[:200], target[:200])
    model = saved.read(pickle.dumps(pipeline))
    table = FRAME[200:].assign(truth=target[200:], **more)
    return pipeline, model, load_rows(pipelines.written(table, folder), model)


def visits(pipeline, forest):
    """[rows, our nodes] by scikit-learn."""
    paths, start = pipeline[-1].decision_path(pipeline[0].transform(FRAME[200:]))
    return paths.toarray()[:, start[forest.tree] + forest.source_id]


def test_rare_leaves_are_those_that_the_library_sends_few_rows_to(tmp_path):
    pipeline, model, rows = opened(RandomForestRegressor, SIGNAL, tmp_path)
    forest = model.ensembles[0].forest
    counts, rare = visits(pipeline, forest).sum(axis=0), rare_leaves(model, census(model, rows.feeds), 2)
    assert sorted(rare.node) == list(np.flatnonzero(forest.is_leaf & (counts <= 2)))
    assert list(rare.rows) == list(counts[rare.node]) and {0, 1, 2} == set(rare.rows)
    tree = pipeline[-1].estimators_[rare.tree[0]]
    usual = tree.predict(pipeline[0].transform(FRAME[200:])).mean()
    assert rare.effect[0] == pytest.approx(
        (tree.tree_.value[forest.source_id[rare.node[0]], 0, 0] - usual) / 5
    )
    assert (np.diff(np.abs(rare.effect)) <= 0).all()


def test_the_conditions_of_a_node_pick_the_rows_that_reach_it():
    case = real("lightgbm")
    ensemble, counts = case.model.ensembles[0], census(case.model, case.responder.table.feeds())

    def holds(part):
        name, test = part.split(" ", 1)
        cells = case.frame[name]
        gaps, test = cells.isna() & test.endswith("or missing"), test.removesuffix(" or missing")
        if test in ("is missing", "is not missing"):
            return cells.isna() == (test == "is missing")
        if found := re.fullmatch(r"(is|in|is not|not in) \{?(.*?)\}?", test):
            return gaps | (cells.notna() & (cells.isin(found[2].split(", ")) != ("not" in found[1])))
        bounds = [
            (sign, float(value.replace(",", ""))) for sign, value in re.findall(r"([≤>]) ([-\d.,e]+)", test)
        ]
        return gaps | np.all([cells <= at if sign == "≤" else cells > at for sign, at in bounds], axis=0)

    for node in np.flatnonzero(ensemble.forest.depth > 0)[::3]:
        parts = conditions(ensemble, node, counts.gaps[0]).split("; ")
        assert np.all([holds(part) for part in parts], axis=0).sum() == counts.rows[node], parts
        assert len({part.split()[0] for part in parts}) == len(parts)


@pytest.mark.parametrize("classes", [False, True])
def test_observed_and_predicted_at_each_node_and_over_all(tmp_path, classes):
    target = KINDS if classes else SIGNAL
    gaps = np.arange(200) % 9 == 0
    trees = RandomForestClassifier if classes else RandomForestRegressor
    pipeline, model, rows = opened(trees, target, tmp_path, partly=np.where(gaps, None, target[200:]))
    score = score_of(model, "mid" if classes else None)
    found = fit(model, score, rows, "Partly")
    observed = (target[200:] == "mid" if classes else target[200:])[~gaps]
    predicted = pipelines.scores(pipeline, FRAME[200:])[~gaps, score.column]
    assert (found.rows, found.left_out) == (177, 23)
    if classes:
        assert (found.auc, found.rmse) == (pytest.approx(roc_auc_score(observed, predicted)), None)
    else:
        assert (found.auc, found.rmse) == (None, pytest.approx(root_mean_squared_error(observed, predicted)))
    reaching = visits(pipeline, model.ensembles[0].forest)[~gaps]
    np.testing.assert_array_equal(found.node_rows, reaching.sum(axis=0))
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(found.node_observed, observed @ reaching / reaching.sum(axis=0))
        np.testing.assert_allclose(found.node_predicted, predicted @ reaching / reaching.sum(axis=0))
    worst = found.worst(20)
    assert (found.node_rows[worst] == 177).sum() == 1 and (np.diff(np.abs(found.node_gap[worst])) <= 0).all()


def test_an_outcome_may_be_spelt_as_people_spell_it(tmp_path):
    bad = SIGNAL > 0
    spelt = {
        name: np.where(bad[200:], *words)
        for name, words in {
            "a": ("Yes", "no"),
            "b": ("1.0", "0.0"),
            "c": ("TRUE", "False"),
            "d": ("Bad", "good"),
        }.items()
    }
    _, model, rows = opened(RandomForestClassifier, bad * 1, tmp_path, **spelt, count=np.arange(200))
    score = score_of(model, names={"0": "good", "1": "bad"})
    for name in spelt:
        np.testing.assert_array_equal(outcomes(rows, score, name), bad[200:])
    assert likely_outcomes(rows, score_of(model)) == ["truth", "a", "b", "c"]
    with pytest.raises(DataError, match=r"Row 2 has .* classes are “0”, “1”.* name the classes"):
        outcomes(rows, score_of(model), "d")
    with pytest.raises(DataError, match="Row 4 has “2”"):
        outcomes(rows, score, "count")
