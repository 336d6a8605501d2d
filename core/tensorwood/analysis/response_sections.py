"""`Responses` as titled tables of text, which the command prints and the page lays out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tensorwood.analysis import response_words as words
from tensorwood.analysis.census import RareLeaves
from tensorwood.analysis.chart import Chart
from tensorwood.analysis.conditions import conditions
from tensorwood.analysis.outcome import ENOUGH, Fit
from tensorwood.analysis.responses import Responses
from tensorwood.data.match import Rows
from tensorwood.explanation.words import brief, signed
from tensorwood.model.forest import NONE
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted

_SUGGESTIONS = 12


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    heads: Sequence[str] = ()
    lines: Sequence[Sequence[str]] = ()
    numeric: Sequence[int] = ()
    """The columns that are aligned right."""
    notes: Sequence[str] = ()


def changes_section(found: Responses) -> Section:
    score, title = found.responder.score, "What would change it"
    if (changes := found.changes) is None:
        missing = (
            "This row has no score." if score.cutoff is not None else f"The {score.title} has no cut-off."
        )
        return Section(title, missing)
    shown, notes = words.suggestions(changes, _SUGGESTIONS), words.changes_notes(changes, found.responder)
    if more := len(changes.singles) + len(changes.combined) - len(shown):
        notes.insert(0, f"Not listed: {counted(more, 'larger change')} to one column.")
    lines = [(str(each), score.text(each.score), words.remark(each)) for each in shown]
    return Section(title, words.changes_headline(changes, score), ("Change", "Score", ""), lines, [1], notes)


def steps_section(chart: Chart) -> Section:
    """Every step of a row's curve or, with no row, of the table's."""
    (name, curve), score = chart.curves[0], chart.score
    steps = [*range(len(curve.scores)), *([] if curve.missing is None else [NONE])]
    lines = [(curve.where(step), score.text(curve.of(step))) for step in steps]
    lead = f"The {score.title} as {curve.column} alone changes."
    return Section(f"Response to {curve.column}", lead, ("", name), lines, [1], [*filter(None, [curve.note])])


def model_sections(found: Responses, rows: Rows | None, most: int) -> Iterator[Section]:
    """At most that many nodes are listed in each."""
    responder = found.responder
    if found.monotonicity:
        yield _monotonicity(found, rows)
    if found.rare is not None and rows:
        yield _rare(found.rare, responder.model, len(rows), most)
    if found.fit is not None:
        yield _fit(found.fit, found, most)


def _monotonicity(found: Responses, rows: Rows | None) -> Section:
    responder, lines = found.responder, []
    for each in found.monotonicity:
        told = [
            f"{way} {words.witness_step(one, responder.score)}, in {words.witness_row(one, responder, rows)}"
            for way, one in words.breaks(each)
        ]
        told = ([f"since {each.why}"] if each.why else []) + told or [""]
        lines += [(each.name, words.verdict(each), told[0]), *(("", "", more) for more in told[1:])]
    return Section(
        "Monotonicity",
        f"What the {responder.score.title} does as one column grows and the others stay, in any row.",
        ("Column", "Verdict", ""),
        lines,
        notes=[f"Not checked: {counted(found.unchecked, 'other column')}."] if found.unchecked else [],
    )


def _rare(rare: RareLeaves, model: Model, rows: int, most: int) -> Section:
    lines = [
        (
            words.node_title(model, ensemble, node),
            f"{count:,}",
            signed(effect, 3),
            conditions(model.ensembles[ensemble], node, rare.gaps[ensemble]),
        )
        for ensemble, node, count, effect in zip(
            *(each[:most].tolist() for each in (rare.ensemble, rare.node, rare.rows, rare.effect)),
            strict=True,
        )
    ]
    notes = [
        f"The {len(lines)} with the largest effect. {words.EFFECT}" if len(rare) > most else words.EFFECT
    ]
    heads = ("Leaf", "Rows", "Effect", "Reached when")
    return Section(
        "Leaves that few rows reach",
        words.rare_headline(rare, rows),
        heads,
        lines,
        [1, 2],
        notes if lines else [],
    )


def _fit(fit: Fit, found: Responses, most: int) -> Section:
    model, nodes = found.responder.model, fit.nodes
    lines = [
        (
            words.node_title(model, int(nodes.ensemble[at]), int(nodes.node[at])),
            f"{fit.node_rows[at]:,}",
            brief(float(fit.node_observed[at]), 4),
            brief(float(fit.node_predicted[at]), 4),
            words.gap_text(float(fit.node_gap[at])),
            conditions(
                model.ensembles[nodes.ensemble[at]], int(nodes.node[at]), nodes.gaps[nodes.ensemble[at]]
            ),
        )
        for at in fit.worst()[: most if fit.comparable else 0].tolist()
    ]
    return Section(
        "Observed against predicted",
        words.fit_headline(fit, found.responder.score),
        ("Node", "Rows", "Observed", "Predicted", "Gap", "Reached when"),
        lines,
        [1, 2, 3, 4],
        [f"The nodes of at least {ENOUGH} rows with the largest gaps. {words.GAP}"] if lines else [],
    )
