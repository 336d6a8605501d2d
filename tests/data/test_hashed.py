"""Tables for a CatBoost model, which knows its categories only by hash."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest

import tensorwood as api
from tensorwood.base.errors import DataError
from tests.support.catboosts import CATEGORIES, people, read_fitted, trained
from tests.support.commands import tensorwood  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error")


def fit(values, **parameters):
    """A model that scores each of these categories differently."""
    frame = pd.DataFrame({"kind": pd.Series(values).repeat(30).to_numpy(), "x": 0.5})
    signal = np.arange(len(values)).repeat(30).astype(float)
    return trained("RMSE", frame, signal, **{"iterations": 8, "one_hot_max_size": 1} | parameters)


def wanted(fitted, values):
    return fitted.predict([[value, 0.5] for value in values])


def scored(fitted, cells, folder):
    (path := folder / "rows.csv").write_text("kind,x\n" + "".join(f"{cell},0.5\n" for cell in cells), "utf-8")
    return api.predict(read_fitted(fitted), path)["prediction"].ravel()


@pytest.mark.parametrize(
    ("values", "cells", "meant"),
    [
        ([3, 7, 12], ["3", "12", "5"], [3, 12, 5]),
        ([3, 7, 12], ["3.0", "7", "7.0", "5.5"], [3, 7, 7, "5.5"]),
        (["3.0", "7.0", "2.5"], ["3", "2.50", "7"], ["3.0", "2.5", "7.0"]),
        (["007", "7", "08"], ["007", "7", "8"], ["007", "7", "8"]),
        ([2**60 + 1, 2**60 + 2, 1], [2**60 + 2, 2**60 + 3, "1.0"], [2**60 + 2, 2**60 + 3, 1]),
        ([False, True], ["TRUE", "False"], [True, False]),
        (["False", "True"], ["true", "FALSE"], ["True", "False"]),
        (["NA", "None", "nan", "?"], ["NA", "None", "nan", "?"], ["NA", "None", "nan", "?"]),
        (["a", " a", "東京"], [" a", "a", "東京", "b"], [" a", "a", "東京", "b"]),
    ],
)
def test_a_cell_is_hashed_as_training_held_it(values, cells, meant, tmp_path):
    fitted = fit(values)
    assert len(set(wanted(fitted, values))) > 1
    np.testing.assert_allclose(scored(fitted, cells, tmp_path), wanted(fitted, meant), rtol=1e-12)


@pytest.mark.parametrize(
    ("values", "cells", "meant", "warning"),
    [
        (["3.0", "7.0", "nan"], ["3", "", "NA"], ["3.0", "nan", "nan"], "is missing, and was read as"),
        (["a", "", "b"], ["a", ""], ["a", ""], "is missing, and was read as"),
        (["a", "b", "c"], [" a", " c"], ["a", "c"], "without the spaces"),
        ([7, 8, 9], ["007", "009"], [7, 9], "as whole numbers"),
        (["a", "b", "c"], ["b", "C"], ["b", "C"], "unseen category.*though the model knows “c”"),
        (["a", "b", "c"], ["0", "1"], ["0", "1"], "all count as unseen"),
    ],
)
def test_a_doubtful_cell_draws_a_warning(values, cells, meant, warning, tmp_path):
    fitted = fit(values)
    with pytest.warns(UserWarning, match=warning):
        np.testing.assert_allclose(scored(fitted, cells, tmp_path), wanted(fitted, meant), rtol=1e-12)


@pytest.mark.parametrize(
    ("values", "cells", "cause"),
    [
        (["a", "b", "Missing"], ["a", ""], "Row 3.*missing value"),
        (["a", "b", "Missing"], ["a", "NA"], "Row 3.*missing value.*Parquet"),
        (["a", "nan", ""], ["a", ""], "does not show what stood for one"),
        ([7, 8, 9], ["7", "007"], "“007” may be the category “7”"),
        (["a", "b", "c"], ["a", "a "], "may be the category “a”"),
        (["3", "7.0", "9"], ["3.0", "7"], "not written in one way"),
    ],
)
def test_an_ambiguous_cell_stops_the_reading(values, cells, cause, tmp_path):
    with pytest.raises(DataError, match=cause):
        scored(fit(values), cells, tmp_path)


def test_text_that_is_stored_as_text_is_not_respelt():
    fitted = fit([3, 7, 12])
    model, frame = read_fitted(fitted), pd.DataFrame({"kind": ["3", "7.0", "NA"], "x": 0.5})
    np.testing.assert_allclose(api.predict(model, frame)["prediction"].ravel(), fitted.predict(frame))
    with pytest.raises(DataError, match=r"“7\.0” is text that the model does not know, though it knows “7”"):
        api.predict(model, frame[1:])


def test_a_table_of_nothing_but_words_needs_no_header(tmp_path):
    frame, signal = people(300)
    frame = frame[["city", "job"]].set_axis([0, 1], axis=1)
    fitted = trained("RMSE", frame, signal, iterations=5)
    frame.to_csv(tmp_path / "rows.csv", header=False, index=False)
    predicted = api.predict(read_fitted(fitted), tmp_path / "rows.csv")["prediction"].ravel()
    np.testing.assert_allclose(predicted, fitted.predict(frame))


@pytest.mark.parametrize("named", [False, True])
def test_a_converted_file_takes_raw_text_with_or_without_names(named, tmp_path, tensorwood):  # noqa: F811
    fitted, rows = trained("RMSE", iterations=10), people(200, seed=2, unseen=True)[0]
    fitted.save_model(str(model := tmp_path / "model.cbm"))
    rows.to_csv(table := tmp_path / "rows.csv", index=False)
    rows[rows["city"] != "Bern"].to_csv(names := tmp_path / "names.csv", index=False)
    converted = tmp_path / "out.onnx"
    status, _, said = tensorwood("convert", model, "-o", converted, *(["--data", names] if named else []))
    assert status == 0 and ("1 category only by hash" if named else "--data takes names") in said
    city = json.loads(onnx.load(converted).metadata_props[0].value)["features"][1]
    assert {*city["categories"]} & {*CATEGORIES["city"]} == (
        {*CATEGORIES["city"]} - {"Bern"} if named else set()
    )
    assert tensorwood("predict", converted, "--data", table, "-o", tmp_path / "out.csv")[0] == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["prediction"], fitted.predict(rows), 1e-5)
    assert tensorwood("verify", model, converted, "--data", table, "--device", "cpu")[0] == 0
    assert tensorwood("convert", model, "-o", table, "--data", table)[0] == 2
