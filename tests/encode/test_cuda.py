"""Every node that we emit has a CUDA kernel, and no matrix product meets a value that TF32 would round."""

import csv
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.host.walk import all_graphs, all_nodes
from tensorwood.model.forest import Aggregate
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link
from tests.support.forests import model_of, random_forest

CORPUS = os.environ.get("TENSORWOOD_CORPUS")
pytestmark = pytest.mark.skipif(not CORPUS, reason="TENSORWOOD_CORPUS is not set")
OPSET = 17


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
        graph = convert(model_of(forest), strategy=strategy, **options).graph
        yield onnx.shape_inference.infer_shapes(graph, strict_mode=True).graph


def kernels():
    with (Path(CORPUS) / "cuda-kernels.tsv").open(newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            if row["domain"] == "ai.onnx" and int(row["since"]) <= OPSET <= int(row["until"] or OPSET):
                constraints = (part.strip().split("=") for part in row["types"].split(";") if part)
                yield row["op"], {name: types.split(",") for name, types in constraints}


@pytest.mark.parametrize("input_type", ["float32", "float64"])
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_node_has_a_cuda_kernel(strategy, input_type):
    available = dict(kernels())
    for graph in graphs(strategy, input_type):
        types = {table.name: table.data_type for table in graph.initializer}
        for inner in all_graphs(graph):
            types |= {
                v.name: v.type.tensor_type.elem_type for v in [*inner.input, *inner.output, *inner.value_info]
            }
        for node in all_nodes(graph.node):
            schema = onnx.defs.get_schema(node.op_type, OPSET)
            for formal, name in [*zip(schema.inputs, node.input), *zip(schema.outputs, node.output)]:  # noqa: B905
                element = onnx.TensorProto.DataType.Name(types[name]).lower()
                assert element in available[node.op_type].get(formal.type_str, [element]), node.name


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_matrix_products_meet_only_values_that_tf32_holds(strategy):
    for graph in graphs(strategy, "float32"):
        tables = {table.name: table for table in graph.initializer}
        makers = {node.output[0]: node for node in all_nodes(graph.node)}
        for node in all_nodes(graph.node):
            assert node.op_type not in ("Gemm", "Conv", "Einsum")
            if node.op_type == "MatMul":
                bits = onnx.numpy_helper.to_array(tables[node.input[0]]).view(np.uint32)
                assert not (bits & 0x1FFF).any()
                assert makers[node.input[1]].op_type in ("Cast", "Abs")
