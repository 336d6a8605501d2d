"""LightGBM's text format: `key=value` lines in a header and in one block for each tree."""

import re
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from tensorwood.base import limits
from tensorwood.formats import refusals
from tensorwood.model.arrays import Array, Ints

_TREE = b"\nTree="
# The earliest v2 files have no "end of trees" line.
_END = re.compile(rb"\n(?:end of trees|feature[ _]importances:)")
_TREE_SIZES = re.compile(rb"\ntree_sizes=[^\n]*")
_LINE = re.compile(rb"\n([a-z_]+)(?:=([^\n]*)|[ \t]*(?=\n|$))")
PANDAS_LINE = b"\npandas_categorical:"


def damaged(fault: str) -> NoReturn:
    raise refusals.damaged("LightGBM", fault, refusals.LIGHTGBM_EXPORT)


class Block:
    """The lines of the header, or of one tree. A line without a default must be there."""

    def __init__(self, content: bytes, start: int, end: int, name: str) -> None:
        # Only places are kept: copies of the lines would double the memory that the file takes.
        self._lines = {line[1].decode(): line.span(2) for line in _LINE.finditer(content, start, end)}
        self._content = content
        self.name = name

    def __contains__(self, key: str) -> bool:
        return key in self._lines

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

    def _line(self, key: str) -> bytes:
        if key not in self:
            damaged(f"{self.name} has no `{key}` line")
        return self._content[slice(*self._lines[key])].strip(b" \t")


@dataclass(frozen=True)
class Document:
    header: Block
    trees: list[Block]
    tail: bytes
    """Feature importances, parameters and pandas' categories."""
    edited: bool
    """The trees' sizes in bytes are not those that the header lists."""


def parse(content: bytes) -> Document:
    if not (ending := _END.search(content)):
        damaged("it ends before its last tree does")
    end = ending.start()
    limits.TREES.check(content.count(_TREE, 0, end))
    starts = [match.start() for match in re.compile(_TREE).finditer(content, 0, end)]
    edges = [*starts, end]
    # A line is found by the line break before it, which the first line of the file lacks.
    header = Block(b"\n" + content[: edges[0]], 0, edges[0] + 1, "the header")
    trees = [Block(content, start, edges[index + 1], f"tree {index}") for index, start in enumerate(starts)]
    edited = False
    if "tree_sizes" in header:
        sizes = header.ints("tree_sizes")
        if len(sizes) != len(trees):
            damaged(f"it declares {len(sizes):,} trees and holds {len(trees):,}")
        # Without an "end of trees" line, a blank line follows the last tree.
        excess = np.diff(edges) - sizes
        edited = bool(excess[:-1].any() or (len(excess) and excess[-1] != (b"end" not in ending[0])))
    _check_tail(content[end:])
    return Document(header, trees, content[end:], edited)


def without_tree_sizes(content: bytes) -> bytes:
    """LightGBM seeks by these sizes and crashes on wrong ones. Without them it reads line by line."""
    return _TREE_SIZES.sub(b"", content, count=1)


def _check_tail(tail: bytes) -> None:
    """The category names come last, so a file that is cut after its trees would lose them unnoticed."""
    if PANDAS_LINE in tail:
        return
    if b"\nparameters:" in tail:
        whole = tail.rstrip().endswith(b"end of parameters")
    else:
        whole = tail.endswith((b"\n", b"end of trees"))
    if not whole:
        damaged("it ends among the settings that follow its trees")
