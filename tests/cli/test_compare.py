import json
from html.parser import HTMLParser
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier

from tests.support import retraining
from tests.support.commands import CHURN, RENTS

FRAME = retraining.applications(600)
FROZEN = Path(__file__).with_name("frozen") / "comparison-1.json"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    old, new, data = retraining.saved(tmp_path_factory.mktemp("retraining"), FRAME)
    return old, new, "--data", data


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_one_run_gives_the_document_the_rows_and_the_page(tensorwood, files, tmp_path):
    rows, page = tmp_path / "changed.csv", tmp_path / "page.html"
    status, out, err = tensorwood("compare", *files, "--cutoff", 0.3, "--json", "-o", rows, "--report", page)
    old, new = retraining.library_scores(FRAME)
    crossed = np.flatnonzero((old > 0.3) != (new > 0.3))
    assert (status, json.loads(out)["data"]["crossed"]) == (0, crossed.tolist())
    assert "Old model: Row" in err
    written = pd.read_csv(rows)
    assert (written.row.tolist(), written.application_id.tolist()) == (
        (crossed + 2).tolist(),
        FRAME.application_id[crossed].tolist(),
    )
    shown, furthest = Page(page), crossed[np.abs(new - old)[crossed].argmax()]
    for words in (f"{len(crossed)} of 600 rows", "New categories: islands", FRAME.application_id[furthest]):
        assert words in shown.text
    assert shown.tags.count("svg") == 1 + len({*retraining.OLD_COLUMNS, *retraining.NEW_COLUMNS})
    assert shown.tags.count("details") == min(len(crossed), 100)
    assert not shown.attributes & {"src", "href"}


def test_the_text_says_what_changed_with_or_without_data(tensorwood, files, tmp_path):
    status, out, _ = tensorwood("compare", *files)
    assert status == 0
    for words in (
        "cross the cut-off of 0.5",
        "Removed. It was a number",
        "region is south",
        "application_id A1",
    ):
        assert words in out
    status, out, _ = tensorwood("compare", *files[:2], "--report", tmp_path / "page.html")
    assert (status, out.splitlines()[0]) == (
        0,
        "Columns: utilisation added; phone_digits removed; region, housing changed.",
    )
    assert "no row was scored" in Page(tmp_path / "page.html").text


def test_the_other_class_mirrors_the_crossings(tensorwood, files):
    one, other = (
        json.loads(tensorwood("compare", *files, "--json", "--class", at)[1])["data"] for at in (1, 0)
    )
    assert (one["up"], one["down"]) == (other["down"], other["up"])


def test_a_flag_can_be_for_one_model_alone(tensorwood, tmp_path):
    frame = FRAME[["age", "late_payments", "debt_ratio"]]
    model = xgboost.XGBClassifier(n_estimators=5, missing=0).fit(frame, frame.late_payments.isin([0, 3]))
    model.get_booster().save_model(path := tmp_path / "model.json")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    out = tensorwood("compare", path, path, "--new-missing", 0, "--data", tmp_path / "rows.csv", "--json")[1]
    old, new = model.get_booster().predict(xgboost.DMatrix(frame)), model.predict_proba(frame)[:, 1]
    assert json.loads(out)["data"]["crossed"] == np.flatnonzero((old > 0.5) != (new > 0.5)).tolist() != []


def test_users_words_stay_text_on_the_page(tensorwood, tmp_path):
    evil = "<script>alert(1)</script>"
    frame = pd.DataFrame(
        {"id": [f"<img src={at}>" for at in range(600)], evil: FRAME.age, "debt": FRAME.debt_ratio}
    )
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for name, age in (("old", 30), ("new", 50)):
        model = RandomForestClassifier(2, random_state=0).fit(
            frame.iloc[:, 1:], np.where(FRAME.age > age, "<i>", "<b")
        )
        joblib.dump(model, tmp_path / name)
    page = tmp_path / "page.html"
    assert not tensorwood(
        "compare", tmp_path / "old", tmp_path / "new", "--data", tmp_path / "rows.csv", "--report", page
    )[0]
    shown = Page(page)
    assert not {"script", "img", "i"} & set(shown.tags)
    assert all(words in shown.text for words in (evil, "<img src=", "probability of <i>"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((CHURN.model, RENTS.model, "--data", CHURN.data), "not on one scale"),
        (
            (CHURN.model, CHURN.retrained, "--data", RENTS.data),
            "The old model, churn.pkl, cannot read the table",
        ),
        ((CHURN.model, CHURN.data, "--data", CHURN.data), "The new model, churn.csv, cannot be opened"),
        ((CHURN.model, CHURN.retrained, "--data", CHURN.data, "--cutoff", 50), "from 0 to 1"),
        ((CHURN.model, CHURN.retrained, "--data", CHURN.data, "--class", "left"), "“cancels”, “stays”"),
        (
            (CHURN.model, CHURN.retrained, "--data", CHURN.data, "--report", "none/page.html"),
            "a folder that exists",
        ),
        ((CHURN.model, CHURN.retrained, "--data", CHURN.data, "--report", CHURN.data), "being read"),
        ((CHURN.model, CHURN.retrained), "needs a table"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tensorwood, arguments, words, tmp_path):
    status, out, err = tensorwood("compare", *arguments, "-o", tmp_path / "changed.csv")
    assert (status, out) == (2, "")
    assert words in err
    assert not list(tmp_path.iterdir())


def keeps(now, then):
    """Every key that `then` has, with a value of the same type."""
    if isinstance(then, dict):
        return all(key in now and keeps(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return isinstance(now, list) and (not then or keeps(now[0], then[0]))
    return type(now) is type(then)


def test_the_document_keeps_every_key_of_version_1(tensorwood):
    now = json.loads(tensorwood("compare", CHURN.model, CHURN.retrained, "--data", CHURN.data, "--json")[1])
    then = json.loads(FROZEN.read_text())
    assert (
        (now["format"], now["version"]) == (then["format"], then["version"]) == ("tensorwood-comparison", 1)
    )
    assert keeps(now, then)
