"""What stays in a host graph where a tree node's tables were."""

from dataclasses import asdict, dataclass, fields

from onnx import NodeProto, helper

from tensorwood.host.walk import attribute


@dataclass(frozen=True)
class Stub:
    ensemble: int
    """Into `Model.ensembles`."""
    rows_type: int
    """The ONNX element type that reaches the node, or 0 when the graph does not say."""
    rows_rank: int
    """0 when the graph does not say."""
    scores_type: int

    def write(self, node: NodeProto) -> None:
        kept = [entry for entry in node.attribute if entry.name not in asdict(self)]
        del node.attribute[:]
        node.attribute.extend([*kept, *(helper.make_attribute(*entry) for entry in asdict(self).items())])

    @classmethod
    def read(cls, node: NodeProto) -> "Stub":
        return cls(*(attribute(node, field.name) for field in fields(cls)))
