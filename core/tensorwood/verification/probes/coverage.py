"""How much of a model its generated rows have exercised."""

from dataclasses import dataclass

from tensorwood.model.phrases import counted

LISTED_LEAVES = 200


@dataclass(frozen=True)
class UnreachableLeaf:
    ensemble: int
    tree: int
    node: int
    leaf_id: int


@dataclass(frozen=True)
class Coverage:
    """What the rows made from the model really reached, over all ensembles."""

    leaves: int
    reachable_leaves: int
    reached_leaves: int
    splits: int
    reachable_splits: int
    probed_splits: int
    """Splits that saw every one of their edge values."""
    edge_values: int
    """Pairs of a split and a value that can arrive there: thresholds, neighbours, NaN, categories."""
    probed_edge_values: int
    rows: int
    budget: int | None
    """The most rows allowed; None when the check was exhaustive."""
    unreachable: tuple[UnreachableLeaf, ...]
    """The first few of the leaves that no row can reach."""
    leaves_alone: int = 0
    """Of `reached_leaves`, those reached at the trees' own input, and not from the model's columns."""

    @property
    def complete(self) -> bool:
        return self.reached_leaves == self.reachable_leaves and self.probed_edge_values == self.edge_values

    @property
    def summary(self) -> str:
        text = (
            f"{self.reached_leaves:,} of {self.reachable_leaves:,} reachable leaves "
            f"({share(self.reached_leaves, self.reachable_leaves)}), and every edge value at "
            f"{self.probed_splits:,} of {self.reachable_splits:,} splits "
            f"({share(self.probed_splits, self.reachable_splits)})."
        )
        if self.leaves_alone:
            text += f" {self.leaves_alone:,} were reached at the trees' own input, past the preprocessing."
        if unreachable := self.leaves - self.reachable_leaves:
            text += f" No row can reach the other {counted(unreachable, 'leaf', 'leaves')}."
        if not self.complete and self.budget and self.rows:
            text += (
                f" The budget was {self.budget:,} rows, which tried "
                f"{share(self.probed_edge_values, self.edge_values)} of the edge values."
            )
        return text


def total_coverage(parts: list[Coverage]) -> Coverage:
    counts = {
        name: sum(getattr(part, name) for part in parts)
        for name in Coverage.__dataclass_fields__.keys() - {"budget", "unreachable"}
    }
    budget = sum(part.budget or 0 for part in parts) or None
    unreachable = [leaf for part in parts for leaf in part.unreachable]
    return Coverage(**counts, budget=budget, unreachable=tuple(unreachable[:LISTED_LEAVES]))


def share(part: int, whole: int) -> str:
    """Rounded down, so that only all of it reads as 100%."""
    return "100%" if part == whole else f"{part * 1000 // whole / 10:g}%"
