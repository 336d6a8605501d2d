"""Portable pipelines, whose preprocessing is folded into the trees, against onnxruntime on the source."""

import numpy as np
import onnx
import pytest
from sklearn import preprocessing as pre
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from tensorwood import convert, verify
from tensorwood.conversion.options import STRATEGIES
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.columns import raw_feeds
from tensorwood.model.forest import NONE
from tests.support.forests import edge_rows
from tests.support.onnx_pipelines import FRAME, exported, hot
from tests.support.onnx_trees import assert_same, opened, run
from tests.support.running import run_on_openvino

SCALED = (make_pipeline(SimpleImputer(), pre.StandardScaler()), ["income", "debt"])
PIPELINES = {
    "numbers": [SCALED, (pre.MinMaxScaler(), ["age"]), (hot(handle_unknown="ignore"), ["rooms"])],
    "bins": [(pre.KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform"), ["debt"]), SCALED],
    "text": [SCALED, (hot(handle_unknown="ignore"), ["region"])],
    "derived": [SCALED, (make_pipeline(SimpleImputer(), PCA(2)), ["income", "debt"])],
    "strict numbers": [SCALED, (hot(), ["rooms"])],
    "strict text": [SCALED, (hot(), ["region"])],
}


def both(steps, frame=FRAME, **options):
    source = onnx.load_from_string(exported(steps, frame))
    model = opened(source)
    return source, model, convert(model, portable=True, **options)


def feeds_of(source, frame):
    return {each.name: frame[[each.name]].to_numpy() for each in source.graph.input}


def hard_feeds(model):
    """On and beside each raw threshold, with missing values and unseen categories."""
    rows = edge_rows(model.ensembles[0].forest, 500, subnormals=False, infinities=False).astype(np.float64)
    feeds = raw_feeds(model.inputs, rows)
    return {
        each.name: feeds[each.name].astype(object if each.dtype == "str" else each.dtype)
        for each in model.inputs
    }


@pytest.mark.parametrize(
    ("name", "strategy"), list(zip([*list(PIPELINES)[:4], "numbers"], STRATEGIES, strict=True))
)
def test_the_same_scores_on_hard_rows(name, strategy):
    source, model, conversion = both(PIPELINES[name], strategy=strategy)
    onnx.checker.check_model(conversion.graph, full_check=True)
    assert rows_are_independent(conversion.graph.graph)
    for feeds in (feeds_of(source, FRAME), hard_feeds(model), feeds_of(source, FRAME[:0])):
        if len(feeds["debt"]) or name != "bins":
            assert_same(run(conversion.graph, feeds), run(source, feeds), 1e-5)
    assert "IsNaN" not in {node.op_type for node in conversion.graph.graph.node}
    before_the_trees = {node.op_type for node in conversion.graph.graph.node if "trees0/" not in node.name}
    moves = {"Reshape", "Cast", "Concat", "Identity", "Slice"}
    assert name == "derived" or before_the_trees <= moves | {"CategoryMapper", "Equal", "Where"}


def test_a_scaler_is_exact_on_openvino_too():
    source, model, conversion = both([SCALED])
    feeds = hard_feeds(model)
    assert_same(run_on_openvino(conversion.graph, feeds), run(source, feeds), 1e-5)


def test_an_unknown_number_that_the_source_refuses_gets_nan():
    source, _, conversion = both(PIPELINES["strict numbers"])
    assert conversion.not_lowered == ()
    assert rows_are_independent(conversion.graph.graph)
    feeds = feeds_of(source, FRAME[:5].copy())
    expected = run(source, feeds)["variable"]
    feeds["rooms"] = np.where(np.arange(5)[:, None] == 2, 77, feeds["rooms"])
    expected[2] = np.nan
    with pytest.raises(Exception, match="OneHotEncoder"):
        run(source, feeds)
    for runner in (run, run_on_openvino):
        np.testing.assert_allclose(runner(conversion.graph, feeds)["variable"], expected, rtol=1e-6)


def test_unknown_text_that_the_source_refuses_still_stops_the_run():
    source, _, conversion = both(PIPELINES["strict text"])
    feeds = feeds_of(source, FRAME)
    assert_same(run(conversion.graph, feeds), run(source, feeds), 1e-5)
    with pytest.raises(Exception, match="OneHotEncoder"):
        run(conversion.graph, feeds_of(source, FRAME.assign(region="Atlantis")))


@pytest.mark.parametrize("scale", [10**7, 10**16])
def test_whole_numbers_too_large_for_float32_or_even_float64(scale):
    frame = FRAME.assign(age=FRAME.age * scale + 1)
    source, _, conversion = both([(pre.StandardScaler(), ["age"]), SCALED], frame)
    feeds = feeds_of(source, frame)
    assert_same(run(conversion.graph, feeds), run(source, feeds), 1e-5)


def test_an_input_that_no_split_reads():
    frame = FRAME.assign(region="north", rooms=3)
    source, model, conversion = both([(hot(handle_unknown="ignore"), ["region", "rooms"]), SCALED], frame)
    assert set(model.ensembles[0].forest.feature) == {NONE, 2, 3}
    assert conversion.not_lowered == ()
    assert_same(run(conversion.graph, feeds_of(source, FRAME)), run(source, feeds_of(source, FRAME)), 1e-5)


@pytest.mark.parametrize("name", PIPELINES)
def test_verify_proves_them(name):
    _, model, conversion = both(PIPELINES[name])
    report = verify(model, conversion, device="cpu")
    assert report.equivalent, report.verdict


def test_verify_finds_a_folded_cut_that_is_one_float_off():
    _, model, conversion = both([SCALED], strategy="gemm")
    table = next(each for each in conversion.graph.graph.initializer if each.name.endswith("/cut"))
    cuts = onnx.numpy_helper.to_array(table).copy()
    cuts[0] = np.nextafter(cuts[0], np.float32(np.inf))
    table.CopyFrom(onnx.numpy_helper.from_array(cuts, table.name))
    assert not verify(model, conversion, device="cpu").equivalent
