"""Public ONNX files: each strategy and the NumPy engine against onnxruntime on the source."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.formats.load import load
from tensorwood.runtime.interpreter import interpret
from tensorwood.runtime.samples import sample_feeds
from tests.support.forests import edge_rows
from tests.support.onnx_trees import assert_same, op_types, run

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
FILES = sorted(Path(CORPUS, "models").glob("onnx_*")) if CORPUS else []
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


def hard_feeds(model):
    feeds, ensemble = sample_feeds(model, 1000), model.ensembles[0]
    if ensemble.lineage is None or ensemble.lineage.is_plain:
        rows = edge_rows(ensemble.stored, 1000, dtype=ensemble.stored.precision)
        return feeds | {model.inputs[0].name: rows}
    for values in feeds.values():
        if values.dtype.kind == "f":
            values.ravel()[::7], values.ravel()[::11] = 0, np.nan
    return feeds


def with_free_batch(content):
    """The source, taking any number of rows: onnxruntime is then the reference for all of them in one run."""
    graph = onnx.load_from_string(content)
    for each in [*graph.graph.input, *graph.graph.output]:
        if each.type.tensor_type.shape.dim:
            each.type.tensor_type.shape.dim[0].dim_param = "rows"
    return graph


def first_rows(arrays, count):
    return {name: values[:count] for name, values in arrays.items()}


def rounding(forest):
    """One rounding of the largest possible sum for each tree, adding up like a random walk."""
    largest = (
        np.maximum.reduceat(np.abs(forest.value).max(axis=1), forest.roots).sum() + np.abs(forest.base).max()
    )
    return max(1e-6, np.sqrt(forest.n_trees) * np.finfo(np.float32).eps * largest)


def test_the_folder_is_whole():
    assert len(FILES) >= 14


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_strategy_matches(path):
    model = load(path)
    feeds, source = hard_feeds(model), with_free_batch(model.content)
    tolerance = rounding(model.ensembles[0].forest)
    expected = run(source, feeds)
    assert_same(interpret(model, feeds), expected, tolerance)
    for options in [*({"strategy": name} for name in STRATEGIES), {"portable": True}]:
        graph = convert(model, **options).graph
        kinds = op_types(graph)
        assert not any(kind.startswith("TreeEnsemble") for kind in kinds)
        onnx.checker.check_model(graph)
        if model.ensembles[0].lineage and model.inputs[0].shape[0]:
            graph = with_free_batch(graph.SerializeToString())
        # With no rows, these two fail in onnxruntime whatever follows them; the first aborts the process.
        for count in (1000, 1) if {"FeatureVectorizer", "Tokenizer"}.intersection(kinds) else (1000, 1, 0):
            assert_same(run(graph, first_rows(feeds, count)), first_rows(expected, count), tolerance)
