"""Files that ship with the window: icons, and example models and data."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    model: Path
    data: Path
    retrained: Path | None = None
    """A later model for the same table, to compare with."""


def path(name: str) -> Path:
    """Where a bundled file lies, given its name inside this package, such as "icons/open.svg"."""
    return Path(__file__).parent / name


def examples() -> tuple[Example, ...]:
    """The bundled examples, all on made-up data. The first is the one that `--example` opens."""
    return (
        Example(
            "Loan decisions",
            "A small ONNX classifier that approves or declines a loan from income, age and debt.",
            path("example_files/loans.onnx"),
            path("example_files/loans.csv"),
        ),
        Example(
            "Monthly rents",
            "A LightGBM booster that prices flats, with named categories and missing values.",
            path("example_files/rents.txt"),
            path("example_files/rents.csv"),
        ),
        Example(
            "Building energy",
            "An XGBoost model whose leaves each hold three targets: heating, cooling and lighting.",
            path("example_files/energy.json"),
            path("example_files/energy.csv"),
        ),
        Example(
            "Customer churn",
            "A pickled scikit-learn pipeline, with its scaler and encoder folded into a forest.",
            path("example_files/churn.pkl"),
            path("example_files/churn.csv"),
            path("example_files/churn-retrained.pkl"),
        ),
    )
