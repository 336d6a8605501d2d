"""What real exporters write converts by every strategy, and matches onnxruntime."""

import numpy as np
import pytest

from tensorwood import convert
from tensorwood.host import walk
from tensorwood.model.forest import Rule
from tests.support.forests import edge_rows
from tests.support.onnx_exports import EXPORTS, exported
from tests.support.onnx_trees import FLOAT, assert_converts, opened, run, value


@pytest.mark.parametrize("name", EXPORTS)
def test_export(name):
    graph, feeds = exported(name)
    model = opened(graph)
    if len(feeds) == 1:
        ((name, rows),) = feeds.items()
        edges = edge_rows(model.ensembles[0].forest, 200, dtype=rows.dtype.type)
        feeds = {name: np.vstack([rows, edges])}
    # A few float32 roundings, in sums of at most six trees.
    assert_converts(graph, feeds, 1e-6)


def test_a_pipeline_keeps_its_column_names():
    model = opened(exported("pipeline with text")[0])
    assert [(each.name, each.dtype, each.features[0].name) for each in model.inputs] == [
        ("age", "float32", "age"),
        ("income", "float32", "income"),
        ("debt", "float32", "debt"),
        ("region", "str", "region"),
    ]
    assert model.ensembles[0].features == tuple(column.feature for column in model.columns)
    assert model.columns[3].feature.categories == ("high", "low", "middle")


def test_lightgbm_categories_are_sets_again():
    assert Rule.IN in opened(exported("lightgbm")[0]).ensembles[0].forest.rule


def test_boosted_classes_are_one_value_per_leaf():
    ensemble = opened(exported("xgboost")[0]).ensembles[0]
    assert (ensemble.forest.width, ensemble.forest.carried, ensemble.output_names) == (
        1,
        None,
        ("0", "1", "2"),
    )


def test_an_isolation_forest_keeps_its_keys_exact():
    graph, feeds = exported("isolation forest")
    source, converted = type(graph).FromString(graph.SerializeToString()), convert(opened(graph)).graph
    keys = [node.output[0] for node in graph.graph.node if walk.is_tree(node)]
    for each in (source, converted):
        each.graph.output.extend(value(key, FLOAT, None) for key in keys)
    found, expected = run(converted, feeds), run(source, feeds)
    assert len(keys) == 6
    for key in keys:
        np.testing.assert_array_equal(found[key], expected[key])
