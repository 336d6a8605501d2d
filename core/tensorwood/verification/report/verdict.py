"""The report in one sentence."""

from tensorwood.model.phrases import counted
from tensorwood.verification.report.record import Cause, Check, Coverage, Finding, share

_CAUSES = {
    Cause.STRICTNESS: "strictness (< against ≤)",
    Cause.MISSING_RULE: "the missing-value rule",
    Cause.CATEGORY: "a category",
    Cause.LEAF_VALUE: "a leaf value",
    Cause.BASE_SCORE: "the base score",
    Cause.AGGREGATION: "how the trees are added up",
    Cause.TRANSFORM: "the transform",
    Cause.LABEL_RULE: "the label rule",
    Cause.COLUMN: "the column, since the original model differs from it too",
}


def unfit(problem: str) -> str:
    """For a fault of the whole file."""
    first = problem.split(". ")[0].removesuffix(".")
    return f"Not equivalent: {first[0].lower()}{first[1:]}."


def differing(checks: tuple[Check, ...], reference: str, column: str | None, several: bool) -> str:
    """Real and generated rows are never added up: only the first say how often a fault would bite."""
    findings = [found for check in checks for found in check.findings if found.cause.is_fault]
    main = max(findings, key=lambda found: (found.cause is not Cause.UNKNOWN, found.rows))
    against = f"the column “{column}”" if main.cause is Cause.COLUMN else reference
    parts = [
        f"{f'{faulty:,}' if (faulty := sum(check.faulty_rows for check in group)) else 'none'} of {rows}"
        for group, rows in _groups(checks)
    ]
    text = f"Not equivalent: the converted graph differs from {against} on {' and on '.join(parts)}"
    if main.cause is not Cause.UNKNOWN:
        text += f"; the likely cause is {_CAUSES.get(main.cause, main.cause.value)}{_where(main, several)}"
    return text + "."


def agreeing(
    checks: tuple[Check, ...],
    coverage: Coverage,
    reference: str,
    independent: bool,
    column: str | None,
    cutoff: float | None,
) -> str:
    looked_inside = any(check.leaf_rows for check in checks)
    subject = "the converted graph agrees" if looked_inside else "the converted graph's outputs agree"
    against = reference + (f" and the column “{column}”" if column else "")
    text = f"Equivalent: {subject} with {against} on {' and on '.join(rows for _, rows in _groups(checks))}"
    if coverage.reached_leaves == coverage.reachable_leaves:
        text += " that reach every reachable leaf"
    elif coverage.rows:
        text += (
            f" that reach {share(coverage.reached_leaves, coverage.reachable_leaves)} of the reachable leaves"
        )
    if exceptions := _exceptions(checks, cutoff):
        text += f", except for {' and '.join(exceptions)}"
    if not independent:
        text += "; this does not check Tensorwood's reading of the model file"
    return text + "."


def _groups(checks: tuple[Check, ...]) -> list[tuple[list[Check], str]]:
    """The user's rows and the generated ones, each with the words for them."""
    groups = []
    for is_data, words in ((True, "your {}"), (False, "{}")):
        if group := [check for check in checks if check.is_data == is_data]:
            rows = counted(sum(check.rows for check in group), "row" if is_data else "generated row")
            groups.append((group, words.format(rows)))
    return groups


def _where(found: Finding, several: bool) -> str:
    why = found.example
    if found.splits != 1:
        return (
            f", at {found.splits:,} {'leaves' if why.split_id is None else 'splits'}" if found.splits else ""
        )
    split = " in" if why.split_id is None else f" at node {why.split_id} of"
    return f"{split} tree {why.tree}" + (f" in ensemble {why.ensemble}" if several else "")


def _exceptions(checks: tuple[Check, ...], cutoff: float | None) -> list[str]:
    """Differences that are no fault of the conversion. They are differences still, so they are named."""
    found = []
    for group, _ in _groups(checks):
        counts = {
            "changed by rounding float64 data to float32": sum(check.rounded_rows for check in group),
            "with subnormal values, which the device reads as 0": sum(check.flushed_rows for check in group),
            "where a tie within rounding changes the label": sum(check.tied_rows for check in group),
        }
        if yours := group[0].is_data:
            counts[f"on the other side of the cut-off {cutoff}"] = group[0].decisions_flipped or 0
        for what, count in counts.items():
            if count:
                found.append(
                    f"{f'{count:,} of your rows' if yours else counted(count, 'generated row')} {what}"
                )
    return found
