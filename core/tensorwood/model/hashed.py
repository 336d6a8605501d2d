"""Categories that a model knows only by hash, and the names that a table can lend them.

A name changes nothing but what people read: text is always matched by its hash.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from tensorwood.model.arrays import Array
from tensorwood.model.cityhash import category_hash
from tensorwood.model.features import Feature, Unseen
from tensorwood.model.model import Model


def stand_in(value: int) -> str:
    """What a category is called while its name is not known."""
    return f"#{value % 2**32:08x}"


def hashed_feature(name: str | None, hashes: Iterable[int]) -> Feature:
    ordered = tuple(sorted(hashes))
    return Feature(name, tuple(map(stand_in, ordered)), Unseen.OTHER, required=True, hashes=ordered)


def codes_by_hash(feature: Feature) -> dict[int, int]:
    return {value: code for code, value in enumerate(feature.hashes or ())}


def unnamed(feature: Feature) -> int:
    """How many of its categories have only a stand-in."""
    pairs = zip(feature.categories or (), feature.hashes or (), strict=False)
    return sum(name == stand_in(value) for name, value in pairs)


def unnamed_in(model: Model) -> int:
    return sum(unnamed(column.feature) for column in model.columns)


def named(feature: Feature, names: Mapping[int, str]) -> Feature:
    """`names` is by hash."""
    if not feature.hashes:
        return feature
    pairs = zip(feature.hashes, feature.categories or (), strict=True)
    return replace(feature, categories=tuple(names.get(value, old) for value, old in pairs))


def _with_aliases(feature: Feature, cells: Array | None) -> Feature:
    """Among some tens of thousands of texts, two are likely to share a hash."""
    if cells is None or not feature.hashes:
        return feature
    codes, others = codes_by_hash(feature), set(cells.tolist()).difference(feature.categories or ())
    found = {(text, code) for text in others if (code := codes.get(category_hash(text))) is not None}
    return replace(feature, aliases=tuple(sorted(found.union(feature.aliases))))


def with_names(
    model: Model, names: Mapping[int, Mapping[int, str]], cells: Mapping[int, Array] | None = None
) -> Model:
    """`names` and `cells` are as in `Rows`. A model that learns nothing from them is handed back as it is."""
    old = model.inputs[0].features if names else ()
    new = tuple(
        _with_aliases(named(feature, names.get(at, {})), (cells or {}).get(at))
        for at, feature in enumerate(old)
    )
    if new == old:
        return model
    ensembles = []
    for ensemble in model.ensembles:
        features, lineage = (*new, *ensemble.features[len(new) :]), ensemble.lineage
        if lineage:
            pairs = zip(lineage.columns, features, strict=True)
            lineage = replace(lineage, columns=tuple(replace(each, feature=its) for each, its in pairs))
        ensembles.append(replace(ensemble, features=features, lineage=lineage))
    return replace(model, ensembles=tuple(ensembles), inputs=(replace(model.inputs[0], features=new),))
