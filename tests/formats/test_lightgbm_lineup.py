"""LightGBM's category lists name no columns. Whatever the frame, the result is LightGBM's or a refusal."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

import tensorwood
from tensorwood import load
from tensorwood.base.errors import DataError, ModelError
from tensorwood.data.match import load_rows, match
from tensorwood.data.table import table_of
from tensorwood.runtime.predict import predict

ROWS = 240
SETTINGS = {"verbose": -1, "min_data_in_leaf": 3, "min_data_per_group": 3, "cat_smooth": 1, "num_threads": 1}


def trained(frame, path, declared="auto"):
    codes = frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    data = lightgbm.Dataset(frame, np.sin(codes * 2.0).sum(axis=1), categorical_feature=declared)
    booster = lightgbm.train(SETTINGS, data, 6)
    booster.save_model(path)
    return booster


def scores(model, rows):
    return predict(model, rows.feeds)["prediction"].ravel()


def random_column(rng):
    size, first = rng.integers(1, 6), rng.integers(0, 3)
    kind = rng.choice(["count", "real", "numbers", "numbers", "words", "digits"])
    if kind == "real":
        return rng.random(ROWS).round(1)
    if kind == "count":
        return rng.integers(0, size, ROWS) + (first == 2)
    levels = np.arange(size) + first
    levels = rng.permutation(levels) if rng.random() < 0.3 else levels
    levels = [{"numbers": int, "words": "w{}".format, "digits": str}[kind](level) for level in levels]
    used = rng.permutation(size)[: max(1, size - rng.integers(0, 2))]
    codes = np.where(rng.random(ROWS) < rng.choice([0, 0.1]), -1, rng.choice(used, ROWS))
    return pd.Categorical.from_codes(codes, levels, ordered=rng.random() < 0.4)


def test_no_frame_gives_a_wrong_prediction(tmp_path):
    rng, read, refused = np.random.default_rng(0), 0, 0
    for _ in range(150):
        frame = pd.DataFrame({f"c {at}": random_column(rng) for at in range(rng.integers(2, 6))})
        named = list(frame.select_dtypes("category"))
        whole = [name for name in frame if frame[name].dtype != float]
        declared = [name for name in whole if rng.random() < 0.5] if rng.random() < 0.4 else "auto"
        booster = trained(frame, path := tmp_path / "model.txt", declared)
        model, told = load(path), load(path, category_columns=named)
        for count in (ROWS, 3, 1):
            asked = frame.sample(count, random_state=rng)
            expected = booster.predict(asked)
            np.testing.assert_allclose(scores(told, match(table_of(asked), told)), expected, atol=1e-9)
            try:
                rows = match(table_of(asked), model)
            except DataError as error:
                assert "--category-columns" in str(error)
                refused += 1
            else:
                np.testing.assert_allclose(scores(model, rows), expected, atol=1e-9)
                read += 1
    assert read > 2 * refused > 0


def tiers(levels, used, ordered=True):
    rng = np.random.default_rng(0)
    tier = pd.Categorical(rng.choice(used, ROWS), levels, ordered=ordered)
    return pd.DataFrame({"tier": tier, "kids": rng.integers(0, len(levels), ROWS)})


@pytest.mark.parametrize(
    ("frame", "declared"),
    [
        (tiers([1, 2, 3, 4], [1, 2, 3, 4]), "auto"),
        (tiers([1, 2, 3, 4, 5], [2, 3, 4, 5]), "auto"),
        (tiers([1, 2, 3, 4], [1, 2, 3, 4], ordered=False), ["kids"]),
    ],
    ids=["ordered", "absent level", "other column declared"],
)
def test_a_doubt_is_settled_alike_from_the_source_and_the_converted_file(tmp_path, frame, declared):
    booster = trained(frame, source := tmp_path / "model.txt", declared)
    conversion = tensorwood.convert(source)
    assert "“tier”, “kids”" in conversion.warnings[0]
    conversion.save(converted := tmp_path / "model.onnx")
    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    unclear = frame[(frame["tier"] == 2) & (frame["kids"] == 3)]
    for path in (source, converted):
        model = load(path)
        rows = load_rows(table, model)
        np.testing.assert_allclose(scores(model, rows), booster.predict(frame), atol=1e-5)
        assert {at: cells.tolist() for at, cells in rows.cells.items()} == {0: frame["tier"].tolist()}
        with pytest.raises(DataError, match=r"“tier”, “kids”.*--category-columns"):
            match(table_of(unclear), model)
        told = load(path, category_columns=["Tier"])
        assert not told.warnings
        np.testing.assert_allclose(
            scores(told, match(table_of(unclear), told)), booster.predict(unclear), atol=1e-5
        )


def test_one_new_category_does_not_move_a_list_to_another_column(tmp_path):
    trained(tiers([1, 2, 3, 4], [1, 2, 3, 4]), path := tmp_path / "model.txt")
    for row in ({"tier": [0], "kids": [2]}, {"tier": [2], "kids": [4]}):
        with pytest.raises(DataError, match="--category-columns"):
            match(table_of(row), load(path))


def test_a_common_model_needs_no_flag(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "share": rng.integers(0, 11, ROWS) / 10,
            "owner": rng.integers(0, 2, ROWS),
            "sex": pd.Categorical(rng.choice(["f", "m"], ROWS)),
            "smoker": rng.integers(0, 2, ROWS),
            "town": pd.Categorical(rng.choice(["Bath", "Ely", "York"], ROWS)),
        }
    )
    booster = trained(frame, path := tmp_path / "model.txt")
    model = load(path)
    features = model.inputs[0].features
    assert [at for at, feature in enumerate(features) if feature.categories] == [2, 4]
    assert not model.warnings
    assert features[0].doubt is None
    for row in (frame[:1], frame[:1].assign(town=pd.Categorical(["Oslo"]))):
        np.testing.assert_allclose(scores(model, match(table_of(row), model)), booster.predict(row))

    frame = frame.assign(town=pd.Categorical(rng.integers(1, 13, ROWS)))
    booster = trained(frame, path)
    model = load(path)
    np.testing.assert_allclose(scores(model, match(table_of(frame[:5]), model)), booster.predict(frame[:5]))


@pytest.mark.parametrize(
    ("names", "message"), [(["teir"], "names “teir”.*“tier”, “kids”"), (["tier", "kids"], "does not fit")]
)
def test_names_that_cannot_be_meant_are_refused(tmp_path, names, message):
    trained(tiers([1, 2, 3, 4], [1, 2, 3, 4]), path := tmp_path / "model.txt")
    with pytest.raises(ModelError, match=message):
        load(path, category_columns=names)
