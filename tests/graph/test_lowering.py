"""Each lowered operator against onnxruntime's own kernel, bit for bit, in both engines."""

import numpy as np
import pytest
from onnx import helper

from tensorwood.base.errors import ModelError
from tensorwood.graph.portable import make_portable
from tensorwood.runtime.interpreter import interpret
from tests.support.onnx_trees import ML, assert_same, constant, graph_of, opened, run, value

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(60, 40)) * 10.0 ** RNG.integers(-3, 4, (60, 40))
NUMBERS[0], NUMBERS[1], NUMBERS[2, 5], NUMBERS[3, 0] = 0, -np.abs(NUMBERS[1]), np.nan, np.inf
SINGLES, FINITE = NUMBERS.astype(np.float32), NUMBERS[4:].astype(np.float32)
CODES = RNG.integers(-1, 6, (60, 2))
KEYS = np.array([[1.5, np.nan], [0, -0.0], [7, 1.5]], np.float32)
TEXT = np.array([["a", "a longer one"], ["", "é"]], object)
FORTY = RNG.normal(size=40).tolist()

NUMERIC = [
    *(("Scaler", rows, {"offset": FORTY, "scale": FORTY[::-1]}) for rows in (SINGLES, NUMBERS)),
    ("Scaler", CODES, {"offset": [0.1], "scale": [0.3]}),
    ("Imputer", SINGLES, {"imputed_value_floats": FORTY, "replaced_value_float": np.nan}),
    ("Imputer", SINGLES, {"imputed_value_floats": [3.0, 4.0]}),
    ("Imputer", CODES, {"imputed_value_int64s": [8, 9], "replaced_value_int64": -1}),
    ("Binarizer", FINITE, {"threshold": 0.25}),
    *(
        ("Normalizer", rows, {"norm": norm})
        for norm in ("L1", "L2", "MAX")
        for rows in (SINGLES, NUMBERS, CODES)
    ),
    ("FeatureVectorizer", CODES, {"inputdimensions": [2]}),
    ("FeatureVectorizer", CODES, {"inputdimensions": [3]}),
    ("FeatureVectorizer", NUMBERS, {"inputdimensions": [3]}),
    ("ArrayFeatureExtractor", SINGLES, {}),
    ("ArrayFeatureExtractor", SINGLES[5], {}),
    ("OneHotEncoder", CODES, {"cats_int64s": [4, 0, 2]}),
    ("OneHotEncoder", CODES.astype(np.float32) + 0.5, {"cats_int64s": range(6), "zeros": 0}),
    (
        "LabelEncoder",
        CODES,
        {"keys_int64s": [3, 1, 3], "values_floats": [0.1, 0.2, 0.3], "default_float": np.nan},
    ),
    ("LabelEncoder", CODES, {"keys_int64s": [3, 1], "values_strings": ["three", "a longer one"]}),
    ("LabelEncoder", KEYS, {"keys_floats": [np.nan, 1.5, 0.0], "values_int64s": [2**40, 5, 6]}),
    ("CategoryMapper", CODES, {"cats_int64s": [3, 1, 3], "cats_strings": ["a", "b", "c"]}),
]
TEXTUAL = [
    (
        "LabelEncoder",
        TEXT,
        {"keys_strings": ["é", "a"], "values_strings": ["first", "second"], "default_string": "?"},
    ),
    ("CategoryMapper", TEXT, {"cats_int64s": [3, 1], "cats_strings": ["a", ""], "default_int64": 9}),
    ("OneHotEncoder", TEXT, {"cats_strings": ["é", "a"]}),
]
LINEAR = {"coefficients": [1.0, -2.0, 0.5, 0.25], "intercepts": [0.5, -1.0]}


def one_node(kind, rows, attributes, outputs=("y",), opset=17, ml=3):
    inputs = ["x", "at"] if kind == "ArrayFeatureExtractor" else ["x"]
    element = helper.np_dtype_to_tensor_dtype(rows.dtype)
    return graph_of(
        [helper.make_node(kind, inputs, outputs, domain=ML, **attributes)],
        [value("x", element, [None, *rows.shape[1:]])],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [constant("at", [[7], [0]], np.int64)] * (len(inputs) - 1),
        opset=opset,
        ml=ml,
    )


@pytest.mark.parametrize("opset", [17, 18])
@pytest.mark.parametrize(("kind", "rows", "attributes"), NUMERIC)
def test_numeric_operators(kind, rows, attributes, opset):
    graph = one_node(kind, rows, attributes, opset=opset)
    expected = run(graph, {"x": rows})
    assert_same(interpret(opened(graph), {"x": rows}), expected)
    assert make_portable(graph) == ()
    assert [entry.domain for entry in graph.opset_import] == [""]
    assert_same(run(graph, {"x": rows}), expected)


@pytest.mark.parametrize(("kind", "rows", "attributes"), TEXTUAL)
def test_text_operators_stay_and_are_listed(kind, rows, attributes):
    graph = one_node(kind, rows, attributes)
    assert_same(interpret(opened(graph), {"x": rows}), run(graph, {"x": rows}))
    assert make_portable(graph) == (f"{kind} (ai.onnx.ml): it works on text",)


def test_a_label_encoder_of_tensors():
    tables = {"keys": [0.1, np.nan, 0.1], "values": [1, 2, 3], "default": [9]}
    attributes = {f"{name}_tensor": constant(name, table, np.float64) for name, table in tables.items()}
    feeds = {"x": np.array([[0.1, np.nan, np.float32(0.1)]])}
    graph = one_node("LabelEncoder", feeds["x"], attributes, ml=4)
    expected = run(graph, feeds)
    assert_same(interpret(opened(graph), feeds), expected)
    assert make_portable(graph) == ()
    assert_same(run(graph, feeds), expected)


@pytest.mark.parametrize(
    ("kind", "attributes", "outputs"),
    [
        ("LinearRegressor", {"targets": 2}, ["y"]),
        ("LinearClassifier", {"classlabels_ints": [3, 5], "post_transform": "LOGISTIC"}, ["label", "y"]),
        (
            "LinearClassifier",
            {"classlabels_strings": ["no", "yes"], "post_transform": "SOFTMAX"},
            ["label", "y"],
        ),
    ],
)
def test_linear_models(kind, attributes, outputs):
    feeds = {"x": CODES.astype(np.float32)}
    graph = one_node(kind, feeds["x"], LINEAR | attributes, outputs)
    expected = run(graph, feeds)
    assert make_portable(graph) == ()
    assert_same(run(graph, feeds), expected, 1e-6)


def test_an_unknown_category_still_stops_the_run():
    graph = one_node("OneHotEncoder", CODES, {"cats_int64s": [0, 1], "zeros": 0})
    with pytest.raises(ModelError, match="OneHotEncoder"):
        interpret(opened(graph), {"x": CODES})
    make_portable(graph)
    with pytest.raises(Exception, match="out of data bounds"):
        run(graph, {"x": CODES})
