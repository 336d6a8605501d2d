"""What changed in what two models take and give. It needs no data."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from tensorwood.analysis.score import Score
from tensorwood.comparison.classes import kind_of
from tensorwood.comparison.columns import ColumnPair, column_names
from tensorwood.comparison.names import meaning
from tensorwood.data.scale import thresholds
from tensorwood.model.arrays import Floats
from tensorwood.model.cityhash import category_hash
from tensorwood.model.columns import Column
from tensorwood.model.features import Category, Feature, Unseen
from tensorwood.model.forest import Rule
from tensorwood.model.hashed import stand_in
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, number, quoted

_SET_RULES = (Rule.IN, Rule.IN_FLOOR, Rule.IN_TRUNC, Rule.NOT_IN)
_LEAST_CUTS = 3
_UNSEEN = {Unseen.REFUSED: "refused", Unseen.MISSING: "taken for missing", Unseen.OTHER: "none of the others"}


class Topic(enum.Enum):
    """The value is what the JSON document says."""

    ADDED = "added"
    REMOVED = "removed"
    RENAMED = "renamed"
    MOVED = "moved"
    TYPE = "type"
    CATEGORIES = "categories"
    CODES = "codes"
    UNSEEN = "unseen"
    MISSING = "missing"
    SCALE = "scale"
    USE = "use"
    OUTPUTS = "outputs"


@dataclass(frozen=True)
class InputChange:
    column: str
    """Empty for a change in the outputs."""
    topic: Topic
    text: str

    def __str__(self) -> str:
        return f"{self.column or 'Outputs'}: {self.text}"


@dataclass(frozen=True, eq=False)
class _Use:
    """What one model does with one raw column."""

    name: str | None
    column: Column
    splits: int | None
    """Those on columns that are derived from it included. None for a file without trees."""
    by_sets: bool
    cuts: Floats  # [thresholds] ascending
    missing_value: float | None

    @property
    def feature(self) -> Feature:
        return self.column.feature

    @property
    def categories(self) -> tuple[Category, ...]:
        return self.feature.categories or self.feature.numbers

    @property
    def kind(self) -> str:
        if self.feature.offset:
            return "an offset"
        if self.column.is_free_text:
            return "text"
        if self.feature.is_categorical or self.feature.numbers:
            return "a category"
        return "a category's number" if self.by_sets else "a number"


def input_changes(old: Model, new: Model, pairs: Sequence[ColumnPair]) -> list[InputChange]:
    ours, theirs, moved, found = _uses(old), _uses(new), _moved(pairs), []
    for pair in pairs:
        if pair.old is None or pair.new is None:
            use = ours[pair.old] if pair.old is not None else theirs[pair.new or 0]
            read = "" if use.splits is None or use.feature.offset else f", in {counted(use.splits, 'split')}"
            added = Topic.ADDED, f"Added, as {use.kind}{read}."
            changes = [added if pair.old is None else (Topic.REMOVED, f"Removed. It was {use.kind}{read}.")]
        else:
            changes = list(_changes(ours[pair.old], theirs[pair.new]))
            if pair.old in moved:
                changes.append((Topic.MOVED, f"Moved from position {pair.old + 1} to {pair.new + 1}."))
        found += [InputChange(pair.name, *change) for change in changes]
    order = list(Topic)
    return sorted(found, key=lambda change: order.index(change.topic) if change.topic in order[:2] else 2)


def output_changes(old: Score, new: Score) -> list[InputChange]:
    ours, theirs = ([meaning(label) for label in each.labels] for each in (old, new))
    noun, texts = "classes" if old.of_classes else "outputs", []
    if kind_of(old) != kind_of(new):
        texts.append(f"Now {kind_of(new)}; before, {kind_of(old)}.")
    elif ours != theirs and len(ours + theirs) > 2:
        what = "are in another order" if set(ours) == set(theirs) else "differ"
        now, before = (listed(each.labels, most=12) for each in (new, old))
        texts.append(f"The {noun} {what}: now {now}; before, {before}.")
    return [InputChange("", Topic.OUTPUTS, text) for text in texts]


def _uses(model: Model) -> list[_Use]:
    count = len(model.columns)
    splits, by_sets = np.zeros(count, np.int64), np.zeros(count, bool)
    for ensemble in model.ensembles:
        forest = ensemble.forest
        own = np.bincount(forest.feature[~forest.is_leaf], minlength=count + len(ensemble.derived))
        splits += own[:count]
        for derived, times in zip(ensemble.derived, own[count:], strict=False):
            splits[list(derived.origins)] += times
        sets = np.flatnonzero(~forest.is_leaf & np.isin(forest.rule, _SET_RULES) & (forest.feature < count))
        # An empty set only asks whether a value is missing.
        by_sets[forest.feature[sets[np.diff(forest.sets.start)[forest.set_id[sets]] > 0]]] = True
    cuts = thresholds(model) if model.ensembles else {}
    return [
        _Use(
            name,
            column,
            int(splits[at]) if model.ensembles else None,
            bool(by_sets[at]),
            cuts.get(at, np.zeros(0)),
            model.ensembles[0].forest.missing_value if model.ensembles else None,
        )
        for at, (name, column) in enumerate(zip(column_names(model), model.columns, strict=True))
    ]


def _moved(pairs: Sequence[ColumnPair]) -> set[int]:
    """By old position: those that were taken out of the order, and not those that they merely shifted."""
    shared = {pair.old: pair.new for pair in pairs if pair.old is not None and pair.new is not None}
    before, now = sorted(shared), sorted(shared, key=shared.__getitem__)
    runs = SequenceMatcher(None, before, now, autojunk=False).get_matching_blocks()
    kept = {at for start, _, size in runs for at in before[start : start + size]}
    return {at for at in before if at not in kept and shared[at] != at}


def _changes(old: _Use, new: _Use) -> Iterator[tuple[Topic, str]]:
    if old.name and new.name and old.name != new.name:
        yield Topic.RENAMED, f"Now named {quoted(new.name)}; before, {quoted(old.name)}."
    if old.feature.doubt or new.feature.doubt:
        if old.feature != new.feature:
            yield Topic.CATEGORIES, "A file leaves open which categories it has, so they were not compared."
    elif old.kind != new.kind:
        yield Topic.TYPE, f"Now {new.kind}; before, {old.kind}."
    elif old.categories or new.categories:
        yield from _category_changes(old, new)
    elif min(len(old.cuts), len(new.cuts)) >= _LEAST_CUTS and _are_apart(old.cuts, new.cuts):
        now, before = (f"{number(each.cuts[0])} to {number(each.cuts[-1])}" for each in (new, old))
        yield Topic.SCALE, f"Its thresholds now run from {now}; before, {before}. Its unit may have changed."
    if (takes := new.column.domain.takes_missing) != old.column.domain.takes_missing:
        yield Topic.MISSING, f"A missing value is {'now accepted' if takes else 'now refused'}."
    if None not in (old.splits, new.splits) and old.missing_value != new.missing_value:
        now, before = (
            "no number" if each is None else number(each) for each in (new.missing_value, old.missing_value)
        )
        yield Topic.MISSING, f"Now {now} counts as missing; before, {before}."
    if old.splits is not None and new.splits is not None and bool(old.splits) != bool(new.splits):
        gone = f"No split reads it now; {old.splits:,} did."
        yield (
            Topic.USE,
            gone if old.splits else f"Now read by {counted(new.splits, 'split')}; before, by none.",
        )


def _are_apart(one: Floats, other: Floats) -> bool:
    """Each has most of its thresholds outside all of the other's, or one spans a sliver of the other."""
    narrow, wide = sorted((one, other), key=lambda cuts: cuts[-1] - cuts[0])
    within = np.mean((wide >= narrow[0]) & (wide <= narrow[-1]))
    return bool(within < 0.1 and not wide[0] <= np.median(narrow) <= wide[-1])


def _category_changes(old: _Use, new: _Use) -> Iterator[tuple[Topic, str]]:
    hashed = old.feature.hashes is not None or new.feature.hashes is not None
    ours, theirs = _codes(old, hashed), _codes(new, hashed)
    added = [new.categories[code] for key, code in theirs.items() if key not in ours]
    dropped = [old.categories[code] for key, code in ours.items() if key not in theirs]
    # A file of hashes need not list every category that training saw.
    for use, names, role, words in (
        (new, added, "new", "New categories"),
        (old, dropped, "old", "Categories that are gone"),
    ):
        nameless = set(map(stand_in, use.feature.hashes or ())).intersection(names)
        parts = [listed([name for name in names if name not in nameless], most=12)]
        parts += [f"{len(nameless):,} known only by hash"] if nameless else []
        if names:
            lead = f"Only the {role} file lists" if hashed else words
            yield Topic.CATEGORIES, f"{lead}: {'; '.join(filter(None, parts))}."
    recoded = [(code, theirs[key]) for key, code in ours.items() if theirs.get(key, code) != code]
    if recoded and not hashed and old.feature.categories and new.feature.categories:
        moves = listed(recoded, lambda codes: f"{old.categories[codes[0]]} {codes[0]} → {codes[1]}", most=4)
        yield Topic.CODES, f"Other codes: {moves}."
    if old.feature.categories and new.feature.categories and old.feature.unseen is not new.feature.unseen:
        now, before = _UNSEEN[new.feature.unseen], _UNSEEN[old.feature.unseen]
        yield Topic.UNSEEN, f"An unseen category is now {now}; before, {before}."


def _codes(use: _Use, hashed: bool) -> dict[object, int]:
    """By what identifies a category in both models."""
    if not hashed:
        return {meaning(name): code for code, name in enumerate(use.categories)}
    texts = (
        f"{name:.0f}" if isinstance(name, float) and name.is_integer() else name for name in use.categories
    )
    hashes = use.feature.hashes or [category_hash(str(text)) for text in texts]
    return {value: code for code, value in enumerate(hashes)}
