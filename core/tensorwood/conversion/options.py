"""The choices that shape a converted file, as the command line, the API and the window all pass them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tensorwood.base.errors import TensorwoodError
from tensorwood.encode.strategy import Strategy

if TYPE_CHECKING:
    from tensorwood.model.model import Model

AUTO = "auto"
STRATEGIES = tuple(strategy.value for strategy in Strategy)
TARGETS = ("gpu", "cuda", "cpu")
INPUT_TYPES = (AUTO, "float32", "float64")
COLUMNS = "columns"
INPUTS = ("features", COLUMNS)


@dataclass(frozen=True)
class ConversionOptions:
    """Checked when made. docs/cli.md says what each does."""

    strategy: str = AUTO
    target: str = "gpu"
    portable: bool = False
    input_type: str = AUTO
    chunk_rows: int | None = None
    leaf_ids: bool = False
    tune: bool = False
    """Choose the strategy by timing `batch` rows on `device`."""
    device: str = "auto"
    batch: int = 2048
    inputs: str = "features"

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, (AUTO, *STRATEGIES))
        check_choice("target", self.target, TARGETS)
        check_choice("input type", self.input_type, INPUT_TYPES)
        check_choice("form of inputs", self.inputs, INPUTS)
        if self.chunk_rows is not None and not 1 <= self.chunk_rows < 2**31:
            raise TensorwoodError(
                f"A chunk cannot have {self.chunk_rows} rows. Give a number from 1 to 2,147,483,647."
            )
        if self.tune and self.strategy != AUTO:
            raise TensorwoodError("Tuning chooses the strategy. Leave out either strategy or tune.")
        if self.tune and self.batch < 1:
            raise TensorwoodError("Tuning needs a batch of at least one row.")

    @property
    def asked(self) -> Strategy | None:
        """None leaves the choice to the cost model."""
        return None if self.strategy == AUTO else Strategy(self.strategy)

    def float_type(self, model: "Model") -> str:
        """The input type for this model. Left to itself, a column has the type that the source compares."""
        if self.input_type != AUTO:
            return self.input_type
        if self.inputs != COLUMNS or model.drop_in:
            return "float32"
        compares_doubles = any(each.forest.precision.__name__ == "float64" for each in model.ensembles)
        return "float64" if compares_doubles or model.reads_decimals else "float32"


def check_choice(what: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise TensorwoodError(f"There is no {what} {name!r}. Choose from {', '.join(choices)}.")
