"""Splits and values in the words that people use. Everything here is plain text, never markup."""

import math
import unicodedata
from collections.abc import Callable, Collection, Container
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from tensorwood.model.columns import unseen_text
from tensorwood.model.features import Feature, Unseen, feature_name
from tensorwood.model.forest import Forest, Rule

_SIGNS = {
    Rule.LE: ("≤", ">"),
    Rule.LT: ("<", "≥"),
    Rule.GE: ("≥", "<"),
    Rule.GT: (">", "≤"),
    Rule.EQ: ("=", "≠"),
    Rule.NE: ("≠", "="),
}
_SHORT_DIGITS = 5
_SHORT_MEMBERS = 4


def number(value: float, exact: bool = False) -> str:
    """A number rounded for reading or, if `exact`, with the digits that tell it from its neighbours."""
    if math.isnan(value):
        return "missing"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if exact:
        single = np.float32(np.clip(value, -3.4e38, 3.4e38))
        return (str(single) if float(single) == value else repr(float(value))).removesuffix(".0")
    if 10 ** (_SHORT_DIGITS - 1) <= abs(value) < 1e12:
        return f"{value:,.1f}".removesuffix(".0")
    return f"{value + 0.0:,.{_SHORT_DIGITS}g}"


def value_text(features: tuple[Feature, ...], index: int, value: float, exact: bool = False) -> str:
    """A feature's value, by its category name where it has one."""
    names = features[index].categories if index < len(features) else None
    if names and 0 <= value < len(names) and value == int(value):
        return str(names[int(value)])
    if names is not None and value == len(names) and features[index].unseen is Unseen.OTHER:
        # A file of hashes need not list every category that training saw.
        return unseen_text(names) if features[index].hashes is None else "(other)"
    return number(value, exact)


def split_text(
    forest: Forest, features: tuple[Feature, ...], node: int, left: bool = True, exact: bool = False
) -> str:
    """The condition for going left (or right) at a split: `income ≤ 52,000`, `region in {north, east}`."""
    index, rule = int(forest.feature[node]), Rule(forest.rule[node])
    name = feature_name(features, index)
    if (missing_left := only_missing(forest, node)) is not None:
        return f"{name} is {'missing' if missing_left == left else 'not missing'}"
    if rule in _SIGNS:
        threshold = float(forest.threshold[node])
        shown = value_text(features, index, threshold, exact) if rule >= Rule.EQ else number(threshold, exact)
        return f"{name} {_SIGNS[rule][not left]} {shown}"
    members, most = forest.sets[int(forest.set_id[node])], None if exact else _SHORT_MEMBERS
    if rule is Rule.IN_RANGES:
        ranges = _ranges(members.tolist(), left)
        words = [_range_text(forest, *ends, exact) for ends in ranges] or ["is none"]
        return f"{name} {listed(words, most=most or len(words), joint=' or ')}"
    words = [value_text(features, index, member, True) for member in members[:most]]
    if len(words) < len(members):
        words.append(f"+{len(members) - len(words):,} more")
    return f"{name} {'in' if left != (rule is Rule.NOT_IN) else 'not in'} {{{', '.join(words)}}}"


def only_missing(forest: Forest, node: int) -> bool | None:
    """At a split that parts missing values from all others, whether they go left. Otherwise None."""
    rule, missing_left = forest.rule[node], bool(forest.missing_left[node])
    if rule >= Rule.IN:
        alike = not len(forest.sets[int(forest.set_id[node])])
    else:
        alike = rule in (Rule.LE, Rule.GT) and forest.threshold[node] == math.inf
    parts = alike and not forest.zero_missing[node] and missing_left != (rule in (Rule.LE, Rule.NOT_IN))
    return missing_left if parts else None


def _ranges(ends: list[float], inside: bool) -> list[tuple[float, float | None]]:
    """Each from its first value up to, and without, its second. None is no end."""
    if not inside:
        ends = ends[1:] if ends[:1] == [-math.inf] else [-math.inf, *ends]
    return list(zip_longest(ends[::2], ends[1::2]))


def _range_text(forest: Forest, low: float, high: float | None, exact: bool) -> str:
    """An end is given by the float below it where that is the rounder: `≤ 3`, not `< 3.0000002`."""

    def below(end: float) -> float:
        with np.errstate(over="ignore"):
            return float(np.nextafter(forest.precision(end), forest.precision(-np.inf)))

    def bound(end: float, signs: str) -> str:
        rounder = len(number(below(end), True)) + 2 < len(number(end, True))
        return f"{signs[rounder]} {number(below(end) if rounder else end, exact)}"

    if high is not None and below(high) == low:
        return f"= {number(low, exact)}"
    bounds = [] if low == -math.inf and high is not None else [bound(low, "≥>")]
    return " and ".join(bounds if high is None else [*bounds, bound(high, "<≤")])


def size_text(count: float) -> str:
    """A number of bytes: `840 B`, `12.3 kB`, `1.5 GB`."""
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count:.0f} B"


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 tree`, `5,000 trees`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(text: str) -> str:
    """A cell or a name for a message: short, on one line, and with nothing that a terminal would obey."""
    shown = "".join("�" if unicodedata.category(char) == "Cc" else char for char in text[:60])
    return f"“{shown}{'…' if len(text) > 60 else ''}”"


def listed(
    items: Collection[Any], word: Callable[[Any], str] = str, *, most: int = 6, joint: str = ", "
) -> str:
    """The first few items, each put in words: `a, b, c and 4 more`."""
    shown = joint.join(map(word, islice(items, most)))
    gap = joint if joint.isspace() else " "
    return f"{shown}{gap}and {len(items) - most:,} more" if len(items) > most else shown


def unused_name(name: str, *taken: Container[str]) -> str:
    """For a column of the user's that is written beside ours."""
    while any(name in names for names in taken):
        name += " (data)"
    return name
