"""Trees inside an ONNX graph: behind preprocessing, before other nodes, in branches and in numbers."""

import numpy as np
import pytest
from onnx import helper

from tensorwood import convert
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.runner import RowSet
from tensorwood.verification.verify import verify
from tests.support import onnx_graphs
from tests.support.onnx_exports import exported
from tests.support.onnx_trees import constant, opened, stump
from tests.support.verifying import changed, edit_table, faults, libraries_in_process, with_forest  # noqa: F401

GRAPHS = {
    **{
        name: lambda name=name: exported(name)[0]
        for name in ("pipeline with text", "adaboost", "adaboost regressor", "isolation forest")
    },
    "loop": onnx_graphs.loop_graph,
    "if": onnx_graphs.if_graph,
    "if on one row at a time": lambda: onnx_graphs.if_graph(shape=(1, 2)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_each_ensemble_is_probed_and_the_whole_graph_is_run(name):
    model = opened(GRAPHS[name]())
    report = verify(model, convert(model, portable=name in ("if", "adaboost")), device="cpu")

    assert report.equivalent, report.verdict
    assert report.independent
    assert report.coverage.complete
    assert report.coverage.leaves == sum(each.forest.is_leaf.sum() for each in model.ensembles)
    checks = {RowSet(check.title): check for check in report.checks}
    whole = checks.pop(RowSet.SAMPLES)
    assert sum(check.leaf_rows for check in checks.values()) == report.coverage.rows > 0
    in_a_body = not all(each.every_row for each in model.ensembles)
    assert (RowSet.TREES_ALONE in checks) == (report.coverage.leaves_alone > 0) == in_a_body
    assert whole.rows >= 1500


@pytest.mark.parametrize("name", ["adaboost", "loop"])
def test_a_fault_in_one_ensemble_is_named_with_that_ensemble(name):
    model = opened(GRAPHS[name]())
    index = len(model.ensembles) - 1
    threshold = model.ensembles[index].stored.threshold
    moved = changed(threshold, 0, np.nextafter(np.float32(threshold[0]), np.float32(np.inf)))

    report = verify(model, convert(with_forest(model, index, threshold=moved)), device="cpu")

    why = faults(report)[0].example
    assert (why.cause, why.ensemble, why.tree, why.split_node) == (Cause.THRESHOLD_ROUNDING, index, 0, 0)


def test_a_row_of_the_whole_graph_is_followed_into_the_ensemble_that_fails():
    model = opened(onnx_graphs.loop_graph())
    wrong = with_forest(model, 1, threshold=changed(model.ensembles[1].stored.threshold, 0, 1.0))

    whole = verify(model, convert(wrong), device="cpu").checks[-1]

    why = whole.worst[0].diagnosis
    assert whole.findings[0].cause is Cause.THRESHOLD
    assert all(found.example.ensemble == 1 for found in whole.findings)
    assert (why.ensemble, why.split_node, why.reference_left) == (1, 0, True)
    assert 1 < why.row[model.ensembles[1].forest.feature[0]] == why.value <= 1.5


def test_a_fault_in_the_preprocessing_is_not_blamed_on_the_trees():
    nodes = [helper.make_node("Mul", ["x", "factor"], ["scaled"]), stump("scaled")]
    model = opened(onnx_graphs.host(nodes, [constant("factor", 2)]))
    conversion = convert(model)
    edit_table(conversion.graph, "factor", np.negative)

    report = verify(model, conversion, device="cpu")

    assert {found.cause for found in faults(report)} == {Cause.PREPROCESSING}


def test_a_fault_on_a_column_that_only_passes_the_trees_by_is_found():
    nodes = [stump(outputs=["sum"]), helper.make_node("MatMul", ["x", "k"], ["extra"])]
    nodes.append(helper.make_node("Add", ["sum", "extra"], ["y"]))
    model = opened(onnx_graphs.host(nodes, [constant("k", [[0], [2]])]))
    conversion = convert(model)
    edit_table(conversion.graph, "k", np.negative)
    assert verify(model, conversion, device="cpu").cause is Cause.SURROUNDINGS


def test_the_bound_is_stretched_by_the_nodes_after_the_trees_and_by_no_more():
    """Large values that cancel leave an error far above the output's own rounding."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(100, 2)).astype(np.float32) + np.repeat([1000, -1000], 50)[:, None]
    repeated = {"nodes_nodeids": [0, 1, 2], "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"]}
    repeated |= {"nodes_featureids": [0] * 3, "nodes_truenodeids": [1, 0, 0], "nodes_falsenodeids": [2, 0, 0]}
    repeated |= {"target_nodeids": [1, 2], "target_ids": [0, 0]}
    trees = stump(
        outputs=["sum"],
        weights=weights.ravel().tolist(),
        nodes_treeids=np.repeat(np.arange(100), 3).tolist(),
        target_treeids=np.repeat(np.arange(100), 2).tolist(),
        nodes_values=rng.normal(size=300).tolist(),
        **{name: values * 100 for name, values in repeated.items()},
    )
    model = opened(
        onnx_graphs.host([trees, helper.make_node("Mul", ["sum", "k"], ["y"])], [constant("k", 50)])
    )
    conversion = convert(model)
    # As a GPU might: the two halves are added up apart.
    reordered = np.r_[np.arange(0, 100, 2), np.arange(1, 100, 2)]
    graph = conversion.graph.graph
    total = next(node for node in graph.node if node.op_type == "ReduceSum" and "score" in node.output[0])
    graph.initializer.append(constant("trees0/order", reordered, np.int64))
    gather = helper.make_node("Gather", [total.input[0], "trees0/order"], ["trees0/reordered"])
    total.input[0] = "trees0/reordered"
    graph.node.insert(list(graph.node).index(total), gather)

    report = verify(model, conversion, device="cpu")
    assert report.equivalent, report.verdict
    assert report.checks[0].largest_difference > 0.1

    edit_table(conversion.graph, "k", lambda k: k * 2)
    assert not verify(model, conversion, device="cpu").equivalent
