"""Folding: moving one-column preprocessing into the splits that read its result.

Each split stays one split in the same place, so node ids, leaves, C, D and V are those of the stored forest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorwood.base import limits
from tensorwood.model.arrays import Bools, Floats, FloatType, Ints, offsets
from tensorwood.model.columns import Column
from tensorwood.model.evaluate import goes_left
from tensorwood.model.features import Unseen
from tensorwood.model.forest import NONE, ZERO_BAND, Forest, Rule, Sets
from tensorwood.model.pieces import NumberLine, first_place
from tensorwood.model.steps import Step

_BLOCK_CELLS = 1 << 21
_WHOLE_IN_FLOAT32 = 2**24
_SHORT_DIGITS = 6
_WAVERING = 6


@dataclass(frozen=True, eq=False)
class _Tests:
    """What some splits become. All but `members` are [tests]."""

    rule: Ints
    threshold: Floats
    missing_left: Bools
    sizes: Ints  # of each one's set
    members: Floats  # the sets, end to end


def fold(stored: Forest, sources: Sequence[Step], columns: Sequence[Column]) -> Forest:
    """The forest over `columns` in which every row reaches the leaves that `stored` gives it after `sources`.

    There is a source for each feature of `stored`. One that a linear leaf reads must be a column itself.
    """
    used = [columns[sources[at].column] for at in np.unique(stored.feature[~stored.is_leaf]).tolist()]
    if stored.linear is None and all(column.dtype != "float64" for column in used):
        narrow = _fold(stored, sources, columns, np.float32)
        if _tells_whole_numbers(narrow, columns):
            return narrow
    return _fold(stored, sources, columns, np.float64)


def _tells_whole_numbers(forest: Forest, columns: Sequence[Column]) -> bool:
    """Whether rounding a large whole number to float32 leaves it on its side of every test."""
    is_whole = np.array([column.whole_range is not None for column in columns])
    splits = np.flatnonzero(~forest.is_leaf & is_whole[forest.feature])
    sets = [forest.sets[at] for at in np.unique(forest.set_id[splits]).tolist() if at != NONE]
    sizes = np.abs(np.concatenate([forest.threshold[splits], *sets]))
    return bool(((sizes < _WHOLE_IN_FLOAT32) | np.isinf(sizes)).all())


def _fold(stored: Forest, sources: Sequence[Step], columns: Sequence[Column], precision: FloatType) -> Forest:
    rule, threshold, set_id = stored.rule.copy(), stored.threshold.copy(), stored.set_id.copy()
    missing_left, zero_missing = stored.missing_left.copy(), stored.zero_missing.copy()
    sizes, members = [np.diff(stored.sets.start)], [stored.sets.members]
    n_sets, n_members = len(stored.sets), len(stored.sets.members)
    lines = {source.column: NumberLine(columns[source.column], precision) for source in sources}
    for feature, splits in _by_feature(stored):
        source = sources[feature]
        column = columns[source.column]
        unchanged = source.function is None and column.dtype == np.dtype(stored.precision).name
        unchanged &= stored.missing_value is None
        if unchanged and precision is stored.precision and not column.feature.categories:
            continue
        seen = source.cast(stored.precision)
        examples, test_of = _distinct(stored, splits)
        if column.feature.categories:
            tests = _on_categories(stored, examples, seen, column)
        else:
            tests = _on_numbers(stored, examples, seen, column, lines[source.column], precision)
        by_set = tests.rule >= Rule.IN
        rule[splits], threshold[splits] = tests.rule[test_of], tests.threshold[test_of]
        missing_left[splits], zero_missing[splits] = tests.missing_left[test_of], False
        set_id[splits] = np.where(by_set, n_sets + np.cumsum(by_set) - 1, NONE)[test_of]
        sizes.append(tests.sizes[by_set])
        members.append(tests.members)
        n_sets += int(by_set.sum())
        limits.SET_MEMBERS.check(n_members := n_members + len(tests.members))
    column_of = np.array([*(source.column for source in sources), NONE], np.int32)
    return replace(
        stored,
        n_features=len(columns),
        precision=precision,
        feature=column_of[stored.feature],
        rule=rule,
        threshold=threshold,
        missing_left=missing_left,
        zero_missing=zero_missing,
        set_id=set_id,
        sets=Sets(offsets(np.concatenate(sizes)), np.concatenate(members)),
        missing_value=None,
        linear=stored.linear and replace(stored.linear, feature=column_of[stored.linear.feature]),
    )


def _by_feature(forest: Forest) -> Iterator[tuple[int, Ints]]:
    splits = np.flatnonzero(~forest.is_leaf)
    splits = splits[np.argsort(forest.feature[splits], kind="stable")]
    features, starts = np.unique(forest.feature[splits], return_index=True)
    return zip(features.tolist(), np.split(splits, starts[1:]), strict=False)


def _distinct(forest: Forest, splits: Ints) -> tuple[Ints, Ints]:
    """One split for each distinct test among those of a feature, and [splits] which of these each asks."""
    kind = (forest.set_id[splits].astype(np.int64) + 1) * len(Rule) + forest.rule[splits]
    kind = kind * 4 + forest.missing_left[splits] * 2 + forest.zero_missing[splits]
    thresholds, threshold_id = np.unique(forest.threshold[splits], return_inverse=True)
    _, first, test_of = np.unique(
        kind * len(thresholds) + threshold_id, return_index=True, return_inverse=True
    )
    return splits[first], test_of


def _directions(forest: Forest, splits: Ints, values: Floats) -> Bools:
    """[splits, n] from values of that shape, or [n] for all the splits alike."""
    values = np.broadcast_to(values, (len(splits), values.shape[-1]))
    limits.FOLDED_CELLS.check(values.size)
    left = np.empty(values.shape, bool)
    step = max(1, _BLOCK_CELLS // max(1, values.shape[1]))
    for start in range(0, len(splits), step):
        block = values[start : start + step]
        asked = np.repeat(splits[start : start + step], block.shape[1])
        left[start : start + step] = goes_left(forest, asked, block.ravel()).reshape(block.shape)
    return left


def _on_categories(forest: Forest, splits: Ints, step: Step, column: Column) -> _Tests:
    """Try every category, an unseen one and a missing one. The set lists the side that unseen ones avoid."""
    count = len(column.feature.categories or ())
    codes = np.append(np.arange(count + 1.0), np.nan)
    left = _directions(forest, splits, np.asarray(step(column.fed(codes)), np.float64))
    known, missing_left = left[:, :count], left[:, -1]
    others_left = {
        Unseen.OTHER: left[:, count],
        Unseen.MISSING: missing_left,
        Unseen.REFUSED: 2 * known.sum(axis=1) > count,
    }[column.feature.unseen]
    test, code = np.nonzero(known != others_left[:, None])
    return _listing(test, code.astype(np.float64), others_left, missing_left)


def _listing(test: Ints, values: Floats, others_left: Bools, missing_left: Bools) -> _Tests:
    """Tests that send the listed values one way and all others the other. `test` is ascending."""
    sizes = np.bincount(test, minlength=len(others_left))
    single = sizes == 1
    rule = np.where(others_left, np.where(single, Rule.NE, Rule.NOT_IN), np.where(single, Rule.EQ, Rule.IN))
    threshold = np.zeros(len(sizes))
    threshold[single] = values[single[test]]
    return _Tests(rule, threshold, missing_left, sizes, values[~single[test]])


def _on_numbers(
    forest: Forest, splits: Ints, step: Step, column: Column, line: NumberLine, precision: FloatType
) -> _Tests:
    lowest_left, test, turns = _turns(forest, splits, step, line)
    missing_left = np.zeros(len(splits), bool)
    if not column.whole_range:
        missing = np.asarray(step(column.fed(np.array([np.nan]))), np.float64)
        missing_left = _directions(forest, splits, missing)[:, 0]

    # Turns that all come in adjacent pairs pick out single values. The others are the ends of ranges.
    count = np.bincount(test, minlength=len(splits))
    opens = (np.arange(len(test)) - offsets(count)[test]) % 2 == 0
    closes_next = (np.diff(turns, append=turns[-1:]) == 1) & (np.diff(test, append=NONE) == 0)
    by_ranges = np.bincount(test[opens & ~closes_next], minlength=len(splits)) > 0
    points = opens & ~by_ranges[test]
    listed = _listing(test[points], line.values(turns[points]), lowest_left, missing_left)
    rule, threshold = listed.rule, listed.threshold

    single = count == 1
    at = turns[single[test]]
    rule[single], threshold[single] = _thresholds(
        forest.rule[splits[single]], lowest_left[single], line.values(at - 1), line.values(at), precision
    )
    # Only a missing value can go the other way, if anything does.
    never = count == 0
    rule[never], threshold[never] = np.where(lowest_left[never], Rule.LE, Rule.GT), np.inf
    by_ranges &= ~single
    rule[by_ranges] = Rule.IN_RANGES

    from_lowest = np.flatnonzero(by_ranges & lowest_left)
    owner = np.concatenate([test[points][rule[test[points]] >= Rule.IN], from_lowest, test[by_ranges[test]]])
    ends = line.values(turns[by_ranges[test]])
    members = np.concatenate([listed.members, np.full(len(from_lowest), -np.inf), ends])
    sizes = np.bincount(owner, minlength=len(splits))
    return _Tests(rule, threshold, missing_left, sizes, members[np.argsort(owner, kind="stable")])


def _turns(forest: Forest, splits: Ints, step: Step, line: NumberLine) -> tuple[Bools, Ints, Ints]:
    """[tests] whether the lowest value goes left; then each place where a test turns, with that test."""
    first, last = line.pieces(step.then(np.positive, breaks=_holes(forest, splits)))
    at_first, at_last = (_directions(forest, splits, line.through(step, ends)) for ends in (first, last))
    within, piece = np.nonzero(at_first != at_last)

    def has_turned(places: Ints) -> Bools:
        left = _directions(forest, splits[within], line.through(step, places))
        turned: Bools = left == at_last[within, piece][:, None]
        return turned

    inside = first_place(has_turned, first[piece], last[piece])
    # A function such as cbrt can waver in its last bit. Of the turns that makes, take one that is right for
    # the threshold and both its neighbours.
    near = np.clip(
        inside[:, None] + np.arange(-_WAVERING, _WAVERING + 1), first[piece, None], last[piece, None]
    )
    turned, each = has_turned(near), np.arange(len(near))
    earliest, latest = (
        near[each, turned.argmax(axis=1)],
        near[each, -1 - (~turned[:, ::-1]).argmax(axis=1)] + 1,
    )
    inside = np.where(_tie_is_low(forest.rule[splits[within]], at_first[within, piece]), earliest, latest)
    between, before = np.nonzero(at_last[:, :-1] != at_first[:, 1:])
    test, turns = np.concatenate([within, between]), np.concatenate([inside, first[before + 1]])
    order = np.lexsort((turns, test))
    return at_first[:, 0], test[order], turns[order]


def _holes(forest: Forest, splits: Ints) -> Floats:
    """Values between which none of these tests can turn more than once."""
    rule, set_ids = forest.rule[splits], np.unique(forest.set_id[splits]).tolist()
    members = np.unique(np.concatenate([np.zeros(0), *(forest.sets[at] for at in set_ids if at != NONE)]))
    holes = [members, forest.threshold[splits[(rule == Rule.EQ) | (rule == Rule.NE)]]]
    if np.isin(rule, (Rule.IN_FLOOR, Rule.IN_TRUNC)).any():
        holes += [members - 1, members + 1]
    if forest.zero_missing[splits].any():
        holes.append(np.array([-ZERO_BAND, ZERO_BAND]))
    if forest.missing_value is not None:
        holes.append(np.array([forest.missing_value]))
    return np.unique(np.concatenate(holes))


def _thresholds(
    stored: Ints, low_left: Bools, below: Floats, above: Floats, precision: FloatType
) -> tuple[Ints, Floats]:
    """A cut between two neighbours has two exact forms: `≤ below` and `< above`.

    The round number reads better; failing that, the value on the stored threshold keeps its side.
    """
    round_below, round_above = _is_round(below, precision), _is_round(above, precision)
    use_below = np.where(round_below == round_above, _tie_is_low(stored, low_left), round_below)
    rule = np.where(low_left, np.where(use_below, Rule.LE, Rule.LT), np.where(use_below, Rule.GT, Rule.GE))
    return rule, np.where(use_below, below, above)


def _tie_is_low(stored: Ints, low_left: Bools) -> Bools:
    found: Bools = np.isin(stored, (Rule.LT, Rule.GT)) != low_left
    return found


def _is_round(values: Floats, precision: FloatType) -> Bools:
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_SHORT_DIGITS - 1 - np.floor(np.log10(np.abs(values))))
        found: Bools = (values == 0) | ((np.rint(values * scale) / scale).astype(precision) == values)
    return found
