"""A comparison in sentences, for the terminal, the page and the window alike."""

import math
from collections.abc import Sequence

import numpy as np

from tensorwood.comparison.inputs import InputChange, Topic
from tensorwood.comparison.reasons import PairedReasons
from tensorwood.comparison.scored import Scored, ScoredTable
from tensorwood.comparison.segments import Segment
from tensorwood.data.ids import id_column, row_title
from tensorwood.explanation.words import brief, signed
from tensorwood.model.arrays import Floats, Ints
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, number


def model_text(model: Model) -> str:
    """`XGBoost, 300 trees, 12 columns`"""
    trees = sum(each.forest.n_trees for each in model.ensembles)
    size = counted(trees, "tree") if model.ensembles else "converted"
    return f"{model.format.value}, {size}, {counted(len(model.columns), 'column')}"


def share_text(count: int, total: int) -> str:
    """Never 0% of some, nor 100% of not all."""
    share = 100 * count / max(total, 1)
    return "< 0.1%" if 0 < share < 0.1 else "> 99.9%" if 99.9 < share < 100 else f"{share:.1f}%"


def inputs_headline(changes: Sequence[InputChange]) -> str:
    def names(*topics: Topic) -> list[str]:
        return list(dict.fromkeys(each.column for each in changes if each.topic in topics))

    others = set(Topic) - {Topic.ADDED, Topic.REMOVED, Topic.OUTPUTS}
    groups = {"added": names(Topic.ADDED), "removed": names(Topic.REMOVED), "changed": names(*others)}
    parts = [f"{listed(columns, most=3)} {verb}" for verb, columns in groups.items() if columns]
    words = f"Columns: {'; '.join(parts)}." if parts else "Both take the same columns."
    return words + (" The outputs differ." if names(Topic.OUTPUTS) else "")


def headline(table: ScoredTable) -> str:
    count, moved, cutoff = len(table), int(table.moved.sum()), table.score.cutoff
    up, down = table.crossings()
    if not (moved or up or down):
        beyond = ", but for rounding" if table.change[table.finite].any() else ""
        return f"Both models give each of the {counted(count, 'row')} the same {table.score.title}{beyond}."
    if cutoff is None:
        share = share_text(moved, count)
        return f"The {table.score.title} changes for {moved:,} of {counted(count, 'row')} ({share})."
    at = f"the cut-off of {number(cutoff, exact=True)}"
    if not up + down:
        return f"None of the {counted(count, 'row')} crosses {at}."
    return (
        f"{up + down:,} of {counted(count, 'row')} ({share_text(up + down, count)}) "
        f"{'crosses' if up + down == 1 else 'cross'} {at}: {up:,} upward and {down:,} downward."
    )


def detail(table: ScoredTable) -> str:
    """What follows the headline."""
    sentences = []
    if table.finite.any() and table.moved.any():
        old, new = (_mean(each.scores[table.finite]) for each in table.sides)
        sizes = np.abs(table.change[table.finite])
        spread = f"half of the rows move by {brief(float(np.median(sizes)), 2)} or more"
        if 2 * (moved := int(table.moved.sum())) <= len(table):
            spread = f"{counted(moved, 'row moves', 'rows move')}, by up to {brief(float(sizes.max()), 2)}"
        sentences.append(f"The mean {table.score.title} goes from {old} to {new}, and {spread}.")
    if reclassed := int(table.reclassed.sum()):
        sentences.append(f"The likeliest class changes for {counted(reclassed, 'row')}.")
    return " ".join([*sentences, *cautions(table)])


def cautions(table: ScoredTable) -> list[str]:
    found, score = [], table.score
    if barely := int((~table.moved & (table.crossing != 0)).sum()):
        found.append(f"Of those that cross, {barely:,} lie on the cut-off, and move only by rounding.")
    if lost := int((~table.finite).sum()):
        found.append(f"{counted(lost, 'row')} with a score that is not a finite number are in no mean.")
    if score.cutoff is not None and not score.is_probability and table.moved.any():
        above = np.concatenate([score.above(each.scores) for each in table.sides])
        if above.all() or not above.any():
            found.append(
                f"Every score is {'above' if above.all() else 'at or below'} the cut-off: give another."
            )
    return found


def figures(table: ScoredTable) -> list[tuple[str, str, str]]:
    """Each a label, the old model's figure and the new one's."""
    lines = []
    if table.finite.any():
        old, new = (each.scores[table.finite] for each in table.sides)
        lines.append((f"Mean {table.score.title}", _mean(old), _mean(new)))
    if table.score.cutoff is not None:
        counts = [int(table.score.above(each.scores).sum()) for each in table.sides]
        before, now = (f"{count:,} ({share_text(count, len(table))})" for count in counts)
        lines.append((f"Rows above {number(table.score.cutoff, exact=True)}", before, now))
    return lines


def segment_titles(table: ScoredTable) -> tuple[str, ...]:
    crossing = () if table.score.cutoff is None else ("Cross up", "Cross down")
    return ("Segment", "Rows", "Old mean", "New mean", "Change", *crossing)


def segment_cells(table: ScoredTable, segment: Segment) -> tuple[str, ...]:
    means = (_score_text(mean) for mean in (segment.old_mean, segment.new_mean))
    crossing = () if table.score.cutoff is None else map("{:,}".format, table.crossings(segment.rows))
    return (
        segment.text,
        f"{len(segment.rows):,}",
        *means,
        change_text(segment.change, table.largest_change),
        *crossing,
    )


def row_cells(table: ScoredTable, row: int) -> tuple[str, str, str, str]:
    """Its name, both scores and the change."""
    old, new = (score_cell(each, row) for each in table.sides)
    return (
        row_title(table.named_rows, row),
        old,
        new,
        change_text(float(table.change[row]), table.largest_change),
    )


def score_cell(side: Scored, row: int) -> str:
    """Probabilities line up at the point."""
    words = side.score.text(float(side.scores[row]))
    return words.ljust(5, "0") if side.score.is_probability and words.startswith("0.") else words


def id_name(table: ScoredTable) -> str:
    return id_column(table.named_rows) or "Row"


def reason_lines(
    table: ScoredTable, found: PairedReasons, at: int, row: int
) -> list[tuple[str, str, str, str]]:
    """A line for each name, then the base, the sum and the score: its words, old, new and the change.

    `at` is the place of the table's `row` among those of `found`.
    """

    named = [f"{column.name} = {column.text(row)}" for column in table.columns]
    named += found.names[len(named) :]
    lines = [_line(found, at, words, both) for words, both in zip(named, found.values[:, at].T, strict=True)]
    bases = np.array([math.nan if each is None else each.base for each in found.accounts])
    sums = bases + np.where(found.has, found.values[:, at], 0).sum(axis=1)
    lines += [_line(found, at, "Base", bases), _line(found, at, "Sum", sums)]
    return [*lines, (table.score.title[:1].upper() + table.score.title[1:], *row_cells(table, row)[1:])]


def rest_line(found: PairedReasons, at: int, names: Ints) -> tuple[str, str, str, str]:
    sums = np.where(found.has[:, names].any(axis=1), np.nansum(found.values[:, at, names], axis=1), np.nan)
    return _line(found, at, counted(len(names), "other"), sums)


def reasons_note(found: PairedReasons) -> list[str]:
    old, new = found.accounts
    if old and new and not found.same_unit:
        return [f"In other units: {old.unit} (old) and {new.unit} (new)."]
    return [f"Base and reasons add up to the {each.title}." for each in (old or new,) if each]


def weight_text(share: float) -> str:
    return "" if math.isnan(share) else "< 1%" if 0 < share < 0.005 else f"{share:.0%}"


def change_text(change: float, largest: float | None = None) -> str:
    """Those of one list share the decimals that suit its `largest`, so that they line up."""
    size = abs(change if largest is None else largest)
    if not (1e-6 < size < 1e12 and math.isfinite(change)):
        return signed(change, 3)
    return f"{change:+,.{max(0, (2 if size < 1 else 3) - math.floor(math.log10(size)))}f}" if change else "0"


def _mean(scores: Floats) -> str:
    return _score_text(float(scores.mean()))


def _score_text(score: float) -> str:
    return f"{score:.3f}" if 0.01 <= abs(score) < 10 else brief(score, 3 if abs(score) < 1 else 5)


def _line(found: PairedReasons, at: int, words: str, both: Floats) -> tuple[str, str, str, str]:
    """A column that a model lacks has no reason, which counts as 0 in the change."""
    sizes = np.abs(np.nan_to_num(found.values[:, at])).max(axis=1)
    sizes = np.full(3, sizes.max()) if found.same_unit else np.append(sizes, 0)
    change = np.diff(np.nan_to_num(both))[0] if found.same_unit else math.nan
    old, new, moved = (
        "" if math.isnan(each) else change_text(each, size or None)
        for each, size in zip((*both, change), sizes, strict=True)
    )
    return words, old, new, moved
