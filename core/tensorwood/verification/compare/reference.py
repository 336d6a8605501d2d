"""What the converted graph is held against: the model's own library or, failing that, our evaluator."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import Protocol

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress
from tensorwood.base.version import VERSION
from tensorwood.conversion.isolate import ROWS
from tensorwood.formats.onnx.alone import tree_nodes
from tensorwood.model.arrays import Array, Ints, offsets
from tensorwood.model.evaluate import evaluate
from tensorwood.model.forest import NONE, Forest
from tensorwood.model.model import FEATURES, Feeds, Format, Model
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import CPU
from tensorwood.runtime.interpreter import interpret
from tensorwood.runtime.references.library import LibraryPredictor, LibraryUnavailable
from tensorwood.runtime.session import Session

OWN_EVALUATOR = f"Tensorwood {VERSION}'s own evaluator"
_UNCHECKED = "That checks the conversion, but not Tensorwood's reading of the model file."

Outputs = dict[str, Array]


class Reference(Protocol):
    def outputs(self, feeds: Feeds) -> Outputs: ...

    def reached(self, feeds: Feeds) -> Ints | None:
        """[rows, trees] node ids, with NONE where it does not say; None if it never does."""


class ModelReference:
    """The whole model. Once the library fails, our evaluator stands in, and `caveats` says so."""

    def __init__(self, model: Model, held: ExitStack, progress: Progress) -> None:
        self._model, self._held, self._progress = model, held, progress
        self._library: LibraryPredictor | None = None
        self.failure = self.library_name = ""
        self._refused = self._answered = 0
        self._nodes: Session | None = None
        self._unloadable_nodes = 0
        self.tells_leaves = False
        try:
            self._library = held.enter_context(LibraryPredictor(model, progress=progress))
            self.library_name = self._library.name
        except LibraryUnavailable as error:
            self.failure = str(error)

    @property
    def independent(self) -> bool:
        return not self.failure and self._answered > 0

    @property
    def name(self) -> str:
        where = " on the CPU" if self._model.format is Format.ONNX else ""
        return self.library_name + where if self.independent else OWN_EVALUATOR

    @property
    def caveats(self) -> list[str]:
        if self.failure:
            return [f"{self.failure} Tensorwood's own evaluator was the reference instead. {_UNCHECKED}"]
        caveats = []
        if self._refused:
            caveats.append(
                f"{self.library_name} refuses rows with infinite or, for some models, missing values, so "
                f"Tensorwood's own evaluator was the reference for {counted(self._refused, 'such row')}."
            )
        if self._unloadable_nodes:
            caveats.append(
                f"onnxruntime could not run {counted(self._unloadable_nodes, 'tree operator')} alone, "
                f"so Tensorwood's own evaluator was the reference there. {_UNCHECKED}"
            )
        return caveats

    def can_score(self, feeds: Feeds) -> bool:
        """Made-up rows may be ones that the nodes around the trees reject."""
        try:
            if self._library is None:
                interpret(self._model, feeds, self._progress)
            else:
                self._library.predict(feeds, self._progress)
        except (LibraryUnavailable, ModelError):
            return False
        return True

    def outputs(self, feeds: Feeds) -> Outputs:
        if self._library is not None:
            try:
                outputs = self._library.predict(feeds, self._progress)
                accepted = self._library.accepts(feeds)
            except LibraryUnavailable as error:
                self._give_up(error)
            else:
                self._answered += int(accepted.sum())
                if not accepted.all():
                    self._refused += int((~accepted).sum())
                    own = interpret(self._model, {FEATURES: feeds[FEATURES][~accepted]}, self._progress)
                    for name, values in outputs.items():
                        values[~accepted] = own[name]
                return outputs
        return interpret(self._model, feeds, self._progress)

    def reached(self, feeds: Feeds) -> Ints | None:
        if self._library is None or self._model.format is Format.ONNX:
            return None
        try:
            source_ids = self._library.leaves(feeds, self._progress)
        except LibraryUnavailable as error:
            self._give_up(error)
            return None
        self.tells_leaves = source_ids is not None
        return None if source_ids is None else self._leaf_of(source_ids)

    def alone(self, index: int) -> Reference:
        """One ensemble of an ONNX model, from `rows` to `scores` and `labels`. It replaces the one before."""
        if self._library is not None:
            try:
                if self._nodes is None:
                    session = Session(self._tree_nodes[index], CPU, isolated=True, progress=self._progress)
                    self._nodes = self._held.enter_context(session)
                else:
                    self._nodes.load(self._tree_nodes[index], self._progress)
                return _Alone(self._model.ensembles[index].forest, self._run_node)
            except ModelError:
                self._lose_node()
        return _Alone(self._model.ensembles[index].forest, lambda feeds: None)

    def _run_node(self, feeds: Feeds) -> Outputs | None:
        try:
            return self._nodes.run(feeds, progress=self._progress) if self._nodes else None
        except ModelError:
            self._lose_node()
            return None

    def _lose_node(self) -> None:
        self._nodes = None
        self._unloadable_nodes += 1

    def _give_up(self, error: LibraryUnavailable) -> None:
        self._library, self.failure, self.tells_leaves = None, str(error), False

    @cached_property
    def _tree_nodes(self) -> list[bytes]:
        return tree_nodes(self._model)

    @cached_property
    def _leaf_of(self) -> Callable[[Ints], Ints]:
        """From [rows, trees] leaves as the library numbers them to node ids."""
        forest = self._model.ensembles[0].forest
        leaves = np.flatnonzero(forest.is_leaf)
        # One more slot after each tree's largest number takes those that name no leaf.
        last = np.maximum.reduceat(np.where(forest.is_leaf, forest.source_id, 0), forest.roots) + 1
        start = offsets(last + 1)
        table = np.full(start[-1], NONE, np.int32)
        table[start[forest.tree[leaves]] + forest.source_id[leaves]] = leaves
        return lambda numbers: table[start[:-1] + np.clip(numbers, NONE, last)]


class _Alone:
    def __init__(self, forest: Forest, run: Callable[[Feeds], Outputs | None]) -> None:
        self._forest, self._run = forest, run

    def outputs(self, feeds: Feeds) -> Outputs:
        if outputs := self._run(feeds):
            return outputs
        own = evaluate(self._forest, feeds[ROWS])
        return {"scores": own.scores} | ({} if own.labels is None else {"labels": own.labels})

    def reached(self, feeds: Feeds) -> None:
        return None
