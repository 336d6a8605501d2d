"""Which column each of LightGBM's category lists belongs to.

A line-up gives each list one column, in the lists' order. The reader rules out what the file rules
out, and leaves a `Doubt` on each column that is still open. A table or the user settles the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.model.arrays import Floats
from tensorwood.model.features import CategoryList, Feature, Unseen, feature_name
from tensorwood.model.model import Model
from tensorwood.model.phrases import listed, quoted

Features = tuple[Feature, ...]


def regrets(cost: Floats) -> Floats:
    """[lists, columns] how much more than the cheapest line-up the cheapest one with that pair costs.

    `cost` is [lists, columns]. In both, infinity rules a pair out.
    """
    total = _cheapest_before(cost) + cost + _cheapest_before(cost[::-1, ::-1])[::-1, ::-1]
    least = total.min(initial=np.inf)
    return total - least if np.isfinite(least) else total


def _cheapest_before(cost: Floats) -> Floats:
    """[lists, columns] the least that the earlier lists can cost on earlier columns."""
    before = np.full_like(cost, np.inf)
    before[:1] = 0
    for index in range(1, len(cost)):
        before[index, 1:] = np.minimum.accumulate(before[index - 1] + cost[index - 1])[:-1]
    return before


def open_lists(features: Sequence[Feature]) -> dict[CategoryList, list[int]]:
    """The lists in doubt, in order, each with the columns that it may belong to."""
    lists: dict[int, CategoryList] = {}
    columns: dict[int, list[int]] = {}
    for column, feature in enumerate(features):
        for each in feature.doubt.lists if feature.doubt else ():
            lists[each.position] = each
            columns.setdefault(each.position, []).append(column)
    return {lists[position]: columns[position] for position in sorted(lists)}


def settled(features: Sequence[Feature], chosen: Mapping[int, CategoryList]) -> Features:
    """The features with no doubt left: these lists are on these columns."""

    def settle(column: int, feature: Feature) -> Feature:
        if column in chosen:
            return Feature(feature.name, chosen[column].categories or None, Unseen.MISSING)
        return Feature(feature.name) if feature.doubt else feature

    return tuple(settle(column, feature) for column, feature in enumerate(features))


def question(features: Features, categories: CategoryList, columns: Sequence[int]) -> str:
    names = [feature_name(features, column) for column in columns]
    return (
        f"LightGBM's file does not say which of the columns {listed(names, quoted)} had the categories "
        f"{listed([*map(str, categories.categories)], quoted, most=4)}"
    )


REMEDY = "Name the columns that had pandas' type `category` in training with --category-columns."


def with_category_columns(model: Model, names: Sequence[str]) -> Model:
    """The model with its doubts settled by these names or, without any, with a warning of each."""
    features = tuple(feature for given in model.inputs for feature in given.features)
    if not names:
        return replace(model, warnings=(*model.warnings, *_warnings(features)))
    lists = open_lists(features)
    columns = sorted({_column(features, name) for name in names})
    # The columns that were never in doubt may be named too.
    asked = [column for column in columns if features[column].doubt or not features[column].categories]
    if len(asked) != len(lists) or any(at not in fit for at, fit in zip(asked, lists.values(), strict=True)):
        faults = [question(features, *each) for each in lists.items()] or [
            "The model's file says which columns have categories, so leave it out"
        ]
        raise ModelError(
            f"--category-columns {listed(names, quoted)} does not fit the model. "
            f"{listed(faults, joint='. ', most=3)}."
        )
    if not lists:
        return replace(model, category_columns=tuple(names))
    placed = settled(features, dict(zip(asked, lists, strict=True)))
    # Only a model of one input has doubts, and its trees, if it still has any, read that input.
    return replace(
        model,
        inputs=(replace(model.inputs[0], features=placed),),
        ensembles=tuple(replace(ensemble, features=placed) for ensemble in model.ensembles),
        category_columns=tuple(names),
    )


def _column(features: Features, name: str) -> int:
    known = [feature_name(features, column) for column in range(len(features))]
    # LightGBM stores a space as an underscore.
    for key in (str, lambda text: text.strip().replace(" ", "_").casefold()):
        if len(found := [column for column, other in enumerate(known) if key(other) == key(name)]) == 1:
            return found[0]
    raise ModelError(
        f"--category-columns names {quoted(name)}, and the model's columns are {listed(known, quoted)}."
    )


def has_words(categories: CategoryList) -> bool:
    """Whether every name has a letter, so that no table can confuse the names with numbers."""
    return all(isinstance(name, str) and any(map(str.isalpha, name)) for name in categories.categories)


def _warnings(features: Features) -> list[str]:
    """Of the lists that could be misread. Words show their own column, and 0, 1, 2 are their own codes."""

    def is_likely(each: CategoryList, feature: Feature) -> bool:
        return feature.doubt is not None and each.position not in feature.doubt.far_fetched

    faults = [
        question(features, each, columns)
        for each, columns in open_lists(features).items()
        if each.categories != tuple(range(len(each.categories)))
        and not (has_words(each) and sum(is_likely(each, features[at]) for at in columns) == 1)
    ]
    if not faults:
        return []
    return [
        f"{listed(faults, joint='. ', most=3)}. Tensorwood reads a table only if its values show which, and "
        f"another program must give that column as codes, counting from 0. {REMEDY}"
    ]
