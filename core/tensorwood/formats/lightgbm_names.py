"""LightGBM's feature names, and which columns the category lists of a pandas frame belong to.

The file has one list for each `category` column, in column order, and does not name those columns.
They need not be the model's categorical features: an ordered one is split as a number, and an integer
column can be declared categorical. So a list is certain only where no other column could have had it.
"""

import re
from typing import Any

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.formats.json_text import loads
from tensorwood.formats.lightgbm_text import PANDAS_LINE, ModelText, damaged
from tensorwood.model.arrays import Bools
from tensorwood.model.features import CategoryList, Doubt, Feature, Unseen
from tensorwood.model.forest import Forest, Rule
from tensorwood.model.lineup import has_words, regrets

_DECLARED = re.compile(rb"\n\[categorical_(?:feature|column): ([\d,]+)\]")
_FORCED_BINS = re.compile(rb"\n\[forcedbins_filename: [^\]]")
_CODES = re.compile(r"-?\d{1,10}(?::-?\d{1,10})*")
_RANGE = re.compile(r"\[(\d{1,10}):(\d{1,10})\]")
_DROPPED = "none"
_MOST_PAIRS = 20_000_000


def read_features(document: ModelText, forest: Forest) -> tuple[Feature, ...]:
    names = [name for name in document.header.text("feature_names").split(" ") if name]
    infos, count = document.header.text("feature_infos").split(), forest.n_features
    if len(names) != count or len(infos) != count:
        damaged(f"it has {count:,} features, with {len(names):,} names and {len(infos):,} ranges")
    features = [Feature(None if name == f"Column_{index}" else name) for index, name in enumerate(names)]
    if not (stored := _category_lists(document.tail)):
        return tuple(features)
    if len(stored) > count:
        damaged(f"it has {len(stored):,} category lists for {count:,} features")
    if len(stored) * count > _MOST_PAIRS:
        raise ModelError(
            f"The model has {len(stored):,} category lists among {count:,} features, too many to tell which "
            "is whose. Train it on category codes, and name those columns in categorical_feature."
        )
    lists = [CategoryList(at, tuple(each) if _plain(each) else ()) for at, each in enumerate(stored)]
    trained = [*map(_trained_range, infos)]
    possible, far_fetched, presumed = _line_up(document.tail, forest, infos, lists, [*map(len, stored)])
    in_doubt = (possible & (possible.sum(axis=1, keepdims=True) > 1)).any(axis=0)
    for column in np.flatnonzero(possible.any(axis=0)).tolist():
        doubt = Doubt(
            tuple(lists[at] for at in np.flatnonzero(possible[:, column])),
            trained[column],
            tuple(np.flatnonzero(possible[:, column] & far_fetched[:, column]).tolist()),
        )
        categories = next((lists[at].categories for at in np.flatnonzero(presumed[:, column])), ())
        features[column] = Feature(
            features[column].name,
            categories or None,
            Unseen.MISSING if categories else Unseen.REFUSED,
            doubt=doubt if in_doubt[column] else None,
        )
    return tuple(features)


def _line_up(
    tail: bytes, forest: Forest, infos: list[str], lists: list[CategoryList], lengths: list[int]
) -> tuple[Bools, Bools, Bools]:
    """[lists, columns] the pairs that are possible, those that are far-fetched, and those to presume."""
    top = np.array(lengths)[:, None] - 1
    highest = np.array([(_trained_range(info) or (0, -1))[1] for info in infos])
    could_be_codes = np.array([info == _DROPPED or _trained_range(info) is not None for info in infos])
    if not _FORCED_BINS.search(tail):
        could_be_codes[_split_between_fractions(forest)] = False
    fits = could_be_codes & (highest <= top)
    possible = np.isfinite(regrets(np.where(fits, 0, np.inf)))
    if not possible.any():
        # The trees were not trained on the frame that gave the lists, so they rule nothing out.
        possible = np.isfinite(regrets(np.zeros(fits.shape)))

    named = set(found[1].decode().split(",")) if (found := _DECLARED.search(tail)) else set()
    declared = np.array([str(at) in named or bool(_CODES.fullmatch(info)) for at, info in enumerate(infos)])
    # Left to itself, LightGBM splits by category just the columns that have a list.
    is_usual = declared.sum() == len(lists) and possible[:, declared].diagonal().all()
    usual = declared & (np.cumsum(declared) - 1 == np.arange(len(lists))[:, None])
    words = np.array([*map(has_words, lists)])[:, None]
    far_fetched = is_usual & ~usual & (words | (highest < top))
    # A wrong guess about words shows in any table, and one about numbers may not.
    cost = np.where(words, 3 * ~declared + (highest < top) + (2 * highest < top), far_fetched)
    best = regrets(np.where(possible, cost, np.inf)) == 0
    return possible, far_fetched, best & (best.sum(axis=1, keepdims=True) == 1)


def _trained_range(info: str) -> tuple[int, int] | None:
    """The lowest and highest value in training, if they could be codes."""
    if _CODES.fullmatch(info):
        return 0, max(map(int, info.split(":")))
    return (int(bounds[1]), int(bounds[2])) if (bounds := _RANGE.fullmatch(info)) else None


def _split_between_fractions(forest: Forest) -> Bools:
    """[features] A threshold lies midway between two values, so between codes it is a multiple of ½."""
    splits = ~forest.is_leaf & (forest.rule == Rule.LE) & (np.abs(forest.threshold) < 2**31)
    halves = 2 * forest.threshold[splits]
    fractional = forest.feature[splits][np.abs(halves - np.rint(halves)) > 1e-5]
    return np.bincount(fractional, minlength=forest.n_features) > 0


def _category_lists(tail: bytes) -> list[list[Any]]:
    _, found, line = tail.rpartition(PANDAS_LINE)
    try:
        lists = loads(line) if found else None
    except (ValueError, RecursionError):
        damaged("its last line, `pandas_categorical`, is not whole")
    if lists is not None and not (isinstance(lists, list) and all(isinstance(item, list) for item in lists)):
        damaged("`pandas_categorical` is not a list of lists")
    return lists or []


def _plain(categories: list[Any]) -> bool:
    return bool(categories) and all(isinstance(category, str | int | float) for category in categories)
