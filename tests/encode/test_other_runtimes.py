"""Converted graphs on OpenVINO, and under what other runtimes are known to make of NaN."""

from dataclasses import replace

import numpy as np
import pytest
from onnx import helper, numpy_helper

from tensorwood import convert
from tensorwood.base.errors import DeviceError
from tensorwood.conversion.options import STRATEGIES
from tensorwood.host import walk
from tensorwood.model.evaluate import evaluate
from tensorwood.model.forest import Aggregate, Rule
from tensorwood.model.head import Head, Labels, Link
from tensorwood.runtime.devices import choose
from tensorwood.runtime.session import Session
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.running import UNSLICED, assert_same_as_evaluator, run_on_cpu, run_on_openvino

every = pytest.mark.parametrize("strategy", STRATEGIES)
unsliced = pytest.mark.parametrize("strategy", UNSLICED)

AS_OPENVINO = {"Greater": "LessOrEqual", "GreaterOrEqual": "Less"}
AS_MNN = {"Less": "GreaterOrEqual", "LessOrEqual": "Greater"}
"""Comparisons that a runtime computes as the negation of another, so that they hold for NaN."""


def with_quirks(graph, negations):
    """Besides, `x == x` is folded, and rounding makes 0 of NaN, as in onnxruntime 1.15."""

    def replace(node):
        out, inputs, kind = node.output[0], node.input, node.op_type
        make, first, second = helper.make_node, f"{out}.first", f"{out}.second"
        if kind in negations:
            return [make(negations[kind], inputs, [first]), make("Not", [first], [out])]
        if kind == "Equal" and inputs[0] == inputs[1]:
            either = [make("Not", [first], [second]), make("Or", [first, second], [out])]
            return [make(kind, inputs, [first]), *either]
        if kind in ("Floor", "Ceil"):
            as_zero = [make("IsNaN", inputs, [second]), make("Where", [second, "zero", first], [out])]
            return [make(kind, inputs, [first]), *as_zero]
        return None

    walk.rewrite(graph.graph, replace)
    graph.graph.initializer.append(numpy_helper.from_array(np.float32(0), "zero"))
    return graph


def every_kind_of_split(seed):
    forest = random_forest(seed, trees=30, depth=6, stop=0.1, features=5)
    assert set(forest.rule[~forest.is_leaf]) == set(Rule)
    return forest


@pytest.mark.parametrize("negations", [AS_OPENVINO, AS_MNN])
@pytest.mark.parametrize("target", ["gpu", "cpu"])
@every
def test_leaves_do_not_depend_on_how_nan_compares_or_rounds(strategy, target, negations):
    forest = every_kind_of_split(int(target == "cpu"))
    rows = edge_rows(forest, 400)
    graph = convert(model_of(forest), strategy=strategy, target=target, portable=True, leaf_ids=True).graph
    assert_same_as_evaluator(forest, rows, run_on_cpu(with_quirks(graph, negations), {"features": rows}))


@every
def test_nor_do_linear_leaves(strategy):
    forest = random_forest(2, linear=True, rules=[Rule.LE])
    feeds = {"features": edge_rows(forest, 200, infinities=False)}
    graph = convert(model_of(forest), strategy=strategy).graph
    expected = run_on_cpu(graph, feeds)["prediction"]
    np.testing.assert_array_equal(run_on_cpu(with_quirks(graph, AS_OPENVINO), feeds)["prediction"], expected)


@pytest.mark.parametrize("options", [{}, {"target": "cpu", "chunk_rows": 150}])
@unsliced
def test_openvino_on_missing_on_threshold_and_category_rows(strategy, options):
    forest = every_kind_of_split(0)
    rows = edge_rows(forest, 400, subnormals=False)
    graph = convert(model_of(forest), strategy=strategy, leaf_ids=True, **options).graph
    assert_same_as_evaluator(forest, rows, run_on_openvino(graph, {"features": rows}))


@unsliced
def test_openvino_gives_a_classifiers_labels(strategy):
    place = STRATEGIES.index(strategy)
    head = Head((Link.SOFTMAX,), Labels((5, 6, 7)))
    forest = random_forest(
        place, outputs=3, vector=place % 2 == 0, aggregate=list(Aggregate)[place], head=head
    )
    rows = edge_rows(forest, 200, subnormals=False)
    outputs = run_on_openvino(convert(model_of(forest), strategy=strategy).graph, {"features": rows})
    expected = evaluate(forest, rows)
    np.testing.assert_array_equal(outputs["label"], expected.labels)
    np.testing.assert_allclose(outputs["probabilities"], expected.scores, atol=1e-5)


@pytest.fixture(scope="module")
def older_cpu():
    """OpenVINO's code for AVX2 orders NaN as the standard says, and its other code does not."""
    device = replace(choose("openvino"), environment=(("ONEDNN_MAX_CPU_ISA", "SSE41"),))
    with Session(convert(model_of(random_forest(0))).graph, device) as session:
        yield session


@unsliced
def test_openvino_as_it_runs_on_other_cpus(strategy, older_cpu):
    forest = every_kind_of_split(1)
    feeds = {"features": edge_rows(forest, 400, subnormals=False)}
    older_cpu.load(convert(model_of(forest), strategy=strategy, leaf_ids=True).graph)
    assert_same_as_evaluator(forest, feeds["features"], older_cpu.run(feeds))


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_openvino_gives_no_answer_from_a_sliced_graph(target, older_cpu):
    """Stumps, since no wrong slot of theirs is out of range, which would stop the run first."""
    forest = random_forest(0, trees=8, depth=1, rules=[Rule.LE], awkward=[])
    graph = convert(model_of(forest), strategy="sliced", target=target).graph
    with pytest.raises(DeviceError, match=r"cannot run a sliced graph.*--target gpu"):
        older_cpu.load(graph)
    rows = np.full((100, forest.n_features), np.nan, np.float32)
    assert np.isnan(run_on_openvino(graph, {"features": rows})["prediction"]).all()
