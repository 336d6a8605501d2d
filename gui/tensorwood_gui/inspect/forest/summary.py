"""What the model is: a few lines at the top of the panel, and the rest on request."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed
from tensorwood.model.summary import EnsembleSummary, Summary
from tensorwood_gui import text
from tensorwood_gui.inspect.widgets import Line
from tensorwood_gui.state.wording import in_window

_LISTED = 12


class Headline(QWidget):
    """Its `name` goes in the title of the pane."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Summary of the model")
        self.name, self.kind, self.size_, self.inputs = Line(), Line(muted=True), Line(), Line()
        text.embolden(self.name, 1.15)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 0, 8, 4)
        layout.setSpacing(1)
        for line in (self.kind, self.size_, self.inputs):
            layout.addWidget(line)

    def show_model(self, model: Model | None) -> None:
        """What can be said at once; `show_summary` adds the rest."""
        self.name.setText("" if model is None else model.path.name if model.path else "Model")
        self.kind.setText(f"{model.format.value} {model.library_version}".strip() if model else "")
        self.size_.setText("")
        self.inputs.setText("")

    def show_summary(self, summary: Summary) -> None:
        parts = summary.ensembles
        self.size_.setText("No tree ensemble")
        features = counted(sum(len(each.features) for each in summary.inputs), "feature")
        self.inputs.setText(features)
        if parts:
            trees, nodes = sum(each.trees for each in parts), sum(each.nodes for each in parts)
            depth = max(each.depth for each in parts)
            self.size_.setText(f"{counted(trees, 'tree')}, {counted(nodes, 'node')}, depth {depth:,}")
            self.inputs.setText(
                f"{features}, {_gives(parts[0]) if len(parts) == 1 else counted(len(parts), 'ensemble')}"
            )


class Details(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Details of the model")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_summary(self, summary: Summary | None, index: int | None) -> None:
        """`index` is the selected ensemble's."""
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(8, 8, 8, 8)
        layout.setSpacing(0)
        for name, words in _facts(summary, index) if summary else ():
            for label in (text.label(name, muted=True), text.label(words, wrap=True, selectable=True)):
                label.setMinimumWidth(1)
                layout.addWidget(label)
            layout.addSpacing(7)
        layout.addStretch()
        self.setWidget(page)


def _gives(ensemble: EnsembleSummary) -> str:
    return (
        counted(len(ensemble.classes), "class", "classes")
        if ensemble.classes
        else counted(ensemble.outputs, "output")
    )


def _facts(summary: Summary, index: int | None) -> list[tuple[str, str]]:
    facts = [("Warning", in_window(warning)) for warning in summary.warnings[:100]] + list(
        summary.facts.items()
    )
    if index is not None:
        part = summary.ensembles[index]
        leaves = (
            counted(part.leaves, "linear leaf", "linear leaves")
            if part.linear_leaves
            else counted(part.leaves, "leaf", "leaves")
        )
        facts += [
            (
                "Selected ensemble" if len(summary.ensembles) > 1 else "Trees",
                f"{counted(part.trees, 'tree')}, {leaves}, depth {part.depth:,}",
            ),
            ("Features used", f"{part.features_used:,} of {part.features:,}, compared as {part.precision}"),
            ("Splits on category sets", f"{part.category_splits:,}" if part.category_splits else ""),
            (
                "Score",
                f"The {part.aggregate} of the trees"
                + ("" if part.transform == "none" else f", then {part.transform}"),
            ),
            ("Classes", listed(part.classes or (), most=_LISTED)),
        ]
    inputs = [
        f"{each.name}: {each.type}"
        + (f" [{', '.join(str(size or 'any') for size in each.shape)}]" if each.shape else "")
        for each in summary.inputs
    ]
    digest = " ".join(summary.sha256[start : start + 16] for start in range(0, len(summary.sha256), 16))
    facts += [
        ("Inputs", listed(inputs, most=_LISTED, joint="\n")),
        ("File", summary.path or ""),
        ("SHA-256", digest),
    ]
    return [(name, words) for name, words in facts if words]
