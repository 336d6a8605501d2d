"""`Score`: the one number of a model that the user follows, with their cut-off and their class names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.model.arrays import Array, Bools, Floats
from tensorwood.model.columns import Feeds, raw_feeds
from tensorwood.model.features import Category
from tensorwood.model.head import Decision, Link
from tensorwood.model.model import PREDICTION, PROBABILITIES, Ensemble, Model
from tensorwood.model.phrases import listed, number, quoted

EVEN = 0.5
_SAMPLED_ROWS = 8


@dataclass(frozen=True)
class Score:
    """A column of one of the model's outputs: a class's probability, or the prediction."""

    output: str
    column: int
    labels: tuple[str, ...]
    """For each column of the output, as the file has it: `1`, `setosa`; else the column's number."""
    of_classes: bool
    """The columns stand for classes."""
    is_probability: bool
    cutoff: float | None
    """None where the model suggests none and the user has given none."""
    names: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The user's own, by label."""

    @property
    def label(self) -> str:
        return self.labels[self.column]

    def name(self, column: int | None = None) -> str:
        """Of a class or an output; by default the one of interest. `default`, `class 1`, `output 2`."""
        label = self.labels[self.column if column is None else column]
        if own := self.names.get(label):
            return own
        if not (_is_number(label) or label in ("True", "False")):
            return label
        if self.of_classes:
            return f"class {label}"
        if len(self.labels) > 1:
            return f"output {label}"
        return "probability" if self.is_probability else "prediction"

    @property
    def title(self) -> str:
        """`probability of default`, `prediction`."""
        if self.of_classes:
            return f"probability of {self.name()}" if self.is_probability else f"score of {self.name()}"
        return self.name()

    def is_about(self, ensemble: Ensemble) -> bool:
        """Whether the ensemble's classes, or else its outputs, are these. A wrapper's members may differ."""
        forest, labels = ensemble.forest, ensemble.forest.head.labels
        if labels and labels.decision is not Decision.EACH:
            return tuple(map(str, labels.classes)) == self.labels
        if ensemble.output_names:
            return ensemble.output_names == self.labels
        return not self.of_classes and tuple(map(str, range(forest.n_outputs))) == self.labels

    def above(self, scores: Array) -> Bools:
        """Which side of the cut-off each score is on. One that equals it is not above, as with labels."""
        if self.cutoff is None:
            raise TensorwoodError(f"The {self.title} has no cut-off. Give one.")
        above: Bools = np.asarray(scores, np.float64) > self.cutoff
        return above

    def text(self, score: float) -> str:
        """Few digits, but never so few that it would seem to be on the cut-off, across it, or certain."""
        marks = [self.cutoff, *((0.0, 1.0) if self.is_probability else ())]
        for digits in range(3 if self.is_probability else 5, 18):
            shown = float(f"{score:.{digits}g}")
            if all(mark is None or np.sign(shown - mark) == np.sign(score - mark) for mark in marks):
                return number(score if not self.is_probability and digits == 5 else shown, exact=digits > 5)
        return number(score)

    def side_text(self, score: float) -> str:
        """`above the cut-off of 0.5`; empty with no cut-off."""
        if self.cutoff is None or math.isnan(score):
            return ""
        side = "above" if score > self.cutoff else "below" if score < self.cutoff else "at"
        return f"{side} the cut-off of {number(self.cutoff, exact=True)}"

    def columns(self, outputs: Mapping[str, Array]) -> Floats:
        """[rows, labels] every class's score, from a model's outputs."""
        return np.asarray(outputs[self.output], np.float64).reshape(-1, len(self.labels))


def score_of(
    model: Model,
    interest: Category | None = None,
    cutoff: float | None = None,
    names: Mapping[str, str] | None = None,
) -> Score:
    """`interest` is a label or the user's name for it; by default the second of two classes, else the first.

    A probability's cut-off is by default the one at which the model's own label changes, else 0.5.
    """
    output, width, classes, is_probability = _output(model)
    known = classes or model.combining.columns.get(output, ())
    labels = tuple(map(str, known if len(set(map(str, known))) == len(known) == width else range(width)))
    names = {label: name for label, name in (names or {}).items() if label in labels and name}
    column = int(bool(classes) and width == 2) if interest is None else _find(interest, labels, names)
    if cutoff is None:
        cutoff = _own_cutoff(model, column) if is_probability else None
    elif not math.isfinite(cutoff):
        raise TensorwoodError(f"The cut-off must be a number, and is {cutoff}.")
    elif is_probability and not 0 <= cutoff <= 1:
        raise TensorwoodError(
            f"The score is a probability, so it never crosses {number(cutoff)}. Give a cut-off from 0 to 1."
        )
    return Score(output, column, labels, bool(classes), is_probability, cutoff, names)


def scores(model: Model, score: Score, rows: Feeds | Array, progress: Progress = silent) -> Floats:
    """[rows] for a table's feeds, or for numbers, [rows, raw columns]."""
    return all_scores(model, score, rows, progress)[:, score.column]


def all_scores(model: Model, score: Score, rows: Feeds | Array, progress: Progress = silent) -> Floats:
    """[rows, labels]"""
    feeds = rows if isinstance(rows, dict) else raw_feeds(model.inputs, rows)
    return score.columns(_run(model, feeds, progress))


def cutoff_margin(model: Model, score: Score) -> float | None:
    """The margin at which the score crosses its cut-off, in a model that is one forest with one margin."""
    if score.cutoff is None or len(model.ensembles) != 1 or model.combining.operators:
        return None
    forest, low, high = model.ensembles[0].forest, -1e30, 1e30
    if forest.n_outputs != 1 or forest.head.width(1) != len(score.labels):
        return None
    for _ in range(20):  # Each round narrows it 256 times.
        margins = np.linspace(low, high, 257)
        above = score.above(forest.head.scores(margins[:, None])[:, score.column])
        if not len(crossings := np.flatnonzero(above[1:] != above[:-1])):
            return None
        low, high = margins[crossings[0] : crossings[0] + 2]
    return float(low)


def _run(model: Model, feeds: Feeds, progress: Progress = silent) -> dict[str, Array]:
    from tensorwood.runtime.predict import predict

    # Our evaluator of the trees is the one that the window shows; a converted file has none.
    return predict(model, feeds, engine="numpy" if model.ensembles else "auto", progress=progress)


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _find(interest: Category, labels: tuple[str, ...], names: Mapping[str, str]) -> int:
    text = str(interest)
    for matches in (
        [label == text for label in labels],
        [names.get(label) == text for label in labels],
        [_is_number(text) and _is_number(label) and float(label) == float(text) for label in labels],
        [text.casefold() in (label.casefold(), f"class {label}".casefold()) for label in labels],
    ):
        if sum(matches) == 1:
            return matches.index(True)
    raise TensorwoodError(
        f"The model has no class or output {quoted(text)}. Choose from {listed(labels, quoted, most=20)}."
    )


def _output(model: Model) -> tuple[str, int, tuple[Category, ...], bool]:
    """The output that holds the score, its width, its classes, and whether it holds probabilities."""
    from tensorwood.runtime.samples import sample_feeds

    if model.host is None:
        forest = model.ensembles[0].forest
        width, labels = forest.head.width(forest.n_outputs), forest.head.labels
        links = [step for step in forest.head.steps if isinstance(step, Link)]
        bounded = bool(links) and links[-1] in (Link.SIGMOID, Link.SOFTMAX)
        if labels is None:
            return PREDICTION, width, (), bounded and forest.head.steps[-1] is links[-1]
        one_each = labels.decision is not Decision.EACH and len(labels.classes) == width
        if not bounded:  # Shares of votes, or else raw margins.
            shares = _run(model, sample_feeds(model, _SAMPLED_ROWS))[PROBABILITIES]
            bounded = _are_shares(shares, width > 1 and one_each)
        return PROBABILITIES, width, labels.classes if one_each else (), bounded
    count = next((each.shape[0] for each in model.inputs if each.shape and each.shape[1:]), None)
    count = count or _SAMPLED_ROWS
    outputs = _run(model, sample_feeds(model, count))
    reals = {
        name: values.reshape(count, -1)
        for name, values in outputs.items()
        if values.dtype.kind == "f" and values.shape[:1] == (count,) and name in _from_trees(model)
    }
    if not reals:
        raise ModelError(f"None of the model's outputs ({listed(outputs, quoted)}) is a score for each row.")

    def classes(name: str) -> tuple[Category, ...]:
        named = model.combining.columns.get(name, ())
        if not model.drop_in and named != model.combining.classes:
            return ()
        return named if name != PREDICTION and len(named) == reals[name].shape[1] > 1 else ()

    name = max(reversed(reals), key=lambda name: ("prob" in name.casefold(), bool(classes(name))))
    claimed = bool(classes(name)) or "prob" in name.casefold()
    is_probability = claimed and _are_shares(reals[name], bool(classes(name)))
    return name, reals[name].shape[1], classes(name), is_probability


def _are_shares(values: Floats, of_one: bool) -> bool:
    within = bool(((values >= -1e-6) & (values <= 1 + 1e-6)).all())
    return within and (not of_one or np.allclose(values.sum(axis=1), 1, atol=1e-3))


def _from_trees(model: Model) -> set[str]:
    """The host's values that the trees have a part in. Some exporters also hand the inputs back."""
    from tensorwood.graph.files import parse
    from tensorwood.host import walk

    assert model.host is not None
    graph, scored = parse(model.host).graph, set[str]()
    for node in graph.node:
        if not model.ensembles or scored & walk.reads(node) or any(map(walk.is_tree, walk.all_nodes([node]))):
            scored.update(node.output)
    return scored


def _own_cutoff(model: Model, column: int) -> float:
    """A wrapper may have moved the point at which the label changes."""
    if model.host is None:
        forest = model.ensembles[0].forest
        labels = forest.head.labels
        if labels and labels.cut and labels.decision in (Decision.ABOVE, Decision.AT_LEAST):
            if forest.n_outputs == 1:
                return float(f"{forest.head.scores(np.array([[labels.cut]]))[0, column]:.12g}")
            if not forest.head.steps and forest.n_outputs == 2:
                return labels.cut if column == labels.column else 1 - labels.cut
    return EVEN
