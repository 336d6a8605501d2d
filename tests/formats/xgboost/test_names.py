import json

import numpy as np
import pandas as pd
import pytest
import xgboost

from tensorwood.formats.load import read
from tensorwood.model.evaluate import evaluate
from tests.support.boosters import category_frame, document_of, encoded, saved, train_xgboost, tree_model


def trained(columns):
    frame, signal = category_frame(columns)
    return frame, xgboost.train({"nthread": 1}, xgboost.DMatrix(frame, signal, enable_categorical=True), 3)


def with_names(stored, offsets, version):
    """A model of one categorical feature, with these bytes and offsets in place of its names."""
    document = document_of(trained({"town": list("abcdef"[: len(offsets) - 1])})[1])
    values = np.frombuffer(stored, np.int8).tolist()
    tree_model(document)["cats"]["enc"] = [{"offsets": offsets, "values": values}]
    return read(encoded(document | {"version": version}))


@pytest.mark.parametrize("kind", ["json", "ubj"])
def test_the_recoder_gives_each_category_its_position_as_code(kind):
    columns = {"größe": None, "town": ["York", "Bath", "", "St Ives"], "floor": [7, -1, 3]}
    frame, booster = trained(columns | {"zone": pd.Index([200, 3], dtype="uint8")})
    model = read(saved(booster, kind))
    features = model.ensembles[0].features
    assert [feature.name for feature in features] == list(frame)
    assert [feature.categories for feature in features] == [
        None,
        ("York", "Bath", "", "St Ives"),
        (7, -1, 3),
        (200, 3),
    ]
    assert not model.warnings

    # XGBoost goes by name when a frame orders its categories another way.
    frame["town"] = frame["town"].cat.reorder_categories(sorted(columns["town"]))
    codes = [
        [feature.categories.index(cell) if feature.categories else cell for cell in frame[feature.name]]
        for feature in features
    ]
    ours = evaluate(model.ensembles[0].forest, np.array(codes).T).scores[:, 0]
    np.testing.assert_allclose(ours, booster.inplace_predict(frame), atol=1e-6)


def test_made_up_feature_names_are_dropped():
    booster = train_xgboost()
    booster.feature_names = ["f0", "f1", "f2", "f3"]
    assert {feature.name for feature in read(saved(booster)).ensembles[0].features} == {None}


def test_half_of_a_surrogate_pair_does_not_reach_a_name():
    document = document_of(train_xgboost())
    document["learner"]["feature_names"] = ["a\ud800", "\udc00b", "🌲", "\\ud800"]
    features = read(json.dumps(document).encode()).ensembles[0].features
    assert [feature.name for feature in features] == ["a\ufffd", "\ufffdb", "🌲", "\\ud800"]


def test_names_that_the_installed_xgboost_may_garble_are_right_or_marked():
    towns = ["Genève", "Malmö", "Zürich", "東京", "Oslo"]
    model = read(saved(trained({"town": towns})[1]))
    names = model.ensembles[0].features[0].categories
    assert names[:3] == ("Genève", "Malmö", "Zürich")
    assert all(name == town or "…" in name for name, town in zip(names, towns, strict=True))
    assert bool(model.warnings) == (list(names) != towns)


@pytest.mark.parametrize(
    ("stored", "offsets", "version", "names"),
    [
        ("BernZürichZu".encode(), [0, 4, 10, 13], [3, 2, 0], ("Bern", "Zürich", "Zu… (2)")),
        # These bytes also split into whole characters, as "é" and "ab".
        ("éab".encode(), [0, 2, 4], [3, 3, 0], ("éa", "b… (1)")),
        ("éab".encode(), [0, 2, 4], [3, 4, 0], ("é", "ab")),
        # As Arrow measures them, which it did rightly in every version.
        ("AéBernCaenDijon".encode(), [0, 3, 7, 11, 16], [3, 1, 0], ("Aé", "Bern", "Caen", "Dijon")),
    ],
)
def test_names_that_are_not_ascii(stored, offsets, version, names):
    model = with_names(stored, offsets, version)
    assert model.ensembles[0].features[0].categories == names
    assert any("town" in warning for warning in model.warnings) == ("…" in names[-1])
