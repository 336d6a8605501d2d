"""Stepping through an ONNX graph in Python: control flow and trees here, other nodes by a kernel."""

import itertools
from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from tensorwood.base import limits
from tensorwood.base.errors import Cancelled, ModelError, TensorwoodError
from tensorwood.host import walk
from tensorwood.host.shapes import Tensor
from tensorwood.host.stubs import Stub
from tensorwood.model.arrays import Array
from tensorwood.model.evaluate import Evaluation, evaluate
from tensorwood.model.model import Ensemble, Feeds
from tensorwood.runtime.backends import PlacedNode
from tensorwood.runtime.backends.kernels import Kernel, KernelMaker
from tensorwood.runtime.reasons import reason

Values = ChainMap[str, Any]
Evaluator = Callable[[int, Array], Evaluation]
"""From an ensemble's index and the rows that reach it."""


@dataclass(eq=False)
class _Step:
    node: NodeProto
    bodies: dict[str, "_Program"]
    last_reads: list[str] = field(default_factory=list)
    """Values that can be dropped after this step; those of a converted forest are large."""
    kernel: Kernel | None = None


class _Program:
    def __init__(self, graph: GraphProto, nodes: Sequence[NodeProto], outputs: list[str]) -> None:
        self.graph, self.outputs = graph, outputs
        self.inputs = [value.name for value in graph.input]
        self.steps = [
            _Step(node, {each.name: _whole(each.g) for each in node.attribute if each.HasField("g")})
            for node in nodes
        ]
        last = {name: step for step in self.steps for name in walk.reads(step.node)}
        for name in last.keys() - outputs:
            last[name].last_reads.append(name)
        used = {*last, *outputs}
        self.constants = {
            each.name: numpy_helper.to_array(each) for each in graph.initializer if each.name in used
        }


def _whole(graph: GraphProto) -> _Program:
    return _Program(graph, graph.node, [value.name for value in graph.output])


def _leading_to(graph: GraphProto, ensembles: set[int]) -> _Program:
    """Only the nodes that must run for these ensembles to be reached."""
    needed, nodes = set[str](), []
    for node in reversed(graph.node):
        inside = (Stub.read(each).ensemble for each in walk.all_nodes([node]) if walk.is_tree(each))
        if needed.intersection(node.output) or ensembles.intersection(inside):
            nodes.append(node)
            needed |= walk.reads(node)
    return _Program(graph, nodes[::-1], [])


class NumpyBackend:
    """A host graph, ready to run. With `watched`, it runs only far enough to reach those ensembles."""

    def __init__(
        self,
        host: ModelProto,
        ensembles: Sequence[Ensemble],
        make_kernel: KernelMaker,
        tick: Callable[..., None],
        watched: Iterable[int] | None = None,
        trees: Evaluator | None = None,
    ) -> None:
        """`tick` is called between steps, so that the caller can cancel."""
        self._make_kernel, self._tick = make_kernel, tick
        self._evaluate = trees or (lambda index, rows: evaluate(ensembles[index].stored, rows, tick))
        self._opsets, self._watched = walk.opsets(host), set(watched or ())
        self._program = _whole(host.graph) if watched is None else _leading_to(host.graph, self._watched)
        self._read = {
            name for node in walk.all_nodes(step.node for step in self._program.steps) for name in node.input
        }
        self._read.update(
            value.name
            for graph in list(walk.all_graphs(host.graph))[watched is not None :]
            for value in graph.output
        )
        self._turns = 0
        self.visits: list[tuple[int, Array]] = []
        """From the last run: each watched ensemble that was reached, with its [rows, features]."""

    def run(self, outputs: list[str], batch: Feeds) -> list[Any]:
        rows = max((len(values) for values in batch.values() if values.ndim), default=0)
        self.visits, self._turns = [], -rows * sum(bool(step.bodies) for step in self._program.steps)
        with np.errstate(all="ignore"):
            results = dict(
                zip(self._program.outputs, self._run(self._program, batch, ChainMap()), strict=True)
            )
        return [results[name] for name in outputs]

    def placement(self, batch: Feeds) -> Sequence[PlacedNode]:
        return [PlacedNode(step.node.name, step.node.op_type, "NumPy") for step in self._program.steps]

    def _run(self, program: _Program, inputs: dict[str, Any], outer: Values) -> list[Any]:
        own = program.constants | inputs
        values = outer.new_child(own)
        for step in program.steps:
            self._tick()
            node = step.node
            try:
                results = self._step(step, [values[name] if name else None for name in node.input], values)
            except (TensorwoodError, Cancelled):
                raise
            except NotImplementedError as error:
                raise ModelError(
                    f"The NumPy engine does not have the operator {node.op_type}. Use the onnxruntime engine."
                ) from error
            except Exception as error:  # Kernels raise every kind.
                raise ModelError(
                    f"The graph's {node.op_type} node “{node.name}” failed: "
                    f"{reason(error.__cause__ or error)}. Check that the rows fit the model."
                ) from error
            own.update(zip(node.output, map(_plain, results), strict=False))
            for name in step.last_reads:
                own.pop(name, None)
        return [values[name] for name in program.outputs]

    def _step(self, step: _Step, inputs: list[Any], values: Values) -> list[Any]:
        node = step.node
        if walk.is_tree(node):
            return self._trees(node, np.atleast_2d(inputs[0]))
        if step.bodies and node.op_type == "If":
            return self._run(step.bodies["then_branch" if inputs[0].item() else "else_branch"], {}, values)
        if step.bodies and node.op_type == "Loop":
            return self._loop(step.bodies["body"], inputs, values)
        if step.bodies and node.op_type == "Scan":
            return self._scan(node, step.bodies["body"], inputs, values)
        step.kernel = step.kernel or self._make_kernel(node, self._opsets, inputs)
        return step.kernel(*inputs)

    def _trees(self, node: NodeProto, rows: Array) -> list[Any]:
        stub = Stub.read(node)
        if stub.ensemble in self._watched:
            self.visits.append((stub.ensemble, rows))
        if not self._read.intersection(node.output):
            return []
        result = self._evaluate(stub.ensemble, rows)
        scores = result.scores.astype(helper.tensor_dtype_to_np_dtype(stub.scores_type))
        return [scores] if result.labels is None else [result.labels, scores]

    def _turn(self, body: _Program, inputs: list[Any], values: Values) -> list[Any]:
        self._tick()
        return self._run(body, dict(zip(body.inputs, inputs, strict=True)), values)

    def _loop(self, body: _Program, inputs: list[Any], values: Values) -> list[Any]:
        trips, going, *carried = [*inputs, None, None][: max(2, len(inputs))]
        going = np.array(True) if going is None else going
        turns: list[list[Any]] = []
        for turn in itertools.count() if trips is None else range(trips.item()):
            if not going.item():
                break
            self._turns += 1
            limits.LOOP_TURNS.check(self._turns)
            going, *results = self._turn(body, [np.array(turn, np.int64), going, *carried], values)
            carried = results[: len(carried)]
            turns.append(results[len(carried) :])
        return carried + _stacked(turns, body, 1 + len(carried))

    def _scan(self, node: NodeProto, body: _Program, inputs: list[Any], values: Values) -> list[Any]:
        def setting(name: str) -> Iterable[int]:
            return walk.attribute(node, f"scan_{name}") or itertools.repeat(0)

        count = len(inputs) - walk.attribute(node, "num_scan_inputs")
        carried, turns = inputs[:count], []
        scanned = [
            np.moveaxis(each, axis, 0)[:: -1 if backwards else 1]
            for each, axis, backwards in zip(
                inputs[count:], setting("input_axes"), setting("input_directions"), strict=False
            )
        ]
        for turn in range(len(scanned[0])):
            results = self._turn(body, [*carried, *(each[turn, ...] for each in scanned)], values)
            carried = results[:count]
            turns.append(results[count:])
        return carried + [
            np.moveaxis(each[:: -1 if backwards else 1], 0, axis)
            for each, axis, backwards in zip(
                _stacked(turns, body, count),
                setting("output_axes"),
                setting("output_directions"),
                strict=False,
            )
        ]


def _stacked(turns: list[list[Any]], body: _Program, first: int) -> list[Array]:
    """A body's outputs from `first` on, over all turns; with none, empty arrays of the declared shapes."""
    if turns:
        return [np.stack(column) for column in zip(*turns, strict=True)]
    declared = [Tensor.of(value.type) for value in body.graph.output[first:]]
    return [
        np.zeros(
            [0, *(each.size(axis) or 0 for axis in range(each.rank or 0))],
            helper.tensor_dtype_to_np_dtype(each.element or 1),
        )
        for each in declared
    ]


def _plain(value: Any) -> Any:
    """NumPy's fixed-width text would be cut short by the next operator."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value, object if value.dtype.kind == "U" else None)
    return value
