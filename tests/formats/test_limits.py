"""Files that ask for too much, given to the command line in one process that is capped at 4 GB."""

import gzip
import io
import json
import pickle
import re
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import onnx
import pytest

from tensorwood.base import limits
from tests.fuzz.seeds import catboost_files
from tests.support import onnx_graphs
from tests.support.boosters import document_of, encoded, saved, train_lightgbm, train_xgboost, tree_model
from tests.support.onnx_trees import alone, constant, stump

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

# The cap on CPU time turns a hang into a failure. To run out of memory quickly, half is taken beforehand.
CAPPED = """
import contextlib, io, json, mmap, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from tensorwood.cli import main
for path in sys.argv[1:]:
    taken = mmap.mmap(-1, 2**31) if path == "memory" else None
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        status = main(["convert", path, "-o", path + ".onnx"])
    print(json.dumps([status, errors.getvalue()]), flush=True)
"""


def xgboost_with(**parameters):
    document = document_of(train_xgboost(rounds=1))
    document["learner"]["learner_model_param"].update(parameters)
    return encoded(document)


def xgboost_chain(splits, shared=False):
    """One tree whose every split leads on to the next: by its right child or, if `shared`, by both."""
    document, count = document_of(train_xgboost(rounds=1)), 2 * splits + 1
    right = [node + 2 if node % 2 == 0 and node < count - 1 else -1 for node in range(count)]
    tree_model(document)["trees"][0] = {
        "left_children": right if shared else [max(child - 1, -1) for child in right],
        "right_children": right,
        **{key: [0] * count for key in ("split_conditions", "split_indices", "default_left")},
        "tree_param": {"num_nodes": str(count)},
    }
    return encoded(document)


def ubjson_declaring(length):
    return re.sub(
        rb"(?s)(?<=\[\$d#L).{8}", lambda _: struct.pack(">q", length), saved(train_xgboost(), "ubj")
    )


def lightgbm_with(key, value, **parameters):
    content = saved(train_lightgbm(rounds=1, num_leaves=2, **parameters))
    return re.sub(rb"\n%s=.*" % key.encode(), b"\n%s=%s" % (key.encode(), str(value).encode()), content)


def joblib_declaring():
    joblib.dump(np.zeros(0x12345, bool), stream := io.BytesIO())
    return stream.getvalue().replace(b"J\x45\x23\1\0", b"J\xff\xff\xff\x7f")


def catboost_with(change):
    document = json.loads(catboost_files()[0])
    change(document)
    return encoded(document)


def onnx_nested(depth):
    nodes = [stump("x", ["r"])]
    for level in range(depth):
        otherwise = [onnx.helper.make_node("Identity", ["x"], ["r"])]
        nodes = [onnx_graphs.branches("c", "y" if level == depth - 1 else "r", nodes, otherwise)]
    return onnx_graphs.host(nodes, [constant("c", True, bool)]).SerializeToString()


def onnx_doubling(levels):
    """Each function calls the one before it twice."""
    functions = [onnx_graphs.function("F0", [stump("rows", ["out"])])]
    for level in range(levels):
        calls = [("rows", "middle"), ("middle", "out")]
        nodes = [onnx.helper.make_node(f"F{level}", [a], [b], domain="local") for a, b in calls]
        functions.append(onnx_graphs.function(f"F{level + 1}", nodes))
    call = onnx.helper.make_node(f"F{levels}", ["x"], ["y"], domain="local")
    return onnx_graphs.host([call], functions=functions).SerializeToString()


def onnx_external(location):
    outside = onnx.TensorProto(name="w", data_type=1, dims=[1], data_location=onnx.TensorProto.EXTERNAL)
    outside.external_data.add(key="location", value=location)
    return onnx_graphs.host([stump()], [outside]).SerializeToString()


def onnx_stump(**changes):
    return alone(stump(**changes)).SerializeToString()


def skops_declaring(size):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("schema.json", "{}")
        archive.filelist[0].file_size = size
    return stream.getvalue()


# The file, or its start and its size; and words of the refusal.
CASES = {
    "file size": (lambda: (b'{"learner":{', 2**31), "bytes in its file"),
    "memory": (lambda: (b'{"learner":{', 2**31 - 1), "not enough memory"),
    "huge table": (lambda: (b"a,b\n1,2\n" * 2000, 10**11), "table of data"),
    "huge zeros": (lambda: (b"", 10**11), "not a model"),
    "json containers": (lambda: b"[[" + b"[]," * 25_000_000, "lists and objects"),
    "json nesting": (lambda: b'{"learner":{"a":' + b"[" * 10**6, "nests"),
    "ubjson length": (lambda: ubjson_declaring(2**40), "declares 1,099,511,627,776 values"),
    "ubjson nesting": (lambda: b"{i\x01a" + b"[" * 10**6, "nests"),
    "xgboost features": (lambda: xgboost_with(num_feature=str(2**31)), "2,147,483,648 features"),
    "xgboost outputs": (lambda: xgboost_with(num_target=str(10**9)), "1,000,000,000 outputs"),
    "xgboost depth": (lambda: xgboost_chain(limits.DEPTH.most + 1), "levels in one tree"),
    "xgboost shared subtrees": (lambda: xgboost_chain(60, shared=True), "share subtrees"),
    "lightgbm nodes": (lambda: lightgbm_with("num_leaves", 10**9), "1,999,999,999 nodes"),
    "lightgbm trees": (
        lambda: b"tree\nversion=v4" + b"\nTree=0" * 1_000_001 + b"\nend of trees",
        "001 trees",
    ),
    "lightgbm features": (lambda: lightgbm_with("max_feature_idx", 2**31), "features"),
    "lightgbm outputs": (lambda: lightgbm_with("num_class", 10**9), "outputs"),
    "lightgbm sets": (
        lambda: lightgbm_with("cat_boundaries", f"0 {2**40}", categories=True),
        "entries where",
    ),
    "lightgbm terms": (
        lambda: lightgbm_with("num_features", f"0 {10**9}", linear_tree=True),
        "stored values",
    ),
    "catboost depth": (
        lambda: catboost_with(lambda model: model["oblivious_trees"][0].update(splits=[{}] * 60)),
        "leaf values for its depth",
    ),
    "catboost features": (
        lambda: catboost_with(
            lambda model: model["features_info"]["float_features"][0].update(flat_feature_index=2**40)
        ),
        "features, and Tensorwood's limit",
    ),
    "cbm length": (lambda: b"CBM1\xff\xff\xff\x7f" + bytes(100), "shorter than its header"),
    "skops unpacked": (lambda: skops_declaring(2**33), "once unpacked"),
    "pickle length": (
        lambda: gzip.compress(pickle.PROTO + b"\4" + pickle.BINBYTES8 + struct.pack("<q", 2**40)),
        "memory|damaged",
    ),
    "pickle sets": (lambda: b"\x80\4" + pickle.EMPTY_LIST * 4_000_001, "lists and dicts in its pickle"),
    "pickle copies": (
        lambda: b"\x80\4c__builtin__\nset\nq\0(" + b"K\1" * 100_000 + b"l\x85q\1" + b"h\0h\1R0" * 100_000,
        "far more than its own size",
    ),
    "pickle nesting": (lambda: b"\x80\4})" + pickle.TUPLE1 * 500_000 + b"Ns.", "no model"),
    "pickle doubling": (lambda: b"\x80\4N" + (pickle.DUP + pickle.TUPLE2) * 90 + b".", "no model|limit"),
    "joblib array": (joblib_declaring, "larger than the rest of the file"),
    "zip unpacked": (lambda: skops_declaring(2**33).replace(b"schema", b"models"), "once unpacked"),
    "onnx outputs": (lambda: onnx_stump(n_targets=10**9), "outputs"),
    "onnx features": (lambda: onnx_stump(feature=2**40), "feature"),
    "onnx cycle": (lambda: onnx_stump(nodes_truenodeids=[0, 0, 0]), "cycle"),
    "onnx length": (
        lambda: onnx_stump(
            nodes_values=None, nodes_values_as_tensor=onnx.TensorProto(data_type=1, dims=[2**40])
        ),
        "stored values",
    ),
    "onnx cut off": (lambda: onnx_stump()[:200], "cut off"),
    "onnx nesting": (lambda: onnx_nested(limits.NESTING.most + 1), "nested graphs"),
    "onnx functions": (lambda: onnx_doubling(22), "operators in its ONNX graph"),
    "onnx data elsewhere": (lambda: onnx_external("../secret"), "outside its own folder"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits") / "models"
    folder.mkdir()
    (folder.parent / "secret").write_bytes(bytes(4))
    for name, (make, _) in CASES.items():
        content, size = made if isinstance(made := make(), tuple) else (made, None)
        with (folder / name).open("wb") as stream:
            stream.write(content)
            stream.truncate(size)  # The rest is a hole, which takes no disk.
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *CASES], cwd=folder, capture_output=True, check=False
    )
    assert {path.name for path in folder.iterdir()} == set(CASES)
    for name in CASES:
        (folder / name).unlink()
    return dict(zip(CASES, map(json.loads, done.stdout.splitlines()), strict=False))


@pytest.mark.parametrize("name", CASES)
def test_the_refusal_names_its_cause(outcomes, name):
    assert name in outcomes, "the process died"
    status, message = outcomes[name]
    assert status == 2
    assert re.search(CASES[name][1], message), message
    assert not re.search("Traceback|unexpected", message)


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [limit for limit in stated if f"| {limit.most:,} |" not in manual] == []
