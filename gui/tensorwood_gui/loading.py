"""How a model and its table are read. Child processes import this, so it must not import Qt."""

from dataclasses import dataclass, replace
from pathlib import Path

from tensorwood.data.options import DETECTED, TableOptions


@dataclass(frozen=True)
class LoadOptions:
    """Only `all_trees` carries over to other files: the rest is about these two, and could misread others.

    `tasks.load_trees` and `tasks.load_table` pass them on, and `flows/data_options.py` asks for them.
    """

    all_trees: bool = False
    category_columns: tuple[str, ...] = ()
    preprocess: Path | None = None
    trees_only: bool = False
    table: TableOptions = DETECTED
    aside: tuple[str, ...] = ()
    """The table's columns that are not features."""

    def for_another_model(self) -> "LoadOptions":
        return LoadOptions(self.all_trees)

    def for_another_table(self) -> "LoadOptions":
        return replace(self, table=DETECTED, aside=())
