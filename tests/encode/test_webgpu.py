"""The encodings on the real WebGPU provider, which flushes subnormals and lacks some operators."""

import numpy as np
import pytest

from tensorwood import convert
from tensorwood.model.evaluate import evaluate
from tensorwood.model.forest import Aggregate, Rule
from tensorwood.model.head import Head, Labels, Link
from tensorwood.runtime.session import Session
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.gpu import webgpu
from tests.support.running import UNSLICED, assert_same_as_evaluator


@pytest.fixture(scope="module")
def session():
    with Session(convert(model_of(random_forest(0))).graph, webgpu()) as session:
        yield session


def run(session, forest, **options):
    feeds = {"features": edge_rows(forest, 96, subnormals=False, infinities=forest.linear is None)}
    session.load(convert(model_of(forest), **options).graph)
    return feeds, session.run(feeds)


@pytest.mark.parametrize("strategy", UNSLICED)
def test_every_mode_is_right_and_every_node_is_on_the_provider(session, strategy):
    forest = random_forest(1, trees=24, depth=5, stop=0.1)
    splits = ~forest.is_leaf
    for rule in range(Rule.IN):
        at_zero = splits & (forest.rule == rule) & (forest.threshold == 0)
        assert set(forest.missing_left[at_zero]) == {False, True}
    feeds, outputs = run(session, forest, strategy=strategy, leaf_ids=True)
    assert_same_as_evaluator(forest, feeds["features"], outputs)
    assert session.placement(feeds).elsewhere == ()


@pytest.mark.parametrize(
    "options",
    [
        {"outputs": 3, "trees": 7, "aggregate": Aggregate.MIN, "partly_carried": True},
        {"outputs": 3, "vector": True, "aggregate": Aggregate.AVERAGE},
        {"linear": True, "head": Head((Link.SIGMOID,))},
    ],
)
def test_the_score_stage_stays_on_the_provider(session, options):
    forest = random_forest(2, depth=2, rules=[Rule.LT], **options)
    feeds, outputs = run(session, forest)
    np.testing.assert_allclose(outputs["prediction"], evaluate(forest, feeds["features"]).scores, atol=1e-5)
    assert session.placement(feeds).elsewhere == ()


def test_a_chunked_classifier(session):
    head = Head((Link.SOFTMAX,), Labels(("a", "b", "c")))
    forest = random_forest(2, depth=2, outputs=3, rules=[Rule.LE], head=head)
    feeds, outputs = run(session, forest, chunk_rows=40)
    expected = evaluate(forest, feeds["features"])
    assert outputs["label"].tolist() == expected.labels.tolist()
    np.testing.assert_allclose(outputs["probabilities"], expected.scores, atol=1e-5)


def test_a_sliced_graph_is_right_though_its_bits_stay_on_the_cpu(session):
    forest = random_forest(1, trees=8, depth=4, stop=0, features=2, rules=[Rule.LE, Rule.IN])
    feeds, outputs = run(session, forest, strategy="sliced", leaf_ids=True)
    assert_same_as_evaluator(forest, feeds["features"], outputs)
    assert "BitwiseAnd" in {node.op_type for node in session.placement(feeds).elsewhere}
