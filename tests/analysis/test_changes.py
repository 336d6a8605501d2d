import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from tensorwood.analysis.changes import changes
from tensorwood.analysis.score import score_of
from tensorwood.base.errors import Cancelled, TensorwoodError
from tensorwood.model.evaluate import evaluate
from tests.support import wrappers
from tests.support.forests import random_forest
from tests.support.responses import Real, along, real, responder_of, smallest_change, stepped_case

HUNDREDTHS = np.arange(-500, 501) / 100


@pytest.mark.parametrize("seed", range(12))
def test_single_changes_equal_brute_force_over_every_hundredth(seed):
    forest, rows, responder = stepped_case(seed)
    found, above = changes(responder, responder.table[:1], most=1), responder.score.above
    for column, own in enumerate(rows[0]):
        values = np.append(HUNDREDTHS, np.nan)
        crossing = values[above(along(forest, rows[:1], column, values)[0]) != above(found.score)]
        ours = [each.edits[0].value for each in found.singles if each.edits[0].column == column]
        assert np.isnan(ours).any() == np.isnan(crossing).any()
        for way in (-1, 1):
            expected = (way * (crossing - own))[way * crossing > way * own].min(initial=np.inf)
            nearest = min((way * (each - own) for each in ours if way * each > way * own), default=np.inf)
            # Two thresholds can lie within one hundredth, and then a value has more digits.
            assert nearest == expected or (nearest < expected and round(nearest, 2) != round(nearest, 9))
        assert (column in found.unable) == (not ours)
    for each in found.singles:
        edit = each.edits[0]
        assert each.score == along(forest, rows[:1], edit.column, [edit.value])[0, 0] and each.exact
        assert above(each.score) != above(found.score)


def test_combined_changes_cross_need_every_edit_and_are_mostly_the_smallest():
    best = cases = 0
    for seed in range(16):
        forest, rows, responder = stepped_case(seed, 3)
        found, above = changes(responder, responder.table[:1]), responder.score.above
        ours, least = smallest_change(forest, rows, responder, found)
        cases, best = cases + 1, best + (ours <= least + 1e-12)
        for each in found.combined:
            edited = rows[:1].repeat(len(each.edits) + 1, axis=0)
            for at, edit in enumerate(each.edits):
                edited[np.arange(len(edited)) != at, edit.column] = edit.value
            scores = evaluate(forest, edited).scores[:, 0]
            assert scores[-1] == each.score
            assert list(above(scores) != above(found.score)) == [False] * len(each.edits) + [True]
    assert best >= cases - 1


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost", "sigmoid", "pipeline 1", "pipeline 2"])
def test_the_library_gives_each_suggestion_its_score(name):
    case = real(name)
    cutoff = float(np.median(case.library(case.frame))) + 1e-4
    responder, tried = case.responder.following(score_of(case.model, cutoff=cutoff)), 0
    for place in range(2):
        found = changes(responder, responder.table[place : place + 1], locked=[0], most=2)
        for each in [*found.singles[:3], *found.combined[:2]]:
            typed = {edit.name: None if edit.new == "missing" else edit.new for edit in each.edits}
            score = case.library(case.changed(case.frame[place : place + 1], **typed))[0]
            assert score == pytest.approx(each.score, abs=1e-5) and (score > cutoff) != (found.score > cutoff)
            assert all(edit.column != 0 for edit in each.edits)
            tried += 1
    assert tried


def test_a_tied_vote_is_not_above_the_cut_off():
    forest = RandomForestClassifier(10, random_state=0).fit(wrappers.TRAIN, wrappers.TARGETS["two"])
    case = Real(forest, wrappers.TRAIN[:40])
    for place in range(8):
        found = changes(case.responder, case.responder.table[place : place + 1], most=1)
        for each in found.singles:
            frame = case.changed(case.frame[place : place + 1], **{each.edits[0].name: each.edits[0].value})
            assert forest.predict(frame)[0] != forest.predict(case.frame[place : place + 1])[0]


def test_behind_derived_columns_a_suggestion_holds_but_is_not_called_the_nearest():
    case = Real(wrappers.fitted(make_pipeline(PCA(3), wrappers.forest()), "two"), wrappers.TRAIN[:30])
    found = changes(case.responder, case.responder.table[:1], most=1)
    assert found.singles and not found.unable and not any(each.exact for each in found.singles)
    for each in found.singles:
        frame = case.changed(case.frame[:1], **{each.edits[0].name: each.edits[0].value})
        assert case.library(frame)[0] == pytest.approx(each.score)


def test_a_column_that_crosses_only_when_missing_is_not_said_never_to_cross():
    frame = pd.DataFrame({"age": [*range(40), *[np.nan] * 10]})
    tree = DecisionTreeClassifier().fit(frame, frame.age.isna())
    with_gaps, without = (Real(tree, frame[:rows]).responder for rows in (50, 40))
    assert list(map(str, changes(with_gaps, with_gaps.table[:1]).singles)) == ["age 0 → missing"]
    found = changes(without, without.table[:1])
    assert (found.singles, found.unable, found.odd) == ((), (), (0,))


def test_it_needs_a_cut_off_and_can_be_cancelled():
    def stop(share, step):
        raise Cancelled

    responder = responder_of(random_forest(0), np.zeros((1, 4)))
    with pytest.raises(TensorwoodError, match="no cut-off"):
        changes(responder, responder.table)
    with pytest.raises(Cancelled):
        changes(real("xgboost").responder, real("xgboost").responder.table[:1], progress=stop)
