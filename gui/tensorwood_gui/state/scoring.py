"""The score that the user follows: their class of interest, their cut-off and their names for the classes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QObject, Signal

from tensorwood.analysis.score import Score, score_of
from tensorwood.base.errors import TensorwoodError
from tensorwood.base.progress import Progress, silent
from tensorwood.model.model import Model
from tensorwood_gui.jobs import Jobs

_JOB = "scoring"


@dataclass(frozen=True)
class ScoreChoices:
    """What the user has said of a score. Whatever they have not follows the model."""

    labels: tuple[str, ...] = ()
    """Those of the score that this is about. It says nothing of one with others."""
    interest: str | None = None
    cutoff: float | None = None
    names: Mapping[str, str] = field(default_factory=dict)


class Scoring(QObject):
    changed = Signal()
    refused = Signal(str)

    def __init__(self, jobs: Jobs, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self._model: Model | None = None
        self.score: Score | None = None
        """None with no model, for a moment after one is opened, and for one that has none: see `fault`."""
        self.fault = ""
        self.choices = ScoreChoices()

    @property
    def busy(self) -> bool:
        return self._jobs.running(_JOB)

    def set_model(self, model: Model | None) -> None:
        self._jobs.cancel(_JOB)
        self._model, self.score, self.fault, self.choices = model, None, "", ScoreChoices()
        self.changed.emit()
        self.adopt(self.choices)

    def adopt(self, choices: ScoreChoices) -> None:
        """Choices that were made for another model, or on another day, hold if they still fit."""
        self._work_out(choices, lenient=True)

    def set_interest(self, column: int) -> None:
        if (score := self.score) is None or column == score.column:
            return
        cutoff = self.choices.cutoff
        if cutoff is not None and score.of_classes and score.is_probability and len(score.labels) == 2:
            cutoff = float(f"{1 - cutoff:.12g}")  # The same rows stay on each side.
        self._choose(replace(self.choices, interest=score.labels[column], cutoff=cutoff))

    def set_cutoff(self, cutoff: float | None) -> None:
        """None for the model's own."""
        self._choose(replace(self.choices, cutoff=cutoff))

    def set_names(self, names: Mapping[str, str]) -> None:
        self._choose(replace(self.choices, names={label: name for label, name in names.items() if name}))

    def _choose(self, choices: ScoreChoices) -> None:
        if self.score is not None and choices != self.choices:
            self._work_out(replace(choices, labels=self.score.labels), lenient=False)

    def _work_out(self, choices: ScoreChoices, lenient: bool) -> None:
        if (model := self._model) is None:
            return

        def work(_: Progress) -> tuple[Score, ScoreChoices]:
            if not lenient:
                return score_of(model, choices.interest, choices.cutoff, choices.names), choices
            usual = score_of(model)
            if usual.labels == choices.labels:
                with suppress(TensorwoodError):
                    return score_of(model, choices.interest, choices.cutoff, choices.names), choices
            return usual, ScoreChoices()

        def done(found: tuple[Score, ScoreChoices]) -> None:
            last, (self.score, self.choices) = self.score, found
            if self.score != last:
                self.changed.emit()

        def failed(error: Exception) -> None:
            if not isinstance(error, TensorwoodError):
                self._jobs.failed.emit(error)
            elif self.score is not None:
                self.refused.emit(str(error))
            else:
                self.fault = str(error)
                self.changed.emit()

        if model.host is not None:  # Its graph has to be run.
            self._jobs.quietly(_JOB, work, done, failed)
            return
        try:
            found = work(silent)
        except TensorwoodError as error:
            failed(error)
        else:
            done(found)
