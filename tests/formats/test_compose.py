"""Models put together by hand, against the same arithmetic in NumPy."""

import pickle
from dataclasses import replace

import numpy as np
import onnx
import pytest

from tensorwood.conversion.build import build
from tensorwood.conversion.options import STRATEGIES, ConversionOptions
from tensorwood.formats.compose import Composer, Scores
from tensorwood.graph import metadata
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.builder import ModelBuilder
from tensorwood.model.features import Feature
from tensorwood.model.head import Decision, Head, Labels
from tensorwood.model.model import Format
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tensorwood.runtime.interpreter import interpret
from tests.support.running import run_on_cpu

FEATURES = [Feature("a"), Feature("b"), Feature("c")]
ROWS = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32).astype(np.float64)


def stump(threshold, low, high):
    builder = ModelBuilder(1)
    left, right = builder.expand(builder.add_tree(), 0, threshold, default_left=True)
    builder.set_leaf(left, [low])
    builder.set_leaf(right, [high])
    return builder.build().ensembles[0].forest


def stacked(classes):
    """A forest on a product, one on a scaled column, one on the first's score, and a sum of them."""
    composer = Composer(FEATURES)
    b = composer.b
    product = b.op("Mul", composer.columns([0]), composer.columns([1]))
    (made,) = composer.derive(product, ["a × b"], frozenset({0, 1}))
    first = composer.add_forest(stump(0.5, 1, 2), [made.then(np.multiply, 2.0)], "first")
    second = composer.add_forest(stump(0.5, -4, 4), [composer.raw[2].then(np.add, 1.0)], "second")
    top = composer.add_forest(stump(1.5, 0, 0.5), composer.derive(first.values, ["first"], frozenset({0, 1})))
    total = b.op("Mul", b.op("Add", second.values, top.values), b.constant(2, np.float64))
    index = b.cast(b.reshape(b.flag("Greater", total, b.constant(0, np.float64), np.float64), -1), np.int32)
    table = Labels(classes).table
    labels = b.op("Gather", b.table("classes", table, table.dtype), index)
    return composer.finish(Scores(total, 1, labels, classes), Format.SKLEARN)


def expected(classes):
    total = 2 * (np.where(ROWS[:, 2] + 1 < 0.5, -4, 4) + np.where(2 * ROWS[:, 0] * ROWS[:, 1] < 0.5, 0, 0.5))
    return {"label": [classes[int(each > 0)] for each in total], "probabilities": total[:, None].tolist()}


def as_lists(outputs):
    return {name: outputs[name].tolist() for name in ("label", "probabilities")}


def test_one_forest_needs_no_host():
    composer = Composer(FEATURES)
    scores = composer.add_forest(stump(0.5, 1, 2), [composer.raw[2].then(np.add, 1.0)])
    model = composer.finish(scores, Format.SKLEARN)
    assert model.host is None
    found = interpret(model, {"features": ROWS})["prediction"][:, 0]
    np.testing.assert_array_equal(found, np.where(ROWS[:, 2] + 1 < 0.5, 1, 2))


def test_columns_that_are_only_picked_keep_their_thresholds():
    composer = Composer(FEATURES)
    forest = composer.finish(composer.add_forest(stump(0.5, 1, 2), composer.raw[1:2]), Format.SKLEARN)
    forest = forest.ensembles[0].forest
    assert (forest.feature[0], forest.threshold[0], forest.precision) == (1, 0.5, np.float32)


@pytest.mark.parametrize("input_type", ["float32", "float64"])
@pytest.mark.parametrize(
    ("options", "classes"),
    [
        *(({"strategy": strategy}, ("no", "yes")) for strategy in STRATEGIES),
        ({"portable": True}, (0.1, 0.7)),
        ({"chunk_rows": 64, "leaf_ids": True}, (3, 5)),
    ],
)
def test_a_generated_host_converts(options, classes, input_type):
    model = pickle.loads(pickle.dumps(stacked(classes)))
    assert as_lists(interpret(model, {"features": ROWS})) == expected(classes)
    graph = build(model, ConversionOptions(input_type=input_type, **options)).graph
    onnx.checker.check_model(graph, full_check=True)
    outputs = run_on_cpu(graph, {"features": ROWS.astype(input_type)})
    assert as_lists(outputs) == expected(classes)
    assert outputs["probabilities"].dtype == input_type
    assert ("leaf_ids_2" in outputs) == ("leaf_ids" in options)
    assert rows_are_independent(graph.graph)
    assert (metadata.read(graph).features, metadata.read(graph).classes) == (tuple(FEATURES), classes)


def test_a_forest_gives_its_own_labels_behind_derived_columns():
    composer = Composer(FEATURES)
    made = composer.derive(composer.b.op("Neg", composer.columns([2, 0])), ["−c", "−a"], frozenset({0, 2}))
    forest = replace(stump(0.5, -1, 1), head=Head((), Labels((0.1, 0.7), Decision.ABOVE)))
    model = composer.finish(composer.add_forest(forest, made[1:]), Format.SKLEARN)
    outputs = run_on_cpu(build(model, ConversionOptions()).graph, {"features": ROWS.astype(np.float32)})
    np.testing.assert_array_equal(outputs["label"], np.where(-ROWS[:, 0] < 0.5, 0.1, 0.7))
    assert [feature.name for feature in model.ensembles[0].features] == ["a", "b", "c", "−a"]
    rows = ensemble_rows(model, {"features": ROWS}, 0).rows
    np.testing.assert_array_equal(rows, np.column_stack([ROWS, -ROWS[:, 0]]))
