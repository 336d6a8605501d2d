"""What a table shows of which columns LightGBM's category lists belong to.

A new category is odd, and so is a number outside the range of training, but either happens. So one
oddity proves nothing: a line-up is dropped only when it has two more than another, or one
more and the model's file speaks against it too.
"""

from collections.abc import Mapping

import numpy as np

from tensorwood.base.errors import DataError
from tensorwood.data.categories import UNSEEN, Codebook
from tensorwood.data.numbers import Notation, readings
from tensorwood.model.arrays import Floats
from tensorwood.model.features import CategoryList, Doubt, Feature
from tensorwood.model.lineup import REMEDY, Features, open_lists, question, regrets, settled

# Words cannot be a column of numbers, least of all words from the list.
_WORDS, _LISTED_WORDS = 10, 100
_PRESUMED = 2.0**-20
"""Only breaks ties."""


def settle(features: Features, cells: Mapping[int, list[str | None]], notation: Notation) -> Features:
    """`cells` has the distinct cells of each column in doubt."""
    if not (lists := open_lists(features)):
        return features
    numbers = {column: _numbers(texts, notation) for column, texts in cells.items()}
    cost = np.full((len(lists), len(features)), np.inf)
    matters, far_fetched = np.zeros((2, *cost.shape), bool)
    for index, (each, columns) in enumerate(lists.items()):
        book = Codebook(Feature(None, each.categories), notation)
        for column in columns:
            doubt, values = features[column].doubt, numbers[column]
            assert doubt is not None
            codes = _codes(book, cells[column])
            cost[index, column] = _oddness(each, doubt, codes, values, cells[column])
            cost[index, column] -= _PRESUMED if features[column].categories == each.categories else 0
            far_fetched[index, column] = each.position in doubt.far_fetched
            same = np.array_equal(np.where(codes == UNSEEN, np.nan, codes), values, equal_nan=True)
            matters[index, column] = doubt.trained is not None and not same
    regret = regrets(cost)
    if not np.isfinite(regret).any():
        raise DataError("The model's category lists fit no columns. Convert its source again.")
    # Oddities are whole numbers, but for the ties that were broken.
    stands = (regret < 0.5) | ((regret < 1.5) & (regrets(cost + far_fetched) < 1.5))
    chosen, last = {}, -1
    for index, each in enumerate(lists):
        rivals = np.flatnonzero(stands[index])
        if len(rivals) > 1 and matters[index, rivals].any():
            raise DataError(
                f"{question(features, each, rivals.tolist())}, and these rows do not show it. {REMEDY}"
            )
        last += 1 + int(regret[index, last + 1 :].argmin())
        chosen[last] = each
    return settled(features, chosen)


def _numbers(texts: list[str | None], notation: Notation) -> Floats:
    """[cells] with infinity for what is no number."""
    found = [readings(text or "") for text in texts]
    return np.array([each.get(notation.mark or ".", np.inf) for each in found])


def _codes(book: Codebook, texts: list[str | None]) -> Floats:
    if (codes := book.as_codes(texts)) is not None:
        return codes

    def code(text: str | None) -> float:
        try:
            return book.code(text)
        except ValueError:
            return UNSEEN

    return np.array([*map(code, texts)], np.float64)


def _oddness(each: CategoryList, doubt: Doubt, codes: Floats, values: Floats, texts: list[str | None]) -> int:
    """How much odder the cells are with this list than as plain numbers."""
    words = np.array([not readings(text or "") for text in texts])
    if (words & (codes >= 0)).any():
        return -_LISTED_WORDS
    if words.any() and any(not readings(str(category)) for category in each.categories):
        return -_WORDS
    low, high = doubt.trained or (-np.inf, np.inf)
    outside = ((values < low) | (values > high)).any()
    return int((codes == UNSEEN).any()) - int(outside)
