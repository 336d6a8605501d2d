import re

import lightgbm
import numpy as np
import pandas as pd
import pytest

from tensorwood.base.errors import ModelError
from tensorwood.formats.load import read
from tensorwood.model.evaluate import evaluate
from tensorwood.model.features import Unseen
from tensorwood.model.forest import ZERO_BAND
from tests.support.boosters import (
    assert_matches,
    assert_predicts,
    category_frame,
    saved,
    train_lightgbm,
    training_data,
)

FOREST = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}
CLASSES = {"objective": "multiclass", "num_class": 3}
OBJECTIVES = {
    "real": ["regression", "regression_l1", "huber", "fair", "quantile", "mape"],
    "positive": ["poisson", "gamma", "tweedie"],
    "share": ["cross_entropy", "cross_entropy_lambda"],
    "binary": ["binary", "lambdarank", "rank_xendcg"],
}
SHAPES = {
    "multiclass": ("classes", CLASSES),
    "one against all": ("classes", CLASSES | {"objective": "multiclassova", "sigmoid": 0.3}),
    "sigmoid": ("binary", {"objective": "binary", "sigmoid": 2.5}),
    "square root": ("real", {"reg_sqrt": True}),
    "custom": ("real", {"objective": lambda scores, data: (scores - data.get_label(), np.ones(len(scores)))}),
    "nothing is missing": ("real", {"use_missing": False}),
    "zero is missing": ("real", {"zero_as_missing": True}),
    "category sets": ("real", {"categories": True}),
    "one-hot categories": ("real", {"categories": True, "max_cat_to_onehot": 20, "use_missing": False}),
    "dart": ("real", {"boosting": "dart", "skip_drop": 0, "drop_rate": 0.5}),
    "forest": ("binary", {"objective": "binary"} | FOREST),
    "forest of classes": ("classes", CLASSES | FOREST),
    "linear": ("real", {"linear_tree": True, "categories": True}),
    "linear classes": ("classes", CLASSES | {"linear_tree": True}),
    "single leaf": ("real", {"min_gain_to_split": 1e9}),
    "single linear leaf": ("real", {"min_gain_to_split": 1e9, "linear_tree": True}),
}


def edited(booster, **lines):
    """The model with these lines of its first tree replaced."""
    text = re.sub(r"tree_sizes=.*\n", "", booster.model_to_string())
    for key, line in lines.items():
        text = re.sub(f"(?m)^{key}=.*", f"{key}={line}", text, count=1)
    return text.encode()


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in OBJECTIVES for name in OBJECTIVES[kind]])
def test_each_objective_predicts_what_lightgbm_does(kind, name):
    booster = train_lightgbm(kind, objective=name)
    assert_matches(read(saved(booster)), booster)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kind_of_model_predicts_what_lightgbm_does(shape):
    kind, parameters = SHAPES[shape]
    booster = train_lightgbm(kind, **parameters)
    model = read(saved(booster))
    assert not model.warnings
    assert_matches(model, booster)


@pytest.mark.parametrize("decision", [0, 2, 4, 6, 8, 10])
def test_values_and_thresholds_around_zero_under_each_missing_type(decision):
    stump = train_lightgbm(rounds=1, num_leaves=2)
    edges = np.array([ZERO_BAND, 1e-40, 0.0, np.inf])
    values = np.concatenate([edges, np.nextafter(edges, 1), np.nextafter(edges, -1), [np.nan]])
    rows = np.repeat(np.concatenate([values, -values])[:, None], 4, axis=1)
    for threshold in [*edges, *-edges]:
        content = edited(stump, threshold=threshold, decision_type=decision)
        expected = lightgbm.Booster(model_str=content.decode()).predict(rows)
        assert_predicts(read(content), rows, expected, strategies=["auto"])


def test_categories_are_truncated_toward_zero():
    stump = train_lightgbm(rounds=1, num_leaves=2, categories=True)
    content = edited(stump, split_feature=3, cat_boundaries="0 2", cat_threshold=f"{2**31 + 1} 1")
    rows = np.repeat(
        [[-1], [-0.5], [0], [0.9], [1], [31.5], [32], [64], [2**31], [np.inf], [np.nan]], 4, axis=1
    )
    expected = lightgbm.Booster(model_str=content.decode()).predict(rows)
    assert (expected == expected[2]).tolist() == [0, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0]
    assert_predicts(read(content), rows, expected)


def test_huge_categories():
    X, signal = training_data()
    X[:, 3] = X[:, 3] * 2_500_001
    booster = train_lightgbm(rounds=1, num_leaves=3, categories=True, data=(X, signal))
    model = read(saved(booster))
    assert model.ensembles[0].forest.sets.members.max() > 2**24
    assert_matches(model, booster)


@pytest.mark.parametrize("version", ["v2", "v3"])
def test_older_files_lack_some_lines(version):
    booster = train_lightgbm("share", objective="cross_entropy", categories=True)
    text = booster.model_to_string().partition("end of trees")[0] + "\nfeature importances:\nColumn_0=3\n"
    text = re.sub(r"(tree_sizes|is_linear|leaf_weight|internal_weight)=.*\n", "", text)
    text = text.replace("v4", version).replace("cross_entropy", "xentropy")
    assert_matches(read(text.encode()), booster, strategies=())


@pytest.mark.parametrize("ending", [b"\n", b"\n\0", b"\n\nparser:\n{}\nend of parser\n"])
def test_files_written_without_python_have_no_line_of_categories(ending):
    booster = train_lightgbm(categories=True)
    content = saved(booster).partition(b"\n\npandas_categorical")[0] + ending
    assert_matches(read(content), booster, strategies=())


def test_an_edited_file_opens_with_a_warning_and_in_a_form_that_lightgbm_survives():
    booster = train_lightgbm(linear_tree=True)
    model = read(re.sub(rb" +\n", b"\n", saved(booster)))
    assert "edited or damaged" in model.warnings[0]
    assert_matches(model, lightgbm.Booster(model_str=model.content.decode()), strategies=())


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ({"left_child": "1 0"}, "cycle"),
        ({"left_child": "2 -1"}, "not there"),
        ({"left_child": "-4 -1"}, "not there"),
        ({"left_child": "1.5 -1"}, "other than numbers"),
        ({"split_feature": "4 0"}, "feature outside"),
        ({"threshold": "0.5"}, "1 entries where 2"),
        ({"threshold": "0,5 1,5"}, "other than numbers"),
        ({"leaf_value": "1 2 nan"}, "not finite"),
        ({"decision_type": "1 1"}, "category set"),
        ({"decision_type": "12 2"}, "decision_type"),
        ({"num_leaves": "0"}, "no leaves"),
        ({"num_class": "2", "num_tree_per_iteration": "2"}, "whole rounds"),
        ({"objective": "multiclass num_class:3"}, "not one for 1 outputs"),
        ({"shrinkage": "1\n\nnum_leaves=1"}, "one `Tree` line"),
        ({"num_cat": f"1\ncat_boundaries=0 1\ncat_threshold={2**32}"}, "32-bit"),
        ({"objective": "binary"}, "sigmoid"),
        ({"objective": "focal"}, "objective 'focal'.*save_model"),
        ({"version": "v5"}, "v2 to v4"),
        ({"feature_names": "a b"}, "2 names"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(lines, cause):
    with pytest.raises(ModelError, match=cause):
        read(edited(train_lightgbm(num_leaves=3), **lines))


COLUMNS = {"floor area": None, "town": ["York", "Bath", "Ély"], "rooms": range(7), "band": [30, 10, 20, 40]}


@pytest.mark.parametrize(
    ("ordered", "declared"),
    [
        ([], False),
        (["town"], False),
        (["town", "band"], False),
        ([], ["rooms"]),
        (["band"], ["rooms", "town"]),
    ],
)
def test_category_lists_are_given_to_their_own_columns(ordered, declared):
    frame, signal = category_frame(COLUMNS)
    frame["rooms"] = frame["rooms"].astype(int)
    for name in ordered:
        frame[name] = frame[name].cat.as_ordered()
    booster = train_lightgbm(data=(frame, signal), categories=declared)
    model = read(saved(booster))
    features = model.ensembles[0].features
    assert [feature.name for feature in features] == ["floor_area", "town", "rooms", "band"]
    assert [feature.categories for feature in features] == [
        None,
        ("York", "Bath", "Ély"),
        None,
        (30, 10, 20, 40),
    ]
    assert features[1].unseen is Unseen.MISSING
    assert not model.warnings
    codes = frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    np.testing.assert_allclose(
        evaluate(model.ensembles[0].forest, codes.to_numpy()).scores[:, 0], booster.predict(frame)
    )


def test_a_category_column_that_training_dropped_keeps_its_list():
    frame, signal = category_frame({"constant": ["only"], "size": None, "town": ["York", "Bath"]})
    features = read(saved(train_lightgbm(data=(frame, signal)))).ensembles[0].features
    assert [feature.categories for feature in features] == [("only",), None, ("York", "Bath")]


def test_a_list_with_an_unseen_category_is_not_given_to_a_declared_integer_column():
    frame, signal = category_frame({"rooms": range(3), "town": list("abcdefgh")})
    frame = frame.assign(rooms=frame["rooms"].astype(int), town=frame["town"].cat.add_categories("i"))
    model = read(saved(train_lightgbm(data=(frame, signal), categories=["rooms", "town"])))
    assert [feature.categories for feature in model.ensembles[0].features] == [None, tuple("abcdefghi")]


def test_a_list_that_fits_two_columns_is_given_to_neither():
    frame, signal = category_frame(
        {"flag": [0, 1], "grade": ["low", "high"], "town": ["York", "Bath", "Ely"]}
    )
    frame = frame.assign(flag=frame["flag"].astype(int), grade=frame["grade"].cat.as_ordered())
    model = read(saved(train_lightgbm(data=(frame, signal))))
    assert [feature.categories for feature in model.ensembles[0].features] == [
        None,
        None,
        ("York", "Bath", "Ely"),
    ]
    assert all(feature.doubt for feature in model.ensembles[0].features)


def test_made_up_feature_names_are_dropped_and_odd_ones_kept():
    assert {feature.name for feature in read(saved(train_lightgbm())).ensembles[0].features} == {None}
    X, signal = training_data()
    names = ["Tree=0", "a=b", "<b>é</b>", "average_output"]
    booster = train_lightgbm(data=(pd.DataFrame(X, columns=names), signal))
    model = read(saved(booster))
    assert [feature.name for feature in model.ensembles[0].features] == names
    assert_matches(model, booster, strategies=())
