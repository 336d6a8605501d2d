"""A tree as it is on show."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt

from tensorwood.model.forest import NONE
from tensorwood_gui.inspect.selection import Selection
from tensorwood_gui.inspect.tree.camera import Camera
from tensorwood_gui.inspect.tree.cards import Sizes
from tensorwood_gui.inspect.tree.layout import TreeLayout


@dataclass(eq=False)
class Scene:
    selection: Selection
    sizes: Sizes
    layout: TreeLayout
    camera: Camera

    def neighbour(self, key: Qt.Key) -> int | None:
        """The node that a key leads to. Down follows the row where it can."""
        selection, layout, forest = self.selection, self.layout, self.selection.forest
        node = selection.focus
        place = layout.place(node)
        level = layout.nodes[layout.level == layout.level[place]]
        along = int(np.searchsorted(level, node))
        below = (
            node if forest.is_leaf[node] else int(forest.left[node]) + (forest.right[node] in selection.path)
        )
        arrows = {
            Qt.Key.Key_Up: max(int(forest.parent[node]), selection.root),
            Qt.Key.Key_Down: below,
            Qt.Key.Key_Left: int(level[max(along - 1, 0)]),
            Qt.Key.Key_Right: int(level[min(along + 1, len(level) - 1)]),
        }
        if key in arrows:
            return selection.root if selection.node == NONE else arrows[key]
        return {Qt.Key.Key_Home: selection.root, Qt.Key.Key_End: int(selection.path[-1])}.get(key)
