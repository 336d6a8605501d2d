"""The record that lets a later `verify` read leaves and margins out of a saved graph.

It is stored in the doc string of the ensemble's table of leaf values, where no runtime loads it. It names
tensors and maps slots to leaves, so reading it needs no knowledge of the route that was used.
"""

import base64
import json
import zlib
from dataclasses import dataclass

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.encode.builder import Builder
from tensorwood.model.arrays import Ints

FORMAT = 2
MARK = '{"tensorwood_taps": '
MEMBER = "member"
"""Where ensembles share their routes, what one has to itself is named `<prefix>member<index>/…`."""


@dataclass(frozen=True, eq=False)
class LeafMap:
    index: int
    """Which ensemble of the source this is."""
    prefix: str
    element_type: int
    """ONNX's number for the type of the rows."""
    width: int
    tensors: dict[str, str]
    """By role: slots, leaf_values, margins, scores and, in a classifier, label_index and classes,
    which may end with one that is no class (see guard.py).
    In a chunked graph these are in the loop's body, and `block` names the rows there."""
    line: Ints  # [trees] each tree's line in slots and leaf_values
    leaf_id: Ints  # [slots]
    folded: bool
    """The rows are those of `Ensemble.forest`, not of `Ensemble.stored`. Never so in format 1."""
    stride: int
    """As in `Slots`. Always 0 in format 1."""

    def to_text(self) -> str:
        arrays = {"line": _pack(self.line), "leaf_id": _pack(self.leaf_id)}
        return json.dumps({"tensorwood_taps": FORMAT} | vars(self) | arrays)

    @classmethod
    def from_text(cls, text: str) -> "LeafMap":
        try:
            record = json.loads(text)
            if record["tensorwood_taps"] > FORMAT:
                raise ModelError("A later Tensorwood converted this file. Update Tensorwood to read it.")
            return cls(
                int(record["index"]),
                str(record["prefix"]),
                int(record["element_type"]),
                int(record["width"]),
                {str(role): str(name) for role, name in dict(record["tensors"]).items()},
                _unpack(record["line"]),
                _unpack(record["leaf_id"]),
                record["tensorwood_taps"] > 1 and bool(record["folded"]),
                int(record.get("stride", 0)),
            )
        except (ValueError, KeyError, TypeError, zlib.error) as error:
            raise ModelError(
                "The converted file's record of its leaves is damaged. Convert again."
            ) from error


def emit_leaf_ids(b: Builder, leaf_map: LeafMap, narrowed: str | None = None) -> str:
    """[rows, trees] int32; −1 in the rows that are `narrowed`."""
    slots, line = leaf_map.tensors["slots"], leaf_map.line
    if leaf_map.stride:
        by_line = b.pick(b.table("leaf_id", leaf_map.leaf_id.reshape(-1, leaf_map.stride)), slots, 1)
        by_tree = b.select(by_line, "tree_line", line)
    else:
        slots = b.select_ints(slots, "tree_line", line)
        by_tree = b.pick_flat(b.table("leaf_id", leaf_map.leaf_id), slots, len(line), -1)
    leaf_ids = b.op("Transpose", by_tree, perm=[1, 0])
    return b.cast(b.op("Where", narrowed, b.constant(-1), leaf_ids) if narrowed else leaf_ids, np.int32)


def _pack(values: Ints) -> str:
    return base64.b64encode(zlib.compress(values.astype("<i4").tobytes(), 1)).decode()


def _unpack(text: str) -> Ints:
    return np.frombuffer(
        zlib.decompressobj().decompress(base64.b64decode(text), limits.UNPACKED_BYTES.most), "<i4"
    )
