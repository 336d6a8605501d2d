"""The conversion's state in one sentence, with the next step beside it."""

from tensorwood.model.model import Format
from tensorwood.model.phrases import counted, size_text
from tensorwood.verification.report.record import Report
from tensorwood_gui.document import Document
from tensorwood_gui.flows.state import CONVERT, VERIFY
from tensorwood_gui.state.navigation import Page
from tensorwood_gui.state.notices import Notice, Offer, Tone
from tensorwood_gui.state.workspace import Converted
from tensorwood_gui.views.banner import Banner
from tensorwood_gui.views.options import options_text
from tensorwood_gui.views.verify.report import verdict_tone


def remedies_for(document: Document, report: Report) -> tuple[Offer, ...]:
    """What would mend the document's conversion, which `report` is about, or check it better."""
    model, remedies = document.workspace.model, []
    if report.needs_float64:
        remedies.append(Offer("Convert with float64", document.converting.use_float64))
    if model is not None and model.format is Format.SKLEARN and not (model.trusted or report.independent):
        remedies.append(Offer("Check with scikit-learn…", document.converting.trust_pickle))
    return tuple(remedies)


class VerdictBar(Banner):
    """It shows above the Inspect tab only, since the others lead with verdicts of their own."""

    def __init__(self, document: Document) -> None:
        super().__init__("Verdict on the conversion")
        self._document, self._inspection = document, document.inspection
        document.inspection.changed.connect(self._refresh)
        self._details = Offer("Details", document.converting.show_conversion)
        self._verify = Offer("Verify", document.converting.verify_conversion)
        self._save = Offer("Save…", document.saving.conversion)
        for signal in (
            self._document.workspace.changed,
            self._document.jobs.changed,
            self._document.navigation.changed,
        ):
            signal.connect(self._refresh)

    def _refresh(self) -> None:
        # Two paths that part may be another file's, and must not appear under this conversion's verdict.
        parting = self._inspection.selection is not None and self._inspection.selection.divergence is not None
        self.display(
            self._notice() if self._document.navigation.page is Page.INSPECT and not parting else None
        )

    def _notice(self) -> Notice | None:
        space, converted = self._document.workspace, self._document.workspace.converted
        if self._document.jobs.running(CONVERT):
            return Notice(Tone.INFO, "Converting…", "The result will then be checked against the original.")
        if converted is None:
            return None
        facts = self._facts(converted)
        own_check = space.comparison.file is None and (
            space.comparison.column is None or not converted.checked
        )
        if self._document.jobs.running(VERIFY) and own_check:
            return Notice(Tone.INFO, "Converted. Checking it against the original…", facts)
        if converted.checked is None:
            return Notice(Tone.WARNING, "Converted, but not checked.", facts, (self._verify, self._save))
        report = converted.checked.report
        doubtful = report.equivalent and (converted.failure or space.cautions)
        tone = Tone.WARNING if doubtful else verdict_tone(report)
        return Notice(
            tone, report.verdict, facts, (*remedies_for(self._document, report), self._details, self._save)
        )

    def _facts(self, converted: Converted) -> str:
        space, conversion, checked = self._document.workspace, converted.conversion, converted.checked
        strategies = ", ".join(dict.fromkeys(conversion.strategies))
        parts = [
            f"This conversion: {strategies}, {options_text(converted.options, space.loading)}",
            size_text(conversion.size),
            f"saved as {converted.saved_as.name}" if converted.saved_as else "not saved yet",
        ]
        if converted.nameless:
            count = counted(converted.nameless, "category", "categories")
            parts.append(f"{count} unnamed: load a table that has them")
        if converted.options != space.options:
            parts.append("convert again to use the new options")
        elif checked is not None and checked.device != space.device:
            parts.append("verify again to use the new device")
        if converted.failure and (checked is None or checked.report.equivalent):
            parts.append("it failed an earlier check")
        return "\n".join(["  ·  ".join(parts), *(f"Warning: {line}" for line in space.cautions)])
