"""The open model and all that was made from it.

A result is dropped at the moment that what it was made from is replaced, before any view hears of the change.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from tensorwood.conversion.build import Conversion
from tensorwood.conversion.estimate import Estimate
from tensorwood.conversion.options import AUTO, ConversionOptions
from tensorwood.data.match import Rows
from tensorwood.model.hashed import with_names
from tensorwood.model.model import Model
from tensorwood.runtime.placement import Placement
from tensorwood.speed.result import Benchmark
from tensorwood.verification.report.record import Report
from tensorwood_gui.loading import LoadOptions
from tensorwood_gui.tasks import cautions


@dataclass(frozen=True)
class CheckRequest:
    """What Verify compares."""

    file: Path | None = None
    """An ONNX file to check, in place of the conversion made here."""
    column: str | None = None
    """A column of the data that serves as the reference."""
    cutoff: float | None = None
    exhaustive: bool = False


@dataclass(frozen=True)
class Checked:
    report: Report
    placement: Placement
    device: str
    """The choice of device at the time."""

    def naming(self, path: Path | None) -> "Checked":
        return self if path is None else replace(self, report=self.report.naming(path))


@dataclass(eq=False)
class Converted:
    conversion: Conversion
    options: ConversionOptions
    checked: Checked | None = None
    """Its latest check against the original model, if that was on the data now loaded."""
    failure: str = ""
    """The verdict of any such check that it failed. Passing on other rows or devices does not undo one."""
    saved_as: Path | None = None
    nameless: int = 0
    """How many of CatBoost's categories it lists only by hash."""


class Workspace(QObject):
    leaving = Signal()
    """The model or the table is about to be replaced."""
    model_changed = Signal()
    rows_changed = Signal()
    conversion_changed = Signal()
    saved = Signal(Converted)
    changed = Signal()
    """Follows every change, those of the model, the rows and the conversion included."""

    def __init__(self) -> None:
        super().__init__()
        self.options = ConversionOptions()
        self.loading = LoadOptions()
        """How the model and the rows were read."""
        self.device = "auto"
        self.other_files: tuple[Path | None, ...] = ()
        """Those of the model that the Compare tab sets against this one."""
        self._forget(None)

    def _forget(self, model: Model | None) -> None:
        self.model = model
        self.rows: Rows | None = None
        self.data_path: Path | None = None
        self.converted: Converted | None = None
        self.comparison = CheckRequest()
        self.checked: Checked | None = None
        """The result of `comparison`."""
        self.estimates: list[Estimate] = []
        self.benchmark: Benchmark | None = None

    @property
    def name(self) -> str:
        return self.model.path.name if self.model and self.model.path else ""

    @property
    def unsaved(self) -> bool:
        return self.converted is not None and self.converted.saved_as is None

    @property
    def cautions(self) -> list[str]:
        """The conversion's warnings, but for the model's own, which its panel shows."""
        if self.model is None or self.converted is None:
            return []
        return [line for line in cautions(self.converted.conversion) if line not in self.model.warnings]

    @property
    def sources(self) -> list[Path | None]:
        """The files being read, which no save may replace."""
        return [
            self.model.path if self.model else None,
            self.loading.preprocess,
            self.data_path,
            self.comparison.file,
            *self.other_files,
        ]

    def set_model(self, model: Model | None, loading: LoadOptions) -> None:
        self.leaving.emit()
        self._forget(model)
        self.loading = loading
        self.model_changed.emit()
        self.changed.emit()

    def trust_model(self) -> None:
        """It is the same model still, so what was made from it stays."""
        assert self.model is not None
        self.model = replace(self.model, trusted=True)
        self.changed.emit()

    def set_rows(self, rows: Rows | None, path: Path | None, loading: LoadOptions | None = None) -> None:
        self.leaving.emit()
        self.loading = loading or self.loading
        self.rows, self.data_path, self.checked = rows, path, None
        if self.model is not None and rows is not None:
            self.model = with_names(self.model, rows.names, rows.cells)
        if self.converted is not None:
            self.converted.checked = None
        if rows is None or self.comparison.column not in rows.extra:
            self.comparison = replace(self.comparison, column=None)
        self.rows_changed.emit()
        self.changed.emit()

    def set_converted(self, converted: Converted) -> None:
        self.converted, self.checked = converted, None
        self.comparison = replace(self.comparison, file=None)
        self.conversion_changed.emit()
        self.changed.emit()

    def set_comparison(self, comparison: CheckRequest) -> None:
        self.comparison, self.checked = comparison, None
        self.changed.emit()

    def set_checked(self, checked: Checked, comparison: CheckRequest) -> None:
        converted = self.converted if comparison.file is None else None
        if converted is not None:
            checked = checked.naming(converted.saved_as)
        if comparison == self.comparison:
            self.checked = checked
        # A column may hold anything, so differing from one is no fault of the conversion's.
        if converted is not None and comparison.column is None:
            converted.checked = checked
            if not checked.report.equivalent:
                converted.failure = checked.report.verdict
            self.conversion_changed.emit()
        self.changed.emit()

    def set_saved(self, converted: Converted, path: Path) -> None:
        converted.saved_as = path
        if converted.checked is not None:
            converted.checked = converted.checked.naming(path)
        if self.checked is not None and converted is self.converted and self.comparison.file is None:
            self.checked = self.checked.naming(path)
        self.saved.emit(converted)
        self.changed.emit()

    def set_options(self, **values: Any) -> None:
        if values.get("strategy", AUTO) != AUTO:
            values["tune"] = False
        self.options = replace(self.options, **values)
        self.changed.emit()

    def set_loading(self, loading: LoadOptions) -> None:
        self.loading = loading
        self.changed.emit()

    def set_device(self, name: str) -> None:
        self.device = name
        self.changed.emit()

    def set_estimates(self, estimates: list[Estimate]) -> None:
        self.estimates = estimates
        self.changed.emit()

    def set_benchmark(self, benchmark: Benchmark | None) -> None:
        self.benchmark = benchmark
        self.changed.emit()
