"""Rows of a hand-made table that are not cases."""

from collections.abc import Iterator

from tensorwood.data.sheet import Block
from tensorwood.model.phrases import counted, listed, quoted

_TOTALS = {"total", "totals", "grand total", "sum"}


def without_empty_rows(blocks: Iterator[Block], warnings: list[str]) -> Iterator[Block]:
    """`,,,` is a spacer from a spreadsheet, but from pandas it is a row of missing values."""
    empty, last = [], 0
    for block in blocks:
        blank = block.blank()
        empty += block.lines[blank].tolist()
        last = block.lines[~blank].max(initial=last)
        yield block.only(~blank)
    if skipped := [line for line in empty if line < last]:
        warnings.append(
            f"Left out {counted(len(skipped), 'row')} of empty cells ({listed(skipped)}), so later results "
            "move up. To score such a row as missing values, use --keep-empty-rows."
        )


def without_totals(blocks: Iterator[Block], warnings: list[str]) -> Iterator[Block]:
    """Without a row of totals at the very end."""
    held = before = None
    for block in blocks:
        if len(block.lines):
            if held:
                before = held.columns[0]
                yield held
            held = block
    if held is None:
        return
    first = [
        *(before.all_texts()[-1:] if before and len(held.lines) == 1 else ()),
        *held.columns[0].all_texts(),
    ]
    if [text.strip(" :").lower() in _TOTALS for text in first[-2:]] == [False, True]:
        warnings.append(f"Row {held.lines[-1]} is headed {quoted(first[-1])}, so it was left out.")
        held = held.only(held.lines < held.lines[-1])
    yield held
