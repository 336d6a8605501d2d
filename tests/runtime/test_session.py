import dataclasses
import os
import signal

import numpy as np
import onnx.parser
import pytest

from tensorwood import convert
from tensorwood.base.errors import Cancelled, DataError, DeviceError, ModelError
from tensorwood.graph import metadata
from tensorwood.host.rowwise import rows_are_independent
from tensorwood.model.evaluate import evaluate
from tensorwood.runtime import batches
from tensorwood.runtime.devices import CPU, Device
from tensorwood.runtime.session import Session
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.gpu import webgpu


def graph(text):
    return onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 3]> g ' + text)


DOUBLING = graph("(float[n, 2] x) => (float[n, 2] y) { y = Add(x, x) }")
ROWS = np.arange(20.0).reshape(10, 2)
WHOLE_BATCH_IF = """(float[{0}, 2] x) => (float[{0}, 2] y) <float limit = {{15}}> {{
    top = ReduceMax<keepdims = 0>(x)
    high = Greater(top, limit)
    y = If(high) <then_branch = a () => (float[{0}, 2] z) {{ z = Neg(x) }},
                  else_branch = b () => (float[{0}, 2] w) {{ w = Identity(x) }}>
}}"""


def run(model, rows):
    with Session(model, CPU, threads=1) as session:
        return session.run({"x": rows})["y"]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(batches, "_MOST_ROWS", 4)


@pytest.mark.parametrize("count", [0, 1, 3, 4, 8, 10])
@pytest.mark.parametrize("batch", ["n", 1, 3])
def test_any_number_of_rows_passes_through_any_batch(small_chunks, batch, count):
    result = run(graph(f"(float[{batch}, 2] x) => (float[{batch}, 2] y) {{ y = Add(x, x) }}"), ROWS[:count])
    np.testing.assert_array_equal(result, 2 * ROWS[:count].astype(np.float32), strict=True)


def test_a_branch_that_depends_on_the_whole_batch_is_neither_chunked_nor_padded(small_chunks):
    np.testing.assert_array_equal(run(graph(WHOLE_BATCH_IF.format("n")), ROWS), -ROWS)
    with pytest.raises(DataError, match="multiple of 3 rows"):
        run(graph(WHOLE_BATCH_IF.format(3)), ROWS)


@pytest.mark.parametrize(
    ("nodes", "independent"),
    [
        ("y = Softmax(x)", True),
        ("y = Softmax<axis = 0>(x)", False),
        ("m = ReduceMean<axes = [1]>(x) y = Sub(x, m)", True),
        ("m = ReduceMean<axes = [0]>(x) y = Sub(x, m)", False),
        ("m = ReduceMean<axes = [-2]>(x) y = Sub(x, m)", False),
        ("m = ReduceMean(x) y = Sub(x, m)", False),
        ("v = ReduceMax<axes = [1], keepdims = 0>(x) y = Softmax(v)", False),
        ("v = Reshape(x, flat) y = Softmax(v)", False),
        ("y = CumSum(x, zero)", False),
        ("y = CumSum(x, one)", True),
        ("y = Gather(x, zero)", False),
        ("y = Gather<axis = 1>(x, zero)", True),
        ("y = Concat<axis = 0>(x, x)", False),
        ("t = Transpose<perm = [1, 0]>(x) y = MatMul(x, t)", False),
        ("t = Transpose<perm = [1, 0]>(x) s = Softmax(t) y = Transpose<perm = [1, 0]>(s)", False),
        ("s = Shape(x) z = ConstantOfShape(s) y = Max(x, z)", True),
        ("s = Shape(x) f = Cast<to = 1>(s) y = Div(x, f)", False),
        ("n = Size(x) f = Cast<to = 1>(n) y = Div(x, f)", False),
        (
            "r = Reshape(x, stack) s = Concat<axis = 0>(r, r) y = ReduceMean<axes = [0], keepdims = 0>(s)",
            True,
        ),
        ('y = ai.onnx.ml.Normalizer<norm = "L1">(x)', True),
    ],
)
def test_rows_are_split_only_where_the_result_cannot_change(monkeypatch, nodes, independent):
    constants = "<int64[1] zero = {0}, int64[1] one = {1}, int64[1] flat = {-1}, int64[3] stack = {1, -1, 2}>"
    model = graph(f"(float[n, 2] x) => (float[] y) {constants} {{ {nodes} }}")
    assert rows_are_independent(model.graph) is independent
    whole = run(model, ROWS / 7)
    monkeypatch.setattr(batches, "_MOST_ROWS", 4)
    np.testing.assert_allclose(run(model, ROWS / 7), whole, rtol=1e-6)


@pytest.mark.parametrize("target", ["gpu", "cpu"])
def test_a_converted_graph_is_chunked_to_fit_the_devices_memory(target):
    forest = random_forest(0, trees=20)
    converted, rows = convert(model_of(forest), strategy="gemm", target=target).graph, edge_rows(forest, 50)
    small = dataclasses.replace(CPU, working_bytes=20 * metadata.read(converted).row_bytes)
    assert [real for _, real, _ in batches.Batcher(converted, small).batches({"features": rows})] == [
        20,
        20,
        10,
    ]
    with Session(converted, small) as session:
        found = session.run({"features": rows})["prediction"]
    np.testing.assert_allclose(found, evaluate(forest, rows).scores, atol=1e-5)


def test_an_input_that_is_one_bare_row_is_fed_row_by_row():
    model = graph("(float[2] x) => (float[1, 2] y) { y = Flatten<axis = 0>(x) }")
    np.testing.assert_array_equal(run(model, ROWS), ROWS)


@pytest.mark.parametrize("count", [0, 3])
def test_zipmap_columns_keep_the_order_of_their_classes(count):
    model = graph(
        "(float[n, 2] x) => (seq(map(string, float[])) y) "
        '{ y = ai.onnx.ml.ZipMap<classlabels_strings = ["z", "a"]>(x) }'
    )
    assert np.array_equal(run(model, ROWS[:count]), ROWS[:count])


@pytest.mark.parametrize("value", [1.5, np.nan, 2.0**40])
def test_a_value_that_an_integer_input_cannot_hold_is_refused(value):
    with pytest.raises(DataError, match="int32 values"):
        run(graph("(int32[n, 1] x) => (int32[n, 1] y) { y = Identity(x) }"), np.array([[1], [value]]))


def test_failures_on_the_cpu_are_worded_for_the_user():
    with pytest.raises(ModelError, match=r"could not load the model.*Nonsense") as caught:
        Session(graph("(float[n] x) => (float[n] y) { y = Nonsense(x) }"), CPU)
    assert "ONNXRuntimeError" not in str(caught.value)
    with pytest.raises(ModelError, match="could not run the model"):
        run(DOUBLING, np.zeros((2, 5)))


def test_cancelling_stops_between_chunks(small_chunks):
    def cancel(share, step):
        raise Cancelled

    with Session(DOUBLING, CPU) as session, pytest.raises(Cancelled):
        session.run({"x": ROWS}, progress=cancel)


def test_a_timing_gives_a_p99_only_from_enough_samples():
    with Session(DOUBLING, CPU) as session:
        few, many = session.time({"x": ROWS}, 0, 99), session.time({"x": ROWS}, 0, 100)
        assert session.placement({"x": ROWS}).summary == "Ran on the CPU; no GPU was used."
    assert (few.samples, few.p99, many.rows) == (99, None, 10)
    assert many.median <= many.p99 <= many.slowest


def test_cuda_never_falls_back_to_the_cpu_in_silence():
    hidden = Device("cuda", "CUDAExecutionProvider", "CUDA", environment=(("CUDA_VISIBLE_DEVICES", "-1"),))
    with pytest.raises(DeviceError, match=r"CUDA could not load the model.*--device cpu"):
        Session(DOUBLING, hidden)


def test_webgpu_reports_each_node_where_it_really_ran():
    device = webgpu()
    mixed = graph("(float[n, 2] x) => (bool[n, 2] y) { [sum] z = Add(x, x) [test] y = IsNaN(z) }")
    with Session(mixed, device) as session:
        assert session.run({"x": np.array([[1, np.nan]])})["y"].tolist() == [[False, True]]
        placement = session.placement({"x": ROWS})
        assert [(node.name, node.provider) for node in placement.nodes] == [
            ("sum", "WebGpuExecutionProvider"),
            ("test", "CPUExecutionProvider"),
        ]
        assert placement.on_device == 0.5
        assert "1 fell back to the CPU (IsNaN)" in placement.summary
        assert ("software adapter, not a GPU" in placement.summary) == device.software

        session.load(graph("(float[n, 2] x) => (bool[n, 2] y) { y = IsNaN(x) }"))
        assert session.placement({"x": ROWS}).summary.startswith("Everything fell back to the CPU")

        huge = "<int64[3] shape = {2000000000, 10, 2}> { z = Expand(x, shape) y = ReduceMax(z) }"
        session.load(graph(f"(float[n, 2] x) => (float[] y) {huge}"))
        with pytest.raises(DeviceError, match=r"could not run the model.*--device cpu"):
            session.run({"x": ROWS})


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("fate", "words"), [("SIGKILL", "crashed"), ("SIGSTOP", "no answer")])
def test_a_gpu_provider_that_dies_or_hangs_offers_the_cpu(monkeypatch, fate, words):
    with Session(DOUBLING, webgpu()) as session:
        monkeypatch.setattr(session, "_timeout", 0.3 if fate == "SIGSTOP" else 60)
        os.kill(session._child.call(os.getpid), getattr(signal, fate))
        with pytest.raises(DeviceError, match=f"{words}.*--device cpu"):
            session.run({"x": ROWS})
