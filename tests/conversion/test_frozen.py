"""A file saved in each released format must open whole. Never regenerate these; add one for a new format."""

from pathlib import Path

import onnx
import pytest

import tensorwood
from tensorwood.conversion.isolate import isolate
from tensorwood.graph import metadata
from tensorwood.model.features import Feature, Unseen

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


@pytest.mark.parametrize("stamp", [b'"format": ', b'"tensorwood_taps": '])
def test_a_later_format_is_refused(tmp_path, stamp):
    later = tmp_path / "later.onnx"
    later.write_bytes((FROZEN / "format1.onnx").read_bytes().replace(stamp + b"1", stamp + b"9"))
    with pytest.raises(tensorwood.ModelError, match="Update Tensorwood"):
        tensorwood.verify(FROZEN / "source.txt", later, device="cpu")
