"""ONNX graphs to and from files, with the external data that protobuf's 2 GB limit calls for."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.message import DecodeError, EncodeError
from onnx import GraphProto, ModelProto, TensorProto

from tensorwood.base import limits
from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.base.files import replacing
from tensorwood.host.walk import all_graphs, all_nodes
from tensorwood.model.model import Model

ONE_FILE_BYTES = 2**31 - 2**20
"""A graph larger than this keeps its tables in a second file."""
_SMALLEST_EXTERNAL = 1 << 12
"""Smaller tensors stay in the graph, where shape inference can read them."""
_ALIGNMENT = 1 << 16
"""Runtimes map external data into memory, and Windows does so in units of this size."""


def parse(content: bytes) -> ModelProto:
    try:
        model: ModelProto = ModelProto.FromString(content)
    except DecodeError as error:
        raise ModelError(
            f"The ONNX file is cut off or damaged, or nests graphs more than {limits.NESTING.most} deep. "
            "Copy it again, or export it again."
        ) from error
    if not model.HasField("graph"):
        raise ModelError(
            "The file holds no ONNX graph; it may be cut off. Copy it again, or export it again."
        )
    return model


def open_graph(path: Path) -> ModelProto:
    """The graph in a file, with its external data loaded."""
    try:
        limits.FILE_BYTES.check(path.stat().st_size)
        model = parse(path.read_bytes())
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror or error}.") from error
    for piece in external_data(model, path.parent):
        piece.load()
    return model


def host_graph(model: Model) -> ModelProto:
    """A fresh copy of `model.host`, with any data that was too large to keep there."""
    assert model.host is not None
    host = parse(model.host)
    for piece in external_data(host, model.path and model.path.parent):
        piece.load()
    return host


@dataclass(frozen=True, eq=False)
class ExternalData:
    """A tensor's bytes, known to lie within a file in the model's folder."""

    tensor: TensorProto
    path: Path
    offset: int
    length: int

    def load(self) -> None:
        try:
            with self.path.open("rb") as stream:
                stream.seek(self.offset)
                self.tensor.raw_data = stream.read(self.length)
        except OSError as error:
            raise ModelError(f"Cannot read the model's data file {self.path}: {error.strerror}.") from error
        self.tensor.ClearField("external_data")
        self.tensor.ClearField("data_location")


def external_data(model: ModelProto, folder: Path | None) -> list[ExternalData]:
    """Where each externally stored tensor is. Nothing is read, and nothing outside `folder` is accepted."""
    pieces = [_locate(each, folder) for each in _tensors(model) if each.data_location == TensorProto.EXTERNAL]
    stored = sum(path.stat().st_size for path in {piece.path for piece in pieces})
    if (asked := sum(piece.length for piece in pieces)) > stored:
        # Tensors may share bytes, so a small file could otherwise ask for any amount of memory.
        limits.UNPACKED_BYTES.check(asked)
    return pieces


def _locate(tensor: TensorProto, folder: Path | None) -> ExternalData:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    name = str(entries.get("location", ""))
    missing = ModelError(f"The model keeps data in “{name}”, which is not beside it. Put both in one folder.")
    if folder is None:
        raise ModelError(
            f"The model keeps data in “{name}”, which is read only from a folder. If both are in an archive, "
            "unpack it, and open the model there."
        )
    try:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ModelError(
                f"The model asks for data from “{name}”, outside its own folder, which is never read. "
                "Save the model with its data beside it, not linked."
            )
        if not path.is_file():
            raise missing
        size, offset = path.stat().st_size, int(entries.get("offset", 0))
        length = int(entries.get("length", size - offset))
    except (OSError, ValueError, RuntimeError) as error:
        raise ModelError(f"The model's reference to “{name}” is damaged. Export the model again.") from error
    if offset < 0 or length < 0 or offset + length > size:
        raise ModelError(f"The model's data file “{name}” is shorter than the model says. Copy it again.")
    limits.UNPACKED_BYTES.check(length)
    return ExternalData(tensor, path, offset, length)


def _tensors(model: ModelProto) -> Iterator[TensorProto]:
    defaults = [entry for function in model.functions for entry in function.attribute_proto]
    nodes = [*model.graph.node, *(node for function in model.functions for node in function.node)]
    entries = [*defaults, *(entry for node in all_nodes(nodes) for entry in node.attribute)]
    graphs = [model.graph, *(entry.g for entry in entries if entry.HasField("g"))]
    sparse = [tensor for graph in graphs for tensor in graph.sparse_initializer]
    sparse += [entry.sparse_tensor for entry in entries if entry.HasField("sparse_tensor")]
    for graph in graphs:
        yield from graph.initializer
    for entry in entries:
        yield from [entry.t] if entry.HasField("t") else entry.tensors
    for tensor in sparse:
        yield from (tensor.values, tensor.indices)


def save(graph: ModelProto, path: Path) -> None:
    """Write the graph, leaving any earlier file whole if this fails. `graph` is not changed."""
    content = None
    if _table_bytes(graph.graph) <= ONE_FILE_BYTES:
        with suppress(EncodeError):
            content = graph.SerializeToString(deterministic=True)
    data_name = None
    if content is None or len(content) > ONE_FILE_BYTES:
        content, data_name = _save_tables(graph, path)
    with replacing(path) as stream:
        stream.write(content)
    # Only now is the earlier model gone, and its data file with no reader.
    earlier = re.compile(rf"{re.escape(path.name)}\.[0-9a-f]{{16}}\.data")
    with suppress(OSError):
        for other in path.parent.iterdir():
            if other.name != data_name and earlier.fullmatch(other.name):
                other.unlink()


def saved_size(graph: ModelProto) -> int:
    """Bytes once saved. Near protobuf's limit, where it cannot measure a graph, only the tables count."""
    tables = _table_bytes(graph.graph)
    return tables if tables > ONE_FILE_BYTES - 2**27 else graph.ByteSize()


def _tables(graph: GraphProto) -> Iterator[TensorProto]:
    return (tensor for inner in all_graphs(graph) for tensor in inner.initializer)


def _table_bytes(graph: GraphProto) -> int:
    return sum(len(tensor.raw_data) for tensor in _tables(graph))


def _save_tables(graph: ModelProto, path: Path) -> tuple[bytes, str]:
    """Write the large tables to a second file. Returns the graph that refers to it, and its name."""
    digest = hashlib.sha256()
    for tensor in _tables(graph.graph):
        digest.update(tensor.raw_data)
    # Named by content, so that an earlier model's data is never overwritten while that model still stands.
    name = f"{path.name}.{digest.hexdigest()[:16]}.data"
    light = ModelProto()
    light.CopyFrom(graph)
    with replacing(path.parent / name) as stream:
        for tensor in _tables(light.graph):
            if len(raw := tensor.raw_data) >= _SMALLEST_EXTERNAL:
                stream.write(bytes(-stream.tell() % _ALIGNMENT))
                for key, value in [("location", name), ("offset", stream.tell()), ("length", len(raw))]:
                    tensor.external_data.add(key=key, value=str(value))
                stream.write(raw)
                tensor.ClearField("raw_data")
                tensor.data_location = TensorProto.EXTERNAL
        try:
            return light.SerializeToString(deterministic=True), name
        except EncodeError as error:
            raise TensorwoodError("The graph is too large for ONNX. Choose another strategy.") from error
