"""`verify`: is a converted graph equivalent to its model, and if not, why?"""

import math
import platform
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, Repeater, silent, span
from tensorwood.base.version import VERSION
from tensorwood.conversion.build import Conversion
from tensorwood.data.match import Rows
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import Device, choose
from tensorwood.verification.compare.candidate import Candidate, Mismatch, file_hash
from tensorwood.verification.compare.causes import Problem
from tensorwood.verification.compare.column import ReferenceColumn
from tensorwood.verification.compare.run import Run
from tensorwood.verification.probes.coverage import total_coverage
from tensorwood.verification.probes.prober import default_budget
from tensorwood.verification.report import caveats
from tensorwood.verification.report.inputs import specification
from tensorwood.verification.report.record import FileFacts, Report
from tensorwood.verification.report.tally import Tally
from tensorwood.verification.report.verdict import Verdict, as_another_model


def verify(
    model: Model,
    converted: Conversion | StrPath,
    *,
    rows: Rows | None = None,
    device: str | Device = "auto",
    reference_column: str | None = None,
    cutoff: float | None = None,
    exhaustive: bool = False,
    progress: Progress = silent,
) -> Report:
    """Compare on rows made from the model and, if given, on `rows`.

    `converted` may be any ONNX file. `reference_column` names a column of `rows` that holds the user's own
    predictions. `exhaustive` lifts the budget on the rows made from a very large model.
    """
    model = model.as_stored()
    _check_request(model, rows, reference_column, cutoff)
    column = ReferenceColumn(rows, reference_column, model) if rows is not None and reference_column else None
    steps = Repeater(progress)
    steps(0, "Opening the converted graph")
    candidate = Candidate(
        model, converted if isinstance(converted, Conversion) else Path(converted).absolute()
    )
    chosen = device if isinstance(device, Device) else choose(device)
    budget = None if exhaustive else default_budget([ensemble.forest for ensemble in model.ensembles])
    data, probes, samples = (
        Tally(model, "Your data", cutoff, is_data=True),
        Tally(model, "Rows made from the model", cutoff),
        Tally(model, "Sample rows through the whole graph", cutoff),
    )
    placement, problems = None, []
    with ExitStack() as held:
        run = Run(model, candidate, chosen, held, steps.repeat)
        try:
            placement = run.begin(rows)
            # Probe rows take about as long as 30,000 rows of data.
            probed = 0.05 + 0.9 * 30_000 / (30_000 + (0 if rows is None else len(rows)))
            run.probe(probes, budget, span(steps, 0.05, 0.9 * probed))
            if run.needs_samples:
                run.sample(samples, span(steps, 0.9 * probed, probed))
            if rows is not None:
                run.data(data, rows, column, span(steps, probed, 0.99))
        except Mismatch as mismatch:
            problems.append(str(mismatch))
    problems += run.problems
    if not (problems or samples.rows or data.rows or (probes.rows and not run.needs_samples)):
        raise TensorwoodError(
            "The model rejects made-up rows, so the whole graph was not checked. Give real rows (--data)."
        )

    checks = tuple(tally.check() for tally in (data, probes, samples) if tally.rows)
    coverage = total_coverage(run.coverages)
    reference = run.reference.name
    if column:
        reference = f"the column “{reference_column}” for your data, and {reference} for the other rows"
    if not candidate.same_source:
        checks = as_another_model(checks)
    verdict = Verdict(
        checks,
        tuple(map(Problem, problems)),
        coverage,
        run.reference.name,
        run.reference.independent,
        reference_column,
        cutoff,
        len(model.ensembles) > 1,
    )
    limits = caveats.not_tested(model, candidate, run, chosen, checks, coverage, placement is not None)
    return Report(
        equivalent=verdict.equivalent,
        verdict=verdict.sentence,
        cause=verdict.cause,
        conversion_holds=verdict.conversion_holds,
        needs_float64=verdict.needs_float64,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        source=FileFacts(str(model.path or ""), model.sha256, _describe(model)),
        converted=candidate.facts(),
        data=None if rows is None else _data_facts(rows),
        inputs=specification(model.inputs),
        reference=reference,
        independent=run.reference.independent,
        device=chosen.description,
        placement=placement.summary if placement else "The converted graph could not be run.",
        providers=dict(Counter(node.provider for node in placement.nodes)) if placement else {},
        nodes=placement.nodes if placement else (),
        versions=_versions(run.reference.library_name),
        cutoff=cutoff,
        coverage=coverage,
        checks=checks,
        problems=tuple(problems),
        warnings=(*candidate.warnings(), *model.warnings, *(() if rows is None else rows.warnings)),
        not_tested=(*limits, *(column.caveats if column else ())),
        command=caveats.command(model, candidate, rows, chosen, reference_column, cutoff, exhaustive),
        private=() if rows is None else (rows.note, *rows.warnings, *problems, run.reference.failure),
    )


def _check_request(
    model: Model, rows: Rows | None, reference_column: str | None, cutoff: float | None
) -> None:
    if not model.ensembles:
        raise ModelError(
            "The model holds no trees, so there is nothing to verify against. "
            "Give the original model first, and the converted file second."
        )
    if reference_column and rows is None:
        raise TensorwoodError("A reference column is a column of a data file. Give that file too (--data).")
    if rows is not None and not len(rows):
        raise TensorwoodError("The data has no rows. Give a table with rows, or none.")
    if cutoff is not None and not math.isfinite(cutoff):
        raise TensorwoodError(f"The cut-off cannot be {cutoff}. Give a score, such as 0.5.")


def _describe(model: Model) -> str:
    trees = counted(sum(ensemble.forest.n_trees for ensemble in model.ensembles), "tree")
    ensembles = f" in {len(model.ensembles):,} ensembles" if len(model.ensembles) > 1 else ""
    return f"{model.format.value} {model.library_version}".strip() + f", {trees}{ensembles}"


def _data_facts(rows: Rows) -> FileFacts:
    description = rows.note or counted(len(rows), "row")
    if rows.path is None:
        return FileFacts("", "", description)
    return FileFacts(str(rows.path.absolute()), file_hash(rows.path), description)


def _versions(library: str) -> dict[str, str]:
    import numpy
    import onnx
    import onnxruntime

    versions = {"Tensorwood": VERSION, "onnxruntime": onnxruntime.__version__, "onnx": onnx.__version__}
    if library:
        name, _, release = library.rpartition(" ")
        versions[name] = release
    return versions | {
        "NumPy": numpy.__version__,
        "Python": platform.python_version(),
        "System": platform.platform(terse=True),
    }
