"""`verify` must fail a file that codes its columns wrongly, however little the trees show of it."""

import json
import pickle

import numpy as np
import onnx
import pandas as pd
import pytest
import xgboost
from onnx import helper

import tensorwood
from tensorwood.host import walk
from tests.support import catboosts
from tests.support.verifying import changed, edit_table, libraries_in_process  # noqa: F401

CITIES = [f"city {at:02}" for at in range(40)]


def saved_pair(folder, fitted, **options):
    (folder / "model.pkl").write_bytes(pickle.dumps(fitted))
    model = tensorwood.load(folder / "model.pkl")
    return model, tensorwood.convert(model, inputs="columns", **options).graph


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """Its trees tell only the first city from the rest, and read neither `b` nor `c`."""
    rng = np.random.default_rng(0)
    city, shop = rng.integers(40, size=400), rng.integers(3, size=400)
    frame = pd.DataFrame(
        {
            "city": pd.Categorical.from_codes(city, CITIES),
            "shop": pd.Categorical.from_codes(shop, [10, 20, 30]),
            "a": rng.normal(size=400),
            "b": 0.0,
            "c": 0.0,
        }
    )
    fitted = xgboost.XGBRegressor(n_estimators=2, max_depth=3, enable_categorical=True, n_jobs=1)
    fitted.fit(frame, 9 * (city == 0) + 3 * (shop == 1) + (frame.a > 0))
    return saved_pair(tmp_path_factory.mktemp("shops"), fitted)


def node_of(graph, op_type):
    return next(node for node in graph.graph.node if node.op_type == op_type)


def set_attributes(node, **values):
    for entry in node.attribute:
        if entry.name in values:
            entry.CopyFrom(helper.make_attribute(entry.name, values[entry.name]))


def recoded(changes):
    """None takes a key out."""

    def mutate(graph):
        node = node_of(graph, "LabelEncoder")
        keys = (key.decode() for key in walk.attribute(node, "keys_strings"))
        table = dict(zip(keys, walk.attribute(node, "values_floats"), strict=True)) | changes
        table = {key: float(code) for key, code in table.items() if code is not None}
        set_attributes(node, keys_strings=[*table], values_floats=[*table.values()])

    return mutate


def swap_inputs(graph):
    node_of(graph, "Concat").input[-2:] = ["c", "b"]


def swap_in_metadata_too(graph):
    recoded({"city 07": 8, "city 08": 7})(graph)
    record = json.loads(walk.metadata_entry(graph, "tensorwood"))
    record["features"][0]["categories"][7:9] = ["city 08", "city 07"]
    walk.set_metadata_entry(graph, "tensorwood", json.dumps(record))


def rewritten(graph):
    """As by an optimiser, which leaves nothing to read the codes from."""
    for node in graph.graph.node:
        node.name = node.name if node.name.startswith("trees") else ""


def verified(pair, folder, *mutations):
    model, original = pair
    graph = onnx.ModelProto()
    graph.CopyFrom(original)
    for mutate in mutations:
        mutate(graph)
    onnx.save(graph, folder / "mutant.onnx")
    return tensorwood.verify(model, folder / "mutant.onnx", device="cpu")


MUTATIONS = {
    "reads “city 07” in the column “city” as “city 08”": recoded({"city 07": 8, "city 08": 7}),
    "reads “city 39” in the column “city” as “city 00”": recoded({"city 39": 0}),
    "reads “” in the column “city” as “city 05”": recoded({"": 5}),
    "reads “city 03” in the column “city” as a missing value": recoded({"city 03": np.nan}),
    "fails on cells that the model takes": recoded({"city 21": None}),
    "scores “Paris” in the column “city”, which the model refuses": recoded({"Paris": 4}),
    "scores “(unseen)” in the column “city”": lambda graph: set_attributes(
        node_of(graph, "LabelEncoder"), default_float=np.nan
    ),
    "“city”, which the model refuses": lambda graph: set_attributes(
        node_of(graph, "OneHotEncoder"), cats_int64s=[0], zeros=1
    ),
    "reads 30 in the column “shop” as 10": lambda graph: edit_table(
        graph, "1/codes", lambda codes: changed(codes, (0, 2), 0)
    ),
    "in the column “b” as": swap_inputs,
    "Its code 7 is “city 08”": swap_in_metadata_too,
}


def test_the_file_as_written_passes(shops, tmp_path):
    assert verified(shops, tmp_path).equivalent


@pytest.mark.parametrize("words", MUTATIONS)
def test_a_wrong_coding_is_named(words, shops, tmp_path):
    report = verified(shops, tmp_path, MUTATIONS[words])
    assert not report.equivalent
    assert words in " ".join(report.problems)


def test_a_rewritten_file_is_judged_by_its_outputs_for_every_category(shops, tmp_path):
    report = verified(shops, tmp_path, rewritten)
    assert report.equivalent and any("could not be read off" in note for note in report.not_tested)
    assert not verified(shops, tmp_path, recoded({"city 39": 0}), rewritten).equivalent


def test_catboost_names_are_held_against_the_hashes(tmp_path):
    pair = saved_pair(tmp_path, catboosts.trained(iterations=4), data=catboosts.people(600)[0])

    def misname(graph):
        text = walk.metadata_entry(graph, "tensorwood")
        code = json.loads(text)["features"][1]["categories"].index("Bern")
        walk.set_metadata_entry(graph, "tensorwood", text.replace('"Bern"', '"Berne"'))
        recoded({"Bern": None, "Berne": code})(graph)

    assert verified(pair, tmp_path).equivalent
    assert (
        "“Berne” in “city” for a category with another hash" in verified(pair, tmp_path, misname).problems[0]
    )
    report = verified(pair, tmp_path, recoded({"Bern": None}))
    assert (
        report.problems[0] == "The converted graph reads “Bern” in the column “city” as an unseen category."
    )
