import math
import operator
import re

import lightgbm
import numpy as np
import pytest

from tensorwood.base.errors import DataError
from tensorwood.data.typed import typed_value as typed_in_column
from tensorwood.explanation.words import entry_text, node_text, outcome, output_names, step
from tensorwood.formats.load import read as read_model
from tensorwood.model.columns import Column
from tensorwood.model.evaluate import path
from tensorwood.model.features import Feature
from tensorwood.model.forest import Rule
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.known import FEATURES, loans, stump

READS = {
    "at most": operator.le,
    "below": operator.lt,
    "at least": operator.ge,
    "above": operator.gt,
    "equal to": operator.eq,
    "not": operator.ne,
}
SIGNS = dict(zip("≤<≥>=≠", READS.values(), strict=True))


def typed_value(features, index, text):
    return typed_in_column(Column(features[index], "float64"), features[index].name, text)[0]


def read(text):
    return float(text.removesuffix(" as float32").replace(",", "").replace("∞", "inf"))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("rule", [rule for rule in Rule if rule < Rule.IN])
def test_no_step_reads_as_false(rule, precision):
    rng = np.random.default_rng(rule)
    thresholds = [
        52_000,
        0.1,
        0,
        1e-35,
        1e15,
        np.inf,
        *rng.normal(size=12) * 10.0 ** rng.integers(-8, 12, 12),
    ]
    for threshold in thresholds:
        ensemble = stump(threshold, rule, precision)
        near = [
            np.nextafter(kind(threshold), kind(to))
            for kind in (np.float32, float)
            for to in (-np.inf, np.inf)
        ]
        for value in (threshold, np.float32(threshold), *near, threshold * 1.000004, -np.inf):
            row = np.array([value], float)
            taken = step(ensemble, 0, row)
            assert taken.left == (path(ensemble.forest, 0, row)[1] == 1)
            if taken.reason == "not missing":
                assert taken.test == ("is not missing" if taken.left else "is missing")
                continue
            words, bound = re.fullmatch(r"(.+) (\S+)", taken.reason).groups()
            assert READS[words](read(taken.value), read(bound)), taken.finding
            # The tree's card stands beside the value as it is typed in the row.
            shown = taken.value if "float32" in taken.value else entry_text(ensemble.features, 0, row[0])
            assert SIGNS[taken.test[0]](read(shown), read(taken.test[2:])) == taken.left, (shown, taken.test)


@pytest.mark.parametrize(
    ("value", "precision", "finding"),
    [
        (48_200, np.float32, "x[0] is 48,200, at most 52,000"),
        (52_000.004, np.float64, "x[0] is 52,000.004, above 52,000"),
        (52_000.001, np.float32, "x[0] is 52,000 as float32, at most 52,000"),
        (np.nan, np.float32, "x[0] is missing"),
    ],
)
def test_a_step_has_as_many_digits_as_it_needs(value, precision, finding):
    assert step(stump(52_000, precision=precision), 0, np.array([value])).finding == finding


def test_zero_that_counts_as_missing_is_said_to():
    taken = step(stump(5, zero_missing=True), 0, np.zeros(1))
    assert (taken.finding, taken.left) == ("x[0] is 0, which counts as missing", False)


@pytest.mark.parametrize(
    ("code", "finding"),
    [
        (2, "region is east, in {north, east}"),
        (1, "region is south, not in {north, east}"),
        (2.5, "region is 2.5 (read as east), in {north, east}"),
    ],
)
def test_categories_go_by_name(code, finding):
    assert step(loans().ensembles[0], 1, np.array([0, code, 0])).finding == finding


def test_every_step_and_node_of_any_forest_has_words():
    forest = random_forest(5, linear=True)
    ensemble = model_of(forest).ensembles[0]
    for row in edge_rows(forest, 30):
        visited = path(forest, int(forest.tree_leaves.argmax()), row)
        turns = [step(ensemble, split, row).left for split in visited[:-1]]
        assert turns == (forest.left[visited[:-1]] == visited[1:]).tolist()
        assert "Gives" in node_text(ensemble, visited[-1])


def test_a_node_is_described_exactly():
    assert node_text(stump(np.float32(0.123456789)), 0).splitlines()[1:] == [
        "Left if x[0] ≤ 0.12345679",
        "A missing value goes right.",
    ]


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("52,000", 52_000),
        ("1,234,567.5", 1_234_567.5),
        (" 52 000 ", 52_000),
        ("0,125", 0.125),
        ("1,5", 1.5),
        ("−3e2", -300),
        ("-∞", -math.inf),
        ("", math.nan),
        ("N/A", math.nan),
        ("Missing", math.nan),
    ],
)
def test_numbers_as_people_type_them(typed, value):
    assert typed_value(FEATURES, 0, typed) == pytest.approx(value, nan_ok=True)


def test_categories_as_people_type_them():
    assert typed_value(FEATURES, 1, " EAST") == 2
    assert typed_value((Feature("rooms", (10, 20, "NA")),), 0, "20") == 1
    assert typed_value((Feature("country", ("na", "NA")),), 0, "NA") == 1


@pytest.mark.parametrize(
    ("index", "typed", "cause"),
    [(0, "lots", "not a number"), (0, "1,2,3", "not a number"), (1, "2", "north, south, east")],
)
def test_what_cannot_be_read_is_refused_with_the_cause(index, typed, cause):
    with pytest.raises(DataError, match=cause):
        typed_value(FEATURES, index, typed)


def test_what_is_shown_for_editing_reads_back_the_same():
    rng = np.random.default_rng(0)
    for value in [38_000, 1234.5, 0.1, np.inf, *rng.normal(size=200) * 10.0 ** rng.integers(-20, 20, 200)]:
        assert typed_value(FEATURES, 0, entry_text(FEATURES, 0, value)) == value
    assert entry_text(FEATURES, 0, 38_000) == "38,000"


@pytest.mark.parametrize(
    ("share", "words"), [(0.93217, "yes (0.932)"), (0.99996, "yes (0.99996)"), (0.5002, "yes (0.5002)")]
)
def test_an_outcome_never_rounds_to_certainty_or_a_tie(share, words):
    head = Head((MIRROR, Link.SIGMOID), Labels(("no", "yes"), Decision.ABOVE))
    ensemble = model_of(random_forest(0, head=head)).ensembles[0]
    assert outcome(ensemble, np.array([1 - share, share]), np.array(["yes"], object)) == words
    assert output_names(ensemble) == ["yes"]


def test_lightgbms_splits_at_zero_read_as_such():
    values = np.tile([-1.0, 0.0, 1.0], 40)[:, None]
    trained = lightgbm.train({"verbose": -1}, lightgbm.Dataset(values, values[:, 0], feature_name=["x"]), 1)
    ensemble = read_model(trained.model_to_string().encode()).ensembles[0]
    splits = np.flatnonzero(~ensemble.forest.is_leaf).tolist()
    assert [sorted(step(ensemble, split, row).reason for split in splits) for row in values[:3]] == [
        ["at most 0", "below 0"],
        ["at least 0", "at most 0"],
        ["above 0", "at least 0"],
    ]
    assert "at most 1e-35" in [step(ensemble, split, np.array([1e-36])).reason for split in splits]
