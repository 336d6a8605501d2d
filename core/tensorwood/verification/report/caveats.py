"""What a report says about its own limits: what was not tested, and the command that repeats it."""

import numpy as np

from tensorwood.data.match import Rows
from tensorwood.model.model import Format, Model
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import Device
from tensorwood.verification.compare.candidate import Candidate
from tensorwood.verification.compare.run import Run
from tensorwood.verification.probes.coverage import Coverage
from tensorwood.verification.report.checks import Check
from tensorwood.verification.report.record import UNSAVED, command_line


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
        where = "the CPU" if device.name == "cpu" else device.description
        notes.append(
            f"No real GPU was used: the converted graph ran on {where}. "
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
        leaves = counted(coverage.reachable_leaves - coverage.reached_leaves, "leaf", "leaves")
        notes.append(
            f"The budget of {coverage.budget:,} rows left out {leaves} "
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
        "--data": None if rows is None else (rows.path and rows.path.absolute()) or "DATA",
        "--reference-column": column,
        "--cutoff": cutoff,
        "--device": device.name,
    }
    for flag, value in values.items():
        if value is not None:
            # Joined by `=` where the value could be taken for a flag.
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    all_trees = "Early stopping" in model.facts and model.rounds is None
    flags = {"--exhaustive": exhaustive, "--all-trees": all_trees, "--trust-pickle": model.trusted}
    words += [flag for flag, given in flags.items() if given]
    return command_line(words)
