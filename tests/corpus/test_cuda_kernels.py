"""The tests' short table of CUDA kernels, against the provider's full list."""

import csv
import os
from pathlib import Path

import onnx
import pytest

from tensorwood.host.walk import OPSET, SLICED_OPSET
from tests.support.cuda import KERNELS, data_constraint

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


@pytest.mark.parametrize("opset", [OPSET, SLICED_OPSET])
def test_every_kernel_in_the_table_is_registered(opset):
    with (Path(CORPUS) / "cuda-kernels.tsv").open(newline="") as stream:
        registered = {
            row["op"]: dict(part.strip().split("=") for part in row["types"].split(";") if part)
            for row in csv.DictReader(stream, delimiter="\t")
            if row["domain"] == "ai.onnx" and int(row["since"]) <= opset <= int(row["until"] or opset)
        }
    for operator, types in KERNELS.items():
        if (operator, opset) == ("BitwiseAnd", OPSET):
            continue
        constraint = data_constraint(onnx.defs.get_schema(operator, opset))
        assert types <= set(registered[operator][constraint].split(",")), operator
