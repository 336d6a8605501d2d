"""A comparison as one HTML page, which loads nothing else."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.analysis.chart_svg import chart_svg
from tensorwood.analysis.curves import QUICK
from tensorwood.base.files import replacing
from tensorwood.base.progress import Progress, span
from tensorwood.comparison import scatter, wording
from tensorwood.comparison.curves import PairedResponder
from tensorwood.comparison.reasons import SAMPLED_ROWS, ColumnWeights, PairedExplainer, PairedReasons
from tensorwood.comparison.scored import ScoredTable
from tensorwood.explanation.page import render, ticks
from tensorwood.model.arrays import Floats

MOST_ROWS, MOST_CURVES, MOST_REASONS, MOST_WEIGHTS = 100, 10, 12, 30
_LEFT, _TOP, _SIDE = 64, 10, 340
"""The square of the scores' plot, in the units of its view box."""


@dataclass(frozen=True)
class _Row:
    cells: tuple[str, ...]
    """Its name, both scores and the change."""
    main: str
    reasons: list[tuple[tuple[str, str, str, str], Floats]]
    """Each line's words, and its three bars from −1 to 1."""


def save_page(found: object, table: ScoredTable | None, path: Path, progress: Progress) -> None:
    """`found` is a `ModelComparison`, whose fields only the template reads."""
    now = f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"
    parts = {} if table is None else _parts(table, progress)
    content = render("comparison.html", found=found, table=table, wording=wording, created=now, **parts)
    with replacing(path) as stream:
        stream.write(content.encode(errors="backslashreplace"))


def _parts(table: ScoredTable, progress: Progress) -> dict[str, Any]:
    explainer = PairedExplainer(table, span(progress, 0, 0.1))
    weights = explainer.weights(span(progress, 0.1, 0.3))
    rows = table.furthest_first(table.changed)[:MOST_ROWS]
    reasons = explainer.reasons(rows, span(progress, 0.3, 0.4))
    order = np.argsort(-np.nan_to_num(weights.moved), stable=True)
    shares = np.array([weights.old, weights.new, weights.moved]).T
    main = reasons.main()
    return {
        "cloud": _cloud(table),
        "weights": [(weights.names[at], shares[at]) for at in order[:MOST_WEIGHTS]]
        if any(explainer.accounts)
        else [],
        "sampled": min(len(table), SAMPLED_ROWS),
        "curves": _curves(table, weights, span(progress, 0.4, 1)),
        "rows": [
            _Row(wording.row_cells(table, row), main[at] or "", _reason_lines(table, reasons, at, row))
            for at, row in enumerate(rows.tolist())
        ],
        "notes": [*(wording.reasons_note(reasons) if reasons.same_unit else ()), *explainer.notes],
    }


def _cloud(table: ScoredTable) -> dict[str, Any]:
    low, high = scatter.limits(table)

    def placed(old: Floats | float, new: Floats | float) -> list[Any]:
        along = (np.array([old, new]) - low) / (high - low) * _SIDE
        return list(np.round([_LEFT + along[0], _TOP + _SIDE - along[1]], 1).tolist())

    rows, cutoff = scatter.drawn_rows(table), table.score.cutoff
    marks = [each for each in ticks(low, high) if not table.score.is_probability or 0 <= each <= 1]
    return {
        "left": _LEFT,
        "top": _TOP,
        "side": _SIDE,
        "drawn": len(rows),
        "dots": {
            kind: "".join(f"M{x} {y}h0" for x, y in zip(*placed(*scatter.points(table, some)), strict=True))
            for kind, way in (("stays", 0), ("up", 1), ("down", -1))
            if len(some := rows[table.crossing[rows] == way])
        },
        "ticks": [(*placed(each, each), each) for each in marks],
        "cutoff": placed(cutoff, cutoff) if cutoff is not None and low < cutoff < high else None,
    }


def _curves(table: ScoredTable, weights: ColumnWeights, progress: Progress) -> list[tuple[str, str]]:
    """Each as SVG, with its notes. Those of the columns whose reasons moved most come first."""
    order = np.argsort(-np.nan_to_num(weights.moved[: len(table.columns)]), stable=True)[:MOST_CURVES]
    responder, drawn = PairedResponder(table), []
    for done, at in enumerate(order.tolist()):
        step = span(progress, done / len(order), (done + 1) / len(order))
        found = responder.curves(table.columns[at], None, step, QUICK // 2)
        if chart := found.chart(table.score):
            drawn.append((chart_svg(chart), " ".join(found.notes)))
    return drawn


def _reason_lines(
    table: ScoredTable, found: PairedReasons, at: int, row: int
) -> list[tuple[tuple[str, str, str, str], Floats]]:
    if not any(found.accounts):
        return []
    lines, order, levelled = (
        wording.reason_lines(table, found, at, row),
        found.order(at),
        found.levelled[:, at],
    )
    bars = np.vstack([levelled, (levelled[1] - levelled[0]) * found.same_unit])
    bars /= np.abs(bars).max() or 1
    shown = [(lines[each], bars[:, each]) for each in order[:MOST_REASONS]]
    if len(rest := order[MOST_REASONS:]):
        shown.append((wording.rest_line(found, at, rest), np.zeros(3)))
    return shown + [(line, np.zeros(3)) for line in lines[len(order) :]]
