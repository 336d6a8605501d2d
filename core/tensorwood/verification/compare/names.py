"""What a converted file calls its features, categories and classes, against what the model does.

Whoever serves the file builds its input, and reads its output, by these names. So a graph that computes the
right function of codes is still wrong if they stand for something else.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorwood.model.arrays import Array
from tensorwood.model.cityhash import category_hash
from tensorwood.model.features import Category, Feature, Unseen, feature_name
from tensorwood.model.hashed import codes_by_hash, stand_in
from tensorwood.model.phrases import listed, quoted
from tensorwood.runtime.references.tables import Cells, category_values, cells_of, has_value
from tensorwood.verification.compare.causes import Cause, Problem

_UNSEEN = {
    Unseen.REFUSED: "refuses it",
    Unseen.MISSING: "takes it as missing",
    Unseen.OTHER: "gives it a code of its own",
}


@dataclass(frozen=True)
class Coding:
    """The columns of the model's one input, and those of the converted file's."""

    ours: tuple[Feature, ...]
    theirs: tuple[Feature, ...]
    lists_categories: bool
    """The file would list a column's categories if it had any. Other tools' exports do not."""

    @cached_property
    def sources(self) -> list[int]:
        """For each of the file's columns, the model's of that name. Unless all are found, by position."""
        places = {feature.name: at for at, feature in enumerate(self.ours) if feature.name}
        found = [places.get(feature.name or "", -1) for feature in self.theirs]
        return found if sorted(found) == list(range(len(self.ours))) else list(range(len(self.theirs)))

    @cached_property
    def causes(self) -> dict[int, Cause]:
        """By position: why the file is given another number there than the model is."""
        return {
            at: Cause.CATEGORY_NAMES if source == at else Cause.FEATURE_NAMES
            for at, source in enumerate(self.sources)
            if source != at or self._recodes(self.ours[at], self.theirs[at])
        }

    def problems(self) -> Iterator[Problem]:
        pairs = enumerate(zip(self.ours, self.theirs, strict=True))
        if renamed := [
            at for at, (one, other) in pairs if one.name and other.name and one.name != other.name
        ]:
            at, more = renamed[0], f" In all, {len(renamed):,} names differ." if len(renamed) > 1 else ""
            yield Problem(
                f"The converted file names its column {at} {quoted(feature_name(self.theirs, at))}, "
                f"and the model names it {quoted(feature_name(self.ours, at))}.{more}",
                Cause.FEATURE_NAMES,
            )
        if self.lists_categories and not any(each.doubt for each in self.theirs):
            placed = {each.categories for each in self.theirs}
            lists = (each.categories for ours in self.ours if ours.doubt for each in ours.doubt.lists)
            if lost := next((each for each in lists if each not in placed), None):
                yield Problem(
                    f"The converted file has no column for the model's categories {listed(lost, most=3)}. "
                    "Convert the model again.",
                    Cause.CATEGORY_NAMES,
                )
        for source, theirs in zip(self.sources, self.theirs, strict=True):
            ours, name = self.ours[source], quoted(feature_name(self.ours, source))
            if not self.lists_categories or _may_settle(ours, theirs) or _may_settle(theirs, ours):
                continue
            if ours.hashes is not None and ours.hashes == theirs.hashes:
                yield from _misnamed(theirs, name)
            elif ours.hashes != theirs.hashes:
                yield Problem(
                    f"The converted file lists other hashes for the categories of {name} than the model.",
                    Cause.CATEGORY_NAMES,
                )
            elif ours.categories != theirs.categories:
                yield Problem(
                    f"The converted file codes the categories of {name} otherwise than the model. "
                    + _first_difference("code", ours.categories or (), theirs.categories or ()),
                    Cause.CATEGORY_NAMES,
                )
            elif ours.doubt and theirs.doubt and ours.doubt.lists != theirs.doubt.lists:
                yield Problem(
                    f"The converted file offers other lists of categories for {name} than the model.",
                    Cause.CATEGORY_NAMES,
                )
            elif ours.categories and ours.unseen is not theirs.unseen:
                yield Problem(
                    f"For an unseen category of {name}, the converted file {_UNSEEN[theirs.unseen]}, "
                    f"and the model {_UNSEEN[ours.unseen]}.",
                    Cause.CATEGORY_NAMES,
                )

    def caveats(self) -> Iterator[str]:
        if any(each.name for each in self.ours) and not any(each.name for each in self.theirs):
            yield "The converted file does not name its columns, so it was given them in the model's order."
        if not self.lists_categories and any(each.categories for each in self.ours):
            yield (
                "The converted file does not list its categories, so it was given the model's codes. "
                "Whatever feeds it must use the same."
            )
        pairs = enumerate(zip(self.ours, self.theirs, strict=True))
        if doubted := [
            feature_name(self.ours, at) for at, (one, other) in pairs if bool(one.doubt) != bool(other.doubt)
        ]:
            yield (
                f"Only one of the two files settles which categories {listed(doubted, quoted)} had in "
                "training, and the other does not confirm it. Name such columns with --category-columns."
            )

    def coded(self, rows: Array, cells: Cells | None) -> Array:
        """[rows, columns] as someone who follows the file would order and code the model's `rows`."""
        if self.ours == self.theirs:
            return rows
        result = rows[:, self.sources].astype(np.float64)
        cells = cells_of(self.ours, rows) if cells is None else cells
        for numbers, source, theirs in zip(result.T, self.sources, self.theirs, strict=True):
            if self._recodes(self.ours[source], theirs):
                values = cells.get(source, numbers.astype(object))
                given = has_value(values) & (~np.isnan(numbers) | (source in cells))
                numbers[given] = _codes(theirs, values[given].tolist())
        return result

    def _recodes(self, ours: Feature, theirs: Feature) -> bool:
        """A file that is in doubt lets the table decide, as the model does."""
        if ours.hashes is not None:
            return self.lists_categories and ours.hashes != theirs.hashes
        differs = ours.categories != theirs.categories or ours.doubt is not None
        return self.lists_categories and differs and theirs.doubt is None


def class_problems(
    ours: Sequence[Category], theirs: Sequence[Category], where: str, same_source: bool
) -> Iterator[Problem]:
    """`where` is the place in the converted file that holds `theirs`."""
    if not ours or not theirs or list(ours) == list(theirs) or list(map(str, ours)) == list(map(str, theirs)):
        return
    # An export may name the classes that a booster's file only numbers.
    if same_source or list(ours) != list(range(len(theirs))) or set(ours) == set(theirs):
        yield Problem(
            f"The converted file's {where} names the scores otherwise than the model. "
            + _first_difference("column", ours, theirs),
            Cause.CLASS_NAMES,
        )


def _misnamed(feature: Feature, name: str) -> Iterator[Problem]:
    """Either side may have names that the other lacks, and a name's hash shows whether it is right."""
    for code, (text, value) in enumerate(zip(feature.categories or (), feature.hashes or (), strict=True)):
        if text != stand_in(value) and category_hash(str(text)) != value:
            yield Problem(
                f"The converted file calls the code {code} of {name} {quoted(str(text))}, which the model "
                "takes for another category.",
                Cause.CATEGORY_NAMES,
            )
            return


def _may_settle(open_one: Feature, settled: Feature) -> bool:
    """Whether `settled` is one of the readings that the doubt about `open_one` allows."""
    if open_one.doubt is None or settled.doubt is not None:
        return False
    return settled.categories in (None, *(each.categories for each in open_one.doubt.lists))


def _first_difference(noun: str, ours: Sequence[Category], theirs: Sequence[Category]) -> str:
    pairs = enumerate(zip(ours, theirs, strict=False))
    if (at := next((at for at, (one, other) in pairs if one != other), None)) is None:
        return f"It lists {len(theirs):,}, and the model {len(ours):,}."
    return f"Its {noun} {at} is {quoted(str(theirs[at]))}, and the model's is {quoted(str(ours[at]))}."


def _codes(feature: Feature, values: list[object]) -> list[float]:
    if feature.hashes is not None:
        by_hash = codes_by_hash(feature)
        texts = (value if isinstance(value, bytes) else str(value) for value in values)
        return [by_hash.get(category_hash(text), len(by_hash)) for text in texts]
    if not feature.categories:
        return [value if isinstance(value, int | float) else np.nan for value in values]
    count = len(feature.categories)
    codes = dict(zip(category_values(feature, np.arange(count)).tolist(), range(count), strict=True))
    other = count if feature.unseen is Unseen.OTHER else np.nan
    return [codes.get(value, other) for value in values]
