import json

import numpy as np
import pytest
import xgboost

from tensorwood.base.errors import ModelError
from tensorwood.formats.load import read
from tensorwood.formats.options import ModelOptions
from tensorwood.model.evaluate import evaluate
from tests.support.boosters import (
    assert_matches,
    document_of,
    encoded,
    load_xgboost,
    saved,
    train_xgboost,
    training_data,
    tree_model,
)

VECTOR = {"multi_strategy": "multi_output_tree"}
DART = {"booster": "dart", "rate_drop": 0.5, "one_drop": 1}
CLASSES = {"objective": "multi:softprob", "num_class": 3}
OBJECTIVES = {
    "real": ["reg:squarederror", "reg:pseudohubererror", "reg:absoluteerror"],
    "positive": [
        "reg:squaredlogerror",
        "count:poisson",
        "reg:gamma",
        "reg:tweedie",
        "survival:cox",
        "survival:aft",
    ],
    "share": ["reg:logistic"],
    "binary": [
        "binary:logistic",
        "binary:logitraw",
        "binary:hinge",
        "rank:pairwise",
        "rank:ndcg",
        "rank:map",
    ],
}
SHAPES = {
    "softprob": ("classes", CLASSES),
    "softmax": ("classes", CLASSES | {"objective": "multi:softmax"}),
    "softprob of two": ("binary", CLASSES | {"num_class": 2}),
    "quantiles": ("real", {"objective": "reg:quantileerror", "quantile_alpha": [0.45, 0.5, 0.55]}),
    "one tree per target": ("targets", {}),
    "multi-label": ("labels", {"objective": "binary:logistic"}),
    "vector leaves": ("targets", VECTOR),
    "vector classes": ("classes", CLASSES | VECTOR),
    "vector labels": ("labels", {"objective": "binary:logistic"} | VECTOR),
    "dart": ("binary", {"objective": "binary:logistic"} | DART),
    "forest": ("classes", CLASSES | {"num_parallel_tree": 2, "subsample": 0.6}),
    "category sets": ("real", {"categories": True, "max_cat_to_onehot": 1}),
    "one-hot categories": ("real", {"categories": True, "max_cat_to_onehot": 20}),
    "leaf-wise": ("real", {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 20}),
    "single leaves": ("real", {"gamma": 1e9}),
}


def scores(content, **options):
    return evaluate(
        read(content, options=ModelOptions(**options)).ensembles[0].forest, training_data(seed=1)[0]
    ).scores


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in OBJECTIVES for name in OBJECTIVES[kind]])
def test_each_objective_predicts_what_xgboost_does(kind, name):
    booster = train_xgboost(kind, objective=name)
    assert_matches(read(saved(booster)), booster)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_kind_of_model_predicts_what_xgboost_does_in_both_formats(shape):
    kind, parameters = SHAPES[shape]
    booster = train_xgboost(kind, **parameters)
    assert_matches(read(saved(booster, "ubj")), booster)
    assert_matches(read(saved(booster, "json")), booster, strategies=())


def test_pruned_nodes_are_left_out():
    booster = train_xgboost(tree_method="exact", gamma=8, max_depth=6)
    trees = tree_model(document_of(booster))["trees"]
    assert any(2**31 - 1 in tree["split_indices"] for tree in trees)
    model = read(saved(booster))
    assert model.ensembles[0].forest.n_nodes < sum(len(tree["parents"]) for tree in trees)
    assert_matches(model, booster)


@pytest.mark.parametrize("base", ["0E0", "1E-9", "1E0"])
def test_an_extreme_base_score_is_bounded_as_xgboost_bounds_it(base):
    document = document_of(train_xgboost("binary", objective="binary:logistic"))
    document["learner"]["learner_model_param"]["base_score"] = base
    rows = training_data()[0]
    margins = evaluate(read(encoded(document)).ensembles[0].forest, rows).margins[:, 0]
    expected = load_xgboost(encoded(document)).inplace_predict(rows, predict_type="margin")
    np.testing.assert_allclose(margins, expected, rtol=1e-6)


def test_a_decimal_comma_in_the_base_score_is_not_a_list_of_two():
    document = document_of(train_xgboost("labels"))
    document["learner"]["learner_model_param"]["base_score"] = "0,500000"
    assert read(encoded(document)).ensembles[0].forest.base.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("version", ["3.2", "3.3", "3.4"])
def test_dart_weights_are_found_where_each_version_keeps_them(version):
    booster, weights = train_xgboost(base_score=0), {"weight_drop": [0.5, 2.0, 0.25]}
    document = document_of(booster)
    plain = document["learner"]["gradient_booster"]
    document["learner"]["gradient_booster"] = {
        "3.2": {"name": "dart", "gbtree": plain} | weights,
        "3.3": plain | weights,
        "3.4": plain | {"model": plain["model"] | weights},
    }[version]
    each_tree = [tree.inplace_predict(training_data(seed=1)[0]) for tree in booster]
    np.testing.assert_allclose(scores(encoded(document))[:, 0], np.dot(weights["weight_drop"], each_tree))


def test_vector_leaves_in_the_layout_before_3_2():
    booster = train_xgboost("targets", **VECTOR)
    document = document_of(booster)
    for tree in tree_model(document)["trees"]:
        leaves, right = np.array(tree["left_children"]) == -1, np.array(tree["right_children"])
        weights = np.reshape(tree["base_weights"], (-1, 3))
        weights[leaves] = np.reshape(tree.pop("leaf_weights"), (-1, 3))[right[leaves]]
        tree.update(
            base_weights=weights.ravel().tolist(), right_children=np.where(leaves, -1, right).tolist()
        )
    assert_matches(read(encoded(document | {"version": [2, 0, 3]})), booster, strategies=())


def test_scalar_trees_after_vector_trees_feed_their_own_outputs():
    vector, scalar = document_of(train_xgboost("targets", **VECTOR)), document_of(train_xgboost("targets"))
    expected = scores(encoded(vector)) + scores(encoded(scalar))
    first, second = tree_model(vector), tree_model(scalar)
    first["trees"] += [tree | {"id": 3 + tree["id"]} for tree in second["trees"]]
    first["tree_info"] += second["tree_info"]
    first["iteration_indptr"] += [6, 9, 12]
    first["gbtree_model_param"]["num_trees"] = "12"
    base = read(encoded(vector)).ensembles[0].forest.base
    np.testing.assert_allclose(scores(encoded(vector)) + base, expected, atol=1e-12)


def test_quantiles_are_sorted_only_for_files_from_3_4():
    document = document_of(train_xgboost(objective="reg:quantileerror", quantile_alpha=[0.45, 0.5, 0.55]))
    crossing = scores(encoded(document | {"version": [3, 3, 0]}))
    assert (np.diff(crossing) < 0).any()
    np.testing.assert_array_equal(scores(encoded(document | {"version": [3, 4, 0]})), np.sort(crossing))


def test_expectiles_start_from_their_base_scores_and_never_cross():
    document = document_of(train_xgboost("targets", eta=0))
    document["learner"]["objective"] = {"name": "reg:expectileerror"}
    document["learner"]["learner_model_param"]["base_score"] = "[-1E0,5E-1,4E1]"
    np.testing.assert_allclose(scores(encoded(document))[0], [-1, 0.5, 40], atol=1e-5)


def test_trees_are_placed_by_id_not_by_where_they_are_listed():
    document = document_of(booster := train_xgboost("classes", **CLASSES))
    tree_model(document)["trees"].reverse()
    assert_matches(read(encoded(document)), booster, strategies=())


def test_a_negative_fraction_or_a_huge_value_is_in_no_category_set():
    document = document_of(train_xgboost(rounds=1, categories=True, max_depth=2))
    tree = tree_model(document)["trees"][0]
    count = len(tree["categories_nodes"])
    tree.update(
        categories=[0, 5, 2**24 - 1] * count, categories_segments=[0] * count, categories_sizes=[3] * count
    )
    rows = np.zeros((9, 4), np.float32)
    rows[:, 3] = [-0.5, -0.0, 0.5, 5.9, -5, 2**24 - 1, 2**24, np.inf, np.nan]
    expected = load_xgboost(encoded(document)).inplace_predict(rows)
    assert expected[0] != expected[1]
    ours = evaluate(read(encoded(document)).ensembles[0].forest, rows).scores[:, 0]
    np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize("threshold", ["7.038531e-26", "-7.038531e-26", "1e-45", "0.1"])
def test_a_decimal_threshold_becomes_the_float32_that_xgboost_makes_of_it(threshold):
    document = document_of(train_xgboost(rounds=1, max_depth=1))
    tree_model(document)["trees"][0]["split_conditions"][0] = float(threshold)
    assert_matches(read(encoded(document)), load_xgboost(encoded(document)), strategies=())


@pytest.fixture(scope="module")
def stopped():
    X, signal = training_data()
    labels = np.digitize(signal + np.random.default_rng(0).normal(size=len(X)) * 2, [0, 2])
    classifier = xgboost.XGBClassifier(early_stopping_rounds=3, num_parallel_tree=2, max_depth=3, n_jobs=1)
    return classifier.fit(X[:200], labels[:200], eval_set=[(X[200:], labels[200:])], verbose=False)


def test_an_early_stopped_model_ends_at_its_best_round_unless_told_otherwise(stopped):
    booster, rows = stopped.get_booster(), training_data(seed=1)[0]
    model, whole = read(saved(booster)), read(saved(booster), options=ModelOptions(all_trees=True))
    assert (model.rounds, whole.rounds) == (stopped.best_iteration + 1, None)
    assert "--all-trees" in model.warnings[0]
    assert not whole.warnings
    np.testing.assert_allclose(scores(saved(booster)), stopped.predict_proba(rows), atol=1e-6)
    assert_matches(model, booster, strategies=())
    assert_matches(whole, booster, strategies=())


def as_before_1_6(booster):
    document = document_of(booster)
    model = tree_model(document)
    del model["iteration_indptr"], model["gbtree_model_param"]["num_parallel_tree"], model["cats"]
    return document | {"version": [1, 4, 2]}


def test_early_stopping_counts_whole_forests_in_files_that_do_not_state_their_size(stopped):
    booster = stopped.get_booster()
    np.testing.assert_array_equal(scores(encoded(as_before_1_6(booster))), scores(saved(booster)))
    single = train_xgboost(rounds=4, num_parallel_tree=3)
    single.set_attr(best_iteration="1", best_ntree_limit="6")
    assert read(encoded(as_before_1_6(single))).ensembles[0].forest.n_trees == 6
    single.set_attr(best_ntree_limit=None)
    assert "num_parallel_tree" in read(encoded(as_before_1_6(single) | {"version": [1, 3, 3]})).warnings[1]


def test_class_names_saved_by_old_wrappers_are_the_labels():
    booster = train_xgboost("classes", **CLASSES)
    booster.set_attr(scikit_learn=json.dumps({"classes_": ["low", "mid", "<high>"], "missing": -999}))
    model = read(saved(booster))
    assert model.ensembles[0].forest.head.labels.classes == ("low", "mid", "<high>")
    assert model.missing == -999
    assert_matches(model, booster, strategies=["auto"])


def test_a_checkpoint_opens_as_its_model():
    booster = train_xgboost()
    model = read(bytes(booster.__getstate__()["handle"]))
    assert_matches(model, load_xgboost(model.content), strategies=())
    assert_matches(model, booster, strategies=())


def test_a_file_from_a_newer_xgboost_opens_with_a_warning():
    assert "newer XGBoost" in read(encoded(document_of(train_xgboost()) | {"version": [4, 0, 0]})).warnings[0]


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("left_children", lambda old: [0, *old[1:]], "cycle"),
        ("left_children", lambda old: [len(old), *old[1:]], "not there"),
        ("right_children", lambda old: [-1, *old[1:]], "not there"),
        ("right_children", lambda old: [2**32 + 2, *old[1:]], "not there"),
        ("left_children", lambda old: [1.5, *old[1:]], "whole numbers"),
        ("split_indices", lambda old: [4, *old[1:]], "feature outside"),
        ("split_conditions", lambda old: old[:-1], "entries where"),
        ("split_conditions", lambda old: [*old[:-1], float("nan")], "not finite"),
        ("split_conditions", lambda old: ["0.5", *old[1:]], "list of numbers"),
        ("categories_sizes", lambda old: [2**40] * len(old), "outside its list"),
        ("categories_nodes", lambda old: [], "category set"),
        ("default_left", lambda old: [2, *old[1:]], "other than 0 and 1"),
        ("id", lambda old: 1, "numbered"),
    ],
)
def test_a_damaged_tree_is_refused_with_the_cause(key, change, cause):
    document = document_of(train_xgboost(categories=True))
    tree = tree_model(document)["trees"][0]
    tree[key] = change(tree[key])
    with pytest.raises(ModelError, match=cause):
        read(encoded(document))
