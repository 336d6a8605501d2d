"""What we are measured against, other than the tree operator and the libraries themselves."""

import io
import os
import subprocess
import sys
import tarfile
import timeit
import venv
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from onnx import TensorProto, helper

from tensorwood.encode.builder import Builder
from tensorwood.model.forest import Rule
from tensorwood.model.matrices import matrices

HUMMINGBIRD = ["hummingbird-ml==0.4.12", "torch==2.13.0", "xgboost-cpu<3.1", "lightgbm", "onnxruntime"]
NO_HUMMINGBIRD = ("catboost_depth6", "lgbm_nan_categories")
"""It reads neither CatBoost models nor categorical splits."""
FIRST_RELEASE = "48995c0"
TL2CGEN = ["tl2cgen==1.0.0", "treelite"]
_MOST_COMPILED_NODES = 60_000
"""Larger forests take the C compiler many minutes."""
_COMPARISONS = {Rule.LE: "LessOrEqual", Rule.LT: "Less", Rule.GT: "Greater"}
_MOST_LEAVES = 1024
_DEEPEST_PERFECT = 16


def gemm_per_tree(forest):
    """The textbook form, five operators and a sum for each tree. None for what it cannot state or hold."""
    rules = set(forest.rule[~forest.is_leaf])
    if len(rules) > 1 or forest.tree_leaves.max() > _MOST_LEAVES:
        return None
    b, comparison = Builder(""), _COMPARISONS[rules.pop()]
    total = b.table("base", forest.base)
    for tree in range(forest.n_trees):
        m = matrices(forest, tree)
        V = np.zeros((len(m.leaves), forest.n_outputs))
        V[:, forest.tree_output[tree] :][:, : forest.width] = m.V
        values = b.op("Gather", "features", b.table("feature", forest.feature[m.splits], np.int32), axis=1)
        P = b.flag(comparison, values, b.table("threshold", forest.threshold[m.splits]))
        E = b.flag("Equal", b.op("MatMul", P, b.table("C", m.C)), b.table("D", m.D))
        total = b.op("Add", total, b.op("MatMul", E, b.table("V", V)))
    inputs = [helper.make_tensor_value_info("features", TensorProto.FLOAT, [None, forest.n_features])]
    outputs = [helper.make_tensor_value_info(total, TensorProto.FLOAT, [None, forest.n_outputs])]
    graph = helper.make_graph(b.nodes, "gemm_per_tree", inputs, outputs, b.initializers)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def library_file(folder, name):
    return next(
        path for suffix in (".json", ".txt", ".pickle") if (path := folder / (name + suffix)).exists()
    )


def hummingbird_files(folder, name):
    return sorted((folder / "hummingbird" / name).glob("*.onnx"))


def make_hummingbird_files(folder, name, rows, forest):
    """Export with Hummingbird, in an environment of its own, unless that has been done."""
    if name in NO_HUMMINGBIRD or hummingbird_files(folder, name):
        return
    import sklearn

    environment = folder / "hummingbird" / "environment"
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
    same_sklearn = f"scikit-learn=={sklearn.__version__}"  # It must unpickle the random forest.
    subprocess.run([python, "-m", "pip", "install", "-q", *HUMMINGBIRD, same_sklearn], check=True)
    target = folder / "hummingbird" / name
    target.mkdir(exist_ok=True)
    np.save(target / "rows.npy", rows)
    script = Path(__file__).with_name("hummingbird_export.py")
    # Every strategy whose tables fit in memory.
    strategies = ["tree_trav"]
    strategies += ["gemm"] if forest.tree_leaves.max() <= _MOST_LEAVES else []
    strategies += ["perf_tree_trav"] if forest.tree_depth.max() <= _DEEPEST_PERFECT else []
    arguments = [library_file(folder, name), target / "rows.npy", target, *strategies]
    subprocess.run([python, "-W", "ignore", script, *arguments], check=True)


def released_file(folder, name):
    return folder / FIRST_RELEASE / f"{name}.onnx"


def make_released_file(folder, name):
    """Convert for the CPU with the first release's own code, unless that has been done."""
    target = released_file(folder, name)
    if target.exists():
        return
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(target.parent, filter="data")
    script = "import sys, tensorwood as t; t.convert(t.load(sys.argv[1]), target='cpu').save(sys.argv[2])"
    environment = os.environ | {"PYTHONPATH": str(target.parent.absolute() / "core")}
    subprocess.run(
        [sys.executable, "-c", script, folder / f"{name}.onnx", target], env=environment, check=True
    )


def compiled_file(folder, name):
    return folder.absolute() / "tl2cgen" / f"{name}.so"


def make_compiled_file(folder, name, forest):
    """Compile with TL2cgen, unless that has been done. It reads XGBoost's and LightGBM's own files."""
    target, source = compiled_file(folder, name), library_file(folder, name)
    if target.exists() or forest.n_nodes > _MOST_COMPILED_NODES or not name.startswith(("xgb", "lgbm")):
        return
    if not target.parent.exists():
        install = ["install", "-q", "--no-deps", "--target", target.parent, *TL2CGEN]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    sys.path.append(str(target.parent))
    import tl2cgen
    import treelite

    load = (
        treelite.frontend.load_xgboost_model
        if source.suffix == ".json"
        else treelite.frontend.load_lightgbm_model
    )
    tl2cgen.export_lib(load(str(source)), "gcc", target, {"quantize": 1, "parallel_comp": 16})


@contextmanager
def compiled(path, threads, rows):
    """A rival, as `racing.on_device`."""
    sys.path.append(str(path.parent))
    import tl2cgen

    predictor = tl2cgen.Predictor(path, nthread=threads)
    matrix = tl2cgen.DMatrix(rows.astype(predictor.threshold_type), dtype=predictor.threshold_type)
    yield lambda: median(timeit.repeat(lambda: predictor.predict(matrix), repeat=7, number=1))
