"""Hand-built and random ONNX tree models, and comparison with onnxruntime."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tensorwood import convert
from tensorwood.conversion.options import STRATEGIES
from tensorwood.formats.onnx.read import read
from tensorwood.host.walk import all_nodes
from tensorwood.runtime.interpreter import interpret
from tests.support.running import run_on_cpu

ML = "ai.onnx.ml"
FLOAT, DOUBLE, INT64 = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT64
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
TRANSFORMS = ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT"]
AGGREGATES = ["AVERAGE", "SUM", "MIN", "MAX"]

value = helper.make_tensor_value_info


def constant(name, values, dtype=np.float32):
    return numpy_helper.from_array(np.array(values, dtype), name)


def graph_of(nodes, inputs, outputs, constants=(), opset=17, ml=3, ir=8, functions=()):
    domains = {"": opset, ML: ml} | {function.domain: 1 for function in functions}
    return helper.make_model(
        helper.make_graph(nodes, "test", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid(*entry) for entry in domains.items() if entry[1]],
        ir_version=ir,
        functions=functions,
    )


def stump(rows="x", outputs=("y",), *, name="", weights=(1.0, 2.0), threshold=0.5, feature=0, **changes):
    """One split: the first weight if `x[feature] <= threshold`. Two outputs make it a classifier."""
    prefix = "class" if len(outputs) == 2 else "target"
    attributes = {
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_featureids": [feature, 0, 0],
        "nodes_values": [threshold, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        f"{prefix}_treeids": [0, 0],
        f"{prefix}_nodeids": [1, 2],
        f"{prefix}_ids": [0, 0],
        f"{prefix}_weights": list(weights),
        **({"n_targets": 1} if prefix == "target" else {"classlabels_int64s": [0, 1]}),
    }
    kind = "TreeEnsembleClassifier" if prefix == "class" else "TreeEnsembleRegressor"
    return helper.make_node(kind, [rows], outputs, name, domain=ML, **attributes | changes)


def alone(node, element=FLOAT, shape=(None, 2)):
    """A model that is just this tree node."""
    is_new, names = node.op_type == "TreeEnsemble", {entry.name for entry in node.attribute}
    outputs = [value(node.output[-1], element if is_new else FLOAT, [None, None])]
    if len(node.output) == 2:
        outputs.insert(
            0, value(node.output[0], TensorProto.STRING if "classlabels_strings" in names else INT64, [None])
        )
    return graph_of([node], [value("x", element, shape)], outputs, ml=5 if is_new else 3)


def opened(graph):
    return read(graph.SerializeToString(), None)


def run(graph, feeds):
    """onnxruntime's outputs, a ZipMap's as an array in the order of its keys."""
    outputs = run_on_cpu(graph, feeds)
    return {
        name: np.array([list(row.values()) for row in each], np.float32) if isinstance(each, list) else each
        for name, each in outputs.items()
    }


def assert_same(found, expected, tolerance=0.0):
    assert list(found) == list(expected)
    for name, wanted in expected.items():
        if (0,) in (wanted.shape, found[name].shape) and len(wanted) == len(found[name]):
            continue  # An empty list of maps has no width.
        assert (found[name].shape, found[name].dtype) == (wanted.shape, wanted.dtype), name
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(found[name], wanted, rtol=tolerance, atol=tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], wanted, err_msg=name)


def assert_converts(graph, feeds, tolerance=0.0, *, expected=None, strategies=STRATEGIES, **options):
    """The NumPy engine and each converted graph give what onnxruntime gives for the source."""
    model, expected = opened(graph), expected or run(graph, feeds)
    assert_same(interpret(model, feeds), expected, tolerance)
    for strategy in strategies:
        converted = convert(model, strategy=strategy, **options).graph
        assert not any(name.startswith("TreeEnsemble") for name in op_types(converted))
        onnx.checker.check_model(converted, full_check=True)
        assert_same(run(converted, feeds), expected, tolerance)
    assert_same(interpret(opened(converted), feeds), expected, tolerance)
    return model


def op_types(graph):
    return [node.op_type for node in all_nodes(graph.graph.node)]


class RandomTrees:
    """Weights are multiples of 1/32, so that sums are exact in any order and ties really occur."""

    FEATURES = 3

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.dtype = [np.float32, np.float64][rng.integers(2)]
        self.modes = rng.choice(6, rng.choice([1, 2, 6]), replace=False)
        self.transform = TRANSFORMS[rng.integers(5)]
        self.positive = self.transform == "PROBIT" or rng.random() < 0.3

    def weights(self, count):
        return (
            self.rng.integers(0, 7, count) / 32 if self.positive else self.rng.integers(-48, 49, count) / 32
        )

    def threshold(self):
        rng = self.rng
        return float(
            rng.choice([0, -0.0, 1, 2, 3, 33, -1, 0.1, np.inf, -np.inf])
            if rng.random() < 0.6
            else rng.normal()
        )

    def tree(self, share_splits=True):
        """Nodes, each None for a leaf or (mode, feature, threshold, true, false, flag); the root is last."""
        rng, nodes = self.rng, []

        def grow(depth):
            if not depth or rng.random() < 0.2:
                nodes.append(None)
                return len(nodes) - 1
            true, false, feature = grow(depth - 1), grow(depth - 1), int(rng.integers(self.FEATURES))
            mode, flag = int(rng.choice(self.modes)), int(rng.integers(2))
            # A chain shares its true child, and onnxruntime lets TreeEnsemble share only leaves.
            chained = mode == 4 and (share_splits or nodes[true] is None)
            for _ in range(rng.integers(1, 5) if chained else 1):
                nodes.append((mode, feature, self.threshold(), true, false, flag))
                false = len(nodes) - 1
            return false

        grow(rng.integers(1, 5))
        return nodes

    def numbers(self, name, values):
        if self.dtype is np.float64 and self.rng.random() < 0.7:
            return {f"{name}_as_tensor": constant(name, values, np.float64)}
        return {name: [float(each) for each in values]}

    def listed(self, prefix, outputs_of):
        """The lists of the two older operators. `outputs_of(tree)` is what a leaf votes for."""
        rng, rows, votes = self.rng, [], []
        for tree, tree_id in enumerate(rng.permutation(9)[: rng.integers(3, 6)].tolist()):
            nodes = self.tree()
            ids = rng.permutation(len(nodes)).tolist()
            for at, node in reversed(list(enumerate(nodes))):
                if node is None:
                    rows.append((tree_id, ids[at], "LEAF", 0, 0.0, 0, 0, 0))
                    votes += [(tree_id, ids[at], output) for output in outputs_of(tree)]
                else:
                    rows.append(
                        (tree_id, ids[at], MODES[node[0]], *node[1:3], ids[node[3]], ids[node[4]], node[5])
                    )
        names = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
        names.append("missing_value_tracks_true")
        attributes = {
            f"nodes_{name}": column for name, column in zip(names, zip(*rows, strict=True), strict=True)
        }
        attributes |= self.numbers("nodes_values", attributes.pop("nodes_values"))
        for name, column in zip(["treeids", "nodeids", "ids"], zip(*votes, strict=True), strict=True):
            attributes[f"{prefix}_{name}"] = column
        if rng.random() < 0.3:
            del attributes["nodes_missing_value_tracks_true"]
        return (
            attributes
            | self.numbers(f"{prefix}_weights", self.weights(len(votes)))
            | {"post_transform": self.transform}
        )

    def layout(self, count):
        """Every leaf votes for every output, for its tree's output, or for some."""
        rng = self.rng
        return [
            lambda tree: range(count),
            lambda tree: [tree % count],
            lambda tree: rng.choice(count, rng.integers(1, count + 1), replace=False).tolist(),
        ][rng.integers(3)]

    def base(self, *lengths):
        length = self.rng.choice([0, *lengths])
        return self.numbers("base_values", self.weights(length)) if length else {}

    def regressor(self):
        count = int(self.rng.choice([1, 1, 2, 4]))
        attributes = self.listed("target", self.layout(count)) | self.base(count)
        aggregate = AGGREGATES[self.rng.integers(4)]
        return helper.make_node(
            "TreeEnsembleRegressor",
            ["x"],
            ["y"],
            domain=ML,
            n_targets=count,
            aggregate_function=aggregate,
            **attributes,
        )

    def classifier(self, count):
        rng = self.rng
        if count == 2:
            ids = [[0], [0], [1], [0, 1], None][rng.integers(5)]
            attributes = self.listed("class", lambda tree: ids or [tree % 2]) | self.base(1, 2)
        else:
            attributes = self.listed("class", self.layout(count)) | self.base(count)
        if count > 1 and rng.random() < 0.5:
            attributes["classlabels_strings"] = ["no", "yes", "é", "a longer name"][:count]
        else:
            attributes["classlabels_int64s"] = [[0, 1, 2, 3], [3, 5, 9, 2**40]][rng.integers(2)][:count]
        return helper.make_node("TreeEnsembleClassifier", ["x"], ["label", "y"], domain=ML, **attributes)

    def ensemble(self):
        rng, count = self.rng, int(self.rng.choice([1, 2, 4]))
        splits, roots, members, leaves = [], [], [], 0
        for _ in range(rng.integers(1, 6)):
            nodes, placed = self.tree(share_splits=False), []
            for node in nodes if len(nodes) > 1 else [None, (0, 0, 0.0, 0, 0, 0)]:
                if node is None:
                    placed.append((leaves, 1))
                    leaves += 1
                    continue
                mode = 6 if len(nodes) > 1 and rng.random() < 0.25 else node[0]
                if mode == 6:
                    pool = [[0, 1, 1.5, 3, 30], [-1, 0, 1, 2, 31, 32, 100]][rng.integers(2)]
                    members += [*rng.choice(pool, rng.integers(1, 4), replace=False), np.nan]
                placed.append((len(splits), 0))
                splits.append((mode, *node[1:3], *placed[node[3]], *placed[node[4]], node[5]))
            roots.append(len(splits) - 1)
        modes, features, thresholds, *children, flags = zip(*splits, strict=True)
        names = ["nodes_truenodeids", "nodes_trueleafs", "nodes_falsenodeids", "nodes_falseleafs"]
        return helper.make_node(
            "TreeEnsemble",
            ["x"],
            ["y"],
            domain=ML,
            n_targets=count,
            aggregate_function=int(rng.integers(4)),
            post_transform=TRANSFORMS.index(self.transform),
            tree_roots=roots,
            nodes_modes=constant("modes", modes, np.uint8),
            nodes_featureids=features,
            nodes_splits=constant("splits", thresholds, self.dtype),
            nodes_missing_value_tracks_true=flags,
            membership_values=constant("members", members, self.dtype) if members else None,
            leaf_targetids=rng.integers(0, count, leaves).tolist(),
            leaf_weights=constant("weights", self.weights(leaves), self.dtype),
            **dict(zip(names, children, strict=True)),
        )

    def model(self, kind):
        node = {
            "regressor": self.regressor,
            "one class": lambda: self.classifier(1),
            "two classes": lambda: self.classifier(2),
            "many classes": lambda: self.classifier(int(self.rng.integers(3, 5))),
            "ensemble": self.ensemble,
        }[kind]()
        return alone(node, FLOAT if self.dtype is np.float32 else DOUBLE, [None, self.FEATURES])
