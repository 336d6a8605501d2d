"""Saving the Explain tab's page, and every row's reasons."""

from dataclasses import replace
from pathlib import Path

from tensorwood.base.progress import Progress, span
from tensorwood_gui.document import Document


def can_explain(document: Document) -> bool:
    model = document.workspace.model
    return model is not None and bool(model.ensembles) and document.scoring.score is not None


def save_page(document: Document) -> None:
    """Of the picked row, unless the tab is turned to the model as a whole."""
    explaining, score = document.explaining, document.scoring.score
    subject, importance = explaining.subject, explaining.importance.value
    picked = document.inspection.picked if explaining.about_row else None
    if subject is None or score is None:
        return
    questions = document.responding.questions

    def write(path: Path, progress: Progress) -> None:
        from tensorwood.analysis.account import account_of
        from tensorwood.analysis.responder import Responder
        from tensorwood.analysis.row_reasons import row_reasons

        explainer = subject.explainer(span(progress, 0, 0.1))
        row = (
            row_reasons(explainer, score, picked, subject.rows, span(progress, 0.1, 0.2)) if picked else None
        )
        account = account_of(
            explainer, score, subject.rows, row, span(progress, 0.2, 0.4), importance=importance
        )
        responder = Responder(subject.model, score, subject.rows.feeds if subject.rows else None)
        account = account.asking(
            responder,
            replace(questions, few=None, outcome=None) if row else questions,
            span(progress, 0.4, 0.9),
        )
        account.save(path, span(progress, 0.9, 1))

    line = (
        f"-row-{subject.rows.lines[picked.place]}"
        if picked and picked.place is not None and subject.rows
        else ""
    )
    name = f"{Path(document.workspace.name).stem}{line}.explanation.html"
    document.saving.long("Save the explanation", "HTML (*.html)", name, write)


def export_reasons(document: Document) -> None:
    """Of the table as it was loaded, for the class of interest."""
    subject, score = document.explaining.subject, document.scoring.score
    if subject is None or score is None or not (rows := subject.rows):
        return

    def write(path: Path, progress: Progress) -> None:
        from tensorwood.analysis.reason_table import reason_table
        from tensorwood.data.export import save_table

        table = reason_table(subject.explainer(span(progress, 0, 0.1)), score, rows, span(progress, 0.1, 1))
        save_table(path, table, for_excel=True)

    title = f"Export every row's reasons{', without your edits' if document.inspection.edits else ''}"
    name = f"{Path(document.workspace.name).stem}-reasons.csv"
    document.saving.long(title, "CSV (*.csv);;Parquet (*.parquet)", name, write)
