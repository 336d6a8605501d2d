"""`Account`: all that `explain` has to say of a row or of a model, and the page that says it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tensorwood.analysis import response_sections
from tensorwood.analysis.aspects import Aspect, aspects
from tensorwood.analysis.behind import Behind, behind
from tensorwood.analysis.chart_svg import chart_svg
from tensorwood.analysis.importance import Importance, importance_of
from tensorwood.analysis.reasons import Explainer, ensemble_name
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.responses import Questions, Responses, responses_of
from tensorwood.analysis.row_reasons import RowReasons
from tensorwood.analysis.score import Score
from tensorwood.analysis.waterfall import Waterfall, amount_text
from tensorwood.base.files import replacing
from tensorwood.base.progress import Progress, silent, span
from tensorwood.base.version import VERSION
from tensorwood.data.match import Rows
from tensorwood.explanation import page
from tensorwood.model.model import Model
from tensorwood.model.summary import summarise, summary_lines

_TRACED_REASONS = 3


@dataclass(frozen=True, eq=False)
class Account:
    """Of a row if it has one, and otherwise of the model."""

    explainer: Explainer
    score: Score
    rows: Rows | None
    row: RowReasons | None = None
    importance: Importance | None = None
    responses: Responses | None = None

    @property
    def model(self) -> Model:
        return self.explainer.model

    @property
    def aspects(self) -> tuple[Aspect, ...]:
        found = aspects(self.explainer, self.score)
        return found[:1] if found[0].is_mean else found

    @property
    def waterfalls(self) -> list[Waterfall]:
        shown = self.aspects
        return [each for each in self.row.waterfalls.values() if each.aspect in shown] if self.row else []

    def ranking(self, aspect: Aspect) -> list[tuple[str, float, str]]:
        """By importance: each column's name, its share of all, and its mean absolute reason as text."""
        assert self.importance is not None
        means, names = self.importance.of(aspect), self.explainer.columns
        total, largest = float(means.sum()) or 1.0, float(means.max())
        return [
            (names[at], float(means[at]) / total, amount_text(float(means[at]), largest, sign=False))
            for at in np.argsort(-means, stable=True).tolist()
        ]

    def asking(self, responder: Responder, questions: Questions, progress: Progress = silent) -> "Account":
        """With the answers to these too. Unless they name columns, those with the largest reasons lead."""
        sizes = [np.abs(each.amounts) for each in self.row.waterfalls.values()] if self.row else []
        if self.row is None and self.importance is not None:
            sizes = [self.importance.of(aspect) for aspect in self.aspects]
        count = len(responder.features)
        leading = np.argsort(-sum((each[:count] for each in sizes), np.zeros(count)), stable=True).tolist()
        found = responses_of(
            responder, self.rows, self.row.row if self.row else None, leading, questions, progress
        )
        return replace(self, responses=found)

    def to_html(self, progress: Progress = silent) -> str:
        def traced(waterfall: Waterfall) -> list[Behind]:
            assert self.row is not None
            largest = [at for at in waterfall.order[:_TRACED_REASONS].tolist() if waterfall.amounts[at]]
            found = (behind(self.explainer, waterfall.aspect, self.row.row, at, progress) for at in largest)
            return [each for each in found if len(each)]

        facts = [line for line in summary_lines(summarise(self.model)) if line[0] in ("Format", "Trees")]
        return page.render(
            "explanation.html",
            account=self,
            facts=facts,
            traced=traced,
            sections=response_sections,
            chart_svg=chart_svg,
            ensemble_name=ensemble_name,
            created=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC",
            version=VERSION,
        )

    def save(self, path: Path, progress: Progress = silent) -> None:
        content = self.to_html(progress).encode(errors="replace")
        with replacing(path) as stream:
            stream.write(content)


def account_of(
    explainer: Explainer,
    score: Score,
    rows: Rows | None,
    row: RowReasons | None = None,
    progress: Progress = silent,
    *,
    importance: Importance | None = None,
) -> Account:
    """Works out whatever is not given."""
    if row is not None:
        return Account(explainer, score, rows, row)
    if importance is None and rows is not None:
        importance = importance_of(explainer, rows.feeds, span(progress, 0, 1))
    return Account(explainer, score, rows, importance=importance)
