"""What a verification found. Every field is a plain value, and all text is plain text, never markup."""

import enum
import json
import os
import shlex
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath, refuse_overwrite, replacing
from tensorwood.model.phrases import counted
from tensorwood.runtime.placement import PlacedNode
from tensorwood.verification.report.plain import from_plain, to_plain

FORMAT = "tensorwood-report"
FORMAT_VERSION = 1
UNSAVED = "CONVERTED.onnx"
"""Stands in the command for a conversion that has no file yet."""


class Cause(enum.Enum):
    """Why a row differs. The value is how it reads in a table; JSON stores the name."""

    THRESHOLD_ROUNDING = "threshold rounding"
    STRICTNESS = "strictness"
    THRESHOLD = "another threshold or feature"
    MISSING_RULE = "missing-value rule"
    CATEGORY = "category"
    LEAF_VALUE = "leaf value"
    BASE_SCORE = "base score"
    AGGREGATION = "adding up the trees"
    TRANSFORM = "transform"
    LABEL_RULE = "label rule"
    SURROUNDINGS = "the graph around the trees"
    READING = "Tensorwood's reading of the model"
    COLUMN = "the reference column"
    UNKNOWN = "not located"
    INPUT_ROUNDING = "float64 data rounded to float32"
    SUBNORMAL = "the device flushes subnormals"
    TIE = "tie within the bound"
    SUM_ROUNDING = "rounding within the bound"

    @property
    def is_fault(self) -> bool:
        return self not in (Cause.INPUT_ROUNDING, Cause.SUBNORMAL, Cause.TIE, Cause.SUM_ROUNDING)


@dataclass(frozen=True)
class Diagnosis:
    """Where one row's two results part. Nodes are node ids of the source model's `Forest`."""

    cause: Cause
    text: str
    """The whole explanation, in a few sentences."""
    ensemble: int | None = None
    tree: int | None = None
    split_node: int | None = None
    reference_leaf: int | None = None
    converted_leaf: int | None = None
    split_id: int | None = None
    """What the source file calls that split."""
    feature: str | None = None
    value: float | None = None
    threshold: float | None = None
    """None at a category split."""
    condition: str | None = None
    """The split's test for going left, with exact digits."""
    reference_left: bool | None = None
    """Whether the reference goes left there; the converted graph goes the other way."""
    row: tuple[float, ...] = ()
    """The row as that ensemble sees it."""


@dataclass(frozen=True)
class WorstRow:
    number: int
    """For a data file, the row's number in it. Generated rows count from 1."""
    output: str
    """The output, and its column, that differs most."""
    reference: float
    converted: float
    difference: float
    bound: float
    reference_label: str | None
    converted_label: str | None
    diagnosis: Diagnosis
    extra: dict[str, str]
    """The data file's other columns, such as ids."""


@dataclass(frozen=True)
class Finding:
    """All the rows of one check that differ for one cause."""

    cause: Cause
    rows: int
    splits: int
    """How many different splits or leaves are the first place where those rows part."""
    example: Diagnosis


@dataclass(frozen=True)
class Histogram:
    """Rows by their largest absolute difference, in powers of ten."""

    identical: int
    exponents: tuple[int, ...]
    """Bar i counts differences from 10**exponents[i] up to ten times that. Consecutive."""
    counts: tuple[int, ...]
    faults: tuple[int, ...]
    """How many of each bar's rows are faults."""
    not_finite: int


@dataclass(frozen=True)
class Scatter:
    """Converted against reference, for an even sample of the rows and for the worst ones. All finite."""

    reference: tuple[float, ...]
    converted: tuple[float, ...]
    fault: tuple[bool, ...]


@dataclass(frozen=True)
class Check:
    """The comparison on one set of rows."""

    title: str
    is_data: bool
    """These are the user's rows, not generated ones."""
    rows: int
    faulty_rows: int
    """Rows that reach a wrong leaf, pass the bound or get a wrong label. Any makes the check fail."""
    leaf_rows: int
    """Rows whose leaves were compared tree by tree."""
    wrong_leaf_rows: int
    beyond_bound_rows: int
    rounded_rows: int
    """Rows that differ only because float64 data was rounded to float32. Not faults."""
    flushed_rows: int
    """Rows that differ only because the device flushes subnormals. Not faults."""
    tied_rows: int
    """Rows whose label or class index differs because the margins tie within the bound. Not faults."""
    labels_changed: int | None
    """For whatever cause; None for a model without labels."""
    decisions_flipped: int | None
    """Rows whose score is on the other side of `Report.cutoff`; None without one."""
    largest_difference: float
    bound_there: float
    """The bound of the score that differs most."""
    findings: tuple[Finding, ...]
    """Faults first, then by rows."""
    worst: tuple[WorstRow, ...]
    """Faults first, then by difference."""
    histogram: Histogram
    scatter: Scatter


@dataclass(frozen=True)
class UnreachableLeaf:
    ensemble: int
    tree: int
    node: int
    leaf_id: int


@dataclass(frozen=True)
class Coverage:
    """What the rows made from the model really reached, over all ensembles."""

    leaves: int
    reachable_leaves: int
    reached_leaves: int
    splits: int
    reachable_splits: int
    probed_splits: int
    """Splits that saw every one of their edge values."""
    edge_values: int
    """Pairs of a split and a value that can arrive there: thresholds, neighbours, NaN, categories."""
    probed_edge_values: int
    rows: int
    budget: int | None
    """The most rows allowed; None when the check was exhaustive."""
    unreachable: tuple[UnreachableLeaf, ...]
    """The first few of the leaves that no row can reach."""

    @property
    def complete(self) -> bool:
        return self.reached_leaves == self.reachable_leaves and self.probed_edge_values == self.edge_values

    @property
    def summary(self) -> str:
        text = (
            f"{self.reached_leaves:,} of {self.reachable_leaves:,} reachable leaves "
            f"({share(self.reached_leaves, self.reachable_leaves)}), and every edge value at "
            f"{self.probed_splits:,} of {self.reachable_splits:,} splits "
            f"({share(self.probed_splits, self.reachable_splits)})."
        )
        if unreachable := self.leaves - self.reachable_leaves:
            text += f" No row can reach the other {counted(unreachable, 'leaf', 'leaves')}."
        if not self.complete and self.budget and self.rows:
            text += (
                f" The budget was {self.budget:,} rows, which tried "
                f"{share(self.probed_edge_values, self.edge_values)} of the edge values."
            )
        return text


@dataclass(frozen=True)
class FileFacts:
    path: str
    """Empty for what has not been saved."""
    sha256: str
    description: str


@dataclass(frozen=True)
class Report:
    equivalent: bool
    verdict: str
    """One sentence."""
    created: str
    """ISO 8601, in UTC."""
    source: FileFacts
    converted: FileFacts
    data: FileFacts | None
    reference: str
    independent: bool
    """The reference is not Tensorwood's own evaluator."""
    device: str
    placement: str
    providers: dict[str, int]
    """How many nodes each provider ran."""
    nodes: tuple[PlacedNode, ...]
    versions: dict[str, str]
    cutoff: float | None
    coverage: Coverage
    checks: tuple[Check, ...]
    """The user's data first, if there is any. Empty when the converted graph could not be run."""
    problems: tuple[str, ...]
    """Faults of the whole file, such as a missing output. Any makes the verification fail."""
    warnings: tuple[str, ...]
    not_tested: tuple[str, ...]
    command: str
    """The command that repeats this verification."""

    @property
    def main_check(self) -> Check | None:
        """The check to show first: the first that failed, else the first."""
        return max(self.checks, key=lambda check: check.faulty_rows > 0, default=None)

    def naming(self, path: StrPath) -> "Report":
        """This report, about a conversion that has since been saved under that name."""
        before = command_line([self.converted.path or UNSAVED])
        command = f"{self.command} ".replace(f" {before} ", f" {command_line([str(path)])} ", 1).rstrip()
        return replace(self, converted=replace(self.converted, path=str(path)), command=command)

    def to_json(self) -> str:
        document = {"format": FORMAT, "version": FORMAT_VERSION, **to_plain(self)}
        return json.dumps(document, indent=1, allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Report":
        try:
            document = json.loads(text)
            if document["format"] != FORMAT:
                raise ValueError("it is another kind of JSON file")
            if document["version"] > FORMAT_VERSION:
                raise TensorwoodError("A newer Tensorwood wrote this report. Update Tensorwood to open it.")
            return from_plain(cls, document)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise TensorwoodError(
                "This is not a whole Tensorwood report. Make one with "
                "`tensorwood verify MODEL CONVERTED --report OUT.json`."
            ) from error

    def to_html(self) -> str:
        """One self-contained page."""
        from tensorwood.verification.report.page import render

        return render(self)

    def save(self, path: StrPath) -> None:
        """Write JSON if the name ends in `.json`, else HTML."""
        path = Path(path)
        read = (self.source, self.converted, self.data)
        refuse_overwrite(path, [Path(file.path) for file in read if file and file.path])
        text = self.to_json() if path.suffix.lower() == ".json" else self.to_html()
        with replacing(path) as stream:
            stream.write(text.encode(errors="replace"))

    @classmethod
    def open(cls, path: StrPath) -> "Report":
        """Read a report that was saved as JSON."""
        try:
            return cls.from_json(Path(path).read_bytes())
        except OSError as error:
            raise TensorwoodError(f"Cannot read {path}: {error.strerror or error}.") from error


def command_line(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def share(part: int, whole: int) -> str:
    """Rounded down, so that only all of it reads as 100%."""
    return "100%" if part == whole else f"{part * 1000 // whole / 10:g}%"
