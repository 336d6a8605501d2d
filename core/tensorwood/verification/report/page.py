"""The report as one HTML page, which loads nothing else."""

import io

import tensorwood_resources
from tensorwood.data.export import write_csv
from tensorwood.model.phrases import counted
from tensorwood.verification.probes.coverage import share
from tensorwood.verification.report import plots, tables
from tensorwood.verification.report.checks import Check


def render(report: object) -> str:
    """`report` is a `Report`, whose fields only the template reads."""
    import jinja2

    # Autoescaping is what keeps a feature named `<script>` text.
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "size": tables.size,
        "score": lambda value: f"{value:.8g}",
        "count": "{:,}".format,
    }
    template = tensorwood_resources.path("report/report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        report=report, tables=tables, plots=plots, counted=counted, share=share, csv=_csv
    )


def _csv(check: Check) -> str:
    stream = io.StringIO()
    write_csv(stream, tables.worst_columns(check))
    return stream.getvalue()
