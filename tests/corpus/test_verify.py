"""Every public model that converts must verify, against its own library."""

import os
from pathlib import Path

import pytest

from tensorwood import convert
from tensorwood.cli import main
from tensorwood.formats.load import load
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.report.record import Report
from tests.support.verifying import libraries_in_process  # noqa: F401

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")
PATTERNS = ("onnx_*", "xgb*", "lgbm*", "cb*numeric*")
MODELS = sorted(path for each in PATTERNS for path in Path(CORPUS, "models").glob(each)) if CORPUS else []


@pytest.mark.filterwarnings("ignore:.*saved before XGBoost 1.6")
@pytest.mark.parametrize(
    "path", [path for path in MODELS if "gblinear" not in path.name], ids=lambda path: path.name
)
def test_a_right_conversion_exits_0_with_full_coverage(path, tmp_path):
    convert(load(path)).save(tmp_path / "converted.onnx")

    status = main(
        [
            "verify",
            str(path),
            str(tmp_path / "converted.onnx"),
            "--device",
            "cpu",
            "--report",
            str(tmp_path / "report.json"),
        ]
    )

    report = Report.open(tmp_path / "report.json")
    assert status == 0, report.verdict
    assert report.independent, report.not_tested
    assert report.coverage.complete
    assert report.checks[0].leaf_rows == report.coverage.rows


@pytest.mark.parametrize(
    ("sample", "cause", "column"),
    [
        ("clipped-preprocessing/model.onnx", Cause.PREPROCESSING, "“inc”"),
        ("other-category-order/model.txt", Cause.CATEGORY_NAMES, "“district”"),
    ],
)
def test_a_wrong_file_fails_with_no_data_and_the_right_cause(sample, cause, column, capsys):
    model = Path(CORPUS, "failing", sample)
    assert main(["verify", str(model), str(model.with_name("wrong.onnx")), "--device", "cpu", "--json"]) == 1
    report = Report.from_json(capsys.readouterr().out)
    assert report.cause is cause
    assert column in report.verdict
    assert {found.cause for check in report.checks for found in check.findings} == {cause}
