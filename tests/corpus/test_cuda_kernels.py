"""The tests' short table of CUDA kernels, against the provider's full list."""

import csv
import os
from pathlib import Path

import onnx
import pytest

from tensorwood.host.walk import OPSET
from tests.support.cuda import KERNELS, data_constraint

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")


def test_every_kernel_in_the_table_is_registered():
    with (Path(CORPUS) / "cuda-kernels.tsv").open(newline="") as stream:
        registered = {
            row["op"]: dict(part.strip().split("=") for part in row["types"].split(";") if part)
            for row in csv.DictReader(stream, delimiter="\t")
            if row["domain"] == "ai.onnx" and int(row["since"]) <= OPSET <= int(row["until"] or OPSET)
        }
    for operator, types in KERNELS.items():
        constraint = data_constraint(onnx.defs.get_schema(operator, OPSET))
        assert types <= set(registered[operator][constraint].split(",")), operator
