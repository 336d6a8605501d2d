"""`tensorwood explain`, against the libraries' own scores and reasons."""

import html
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest

from tests.support.commands import CHURN, ENERGY, LOANS, RENTS

HOSTILE = "<img src=x>"


@pytest.fixture(scope="module")
def credit(tmp_path_factory):
    """A booster of two classes and one of three, their frame, and the folder that has their files."""
    folder, rng = tmp_path_factory.mktemp("credit"), np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": np.where(rng.random(300) < 0.1, np.nan, rng.integers(10, 90, 300) * 1000),
            "region": pd.Categorical(rng.choice(["north", "=1+1", HOSTILE], 300)),
            "noise": rng.normal(size=300).round(3),
        }
    )
    risk = (frame.income.fillna(0) < 40_000) * 1 + (frame.region == HOSTILE)
    boosters = {}
    for name, labels, own in (
        ("two", risk > 0, {}),
        ("three", risk, {"objective": "multiclass", "num_class": 3}),
    ):
        settings = {"objective": "binary", "verbose": -1, "num_threads": 1, "min_data_per_group": 5} | own
        boosters[name] = lightgbm.train(settings, lightgbm.Dataset(frame, labels), 12)
        boosters[name].save_model(folder / f"{name}.txt")
    ids = [f"A{at}" for at in range(299)] + ["A298"]
    frame.assign(customer_id=ids, base="=cmd").to_csv(folder / "rows.csv", index=False)
    return boosters, frame, folder


def reasons_in(text):
    return {
        name: float(amount)
        for name, amount in re.findall(r"^  ([a-z]+) .* ([-+]\d[\d.]*)(?:  [-+]+)?$", text, re.M)
    }


def test_every_rows_reasons_are_the_librarys(tensorwood, credit, tmp_path):
    boosters, frame, folder = credit
    status, out, _ = tensorwood(
        "explain", folder / "two.txt", "--data", folder / "rows.csv", "-o", tmp_path / "a.csv"
    )
    table, theirs = pd.read_csv(tmp_path / "a.csv"), boosters["two"].predict(frame, pred_contrib=True)
    assert status == 0 and table["customer_id"][7] == "A7" and table["base (data)"][0] == "'=cmd"
    np.testing.assert_allclose(table[[*(f"reason: {name}" for name in frame), "base"]], theirs, atol=1e-12)
    np.testing.assert_allclose(table["probability of class 1"], boosters["two"].predict(frame), atol=1e-7)
    np.testing.assert_allclose(table["log-odds of class 1"], theirs.sum(axis=1), atol=1e-12)
    raised = np.where(theirs[:, :3].max(axis=1) > 0, frame.columns[theirs[:, :3].argmax(axis=1)], "")
    assert table["raised most by"].fillna("").tolist() == raised.tolist()
    ranked = re.findall(r"^  (\w+) +([\d.]+) ", out, re.M)
    assert "all 300 rows" in out and ranked[-1][0] == "noise"
    for name, mean in ranked:
        assert float(mean) == pytest.approx(np.abs(theirs[:, frame.columns.get_loc(name)]).mean(), abs=6e-3)


def test_several_classes_are_all_written_unless_one_is_named(tensorwood, credit, tmp_path):
    boosters, frame, folder = credit
    start = ("explain", folder / "three.txt", "--data", folder / "rows.csv", "-o", tmp_path / "a.parquet")
    theirs = boosters["three"].predict(frame, pred_contrib=True).reshape(300, 3, 4)
    assert tensorwood(*start)[0] == 0
    names = [f"reason: region (margin of class {at})" for at in range(3)]
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "a.parquet")[names], theirs[:, :, 1], atol=1e-12)
    assert tensorwood(*start, "--class", "2")[0] == 0
    np.testing.assert_allclose(
        pd.read_parquet(tmp_path / "a.parquet")["reason: region"], theirs[:, 2, 1], atol=1e-12
    )
    likeliest = boosters["three"].predict(frame).argmax(axis=1)
    out = tensorwood(*start[:4], "--row", f"A{likeliest.argmax()}")[1]
    assert "Probability of class 2" in out and "other classes' margins" in out


@pytest.mark.parametrize("named", ["A5", "row 7"])
def test_a_row_with_edits_in_words_and_on_a_page(tensorwood, credit, tmp_path, named):
    boosters, frame, folder = credit
    edited = frame[5:6].copy()
    edited.loc[5, ["income", "region"]] = np.nan, HOSTILE
    edits = (
        "--set",
        "Income=",
        "--set",
        f"region={HOSTILE}",
        "--cutoff",
        "0.3",
        "--report",
        tmp_path / "a.html",
    )
    status, out, _ = tensorwood(
        "explain", folder / "two.txt", "--data", folder / "rows.csv", "--row", named, *edits
    )
    before, after = (f"{boosters['two'].predict(each)[0]:.3g}" for each in (frame[5:6], edited))
    theirs = dict(zip(frame, boosters["two"].predict(edited, pred_contrib=True)[0], strict=False))
    assert status == 0 and reasons_in(out)["region"] == pytest.approx(theirs["region"], abs=6e-3)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert HOSTILE not in page and not re.search(r'(src|href)="(?!#)', page)
    for text in (out, html.unescape(page)):
        assert "customer_id A5 (row 7)" in text and f"class 1: {after}, above the cut-off of 0.3" in text
        assert f"income from {frame.income[5]:,.0f} to missing" in text and f"it was {before}" in text
    assert "two.txt" in page and "splits behind the largest reasons" in page


def test_the_other_class_turns_the_reasons_round(tensorwood, credit):
    start = ("explain", credit[2] / "two.txt", "--data", credit[2] / "rows.csv", "--row", "A3")
    one, other = (reasons_in(tensorwood(*start, "--class", label)[1]) for label in "10")
    assert one and one == {name: -amount for name, amount in other.items()}


@pytest.mark.parametrize("example", [LOANS, RENTS, ENERGY, CHURN], ids=lambda each: each.model.name)
def test_each_example_has_a_page_for_a_row_and_one_for_the_model(tensorwood, tmp_path, example):
    for more, heading in (
        (("--data", example.data, "--row", "row 3"), "Reasons for"),
        (("--data", example.data), "Importance for"),
    ):
        status, out, _ = tensorwood("explain", example.model, *more, "--report", tmp_path / "a.html")
        page = (tmp_path / "a.html").read_text(encoding="utf-8")
        assert status == 0 and heading in out and heading in page
        assert ("counted from the table's 400 rows" in out) == ("node weights" in page) == (example is LOANS)
    status, out, _ = tensorwood("explain", example.model, "--report", tmp_path / "a.html")
    assert status == 0 and "--data" in out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--row", "nobody"), "No row has the customer_id"),
        (("--row", "A298"), "2 rows have the id"),
        (("--set", "income=1"), "--row"),
        (("--row", "A1", "--set", "wage=1"), "names none of the model's columns"),
        (("--row", "A1", "--set", "income=much"), "not a number"),
        (("--cutoff", "30"), "from 0 to 1"),
        (("--class", "maybe"), "no class"),
        (("--report", "out.csv"), "same file"),
        (("--report", "nowhere/a.html"), "folder that exists"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tensorwood, credit, tmp_path, monkeypatch, flags, words):
    monkeypatch.chdir(tmp_path)
    status, _, err = tensorwood(
        "explain", credit[2] / "two.txt", "--data", credit[2] / "rows.csv", "-o", "out.csv", *flags
    )
    assert status == 2 and words in err and not list(tmp_path.iterdir())


def test_the_table_is_needed_and_never_overwritten(tensorwood, credit):
    model, rows = credit[2] / "two.txt", credit[2] / "rows.csv"
    assert "needs a table" in tensorwood("explain", model, "--row", "1")[2]
    assert "being read" in tensorwood("explain", model, "--data", rows, "-o", rows)[2]


def test_one_customer_alone_needs_a_background_where_the_file_has_no_weights(tensorwood, tmp_path):
    pd.read_csv(LOANS.data)[:1].to_csv(alone := tmp_path / "one.csv", index=False)
    start = ("explain", LOANS.model, "--row", "row 2", "--together", "1", "--data")
    out = tensorwood(*start, alone)[1]
    assert "too few" in out and "No column moves it" in out
    found, expected = (
        tensorwood(*start, *more)[1] for more in ((alone, "--background", LOANS.data), [LOANS.data])
    )
    assert reasons_in(found) == reasons_in(expected) != {} and "background table's 400 rows" in found
