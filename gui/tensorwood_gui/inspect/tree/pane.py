"""The tree's card: its title, its commands and its view."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from tensorwood.explanation.words import brief, output_names
from tensorwood.model.phrases import counted, listed
from tensorwood_gui.inspect.exporting import Exporter
from tensorwood_gui.inspect.marks import written
from tensorwood_gui.inspect.selection import Change, Selection
from tensorwood_gui.inspect.state import Inspection
from tensorwood_gui.inspect.tree.export import write_png, write_svg
from tensorwood_gui.inspect.tree.view import ZOOM_STEP, TreeView
from tensorwood_gui.inspect.widgets import Pane, make_action, separator
from tensorwood_gui.theme import theme


class TreePane(Pane):
    def __init__(self, inspection: Inspection, exporter: Exporter, show_rows: QAction) -> None:
        super().__init__("Tree pane")
        self._inspection, self._exporter = inspection, exporter
        self._for_divergence = False
        self.view = view = TreeView(inspection)
        self._title, self._detail = self.add_title("Tree")
        self.path_only = make_action(
            self, "Show the path only", self._chosen_by_hand, "Ctrl+L", short="Path only"
        )
        self.path_only.setCheckable(True)
        self.path_only.toggled.connect(view.set_path_only)
        fit = make_action(self, "Fit the tree", view.fit, "Ctrl+0", short="Fit")
        self._fold = make_action(self, "Collapse or expand the split", view.toggle_fold)
        self.commands = [
            make_action(self, "Previous tree", partial(self._move, -1), "Alt+Left"),
            make_action(self, "Next tree", partial(self._move, 1), "Alt+Right"),
            self.path_only,
            fit,
            make_action(self, "Zoom in", partial(view.zoom_by, ZOOM_STEP), "Ctrl++"),
            make_action(self, "Zoom out", partial(view.zoom_by, 1 / ZOOM_STEP), "Ctrl+-"),
        ]
        self.exports = [
            make_action(self, "Export the tree as SVG…", partial(self._export, "svg"), "Ctrl+E"),
            make_action(self, "Export the tree as PNG…", partial(self._export, "png")),
        ]
        more = [
            make_action(self, "Zoom to the node", view.zoom_to_selection),
            self._fold,
            make_action(self, "Expand all", self._expand_all),
            show_rows,
            separator(self),
            *self.exports,
        ]
        self.add_button(self.path_only)
        self.add_button(fit)
        self.add_menu("More for the tree", more)
        view.addActions(more)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.body.addWidget(view, 1)
        inspection.changed.connect(self._follow)

    def _follow(self, change: Change) -> None:
        if (selection := self._inspection.selection) is None:
            return
        forest, tree = selection.forest, selection.tree
        self._title.setText(f"Tree {tree:,}")
        leaves = counted(int(forest.tree_leaves[tree]), "leaf", "leaves")
        base = f", holds the base score of {brief(selection.base_here, 3)}" if selection.base_here else ""
        self._detail.setText(f"{leaves}, depth {forest.tree_depth[tree]:,}{base}")
        self._fold.setEnabled(not forest.is_leaf[selection.focus])
        # Two paths side by side are legible only with the rest folded away.
        parted = selection.divergence is not None
        if parted != self.path_only.isChecked() and (
            Change.ROW in change if parted else self._for_divergence
        ):
            self._for_divergence = parted
            self.path_only.setChecked(parted)

    def _chosen_by_hand(self) -> None:
        self._for_divergence = False

    def _expand_all(self) -> None:
        self.path_only.setChecked(False)
        self.view.open_all()

    def _move(self, by: int) -> None:
        if (selection := self._inspection.selection) and 0 <= selection.tree + by < selection.forest.n_trees:
            self._inspection.select_tree(selection.tree + by)

    def _export(self, suffix: str) -> None:
        if (scene := self.view.scene) is not None:
            caption = self._caption(scene.selection)
            write = partial(
                {"svg": write_svg, "png": write_png}[suffix], replace(scene), caption, theme.colours
            )
            self._exporter.save(f"tree {scene.selection.tree}", suffix, write)

    def _caption(self, selection: Selection) -> tuple[str, str]:
        """Which model and tree the picture is of, and whose path is lit."""
        model, picked = self._inspection.model, self._inspection.picked
        assert model is not None and picked is not None
        names = [model.path.name if model.path else "Model"]
        names += [selection.ensemble.name] if len(model.ensembles) > 1 else []
        tree = f"{', '.join(names)}: tree {selection.tree:,} of {selection.forest.n_trees:,}"
        if selection.forest.width < selection.forest.n_outputs:
            tree += f", for {output_names(selection.ensemble)[selection.forest.tree_output[selection.tree]]}"
        rows, row = self._inspection.rows, picked.title
        if picked.place is not None and rows is not None and rows.path is not None:
            row += f" of {rows.path.name}"
        if edits := [f"{name} = {value}" for name, value in written(model, picked.edits).items()]:
            row += f", edited: {listed(edits, joint='; ')}"
        return tree, row
