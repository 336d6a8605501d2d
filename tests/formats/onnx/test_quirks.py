"""Where onnxruntime departs from the specification: followed and named, overruled, or refused."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from tensorwood.base.errors import ModelError
from tensorwood.model.evaluate import evaluate
from tensorwood.model.forest import Rule
from tests.support.onnx_trees import FLOAT, INT64, ML, alone, assert_converts, constant, opened, stump

ROWS = np.array([[0, 0], [0.5, 1], [1, 1.5], [np.nan, 31.5], [31, np.inf]], np.float32)
CLASSIFIER = {"outputs": ["label", "y"]}
BOTH_IDS = {
    **CLASSIFIER,
    "class_treeids": [0] * 4,
    "class_nodeids": [1, 1, 2, 2],
    "class_ids": [0, 1, 0, 1],
    "weights": [1.0, -1.0, -2.0, 2.0],
}


def members(values, feature=1, dtype=np.float32, **changes):
    attributes = {
        "n_targets": 2,
        "tree_roots": [0],
        "nodes_modes": constant("", [6], np.uint8),
        "nodes_featureids": [feature],
        "nodes_splits": constant("", [0], dtype),
        "nodes_truenodeids": [0],
        "nodes_trueleafs": [1],
        "nodes_falsenodeids": [1],
        "nodes_falseleafs": [1],
        "membership_values": constant("", [*values, np.nan], dtype),
        "leaf_targetids": [0, 0],
        "leaf_weights": constant("", [1, 2], dtype),
    }
    return helper.make_node("TreeEnsemble", ["x"], ["y"], domain=ML, **attributes | changes)


FOLLOWED = {
    "NaN under BRANCH_NEQ": stump(nodes_modes=["BRANCH_NEQ", "LEAF", "LEAF"]),
    "Missing-value flag other": stump(nodes_missing_value_tracks_true=[2, 0, 0]),
    "Leaf without a weight": stump(
        nodes_values=[0.5, 0.0, 7.0], target_treeids=[0], target_nodeids=[1], target_ids=[0], weights=[1.0]
    ),
    "Repeated weights": stump(target_nodeids=[1, 1], aggregate_function="MAX"),
    "Target without a leaf": stump(n_targets=3, target_ids=[0, 1], base_values=[10.0, 20.0, 30.0]),
    "post_transform ignored: as in onnxruntime, LOGISTIC": stump(post_transform="LOGISTIC"),
    "post_transform ignored: as in onnxruntime, SOFTMAX": stump(**CLASSIFIER, post_transform="SOFTMAX"),
    "Swapped post_transform": members([1], post_transform=1),
    "BRANCH_MEMBER truncates": members([1, 31]),
    "BRANCH_MEMBER truncates: as": members([1] * 31),
    "Class without a leaf": stump(
        **CLASSIFIER, classlabels_int64s=[4, 5, 6], class_ids=[1, 2], weights=[-1.0, -2.0]
    ),
    "Single class": stump(**CLASSIFIER, classlabels_int64s=[7], weights=[-1.0, 1.0]),
    "Two classes, no negative weight": stump(**CLASSIFIER, post_transform="LOGISTIC", weights=[0.25, 1.0]),
    "Two classes, two base values": stump(**CLASSIFIER, base_values=[-1.0, 5.0]),
    "Two classes, weights for class 1": stump(**CLASSIFIER, class_ids=[1, 1], base_values=[5.0]),
    "Two classes, trees ignored": stump(**CLASSIFIER, class_ids=[1, 1], base_values=[5.0, 6.0]),
    "Two classes, literal labels": stump(**BOTH_IDS, classlabels_int64s=[3, 5]),
    "Two classes, inverted trees": stump(**BOTH_IDS, base_values=[-0.5, 0.5]),
    "Two classes, label by sign": stump(**BOTH_IDS | {"weights": [0.75, 0.25, 0.25, 0.75]}),
}
ORDINARY = {
    "plain": stump(),
    "one score": stump(**CLASSIFIER, weights=[0.25, 0.75]),
    "logistic": stump(**CLASSIFIER, weights=[-1.0, 1.0], post_transform="LOGISTIC", base_values=[0.5]),
    "mirrored weights": stump(**BOTH_IDS, post_transform="LOGISTIC"),
    "a leaf with no vote": stump(
        **CLASSIFIER, class_treeids=[0], class_nodeids=[1], class_ids=[0], weights=[1.0]
    ),
    "weight on a split": stump(
        target_treeids=[0] * 3, target_nodeids=[0, 1, 2], target_ids=[0] * 3, weights=[9.0, 1.0, 2.0]
    ),
    "repeats among several targets": stump(n_targets=2, target_nodeids=[1, 1], aggregate_function="MIN"),
    "small set": members([1, 30]),
    "NaN threshold": stump(threshold=np.nan, nodes_missing_value_tracks_true=[1, 0, 0]),
}


@pytest.mark.parametrize("name", FOLLOWED)
def test_onnxruntime_is_followed_and_the_quirk_named(name):
    (warning,) = assert_converts(alone(FOLLOWED[name]), {"x": ROWS}, 1e-6, strategies=["auto"]).warnings
    assert warning.startswith(name)


@pytest.mark.parametrize("name", ORDINARY)
def test_what_agrees_with_the_specification_gets_no_warning(name):
    assert assert_converts(alone(ORDINARY[name]), {"x": ROWS}, 1e-6, strategies=["auto"]).warnings == ()


def test_integers_reach_a_classifier_as_float32():
    graph = alone(stump(**CLASSIFIER, weights=[0.25, 0.75], threshold=2.0**24), INT64)
    model = assert_converts(graph, {"x": 2**24 + np.array([[0, 0], [1, 0], [2, 0]])}, strategies=["auto"])
    assert model.warnings[0].startswith("Integer input")


INTERLEAVED = stump(
    nodes_treeids=[0, 1, 0, 0],
    nodes_nodeids=[0, 0, 1, 2],
    nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF", "LEAF"],
    nodes_featureids=[0] * 4,
    nodes_values=[0.5, 0.0, 0.0, 0.0],
    nodes_truenodeids=[1, 0, 0, 0],
    nodes_falsenodeids=[2, 0, 0, 0],
)
JUST_ABOVE = constant("", [1 - 1e-12, 0, 0], np.float64)


@pytest.mark.parametrize(
    ("tree", "element", "scores", "warning"),
    [
        (INTERLEAVED, FLOAT, [1, 1, 2, 2, 2], "Interleaved trees"),
        (
            stump(nodes_nodeids=[0, 1, 99], nodes_falsenodeids=[99, 0, 0], target_nodeids=[1, 99]),
            FLOAT,
            [1, 1, 2, 2, 2],
            "",
        ),
        (
            stump(nodes_values=None, nodes_values_as_tensor=JUST_ABOVE),
            FLOAT,
            [1, 1, 2, 2, 2],
            "Thresholds or weights",
        ),
        (stump(threshold=0.0), INT64, [1, 1, 2, 1, 2], "int64 input"),
        (members([1.5, 31], n_targets=1), FLOAT, [2, 2, 1, 2, 2], ""),
        (members([1], n_targets=1, dtype=np.float16), TensorProto.FLOAT16, [2, 1, 2, 2, 2], "float16 input"),
    ],
)
def test_oddities_that_no_exporter_writes_follow_the_specification(tree, element, scores, warning):
    dtype = helper.tensor_dtype_to_np_dtype(element)
    rows = (np.nan_to_num(ROWS, posinf=0) if element == INT64 else ROWS).astype(dtype)
    expected = {"y": np.array(scores, np.float16 if dtype == np.float16 else np.float32)[:, None]}
    model = assert_converts(alone(tree, element), {"x": rows}, expected=expected, strategies=["auto"])
    assert "".join(model.warnings).startswith(warning)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"post_transform": "PROBIT"}, "second column is left unset"),
        ({"class_ids": [0, 1]}, "do not all carry the same class ids"),
        ({"classlabels_int64s": None, "classlabels_strings": ["only"]}, "single class"),
        ({"classlabels_int64s": [0, 1, 2], "class_nodeids": [1, 1]}, "vote for no class"),
    ],
)
def test_undefined_results_are_refused(changes, cause):
    with pytest.raises(ModelError, match=cause):
        opened(alone(stump(**CLASSIFIER, **changes)))


def chains(depth, links, flags=None):
    """At each level, `x[0]` in 0 … links − 1 leads on, through a chain whose links share that child."""
    count, leaves = depth * links, depth + 1
    at = np.arange(count)
    return stump(
        nodes_treeids=[0] * (count + leaves),
        nodes_nodeids=range(count + leaves),
        nodes_modes=["BRANCH_EQ"] * count + ["LEAF"] * leaves,
        nodes_featureids=[0] * (count + leaves),
        nodes_values=[*(at % links).astype(float), *[0.0] * leaves],
        nodes_truenodeids=[*(at // links + 1) * links, *[0] * leaves],
        nodes_falsenodeids=[
            *np.where(at % links == links - 1, count + 1 + at // links, at + 1),
            *[0] * leaves,
        ],
        nodes_missing_value_tracks_true=flags,
        target_nodeids=range(count, count + leaves),
        target_treeids=[0] * leaves,
        target_ids=[0] * leaves,
        weights=np.arange(1.0, leaves + 1),
    )


def test_chains_become_sets_instead_of_multiplying():
    rows = np.arange(-1, 42, 0.5, np.float32).repeat(2).reshape(-1, 2)
    forest = assert_converts(alone(chains(12, 40)), {"x": rows}).ensembles[0].forest
    assert forest.n_nodes == 25
    assert set(forest.rule[~forest.is_leaf]) == {Rule.IN}


def test_any_link_of_a_chain_can_send_nan_its_way():
    model = opened(alone(chains(1, 3, [0, 0, 1, 0, 0])))
    assert evaluate(model.ensembles[0].forest, ROWS).scores.ravel().tolist() == [1, 2, 1, 1, 2]
    assert model.warnings[0].startswith("Mixed flags")
