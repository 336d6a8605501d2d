"""Making a small model by hand, one split and one leaf at a time."""

import math
import operator
from collections.abc import Sequence

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.model.arrays import Array
from tensorwood.model.assemble import Nodes, assemble
from tensorwood.model.features import Feature
from tensorwood.model.forest import NONE, Rule
from tensorwood.model.model import Format, Model, single_forest


class ModelBuilder:
    """Builds a regressor with a vector in each leaf, which predicts `base` plus the reached leaves.

    Numbers are float32 and a row goes left when `x[feature] < threshold`, as in XGBoost. A node is
    the number that `add_tree` or `expand` returned for it.

        builder = ModelBuilder(n_features=2, n_outputs=2)
        left, right = builder.expand(builder.add_tree(), feature=0, threshold=0.5, default_left=True)
        builder.set_leaf(left, [1, 2])
        builder.set_leaf(right, [3, 4])
        model = builder.build()
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int = 1,
        *,
        base: float | Sequence[float] = 0.0,
        feature_names: Sequence[str] = (),
    ) -> None:
        if n_features < 1 or n_outputs < 1:
            raise ModelError("A model needs at least one feature and one output.")
        limits.FEATURES.check(n_features)
        limits.OUTPUTS.check(n_outputs)
        if len(feature_names) and not len(set(feature_names)) == len(feature_names) == n_features:
            raise ModelError(f"Give {n_features} different feature names, or none.")
        self._n_features, self._n_outputs = n_features, n_outputs
        self._features = tuple(Feature(str(name)) for name in feature_names)
        self._base = self._vector(np.full(n_outputs, base) if np.ndim(base) == 0 else base, "The base")
        self._roots: list[int] = []
        self._values: list[Array] = []
        self._splits: dict[int, tuple[int, int, float, bool]] = {}

    def add_tree(self) -> int:
        """Start a tree as one leaf of zeros, and return that node."""
        self._roots.append(len(self._values))
        self._values.append(np.zeros(self._n_outputs, np.float32))
        return self._roots[-1]

    def expand(self, node: int, feature: int, threshold: float, *, default_left: bool) -> tuple[int, int]:
        """Turn a leaf into a split, and return its left and right leaves, which start with its values.

        A missing value goes left if `default_left`.
        """
        self._check_leaf(node)
        if not 0 <= operator.index(feature) < self._n_features:
            raise ModelError(f"There is no feature {feature}. They count from 0 to {self._n_features - 1}.")
        if math.isnan(threshold):
            raise ModelError("A threshold cannot be NaN. Use default_left to route missing values.")
        left = len(self._values)
        self._values += [self._values[node]] * 2
        self._splits[node] = (left, feature, threshold, default_left)
        return left, left + 1

    def set_leaf(self, node: int, values: float | Sequence[float]) -> None:
        """Give a leaf one value for each output."""
        self._check_leaf(node)
        self._values[node] = self._vector(values, "A leaf")

    def build(self) -> Model:
        """The model so far. The builder can be used further, which leaves this model as it is."""
        if not self._roots:
            raise ModelError("The model has no trees. Call add_tree first.")
        unsplit = (NONE, NONE, 0.0, False)
        left, feature, threshold, default_left = map(
            np.array,
            zip(*(self._splits.get(node, unsplit) for node in range(len(self._values))), strict=True),
        )
        with np.errstate(over="ignore"):
            threshold = threshold.astype(np.float32)
        nodes = Nodes(
            left,
            left + 1,
            feature,
            threshold,
            np.array(self._values),
            Rule.LT,
            default_left,
            source_id=np.arange(len(left)),
        )
        forest = assemble(
            nodes, np.array(self._roots), n_features=self._n_features, base=self._base, precision=np.float32
        )
        return Model(Format.XGBOOST, *single_forest(forest, self._features))

    def _check_leaf(self, node: int) -> None:
        if not 0 <= operator.index(node) < len(self._values):
            raise ModelError(f"There is no node {node}. Use a number that add_tree or expand returned.")
        if node in self._splits:
            raise ModelError(f"Node {node} is already a split. Use one of its leaves.")

    def _vector(self, values: float | Sequence[float] | Array, what: str) -> Array:
        with np.errstate(over="ignore"):
            vector = np.array(values, np.float32, ndmin=1)
        if vector.shape != (self._n_outputs,) or not np.isfinite(vector).all():
            raise ModelError(
                f"{what} needs one finite float32 value for each of the {self._n_outputs} outputs."
            )
        return vector
