"""Faults planted in real trained models. With no data, each must be found and named."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from onnx import helper

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.formats.load import read
from tensorwood.model.arrays import offsets
from tensorwood.model.evaluate import path_to, reach
from tensorwood.model.forest import Rule, Sets
from tensorwood.model.head import Head, Labels, Link
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.verify import verify
from tests.support.boosters import saved, train_lightgbm, train_xgboost, training_data
from tests.support.onnx_exports import exported
from tests.support.verifying import changed, edit_table, faults, libraries_in_process, with_forest  # noqa: F401

SOURCES = {
    "xgboost": lambda: saved(train_xgboost("binary", 12, True, objective="binary:logistic", max_depth=4)),
    "lightgbm": lambda: saved(train_lightgbm("classes", 5, True, objective="multiclass", num_class=3)),
    "onnx": lambda: exported("gradient boosting")[0].SerializeToString(),
}
AT_THE_THRESHOLD = (Cause.STRICTNESS, Cause.THRESHOLD_ROUNDING)


@functools.cache
def trained(name):
    return read(SOURCES[name]())


def picked(forest, seed, by_set=False):
    """A split that training rows pass, and whose feature is not tested above it, so any value can arrive."""
    leaves = np.unique(reach(forest, training_data()[0]))
    passed = np.unique(np.concatenate([path_to(forest, leaf)[:-1] for leaf in leaves]))
    splits = [
        split
        for split in passed
        if (forest.rule[split] >= Rule.IN) == by_set
        and forest.feature[split] not in forest.feature[path_to(forest, split)[:-1]]
        and (by_set or abs(forest.threshold[split]) < 1e30)
    ]
    return np.random.default_rng(seed).choice(splits)


def last_float32(threshold):
    on = np.float32(threshold)
    return on if float(on) <= threshold else np.nextafter(on, np.float32(-np.inf))


def threshold_up(forest, split):
    moved = np.nextafter(last_float32(forest.threshold[split]), np.float32(np.inf))
    return {"threshold": changed(forest.threshold, split, moved)}


def threshold_down(forest, split):
    moved = np.nextafter(last_float32(forest.threshold[split]), np.float32(-np.inf))
    return {"threshold": changed(forest.threshold, split, moved)}


def strictness(forest, split):
    other = {Rule.LE: Rule.LT, Rule.LT: Rule.LE}[Rule(forest.rule[split])]
    on = last_float32(forest.threshold[split])
    return {"rule": changed(forest.rule, split, other), "threshold": changed(forest.threshold, split, on)}


def nan_direction(forest, split):
    return {"missing_left": changed(forest.missing_left, split, not forest.missing_left[split])}


def with_members(forest, split, members):
    sets = Sets(offsets([*np.diff(forest.sets.start), len(members)]), np.append(forest.sets.members, members))
    return {"sets": sets, "set_id": changed(forest.set_id, split, len(forest.sets))}


def category_dropped(forest, split):
    return with_members(forest, split, forest.sets[forest.set_id[split]][:-1])


def category_added(forest, split):
    members = forest.sets[forest.set_id[split]]
    return with_members(forest, split, np.union1d(members, np.setdiff1d(np.arange(9), members)[-1:]))


SPLIT_FAULTS = {
    threshold_up: AT_THE_THRESHOLD,
    threshold_down: AT_THE_THRESHOLD,
    strictness: AT_THE_THRESHOLD,
    nan_direction: (Cause.MISSING_RULE,),
    category_dropped: (Cause.CATEGORY,),
    category_added: (Cause.CATEGORY,),
}
CASES = [
    (source, fault)
    for source in SOURCES
    for fault, causes in SPLIT_FAULTS.items()
    if source != "onnx" or Cause.CATEGORY not in causes
]


@pytest.mark.parametrize("seed", range(len(STRATEGIES)))
@pytest.mark.parametrize(("source", "fault"), CASES)
def test_a_fault_in_one_split_is_traced_to_that_split(source, fault, seed):
    model = trained(source)
    forest = model.ensembles[0].forest
    split = picked(forest, seed, by_set=Cause.CATEGORY in SPLIT_FAULTS[fault])
    wrong = convert(with_forest(model, **fault(forest, split)), strategy=STRATEGIES[seed])

    report = verify(model, wrong, device="cpu")

    assert not report.equivalent
    assert report.independent
    assert report.checks[0].wrong_leaf_rows > 0
    assert f"node {forest.source_id[split]} of tree {forest.tree[split]}" in report.verdict
    for found in faults(report):
        assert found.cause in SPLIT_FAULTS[fault]
        assert (found.splits, found.example.tree, found.example.split_node) == (1, forest.tree[split], split)
    example = faults(report)[0].example
    assert reach(forest, np.array([example.row]))[0, example.tree] == example.reference_leaf
    assert example.reference_left == (forest.left[split] in path_to(forest, example.reference_leaf))
    assert split in path_to(forest, example.converted_leaf)


@pytest.mark.parametrize("source", SOURCES)
def test_the_unchanged_model_passes(source):
    report = verify(trained(source), convert(trained(source), leaf_ids=True), device="cpu")
    assert report.equivalent
    assert report.coverage.complete
    assert report.checks[0].leaf_rows == report.checks[0].rows == report.coverage.rows


@pytest.mark.parametrize("source", SOURCES)
def test_one_leaf_value_that_is_one_float_off_is_found(source):
    model = trained(source)
    forest = model.ensembles[0].forest
    leaf = reach(forest, training_data()[0][:1])[0, -2]
    value = forest.value[leaf].astype(np.float32)
    away = np.where(value >= forest.value[leaf], np.inf, -np.inf).astype(np.float32)
    wrong = convert(with_forest(model, value=changed(forest.value, leaf, np.nextafter(value, away))))

    report = verify(model, wrong, device="cpu")

    assert report.checks[0].beyond_bound_rows == 0  # The sum alone would hide it.
    (found,) = report.checks[0].findings
    assert (found.cause, found.example.tree, found.example.reference_leaf) == (
        Cause.LEAF_VALUE,
        forest.tree[leaf],
        leaf,
    )


@pytest.mark.parametrize("shift", [3e-7, 0.1])
@pytest.mark.parametrize("source", SOURCES)
def test_a_shifted_base_score_is_found(source, shift):
    model = trained(source)
    wrong = convert(with_forest(model, base=model.ensembles[0].forest.base + shift))
    assert {found.cause for found in faults(verify(model, wrong, device="cpu"))} == {Cause.BASE_SCORE}


def test_a_base_score_that_was_left_out_is_found():
    model = trained("xgboost")
    wrong = convert(with_forest(model, base=np.zeros(1)))
    assert [found.cause for found in faults(verify(model, wrong, device="cpu"))] == [Cause.BASE_SCORE]


def test_another_transform_or_order_of_classes_is_named():
    model = trained("lightgbm")
    head = model.ensembles[0].forest.head
    heads = {
        Cause.TRANSFORM: Head((Link.SIGMOID,), head.labels),
        Cause.CLASS_NAMES: replace(head, labels=Labels((0, 2, 1))),
    }
    for cause, wrong in heads.items():
        report = verify(model, convert(with_forest(model, head=wrong)), device="cpu")
        assert [found.cause for found in faults(report)] == [cause]


def test_another_label_rule_is_named():
    model = trained("xgboost")
    head = model.ensembles[0].forest.head
    wrong = with_forest(model, head=replace(head, labels=replace(head.labels, cut=0.5)))
    assert [found.cause for found in faults(verify(model, convert(wrong), device="cpu"))] == [
        Cause.LABEL_RULE
    ]


def test_the_verdict_says_whether_valid_inputs_are_affected():
    model = trained("lightgbm")
    forest = model.ensembles[0].forest
    exact = np.where(forest.rule == Rule.IN_TRUNC, Rule.IN, forest.rule).astype(forest.rule.dtype)

    report = verify(model, convert(with_forest(model, rule=exact)), device="cpu")
    assert not report.equivalent
    assert "only for impossible inputs" in report.verdict
    assert report.checks[0].impossible_rows == report.checks[0].faulty_rows

    dropped = category_dropped(forest, picked(forest, 0, by_set=True))
    report = verify(model, convert(with_forest(model, rule=exact, **dropped)), device="cpu")
    assert "valid inputs are affected" in report.verdict


@pytest.mark.parametrize(
    ("table", "edit", "causes"),
    [
        (
            "score/V",
            lambda values: changed(values.ravel(), values.argmax(), values.max() * 1.0001),
            (Cause.LEAF_VALUE,),
        ),
        ("score/base", lambda values: values + 1e-5, (Cause.BASE_SCORE,)),
        ("cut", lambda values: np.nextafter(values, np.float32(np.inf)), AT_THE_THRESHOLD),
    ],
)
def test_a_table_edited_in_the_saved_file_is_found(tmp_path, table, edit, causes):
    model = trained("onnx")
    conversion = convert(model, strategy="traversal")
    edit_table(conversion.graph, table, edit)
    conversion.save(tmp_path / "edited.onnx")

    found = faults(verify(model, tmp_path / "edited.onnx", device="cpu"))

    assert found
    assert all(each.cause in causes for each in found)


def test_a_fault_after_the_trees_is_found_in_the_whole_graph():
    model = trained("xgboost")
    conversion = convert(model)
    last = next(node for node in conversion.graph.graph.node if node.output[0] == "probabilities")
    last.op_type = "Sqrt"
    assert [found.cause for found in faults(verify(model, conversion, device="cpu"))] == [Cause.SURROUNDINGS]


def test_a_wrong_leaf_ids_output_is_found():
    model = trained("xgboost")
    conversion = convert(model, leaf_ids=True)
    next(node for node in conversion.graph.graph.node if node.output[0] == "leaf_ids").op_type = "Neg"
    assert not verify(model, conversion, device="cpu").equivalent


def test_a_missing_output_or_a_wrong_shape_fails():
    model = trained("xgboost")
    conversion = convert(model)
    del conversion.graph.graph.output[0]
    report = verify(model, conversion, device="cpu")
    assert report.verdict == "Not equivalent: the converted graph has no output for “label”."

    conversion = convert(model)
    graph = conversion.graph.graph
    last = next(node for node in graph.node if node.output[0] == "probabilities")
    last.CopyFrom(helper.make_node("Concat", [last.input[0]] * 2, last.output, axis=1))
    graph.output[1].type.tensor_type.ClearField("shape")
    report = verify(model, conversion, device="cpu")
    assert not report.equivalent
    assert "has the shape [7, 4]" in report.problems[0]


def test_a_misreading_of_the_file_is_caught_by_the_library():
    """The conversion is faithful to our own forest here, so only an independent reference can tell."""
    model = trained("xgboost")
    forest = model.ensembles[0].forest
    head = replace(forest.head, labels=replace(forest.head.labels, cut=0.5))
    for changes in (nan_direction(forest, picked(forest, 0)), {"base": forest.base + 0.01}, {"head": head}):
        misread = with_forest(model, **changes)
        report = verify(misread, convert(misread), device="cpu")
        assert [found.cause for found in faults(report)] == [Cause.READING]


def test_a_conversion_of_an_edited_copy_warns_about_its_hash_and_is_still_diagnosed():
    model = trained("xgboost")
    forest = model.ensembles[0].forest
    copy, split = replace(model, sha256="0" * 64), picked(forest, 1)

    report = verify(model, convert(copy), device="cpu")
    assert report.equivalent
    assert "another file" in report.warnings[0]

    report = verify(model, convert(with_forest(copy, **threshold_up(forest, split))), device="cpu")
    assert [found.example.split_node for found in faults(report)] == [split]
