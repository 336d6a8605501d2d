"""Taking the user's cells out of a report."""

from dataclasses import replace

from tensorwood.verification.report.checks import Check, Diagnosis, Scatter

_LEFT_OUT = "[Left out, since it may quote the data.]"


def without_passages(text: str, passages: tuple[str, ...]) -> str:
    for passage in sorted(filter(None, passages), key=len, reverse=True):
        text = text.replace(passage, _LEFT_OUT)
    return text


def without_rows(check: Check) -> Check:
    """Only the counts stay. Even a row's score can be a cell, of the reference column."""
    findings = tuple(replace(found, example=_without_values(found.example)) for found in check.findings)
    return replace(check, findings=findings, worst=(), scatter=Scatter((), (), (), ""))


def _without_values(why: Diagnosis) -> Diagnosis:
    """A split's condition goes too, since a row that rounding moves holds that very number."""
    where = "" if why.split_id is None else f"Tree {why.tree}, the split at node {why.split_id}. "
    text = f"{where}The row's values were left out."
    return Diagnosis(why.cause, text, why.ensemble, why.tree, why.split_node, split_id=why.split_id)
