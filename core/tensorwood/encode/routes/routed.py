"""What every route hands to the score stage."""

from dataclasses import dataclass

from tensorwood.model.arrays import Ints


@dataclass(frozen=True, eq=False)
class Routed:
    """A slot is a route's own number for a place in a tree. Several slots may mean one leaf."""

    trees: Ints  # [trees]
    slot: str  # [trees, rows] int32, counted within each tree
    n_slots: Ints  # [trees]
    node: Ints  # [all slots] the node that each means, tree after tree
