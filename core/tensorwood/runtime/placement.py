"""Which provider really ran each node."""

from collections import Counter
from dataclasses import dataclass

from tensorwood.model.phrases import listed
from tensorwood.runtime.backends import PlacedNode as PlacedNode
from tensorwood.runtime.devices import Device


@dataclass(frozen=True)
class Placement:
    device: Device
    nodes: tuple[PlacedNode, ...]

    @property
    def on_device(self) -> float:
        """The share of the nodes that the device's own provider ran."""
        return 1 - len(self.elsewhere) / max(1, len(self.nodes))

    @property
    def elsewhere(self) -> tuple[PlacedNode, ...]:
        """The nodes that fell back to the CPU."""
        return tuple(node for node in self.nodes if node.provider != self.device.provider)

    @property
    def summary(self) -> str:
        total, elsewhere, where = len(self.nodes), self.elsewhere, self.device.description
        if self.device.name == "cpu":
            return "Ran on the CPU; no GPU was used."
        if not total:
            return f"Ran on {where}."
        if not elsewhere:
            return f"All {total:,} nodes ran on {where}."
        kinds = Counter(node.op_type for node in elsewhere)
        names = listed([kind for kind, _ in kinds.most_common()])
        if len(elsewhere) == total:
            return f"Everything fell back to the CPU ({names}); nothing ran on {where}."
        return (
            f"{total - len(elsewhere):,} of {total:,} nodes ran on {where}; "
            f"{len(elsewhere):,} fell back to the CPU ({names})."
        )
