"""A folded forest sends every raw value where the stored one sends what the steps make of it."""

from functools import partial

import numpy as np
import pytest

from tensorwood.model.columns import TEXT, Column
from tensorwood.model.evaluate import reach
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.fold import fold
from tensorwood.model.forest import Rule
from tensorwood.model.lineage import Lineage
from tensorwood.model.steps import Step
from tests.support.forests import edge_rows, random_forest


def random_steps(rng, column, dtype):
    step, real = Step(column), np.dtype(dtype if dtype.startswith("float") else "float32").type
    step = step if dtype.startswith("float") else step.cast(real)
    for _ in range(rng.integers(4)):
        a, b = real(rng.normal()), real(rng.integers(-2, 3))
        edges = np.sort(rng.normal(size=3)).astype(real)
        step = [
            step.then(np.multiply, a),
            step.then(np.add, a),
            step.replacing(real(np.nan), a),
            step.replacing(b, real(np.nan)),
            step.then(np.abs, breaks=[0]),
            step.then(np.sqrt, breaks=[0]),
            step.then(np.maximum, a),
            step.cast(np.int64).cast(real),
            step.equals(b).cast(real),
            step.then(np.isnan, jumps_only=True).cast(real),
            step.then(partial(np.digitize, bins=edges), breaks=edges, jumps_only=True).equals(b).cast(real),
        ][rng.integers(11)]
    return step


@pytest.mark.parametrize("seed", range(60))
def test_every_value_reaches_the_same_leaves(seed):
    rng = np.random.default_rng(seed)
    stored = random_forest(seed, features=6, rules=tuple(Rule), precision=[np.float32, np.float64][seed % 2])
    kinds = rng.choice([["float32"] * 3, ["float32", "int64", "bool"], ["float64", "float32", "int32"]])
    columns = [Column(Feature(), str(dtype)) for dtype in kinds]
    sources = [random_steps(rng, at % 3, columns[at % 3].dtype) for at in range(6)]
    lineage = Lineage.of(stored, columns, sources)
    folded = fold(stored, sources, columns)
    rows = np.vstack(
        [
            edge_rows(folded, 3000, seed, folded.precision),
            rng.normal(size=(500, 3)),
            rng.integers(-3, 4, (200, 3)),
        ]
    )
    for at, column in enumerate(columns):
        if column.whole_range:
            rows[:, at] = np.clip(np.nan_to_num(np.rint(rows[:, at])), *column.whole_range)
    np.testing.assert_array_equal(reach(folded, rows), reach(stored, lineage.stored_rows(rows)))


@pytest.mark.parametrize("unseen", [Unseen.OTHER, Unseen.REFUSED])
def test_every_category_reaches_the_same_leaves(unseen):
    names = ("a", "b", "c", "d")
    columns = [Column(Feature("kind", names, unseen), TEXT)]
    sources = [Step(0).equals(np.array(name, object)).cast(np.float32) for name in (*names, "")]
    stored = random_forest(1, features=5, trees=20)
    rows = np.array([0, 1, 2, 3, np.nan, *([4] if unseen is Unseen.OTHER else [])])[:, None]
    expected = reach(stored, np.eye(6)[: len(rows), :5])
    np.testing.assert_array_equal(reach(fold(stored, sources, columns), rows), expected)
