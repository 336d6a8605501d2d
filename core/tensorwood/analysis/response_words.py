"""What the command, the page and the window say of suggestions, monotonicity, rare leaves and outcomes."""

import math

from tensorwood.analysis.census import RareLeaves
from tensorwood.analysis.changes import Changes, Suggestion
from tensorwood.analysis.monotone import Monotonicity, Trend, Witness
from tensorwood.analysis.outcome import Fit
from tensorwood.analysis.responder import Responder
from tensorwood.analysis.score import Score
from tensorwood.data.ids import row_title
from tensorwood.data.match import Rows
from tensorwood.explanation.words import brief, node_name
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, listed, number

EFFECT = "A leaf's effect is what it adds to the margin, less what its tree adds on average over the table."
GAP = (
    "Predicted is the whole model's mean score. The gap is in standard errors; among thousands of nodes, "
    "gaps of 3 or 4 come about by chance."
)


def suggestions(found: Changes, most: int) -> list[Suggestion]:
    """The smallest first. Those of one column give way if there are too many."""
    return sorted(
        [*found.singles[: most - len(found.combined)], *found.combined], key=lambda each: each.distance
    )


def changes_headline(found: Changes, score: Score) -> str:
    now = f"The {score.title} is {score.text(found.score)}, {score.side_text(found.score)}."
    if found.singles or found.combined:
        return f"{now} Each of these takes it across, the smallest change first."
    return f"{now} No change was found that takes it across."


def changes_notes(found: Changes, responder: Responder) -> list[str]:
    def names(columns: tuple[int, ...]) -> str:
        return listed(columns, responder.name, most=8)

    notes = []
    if found.unable:
        notes.append(f"No value of these crosses alone: {names(found.unable)}.")
    if found.odd:
        notes.append(
            f"These cross alone only if missing, a fraction or an unknown category: {names(found.odd)}."
        )
    if found.unsure:
        notes.append(f"None of the values tried crosses alone, though another might: {names(found.unsure)}.")
    if found.combined:
        notes.append("Changes to several columns are the smallest found, and a smaller one may exist.")
    if found.locked:
        notes.append(f"Locked: {names(found.locked)}.")
    return notes


def remark(suggestion: Suggestion) -> str:
    """What to know of it, if anything."""
    remarks = ["a nearer value may cross too"] if len(suggestion.edits) == 1 and not suggestion.exact else []
    if unusual := [edit.name for edit in suggestion.edits if edit.unusual]:
        remarks.append(f"no row of the table has such a value of {listed(unusual)}")
    return "; ".join(remarks)


def verdict(found: Monotonicity) -> str:
    """In a few words."""
    proven = found.trend in (Trend.NEVER_FALLS, Trend.NEVER_RISES, Trend.FLAT)
    return f"{found.trend.value} (proven)" if proven else found.trend.value


def verdict_sentence(found: Monotonicity, score: Score) -> str:
    name, title = found.name, score.title
    if found.trend is Trend.NO_ORDER:
        return f"The values of {name} have no order, so monotonicity does not apply."
    if found.trend is Trend.FLAT:
        return f"Proven: in any row, the {title} is the same for every value of {name} that is not missing."
    if found.trend is Trend.BOTH:
        return f"Not monotone: as {name} grows, the {title} can rise and it can fall."
    if found.trend is not Trend.NOT_SETTLED:
        return f"Proven: in any row, the {title} {found.trend.value} as {name} grows."
    known = "It can rise, and no fall was found" if found.rise else "It can fall, and no rise was found"
    return f"Not settled, since {found.why}. {known if found.rise or found.fall else 'No change was found'}."


def breaks(found: Monotonicity) -> list[tuple[str, Witness]]:
    """The pairs of rows that rule a direction out, where none is proven."""
    pairs = (("rises", found.rise), ("falls", found.fall))
    return [(way, each) for way, each in pairs if each and found.trend in (Trend.BOTH, Trend.NOT_SETTLED)]


def witness_row(witness: Witness, responder: Responder, rows: Rows | None) -> str:
    """`Row 44 with age 31`: all of the two rows but the column itself."""
    title = "a made-up row" if rows is None or witness.place is None else row_title(rows, witness.place)
    others = [f"{responder.name(at)} {responder.text(witness.rows, at)}" for at in witness.altered]
    return f"{title} with {', '.join(others)}" if others else title


def witness_step(witness: Witness, score: Score) -> str:
    """`from 0.312 at 41 to 0.298 at 42`, with digits enough to tell the scores apart."""
    low, high = witness.scores
    texts = [score.text(low), score.text(high)]
    for digits in range(4, 18):
        if texts[0] != texts[1]:
            break
        texts = [f"{low:.{digits}g}", f"{high:.{digits}g}"]
    return f"from {texts[0]} at {witness.values[0]} to {texts[1]} at {witness.values[1]}"


def node_title(model: Model, ensemble: int, node: int) -> str:
    """`tree 12, leaf 3`, after its ensemble's name if there are several."""
    own = model.ensembles[ensemble]
    where = f"tree {own.forest.tree[node]:,}, {node_name(own.forest, node)}"
    return where if len(model.ensembles) == 1 else f"{own.name}: {where}"


def rare_headline(rare: RareLeaves, rows: int) -> str:
    if not len(rare):
        return f"Every leaf is reached by more than {rare.few:,} of the {counted(rows, 'row')}."
    few = f"at most {rare.few:,}" if rare.few else "none"
    count = f"{len(rare):,} of the {counted(rare.leaves, 'leaf', 'leaves')}"
    start = f"{count} {'is' if len(rare) == 1 else 'are'} reached by {few} of the {counted(rows, 'row')}"
    empty = int((rare.rows == 0).sum())
    return f"{start}. No row reaches {empty:,} of those." if rare.few and empty else f"{start}."


def gap_text(gap: float) -> str:
    return "" if math.isnan(gap) else f"{gap:+.1f}"


def fit_headline(found: Fit, score: Score) -> str:
    if found.rmse is not None:
        start = f"RMSE {number(found.rmse)}"
        means = f"The mean is {number(found.observed)} observed and {number(found.predicted)} predicted."
    else:
        start = "No AUC, with one outcome only," if found.auc is None else f"AUC {found.auc:.4f}"
        means = (
            f"The share of {score.name() if score.of_classes else '1'} is {brief(found.observed, 3)} observed"
        )
        means += (
            f" and {brief(found.predicted, 3)} predicted."
            if found.comparable
            else ". The score is no probability, so it predicts no share."
        )
    left_out = (
        f" {counted(found.left_out, 'row')} without an outcome or a score left out." if found.left_out else ""
    )
    return f"{start} against {found.column}, over {counted(found.rows, 'row')}. {means}{left_out}"
