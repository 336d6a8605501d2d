"""Set and equality splits as flags: code each categorical feature once, then read one bit per set."""

from dataclasses import dataclass

import numpy as np

from tensorwood.base.errors import ModelError
from tensorwood.encode.builder import Builder
from tensorwood.encode.search import count_below, padded
from tensorwood.model.arrays import Floats, Ints, offsets, runs
from tensorwood.model.forest import Forest, Rule

WORD_BITS = 24
"""Bits that a float32 holds exactly. Bit operators are missing from WebGPU and from older CUDA builds."""

_MISSING, _FIRST_MEMBER = 0, 2
_MOST_WORDS = 2**28


@dataclass(frozen=True, eq=False)
class SetFlags:
    """A source is a feature under one rounding. Its codes are: missing, unlisted, then its members."""

    feature: Ints  # [sources]
    rule: Ints  # [sources] one of the IN rules, ascending
    members: list[Floats]  # per source, sorted
    words: list[Floats]  # per source, [flags, words]: bit `code` is set when the flag holds

    def __len__(self) -> int:
        return sum(map(len, self.words))

    @property
    def many_words(self) -> bool:
        return any(words.shape[1] > 1 for words in self.words)


def set_flags(forest: Forest, splits: Ints, dtype: type[np.floating]) -> tuple[SetFlags, Ints]:
    """The distinct flags that these splits need, and the flag of each. It holds for members."""
    source = np.maximum(forest.rule[splits], Rule.IN).astype(np.int64) * forest.n_features
    sources, source = np.unique(source + forest.feature[splits], return_inverse=True)
    order, start = np.argsort(source, kind="stable"), offsets(np.bincount(source))
    pool = np.concatenate([forest.sets.members, forest.threshold[splits]])
    flag = np.zeros(len(splits), np.int64)
    all_members, all_words, n_flags = [], [], 0
    for index in range(len(sources)):
        at = order[start[index] : start[index + 1]]
        nodes = splits[at]
        listed = forest.rule[nodes] >= Rule.IN
        first, end = forest.sets.start[forest.set_id[nodes]], forest.sets.start[forest.set_id[nodes] + 1]
        sizes = np.where(listed, end - first, 1)
        values = pool[runs(np.where(listed, first, len(forest.sets.members) + at), sizes)]
        with np.errstate(over="ignore"):
            possible = values.astype(dtype) == values  # No input can equal the rest.
        members, code = np.unique(values[possible], return_inverse=True)
        missing_holds = np.flatnonzero(forest.missing_left[nodes] != (forest.rule[nodes] == Rule.NE))
        words = _pack(
            np.concatenate([np.repeat(np.arange(len(at)), sizes)[possible], missing_holds]),
            np.concatenate([code + _FIRST_MEMBER, np.full(len(missing_holds), _MISSING)]),
            len(at),
            len(members) + _FIRST_MEMBER,
        )
        words, distinct = np.unique(words, axis=0, return_inverse=True)
        flag[at] = n_flags + distinct.ravel()
        n_flags += len(words)
        all_members.append(members.astype(dtype))
        all_words.append(words)
    return SetFlags(sources % forest.n_features, sources // forest.n_features, all_members, all_words), flag


def _pack(owner: Ints, code: Ints, n_sets: int, n_codes: int) -> Floats:
    width = -(-n_codes // WORD_BITS)
    if n_sets * width > _MOST_WORDS:
        raise ModelError(
            f"One feature has {n_codes:,} categories in {n_sets:,} splits, whose table would take "
            f"{n_sets * width * 4 / 1e9:.1f} GB. Train with fewer categories."
        )
    words = np.zeros((n_sets, width), np.float32)
    np.add.at(words, (owner, code // WORD_BITS), np.exp2(code % WORD_BITS).astype(np.float32))
    return words


def emit_flags(b: Builder, sets: SetFlags, features: str, dtype: type[np.floating]) -> str:
    """[features, rows] -> [flags, rows] bool"""
    code = _codes(b, sets, features, dtype)  # [sources, rows] int32
    codes = np.arange(max(map(len, sets.members)) + _FIRST_MEMBER)
    source = np.repeat(np.arange(len(sets.words)), [len(words) for words in sets.words])
    words = np.concatenate([words.ravel() for words in sets.words])

    def for_each_flag(word: str, by_code: str) -> str:
        return b.select(b.op("Gather", by_code, code), word, source)  # [flags, rows]

    if sets.many_words:
        first = offsets(np.array([words.shape[1] for words in sets.words])[source])[:-1]
        within = for_each_flag("source", b.table("word_of_code", codes // WORD_BITS, np.int32))
        at = b.op("Add", within, b.table("first_word", first[:, None], np.int32))
        word = b.pick_flat(b.table("set_words", words), at, len(source), -1)
    else:
        word = b.table("set_words", words[:, None])
    # Scaling by a power of two moves the wanted bit to just after the point, exactly.
    scale = for_each_flag("source", b.table("scale_of_code", np.exp2(-1.0 - codes % WORD_BITS)))
    shifted = b.op("Mul", word, scale)
    return b.op("GreaterOrEqual", b.op("Sub", shifted, b.op("Floor", shifted)), b.constant(0.5))


def _codes(b: Builder, sets: SetFlags, features: str, dtype: type[np.floating]) -> str:
    parts = []
    for rule in np.unique(sets.rule):
        values = b.select(features, "category_feature", sets.feature[sets.rule == rule])
        if rule == Rule.IN_FLOOR:
            values = b.op("Floor", values)
        elif rule == Rule.IN_TRUNC:
            negative = b.op("Less", values, b.constant(0, dtype))
            values = b.op("Where", negative, b.op("Ceil", values), b.op("Floor", values))
        parts.append(values)
    values = b.concat(parts)  # [sources, rows]
    rank = count_below(b, values, sets.members, dtype)
    nearest = b.pick(b.table("members", padded(sets.members, np.nan), dtype), b.cast(rank, np.int32), 1)
    missing_or_unlisted = b.cast(b.present(values, dtype), np.float32)
    member = b.op("Add", rank, b.constant(_FIRST_MEMBER))
    return b.cast(b.op("Where", b.op("Equal", values, nearest), member, missing_or_unlisted), np.int32)
