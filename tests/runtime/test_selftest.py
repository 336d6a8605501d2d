"""The self-test on real providers, and on the CPU with one operator broken as a bad driver might break it."""

import onnx
import pytest

from tensorwood.encode.strategy import Strategy
from tensorwood.host import walk
from tensorwood.runtime import backends, selftest
from tests.support.gpu import webgpu

CPU = backends.CPU_PROVIDER


def test_the_cpu_follows_the_standard():
    assert selftest.run(CPU) == selftest.MeasuredArithmetic(flushes_subnormals=False, departures=())


def test_the_software_adapter_is_measured_to_flush_subnormals():
    if not webgpu().software:
        pytest.skip("This machine has a real GPU.")
    assert (webgpu().flushes_subnormals, webgpu().departures) == (True, ())


def rewriting(monkeypatch, rewrite):
    load = backends.load

    def broken(source, provider):
        model = onnx.load_from_string(source)
        for graph in list(walk.all_graphs(model.graph)):
            walk.rewrite(graph, rewrite)
        return load(model.SerializeToString(), provider)

    monkeypatch.setattr(backends, "load", broken)


@pytest.mark.parametrize(
    ("operator", "instead"),
    [
        ("Greater", "GreaterOrEqual"),
        ("Floor", "Ceil"),
        ("Add", "Sub"),
        ("Softmax", "Identity"),
        ("Exp", "Abs"),
    ],
)
def test_a_broken_operator_is_found(monkeypatch, operator, instead):
    def swap(node):
        return [onnx.helper.make_node(instead, node.input, node.output) if node.op_type == operator else node]

    rewriting(monkeypatch, swap)
    with pytest.raises(Exception, match=r"wrong|out of"):
        selftest.run(CPU)


def test_a_device_that_loses_missing_values_or_infinities_is_found(monkeypatch):
    def clipped(node):
        if selftest.FEATURES not in node.input:
            return [node]
        name = f"{node.output[0]}/finite"
        clip = [
            onnx.helper.make_node("Constant", [], [f"{name}/most"], value_float=3e38),
            onnx.helper.make_node("Less", [selftest.FEATURES, f"{name}/most"], [f"{name}/fits"]),
            onnx.helper.make_node("Where", [f"{name}/fits", selftest.FEATURES, f"{name}/most"], [name]),
        ]
        node.input[list(node.input).index(selftest.FEATURES)] = name
        return [*clip, node]

    rewriting(monkeypatch, clipped)
    with pytest.raises(RuntimeError, match=f"reached a wrong leaf under {next(iter(Strategy)).value}"):
        selftest.run(CPU)
