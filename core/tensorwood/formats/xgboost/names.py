"""Feature names, and the category names that XGBoost's re-coder has kept since 3.1."""

import contextlib
from itertools import pairwise

import numpy as np

from tensorwood.formats.xgboost.document import Section, damaged
from tensorwood.formats.xgboost.objectives import Version
from tensorwood.model.features import CutName, Feature, feature_name
from tensorwood.model.phrases import listed

_COUNTS_BYTES = (3, 4)
"""Before this version, names from pandas were measured in characters and stored as that many bytes."""

# Unsigned categories are saved as the signed numbers with the same bits.
_UNSIGNED = {12: np.uint16, 14: np.uint32, 16: np.uint64}


def read_features(
    learner: Section, model: Section, n_features: int, version: Version
) -> tuple[tuple[Feature, ...], list[str]]:
    """The features, and warnings about them."""
    names = learner.items("feature_names")
    columns = model.section("cats", optional=True).sections("enc", "the categories of feature")
    if len(names) not in (0, n_features) or not all(isinstance(name, str) for name in names):
        damaged(f"`feature_names` is not a list of {n_features:,} names")
    if len(columns) not in (0, n_features):
        damaged(f"it lists categories for {len(columns):,} features, and has {n_features:,}")
    made_up = all(name == f"f{index}" for index, name in enumerate(names))
    features = [Feature()] * n_features if made_up else [Feature(name) for name in names]

    for index, column in enumerate(columns):
        if "offsets" in column:
            categories, cut = _texts(column, version)
            features[index] = Feature(features[index].name, categories or None, cut=cut)
        else:
            values = column.numbers("values")
            values = values.astype(_UNSIGNED.get(column.count("type"), values.dtype))
            features[index] = Feature(features[index].name, tuple(values.tolist()) or None)
    named = tuple(features)
    if not (garbled := [feature_name(named, index) for index, each in enumerate(named) if each.cut]):
        return named, []
    return named, [
        f"XGBoost before 3.4 cuts short category names that are not ASCII, here those of "
        f"{listed(garbled)}. A name that is partly lost ends in “…” and its code, and data is matched to it "
        "by its start and its length."
    ]


def _texts(column: Section, version: Version) -> tuple[tuple[str, ...], tuple[CutName, ...]]:
    """The names, and which of them the file does not hold whole."""
    edges, stored = column.ints("offsets"), column.ints("values").astype(np.uint8).tobytes()
    if len(edges) and (edges[0] != 0 or edges[-1] != len(stored) or (np.diff(edges) < 0).any()):
        damaged(f"{column.name} do not fit their offsets")
    spans = list(pairwise(edges.tolist()))
    by_bytes = None
    with contextlib.suppress(UnicodeDecodeError):
        by_bytes = tuple(stored[start:end].decode() for start, end in spans)
    if by_bytes is not None and (stored.isascii() or version >= _COUNTS_BYTES):
        return by_bytes, ()

    # Arrow and Polars measured bytes all along, and the file does not say which it was. Where both
    # readings give text, the sorted one wins, since pandas sorts its categories.
    text = stored.decode(errors="ignore")
    by_characters = [text[start:end] for start, end in spans]
    if by_bytes is not None and _ascending(by_bytes) and not _ascending(by_characters[:-1]):
        return by_bytes, ()
    cut = tuple(
        CutName(code, by_characters[code], end - start)
        for code, (start, end) in enumerate(spans)
        if end > len(text)
    )
    for each in cut:
        by_characters[each.code] += f"… ({each.code})"
    return tuple(by_characters), cut


def _ascending(names: tuple[str, ...] | list[str]) -> bool:
    return all(before < after for before, after in pairwise(names))
