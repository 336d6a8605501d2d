"""Names for the columns that preprocessing makes of a model's inputs."""

import itertools
from contextlib import suppress

from onnx import NodeProto, numpy_helper

from tensorwood.host.shapes import GraphTypes, Scope, Tensor
from tensorwood.host.walk import ML, attribute
from tensorwood.model.features import Feature
from tensorwood.model.model import Input

_UNCHANGED = (
    "Identity",
    "Cast",
    "Imputer",
    "Reshape",
    "Flatten",
    "Squeeze",
    "Unsqueeze",
    "StringNormalizer",
    "Tokenizer",
)
_CHANGED = {
    "Scaler": "scaled",
    "Normalizer": "normalised",
    "Binarizer": "0 or 1",
    "LabelEncoder": "coded",
    "CategoryMapper": "coded",
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), "scaled"),
}
_DOMAINS = ("", ML, "com.microsoft")
_MOST_NAMES = 2_000_000
"""Naming stops after this many columns in all, since concatenations can multiply them."""


class Columns:
    """Follows each input column through the operators that pipelines are made of."""

    def __init__(self, types: GraphTypes, inputs: tuple[Input, ...]) -> None:
        self._left = _MOST_NAMES
        self._names: dict[tuple[Scope, str], list[str]] = {}
        for each in inputs:
            stem = each.name if len(inputs) > 1 else "x"
            self._names[types.top, each.name] = [
                feature.name or f"{stem}[{at}]" for at, feature in enumerate(each.features)
            ]
        for node, scope in types.sites:
            if (
                node.domain in _DOMAINS
                and node.input
                and node.output
                and self._left > 0
                and (names := self._follow(node, scope))
            ):
                self._names[scope, node.output[0]] = names
                self._left -= len(names)

    def features(self, name: str, scope: Scope, count: int) -> tuple[Feature, ...]:
        names = self._of(name, scope)
        if len(names) != count:
            return (Feature(),) * count
        return tuple(Feature(None if name == f"x[{at}]" else name) for at, name in enumerate(names))

    def _of(self, name: str, scope: Scope) -> list[str]:
        return self._names.get((scope.owner(name), name), [])

    def _part(self, name: str, scope: Scope, width: int | None) -> list[str]:
        """The columns of one piece of a concatenation, numbered where they cannot be named."""
        names = self._of(name, scope)
        if width in (None, len(names)) or width > self._left:
            return names
        return [f"{name}[{at}]" for at in range(width)]

    def _follow(self, node: NodeProto, scope: Scope) -> list[str]:
        kind, names, result = node.op_type, self._of(node.input[0], scope), scope.tensor(node.output[0])
        if kind == "TfIdfVectorizer" and not node.domain and len(names) == 1:
            return [f"{names[0]} has “{words}”" for words in _vocabulary(node)]
        if kind in _UNCHANGED:
            return names if result.rank != 2 or result.size(1) in (None, len(names)) else []
        if kind in _CHANGED and all(other in scope.constants for other in node.input[1:]):
            return [
                name if name.endswith(f"({_CHANGED[kind]})") else f"{name} ({_CHANGED[kind]})"
                for name in names
            ]
        if kind == "OneHotEncoder":
            texts = [text.decode(errors="replace") for text in attribute(node, "cats_strings", ())]
            categories = texts or attribute(node, "cats_int64s", ())
            if len(names) * len(categories) <= self._left:
                return [f"{name} is {category}" for name in names for category in categories]
        if kind == "FeatureVectorizer" or (kind == "Concat" and attribute(node, "axis") in (1, -1)):
            widths = attribute(node, "inputdimensions") or [_width(scope.tensor(name)) for name in node.input]
            joined: list[str] = []
            for name, width in zip(node.input, widths, strict=False):
                part = self._part(name, scope, width)
                if not part or len(joined) + len(part) > self._left:
                    return []
                joined += part
            return joined
        picks_columns = kind == "ArrayFeatureExtractor" or (
            kind == "Gather" and attribute(node, "axis") in (1, -1)
        )
        if picks_columns and names and node.input[-1] in scope.constants:
            with suppress(IndexError, TypeError, ValueError, KeyError):
                return [names[at] for at in numpy_helper.to_array(scope.constants[node.input[-1]]).ravel()]
        return []


def _vocabulary(node: NodeProto) -> list[str]:
    """The word or words that each column of a TfIdfVectorizer counts."""
    pool = [text.decode(errors="replace") for text in attribute(node, "pool_strings", ())]
    bounds, columns = [*attribute(node, "ngram_counts"), len(pool)], attribute(node, "ngram_indexes")
    if sorted(bounds) != bounds or bounds[0] < 0 or sorted(columns) != list(range(len(columns))):
        return []
    grams = [
        " ".join(pool[at : at + length])
        for length, (start, end) in enumerate(itertools.pairwise(bounds), 1)
        for at in range(start, end, length)
    ]
    return [words for _, words in sorted(zip(columns, grams, strict=False))]


def _width(tensor: Tensor) -> int | None:
    return tensor.size(1) if tensor.rank == 2 else None
