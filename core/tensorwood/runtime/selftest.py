"""Trying a provider on what converted graphs rely on, and measuring where it departs from the standard."""

from dataclasses import dataclass

import numpy as np
import onnx.parser

from tensorwood.encode.costs import Target
from tensorwood.encode.encoder import encode
from tensorwood.encode.plan import Planner
from tensorwood.encode.strategy import Strategy
from tensorwood.graph.splice import splice
from tensorwood.model.arrays import Array, offsets
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.evaluate import evaluate, reach
from tensorwood.model.forest import NONE, Forest, Rule, Sets
from tensorwood.model.head import Head, Labels, Link
from tensorwood.model.model import FEATURES, LABEL, LEAF_IDS, PROBABILITIES, Format, Model, single_forest
from tensorwood.runtime import backends

_CUTS = (-np.inf, -1.0, 0.0, 0.1, 2.0, np.inf)
_ROWS, _TREES, _DEPTH, _FEATURES, _CLASSES = 250, 6, 5, 4, 3
_COMPARISONS = ("Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal")


@dataclass(frozen=True)
class MeasuredArithmetic:
    """The fields of `Device` that are measured."""

    flushes_subnormals: bool
    departures: tuple[str, ...]


def run(provider: str) -> MeasuredArithmetic:
    """Raise unless the encodings are right on the provider. It may crash: call it in a child process.

    The graphs come from the encoder itself, so they hold the very comparisons that converted files do.
    """
    forest, rows = _forest(), _rows()
    leaves, expected = forest.leaf_id[reach(forest, rows)], evaluate(forest, rows)
    # Only some providers have bit operators. One that lacks them refuses such a file, and runs the rest.
    for strategy in [each for each in Strategy if each is not Strategy.SLICED]:
        backend = backends.load(_encoded(forest, strategy), provider)
        found, labels, scores = backend.run([LEAF_IDS, LABEL, PROBABILITIES], {FEATURES: rows})
        if wrong := (found != leaves).any(axis=1).sum():
            raise RuntimeError(f"{wrong} of {_ROWS} test rows reached a wrong leaf under {strategy.value}")
        # Loose, since only a broken operator is looked for: `verify` holds a real model to its bound.
        if not np.allclose(scores, expected.scores, atol=1e-4) or (labels != expected.labels).any():
            raise RuntimeError(f"the scores were wrong under {strategy.value}")
    return _measure(provider)


def _forest() -> Forest:
    """Full trees that use every rule, both ways for missing values, and the usual links."""
    random, size = np.random.default_rng(0), 2 ** (_DEPTH + 1) - 1
    count = _TREES * size
    at = np.arange(count) % size
    left = np.where(at < size // 2, np.arange(count) + at + 1, NONE)
    nodes = Nodes(
        left=left,
        right=left + 1,
        feature=random.integers(0, _FEATURES, count),
        threshold=random.choice(_CUTS, count).astype(np.float32),
        value=random.normal(size=count).astype(np.float32),
        rule=random.choice(np.array(list(Rule)), count),
        missing_left=random.random(count) < 0.5,
        zero_missing=random.random(count) < 0.1,
        set_id=random.integers(0, 2, count),
        sets=Sets(offsets(np.array([2, 4])), np.array([0.0, 2, 1, 2, 5, 40])),
    )
    return assemble(
        nodes,
        np.arange(_TREES) * size,
        n_features=_FEATURES,
        base=np.zeros(_CLASSES),
        precision=np.float32,
        tree_output=np.arange(_TREES) % _CLASSES,
        head=Head((Link.SOFTPLUS, Link.SIGMOID, Link.EXP, Link.SOFTMAX), Labels(tuple(range(_CLASSES)))),
    )


def _rows() -> Array:
    """On and beside each cut and category, missing and infinite; not subnormal, which a device may flush."""
    on = np.array([*_CUTS, 1, 5, 40], np.float32)
    beside = np.nextafter(on[on != 0], np.array([[-np.inf], [np.inf]], np.float32))
    values = np.concatenate([on, *beside, np.full(3, np.nan, np.float32)])
    return np.random.default_rng(0).choice(values, (_ROWS, _FEATURES))


def _encoded(forest: Forest, strategy: Strategy) -> bytes:
    plan = Planner(forest, np.float32).plan(strategy, Target.GPU)
    model = Model(Format.XGBOOST, *single_forest(forest, ()))
    content: bytes = splice(
        model, lambda site: encode(plan, site, {0: forest}, leaf_ids=True)[0]
    ).SerializeToString()
    return content


def _measure(provider: str) -> MeasuredArithmetic:
    tests = " ".join(f"{name.lower()} = {name}(x, y)" for name in _COMPARISONS)
    results = [name.lower() for name in _COMPARISONS]
    graph = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        arithmetic (float[n] x, float[n] y, double[n] wide)
        => ({", ".join(f"bool[n] {name}" for name in results)}, float[n] negated, double[n] doubled)
        <float minus = {{-1}}> {{ {tests} negated = Mul(x, minus) doubled = Add(wide, wide) }}"""
    )
    # Long enough to meet a CPU's vector code as well as the loop after it.
    x, wide = np.resize(np.array([np.nan, 1e-40], np.float32), 70), np.full(70, 1 + 2.0**-40)
    backend = backends.load(graph.SerializeToString(), provider)
    *held, negated, doubled = backend.run(
        [*results, "negated", "doubled"], {"x": x, "y": np.zeros_like(x), "wide": wide}
    )
    found = {
        "comparisons with NaN can be true": any(each[::2].any() for each in held),
        "float64 is computed in float32": (doubled != 2 * wide).any(),
    }
    flushes = not (held[0][1::2].all() and (negated[1::2] < 0).all())
    return MeasuredArithmetic(flushes, tuple(words for words, holds in found.items() if holds))
