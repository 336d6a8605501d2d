"""Real pipelines, exported by skl2onnx, as forests over the raw columns."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import tensorwood
from tensorwood.formats.load import read
from tensorwood.model.columns import raw_feeds
from tensorwood.model.evaluate import evaluate
from tensorwood.model.features import Unseen
from tensorwood.model.phrases import split_text
from tensorwood.runtime.ensemble_rows import ensemble_rows
from tests.support.forests import edge_rows
from tests.support.onnx_pipelines import FRAME, RNG, Y, exported, hot

pytestmark = pytest.mark.filterwarnings("ignore")
STEPS = {
    "standard": [(make_pipeline(SimpleImputer(), pre.StandardScaler()), ["income", "debt"])],
    "whole numbers": [(pre.StandardScaler(), ["age", "rooms"]), ("passthrough", ["debt"])],
    "min-max": [(pre.MinMaxScaler(clip=True), ["debt"]), (pre.RobustScaler(), ["age"])],
    "constant fill": [(make_pipeline(SimpleImputer(strategy="constant"), pre.MaxAbsScaler()), ["income"])],
    "one-hot": [(hot(handle_unknown="ignore"), ["region"]), (hot(handle_unknown="ignore"), ["rooms"])],
    "strict one-hot": [(hot(drop="first"), ["region"]), (hot(), ["rooms"])],
    "ordinal": [(pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), ["region"])],
    "filled text": [
        (
            make_pipeline(
                SimpleImputer(missing_values="", strategy="most_frequent"), hot(handle_unknown="ignore")
            ),
            ["region"],
        )
    ],
    "target": [(pre.TargetEncoder(target_type="continuous"), ["region"])],
    "bins": [(pre.KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform"), ["debt"])],
    "ordinal bins": [(pre.KBinsDiscretizer(4, encode="ordinal", strategy="uniform"), ["debt"])],
    "binariser": [(pre.Binarizer(threshold=0.3), ["debt"])],
    "selector": [(make_pipeline(SimpleImputer(), SelectKBest(f_regression, k=1)), ["income", "debt"])],
}


def valid_edge_rows(model):
    rows = edge_rows(model.ensembles[0].forest, 2000, dtype=np.float32).astype(np.float64)
    for at, column in enumerate(model.columns):
        count = len(column.feature.categories or ())
        if count:
            choices = [*range(count)] + ([] if column.domain.closed else [count, np.nan])
            rows[:, at] = RNG.choice(choices, len(rows))
        elif column.domain.closed:
            rows[:, at] = RNG.choice(column.domain.values, len(rows))
        elif column.whole_range:
            rows[:, at] = np.rint(np.nan_to_num(rows[:, at], posinf=1e9, neginf=-1e9)) + RNG.integers(
                -1, 2, len(rows)
            )
        elif not column.domain.takes_missing:
            rows[:, at] = np.nan_to_num(rows[:, at])
    return rows


@pytest.mark.parametrize("name", STEPS)
def test_the_folded_forest_predicts_what_onnxruntime_does_on_every_raw_edge(name):
    content = exported(STEPS[name])
    model = read(content)
    (ensemble,) = model.ensembles
    assert not ensemble.derived
    assert ensemble.every_row
    rows = valid_edge_rows(model)
    feeds = raw_feeds(model.inputs, rows)
    typed = {each.name: feeds[each.name].astype(each.dtype.replace("str", "O")) for each in model.inputs}
    (expected,) = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]).run(None, typed)
    np.testing.assert_allclose(evaluate(ensemble.forest, rows).scores, expected, rtol=1e-6)
    np.testing.assert_array_equal(ensemble_rows(model, feeds, 0).rows, rows)


def root_text(step, column, target):
    fitted = make_pipeline(ColumnTransformer([("s", step, [column])]), DecisionTreeRegressor(max_depth=1))
    fitted.fit(FRAME[[column]], target)
    ensemble = read(
        to_onnx(fitted, FRAME[[column, "debt" if column != "debt" else "age"]][:1]).SerializeToString()
    ).ensembles[0]
    return split_text(ensemble.forest, ensemble.features, 0)


def test_splits_read_in_raw_units_and_names():
    assert root_text(pre.StandardScaler(), "age", FRAME.age > 31) == "age ≤ 31"
    assert root_text(hot(), "region", FRAME.region == "south") == "region ≠ south"
    assert root_text(hot(), "rooms", FRAME.rooms == 3) == "rooms ≠ 3"
    bins = pre.KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform")
    edges = bins.fit(FRAME[["debt"]]).bin_edges_[0]
    middle = FRAME.debt.between(edges[1], edges[2])
    assert root_text(bins, "debt", middle) == f"debt < {edges[1]:.5g} or ≥ {edges[2]:.5g}"


def test_a_step_across_columns_makes_derived_columns():
    model = read(
        exported([(pre.Normalizer(), ["debt", "age"]), (hot(), ["region"])], frame=FRAME.astype({"age": "f"}))
    )
    (ensemble,) = model.ensembles
    names = ["debt", "age", "region", "debt (normalised)", "age (normalised)"]
    assert [each.name for each in ensemble.features] == names
    assert [each.origins for each in ensemble.derived] == [{0, 1}] * 2
    rows = ensemble_rows(model, raw_feeds(model.inputs, np.array([[3.0, 4.0, 1.0]])), 0).rows
    np.testing.assert_allclose(rows, [[3, 4, 1, 0.6, 0.8]], rtol=1e-6)


@pytest.mark.parametrize(("name", "unseen"), [("one-hot", Unseen.OTHER), ("strict one-hot", Unseen.REFUSED)])
def test_a_converted_pipeline_has_the_columns_of_its_source(name, unseen):
    model = read(exported(STEPS[name]))
    converted = read(tensorwood.convert(model).graph.SerializeToString())
    assert converted.columns == model.columns
    feature = model.columns[0].feature
    assert (feature.categories, feature.unseen) == (("north", "south", "süd-ost", "west"), unseen)


@pytest.mark.parametrize(
    ("kind", "constant", "attributes"),
    [("Reshape", [-1, 1], {}), ("Gather", [0], {"axis": 0}), ("Mul", np.ones((3, 2), np.float32), {})],
)
def test_nodes_that_mix_rows_are_not_folded(kind, constant, attributes):
    x = FRAME[["debt"]].to_numpy()
    graph = to_onnx(DecisionTreeRegressor(max_depth=2).fit(x, Y), x[:1], target_opset=17)
    graph.graph.initializer.append(numpy_helper.from_array(np.asarray(constant), "c"))
    graph.graph.node.insert(0, helper.make_node(kind, ["raw", "c"], ["X"], **attributes))
    graph.graph.input[0].CopyFrom(helper.make_tensor_value_info("raw", TensorProto.FLOAT, [None, 2]))
    (ensemble,) = read(graph.SerializeToString()).ensembles
    assert ensemble.derived
    assert not ensemble.every_row
