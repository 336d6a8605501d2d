"""`Aspect`: the one margin that stands behind the score that the user follows, turned to face it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tensorwood.analysis.reasons import Explainer, Reasons, ensemble_name
from tensorwood.analysis.score import Score
from tensorwood.model.arrays import Floats, offsets
from tensorwood.model.forest import Forest
from tensorwood.model.head import Link, Mix, apply_step

MARGIN = "margin"


@dataclass(frozen=True)
class Aspect:
    """What is explained is `scale * margin + shift`, so that a positive reason raises the score."""

    outputs: tuple[int, ...]
    """Of `Reasons`. The margin is their mean."""
    scale: float = 1.0
    shift: float = 0.0
    unit: str = MARGIN
    """`log-odds`, `probability`, `prediction`, `log scale` or `margin`."""
    title: str = ""
    """`log-odds of default`"""
    link: Link | None = None
    decides: bool = False
    """The score is `link` of what is explained, or that itself, and depends on nothing else."""
    lift: float = 0.0
    """What is added after `link`."""

    @property
    def is_mean(self) -> bool:
        """It speaks for all the others, so a summary can leave those out."""
        return len(self.outputs) > 1

    @property
    def reading(self) -> str:
        """How the reasons bear on the score, in a sentence."""
        if self.link is Link.SOFTMAX:
            return f"Reasons add up to the {self.title}. The other classes' margins count too."
        if not self.decides:
            return f"Reasons add up to the {self.title}, not to the score itself."
        if self.link is None:
            return "The base and the reasons add up to the score."
        return f"Reasons add up in the {self.title}, which rises and falls with the score."

    def values(self, reasons: Reasons) -> Floats:
        """[rows, columns]"""
        values: Floats = reasons.values[:, :, list(self.outputs)].mean(axis=2) * self.scale + 0.0
        return values

    def base(self, reasons: Reasons | Explainer) -> float:
        return float(reasons.base[list(self.outputs)].mean() * self.scale + self.shift)

    def place_of(self, score: float | None) -> float | None:
        """Where a score, such as the cut-off, lies among the reasons, if it has one place."""
        if score is None or not self.decides:
            return None
        if self.link is Link.SIGMOID:
            return math.log(score / (1 - score)) if 0 < score < 1 else None
        if self.link is Link.EXP:
            return math.log(score - self.lift) if score > self.lift else None
        return score

    def score_at(self, place: float) -> float | None:
        """The reverse of `place_of`."""
        if not self.decides:
            return None
        return float(apply_step(self.link, np.array([[place]]))[0, 0]) + self.lift if self.link else place


def aspects(explainer: Explainer, score: Score) -> tuple[Aspect, ...]:
    """One, unless the model has ensembles or margins whose reasons do not add up to one for the score.

    The most telling comes first: of ensembles that are alike, such as a calibrator's folds, their mean.
    """
    model = explainer.model
    if explainer.summed:
        return (_as_score(Aspect((score.column,)), score),)
    found, (source, scaling, read) = [], _source(explainer, score)
    own = []  # Each ensemble's, in its own terms.
    shown = sorted(range(len(model.ensembles)), key=lambda index: index != source)
    if source is not None and not model.ensembles[source].derived:  # The others cannot feed it.
        shown = [source]
    for index in shown:
        ensemble, first = model.ensembles[index], int(explainer.starts[index])
        forest, column, after = ensemble.forest, read, scaling
        if index != source:
            alike = forest.head.width(forest.n_outputs) == len(score.labels)
            column, after = score.column if alike else None, None
        if column is not None and Link.ARGMAX not in forest.head.steps:
            own.append(aspect := _through_head(forest, column, after, score))
        elif forest.n_outputs == 1 and score.of_classes and len(score.labels) == 2 and not model.drop_in:
            # A wrapper's lone margin speaks for the second class. In a user's graph it may speak for either.
            own.append(aspect := Aspect((0,), 1 if score.column else -1, title=f"{MARGIN} of {score.name()}"))
        else:
            names = explainer.outputs[first : first + forest.n_outputs]
            found += [
                Aspect((at,), title=name if name == MARGIN else f"{MARGIN} of {name}")
                for at, name in enumerate(names, first)
            ]
            continue
        where = f" in {ensemble_name(model, ensemble)}" if len(shown) > 1 and index != source else ""
        found.append(replace(aspect, outputs=(first + aspect.outputs[0],), title=aspect.title + where))
    if explainer.alike and source is None and len(own) == len(shown):
        outputs = tuple(each.outputs[0] for each in found)
        found.insert(0, replace(own[0], outputs=outputs, title=f"mean {own[0].title}"))
    return tuple(found)


def _source(explainer: Explainer, score: Score) -> tuple[int | None, tuple[float, float] | None, int | None]:
    """Where the score is one forest's column, scaled: that ensemble, the scale and shift, the column."""
    model, combining = explainer.model, explainer.combining
    starts = offsets(np.array([e.forest.head.width(e.forest.n_outputs) for e in model.ensembles]))
    if len(model.ensembles) == 1 and not model.combining.operators and starts[-1] == len(score.labels):
        return 0, (1.0, 0.0), score.column
    if combining is None or len(read := combining.matrix[:, score.column].nonzero()[0]) != 1:
        return None, None, None
    index = int(np.searchsorted(starts, read[0], "right")) - 1
    after = float(combining.matrix[read[0], score.column]), float(combining.shift[score.column])
    return index, after, int(read[0] - starts[index])


def _through_head(forest: Forest, column: int, after: tuple[float, float] | None, score: Score) -> Aspect:
    """Follow a score column back to its margin. Every link rises with its own column."""
    (scale, shift), links, plain, lift = after or (1.0, 0.0), [], True, 0.0
    for step in reversed(forest.head.steps):
        if isinstance(step, Mix):
            scale, shift = scale * step.scale[column], shift + scale * step.offset[column]
            column = step.columns[column]
        else:
            plain &= scale == 1 and (shift == 0 or step is Link.EXP)
            lift = shift
            links.append(step)
            scale, shift = math.copysign(1, scale), 0.0
    aspect = Aspect(
        (column,), scale, shift, title=f"{MARGIN} of {score.name()}" if len(score.labels) > 1 else MARGIN
    )
    if after is None or not plain:
        return aspect
    if not links:
        return _as_score(aspect, score)
    if links == [Link.SIGMOID]:
        title = f"log-odds of {score.name()}" if len(score.labels) > 1 else "log-odds"
        return replace(aspect, unit="log-odds", title=title, link=Link.SIGMOID, decides=True)
    if links == [Link.SOFTMAX]:
        return replace(aspect, link=Link.SOFTMAX)
    if links == [Link.EXP]:
        name = score.name() if len(score.labels) > 1 else "the prediction"
        title = f"log of ({name} {'+' if lift < 0 else '−'} {abs(lift):g})" if lift else f"log of {name}"
        return replace(aspect, unit="log scale", title=title, link=Link.EXP, decides=True, lift=lift)
    return aspect


def _as_score(aspect: Aspect, score: Score) -> Aspect:
    unit = "probability" if score.is_probability else "score" if score.of_classes else "prediction"
    return replace(aspect, unit=unit, title=score.title, decides=True)
