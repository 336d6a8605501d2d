"""The report's sentences: the verdict, what was not tested, and the command that repeats the check."""

import contextlib

import numpy as np

from tensorwood.data.match import Rows
from tensorwood.formats.pickled import is_pickle
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import Device
from tensorwood.verification.candidate import Candidate
from tensorwood.verification.reference import ModelReference
from tensorwood.verification.report import UNSAVED, Cause, Check, Coverage, command_line, share
from tensorwood.verification.run import Run


def verdict(
    equivalent: bool,
    checks: tuple[Check, ...],
    problems: list[str],
    coverage: Coverage,
    reference: ModelReference,
    column: str | None,
    cutoff: float | None,
) -> str:
    if problems:
        first = problems[0].split(". ")[0].removesuffix(".")
        return f"Not equivalent: {first[0].lower()}{first[1:]}."
    against = reference.name + (f" and the column “{column}”" if column else "")
    rows = sum(check.rows for check in checks)
    if not equivalent:
        findings = [found for check in checks for found in check.findings if found.cause.is_fault]
        main = max(findings, key=lambda found: (found.cause is not Cause.UNKNOWN, found.rows))
        faulty = sum(check.faulty_rows for check in checks)
        why = (
            ""
            if main.cause is Cause.UNKNOWN
            else f"; the likely cause is {_CAUSES.get(main.cause, main.cause.value)}"
        )
        if main.splits == 1 and main.example.split_id is not None:
            why += f" at split {main.example.split_id} of tree {main.example.tree}"
        elif main.splits == 1:
            why += f" in tree {main.example.tree}"
        elif main.splits:
            why += f", in {main.splits:,} places"
        if main.cause is Cause.COLUMN:
            against = f"the column “{column}”"
        return f"Not equivalent: {faulty:,} of {counted(rows, 'row')} differ{'s' * (faulty == 1)} from {against}{why}."

    covered = share(coverage.reached_leaves, coverage.reachable_leaves)
    text = f"Equivalent: the converted graph agrees with {against} on {counted(rows, 'row')}"
    if coverage.rows:
        text += f", which reach {'every reachable leaf' if covered == '100%' else covered + ' of the reachable leaves'}"
    if not any(check.leaf_rows for check in checks):
        text = text.replace("the converted graph agrees", "the converted graph's outputs agree")
    if exceptions := _exceptions(checks, cutoff):
        text += f", except for {' and '.join(exceptions)}"
    if not reference.independent:
        text += "; this does not check Tensorwood's reading of the model file"
    return text + "."


_CAUSES = {
    Cause.STRICTNESS: "strictness (< against ≤)",
    Cause.MISSING_RULE: "the missing-value rule",
    Cause.CATEGORY: "a category",
    Cause.LEAF_VALUE: "a leaf value",
    Cause.BASE_SCORE: "the base score",
    Cause.AGGREGATION: "how the trees are added up",
    Cause.TRANSFORM: "the transform",
    Cause.LABEL_RULE: "the label rule",
    Cause.COLUMN: "the column, since the model differs from it too",
}


def _exceptions(checks: tuple[Check, ...], cutoff: float | None) -> list[str]:
    """Differences that are no fault of the conversion. They are still differences, so the verdict names them."""
    counts = {
        "changed by rounding float64 data to float32": sum(check.rounded_rows for check in checks),
        "with subnormal values, which the device reads as 0": sum(check.flushed_rows for check in checks),
        "where a tie within rounding changes the label": sum(check.tied_rows for check in checks),
        f"of yours on the other side of the cut-off {cutoff}": sum(
            check.decisions_flipped or 0 for check in checks if check.is_data
        ),
    }
    return [f"{counted(count, 'row')} {what}" for what, count in counts.items() if count]


def not_tested(
    model: Model,
    candidate: Candidate,
    run: Run,
    device: Device,
    checks: tuple[Check, ...],
    coverage: Coverage,
    ran: bool,
) -> tuple[str, ...]:
    if not ran:
        return ("No row was compared.",)
    notes = [*run.reference.caveats, *run.pairing.skipped]
    if not device.is_gpu:
        notes.append(
            f"No real GPU was used: the converted graph ran on {'the CPU' if device.name == 'cpu' else device.description}. "
            "Repeat the command on the machine that will serve the model, with its device."
        )
    if not any(check.is_data for check in checks):
        notes.append(
            "No data of yours was used, so nothing here shows that your tables fit the model's inputs."
        )
        wide = any(ensemble.forest.precision is np.float64 for ensemble in model.ensembles)
        if wide and candidate.row_type(0) is np.float32 and model.format is not Format.ONNX:
            notes.append(
                "The model reads float64 and the converted graph float32. Only your data can show how many "
                "rows that rounding changes; converting with --input-type float64 avoids it."
            )
    if any(part.rows == part.budget and not part.complete for part in run.coverages):
        notes.append(
            f"The budget of {coverage.budget:,} rows left out {counted(coverage.reachable_leaves - coverage.reached_leaves, 'leaf', 'leaves')} "
            f"and {counted(coverage.edge_values - coverage.probed_edge_values, 'edge value')}. "
            "An exhaustive check (--exhaustive) covers them."
        )
    return (*notes, *_leaf_notes(model, run, checks))


def _leaf_notes(model: Model, run: Run, checks: tuple[Check, ...]) -> list[str]:
    notes, tracers = [], [tracer for tracer in run.tracers if tracer]
    if len(tracers) < len(run.tracers):
        notes.append(
            "The converted graph's leaves cannot be matched with the model's, so only outputs were compared. "
            "A wrong leaf that moves a score by less than the bound would pass."
        )
    elif not all(tracer.decisive for tracer in tracers):
        source = "its own nodes" if tracers[0].on_device else "Tensorwood's reading of its tree operators"
        notes.append(
            f"The verdict rests on the outputs alone. The converted graph's leaves come from {source}, "
            "and only explain the rows whose outputs differ."
        )
    elif tracers and run.reference.independent and not run.reference.tells_leaves:
        notes.append(
            f"{run.reference.library_name} does not say which leaves it reaches. Its outputs were compared "
            "directly, and the leaves with those of Tensorwood's own evaluator."
        )
    if unprobed := sum(not part.rows for part in run.coverages):
        notes.append(
            f"{counted(unprobed, 'ensemble')} behind other nodes could not be given rows made from the model."
        )
    if len(model.ensembles) > 1 and tracers and any(check.leaf_rows < check.rows for check in checks):
        notes.append("Leaves were compared for each ensemble alone; for the whole graph, only outputs were.")
    return notes


def command(
    model: Model,
    candidate: Candidate,
    rows: Rows | None,
    device: Device,
    column: str | None,
    cutoff: float | None,
    exhaustive: bool,
) -> str:
    words = ["tensorwood", "verify", str(model.path or "MODEL"), str(candidate.path or UNSAVED)]
    values = {
        "--data": None if rows is None else rows.path or "DATA",
        "--reference-column": column,
        "--cutoff": cutoff,
        "--device": device.name,
    }
    for flag, value in values.items():
        if value is not None:
            # Joined by `=` where the value could be taken for a flag.
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    all_trees = "Early stopping" in model.facts and model.rounds is None
    flags = {"--exhaustive": exhaustive, "--all-trees": all_trees, "--trust-pickle": _is_pickled(model)}
    words += [flag for flag, given in flags.items() if given]
    return command_line(words)


def _is_pickled(model: Model) -> bool:
    with contextlib.suppress(OSError):
        if model.path and model.format is not Format.ONNX:
            return is_pickle(model.path.read_bytes())
    return False
