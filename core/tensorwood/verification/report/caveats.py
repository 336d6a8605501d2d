"""What a report says about its own limits: what was not tested, and the command that repeats it."""

from tensorwood.data.match import Rows
from tensorwood.data.options import DETECTED
from tensorwood.graph.column_front import matrix_name
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted, number
from tensorwood.runtime.backends import OPENVINO_PROVIDER
from tensorwood.runtime.devices import Device
from tensorwood.verification.compare.converted import ConvertedFile
from tensorwood.verification.compare.exchange import Exchange
from tensorwood.verification.compare.runner import CheckRunner
from tensorwood.verification.probes.coverage import Coverage
from tensorwood.verification.report.checks import Check
from tensorwood.verification.report.record import UNSAVED, command_line


def not_tested(
    model: Model,
    file: ConvertedFile,
    run: CheckRunner,
    device: Device,
    checks: tuple[Check, ...],
    coverage: Coverage,
    ran: bool,
) -> tuple[str, ...]:
    if not ran:
        return ("No row was compared.",)
    notes = [
        *run.sides.reference.caveats,
        *(file.coding.caveats() if file.coding and not model.drop_in else ()),
        *run.sides.pairing.skipped,
    ]
    if device.provider == OPENVINO_PROVIDER:
        notes.append(
            "OpenVINO has other code for other CPUs, and for its GPUs. Only that for this CPU was run, "
            "in float32. Repeat the command on the machine that will serve the model."
        )
    elif run.sides.elsewhere:
        notes.append(
            "The outputs were read from files, so nothing here shows which runtime or device computed them."
        )
    elif not device.is_gpu:
        where = "the CPU" if device.name == "cpu" else device.description
        notes.append(
            f"No real GPU was used: the converted graph ran on {where}. "
            "Repeat the command on the machine that will serve the model, with its device."
        )
    if not any(check.is_data for check in checks):
        notes.append(
            "No data of yours was used, so nothing here shows that your tables fit the model's inputs."
        )
        if any(map(file.rounds_input, range(len(model.ensembles)))):
            notes.append(
                "The model reads float64 and the converted graph float32. Only your data can show how many "
                "rows that rounding changes; converting with --input-type float64 avoids it."
            )
    if file.feeder and matrix_name(file.graph) is None:
        notes.append(
            "Another tool has rewritten the nodes that code the columns, so the codes could not be read off. "
            "Each category was tried only through the outputs, on sample rows."
        )
    if run.rejected_samples:
        notes.append(
            f"The model itself rejects a set of sample rows, so {run.rejected_samples:,} were left out."
        )
    if run.unmet_entries:
        notes.append(
            f"The budget of rows left out {counted(run.unmet_entries, 'combination')} of categories that the "
            "model's counters list. An exhaustive check (--exhaustive) covers them."
        )
    if any(part.rows == part.budget and not part.complete for part in run.coverages):
        leaves = counted(coverage.reachable_leaves - coverage.reached_leaves, "leaf", "leaves")
        notes.append(
            f"The budget of {coverage.budget:,} rows left out {leaves} "
            f"and {counted(coverage.edge_values - coverage.probed_edge_values, 'edge value')}. "
            "An exhaustive check (--exhaustive) covers them."
        )
    return (*notes, *_leaf_notes(model, run, checks))


def _leaf_notes(model: Model, run: CheckRunner, checks: tuple[Check, ...]) -> list[str]:
    notes, tracers = [], [tracer for tracer in run.tracers if tracer]
    if run.sides.elsewhere:
        notes.append(
            "The leaves that the other runtime reached were not compared, except in an output of them "
            "(convert --leaf-ids). A wrong leaf that moves a score by less than the bound would pass."
        )
    elif len(tracers) < len(run.tracers):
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
    elif tracers and run.sides.reference.independent and not run.sides.reference.tells_leaves:
        notes.append(
            f"{run.sides.reference.library_name} does not say which leaves it reaches. Its outputs were "
            "compared directly, and the leaves with those of Tensorwood's own evaluator."
        )
    if alone := sum(part.leaves_alone > 0 for part in run.coverages):
        notes.append(
            f"Rows could not be aimed from the model's columns at {counted(alone, 'ensemble')}, as happens "
            "behind a step that reads several columns, or in a branch or loop. Those trees were probed "
            "alone, and their preprocessing only with sample rows."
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
    file: ConvertedFile,
    rows: Rows | None,
    where: Device | Exchange,
    column: str | None,
    cutoff: float | None,
    exhaustive: bool,
) -> str:
    words = ["tensorwood", "verify", str(model.path or "MODEL"), str(file.path or UNSAVED)]
    table = DETECTED if rows is None else rows.options
    values = {
        "--data": None if rows is None else (rows.path and rows.path.absolute()) or "DATA",
        "--category-columns": ",".join(model.category_columns) or None,
        "--preprocess": model.preprocess and model.preprocess.path,
        "--offset": ",".join(model.offset) or None,
        "--missing": None if model.missing is None else number(model.missing, exact=True).replace("∞", "inf"),
        "--encoding": table.encoding,
        "--separator": "tab" if table.separator == "\t" else table.separator,
        "--reference-column": column,
        "--cutoff": cutoff,
        "--device": where.name if isinstance(where, Device) else None,
        "--outputs-from": None if isinstance(where, Device) else where.folder,
    }
    for flag, value in values.items():
        if value is not None:
            # Joined by `=` where the value could be taken for a flag.
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    flags = {
        "--keep-empty-rows": table.keep_empty_rows,
        "--exhaustive": exhaustive,
        "--all-trees": model.past_best_round,
        "--trees-only": model.trees_only,
        "--trust-pickle": model.trusted,
    }
    words += [flag for flag, given in flags.items() if given]
    return command_line(words)
