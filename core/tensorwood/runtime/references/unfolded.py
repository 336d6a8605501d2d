"""A pipeline as it was before folding: its steps in turn on raw values, then its trees as they were trained.

The steps are Tensorwood's reading of the file. A booster runs in its own library, where that is installed.
"""

from contextlib import ExitStack

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.evaluate import Evaluation, combine, evaluate, leaf_values, reach
from tensorwood.model.forest import NONE
from tensorwood.model.model import FEATURES, Feeds, Model
from tensorwood.model.unfolded import Unfolded
from tensorwood.runtime.interpreter import interpret
from tensorwood.runtime.references.base import STORED, LibraryUnavailable
from tensorwood.runtime.references.leaves import leaf_finder
from tensorwood.runtime.references.library import LibraryPredictor

_MOST_LIBRARIES = 10
"""Each booster takes a process of its own."""
_BLOCK_CELLS = 1 << 22


class UnfoldedModel:
    """A model that has no pipeline is left to the interpreter. `rows` are those of the folded forest."""

    def __init__(self, model: Model, held: ExitStack, progress: Progress) -> None:
        self._model, self._held, self._progress = model, held, progress
        self._libraries: dict[int, LibraryPredictor | None] = {}
        self.library_names: dict[str, None] = {}
        """Of the boosters' libraries that have answered."""
        self.failure = ""
        """Why some booster was left to our evaluator, if one was."""

    def outputs(self, feeds: Feeds) -> dict[str, Array]:
        unfolded = self._model.ensembles[0].unfolded
        if self._model.host is None and unfolded and unfolded.is_booster and (library := self._library(0)):
            given = _feeds(unfolded, feeds[FEATURES])
            try:
                if (accepted := library.accepts(given)).any():
                    outputs = library.predict(given, self._progress)
                    own = self._interpret({FEATURES: feeds[FEATURES][~accepted]})
                    for name, values in outputs.items():
                        values[~accepted] = own[name]
                    self.library_names[library.name] = None
                    return outputs
            except LibraryUnavailable as error:
                self._lose(0, error)
        return self._interpret(feeds)

    def evaluation(self, index: int, rows: Array) -> Evaluation:
        ensemble = self._model.ensembles[index]
        if (unfolded := ensemble.unfolded) is None:
            return evaluate(ensemble.stored, rows, self._progress)
        forest = unfolded.trained
        step = max(1, _BLOCK_CELLS // max(forest.n_trees * forest.width, forest.n_features))
        parts = []
        for block in (rows[start : start + step] for start in range(0, max(1, len(rows)), step)):
            reached = self.reached(index, block)
            parts.append(combine(forest, leaf_values(forest, unfolded.matrix(block), reached), reached))
        return Evaluation.joined(parts)

    def reached(self, index: int, rows: Array) -> Ints:
        """[rows, trees] node ids, which folding keeps."""
        ensemble = self._model.ensembles[index]
        if (unfolded := ensemble.unfolded) is None:
            return reach(ensemble.stored, rows)
        given, forest = _feeds(unfolded, rows), unfolded.trained
        told = np.full((len(rows), forest.n_trees), NONE, np.int32)
        if len(rows) and (library := self._library(index)):
            try:
                if (leaves := library.leaves(given, self._progress)) is not None:
                    told, self.library_names[library.name] = leaf_finder(forest)(leaves), None
            except LibraryUnavailable as error:
                self._lose(index, error)
        untold = (told == NONE).any(axis=1)
        told[untold] = reach(forest, given[FEATURES][untold], progress=self._progress)
        return told

    def _interpret(self, feeds: Feeds) -> dict[str, Array]:
        return interpret(self._model, feeds, self._progress, self.evaluation)

    def _library(self, index: int) -> LibraryPredictor | None:
        unfolded = self._model.ensembles[index].unfolded
        if unfolded and unfolded.booster and index not in self._libraries:
            try:
                if len(self._libraries) >= _MOST_LIBRARIES:
                    raise LibraryUnavailable(f"Only {_MOST_LIBRARIES} boosters are run in their own library.")
                library = LibraryPredictor(unfolded.booster.model, progress=self._progress)
                self._libraries[index] = self._held.enter_context(library)
            except LibraryUnavailable as error:
                self._lose(index, error)
        return self._libraries.get(index)

    def _lose(self, index: int, error: LibraryUnavailable) -> None:
        self._libraries[index], self.failure = None, str(error)


def _feeds(unfolded: Unfolded, rows: Array) -> Feeds:
    stored = unfolded.stored(rows)
    return {FEATURES: unfolded.matrix(rows)} | ({} if stored is None else {STORED: stored})
