"""A file saved in each released format must open whole. Never regenerate these; add one for a new format."""

from pathlib import Path

import lightgbm
import onnx
import pandas as pd
import pytest

import tensorwood
from tensorwood.conversion.isolate import is_folded, isolate
from tensorwood.graph import metadata
from tensorwood.model.features import CategoryList, CutName, Doubt, Feature, Unseen

FROZEN = Path(__file__).with_name("frozen")


def test_format_1_keeps_its_names_and_its_leaves():
    graph = onnx.load(FROZEN / "format1.onnx")
    record = metadata.read(graph)
    assert (record.strategies, record.chunk_rows, record.classes) == (("ranked",), 50, (0, 1))
    assert record.features == (
        Feature("income"),
        Feature("region", ("east", "north", "südwest"), Unseen.MISSING),
    )
    assert isolate(graph, 0) is not None
    assert tensorwood.verify(FROZEN / "source.txt", FROZEN / "format1.onnx", device="cpu").equivalent
    row = {"income": [55.0], "region": ["südwest"]}
    saved, source = (tensorwood.predict(FROZEN / name, row) for name in ("format1.onnx", "source.txt"))
    assert saved["probabilities"] == pytest.approx(source["probabilities"])


def test_the_dates_of_format_1_are_dates():
    scores = tensorwood.predict(FROZEN / "format1_dates.onnx", {"week": ["2024-03-01", "2024-03-15"]})
    assert scores["prediction"][:, 0] == pytest.approx([0.81, 1.19])


def test_format_2_keeps_its_doubt():
    tiers, regions = CategoryList(0, (1, 2, 3, 4)), CategoryList(1, ("east", "north", "südwest", "w", "x"))
    assert metadata.read(onnx.load(FROZEN / "format2.onnx")).features == (
        Feature("tier", doubt=Doubt((tiers,), (0, 3))),
        Feature("kids", doubt=Doubt((tiers, regions), (0, 3))),
        Feature("income"),
        Feature("region", regions.categories, Unseen.MISSING, doubt=Doubt((regions,), (0, 4))),
    )
    frame = pd.DataFrame({"tier": [4, 1], "kids": [0, 3], "income": [55.0, 40.0], "region": ["südwest", "x"]})
    frame = frame.astype({"tier": "category", "region": "category"})
    expected = lightgbm.Booster(model_file=FROZEN / "source2.txt").predict(frame)
    assert tensorwood.predict(FROZEN / "format2.onnx", frame)["prediction"][:, 0] == pytest.approx(expected)


def test_format_2_keeps_what_is_left_of_cut_names():
    (town,) = metadata.read(onnx.load(FROZEN / "format2_cut.onnx")).features
    assert town.cut == (CutName(3, "Évor", 5), CutName(4, "", 2))
    with pytest.warns(match="cuts short"):
        scores = tensorwood.predict(FROZEN / "format2_cut.onnx", {"town": ["Évora", "東京"]})
    assert scores["prediction"][:, 0] == pytest.approx([2.5030906, 3.0061812])


def test_a_leaf_record_of_format_2_says_that_its_trees_are_folded():
    source, converted = FROZEN / "pipeline.onnx", FROZEN / "leaves2_folded.onnx"
    assert is_folded(onnx.load(converted), 0)
    assert not is_folded(onnx.load(FROZEN / "format1.onnx"), 0)
    report = tensorwood.verify(source, converted, device="cpu")
    assert report.equivalent and report.coverage.complete


@pytest.mark.parametrize("stamp", [b'"format": ', b'"tensorwood_taps": '])
def test_a_later_format_is_refused(tmp_path, stamp):
    later = tmp_path / "later.onnx"
    later.write_bytes((FROZEN / "format1.onnx").read_bytes().replace(stamp + b"1", stamp + b"9"))
    with pytest.raises(tensorwood.ModelError, match="Update Tensorwood"):
        tensorwood.verify(FROZEN / "source.txt", later, device="cpu")
