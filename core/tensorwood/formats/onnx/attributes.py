"""A tree node's attributes as arrays, with their types and lengths checked."""

import math
from collections.abc import Mapping

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, numpy_helper

from tensorwood.base import limits
from tensorwood.host.normalise import damaged
from tensorwood.model.arrays import Array, Floats, Ints

_KEPT = ("n_targets", "classlabels_strings", "classlabels_int64s")
"""These give the shapes and types of the node's outputs."""
_NUMERIC = (
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.FLOAT16,
    TensorProto.UINT8,
    TensorProto.INT32,
    TensorProto.INT64,
)


class Attributes:
    def __init__(self, node: NodeProto) -> None:
        """Takes the tables out of the node."""
        self.op_type = node.op_type
        self._entries = {entry.name: entry for entry in node.attribute}
        if len(self._entries) < len(node.attribute):
            damaged(f"a {node.op_type} node has two attributes of one name")
        self.integer("n_targets", 0)
        limits.OUTPUTS.check(len(self.texts("classlabels_strings")) + len(self.ints("classlabels_int64s")))
        for at in reversed(range(len(node.attribute))):
            if node.attribute[at].name not in _KEPT:
                del node.attribute[at]

    def _entry(self, name: str, kind: "AttributeProto.AttributeType") -> AttributeProto | None:
        entry = self._entries.get(name)
        if entry is not None and entry.type != kind:
            damaged(f"`{name}` is not of the type {AttributeProto.AttributeType.Name(kind)}")
        return entry

    def _sized(self, name: str, values: Array, count: int | None) -> Array:
        if count is not None and len(values) != count:
            damaged(f"`{name}` has {len(values):,} entries where {count:,} are needed")
        return values

    def integer(self, name: str, default: int) -> int:
        entry = self._entry(name, AttributeProto.INT)
        return default if entry is None else entry.i

    def choice(self, name: str, known: tuple[str, ...]) -> str:
        """One of the known words; the first is the default."""
        entry = self._entry(name, AttributeProto.STRING)
        word = known[0] if entry is None else entry.s.decode(errors="replace")
        if word not in known:
            damaged(f"`{name}` is “{word[:40]}”, which ONNX does not define")
        return word

    def numbered(self, name: str, known: tuple[str, ...], default: int) -> str:
        """The known word at the position that the attribute gives."""
        if not 0 <= (code := self.integer(name, default)) < len(known):
            damaged(f"`{name}` is {code}, which ONNX does not define")
        return known[code]

    def ints(self, name: str, count: int | None = None) -> Ints:
        entry = self._entry(name, AttributeProto.INTS)
        return self._sized(name, np.asarray(() if entry is None else entry.ints, np.int64), count)

    def texts(self, name: str) -> tuple[str, ...]:
        entry = self._entry(name, AttributeProto.STRINGS)
        try:
            return () if entry is None else tuple(text.decode() for text in entry.strings)
        except UnicodeDecodeError:
            damaged(f"`{name}` holds text that is not UTF-8")

    def codes(self, name: str, table: Mapping[bytes, int], count: int) -> Ints:
        entry = self._entry(name, AttributeProto.STRINGS)
        try:
            codes = np.fromiter(map(table.__getitem__, () if entry is None else entry.strings), np.int8)
        except KeyError as error:
            damaged(
                f"`{name}` holds “{error.args[0][:40].decode(errors='replace')}”, which ONNX does not define"
            )
        return self._sized(name, codes, count)

    def tensor(self, name: str, count: int | None = None) -> Array:
        entry = self._entry(name, AttributeProto.TENSOR)
        if entry is None:
            return self._sized(name, np.zeros(0, np.float32), count)
        if entry.t.data_type not in _NUMERIC or min(entry.t.dims, default=0) < 0:
            damaged(f"`{name}` is not a list of numbers")
        limits.LEAF_VALUES.check(math.prod(entry.t.dims))
        try:
            return self._sized(name, numpy_helper.to_array(entry.t).ravel(), count)
        except ValueError:
            damaged(f"`{name}` does not hold the {math.prod(entry.t.dims):,} values that it declares")

    def numbers(self, name: str, count: int | None = None) -> Floats:
        """A list of floats, in either of its two spellings."""
        entry = self._entry(name, AttributeProto.FLOATS)
        plain, precise = (
            np.asarray(() if entry is None else entry.floats, np.float32),
            self.tensor(f"{name}_as_tensor"),
        )
        if len(plain) and len(precise):
            damaged(f"both `{name}` and `{name}_as_tensor` are given")
        with np.errstate(invalid="ignore"):
            return self._sized(name, (precise if len(precise) else plain).astype(np.float64), count)

    def tensor_types(self) -> set[int]:
        """The element types of the tensors that hold thresholds and weights."""
        entries = (
            entry for entry in self._entries.values() if entry.name not in ("nodes_modes", "nodes_hitrates")
        )
        return {entry.t.data_type for entry in entries if entry.HasField("t") and 0 not in entry.t.dims}
