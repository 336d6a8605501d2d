"""A report's words and figures, as one selectable column of text."""

from collections.abc import Iterable
from pathlib import PureWindowsPath

from PySide6.QtWidgets import QTextBrowser

from tensorwood.verification.report.checks import Check
from tensorwood.verification.report.record import FileFacts, Report
from tensorwood.verification.report.tables import figures, finding_heads
from tensorwood_gui.state.wording import in_window
from tensorwood_gui.text import markup
from tensorwood_gui.theme import theme

_SHORT_HASH = 12


def file_name(file: FileFacts) -> str:
    # The report may come from another system, and this path type reads both kinds of separator.
    return PureWindowsPath(file.path).name


class Facts(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QTextBrowser.Shape.NoFrame)
        self.setAccessibleName("Details of the check")
        self.document().setDocumentMargin(7)
        self._shown: tuple[Report, Check | None] | None = None
        theme.changed.connect(self._write)

    def display(self, report: Report, check: Check | None) -> None:
        self._shown = report, check
        self._write()

    def _write(self) -> None:
        if self._shown is None:
            return
        report, check = self._shown
        files = [("Model", report.source), ("Converted", report.converted), ("Data", report.data)]
        parts = [
            _section("Prepared by", [report.prepared_by]),
            _section("Comment", [report.comment]),
            _section("Problems", map(in_window, report.problems)),
            _section("Why rows differ", map(in_window, finding_heads(check) if check else ())),
            _section("Reference", [in_window(report.reference)]),
            _section("Device", [report.placement or report.device]),
            _section("Coverage", [report.coverage.summary]),
            _figures(figures(check, report.cutoff)) if check else "",
            _section("Warnings", map(in_window, report.warnings)),
            _section("Not tested", map(in_window, report.not_tested)),
            _section("Files", (_file(role, file) for role, file in files if file)),
            _section("To repeat it in a terminal", [report.command]),
        ]
        self.setHtml(
            "<style>h4 { margin: 9px 0 1px 0 } p { margin: 0 0 3px 0 }"
            f".muted {{ color: {theme.colours.muted} }}</style>{''.join(parts)}"
        )


def _section(title: str, lines: Iterable[str]) -> str:
    body = "".join(f"<p>{markup(line)}</p>" for line in lines if line)
    return body and f"<h4>{title}</h4>{body}"


def _figures(pairs: Iterable[tuple[str, str]]) -> str:
    rows = "".join(f'<span class="muted">{markup(name)}:</span> {markup(value)}<br>' for name, value in pairs)
    return f"<h4>Figures</h4><p>{rows.removesuffix('<br>')}</p>"


def _file(role: str, file: FileFacts) -> str:
    digest = f" (SHA-256 {file.sha256[:_SHORT_HASH]}…)" if file.sha256 else ""
    return f"{role}: {file_name(file) or 'not saved yet'}{digest}. {file.description}"
