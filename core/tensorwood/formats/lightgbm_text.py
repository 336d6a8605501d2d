"""LightGBM's text format: `key=value` lines in a header and in one block for each tree."""

import re
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from tensorwood.base import limits
from tensorwood.formats import refusals
from tensorwood.model.arrays import Array, Ints

_TREE = b"\nTree="
_END = re.compile(rb"\nend of trees")
_EARLY_END = re.compile(rb"\nfeature[ _]importances:")
"""What follows the trees in the earliest v2 files."""
_TREE_SIZES = re.compile(rb"\ntree_sizes=[^\n]*")
PANDAS_LINE = b"\npandas_categorical:"


def damaged(fault: str) -> NoReturn:
    raise refusals.damaged("LightGBM", fault, refusals.LIGHTGBM_EXPORT)


class KeyedLines:
    """The lines of the header, or of one tree. A line without a default must be there."""

    def __init__(self, content: bytes, start: int, end: int, name: str) -> None:
        # Lines are looked up in place: copies of them would double the memory that the file takes.
        self._content, self._start, self._end = content, start, end
        self.name = name

    def __contains__(self, key: str) -> bool:
        return self._find(key) >= 0

    def has_flag(self, word: str) -> bool:
        """Whether a line is this word alone."""
        return bool(re.search(rb"\n%s\s" % word.encode(), self._content[self._start : self._end + 1]))

    def text(self, key: str) -> str:
        return self._line(key).decode(errors="replace")

    def count(self, key: str, default: int | None = None) -> int:
        if default is not None and key not in self:
            return default
        if not (line := self._line(key)).isdigit() or len(line) > 18:
            damaged(f"`{key}` of {self.name} is not a count")
        return int(line)

    def ints(self, key: str, length: int | None = None) -> Ints:
        return self._numbers(key, length, np.int64)

    def floats(self, key: str, length: int) -> Array:
        return self._numbers(key, length, np.float64)

    def _numbers(self, key: str, length: int | None, dtype: type) -> Array:
        if length == 0:
            return np.zeros(0, dtype)
        try:
            numbers: Array = np.fromstring(self._line(key), dtype, sep=" ")
        except ValueError:
            damaged(f"`{key}` of {self.name} holds something other than numbers")
        if length is not None and len(numbers) != length:
            damaged(f"`{key}` of {self.name} has {len(numbers):,} entries where {length:,} are needed")
        return numbers

    def _find(self, key: str) -> int:
        return self._content.rfind(b"\n%s=" % key.encode(), self._start, self._end)

    def _line(self, key: str) -> bytes:
        if (start := self._find(key)) < 0:
            damaged(f"{self.name} has no `{key}` line")
        return self._content[start + len(key) + 2 : self._content.index(b"\n", start + 1)].strip()


@dataclass(frozen=True)
class ModelText:
    header: KeyedLines
    trees: list[KeyedLines]
    tail: bytes
    """Feature importances, parameters and pandas' categories."""
    edited: bool
    """The trees' sizes in bytes are not those that the header lists."""


def parse(content: bytes) -> ModelText:
    if not (ending := _END.search(content) or _EARLY_END.search(content)):
        damaged("it ends before its last tree does")
    end = ending.start()
    limits.TREES.check(content.count(_TREE, 0, end))
    starts = [match.start() for match in re.compile(_TREE).finditer(content, 0, end)]
    if content.count(b"\nnum_leaves=", 0, end) != len(starts):
        damaged("its trees do not each have one `Tree` line and one `num_leaves` line")
    edges = [*starts, end]
    # A line is found by the line break before it, which the first line of the file lacks.
    header = KeyedLines(b"\n" + content[: edges[0] + 1], 0, edges[0] + 1, "the header")
    trees = [
        KeyedLines(content, start, edges[index + 1], f"tree {index}") for index, start in enumerate(starts)
    ]
    edited = False
    if "tree_sizes" in header:
        sizes = header.ints("tree_sizes")
        if len(sizes) != len(trees):
            damaged(f"it declares {len(sizes):,} trees and holds {len(trees):,}")
        # Without an "end of trees" line, a blank line follows the last tree.
        excess = np.diff(edges) - sizes
        edited = bool(excess[:-1].any() or (len(excess) and excess[-1] != (ending.re is _EARLY_END)))
    _check_tail(content[end:])
    return ModelText(header, trees, content[end:], edited)


def without_tree_sizes(content: bytes) -> bytes:
    """LightGBM seeks by these sizes and crashes on wrong ones. Without them it reads line by line."""
    return _TREE_SIZES.sub(b"", content, count=1)


def _check_tail(tail: bytes) -> None:
    """The category names come last, so a file that is cut after its trees would lose them unnoticed."""
    if PANDAS_LINE in tail:
        return
    if b"\nparameters:" in tail:
        _, ending, rest = tail.rpartition(b"end of parameters")
        whole = bool(ending) and not (rest.strip() and PANDAS_LINE.strip().startswith(rest.strip()))
    else:
        whole = tail.endswith((b"\n", b"end of trees"))
    if not whole:
        damaged("it ends among the settings that follow its trees")
