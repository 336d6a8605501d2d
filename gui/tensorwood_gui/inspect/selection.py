"""What is selected, as one value that views can draw from."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field

from tensorwood.explanation.forest import Usage
from tensorwood.explanation.matrices import Worked
from tensorwood.explanation.row import Explanation, contributions, edited_features
from tensorwood.explanation.traffic import Traffic
from tensorwood.model.arrays import Bools, Floats, Ints
from tensorwood.model.forest import NONE, Forest
from tensorwood.model.model import Ensemble


class Change(enum.Flag):
    MODEL = enum.auto()
    ENSEMBLE = enum.auto()
    TREE = enum.auto()
    NODE = enum.auto()
    ROW = enum.auto()
    OUTPUT = enum.auto()
    DATA = enum.auto()
    TRAFFIC = enum.auto()
    CONVERSION = enum.auto()
    BELOW_MODEL = ENSEMBLE | TREE | NODE | ROW | OUTPUT | DATA | TRAFFIC


@dataclass(frozen=True, eq=False)
class Divergence:
    """One row's two ways through the selected tree, as node ids from the root."""

    split: int
    """Where they part; NONE when they do not."""
    reference: Ints
    converted: Ints


@dataclass(frozen=True, eq=False)
class Selection:
    index: int
    """Into `Model.ensembles`."""
    ensemble: Ensemble
    usage: Usage
    tree: int
    output: int
    explanation: Explanation
    unedited: Explanation
    """The row as it was picked, to which edits are compared."""
    worked: Worked
    path: Ints
    """The row's node ids in the tree, from the root."""
    node: int = NONE
    data_row: int | None = None
    """Which of the rows that reach the ensemble was picked; None for one that is in no table."""
    traffic: Traffic | None = None
    divergence: Divergence | None = None
    texts: dict[int, str] = field(default_factory=dict)
    """The row's words in the raw columns of text, where they say more than its codes."""
    unedited_texts: dict[int, str] = field(default_factory=dict)
    held_base: Mapping[int, float] = field(default_factory=dict)
    """By tree, the base score that is part of its leaves' values."""
    sense: int = 1
    """−1 where a larger margin lowers the score of interest, as for the first of two classes."""

    @property
    def edited(self) -> Bools:
        """[columns]"""
        edited = edited_features(self.unedited, self.explanation)
        edited[[at for at, text in self.texts.items() if self.unedited_texts.get(at, text) != text]] = True
        return edited

    @property
    def base_here(self) -> float:
        return self.held_base.get(self.tree, 0.0)

    def effect(self, values: Floats) -> Floats:
        """Of the tree's leaves, for colouring: above 0 raises the score of interest."""
        return (values - self.base_here) * self.sense

    @property
    def shares(self) -> Floats:
        """[trees] what each adds to the row's margin, but for a base score that it holds."""
        shares = contributions(self.forest, self.explanation, self.output)
        shares[list(self.held_base)] -= list(self.held_base.values())
        return shares

    @property
    def forest(self) -> Forest:
        return self.ensemble.forest

    @property
    def root(self) -> int:
        return int(self.path[0])

    @property
    def focus(self) -> int:
        """The selected node, or the root when there is none."""
        return self.root if self.node == NONE else self.node

    @property
    def column(self) -> int:
        """The selected output's place in a leaf."""
        return self.output if self.forest.width > 1 else 0
