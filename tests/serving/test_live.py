"""Models that were never saved, and how results show themselves in a notebook."""

import pickle
import threading
from dataclasses import replace
from html.parser import HTMLParser

import lightgbm
import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import tensorwood
from tests.support.commands import LOANS
from tests.support.served import KINDS, assert_as_library, fitted, raw_table
from tests.support.verifying import libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:.*(abroad|another scale)")
X = np.random.default_rng(0).normal(size=(200, 3)).round(3)
Y = X[:, 0] + (X[:, 1] > 0)


@pytest.mark.parametrize(
    ("kind", "library"), [*zip(KINDS, ["scikit-learn", "LightGBM", "CatBoost"], strict=True)]
)
def test_a_fitted_model_is_verified_against_its_own_library(kind, library):
    live, frame = fitted(kind), raw_table(kind)
    conversion = tensorwood.convert(live, input_type="float64")
    assert_as_library(kind, frame, **tensorwood.predict(live, frame))
    report = tensorwood.verify(live, conversion, frame, device="cpu")
    assert (report.equivalent, report.independent) == (True, True), report.verdict
    assert library in report.reference
    # Predicting in between has not made it another model.
    assert report.source.sha256 in str(conversion.graph.metadata_props)


def test_boosters_and_their_bytes(tmp_path):
    light = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, Y), 5)
    boosted = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, Y), 5)
    tensorwood.export_xgboost(boosted, tmp_path / "again.json")
    for expected, forms in [
        (light.predict(X), [light, light.model_to_string(), light.model_to_string().encode()]),
        (boosted.inplace_predict(X), [boosted, boosted.save_raw(), tmp_path / "again.json"]),
    ]:
        for form in forms:
            np.testing.assert_allclose(tensorwood.predict(form, X)["prediction"][:, 0], expected, atol=1e-6)
    assert tensorwood.inspect(light).path is None


def test_the_other_verbs_take_a_fitted_model_too():
    old, new = (RandomForestRegressor(2, max_depth=3, random_state=seed).fit(X, Y) for seed in (0, 1))
    reasons = tensorwood.explain(old, X)
    np.testing.assert_allclose((reasons.values.sum(axis=1) + reasons.base)[:, 0], old.predict(X), atol=1e-6)
    crossed = np.flatnonzero((old.predict(X) > 0.5) != (new.predict(X) > 0.5))
    assert tensorwood.compare(old, new, X, cutoff=0.5).crossed.tolist() == crossed.tolist() != []
    assert tensorwood.bench(old, device="cpu", batches=[1], strategies=["gemm"], seconds=0.001).series


def test_graphs_in_memory_on_both_sides_of_verify():
    source = onnx.load(LOANS.model)
    before = source.SerializeToString()
    graph = tensorwood.convert(source).graph
    assert tensorwood.verify(source, graph.SerializeToString(), device="cpu").equivalent
    assert tensorwood.inspect(graph).ensembles == ()
    assert source.SerializeToString() == before


def test_a_pickle_in_bytes_is_not_trusted_as_a_live_model_is():
    forest = RandomForestRegressor(3, random_state=0).fit(X, Y)
    found = tensorwood.predict(forest, X, engine="library")["prediction"][:, 0]
    np.testing.assert_allclose(found, forest.predict(X))
    with pytest.raises(tensorwood.ConsentError):
        tensorwood.predict(pickle.dumps(forest), X, engine="library")


def test_a_function_that_only_served_training_is_left_out():
    live = make_pipeline(
        SelectKBest(lambda rows, _: rows.std(axis=0), k=2),
        xgboost.XGBRegressor(n_estimators=3, n_jobs=1, eval_metric=lambda y, p: 0.0),
    ).fit(X, Y)
    for engine in ("auto", "library"):
        found = tensorwood.predict(live, X, engine=engine)["prediction"][:, 0]
        np.testing.assert_allclose(found, live.predict(X), atol=1e-6)


def test_what_is_no_fitted_tree_model_is_refused_by_name():
    locked = RandomForestRegressor(1).fit(X, Y)
    locked.lock = threading.Lock()
    doubled = make_pipeline(FunctionTransformer(lambda rows: 2 * rows), RandomForestRegressor(1))
    for given, message in [
        (doubled.fit(X, Y), "your own function <lambda>"),
        (LinearRegression().fit(X, Y), "^This is a sklearn LinearRegression"),
        (RandomForestRegressor(), "not (been )?fitted"),
        (lightgbm.LGBMRegressor(), "not been fitted"),
        (RandomForestRegressor, "is a class"),
        (locked, "cannot be pickled"),
        (pd.DataFrame(X), "not a DataFrame"),
        (b"", "empty"),
    ]:
        with pytest.raises(tensorwood.TensorwoodError, match=message):
            tensorwood.load(given)
    with pytest.raises(tensorwood.TensorwoodError, match="Pipeline"):
        tensorwood.load(fitted("lightgbm"), preprocess=StandardScaler())
    with pytest.raises(tensorwood.TensorwoodError, match="original model first"):
        tensorwood.verify(LOANS.model, fitted("lightgbm"))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.text += text


def test_results_show_briefly_and_names_stay_text():
    name = "<script>a & b</script>"
    builder = tensorwood.ModelBuilder(1, feature_names=[name])
    left, _ = builder.expand(builder.add_tree(), feature=0, threshold=1, default_left=True)
    model = builder.build()
    conversion = tensorwood.convert(model)
    builder.set_leaf(left, 5)
    report = tensorwood.verify(builder.build(), conversion, {name: [0.0]}, device="cpu")
    summary = tensorwood.inspect(model)
    assert repr(summary).endswith("1 tree on 1 column>")
    assert repr(report).startswith("<Report: Not equivalent")
    assert all(len(repr(each)) < 400 for each in (model, summary, conversion, report))
    for result, shown in [
        (summary, name),
        (model, name),
        (conversion, "features"),
        (report, report.verdict),
        (replace(report, warnings=(name,)), name),
    ]:
        page = Page(result._repr_html_())
        assert shown in page.text
        assert page.tags <= {"div", "p", "strong", "table", "tr", "th", "td", "ul", "li"}
