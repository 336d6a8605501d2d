"""The numeric ONNX-ML operators, each alone in a graph, with awkward rows."""

import numpy as np
from onnx import helper

from tests.support.onnx_trees import ML, constant, graph_of, value

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(60, 40)) * 10.0 ** RNG.integers(-3, 4, (60, 40))
NUMBERS[0], NUMBERS[1], NUMBERS[2, 5], NUMBERS[3, 0] = 0, -np.abs(NUMBERS[1]), np.nan, np.inf
SINGLES, FINITE = NUMBERS.astype(np.float32), NUMBERS[4:].astype(np.float32)
CODES = RNG.integers(-1, 6, (60, 2))
KEYS = np.array([[1.5, np.nan], [0, -0.0], [7, 1.5]], np.float32)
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
