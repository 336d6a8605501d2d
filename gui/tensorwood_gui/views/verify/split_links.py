"""From a row that differs to its split in the Inspect tab, and back."""

from tensorwood.verification.report.checks import Diagnosis
from tensorwood_gui.document import Document
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Notice, Offer, Tone


class SplitLinks:
    def __init__(self, document: Document) -> None:
        self._document, self._inspection = document, document.inspection
        self._notice: Notice | None = None
        document.navigation.changed.connect(self._withdraw)
        document.inspection.changed.connect(lambda _: self._withdraw())

    def exists(self, diagnosis: Diagnosis) -> bool:
        """A saved report may name trees that early stopping leaves out of the open model."""
        model, index, tree = self._document.workspace.model, diagnosis.ensemble, diagnosis.tree
        if model is None or index is None or tree is None or not 0 <= index < len(model.ensembles):
            return False
        forest = model.ensembles[index].forest
        if not 0 <= tree < forest.n_trees or len(diagnosis.row) < forest.n_features:
            return False
        nodes = (diagnosis.split_node, diagnosis.reference_leaf, diagnosis.converted_leaf)
        return all(
            node is None or forest.tree_start[tree] <= node < forest.tree_start[tree + 1] for node in nodes
        )

    def show(self, why: Diagnosis) -> None:
        assert why.ensemble is not None and why.tree is not None
        origin = self._document.navigation.page
        self._inspection.show_divergence(
            why.ensemble, why.tree, why.split_node, why.row, why.reference_leaf, why.converted_leaf
        )
        self._document.navigation.go(Page.INSPECT)
        back = Offer("Back to the report", lambda: self._document.navigation.go(origin))
        tone = Tone.WARNING if why.cause.is_fault or why.cause.alters_input else Tone.INFO
        self._notice = Notice(tone, f"Likely cause: {why.cause.value}", why.text, (back,))
        self._document.notices.show(self._notice)

    def _withdraw(self) -> None:
        """The words go when the picture that they describe does."""
        selection = self._inspection.selection
        drawn = self._inspection.busy or (selection is not None and selection.divergence is not None)
        if self._notice is not None and not (drawn and self._document.navigation.page is Page.INSPECT):
            if self._document.notices.current is self._notice:
                self._document.notices.clear()
            self._notice = None
