"""What CUDA would make of our graphs: its kernels, their launch sizes, its slow forms, and TF32."""

import numpy as np
import onnx
import pytest

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.encode.builder import GATHER_MULTIPLE
from tensorwood.graph.portable import make_portable
from tensorwood.host.walk import all_graphs, all_nodes, opsets
from tensorwood.model.forest import Aggregate, Rule
from tensorwood.model.head import MIRROR, Decision, Head, Labels, Link
from tests.support import wrappers
from tests.support.cuda import KERNELS, data_constraint, launches, skipped_elements
from tests.support.forests import edge_rows, model_of, random_forest
from tests.support.ml_operators import NUMERIC, one_node
from tests.support.onnx_exports import exported
from tests.support.onnx_trees import opened

BROADCASTS = (
    "Add",
    "Sub",
    "Mul",
    "Div",
    "BitwiseAnd",
    "BitShift",
    "Max",
    "Min",
    "Equal",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
)


def graphs(strategy, input_type):
    heads = [Head((link,), Labels((1, 2, 3), carried_only=True)) for link in Link]
    heads.append(Head((MIRROR,), Labels((0, 1), Decision.AT_LEAST)))
    for seed, head in enumerate(heads):
        forest = random_forest(
            seed,
            trees={0: 40, 3: 100}.get(seed, 7),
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
        schema = onnx.defs.get_schema(node.op_type, opsets(model)[""])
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
            maker = makers[node.input[1]]
            while maker.op_type in ("Reshape", "Abs", "Sub"):
                maker = makers[maker.input[0]]
            assert maker.op_type == "Cast" and makers[maker.input[0]].op_type in (
                "Greater",
                "GreaterOrEqual",
                "Equal",
            )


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


def test_the_block_count_that_is_emulated_loses_an_element_where_cuda_does():
    assert skipped_elements(171 * 7, np.array([14_116, 14_117])).tolist() == [0, 1]


def assert_nothing_is_skipped(run, rows):
    """`rows` is a prime that shows which launches grow with the batch."""
    for launch in run:
        if launch.counts_in_float32 and launch.size % rows == 0:
            per_row = launch.size // rows
            # Just past each power of two, where a float32 loses another bit, up to CUDA's own limit.
            batches = (2 ** np.arange(24, 31)[:, None] // per_row + np.arange(2048)).ravel()
            assert not skipped_elements(per_row, batches).any(), launch


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_launch_skips_elements_at_any_batch_size_or_takes_a_slow_form(strategy, tmp_path):
    seen = set()
    for graph in graphs(strategy, "float32"):
        run = launches(graph, {"features": np.zeros((13, 4), np.float32)}, tmp_path)
        assert_nothing_is_skipped(run, 13)
        seen |= {launch.op_type for launch in run}
        for launch in run:
            if launch.op_type == "MatMul":
                assert launch.inputs[0][:-2] == launch.inputs[1][:-2], launch
            elif launch.op_type == "Gather" and launch.element == "uint8":
                assert launch.output[-1] % GATHER_MULTIPLE == 0, launch  # The batch is padded to this.
            elif launch.op_type in BROADCASTS and "/head/" not in launch.name:
                left, right = launch.inputs
                assert left in ([], right) or (left == launch.output and np.sum(np.array(right) > 1) <= 1), (
                    launch
                )
        constants = {table.name: onnx.numpy_helper.to_array(table) for table in graph.graph.initializer}
        for node in all_nodes(graph.graph.node):
            if node.op_type.startswith(("Reduce", "Arg")):  # All but these would need cuDNN.
                assert node.op_type == "ReduceSum" and constants[node.input[1]].tolist() in ([0], [-1])
    assert {"Gather", "GatherND", "Loop"} <= seen


def test_nor_does_a_forest_of_171_trees_of_depth_3(tmp_path):
    forest = random_forest(0, trees=171, depth=3, stop=0, rules=[Rule.LT], awkward=[])
    run = launches(convert(model_of(forest)).graph, {"features": edge_rows(forest, 13)}, tmp_path)
    assert 171 * 7 * 13 in {launch.size for launch in run}
    assert_nothing_is_skipped(run, 13)


@pytest.mark.parametrize(("kind", "rows", "attributes"), [case for case in NUMERIC if case[1].ndim == 2])
def test_nor_do_lowered_operators(kind, rows, attributes, tmp_path):
    graph = one_node(kind, rows, attributes)
    make_portable(graph)
    assert_nothing_is_skipped(launches(graph, {"x": np.resize(rows, (13, rows.shape[1]))}, tmp_path), 13)


@pytest.mark.parametrize("name", ["isotonic of three", "weighted hard vote", "each label against the rest"])
def test_nor_do_the_nodes_that_combine_a_wrappers_forests(name, tmp_path):
    model = wrappers.opened(wrappers.case(name))
    feeds = {"features": np.zeros((13, len(model.columns)), np.float32)}
    assert_nothing_is_skipped(launches(convert(model).graph, feeds, tmp_path), 13)
