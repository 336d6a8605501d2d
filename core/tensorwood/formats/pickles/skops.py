"""A skops file: a zip of one JSON document, which describes the objects, and a file for each array."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.formats import refusals
from tensorwood.formats.json_text import loads, parse_json
from tensorwood.formats.pickles import values
from tensorwood.formats.pickles.records import Record, objects
from tensorwood.model.arrays import Array

_KEY_TYPES: dict[str, Any] = {
    "int": int,
    "int32": int,
    "int64": int,
    "float": float,
    "float64": float,
    "bool": json.loads,
}


def read_skops(content: bytes) -> Any:
    """Raises one of `MALFORMED`, or one of zipfile's errors, where the file is unsound."""
    files = _unzipped(content)
    return _Reader(files).value(parse_json(files["schema.json"], refusals.SKLEARN_EXPORT))


def _unzipped(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.UNPACKED_BYTES.check(sum(entry.file_size for entry in archive.infolist()))
        return {entry.filename: archive.open(entry).read(entry.file_size) for entry in archive.infolist()}


def _npy(content: bytes) -> Array:
    stream = io.BytesIO(content)
    first = np.lib.format.read_magic(stream) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = read_header(stream)
    return values.array(memoryview(content)[stream.tell() :], dtype, shape, fortran)


class _Reader:
    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files
        self.known: dict[int | str, Any] = {}
        """Objects by their id, and the members of the zip by their name."""

    def value(self, node: Any) -> Any:
        if node["__loader__"] == "CachedNode":
            return self.known.get(node["__id__"], Record("", "structure that contains itself"))
        found = self._value(node)
        self.known[node.get("__id__")] = found
        return found

    def _value(self, node: Any) -> Any:
        named, content = values.reference(node["__module__"], node["__class__"]), node.get("content")
        match node["__loader__"]:
            case "JsonNode":
                return loads(content.encode())
            case "DictNode":
                kinds = [_KEY_TYPES.get(kind["__class__"], str) for kind in node["key_types"]["content"]]
                pairs = zip(kinds, content.items(), strict=False)
                return {values.key(kind(name)): self.value(member) for kind, (name, member) in pairs}
            case "DefaultDictNode" | "_DictWithDeprecatedKeysNode":
                return self.value(content["main"])
            case "ListNode":
                return list(map(self.value, content))
            case "TupleNode":
                return tuple(map(self.value, content))
            case "SetNode":
                return {values.key(self.value(member)) for member in content}
            case "FunctionNode" if content:
                return values.reference(content["module_path"], content["function"])
            case "FunctionNode" | "TypeNode":
                return named
            case "SliceNode":
                ends = (content["start"], content["stop"], content["step"])
                return values.called(Record("builtins", "slice", ends))
            case "BytesNode" | "BytearrayNode":
                return self.files[node["file"]]
            case "NdArrayNode" if node["type"] == "json":
                members, shape = list(map(self.value, content)), self.value(node["shape"])
                for _ in shape[1:]:
                    members = [inner for member in members for inner in member]
                return objects(members).reshape(shape)
            case "NdArrayNode":
                if node["file"] not in self.known:
                    self.known[node["file"]] = _npy(self.files[node["file"]])
                found = self.known[node["file"]]
                return found if found.ndim or named.name == "ndarray" else found[()]
            case "MaskedArrayNode":
                return self.value(content["data"])
            case "DTypeNode":
                return self.value(content).dtype
            case "SparseMatrixNode":
                return values.instance(named, state=self._sparse(node["file"]))
            case "PartialNode":
                parts = tuple(self.value(content[part]) for part in ("func", "args", "kwds", "namespace"))
                return Record("functools", "partial", parts[:1], parts)
            case "ConstructorFromReduceNode":
                return values.called(values.instance(named, self.value(content)))
            case "ObjectNode" | "TreeNode" | "LossNode" | "ReduceNode":
                args = self.value(node["__reduce__"]["args"]) if "__reduce__" in node else ()
                return values.built(values.instance(named, args, content and self.value(content)))
        return values.instance(named)

    def _sparse(self, name: str) -> Any:
        if name not in self.known:
            parts = {key.removesuffix(".npy"): _npy(npy) for key, npy in _unzipped(self.files[name]).items()}
            self.known[name] = {**parts, "_shape": parts["shape"]}
            held = (part for each in self.known.values() if isinstance(each, dict) for part in each.values())
            limits.UNPACKED_BYTES.check(sum(part.nbytes for part in held if isinstance(part, np.ndarray)))
        return self.known[name]
