"""`verify`: is a converted graph equivalent to its model, and if not, why?"""

import itertools
import math
import platform
import shutil
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from pathlib import Path

from tensorwood.base.errors import ModelError, TensorwoodError
from tensorwood.base.files import StrPath, new_folder
from tensorwood.base.progress import Progress, Repeater, silent, span
from tensorwood.base.version import VERSION
from tensorwood.conversion.build import Conversion
from tensorwood.data.match import Rows
from tensorwood.model.model import Model
from tensorwood.model.phrases import counted
from tensorwood.runtime.backends import OPENVINO_PROVIDER
from tensorwood.runtime.devices import CPU, Device, choose
from tensorwood.runtime.session import Session
from tensorwood.verification.compare.causes import Mismatch, Problem
from tensorwood.verification.compare.column import ReferenceColumn
from tensorwood.verification.compare.converted import ConvertedFile, file_hash
from tensorwood.verification.compare.exchange import Exchange, FolderReader, FolderWriter
from tensorwood.verification.compare.runner import CheckRunner, RowSet
from tensorwood.verification.compare.sides import Sides
from tensorwood.verification.probes.coverage import total_coverage
from tensorwood.verification.probes.prober import default_budget
from tensorwood.verification.report import caveats
from tensorwood.verification.report.inputs import column_specification, specification
from tensorwood.verification.report.record import FileFacts, Report
from tensorwood.verification.report.tally import Tally
from tensorwood.verification.report.verdict import Verdict, as_another_model

_DOUBTED = "which columns have categories"


def verify(
    model: Model,
    converted: Conversion | StrPath,
    *,
    rows: Rows | None = None,
    device: str | Device = "auto",
    reference_column: str | None = None,
    cutoff: float | None = None,
    exhaustive: bool = False,
    write_test_data: StrPath | None = None,
    outputs_from: StrPath | None = None,
    progress: Progress = silent,
) -> Report:
    """Compare on rows made from the model and, if given, on `rows`.

    `converted` may be any ONNX file. `reference_column` names a column of `rows` that holds the user's own
    predictions. `exhaustive` lifts the budget on the rows made from a very large model.

    `write_test_data` is a new folder for the rows and expected outputs of a file that is found equivalent.
    `outputs_from` is such a folder, to which another runtime has added the results that are to be judged.
    """
    _check_request(model, rows, reference_column, cutoff)
    if outputs_from is not None and (write_test_data is not None or device != "auto"):
        raise TensorwoodError("With --outputs-from nothing is run, so give no --device or --write-test-data.")
    progress(0, "Opening the converted graph")
    file = ConvertedFile(
        model, converted if isinstance(converted, Conversion) else Path(converted).absolute()
    )
    check = partial(_check, model, file, rows, cutoff, exhaustive)
    if outputs_from is not None:
        return check(reference_column, FolderReader(Path(outputs_from).absolute(), file.graph), progress)
    chosen = device if isinstance(device, Device) else choose(device)
    if write_test_data is None:
        return check(reference_column, chosen, progress)
    with new_folder(Path(write_test_data)) as draft:
        with Session(file.graph, CPU, isolated=file.has_trees, progress=span(progress, 0, 0)) as session:
            writer = FolderWriter(draft, file.graph, session)
            report = check(reference_column, chosen, span(progress, 0, 0.5))
            # Once more, by outputs alone: that is how the other runtime will be judged, on just these rows.
            if report.equivalent and not check(None, writer, span(progress, 0.5, 1)).equivalent:
                raise TensorwoodError(
                    "No test data was written: judged by its outputs alone, the file differs on the CPU."
                )
        if not report.equivalent:
            shutil.rmtree(draft)
    return report


def _check(
    model: Model,
    file: ConvertedFile,
    rows: Rows | None,
    cutoff: float | None,
    exhaustive: bool,
    reference_column: str | None,
    where: Device | Exchange,
    progress: Progress,
) -> Report:
    column = ReferenceColumn(rows, reference_column, model) if rows is not None and reference_column else None
    steps = Repeater(progress, "Opening the converted graph")
    budget = None if exhaustive else default_budget([ensemble.forest for ensemble in model.ensembles])
    tallies = {row_set: Tally(model, row_set, cutoff) for row_set in RowSet}
    placement, mismatches = None, []
    with ExitStack() as held:
        sides = Sides(model, file, where, held, steps.repeat)
        run = CheckRunner(sides)
        # Probe rows take about as long as 30,000 rows of data.
        probed = 0.05 + 0.9 * 30_000 / (30_000 + (0 if rows is None else len(rows)))
        try:
            placement = sides.begin(rows)
            for compared in itertools.chain(
                run.probes(budget, span(steps, 0.05, 0.9 * probed)),
                run.samples(budget, span(steps, 0.9 * probed, probed)),
                run.full_chunk(span(steps, probed, probed)),
                () if rows is None else run.data(rows, column, span(steps, probed, 0.99)),
            ):
                tallies[compared.row_set].add(compared)
            if isinstance(where, FolderReader):
                mismatches += where.finish()
        except Mismatch as mismatch:
            mismatches.append(Problem(str(mismatch)))
    problems = (*mismatches, *sides.problems, *file.name_problems, *file.option_problems())
    if not problems and not run.ran_whole:
        raise TensorwoodError(
            "The model rejects made-up rows, so the whole graph was not checked. Give real rows (--data)."
        )

    checks = tuple(tally.check() for tally in tallies.values() if tally.rows)
    coverage = total_coverage(run.coverages)
    reference = sides.reference.name
    if column:
        reference = f"the column “{reference_column}” for your data, and {reference} for the other rows"
    if not file.same_source:
        checks = as_another_model(checks)
    doubted = any(each.feature.doubt for each in model.columns)
    verdict = Verdict(
        checks,
        problems,
        coverage,
        sides.reference.name,
        sides.reference.unchecked or (_DOUBTED if doubted and rows is None else ""),
        reference_column,
        cutoff,
        len(model.ensembles) > 1,
    )
    limits = caveats.not_tested(model, file, run, sides.device, checks, coverage, placement is not None)
    return Report(
        equivalent=verdict.equivalent,
        verdict=verdict.sentence,
        cause=verdict.cause,
        conversion_holds=verdict.conversion_holds,
        needs_float64=verdict.needs_float64,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        source=FileFacts(str(model.path or ""), model.sha256, _describe(model)),
        converted=FileFacts(str(file.path or ""), file.sha256(), file.description),
        data=None if rows is None else _data_facts(rows),
        inputs=(
            column_specification(file.feeder.columns, file.raw_missing)
            if file.feeder
            else specification(file.inputs, file.raw_missing)
        ),
        reference=reference,
        independent=sides.reference.independent,
        device=sides.device.description,
        placement=placement.summary if placement else "The converted graph could not be run.",
        providers=dict(Counter(node.provider for node in placement.nodes)) if placement else {},
        nodes=placement.nodes if placement else (),
        versions=_versions(sides.reference.library_name, sides.device),
        cutoff=cutoff,
        coverage=coverage,
        checks=checks,
        problems=tuple(problem.text for problem in problems),
        warnings=(*file.warnings(), *model.warnings, *(() if rows is None else rows.warnings)),
        not_tested=(*limits, *(column.caveats if column else ())),
        command=caveats.command(model, file, rows, where, reference_column, cutoff, exhaustive),
        private=() if rows is None else _private(rows, sides, mismatches),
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


def _private(rows: Rows, sides: Sides, mismatches: list[Problem]) -> tuple[str, ...]:
    """The texts that may quote a cell: what was said about the table, and any library's complaint."""
    complaints = (sides.reference.failure, sides.reference.names.unchecked, sides.reference.names.denial)
    return tuple(filter(None, (rows.note, *rows.warnings, *complaints, *(each.text for each in mismatches))))


def _describe(model: Model) -> str:
    trees = counted(sum(ensemble.forest.n_trees for ensemble in model.ensembles), "tree")
    ensembles = f" in {len(model.ensembles):,} ensembles" if len(model.ensembles) > 1 else ""
    return f"{model.format.value} {model.library_version}".strip() + f", {trees}{ensembles}"


def _data_facts(rows: Rows) -> FileFacts:
    description = rows.note or counted(len(rows), "row")
    if rows.path is None:
        return FileFacts("", "", description)
    return FileFacts(str(rows.path.absolute()), file_hash(rows.path), description)


def _versions(library: str, device: Device) -> dict[str, str]:
    import numpy
    import onnx
    import onnxruntime

    versions = {"Tensorwood": VERSION, "onnxruntime": onnxruntime.__version__, "onnx": onnx.__version__}
    if device.provider == OPENVINO_PROVIDER:
        versions["OpenVINO"] = metadata.version("openvino")
    if library:
        name, _, release = library.rpartition(" ")
        versions[name] = release
    return versions | {
        "NumPy": numpy.__version__,
        "Python": platform.python_version(),
        "System": platform.platform(terse=True),
    }
