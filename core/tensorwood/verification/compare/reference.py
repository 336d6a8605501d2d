"""What the converted graph is held against: the model's own library or, failing that, our evaluator."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import Protocol

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress
from tensorwood.base.version import VERSION
from tensorwood.conversion.isolate import ROWS
from tensorwood.formats.onnx.alone import tree_nodes
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.forest import NONE
from tensorwood.model.model import Ensemble, Model
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.references.base import NameCheck
from tensorwood.runtime.references.leaves import leaf_finder
from tensorwood.runtime.references.library import LibraryPredictor, LibraryUnavailable
from tensorwood.runtime.references.unfolded import UnfoldedModel
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.batch import Batch
from tensorwood.verification.compare.causes import Cause, Problem
from tensorwood.verification.compare.pairing import Outputs

OWN_EVALUATOR = f"Tensorwood {VERSION}'s own evaluator"
_UNCHECKED = "That checks the conversion, but not Tensorwood's reading of the model file."


class Reference(Protocol):
    def outputs(self, batch: Batch) -> Outputs:
        """Raises `ModelError` for rows that the model itself rejects."""

    def reached(self, batch: Batch) -> Ints | None:
        """[rows, trees] node ids, with NONE where it does not say; None if it never does."""


class ModelReference:
    """The whole model. Once the library fails, our evaluator stands in, and `caveats` says so."""

    def __init__(self, model: Model, held: ExitStack, progress: Progress) -> None:
        self._model, self._held, self._progress = model, held, progress
        self._library: LibraryPredictor | None = None
        self._refused = self._answered = self._evaluated_alone = 0
        self._nodes: Session | None = None
        self.failure = self.library_name = ""
        self.tells_leaves = len(model.ensembles) == 1
        self.names = NameCheck()
        self._own = UnfoldedModel(model, held, progress)
        try:
            self._library = held.enter_context(LibraryPredictor(model, progress=progress))
            self.library_name = self._library.name
        except LibraryUnavailable as error:
            self.failure = str(error)

    @property
    def independent(self) -> bool:
        return not self.failure and self._answered > 0

    @property
    def unchecked(self) -> str:
        if not self.independent:
            return "the steps around the trees" if self._own.library_names else "the model file"
        return "its names for columns and categories" if self.names.unchecked else ""

    @property
    def name(self) -> str:
        where = " on the CPU" if self._model.drop_in else ""
        return self.library_name + where if self.independent else self._own_name

    @property
    def _own_name(self) -> str:
        kind = "wrapper" if self._model.wrapper else "pipeline"
        if self._own.library_names:
            return f"the unfolded {kind} with its trees in {' and '.join(self._own.library_names)}"
        return f"the unfolded {kind} in {OWN_EVALUATOR}" if self._is_stepwise else OWN_EVALUATOR

    @property
    def _is_stepwise(self) -> bool:
        return self._model.reads_decimals or self._model.wrapper is not None

    @property
    def problems(self) -> list[Problem]:
        text = f"{self.library_name} does not know a category that Tensorwood read from the model's file."
        return [Problem(f"{text} It says: {self.names.denial}.", Cause.READING)] if self.names.denial else []

    @property
    def caveats(self) -> list[str]:
        if self.failure and (self._own.library_names or self._is_stepwise):
            unchecked = f"That checks the conversion, but not Tensorwood's reading of {self.unchecked}."
            instead = f"The reference was instead {self._own_name}, step by step on raw values."
            return [" ".join(filter(None, (self.failure, self._own.failure, instead, unchecked)))]
        if self.failure:
            return [f"{self.failure} Tensorwood's own evaluator was the reference instead. {_UNCHECKED}"]
        caveats = [self.names.borrowed] if self.names.borrowed else []
        if self._model.transcribed:
            caveats.append(
                f"{self.library_name} no longer reads this file's format, so it was given Tensorwood's "
                "transcription. Whether that is faithful was not checked; your own predictions can show it."
            )
        if self.names.unchecked:
            caveats.append(
                f"{self.library_name} was given columns by position and categories by code, since "
                f"{self.names.unchecked}. So Tensorwood's reading of their names was not checked."
            )
        if self._refused:
            caveats.append(
                f"{self.library_name} refuses rows with infinite or, for some models, missing values, so "
                f"Tensorwood's own evaluator was the reference for {counted(self._refused, 'such row')}."
            )
        if self._evaluated_alone:
            caveats.append(
                f"{self.library_name} could not run {counted(self._evaluated_alone, 'ensemble')} alone, "
                f"so Tensorwood's own evaluator was the reference there. {_UNCHECKED}"
            )
        return caveats

    def outputs(self, batch: Batch) -> Outputs:
        if self._library is None:
            return self._own.outputs(batch.feeds)
        try:
            outputs = self._library.predict(batch.feeds, self._progress, batch.cells)
            accepted, self.names = self._library.accepts(batch.feeds), self._library.name_check()
        except LibraryUnavailable as error:
            # If this fails as well, it is the rows that are at fault, and the library stays.
            outputs = self._own.outputs(batch.feeds)
            self._give_up(error)
            return outputs
        self._answered += int(accepted.sum())
        if not accepted.all():
            self._refused += int((~accepted).sum())
            own = self._own.outputs(batch[~accepted].feeds)
            for name, values in outputs.items():
                values[~accepted] = own[name]
        return outputs

    def reached(self, batch: Batch) -> Ints | None:
        told = self._told(batch)
        if len(self._model.ensembles) > 1 or not self._model.ensembles[0].unfolded or batch.rows is None:
            return told
        if told is None:
            return self._own.reached(0, batch.rows)
        untold = (told == NONE).any(axis=1)
        told[untold] = self._own.reached(0, batch.rows[untold])
        return told

    def _told(self, batch: Batch) -> Ints | None:
        if self._library is None or not self.tells_leaves:
            return None
        try:
            source_ids = self._library.leaves(batch.feeds, self._progress, batch.cells)
        except LibraryUnavailable as error:
            self._give_up(error)
            return None
        self.tells_leaves = source_ids is not None
        return None if source_ids is None else self._leaf_of(source_ids)

    def alone(self, index: int) -> Reference:
        """One ensemble, from a batch's `rows` to `scores` and `labels`. It replaces the one before."""
        if self._library is not None:
            try:
                if not self._model.drop_in:
                    self._lose_node()
                elif self._nodes is None:
                    session = Session(self._tree_nodes[index], CPU, isolated=True, progress=self._progress)
                    self._nodes = self._held.enter_context(session)
                else:
                    self._nodes.load(self._tree_nodes[index], self._progress)
            except ModelError:
                self._lose_node()
        return _Alone(self._model.ensembles[index], index, self._run_node, self._own.for_probes())

    def _run_node(self, rows: Array) -> Outputs | None:
        try:
            return self._nodes.run({ROWS: rows}, progress=self._progress) if self._nodes else None
        except ModelError:
            self._lose_node()
            return None

    def _lose_node(self) -> None:
        self._nodes = None
        self._evaluated_alone += 1

    def _give_up(self, error: LibraryUnavailable) -> None:
        self._library, self.failure = None, str(error)

    @cached_property
    def _tree_nodes(self) -> list[bytes]:
        return tree_nodes(self._model)

    @cached_property
    def _leaf_of(self) -> Callable[[Ints], Ints]:
        return leaf_finder(self._model.ensembles[0].forest)


class _Alone:
    def __init__(
        self, ensemble: Ensemble, index: int, run: Callable[[Array], Outputs | None], own: UnfoldedModel
    ) -> None:
        self._ensemble, self._index, self._run, self._own = ensemble, index, run, own

    def outputs(self, batch: Batch) -> Outputs:
        rows = batch.stored(self._ensemble)
        if outputs := self._run(rows):
            return outputs
        own = self._own.evaluation(self._index, rows)
        return {"scores": own.scores} | ({} if own.labels is None else {"labels": own.labels})

    def reached(self, batch: Batch) -> Ints | None:
        return (
            self._own.reached(self._index, batch.stored(self._ensemble)) if self._ensemble.unfolded else None
        )
