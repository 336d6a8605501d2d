"""The changed rows as a table: their ids, both scores, their values and both models' reasons."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tensorwood.base.progress import Progress, silent, span
from tensorwood.comparison.names import ROLES
from tensorwood.comparison.reasons import PairedExplainer, PairedReasons
from tensorwood.comparison.scored import ScoredTable
from tensorwood.data.export import check_table_name, save_table
from tensorwood.model.arrays import Array, Ints
from tensorwood.model.phrases import unused_name

_BLOCK_CELLS = 1 << 20


def export_rows(
    table: ScoredTable, rows: Ints, path: Path, progress: Progress = silent, *, for_excel: bool = False
) -> tuple[str, ...]:
    """Returns what a reader must know of the reasons."""
    check_table_name(path)
    explainer = PairedExplainer(table, span(progress, 0, 0.1))
    step, count = max(1, _BLOCK_CELLS // len(explainer.names)), max(len(rows), 1)

    def batches() -> Iterator[dict[str, Array]]:
        for start in range(0, count, step):
            some = rows[start : start + step]
            part = span(span(progress, 0.1, 1), start / count, (start + len(some)) / count)
            yield _columns(table, some, explainer.reasons(some, part))

    save_table(path, batches(), for_excel=for_excel)
    return tuple(explainer.notes)


def _columns(table: ScoredTable, rows: Ints, reasons: PairedReasons) -> dict[str, Array]:
    """A column of the table gives way to one of ours that has its name."""
    scores, explained = dict(_scores(table, rows, reasons)), dict(_reasons(reasons))
    taken = {"row", *scores, *explained}

    def renamed(columns: Iterable[tuple[str, Array]]) -> Iterator[tuple[str, Array]]:
        for name, cells in columns:
            taken.add(free := unused_name(name, taken))
            yield free, cells

    unread = dict(renamed((name, cells[rows]) for name, cells in table.named_rows.extra.items()))
    values = dict(renamed((column.name, column.cells(rows)) for column in table.columns))
    return {"row": table.lines[rows], **unread, **scores, **values, **explained}


def _scores(table: ScoredTable, rows: Ints, reasons: PairedReasons) -> Iterator[tuple[str, Array]]:
    for side in table.sides:
        yield f"{side.role}_score", side.scores[rows]
    yield "change", table.change[rows]
    if table.score.cutoff is not None:
        yield "crosses", np.array([None, "up", "down"], object)[table.crossing[rows]]
    if table.follows_classes:
        for side in table.sides:
            yield f"{side.role}_class", table.classes(side, rows)
    if all(reasons.accounts):
        yield "main_reason", reasons.main()


def _reasons(reasons: PairedReasons) -> Iterator[tuple[str, Array]]:
    """Side by side."""
    count = reasons.values.shape[1]
    for role, account in zip(ROLES, reasons.accounts, strict=True):
        if account is not None:
            yield f"{role}_base", np.full(count, account.base)
    for at, name in enumerate(reasons.names):
        for side, role in enumerate(ROLES):
            if reasons.has[side, at]:
                yield f"{role}_reason_{name}", reasons.values[side, :, at]
