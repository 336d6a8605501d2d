"""Every node that we emit has a CUDA kernel, and no matrix product meets a value that TF32 would round."""

import numpy as np
import onnx
import pytest

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.graph.portable import make_portable
from tensorwood.host.walk import OPSET, all_graphs, all_nodes
from tensorwood.model.forest import Aggregate
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link
from tests.support.cuda import KERNELS, data_constraint
from tests.support.forests import model_of, random_forest
from tests.support.ml_operators import NUMERIC, one_node
from tests.support.onnx_exports import exported
from tests.support.onnx_trees import opened


def graphs(strategy, input_type):
    heads = [Head((link,), Labels((1, 2, 3), carried_only=True)) for link in Link]
    heads.append(Head((MIRROR,), Labels((0, 1), Decision.AT_LEAST)))
    for seed, head in enumerate(heads):
        forest = random_forest(
            seed,
            trees=40 if seed == 0 else 7,
            depth=8 if seed == 0 else 4,
            outputs=3,
            vector=seed % 2 == 1,
            linear=seed == 2,
            precision=np.float64,
            aggregate=list(Aggregate)[seed % 4],
            partly_carried=seed % 3 == 0,
            head=head,
        )
        options = {"input_type": input_type, "leaf_ids": True, "chunk_rows": 100 if seed == 1 else None}
        yield convert(model_of(forest), strategy=strategy, portable=seed % 2 == 0, **options).graph


def assert_cuda_runs(model):
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    types = {}
    for inner in all_graphs(graph):
        types |= {table.name: table.data_type for table in inner.initializer}
        types |= {
            v.name: v.type.tensor_type.elem_type for v in [*inner.input, *inner.output, *inner.value_info]
        }
    for node in all_nodes(graph.node):
        if node.op_type == "Constant":
            continue
        schema = onnx.defs.get_schema(node.op_type, OPSET)
        for formal, name in [*zip(schema.inputs, node.input), *zip(schema.outputs, node.output)]:  # noqa: B905
            if formal.type_str == data_constraint(schema):
                assert onnx.TensorProto.DataType.Name(types[name]).lower() in KERNELS[node.op_type], node.name


def assert_tf32_is_harmless(model):
    tables = {table.name: table for table in model.graph.initializer}
    makers = {node.output[0]: node for node in all_nodes(model.graph.node)}
    for node in all_nodes(model.graph.node):
        assert node.op_type not in ("Gemm", "Conv", "Einsum")
        if node.op_type == "MatMul":
            bits = onnx.numpy_helper.to_array(tables[node.input[0]]).view(np.uint32)
            assert not (bits & 0x1FFF).any()
            assert makers[node.input[1]].op_type in ("Cast", "Abs")


@pytest.mark.parametrize("input_type", ["float32", "float64"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_node_has_a_kernel_and_no_product_meets_a_value_that_tf32_rounds(strategy, input_type):
    for graph in graphs(strategy, input_type):
        assert_cuda_runs(graph)
        assert_tf32_is_harmless(graph)


@pytest.mark.parametrize("name", ["pipeline", "lightgbm", "bagging", "catboost regressor"])
def test_so_do_portable_exports(name):
    graph = convert(opened(exported(name)[0]), portable=True).graph
    assert_cuda_runs(graph)
    assert_tf32_is_harmless(graph)


@pytest.mark.parametrize(("kind", "rows", "attributes"), NUMERIC)
def test_so_do_lowered_operators(kind, rows, attributes):
    graph = one_node(kind, rows, attributes)
    make_portable(graph)
    if all(table.data_type != onnx.TensorProto.STRING for table in graph.graph.initializer):
        assert_cuda_runs(graph)
    assert_tf32_is_harmless(graph)
