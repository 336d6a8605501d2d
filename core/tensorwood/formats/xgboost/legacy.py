"""XGBoost's binary format, the default before 2.1 and unreadable from 3.1, transcribed to its JSON."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.formats.xgboost.document import damaged
from tensorwood.formats.xgboost.objectives import base_score_of
from tensorwood.formats.xgboost.read import read as read_document
from tensorwood.model.arrays import Array
from tensorwood.model.model import Model

_SNAPSHOT = b"CONFIG-offset:"
"""A pickle from 1.0 to 1.2 has this and eight bytes before the model, and its settings after."""
_MAGIC = b"binf"
"""Absent before 1.0."""


def _layout(size: int, **fields: str) -> np.dtype[np.void]:
    """The first fields of a C struct of that size."""
    return np.dtype(
        {"names": [*fields], "formats": [f"<{kind}" for kind in fields.values()], "itemsize": size}
    )


_LEARNER = _layout(
    136,
    base="f4",
    features="u4",
    classes="u4",
    has_attributes="i4",
    has_metrics="i4",
    major="u4",
    minor="u4",
    targets="u4",
)
_BOOSTER = _layout(160, trees="u4", parallel="u4")
_TREE = _layout(148, roots="i4", nodes="u4", deleted="u4", depth="i4", features="u4", leaf_vector="u4")
_NODE = _layout(20, parent="i4", left="i4", right="i4", split="u4", value="f4")
_STATISTICS = _layout(16, loss_changes="f4", sum_hessian="f4", base_weights="f4")
_LOW_BITS = 2**31 - 1
"""The top bit of `split` says that missing goes left, and that of `parent` that the node is a left child."""
_SETTINGS = ("reg_loss", "poisson_regression", "tweedie_regression", "lambda_rank", "lambdarank")
"""XGBoost wants its objective's section to be there. Nothing in them bears on a prediction."""


class _Cursor:
    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def skip(self, mark: bytes, more: int = 0) -> None:
        if self._content.startswith(mark, self._at):
            self._at += len(mark) + more

    def array(self, dtype: Any, count: int) -> Array:
        start, self._at = self._at, self._at + np.dtype(dtype).itemsize * count
        if self._at > len(self._content):
            damaged("it ends before all that it declares")
        return np.frombuffer(self._content, dtype, count, start)

    def record(self, layout: np.dtype[np.void]) -> dict[str, Any]:
        return dict(zip(layout.names or (), self.array(layout, 1)[0].item(), strict=True))

    def length(self) -> int:
        return int(self.array("<u8", 1)[0])

    def text(self) -> str:
        return self.array("u1", self.length()).tobytes().decode(errors="replace")


def read(content: bytes, all_trees: bool = False) -> Model:
    cursor = _Cursor(content)
    cursor.skip(_SNAPSHOT, 8)
    cursor.skip(_MAGIC)
    header = cursor.record(_LEARNER)
    objective, name = cursor.text(), cursor.text()
    version = header["major"], header["minor"], 0
    booster: dict[str, Any] = {"name": name}
    attributes = {}
    if name in ("gbtree", "dart"):
        booster |= {"model": _trees(cursor, version, header["features"])}
        if name == "dart":
            weights = cursor.array("<f4", cursor.length() if booster["model"]["trees"] else 0)
            booster = {"name": name, "gbtree": booster | {"name": "gbtree"}, "weight_drop": weights}
        limits.UBJSON_VALUES.check(count := cursor.length() if header["has_attributes"] else 0)
        attributes = {cursor.text(): cursor.text() for _ in range(count)}
    # Before 1.0 the base score was saved as a margin.
    base = base_score_of(objective, header["base"]) if version < (1,) else header["base"]
    parameters = {"base_score": base, "num_feature": header["features"], "num_class": header["classes"]}
    learner = {
        "attributes": attributes,
        "gradient_booster": booster,
        "learner_model_param": _texts(**parameters, num_target=max(1, header["targets"])),
        "objective": _objective(objective, header["classes"], attributes),
    }
    document = json.dumps(
        {"learner": learner, "version": version}, default=np.ndarray.tolist, ensure_ascii=False
    )
    model = read_document(document.encode(), all_trees)
    return replace(
        model,
        library_version="before 1.0" if version < (1,) else f"{version[0]}.{version[1]}",
        transcribed=True,
    )


def _texts(**parameters: object) -> dict[str, str]:
    return {name: str(value) for name, value in parameters.items()}


def _objective(name: str, classes: int, attributes: dict[str, str]) -> dict[str, Any]:
    """From 1.0 on its settings are among the attributes."""
    settings: dict[str, Any] = {f"{section}_param": {} for section in _SETTINGS}
    try:
        settings |= json.loads(attributes.pop("objective", "{}"))
    except (ValueError, TypeError, RecursionError):
        damaged("its objective's settings are not whole")
    return settings | {"name": name, "softmax_multiclass_param": _texts(num_class=classes)}


def _trees(cursor: _Cursor, version: tuple[int, ...], n_features: int) -> dict[str, Any]:
    header = cursor.record(_BOOSTER)
    limits.TREES.check(header["trees"])
    trees, total = [], 0
    for index in range(header["trees"]):
        sizes = cursor.record(_TREE)
        limits.NODES.check(total := total + sizes["nodes"])
        if version < (1,) and (sizes["roots"] != 1 or sizes["leaf_vector"]):
            damaged(f"tree {index} has several roots, or vectors in its leaves, which no later XGBoost reads")
        nodes, statistics = cursor.array(_NODE, sizes["nodes"]), cursor.array(_STATISTICS, sizes["nodes"])
        trees.append(
            {
                "id": index,
                "tree_param": _texts(
                    num_nodes=sizes["nodes"],
                    num_deleted=sizes["deleted"],
                    num_feature=n_features,
                    size_leaf_vector=1,
                ),
                "left_children": nodes["left"],
                "right_children": nodes["right"],
                "parents": nodes["parent"] & _LOW_BITS,
                "split_indices": nodes["split"] & _LOW_BITS,
                "default_left": nodes["split"] >> 31,
                "split_conditions": nodes["value"],
                **{name: statistics[name] for name in _STATISTICS.names or ()},
            }
        )
    # The field meant something else before 1.6.
    parallel = _texts(num_parallel_tree=header["parallel"]) if version >= (1, 6) else {}
    return {
        "gbtree_model_param": _texts(num_trees=len(trees)) | parallel,
        "trees": trees,
        "tree_info": cursor.array("<i4", len(trees)),
    }
