"""A pipeline as it was before folding: its steps in turn on raw values, then its trees as they were trained.

The steps are Tensorwood's reading of the file. A booster runs in its own library, where that is installed.
"""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from tensorwood.base.progress import Progress
from tensorwood.graph.files import host_graph
from tensorwood.model.arrays import Array, Bools, Floats, Ints
from tensorwood.model.columns import some_rows
from tensorwood.model.evaluate import Evaluation, combine, evaluate, leaf_values, reach
from tensorwood.model.forest import NONE
from tensorwood.model.model import FEATURES, Feeds, Model
from tensorwood.model.unfolded import Booster, Unfolded, Wrapper
from tensorwood.runtime.interpreter import interpret
from tensorwood.runtime.references.base import STORED, LibraryUnavailable, none_in_row
from tensorwood.runtime.references.leaves import leaf_finder
from tensorwood.runtime.references.library import LibraryPredictor
from tensorwood.runtime.references.tables import strange_codes
from tensorwood.runtime.references.wrappers import WrapperRun

_MOST_LIBRARIES = 10
"""Each booster takes a process of its own."""
_BLOCK_CELLS = 1 << 22


class UnfoldedModel:
    """A model that has no pipeline is left to the interpreter. `rows` are those of the folded forest."""

    def __init__(self, model: Model, held: ExitStack, progress: Progress) -> None:
        self._model, self._held, self._progress = model, held, progress
        self._libraries: dict[Booster, LibraryPredictor | None] = {}
        self.library_names: dict[str, None] = {}
        """Of the boosters' libraries that have answered."""
        self.failure = ""
        """Why some booster was left to our evaluator, if one was."""

    def for_probes(self) -> "UnfoldedModel":
        """For rows with made-up derived columns, which a booster that looks up its own would not heed."""
        if not self._model.lookups:
            return self
        ensembles = tuple(
            replace(each, unfolded=each.unfolded and replace(each.unfolded, booster=None))
            for each in self._model.ensembles
        )
        return UnfoldedModel(replace(self._model, ensembles=ensembles), self._held, self._progress)

    def outputs(self, feeds: Feeds) -> dict[str, Array]:
        outputs = self._outputs(feeds)
        if not self._model.drop_in and (strange := self._strange(feeds[FEATURES])).any():
            for name, values in interpret(self._model, some_rows(feeds, strange), self._progress).items():
                outputs[name][strange] = values
        return outputs

    def _outputs(self, feeds: Feeds) -> dict[str, Array]:
        if self._model.wrapper:
            return self._member_by_member(self._model.wrapper, feeds)
        unfolded = self._model.ensembles[0].unfolded
        if (
            self._model.host is None
            and unfolded
            and unfolded.is_booster
            and (library := self._library(unfolded))
        ):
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
                self._lose(unfolded, error)
        return self._interpret(feeds)

    def evaluation(self, index: int, rows: Array) -> Evaluation:
        ensemble = self._model.ensembles[index]
        if ensemble.unfolded is None:
            return evaluate(ensemble.stored, rows, self._progress)
        found, strange = self._evaluation(ensemble.unfolded, rows), self._strange(rows)
        for name, values in vars(evaluate(ensemble.forest, rows[strange])).items():
            if values is not None:
                getattr(found, name)[strange] = values
        return found

    def reached(self, index: int, rows: Array) -> Ints:
        """[rows, trees] node ids, which folding keeps."""
        ensemble = self._model.ensembles[index]
        if ensemble.unfolded is None:
            return reach(ensemble.stored, rows)
        reached, strange = self._reached(ensemble.unfolded, rows), self._strange(rows)
        reached[strange] = reach(ensemble.forest, rows[strange])
        return reached

    def _strange(self, rows: Array) -> Bools:
        """[rows] with a code that is no category's. No pipeline can be given those, so they stay folded."""
        return ~none_in_row(strange_codes([column.feature for column in self._model.columns], rows))

    def _evaluation(self, unfolded: Unfolded, rows: Array) -> Evaluation:
        forest = unfolded.trained
        step = max(1, _BLOCK_CELLS // max(forest.n_trees * forest.width, forest.n_features))
        parts = []
        for block in (rows[start : start + step] for start in range(0, max(1, len(rows)), step)):
            reached = self._reached(unfolded, block)
            matrix = unfolded.matrix(block)
            parts.append(combine(forest, leaf_values(forest, matrix, reached), reached, matrix))
        return Evaluation.joined(parts)

    def _reached(self, unfolded: Unfolded, rows: Array) -> Ints:
        given, forest = _feeds(unfolded, rows), unfolded.trained
        told = np.full((len(rows), forest.n_trees), NONE, np.int32)
        if len(rows) and (library := self._library(unfolded)):
            try:
                if (leaves := library.leaves(given, self._progress)) is not None:
                    told, self.library_names[library.name] = leaf_finder(forest)(leaves), None
            except LibraryUnavailable as error:
                self._lose(unfolded, error)
        untold = (told == NONE).any(axis=1)
        told[untold] = reach(forest, given[FEATURES][untold], progress=self._progress)
        return told

    def _member_by_member(self, wrapper: Wrapper, feeds: Feeds) -> dict[str, Array]:
        run = WrapperRun(self._all_columns(wrapper, feeds), self._evaluation, self._reached)
        outputs = run.outputs(wrapper.root)
        if run.refused.any():
            for name, values in self._interpret(some_rows(feeds, run.refused)).items():
                outputs[name][run.refused] = values
        return outputs

    def _all_columns(self, wrapper: Wrapper, feeds: Feeds) -> Floats:
        """[rows, raw and derived columns] The host makes those that mix columns, such as a PCA's."""
        count, made = len(self._model.columns), wrapper.root.all_made
        rows = np.pad(feeds[FEATURES][:, :count].astype(np.float64), [(0, 0), (0, len(wrapper.derived))])
        mixed = {at: place for at, place in enumerate(wrapper.derived, count) if at not in made}
        if mixed and self._model.host:
            host = host_graph(self._model)
            wanted = {tensor for tensor, _ in mixed.values()}
            host.graph.output.extend(value for value in host.graph.value_info if value.name in wanted)
            found = interpret(replace(self._model, host=host.SerializeToString()), feeds, self._progress)
            for at, (tensor, place) in mixed.items():
                rows[:, at] = found[tensor][:, place] if tensor in found else 0
        return rows

    def _interpret(self, feeds: Feeds) -> dict[str, Array]:
        return interpret(self._model, feeds, self._progress, self.evaluation)

    def _library(self, unfolded: Unfolded) -> LibraryPredictor | None:
        if (booster := unfolded.booster) is None:
            return None
        if booster not in self._libraries:
            try:
                if len(self._libraries) >= _MOST_LIBRARIES:
                    raise LibraryUnavailable(f"Only {_MOST_LIBRARIES} boosters are run in their own library.")
                library = LibraryPredictor(booster.model, progress=self._progress)
                self._libraries[booster] = self._held.enter_context(library)
            except LibraryUnavailable as error:
                self._lose(unfolded, error)
        return self._libraries[booster]

    def _lose(self, unfolded: Unfolded, error: LibraryUnavailable) -> None:
        assert unfolded.booster is not None
        self._libraries[unfolded.booster], self.failure = None, str(error)


def _feeds(unfolded: Unfolded, rows: Array) -> Feeds:
    stored = unfolded.stored(rows)
    return {FEATURES: unfolded.matrix(rows)} | ({} if stored is None else {STORED: stored})
