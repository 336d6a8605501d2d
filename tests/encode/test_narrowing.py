"""A file that is cut to fewer bits gives NaN and a label that is no class, never plausible answers."""

import numpy as np
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

from tensorwood import convert
from tensorwood.model.forest import Rule
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link
from tensorwood.runtime.backends.openvino import library
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.onnx_exports import exported
from tests.support.onnx_trees import opened
from tests.support.running import UNSLICED, run_on_cpu, run_on_openvino

FORESTS = {
    "regressor": {},
    "hard votes": {"outputs": 3, "head": Head((Link.ARGMAX,))},
    "two classes": {"head": Head((Link.SIGMOID, MIRROR), Labels((0, 1), Decision.ABOVE))},
    "three classes": {"outputs": 3, "vector": True, "head": Head((Link.SOFTMAX,), Labels((-1, 0, 1)))},
}


def saved_by_openvino(graph, feeds, folder, reader="convert_model"):
    openvino, source, saved = library(), folder / "model.onnx", folder / "model.xml"
    source.write_bytes(graph.SerializeToString())
    read = openvino.convert_model if reader == "convert_model" else openvino.Core().read_model
    openvino.save_model(read(source), saved)
    return run_on_openvino(graph, feeds, saved)


def read_and_saved_by_openvino(graph, feeds, folder):
    return saved_by_openvino(graph, feeds, folder, "read_model")


def cut_by_onnxruntime(graph, feeds, folder):
    return run_on_cpu(convert_float_to_float16(graph, keep_io_types=True), feeds)


def cut_all_over_by_onnxruntime(graph, feeds, folder):
    halves = {name: rows.astype(np.float16) for name, rows in feeds.items()}
    return run_on_cpu(convert_float_to_float16(graph, op_block_list=[]), halves)


CUTS = [saved_by_openvino, read_and_saved_by_openvino, cut_by_onnxruntime, cut_all_over_by_onnxruntime]


def assert_no_answers(outputs):
    for name, values in outputs.items():
        if values.dtype.kind == "f":
            assert np.isnan(values).all(), name
        else:
            assert set(values.ravel().tolist()) == {-1 if name == "leaf_ids" else -(2**31)}, name


def small(**options):
    forest = random_forest(1, depth=3, rules=[Rule.LE], awkward=[], **options)
    return model_of(forest), {"features": edge_rows(forest, 50, infinities=False)}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize(("strategy", "kind"), list(zip(UNSLICED, FORESTS, strict=True)))
def test_sixteen_bits(cut, strategy, kind, tmp_path):
    model, feeds = small(**FORESTS[kind])
    assert_no_answers(cut(convert(model, strategy=strategy, leaf_ids=True).graph, feeds, tmp_path))


@pytest.mark.parametrize("cut", [saved_by_openvino, cut_all_over_by_onnxruntime])
def test_sixteen_bits_in_a_loop(cut, tmp_path):
    model, feeds = small()
    assert_no_answers(cut(convert(model, chunk_rows=20).graph, feeds, tmp_path))


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("name", ["lightgbm", "isolation forest"])
def test_sixteen_bits_in_an_export(cut, name, tmp_path):
    source, feeds = exported(name)
    assert_no_answers(cut(convert(opened(source), portable=True).graph, feeds, tmp_path))


def test_nodes_that_compare_the_scores_do_not_hide_it(tmp_path):
    source, feeds = exported("adaboost")
    labels, maps = cut_by_onnxruntime(convert(opened(source)).graph, feeds, tmp_path).values()
    assert_no_answers({"labels": labels, "scores": np.array([list(each.values()) for each in maps])})


def test_a_label_of_text_says_so(tmp_path):
    model, feeds = small(outputs=2, head=Head((), Labels(("no", "yes"))))
    outputs = cut_by_onnxruntime(convert(model).graph, feeds, tmp_path)
    assert set(outputs["label"]) == {"(no valid prediction)"}


def test_a_runtime_that_reads_float64_as_float32():
    model, feeds = small(precision=np.float64)
    graph = convert(model, input_type="float64").graph
    assert_no_answers(run_on_openvino(graph, {"features": feeds["features"].astype(np.float64)}))
