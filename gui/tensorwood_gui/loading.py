"""How a model and its table are read. Child processes import this, so it must not import Qt."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LoadOptions:
    all_trees: bool = False
