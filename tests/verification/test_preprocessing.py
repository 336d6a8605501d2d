"""Faults planted in the preprocessing of real skl2onnx pipelines. None may pass, even with no data."""

import functools

import numpy as np
import onnx
import pytest
from onnx import helper
from sklearn import preprocessing as pre
from sklearn.ensemble import BaggingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import tensorwood
from tensorwood import convert
from tensorwood.formats.load import read
from tensorwood.host import walk
from tensorwood.model.evaluate import reach
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.runner import RowSet
from tensorwood.verification.verify import verify
from tests.support.gpu import webgpu
from tests.support.onnx_pipelines import FRAME, exported, hot
from tests.support.onnx_trees import constant
from tests.support.verifying import faults, libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore")

SCALED = (make_pipeline(SimpleImputer(), pre.StandardScaler()), ["income", "debt"])
OPEN = (hot(handle_unknown="ignore"), ["region"])
PIPELINES = {
    "one-hot": lambda: exported([SCALED, OPEN, (pre.MinMaxScaler(), ["age"])]),
    "ordinal": lambda: exported([SCALED, (pre.OrdinalEncoder(), ["region"]), (hot(), ["rooms"])]),
    "strict": lambda: exported(
        [SCALED, (hot(), ["region"]), (pre.KBinsDiscretizer(4, encode="ordinal"), ["age"])]
    ),
    "bagged": lambda: exported(
        [SCALED, OPEN], trees=BaggingRegressor(DecisionTreeRegressor(max_depth=4), 3, random_state=0)
    ),
    "derived": lambda: exported([SCALED, OPEN, (pre.Normalizer(), ["age", "rooms"])]),
}


@functools.cache
def pipeline(name):
    return read(PIPELINES[name]())


def node_of(graph, kind):
    return next(node for node in graph.node if node.op_type == kind)


def change(kind, name, edit):
    def plant(graph):
        node = node_of(graph, kind)
        value, others = walk.attribute(node, name), [each for each in node.attribute if each.name != name]
        del node.attribute[:]
        node.attribute.extend([*others, helper.make_attribute(name, edit(value))])

    return plant


def before(column, kind, *constants):
    """One more node, through which everything reads that input."""

    def plant(graph):
        for node in graph.node:
            node.input[:] = ["planted" if name == column else name for name in node.input]
        names = [f"planted{at}" for at in range(len(constants))]
        graph.initializer.extend(map(constant, names, constants))
        graph.node.insert(0, helper.make_node(kind, [column, *names], ["planted"]))

    return plant


def swapped(graph):
    other = {"income": "debt", "debt": "income"}
    for node in graph.node:
        node.input[:] = [other.get(name, name) for name in node.input]


def second(factor):
    return lambda values: [values[0], values[1] * factor, *values[2:]]


COMMON = {
    "scale": (change("Scaler", "scale", second(1.01)), "debt"),
    "offset": (change("Scaler", "offset", lambda values: [values[0] + 300, values[1]]), "income"),
    "imputed value": (change("Imputer", "imputed_value_floats", lambda values: [0.0, values[1]]), "income"),
    "swapped columns": (swapped, None),
    "clip": (before("debt", "Clip", -1e30, -0.5), "debt"),
}
HOT = {
    "category order": (change("OneHotEncoder", "cats_strings", lambda keys: keys[::-1]), "region"),
    "category key": (
        change("OneHotEncoder", "cats_strings", lambda keys: [keys[0], b"South", *keys[2:]]),
        "region",
    ),
}
ORDINAL = {
    "encoder keys": (change("LabelEncoder", "keys_strings", lambda keys: keys[::-1]), "region"),
    "encoder values": (change("LabelEncoder", "values_int64s", lambda codes: [1, 0, *codes[2:]]), "region"),
    "unseen category": (change("LabelEncoder", "default_int64", lambda _: 1), "region"),
    "integer categories": (
        change("OneHotEncoder", "cats_int64s", lambda keys: [*keys[1:], keys[0]]),
        "rooms",
    ),
}
FAULTS = COMMON | HOT | ORDINAL
CASES = [
    *((name, fault) for name in ("one-hot", "bagged") for fault in COMMON | HOT),
    *(("ordinal", fault) for fault in ORDINAL),
    ("strict", "category order"),
]


def verified(name, plant, **options):
    conversion = convert(pipeline(name), **options)
    plant(conversion.graph.graph)
    return verify(pipeline(name), conversion, device="cpu")


@pytest.mark.parametrize("options", [{}, {"portable": True}, {"chunk_rows": 16}], ids=str)
@pytest.mark.parametrize("name", PIPELINES)
def test_a_right_conversion_passes(name, options):
    model = pipeline(name)
    report = tensorwood.verify(model, convert(model, **options), FRAME, device="cpu")
    assert report.equivalent, report.verdict
    assert report.independent
    assert report.coverage.complete
    assert report.coverage.leaves_alone == (report.coverage.reached_leaves if name == "derived" else 0)
    assert report.checks[1].leaf_rows == report.coverage.rows
    assert not any("rejects" in note for note in report.not_tested)


@pytest.mark.parametrize(("name", "fault"), CASES)
def test_a_fault_is_blamed_on_the_preprocessing_of_its_column(name, fault):
    plant, column = FAULTS[fault]

    report = verified(name, plant)

    assert report.cause is Cause.PREPROCESSING, report.verdict
    assert "valid inputs are affected" in report.verdict
    assert column is None or f"“{column}”" in report.verdict
    why = faults(report)[0].example
    assert (
        reach(pipeline(name).ensembles[why.ensemble].forest, np.array([why.row]))[0, why.tree]
        == why.reference_leaf
    )


@pytest.mark.parametrize("fault", [*COMMON, *HOT, "norm"])
def test_behind_derived_columns_a_fault_is_found_by_the_whole_graph(fault):
    plant = change("Normalizer", "norm", lambda _: "L1") if fault == "norm" else FAULTS[fault][0]

    report = verified("derived", plant)

    assert report.cause is Cause.PREPROCESSING, report.verdict
    assert [RowSet(check.title) for check in report.checks] == [RowSet.TREES_ALONE, RowSet.SAMPLES]
    assert any("probed alone" in note for note in report.not_tested)


@pytest.mark.parametrize("name", ["one-hot", "derived"])
def test_a_right_conversion_passes_on_a_gpu_provider(name):
    report = tensorwood.verify(pipeline(name), convert(pipeline(name)), FRAME, device=webgpu().name)
    assert report.equivalent, report.verdict


def test_a_clip_matters_only_within_the_outermost_threshold():
    forest = pipeline("one-hot").ensembles[0].forest
    last = np.float32(forest.threshold[forest.feature == 1].max())
    below, above = (np.nextafter(last, np.float32(side)) for side in (-np.inf, np.inf))
    assert verified("one-hot", before("debt", "Clip", -1e30, above)).equivalent
    assert verified("one-hot", before("debt", "Clip", -1e30, below)).cause is Cause.PREPROCESSING


def test_a_graph_that_rejects_one_of_the_models_categories_fails():
    report = verified("strict", HOT["category key"][0])
    assert "fails on rows that the model takes" in report.verdict


def test_an_edited_copy_of_the_source_is_diagnosed_too(tmp_path):
    graph = onnx.load_from_string(pipeline("one-hot").content)
    COMMON["scale"][0](graph.graph)
    onnx.save(graph, tmp_path / "edited.onnx")
    assert verify(pipeline("one-hot"), tmp_path / "edited.onnx", device="cpu").cause is Cause.PREPROCESSING
