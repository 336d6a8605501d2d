import csv
import functools
import io
import json
import pickle
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from tensorwood import convert
from tensorwood.base.errors import TensorwoodError
from tensorwood.data.match import Rows
from tensorwood.model.features import Feature
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.compare.converted import file_hash
from tensorwood.verification.report.record import Report
from tensorwood.verification.verify import verify
from tests.support.forests import model_of, random_forest
from tests.support.verifying import libraries_in_process, with_forest  # noqa: F401

MARKUP = '<img src="x"></table><script>alert(1)</script>'


@functools.cache
def failed():
    """A report on a model whose every name is markup or a formula, with rows that hold NaN."""
    head = Head((MIRROR, Link.SIGMOID), Labels((MARKUP, "=1+1"), Decision.ABOVE))
    forest = random_forest(1, trees=3, depth=2, features=2, head=head, stop=0)
    model = model_of(forest, (Feature(MARKUP), Feature(MARKUP + "b")))
    conversion = convert(with_forest(model, missing_left=~forest.missing_left & ~forest.is_leaf))
    rows = Rows(
        {"features": np.array([[np.nan, np.nan], [0.3, 0.3]])},
        np.array([2, 3]),
        {MARKUP: np.array(["=HYPERLINK(1)", "b"])},
    )
    return conversion, verify(model, conversion, rows=rows, cutoff=0.5, device="cpu")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_json_is_strict_and_gives_the_same_report_back():
    report = failed()[1]
    text = report.to_json()
    json.loads(text, parse_constant=pytest.fail)
    assert repr(Report.from_json(text)) == repr(report) == repr(pickle.loads(pickle.dumps(report)))


def test_a_report_of_the_first_format_opens():
    report = Report.open(Path(__file__).with_name("report-1.json"))
    why = report.main_check.worst[0].diagnosis
    assert not report.equivalent
    assert why.cause is Cause.MISSING_RULE
    assert np.isnan(why.value)
    assert report.verdict.partition(":")[2] in Page(report.to_html()).text
    assert not report.conversion_holds
    assert report.main_check.findings[0].fails


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items() if key != "version")
    if isinstance(old, list):
        return all(holds(*pair) for pair in zip(new, old, strict=True))
    return new == old


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("report-*.json")), ids=lambda path: path.name
)
def test_a_frozen_report_loses_nothing_when_it_is_saved_again(path):
    assert holds(json.loads(Report.open(path).to_json()), json.loads(path.read_bytes()))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:200],
        lambda text: "[]",
        lambda text: text.replace('"tensorwood-report"', '"other"'),
        lambda text: text.replace('"equivalent": false', '"equivalent": "no"'),
        lambda text: text.replace('"version": 2', '"version": 3'),
    ],
)
def test_a_damaged_or_newer_report_is_refused(spoil):
    with pytest.raises(TensorwoodError, match="report"):
        Report.from_json(spoil(failed()[1].to_json()))


def test_the_page_holds_everything_loads_nothing_and_keeps_names_as_text():
    report = failed()[1].annotated(prepared_by=MARKUP + "by", comment=MARKUP + "remark")
    html = report.to_html()
    page = Page(html)

    tags = [tag for tag, _ in page.tags]
    assert (tags.count("script"), tags.count("img"), tags.count("svg")) == (1, 0, 4)
    assert not re.search(r"https?:|url\(|@import", html)
    for text in (
        report.prepared_by,
        report.comment,
        report.converted.sha256,
        report.placement,
        report.command,
        *report.not_tested,
    ):
        assert text in page.text
    exported = next(attributes["data-csv"] for _, attributes in page.tags if "data-csv" in attributes)
    cells = [cell for row in csv.reader(io.StringIO(exported)) for cell in row]
    assert any("HYPERLINK" in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_a_report_made_before_saving_names_the_saved_file(tmp_path):
    conversion, report = failed()
    path = tmp_path / "my model.onnx"
    conversion.save(path)

    named = report.naming(path)

    assert named.converted == replace(report.converted, path=str(path), sha256=file_hash(path))
    assert str(path) in named.command
    assert "CONVERTED" not in named.command
    with pytest.raises(TensorwoodError, match="being read"):
        named.save(path)
