"""The report as one HTML page, which loads nothing else."""

import io

from tensorwood.data.export import write_csv
from tensorwood.explanation import page
from tensorwood.verification.probes.coverage import share
from tensorwood.verification.report import plots, tables
from tensorwood.verification.report.checks import Check


def render(report: object) -> str:
    """`report` is a `Report`, whose fields only the template reads."""
    filters = {"size": tables.size, "score": "{:.8g}".format}
    return page.render(
        "report.html", filters, report=report, tables=tables, plots=plots, share=share, csv=_csv
    )


def _csv(check: Check) -> str:
    stream = io.StringIO()
    write_csv(stream, tables.worst_columns(check))
    return stream.getvalue()
