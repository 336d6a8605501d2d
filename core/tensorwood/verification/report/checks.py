"""What the comparison on one set of rows found. Every field is a plain value, and all text is plain text."""

from dataclasses import dataclass

from tensorwood.verification.compare.causes import Cause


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
    """The row, in that ensemble's features; empty where it is not known in those."""


@dataclass(frozen=True)
class WorstRow:
    number: int
    """For a data file, the row's number in it. Generated rows count from 1."""
    output: str
    """The output column that the next four figures belong to. Of two classes, it is the second's."""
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
    fails: bool
    """These rows fail the check."""


@dataclass(frozen=True)
class DifferenceHistogram:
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
    output: str
    """The one output column that is drawn; empty in a report of format 1, which mixed them."""


@dataclass(frozen=True)
class Check:
    """The comparison on one set of rows."""

    title: str
    is_data: bool
    """These are the user's rows, not generated ones."""
    rows: int
    faulty_rows: int
    """Rows that reach a wrong leaf, pass the bound or get a wrong label. Any makes the check fail."""
    impossible_rows: int
    """Those of them that differ at a value no table holds, such as infinity or the category 3.0000002."""
    leaf_rows: int
    """Rows whose leaves were compared tree by tree."""
    wrong_leaf_rows: int
    beyond_bound_rows: int
    rounded_rows: int
    """Rows that differ only because float64 data was rounded to float32. The user's own are faulty."""
    flushed_rows: int
    """Rows that differ only because the device flushes subnormals. The user's own are faulty."""
    tied_rows: int
    """Rows whose label or class index differs because the margins tie within the bound. Not faults."""
    labels_changed: int | None
    """For whatever cause; None for a model without labels."""
    decisions_flipped: int | None
    """Rows whose score is on the other side of `Report.cutoff`; None without one."""
    deciding_output: str
    """What was held against the cut-off."""
    largest_difference: float
    largest_output: str
    """The output column that has it."""
    bound_there: float
    """The bound of the score that differs most."""
    findings: tuple[Finding, ...]
    """Faults first, then by rows."""
    worst: tuple[WorstRow, ...]
    """Faults first, then by difference."""
    histogram: DifferenceHistogram
    scatter: Scatter
