import numpy as np
import pytest
from onnx.helper import make_node as node

from tensorwood.base.errors import Cancelled
from tensorwood.runtime.ensemble_rows import ensemble_rows, visits
from tests.support import onnx_graphs as graphs
from tests.support.onnx_graphs import ROWS, host
from tests.support.onnx_trees import FLOAT, ML, alone, opened, run, stump, value

FEEDS = {"x": ROWS}


def by_name(model, feeds=FEEDS):
    return {each.name: ensemble_rows(model, feeds, index) for index, each in enumerate(model.ensembles)}


def test_a_direct_input_is_the_feed_itself():
    found = ensemble_rows(opened(alone(stump())), FEEDS, 0)
    assert found.rows is ROWS
    assert (found.source_row.tolist(), found.note) == ([0, 1, 2, 3, 4], "")


@pytest.mark.parametrize("batch", [None, 1, 2])
@pytest.mark.parametrize("count", [5, 0])
def test_rows_after_preprocessing_are_onnxruntimes_own(batch, count):
    nodes = [
        node("Scaler", ["x"], ["s"], domain=ML, offset=[0.1], scale=[0.7]),
        node("FeatureVectorizer", ["s", "x"], ["v"], domain=ML, inputdimensions=[2, 2]),
        node("Normalizer", ["v"], ["n"], domain=ML, norm="L2"),
        stump("n"),
    ]
    found = ensemble_rows(opened(host(nodes, shape=(batch, 2))), {"x": ROWS[:count].astype(float)}, 0)
    tapped = host(nodes)
    tapped.graph.output.append(value("n", FLOAT, None))
    np.testing.assert_array_equal(found.rows[:, 2:], run(tapped, FEEDS)["n"][:count])
    assert found.source_row.tolist() == list(range(count))


def test_an_untaken_branch_gets_no_rows():
    found = by_name(opened(graphs.if_graph()))
    np.testing.assert_array_equal(found["high"].rows, ROWS)
    assert found["low"].rows.shape == (0, 2)
    assert found["low"].note == "None of these rows reaches the else branch of If “gate”."


def test_a_model_of_one_row_at_a_time_chooses_a_branch_for_each():
    model = opened(graphs.if_graph(shape=(1, 2)))
    found = by_name(model)
    assert {name: each.source_row.tolist() for name, each in found.items()} == {
        "high": [0, 3, 4],
        "low": [1, 2],
    }
    assert found["low"].note == "2 of 5 rows reach the else branch of If “gate”."
    assert [each.tolist() for each in visits(model, FEEDS)] == [
        each.source_row.tolist() for each in found.values()
    ]


def test_a_loop_repeats_rows():
    model = opened(graphs.loop_graph(3))
    found = by_name(model)["deep"]
    np.testing.assert_array_equal(found.rows[:, 2:], (ROWS[:, None] + np.arange(3)[:, None]).reshape(15, 2))
    assert found.source_row.tolist() == np.arange(5).repeat(3).tolist()
    assert found.note.endswith("15 times in all.")
    assert [len(each) for each in visits(model, FEEDS)] == [5, 15]


def test_a_scan_over_the_rows():
    found = ensemble_rows(opened(graphs.scan_graph()), FEEDS, 0)
    np.testing.assert_array_equal(found.rows, np.hstack([ROWS, ROWS]))
    assert found.source_row.tolist() == [0, 1, 2, 3, 4]


def test_rows_that_the_graph_picks():
    nodes = [
        node("Gather", ["x", "one"], ["column"], axis=1),
        node("Greater", ["column", "zero"], ["kept"]),
        node("Compress", ["x", "kept"], ["picked"], axis=0),
        stump("picked"),
    ]
    found = ensemble_rows(opened(host(nodes, graphs.DECIDING)), FEEDS, 0)
    assert found.source_row.tolist() == [0, 3, 4]
    np.testing.assert_array_equal(found.rows, np.tile(ROWS[[0, 3, 4]], 2))


def test_trees_that_read_other_trees():
    found = ensemble_rows(opened(host([stump("x", ["a"]), stump("a")])), FEEDS, 1)
    assert found.rows[:, 2].tolist() == [1, 1, 2, 2, 1]


def test_an_endless_loop_can_be_cancelled():
    calls = []

    def progress(share, step):
        calls.append(step)
        if len(calls) > 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        ensemble_rows(opened(graphs.loop_graph(2**62)), FEEDS, 1, progress)
