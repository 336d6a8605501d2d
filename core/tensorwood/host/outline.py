"""A graph's nodes as a flat list, for showing what surrounds the trees."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onnx import ModelProto, NodeProto

from tensorwood.host import walk


@dataclass(frozen=True)
class OutlineNode:
    name: str
    op_type: str
    domain: str
    depth: int
    """How many If, Loop or Scan bodies are around it."""
    location: str
    is_tree: bool


def outline(graph: ModelProto) -> list[OutlineNode]:
    """Every node, with a body's nodes after their owner. In a host, the k-th tree is ensemble k."""
    return list(_listed(graph.graph.node, ()))


def _listed(nodes: Iterable[NodeProto], places: tuple[str, ...]) -> Iterator[OutlineNode]:
    for node in nodes:
        yield OutlineNode(
            node.name, node.op_type, node.domain, len(places), walk.location(places), walk.is_tree(node)
        )
        for place, body in walk.bodies(node):
            yield from _listed(body.node, (*places, place))
