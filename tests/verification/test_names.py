"""Faults planted in what a file calls its features, categories and classes. None may pass."""

import functools
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import skops.io
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier

import tensorwood
from tensorwood import convert
from tensorwood.formats.load import read
from tensorwood.graph import metadata
from tensorwood.model.features import Unseen
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.verify import verify
from tests.support.boosters import category_frame, saved
from tests.support.onnx_exports import exported
from tests.support.onnx_trees import opened
from tests.support.verifying import faults, libraries_in_process  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

FRAME, SIGNAL = category_frame(
    {"size": None, "town": ["ash", "elm", "fir", "oak"], "age": None, "rooms": [10, 20, 30]}
)
SIGNAL = SIGNAL + np.array([-2, 2, -1, 1])[FRAME["town"].cat.codes]
LIBRARIES = ("LightGBM", "XGBoost", "scikit-learn")


@functools.cache
def trained(library):
    if library == "LightGBM":
        settings = {
            "min_data_per_group": 3,
            "cat_smooth": 1,
            "min_child_samples": 3,
            "verbose": -1,
            "n_jobs": 1,
        }
        return read(
            saved(lightgbm.LGBMClassifier(n_estimators=4, **settings).fit(FRAME, SIGNAL > 0).booster_)
        )
    if library == "XGBoost":
        fitted = xgboost.XGBClassifier(n_estimators=4, max_depth=4, enable_categorical=True, n_jobs=1)
        return read(saved(fitted.fit(FRAME, SIGNAL > 0).get_booster()))
    fitted = HistGradientBoostingClassifier(max_iter=4).fit(FRAME, np.where(SIGNAL > 0, "yes", "no"))
    return read(skops.io.dumps(fitted))


def edited(features, at, **changes):
    return (*features[:at], replace(features[at], **changes), *features[at + 1 :])


def with_record(model, **changes):
    conversion = convert(model)
    metadata.write(conversion.graph, replace(metadata.read(conversion.graph), **changes))
    return conversion


def misread(model, features):
    (given,), (ensemble,) = model.inputs, model.ensembles
    return replace(
        model, inputs=(replace(given, features=features),), ensembles=(replace(ensemble, features=features),)
    )


def other_fate(feature):
    return Unseen.REFUSED if feature.unseen is Unseen.MISSING else Unseen.MISSING


FAULTS = {
    "categories reversed": lambda f: edited(f, 1, categories=f[1].categories[::-1]),
    "categories renamed": lambda f: edited(f, 1, categories=("ash", "Elm", "Fir", "Oak")),
    "category added": lambda f: edited(f, 1, categories=(*f[1].categories, "yew")),
    "categories dropped": lambda f: edited(f, 1, categories=None),
    "categories on a number": lambda f: edited(f, 0, categories=(10, 20, 30)),
    "categories treat the unseen otherwise": lambda f: edited(f, 1, unseen=other_fate(f[1])),
    "features swapped": lambda f: (f[2], f[1], f[0], f[3]),
    "feature renamed": lambda f: edited(f, 0, name="area"),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_library_does_its_own_coding_and_agrees(library):
    model, table = trained(library), FRAME.astype({"size": np.float32, "age": np.float32, "town": object})
    table.loc[3, "town"] = None
    report = tensorwood.verify(model, convert(model, input_type="float64"), table, device="cpu")
    assert report.equivalent, report.verdict
    assert report.independent
    assert not any("by code" in note for note in report.not_tested)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_fault_in_the_files_names_is_found(library, fault):
    model = trained(library)
    wrong = with_record(model, features=FAULTS[fault](model.inputs[0].features))

    report = verify(model, wrong, device="cpu")

    assert not report.conversion_holds
    assert report.cause is (Cause.FEATURE_NAMES if fault.startswith("feature") else Cause.CATEGORY_NAMES)
    assert {found.cause for found in faults(report)} <= {report.cause}
    assert faults(report) or not fault.endswith(("reversed", "swapped"))


def test_the_users_rows_are_coded_as_the_file_says(tmp_path):
    model = trained("XGBoost")
    wrong = with_record(model, features=FAULTS["categories reversed"](model.inputs[0].features))
    served, right = (
        tensorwood.predict(each, FRAME)["probabilities"][:, 1] for each in (wrong, convert(model))
    )

    report = tensorwood.verify(model, wrong, FRAME, device="cpu")

    assert report.checks[0].beyond_bound_rows == (served != right).sum() > 0
    assert report.inputs[1].categories == ("oak", "fir", "elm", "ash")


@pytest.mark.parametrize("fault", ["categories reversed", "categories renamed"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_a_misreading_of_the_category_lists_is_caught_by_the_library(library, fault):
    model = misread(trained(library), FAULTS[fault](trained(library).inputs[0].features))
    assert verify(model, convert(model), device="cpu").cause is Cause.READING


@pytest.mark.parametrize("library", ["LightGBM", "scikit-learn"])
def test_an_unseen_category_is_tried_in_the_library(library, monkeypatch):
    from tensorwood.runtime.references import base

    frames, frame = [], base.frame
    monkeypatch.setattr(base, "frame", lambda *given: frames.append(frame(*given)) or frames[-1])
    assert verify(trained(library), convert(trained(library)), device="cpu").equivalent
    assert {town for each in frames for town in each["town"].dropna()} == {*FRAME["town"], "(unseen)"}


@pytest.mark.parametrize("library", LIBRARIES)
def test_names_that_the_library_does_not_confirm_are_not_called_checked(library):
    model = misread(trained(library), FAULTS["feature renamed"](trained(library).inputs[0].features))
    report = verify(model, convert(model), device="cpu")
    assert "does not check Tensorwood's reading of its names" in report.verdict
    assert any("refused a table" in note for note in report.not_tested)


def test_without_pandas_the_report_says_what_was_not_checked(monkeypatch):
    from importlib import util

    find = util.find_spec
    monkeypatch.setattr(
        util, "find_spec", lambda name, *more: None if name == "pandas" else find(name, *more)
    )
    report = verify(trained("LightGBM"), convert(trained("LightGBM")), device="cpu")
    assert report.equivalent
    assert "pandas is not installed" in report.not_tested[0]


def test_a_file_with_no_names_is_given_the_models_order_and_codes():
    model = trained("LightGBM")
    conversion = convert(model)
    conversion.graph.ClearField("metadata_props")
    report = verify(model, conversion, device="cpu")
    assert report.equivalent, report.verdict
    assert any("does not list its categories" in note for note in report.not_tested)
    assert report.inputs[1].categories == ("ash", "elm", "fir", "oak")


def test_class_names_in_the_metadata_are_compared():
    model = trained("scikit-learn")
    assert verify(model, with_record(model, classes=("yes", "no")), device="cpu").cause is Cause.CLASS_NAMES


@pytest.mark.parametrize("keys", [lambda keys: keys[::-1], lambda keys: [b"other", *keys[1:]]])
@pytest.mark.parametrize("place", ["ZipMap", "labels"])
def test_class_names_in_the_graph_are_compared(place, keys):
    model = opened(exported("decision tree")[0])
    conversion = convert(model)
    graph = conversion.graph.graph
    if place == "ZipMap":
        held = next(node for node in graph.node if node.op_type == "ZipMap").attribute[0].strings
    else:
        held = next(table for table in graph.initializer if table.name.endswith("/classes")).string_data
    held[:] = keys(list(held))

    report = verify(model, conversion, device="cpu")

    assert not report.equivalent
    assert report.cause is Cause.CLASS_NAMES


def test_a_list_that_the_file_does_not_place_is_checked_once_a_table_settles_it():
    table = FRAME[["size", "age"]].assign(
        rooms=FRAME["rooms"].cat.as_ordered(), kind=FRAME["town"].cat.codes % 3
    )
    fitted = lightgbm.LGBMRegressor(n_estimators=4, verbose=-1, n_jobs=1).fit(table, SIGNAL)
    model = read(saved(fitted.booster_))
    features = model.inputs[0].features
    assert features[2].doubt

    assert "does not check" in verify(model, convert(model), device="cpu").verdict
    report = tensorwood.verify(model, convert(model, input_type="float64"), table, device="cpu")
    assert report.verdict.endswith("reachable leaf.")

    for changes in ({"doubt": None, "categories": (30, 20, 10)}, {"categories": (30, 20, 10)}):
        wrong = with_record(model, features=edited(features, 2, **changes))
        assert verify(model, wrong, device="cpu").cause is Cause.CATEGORY_NAMES
    as_numbers = tuple(replace(each, doubt=None, categories=None) for each in features)
    assert verify(model, with_record(model, features=as_numbers), device="cpu").cause is Cause.CATEGORY_NAMES
    report = tensorwood.verify(model, with_record(model, features=as_numbers), table, device="cpu")
    assert Cause.CATEGORY_NAMES in {found.cause for found in report.checks[0].findings if found.fails}
