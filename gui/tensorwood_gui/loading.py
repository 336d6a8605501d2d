"""How a model and its table are read. Child processes import this, so it must not import Qt."""

from dataclasses import dataclass, replace

from tensorwood.data.options import DETECTED, TableOptions
from tensorwood.formats.options import ModelOptions


@dataclass(frozen=True)
class LoadOptions(ModelOptions):
    """Only `all_trees` carries over to other files: the rest is about these two, and could misread others.

    `flows/data_options.py` asks for them.
    """

    table: TableOptions = DETECTED
    aside: tuple[str, ...] = ()
    """The table's columns that are not features."""

    def for_another_model(self) -> "LoadOptions":
        return LoadOptions(self.all_trees)

    def for_another_table(self) -> "LoadOptions":
        return replace(self, table=DETECTED, aside=())
