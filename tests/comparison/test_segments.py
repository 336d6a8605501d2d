"""Segments are found where a change was planted, and their words say exactly which rows they hold."""

import re

import numpy as np
import pandas as pd
import pytest

from tensorwood.comparison.columns import TableColumn
from tensorwood.comparison.segments import moved_most

COUNT = 6000


def made_up(seed, count=COUNT):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 70, count).astype(float),
            "income": np.where(rng.random(count) < 0.1, np.nan, rng.lognormal(10, 1, count)),
            "stamp": 1.7e9 + rng.integers(0, 9000, count),
            "debt": rng.normal(0, 1e-3, count),
            "region": rng.choice(np.array(["north", "south", "east", "west", "isles", None]), count),
        }
    )


def segments(frame, change):
    codes, names = pd.factorize(frame.region)
    columns = [TableColumn(name, 0, 0, frame[name].to_numpy()) for name in frame.columns[:-1]]
    columns.append(TableColumn("region", 0, 0, np.where(codes < 0, np.nan, codes), tuple(names)))
    return moved_most(columns, np.ones(len(frame)), 1 + np.asarray(change, float))


def rows_meant(frame, text):
    """As a person would read it."""
    inside = np.ones(len(frame), bool)
    for part in text.split(" and "):
        if found := re.fullmatch(r"(\w+) is not missing", part):
            inside &= frame[found[1]].notna()
        elif found := re.fullmatch(r"(\w+) (?:is (.+)|in \{(.+)\})", part):
            names = re.split(" or |, ", found[2] or found[3])
            inside &= frame[found[1]].astype(object).fillna("missing").isin(names)
        else:
            inside &= frame.eval(
                part.replace(",", "").replace(" = ", " == ").replace("≤", "<=").replace("≥", ">=")
            )
    return np.flatnonzero(inside)


@pytest.mark.parametrize(
    "planted",
    [
        "age < 25",
        "age = 40",
        "age ≥ 30",
        "30 ≤ age < 45",
        "income is missing",
        "region is south",
        "region is missing",
        "age < 35 and region is south",
    ],
)
def test_a_planted_change_is_the_one_segment(planted):
    frame = made_up(0)
    change = np.random.default_rng(1).normal(0, 0.02, COUNT)
    change[rows := rows_meant(frame, planted)] -= 0.3
    (found,) = segments(frame, change)
    assert set(found.text.split(" and ")) == set(planted.split(" and "))
    np.testing.assert_array_equal(found.rows, rows)
    assert found.change == pytest.approx(change[rows].mean())


def test_two_groups_that_move_apart_are_both_found():
    frame = made_up(2)
    found = segments(frame, 0.2 * (frame.age >= 60) - 0.1 * (frame.region == "east"))
    assert [each.text for each in found[:2]] == ["age ≥ 60", "region is east"]


@pytest.mark.parametrize("shift", [0, 0.5])
def test_noise_and_a_shift_of_everyone_make_no_segment(shift):
    frame = made_up(3)
    assert segments(frame, np.full(COUNT, shift)) == []
    assert segments(frame, np.random.default_rng(0).normal(shift, 0.1, COUNT)) == []


@pytest.mark.parametrize("seed", range(8))
def test_the_words_name_exactly_the_rows_and_the_means_are_theirs(seed):
    rng, frame = np.random.default_rng(seed), made_up(seed, 3000)
    ranks = frame.iloc[:, :-1].rank(pct=True).fillna(0.5).to_numpy()
    change = (
        np.sin(ranks * rng.uniform(1, 7, 4)) @ rng.normal(size=4) * np.where(frame.region == "west", 3, 1)
    )
    found = segments(frame, change)
    assert len(found) >= 2
    for each in found:
        np.testing.assert_array_equal(each.rows, rows_meant(frame, each.text), each.text)
        assert (each.old_mean, each.new_mean) == pytest.approx((1, 1 + change[each.rows].mean()))


def test_a_large_table_is_searched_by_sample_and_counted_whole():
    frame = made_up(4, 450_000)
    change = np.where(frame.age < 25, 0.1, 0)
    change[:3] = np.inf, np.nan, -np.inf
    (found,) = segments(frame, change)
    np.testing.assert_array_equal(found.rows, 3 + np.flatnonzero(frame.age[3:] < 25))
