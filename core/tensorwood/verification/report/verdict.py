"""The verdict: what the checks add up to, in one sentence."""

from collections import Counter
from dataclasses import dataclass, replace

from tensorwood.model.phrases import counted, listed
from tensorwood.verification.compare.causes import Cause, Problem
from tensorwood.verification.compare.runner import RowSet
from tensorwood.verification.probes.coverage import Coverage, share
from tensorwood.verification.report.checks import Check, Diagnosis, Finding
from tensorwood.verification.report.diagnose import WHY

_WORDS = {
    Cause.STRICTNESS: "strictness (< against ≤)",
    Cause.MISSING_RULE: "the missing-value rule",
    Cause.CATEGORY: "a category",
    Cause.LEAF_VALUE: "a leaf value",
    Cause.BASE_SCORE: "the base score",
    Cause.AGGREGATION: "how the trees are added up",
    Cause.TRANSFORM: "the transform",
    Cause.LABEL_RULE: "the label rule",
    Cause.SUBNORMAL: "that the device reads subnormal values as 0",
}
_REMEDIES = {
    Cause.INPUT_ROUNDING: ", so convert with --input-type float64",
    Cause.SUBNORMAL: ", so use --device cpu, or set values below 1.2e-38 to 0",
}
_AGAIN = RowSet.SMALL_BATCHES.value
_OF_ANOTHER_MODEL = (Cause.UNKNOWN, Cause.THRESHOLD, Cause.CATEGORY, Cause.LEAF_VALUE, Cause.AGGREGATION)


@dataclass(frozen=True)
class Verdict:
    checks: tuple[Check, ...]
    problems: tuple[Problem, ...]
    coverage: Coverage
    reference: str
    unchecked: str
    """What of Tensorwood's own reading the reference has taken on trust; empty for nothing."""
    column: str | None
    cutoff: float | None
    several_ensembles: bool

    @property
    def equivalent(self) -> bool:
        return not self.problems and not _failures(self.checks)

    @property
    def conversion_holds(self) -> bool:
        return not self.problems and not self._causes

    @property
    def needs_float64(self) -> bool:
        return not self.problems and set(self._causes) == {Cause.INPUT_ROUNDING}

    @property
    def cause(self) -> Cause | None:
        if self.problems:
            return self.problems[0].cause
        if self.conversion_holds:
            return None if self.equivalent else Cause.COLUMN
        # Among several ensembles, rows of the whole graph are followed into one only, so most stay unplaced.
        causes = _faults(tuple(check for check in self.checks if check.leaf_rows)) or self._causes
        if Cause.STRICTNESS in causes and Cause.THRESHOLD_ROUNDING in causes:
            # One threshold that is a float off shows as both.
            causes[Cause.THRESHOLD_ROUNDING] += causes.pop(Cause.STRICTNESS)
        ((cause, rows),) = causes.most_common(1)
        return cause if 2 * rows > causes.total() and cause is not Cause.UNKNOWN else None

    @property
    def sentence(self) -> str:
        if self.problems:
            first = self.problems[0].text.split(". ")[0].removesuffix(".")
            cause = f"; the cause is {self.cause.value}" if self.cause else ""
            return f"Not equivalent: {first[0].lower()}{first[1:]}{cause}."
        if self.equivalent:
            return f"Equivalent: {self._agreement(self.column)}."
        if self.conversion_holds:
            rows = sum(found.rows for found in _failures(self.checks))
            return (
                f"The reference column differs: “{self.column}” is not what the model itself predicts "
                f"for {rows:,} of your rows, while {self._agreement(None)}."
            )
        # Real and generated rows are never added up: only the first say how often a fault would bite.
        parts = [
            f"{f'{faulty:,}' if (faulty := _faults(group).total()) else 'none'} of {rows}"
            for group, rows in _groups(self.checks)
        ]
        return (
            f"Not equivalent: the converted graph differs from {self.reference} on {' and on '.join(parts)}, "
            f"{self._validity()}; {self._blame()}."
        )

    @property
    def _causes(self) -> Counter[Cause]:
        return _faults(self.checks)

    def _validity(self) -> str:
        if sum(check.impossible_rows for check in self.checks) < self._causes.total():
            return "so valid inputs are affected"
        return "but only for impossible inputs, such as infinity or a category that is not one"

    def _blame(self) -> str:
        if (cause := self.cause) is None:
            known = [each.value for each, _ in self._causes.most_common() if each is not Cause.UNKNOWN]
            seen = f" (seen: {listed(known, most=3)})" if known else ""
            return f"no one cause was found for most of them{seen}"
        words = _WORDS.get(cause, cause.value)
        if cause in _REMEDIES:
            return f"the cause is {words}{_REMEDIES[cause]}"
        main = max((found for found in _failures(self.checks) if found.cause is cause), key=_rows)
        return f"the likely cause is {words}{self._where(main)}"

    def _where(self, found: Finding) -> str:
        why = found.example
        if found.cause is Cause.PREPROCESSING:
            return f", as in the column “{why.feature}”" if why.feature else ""
        if found.splits > 1:
            return f", at {found.splits:,} {'leaves' if why.split_id is None else 'splits'}"
        if not found.splits:
            return ""
        split = " in" if why.split_id is None else f" at node {why.split_id} of"
        return f"{split} tree {why.tree}" + (f" in ensemble {why.ensemble}" if self.several_ensembles else "")

    def _agreement(self, column: str | None) -> str:
        checks, reached, reachable = self.checks, self.coverage.reached_leaves, self.coverage.reachable_leaves
        looked_inside = any(check.leaf_rows for check in checks)
        subject = "the converted graph agrees" if looked_inside else "the converted graph's outputs agree"
        against = self.reference + (f" and the column “{column}”" if column else "")
        text = f"{subject} with {against} on {' and on '.join(rows for _, rows in _groups(checks))}"
        if reached == reachable:
            text += " that reach every reachable leaf"
        elif self.coverage.rows:
            text += f" that reach {share(reached, reachable)} of the reachable leaves"
        # Against a column that differs, the flipped decisions are not the conversion's.
        if exceptions := _exceptions(checks, self.cutoff if self.equivalent else None):
            text += f", except for {' and '.join(exceptions)}"
        if self.unchecked:
            text += f"; this does not check Tensorwood's reading of {self.unchecked}"
        return text


def as_another_model(checks: tuple[Check, ...]) -> tuple[Check, ...]:
    """For a file that was not made from this model: if most rows differ, and all over the trees, say so.

    The few rows that some common mistake would explain are then coincidences.
    """
    scattered = sum(
        found.rows for found in _failures(checks) if found.cause in _OF_ANOTHER_MODEL and found.splits != 1
    )
    if 2 * scattered <= sum(check.rows for check in checks):
        return checks
    why = Diagnosis(Cause.OTHER_MODEL, WHY[Cause.OTHER_MODEL])

    def blamed(check: Check) -> Check:
        causes = _faults((check,))
        kept = [found for found in check.findings if found.cause not in causes]
        found = [Finding(why.cause, causes.total(), 0, why, fails=True)] if causes else []
        worst = [replace(row, diagnosis=why) if row.diagnosis.cause in causes else row for row in check.worst]
        return replace(check, findings=(*found, *kept), worst=tuple(worst))

    return tuple(map(blamed, checks))


def _failures(checks: tuple[Check, ...]) -> list[Finding]:
    return [found for check in checks for found in check.findings if found.fails]


def _faults(checks: tuple[Check, ...]) -> Counter[Cause]:
    """The rows on which the converted graph differs from the model, by cause."""
    causes: Counter[Cause] = Counter()
    for found in _failures(checks):
        if found.cause is not Cause.COLUMN:
            causes[found.cause] += found.rows
    return causes


def _rows(found: Finding) -> int:
    return found.rows


def _groups(checks: tuple[Check, ...]) -> list[tuple[tuple[Check, ...], str]]:
    """The user's rows and the generated ones, each with the words for them."""
    groups = []
    for is_data, words in ((True, "your {}"), (False, "{}")):
        if group := tuple(check for check in checks if check.is_data == is_data):
            count = sum(check.rows for check in group if check.faulty_rows or check.title != _AGAIN)
            rows = counted(count, "row" if is_data else "generated row")
            groups.append((group, words.format(rows)))
    return groups


def _exceptions(checks: tuple[Check, ...], cutoff: float | None) -> list[str]:
    """Differences that are no fault of the conversion. They are differences still, so they are named."""
    found = []
    for group, _ in _groups(checks):
        counts = {
            "changed by rounding float64 data to float32": sum(check.rounded_rows for check in group),
            "with subnormal values, which the device reads as 0": sum(check.flushed_rows for check in group),
            "where a tie within rounding changes the label": sum(check.tied_rows for check in group),
        }
        yours = group[0].is_data
        if yours and cutoff is not None:
            counts[f"on the other side of the cut-off {cutoff}"] = group[0].decisions_flipped or 0
        for what, count in counts.items():
            if count:
                found.append(
                    f"{f'{count:,} of your rows' if yours else counted(count, 'generated row')} {what}"
                )
    return found
