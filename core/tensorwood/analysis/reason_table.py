"""Every row's reasons, as a table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tensorwood.analysis.aspects import Aspect, aspects
from tensorwood.analysis.importance import Importance
from tensorwood.analysis.reasons import Explainer, Reasons
from tensorwood.analysis.score import Score, all_scores
from tensorwood.base.progress import Progress, Repeater, silent
from tensorwood.data.match import Rows
from tensorwood.model.arrays import Array
from tensorwood.model.columns import some_rows
from tensorwood.model.phrases import unused_name


def reason_table(
    explainer: Explainer,
    score: Score,
    rows: Rows,
    progress: Progress = silent,
    *,
    every_class: bool = False,
    importance: Importance | None = None,
) -> Iterator[dict[str, Array]]:
    """In batches. `importance` is added to on the way.

    Of two classes that exclude each other, the second's reasons only mirror the first's, and are left out.
    """
    mirrored = score.of_classes and len(score.labels) == 2
    followed = list(range(len(score.labels))) if every_class and not mirrored else [score.column]
    each_score = [replace(score, column=column) for column in followed]
    shown = list(dict.fromkeys(aspect for each in each_score for aspect in aspects(explainer, each)))
    ticker = Repeater(progress)
    for part, reasons in explainer.blocks(rows.feeds, ticker):
        if importance is not None:
            importance.add(reasons)
        scores = all_scores(explainer.model, score, some_rows(rows.feeds, part), ticker.repeat)
        columns: dict[str, Array] = {"row": rows.lines[part]}
        results = {each.title: scores[:, each.column] for each in each_score}
        for aspect in shown:
            results |= {
                name: values
                for name, values in _columns(aspect, reasons, len(shown) > 1)
                if name not in results
            }
        for name, cells in rows.extra.items():
            columns[unused_name(name, results, columns)] = cells[part]
        yield columns | results


def _columns(aspect: Aspect, reasons: Reasons, one_of_several: bool) -> Iterator[tuple[str, Array]]:
    values, base = aspect.values(reasons), aspect.base(reasons)
    suffix = f" ({aspect.title})" if one_of_several else ""
    yield aspect.title, base + values.sum(axis=1)
    names = np.array([*reasons.columns, None], object)
    for title, signed in (("raised most by", values), ("lowered most by", -values)):
        yield title + suffix, names[np.where((signed > 0).any(axis=1), signed.argmax(axis=1), -1)]
    yield f"base{suffix}", np.full(len(values), base)
    for name, column in zip(reasons.columns, np.ascontiguousarray(values.T), strict=True):
        yield f"reason: {name}{suffix}", column
