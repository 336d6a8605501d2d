"""What a verification found. Every field is a plain value, and all text is plain text, never markup."""

import json
import os
import shlex
import subprocess
import textwrap
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tensorwood.base.display import card
from tensorwood.base.errors import TensorwoodError
from tensorwood.base.files import StrPath, refuse_overwrite, replacing
from tensorwood.model.phrases import counted
from tensorwood.runtime.placement import PlacedNode
from tensorwood.verification.compare.causes import Cause
from tensorwood.verification.probes.coverage import Coverage
from tensorwood.verification.report import tables
from tensorwood.verification.report.checks import Check
from tensorwood.verification.report.inputs import InputColumn
from tensorwood.verification.report.migration import from_format_1
from tensorwood.verification.report.page import render
from tensorwood.verification.report.plain import from_plain, to_plain
from tensorwood.verification.report.redaction import without_passages, without_rows

FORMAT = "tensorwood-report"
FORMAT_VERSION = 2
UNSAVED = "CONVERTED.onnx"
"""Stands in the command for a conversion that has no file yet."""
_REPR_WIDTH = 300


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
    cause: Cause | None
    """Why it is not equivalent, where one cause explains most of what differs."""
    conversion_holds: bool
    """The converted graph agrees with the model. At most the reference column differs, from both."""
    needs_float64: bool
    """Only rounding to float32 fails the conversion, so one with the input type float64 will hold."""
    created: str
    """ISO 8601, in UTC."""
    source: FileFacts
    converted: FileFacts
    data: FileFacts | None
    inputs: tuple[InputColumn, ...]
    """What the converted graph takes, in order."""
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
    private: tuple[str, ...] = ()
    """The passages of the texts above that may quote the user's cells."""
    is_redacted: bool = False
    prepared_by: str = ""
    comment: str = ""

    @property
    def main_check(self) -> Check | None:
        """The check to show first: the first that failed, else the first."""
        return max(self.checks, key=lambda check: check.faulty_rows > 0, default=None)

    def naming(self, path: StrPath) -> "Report":
        """This report, about a conversion that has since been saved under that name."""
        before = command_line([self.converted.path or UNSAVED])
        command = f"{self.command} ".replace(f" {before} ", f" {command_line([str(path)])} ", 1).rstrip()
        return replace(self, converted=replace(self.converted, path=str(path)), command=command)

    def annotated(self, *, prepared_by: str = "", comment: str = "") -> "Report":
        """This report with who prepared it and their remarks, in place of any that it had."""
        return replace(self, prepared_by=prepared_by.strip(), comment=comment.strip())

    def redacted(self) -> "Report":
        """This report without the data's ids and values. The counts and the generated rows stay."""
        hidden = partial(without_passages, passages=self.private)
        return replace(
            self,
            verdict=hidden(self.verdict),
            data=self.data and replace(self.data, description=hidden(self.data.description)),
            checks=tuple(without_rows(check) if check.is_data else check for check in self.checks),
            problems=tuple(map(hidden, self.problems)),
            warnings=tuple(map(hidden, self.warnings)),
            not_tested=tuple(map(hidden, self.not_tested)),
            private=(),
            is_redacted=True,
        )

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
            return from_plain(cls, from_format_1(document) if document["version"] == 1 else document)
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise TensorwoodError(
                "This is not a whole Tensorwood report. Make one with "
                "`tensorwood verify MODEL CONVERTED --report OUT.json`."
            ) from error

    def to_html(self) -> str:
        """One self-contained page."""
        return render(self)

    def __repr__(self) -> str:
        doubts = f" ({counted(len(self.warnings), 'warning')})" if self.warnings else ""
        return f"<Report: {textwrap.shorten(self.verdict, _REPR_WIDTH, placeholder=' …')}{doubts}>"

    def _repr_html_(self) -> str:
        facts = [("Model", self.source.description), ("Converted", self.converted.description)]
        for check in self.checks:
            lines = [f"{label}: {text}" for label, text in tables.figures(check, self.cutoff)]
            facts.append((check.title, "\n".join([*lines, *tables.finding_heads(check)])))
        facts += [("Reference", self.reference), ("Device", self.placement)]
        facts += [("Not tested", "\n".join(self.not_tested))]
        return card(self.verdict, facts, (*self.problems, *self.warnings))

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
