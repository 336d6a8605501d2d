"""The choices that shape a converted file, as the command line, the API and the window all pass them."""

from collections.abc import Collection
from dataclasses import dataclass

from tensorwood.base.errors import TensorwoodError
from tensorwood.encode.strategy import Strategy

AUTO = "auto"
STRATEGIES = tuple(strategy.value for strategy in Strategy)
TARGETS = ("gpu", "cpu")
INPUT_TYPES = ("float32", "float64")


@dataclass(frozen=True)
class ConversionOptions:
    """Checked when made. docs/cli.md says what each does."""

    strategy: str = AUTO
    target: str = "gpu"
    portable: bool = False
    input_type: str = "float32"
    chunk_rows: int | None = None
    leaf_ids: bool = False
    tune: bool = False
    """Choose the strategy by timing `batch` rows on `device`."""
    device: str = "auto"
    batch: int = 2048

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, (AUTO, *STRATEGIES))
        check_choice("target", self.target, TARGETS)
        check_choice("input type", self.input_type, INPUT_TYPES)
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


def check_choice(what: str, name: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise TensorwoodError(f"There is no {what} {name!r}. Choose from {', '.join(choices)}.")
