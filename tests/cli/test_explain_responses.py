"""What `tensorwood explain` says besides the reasons, against XGBoost's own scores."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error
from xgboost import XGBRegressor

HOSTILE = "<img src=x>"


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("prices"), np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": rng.integers(20, 200, 200),
            "town": pd.Categorical(rng.choice(["north", "south", HOSTILE], 200)),
            "floor": rng.integers(0, 9, 200),
        }
    )
    price = frame.area * 10 + (frame.town == HOSTILE) * 900 + (frame.floor - 4) ** 2 * 20
    library = XGBRegressor(
        n_estimators=10, max_depth=4, enable_categorical=True, monotone_constraints=(1,), n_jobs=1
    )
    library.fit(frame, price).save_model(folder / "model.json")
    frame.assign(price=price, note="text").to_csv(folder / "rows.csv", index=False)
    return library, frame, price, ("explain", folder / "model.json", "--data", folder / "rows.csv")


def test_what_would_change_a_row_and_its_curve(tensorwood, prices, tmp_path):
    library, frame, _, start = prices
    at = int(frame.area.mask(frame.town == HOSTILE).idxmin())
    row = ("--row", f"row {at + 2}")
    flags = ("--cutoff", "1000", "--lock", "FLOOR", "--column", "town", "--report", tmp_path / "a.html")
    status, out, _ = tensorwood(*start, *row, *flags)
    scores = library.predict(frame.iloc[[at] * 200].assign(area=np.arange(200)))
    assert status == 0 and re.search(rf"^  area {frame.area[at]} → {(scores > 1000).argmax()} ", out, re.M)
    assert "Locked: floor." in out and not re.search(r"floor \d →", out)
    shown = float(re.search(rf"town is {HOSTILE} +([\d,.]+)", out)[1].replace(",", ""))
    moved = frame.iloc[[at]].assign(town=pd.Categorical([HOSTILE], frame.town.cat.categories))
    assert shown == pytest.approx(library.predict(moved)[0], rel=1e-4)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "What would change it" in page and "<svg" in page and "<img" not in page
    assert "give a cut-off with --cutoff" in tensorwood(*start, *row)[1]


def test_monotonicity_rare_leaves_and_the_outcome(tensorwood, prices, tmp_path):
    library, frame, price, start = prices
    status, out, _ = tensorwood(*start, "--outcome", "price", "--rare", "2", "--report", tmp_path / "a.html")
    assert (
        status == 0
        and re.search(r"area +never falls \(proven\)", out)
        and re.search(r"floor +rises and", out)
    )
    rmse = float(re.search(r"RMSE ([\d.]+) against price", out)[1])
    assert rmse == pytest.approx(root_mean_squared_error(price, library.predict(frame)), rel=1e-4)
    counts = np.concatenate([np.unique(each, return_counts=True)[1] for each in library.apply(frame).T])
    assert f"{(counts <= 2).sum()} of the {len(counts)} leaves" in out
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 3 and "Observed against predicted" in page and "<img" not in page


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--column", "size"), "no column “size”"),
        (("--lock", "area"), "--row"),
        (("--row", "2", "--lock", "area"), "--cutoff"),
        (("--row", "2", "--cutoff", "9", "--together", "0"), "at least 1"),
        (("--outcome", "cost"), "no column “cost”"),
        (("--outcome", "note"), "“text”"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tensorwood, prices, tmp_path, flags, words):
    status, _, err = tensorwood(*prices[3], "-o", tmp_path / "a.csv", *flags)
    assert status == 2 and words in err and not list(tmp_path.iterdir())
