"""Reports that an earlier release saved."""

from typing import Any

from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.report.plain import from_plain


def from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """The same findings and verdict, in format 2. What format 1 did not record stays empty."""
    checks = [_check(check) for check in old["checks"]]
    causes = {found["cause"] for check in checks for found in check["findings"] if found["fails"]}
    # It did not mark the texts that quote the data, so any of these may.
    texts = [*old["warnings"], *old["problems"], *old["not_tested"]]
    return old | {
        "checks": checks,
        "coverage": old["coverage"] | {"leaves_alone": 0},
        "cause": None,
        "conversion_holds": not old["problems"] and causes <= {"column"},
        "needs_float64": False,
        "inputs": [],
        "private": [old["data"]["description"], *texts] if old["data"] else [],
        "is_redacted": False,
        "prepared_by": "",
        "comment": "",
    }


def _check(old: dict[str, Any]) -> dict[str, Any]:
    findings = [found | {"fails": from_plain(Cause, found["cause"]).is_fault} for found in old["findings"]]
    return old | {
        "findings": findings,
        "scatter": old["scatter"] | {"output": ""},
        "impossible_rows": 0,
        "deciding_output": "",
        "largest_output": "",
    }
