"""Runs of core calls that go to a child process as one piece. Nothing here imports Qt."""

from dataclasses import dataclass, replace
from pathlib import Path

from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, span
from tensorwood.conversion.build import Conversion
from tensorwood.conversion.convert import convert
from tensorwood.conversion.options import ConversionOptions
from tensorwood.data.match import Rows, load_rows
from tensorwood.formats.load import load
from tensorwood.graph.files import open_graph, save
from tensorwood.model.model import Model
from tensorwood.runtime.devices import Device
from tensorwood.verification.verify import verify
from tensorwood_gui.loading import LoadOptions


class NoTrees(ModelError):
    """An ONNX graph with nothing to convert, which may be a converted file."""


@dataclass(frozen=True)
class Outcome:
    """What became of one file of a queue."""

    format: str
    trees: int
    strategies: tuple[str, ...]
    size: int
    warnings: tuple[str, ...]
    equivalent: bool
    verdict: str


def load_trees(path: Path, loading: LoadOptions, progress: Progress) -> Model:
    model = load(path, loading, progress)
    if not model.ensembles:
        raise NoTrees(
            "This ONNX graph has no tree ensemble, so there is nothing to convert. If it is a converted "
            "file, open the model that it was made from and compare the two."
        )
    return model


def load_table(path: Path, model: Model, loading: LoadOptions, progress: Progress) -> Rows:
    return load_rows(path, model, progress, aside=loading.aside, options=loading.table)


def convert_file(
    path: Path,
    draft: Path,
    loading: LoadOptions,
    options: ConversionOptions,
    device: Device,
    progress: Progress,
) -> Outcome:
    """Convert to `draft` and check that very file."""
    model = load_trees(path, loading, span(progress, 0, 0.15))
    conversion = convert(model, replace(options, device=device.name), span(progress, 0.15, 0.35))
    conversion.save(draft)
    report = verify(model, draft, device=device, progress=span(progress, 0.35, 1))
    return Outcome(
        model.format.value,
        sum(ensemble.forest.n_trees for ensemble in model.ensembles),
        conversion.strategies,
        conversion.size,
        tuple(dict.fromkeys((*model.warnings, *cautions(conversion), *report.warnings))),
        report.equivalent,
        report.verdict,
    )


def cautions(conversion: Conversion) -> tuple[str, ...]:
    unlowered = f"Not portable: {', '.join(conversion.not_lowered)}."
    return (*conversion.warnings, *([unlowered] if conversion.not_lowered else []))


def keep_draft(draft: Path, path: Path) -> None:
    """Not a plain copy, since a very large graph names its own data file."""
    save(open_graph(draft), path)
