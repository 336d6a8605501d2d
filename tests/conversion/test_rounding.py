"""What `convert` and `predict` say when float32 is too coarse, against LightGBM on the raw frame."""

import re
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest

import tensorwood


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
def test_rows_that_rounding_moves_are_counted_and_named(tmp_path, start, spread):
    rng = np.random.default_rng(0)
    booster, frame = trained(tmp_path, start + spread * rng.random(600), rng.normal(size=600))
    frame = pd.concat([frame, frame.assign(when=start + spread * rng.random(600))], ignore_index=True)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    conversion = tensorwood.convert(tmp_path / "model.txt")
    assert "float32 cannot tell" in conversion.warnings[0]
    assert "when" in conversion.warnings[0]

    scores, warning = said(conversion, tmp_path / "rows.csv")

    wrong = np.flatnonzero(np.abs(scores - booster.predict(frame)) > 1e-5)
    count = int(re.search(r"moves ([\d,]+) row", warning)[1].replace(",", ""))
    # Where no float32 lies between two thresholds, a row there counts even if it meets neither.
    assert count >= len(wrong) > 0 if spread < 1e6 else count == len(wrong)
    assert spread < 1e6 or str(wrong[0] + 2) in warning

    wide = tensorwood.convert(tmp_path / "model.txt", input_type="float64")
    scores, warning = said(wide, tmp_path / "rows.csv")
    assert (wide.warnings, warning) == ((), "")
    np.testing.assert_allclose(scores, booster.predict(frame), atol=1e-12)


def test_ordinary_data_raises_no_alarm(tmp_path):
    rng = np.random.default_rng(1)
    _, frame = trained(tmp_path, np.round(rng.lognormal(10, 1, 600), 2), rng.normal(size=600))
    conversion = tensorwood.convert(tmp_path / "model.txt")
    assert (conversion.warnings, said(conversion, frame)[1]) == ((), "")
