"""`Explainer`: a whole model's SHAP values, by raw column."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tensorwood.analysis import additive
from tensorwood.analysis.score import score_of
from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent, span
from tensorwood.explanation.shapley.values import Shapley
from tensorwood.explanation.shapley.weights import counted_weights
from tensorwood.model.arrays import Floats, Ints, offsets
from tensorwood.model.columns import Feeds, row_count, some_rows
from tensorwood.model.evaluate import evaluate
from tensorwood.model.features import feature_name
from tensorwood.model.forest import Aggregate
from tensorwood.model.lineage import Derived
from tensorwood.model.model import Ensemble, Model
from tensorwood.model.phrases import counted, listed, quoted
from tensorwood.runtime.ensemble_rows import ensemble_rows

SLOPES = "(slopes within leaves)"
UNSCORED = "(no leaf with a score)"
_BLOCK_VALUES = 1 << 23
_FEW_ROWS = 100
_ROUNDING = 1e-15
"""Of the largest leaf."""


@dataclass(frozen=True, eq=False)
class Reasons:
    """SHAP values: for each row and output, `base` and the row's `values` add up to the margin."""

    values: Floats = field(repr=False)  # [rows, columns, outputs] float64
    base: Floats  # [outputs]
    columns: tuple[str, ...]
    """The model's raw columns, in its order. Any further ones are explained in `notes`."""
    outputs: tuple[str, ...]
    notes: tuple[str, ...]
    """What a reader must know of what is being explained."""

    @property
    def margins(self) -> Floats:
        """[rows, outputs]"""
        margins: Floats = self.base + self.values.sum(axis=1)
        return margins

    @property
    def importance(self) -> Floats:
        """[columns, outputs] the mean absolute reason."""
        known = ~np.isnan(self.values)
        mean: Floats = np.abs(self.values).sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        return mean


@dataclass(frozen=True, eq=False)
class Part:
    """One ensemble's part in the reasons."""

    shapley: Shapley
    player_of: Ints  # [features]
    column_of: dict[int, int]
    """By feature, for those that have a column to themselves."""
    shares: Floats  # [players past the raw columns, columns] where each one's value goes
    rest: int | None
    """The column for what no split accounts for."""
    to_outputs: Floats  # [its margins, outputs]
    raw: int

    @cached_property
    def noise(self) -> Floats:
        """[its margins] a value below this is only rounding. It becomes 0, lest it be named as a reason."""
        forest = self.shapley.forest
        largest = np.zeros(forest.n_outputs)
        by_tree = np.maximum.reduceat(np.nan_to_num(np.abs(forest.value), posinf=0), forest.roots)
        np.maximum.at(largest, forest.tree_output[:, None] + np.arange(forest.width), by_tree)
        return _ROUNDING * largest

    def feature_shares(self, column: int) -> Floats:
        """[features] how much of each one's player goes to a column."""
        shares: Floats = np.append(np.arange(self.raw) == column, self.shares[:, column])[self.player_of]
        return shares


class Explainer:
    """Keeps what it has worked out of the model, so keep it while the model and the table stay."""

    def __init__(
        self, model: Model, table: Feeds | None = None, progress: Progress = silent, *, recount: bool = False
    ) -> None:
        """Node weights are counted from `table` where the file has none or, with `recount`, everywhere."""
        refuse_unexplainable(model)
        self.model = model
        self.raw = len(model.columns)
        self.counted = recount or any(each.forest.weight is None for each in model.ensembles)
        """The reasons depend on the table."""
        own = [d for e in model.ensembles for d in e.derived if len(d.origins) != 1 and not d.credited]
        self.derived = tuple(dict.fromkeys(own))
        """The columns after the raw ones."""
        self.features = features = tuple(column.feature for column in model.columns)
        self.columns = (
            *(feature_name(features, at) for at in range(self.raw)),
            *(each.name or f"derived column {at}" for at, each in enumerate(self.derived)),
            *dict.fromkeys(filter(None, map(_rest, model.ensembles))),
        )
        self.starts = offsets(np.array([each.forest.n_outputs for each in model.ensembles]))
        """[ensembles + 1] where each one's margins start, side by side."""
        self.combining: additive.Affine | None = None
        """From the forests' scores to the model's, where nodes lie between that only scale and add."""
        self.outputs = tuple(name for each in model.ensembles for name in _margin_names(model, each))
        whole = self._whole()
        self.summed = whole is not None
        """The outputs are the model's own scores, and not each ensemble's margins."""
        kinds = {(each.forest.head, each.forest.n_outputs) for each in model.ensembles}
        several = len(model.ensembles) > 1 and all(each.every_row for each in model.ensembles)
        self.alike = several and len(kinds) == 1 and not self.summed
        """The ensembles' margins are of one kind, so that their mean has a sense."""
        whole = whole or additive.Affine(np.eye(len(self.outputs)), np.zeros(len(self.outputs)))
        self.parts = []
        for index, (ensemble, step) in enumerate(self.each(progress)):
            weight = ensemble.forest.weight
            if weight is None or recount:
                weight = np.zeros(ensemble.forest.n_nodes)
                if table is not None:
                    reaching = ensemble_rows(model, table, index, span(step, 0, 0.2)).rows
                    weight = counted_weights(ensemble.forest, reaching, span(step, 0.2, 1))
            self.parts.append(
                self._part(ensemble, weight, whole.matrix[slice(*self.starts[index : index + 2])])
            )
        self.base: Floats = whole.shift + sum(part.shapley.base @ part.to_outputs for part in self.parts)
        self.weights_note = _weights_note(table, recount) if self.counted else ""
        self.notes = tuple(filter(None, (self.weights_note, *self._notes())))

    def reasons(self, feeds: Feeds, progress: Progress = silent) -> Reasons:
        values = np.zeros((row_count(feeds), len(self.columns), len(self.outputs)))
        for rows, block in self.blocks(feeds, progress):
            values[rows] = block.values
        return Reasons(values, self.base, self.columns, self.outputs, self.notes)

    def blocks(self, feeds: Feeds, progress: Progress = silent) -> Iterator[tuple[slice, Reasons]]:
        """The reasons of some rows at a time, for those who need not hold them all."""
        count = row_count(feeds)
        step = max(1, _BLOCK_VALUES // (len(self.columns) * len(self.outputs)))
        for start in range(0, count, step):
            rows = slice(start, min(start + step, count))
            values = self._values(some_rows(feeds, rows), span(progress, start / count, rows.stop / count))
            yield rows, Reasons(values, self.base, self.columns, self.outputs, self.notes)

    def _values(self, feeds: Feeds, progress: Progress) -> Floats:
        count = row_count(feeds)
        values = np.zeros((count, len(self.columns), len(self.outputs)))
        for index, (part, (ensemble, step)) in enumerate(zip(self.parts, self.each(progress), strict=True)):
            forest, seen = ensemble.forest, ensemble_rows(self.model, feeds, index, span(step, 0, 0.05))
            players = part.shapley.values(seen.rows, span(step, 0.05, 1))  # [rows, players, margins]
            players[np.abs(players) < part.noise] = 0
            own = np.zeros((len(players), len(self.columns), forest.n_outputs))
            own[:, : min(self.raw, players.shape[1])] = players[:, : self.raw]
            if len(part.shares):
                own += part.shares.T @ players[:, self.raw :]
            if forest.offset is not None:
                own[:, forest.offset, range(forest.n_outputs)] = seen.rows[:, forest.offset].astype(
                    forest.precision
                )
            if part.rest is not None:
                own[:, part.rest] = evaluate(forest, seen.rows).margins - part.shapley.base - own.sum(axis=1)
            if self.summed:
                values += own @ part.to_outputs
                continue
            once = np.bincount(seen.source_row, minlength=count) == 1
            outputs = slice(*self.starts[index : index + 2])
            values[~once, :, outputs] = np.nan
            values[once, :, outputs] = own[once[seen.source_row]]
        return values

    def each(self, progress: Progress) -> Iterator[tuple[Ensemble, Progress]]:
        """The ensembles, with their parts of a job."""
        done = offsets(np.array([each.forest.n_nodes for each in self.model.ensembles]))
        for index, ensemble in enumerate(self.model.ensembles):
            yield ensemble, span(progress, *(done[index : index + 2] / done[-1]))

    def _whole(self) -> additive.Affine | None:
        """From the margins of several ensembles to the model's scores, where the reasons add up that far."""
        model = self.model
        if model.host is None or not (model.combining.operators or len(model.ensembles) > 1):
            return None
        try:
            score = score_of(model)
        except ModelError:  # It gives only labels.
            return None
        self.combining = additive.of_host(model, score.output)
        heads = [additive.of_head(each.forest.head, each.forest.n_outputs) for each in model.ensembles]
        if self.combining is None or len(heads) == 1 or not all(heads):
            return None
        starts = offsets(np.array([len(head.shift) for head in heads if head]))
        pieces = list(zip(filter(None, heads), np.split(self.combining.matrix, starts[1:-1]), strict=True))
        if not all(piece.any() for _, piece in pieces):  # An ensemble serves another output, or other trees.
            return None
        self.outputs = tuple(score.name(at) for at in range(len(score.labels)))
        return additive.Affine(
            np.vstack([head.matrix @ piece for head, piece in pieces]),
            self.combining.shift + sum(head.shift @ piece for head, piece in pieces),
        )

    def _part(self, ensemble: Ensemble, weight: Floats, to_outputs: Floats) -> Part:
        """What is made of one column plays as that column; combinations of the same columns play as one."""
        players: dict[Derived | frozenset[int], int] = {}
        player_of = list(range(ensemble.forest.n_features - len(ensemble.derived)))
        for each in ensemble.derived:
            if len(owners := each.credited or each.origins) == 1:
                player_of += owners
            else:
                player_of.append(players.setdefault(each.credited or each, self.raw + len(players)))
        shares = np.zeros((len(players), len(self.columns)))
        for row, key in zip(shares, players, strict=True):
            columns = list(key) if isinstance(key, frozenset) else [self.raw + self.derived.index(key)]
            row[columns] = 1 / len(columns)
        rest = self.columns.index(name, self.raw) if (name := _rest(ensemble)) else None
        first = len(player_of) - len(ensemble.derived)
        column_of = {at: at for at in range(first)} | {
            at: self.raw + self.derived.index(each)
            for at, each in enumerate(ensemble.derived, first)
            if each in self.derived
        }
        shapley = Shapley(ensemble.forest, weight, np.array(player_of))
        return Part(shapley, np.array(player_of), column_of, shares, rest, to_outputs, self.raw)

    def _notes(self) -> Iterator[str]:
        model, ensembles = self.model, self.model.ensembles
        if len(ensembles) > 1 and not self.summed:
            if self.combining is None or (np.count_nonzero(self.combining.matrix, axis=0) > 1).any():
                yield (
                    f"The model has {len(ensembles)} ensembles, and its score is not a weighted sum of their "
                    "margins. So there are reasons for each ensemble's own margin"
                    + (", and for the mean of those." if self.alike else ", but none for the final score.")
                )
        elif model.combining.operators and self.combining is None:
            yield (
                "A further step, which is not additive, turns the trees' margin into the final score. The "
                "reasons explain the margin before that step."
            )
        if self.derived:
            names = listed(self.columns[self.raw :][: len(self.derived)], quoted, most=4)
            yield (
                f"The trees read {counted(len(self.derived), 'column')} that the model computes from several "
                f"of yours: {names}. Those have reasons of their own, which cannot be divided exactly."
            )
        if any(each.credited and len(each.origins) > 1 for e in ensembles for each in e.derived):
            yield (
                "As in CatBoost, a combination has one reason, which the columns whose categories it counts "
                "share equally. A column that it only tests, as in “income > 40”, gets no part of that."
            )
        if SLOPES in self.columns[self.raw :]:
            yield (
                "The leaves are linear. The columns' reasons explain the leaves' plain values, and "
                f"{quoted(SLOPES)} holds what the slopes add to those."
            )
        if UNSCORED in self.columns[self.raw :]:
            yield f"An output that no reached leaf scores loses its base. {quoted(UNSCORED)} holds that."
        if not all(each.every_row for each in ensembles):
            yield "An ensemble in a branch or a loop has reasons only for rows that reach it just once."


def refuse_unexplainable(model: Model) -> None:
    if not model.ensembles:
        raise ModelError(
            "This file holds no tree operators, so it has no reasons. If it is a converted file, explain the "
            "model that it was converted from."
        )
    for ensemble in model.ensembles:
        if (aggregate := ensemble.forest.aggregate) in (Aggregate.MIN, Aggregate.MAX):
            raise ModelError(
                f"The model takes the {aggregate.value} of its trees, and reasons need trees that are added "
                "up or averaged. Follow a row's path through each tree instead."
            )


def _rest(ensemble: Ensemble) -> str | None:
    forest = ensemble.forest
    if forest.linear is not None:
        return SLOPES
    return UNSCORED if forest.carried is not None and forest.base.any() else None


def _margin_names(model: Model, ensemble: Ensemble) -> list[str]:
    forest, labels = ensemble.forest, ensemble.forest.head.labels
    known = ensemble.output_names or (labels.classes if labels else ())
    names = list(map(str, known if len(known) == forest.n_outputs else range(forest.n_outputs)))
    if len(model.ensembles) == 1:
        return ["margin"] if len(names) == 1 else names
    name = ensemble_name(model, ensemble)
    return [name] if len(names) == 1 else [f"{name}: {each}" for each in names]


def ensemble_name(model: Model, ensemble: Ensemble) -> str:
    """One that no other of the model's ensembles has."""
    if ensemble.name and sum(each.name == ensemble.name for each in model.ensembles) == 1:
        return ensemble.name
    return f"{ensemble.name or 'ensemble'} {model.ensembles.index(ensemble) + 1}"


def _weights_note(table: Feeds | None, recount: bool) -> str:
    if table is None:
        return (
            "The file holds no node weights, and there is no table to count them from, so both sides of each "
            "split count equally. Load data for reasons that compare a row with real ones."
        )
    rows = counted(count := row_count(table), "row")
    if recount:
        cause = f"Node weights were counted from the background table's {rows}"
    else:
        cause = f"The file holds no node weights, so they were counted from the table's {rows}"
    few = (
        " That is too few to stand for the training data, so use a larger table." if count < _FEW_ROWS else ""
    )
    return f"{cause}. The reasons compare a row with those rows.{few}"
