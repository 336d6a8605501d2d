"""What `convert` and `predict` say when float32 is too coarse, against LightGBM on the raw frame."""

import re
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest

import tensorwood
from tensorwood.base.errors import DataError
from tensorwood.model.boundaries import Boundaries


def trained(tmp_path, values, noise):
    frame = pd.DataFrame({"noise": noise, "when": values})
    target = np.sin(np.argsort(np.argsort(values)) / 9) + (noise > 0)
    booster = lightgbm.train({"verbose": -1, "min_data_in_leaf": 2}, lightgbm.Dataset(frame, target), 8)
    booster.save_model(tmp_path / "model.txt")
    return booster, frame


def said(*arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scores = tensorwood.predict(*arguments)["prediction"][:, 0]
    return scores, " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize(("start", "spread"), [(1.7e9, 3e6), (1.7e9, 3e4), (48.1, 1e-3)])
def test_rows_that_rounding_moves_get_the_right_answer_or_are_refused(tmp_path, start, spread):
    rng = np.random.default_rng(0)
    booster, frame = trained(tmp_path, start + spread * rng.random(600), rng.normal(size=600))
    frame = pd.concat([frame, frame.assign(when=start + spread * rng.random(600))], ignore_index=True)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    conversion = tensorwood.convert(tmp_path / "model.txt")
    assert "float32 cannot tell" in conversion.warnings[0]
    assert "when" in conversion.warnings[0]

    if spread < 1e6:
        with pytest.raises(DataError, match=r"Row \d+, column “when”.*--input-type float64"):
            tensorwood.predict(conversion, tmp_path / "rows.csv")
    else:
        thresholds = booster.trees_to_dataframe().query("split_feature == 'when'")["threshold"].to_numpy()
        close = pd.concat([frame[: len(thresholds)].assign(when=thresholds + side) for side in (-1, 1)])
        assert np.abs(booster.predict(close.astype(np.float32)) - booster.predict(close)).max() > 1e-3
        scores, warning = said(conversion, close)
        np.testing.assert_allclose(scores, booster.predict(close), atol=1e-5)
        assert re.search(r"moves \d+ rows across a threshold of “when”.*corrected here", warning)

    wide = tensorwood.convert(tmp_path / "model.txt", input_type="float64")
    scores, warning = said(wide, tmp_path / "rows.csv")
    assert (wide.warnings, warning) == ((), "")
    np.testing.assert_allclose(scores, booster.predict(frame), atol=1e-12)


def test_ordinary_data_raises_no_alarm(tmp_path):
    rng = np.random.default_rng(1)
    _, frame = trained(tmp_path, np.round(rng.lognormal(10, 1, 600), 2), rng.normal(size=600))
    conversion = tensorwood.convert(tmp_path / "model.txt")
    assert (conversion.warnings, said(conversion, frame)[1]) == ((), "")


def test_every_cell_that_crosses_is_found():
    rng = np.random.default_rng(2)
    exact = np.sort(
        np.append(rng.normal(size=40) * 10.0 ** rng.integers(-46, 39, 40), [0, 1 + 1e-9, 1 + 3e-9])
    )
    with np.errstate(over="ignore"):
        nearest = exact.astype(np.float32)
        rounded = np.where(nearest < exact, np.nextafter(nearest, np.float32(np.inf)), nearest)
        values = np.append(np.outer(exact, 1 + np.linspace(-3e-7, 3e-7, 601)), [np.nan, -1e-60, 1e300])
        crosses = np.searchsorted(exact, values, "right") != np.searchsorted(
            rounded, values.astype("f4"), "right"
        )
    rows, columns, mended = Boundaries(np.ones(43, int), exact, rounded).crossings(np.c_[values, values])
    assert (rows.tolist(), set(columns)) == (np.flatnonzero(crosses).tolist(), {1})
    kept = ~np.isnan(mended)
    assert 0 < kept.sum() < len(kept)
    assert (np.searchsorted(rounded, mended, "right") == np.searchsorted(exact, values[rows], "right"))[
        kept
    ].all()
