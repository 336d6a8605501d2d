import numpy as np
import pytest

from tensorwood.base.errors import ModelError
from tensorwood.formats.load import load
from tensorwood.formats.xgboost.write import export_xgboost
from tensorwood.model.builder import ModelBuilder
from tensorwood.model.evaluate import evaluate
from tests.support.boosters import assert_matches, load_xgboost

BELOW = np.nextafter(np.float32(0.1), np.float32(0))
ROWS = np.array([[BELOW, 0], [0.1, 0], [np.nan, 9], [1, 2], [1, np.nan]], np.float32)


def built(width):
    builder = ModelBuilder(2, width, base=10, feature_names=["größe", "age"])
    left, right = builder.expand(builder.add_tree(), 0, 0.1, default_left=True)
    builder.set_leaf(left, np.arange(width) + 1)
    builder.set_leaf(right, np.arange(width) + 3)
    _, old = builder.expand(right, 1, 2, default_left=False)
    builder.set_leaf(old, np.arange(width) + 5)
    builder.set_leaf(builder.add_tree(), [100] * width)
    return builder


@pytest.mark.parametrize("width", [1, 3])
def test_a_built_model_predicts_as_written_here_and_in_xgboost(width, tmp_path):
    model = built(width).build()
    expected = np.array([[111], [113], [111], [115], [115]]) + np.arange(width)
    np.testing.assert_array_equal(evaluate(model.ensembles[0].forest, ROWS).scores, expected)

    assert export_xgboost(model, tmp_path / "built.json") == ()
    booster = load_xgboost((tmp_path / "built.json").read_bytes())
    assert booster.feature_names == ["größe", "age"]
    np.testing.assert_array_equal(booster.inplace_predict(ROWS).reshape(expected.shape), expected)
    assert_matches(load(tmp_path / "built.json"), booster)


def test_building_on_leaves_an_earlier_model_alone():
    builder = built(1)
    before = builder.build().ensembles[0].forest
    builder.set_leaf(1, 50)
    after = builder.build().ensembles[0].forest
    assert [evaluate(forest, ROWS[:1]).scores.item() for forest in (before, after)] == [111, 160]


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda builder: builder.expand(0, 0, 1, default_left=True), "already a split"),
        (lambda builder: builder.set_leaf(0, [1, 2]), "already a split"),
        (lambda builder: builder.set_leaf(-1, [1, 2]), "no node -1"),
        (lambda builder: builder.expand(1, 2, 1, default_left=True), "no feature 2"),
        (lambda builder: builder.expand(1, 0, np.nan, default_left=True), "NaN"),
        (lambda builder: builder.set_leaf(1, [1]), "each of the 2 outputs"),
        (lambda builder: builder.set_leaf(1, [1, 1e39]), "finite"),
        (lambda builder: ModelBuilder(2).build(), "no trees"),
        (lambda builder: ModelBuilder(2, feature_names=["a", "a"]), "2 different"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(misuse, cause):
    builder = built(2)
    with pytest.raises(ModelError, match=cause):
        misuse(builder)
    assert evaluate(builder.build().ensembles[0].forest, ROWS[:1]).scores.tolist() == [[111, 112]]
