"""The choices that shape a converted file. Child processes import this, so it must not import Qt."""

from dataclasses import dataclass

from tensorwood.conversion.options import ConversionOptions


@dataclass(frozen=True)
class Options:
    strategy: str = "auto"
    target: str = "gpu"
    portable: bool = False
    input_type: str = "float32"
    chunk_rows: int | None = None
    leaf_ids: bool = False
    tune: bool = False
    """Applies only under `auto`."""
    tune_rows: int = 2048
    all_trees: bool = False
    """Applies when a model is read, so changing it reads the open one again."""

    @property
    def tuning(self) -> bool:
        return self.tune and self.strategy == "auto"

    def conversion(self, device: str = "auto") -> ConversionOptions:
        return ConversionOptions(
            self.strategy,
            self.target,
            self.portable,
            self.input_type,
            self.chunk_rows,
            self.leaf_ids,
            self.tuning,
            device,
            self.tune_rows,
        )

    @property
    def summary(self) -> str:
        """The target, and whatever else is not the default."""
        words = {
            f"for a {self.target.upper()}": True,
            f"tuned for {self.tune_rows:,} rows": self.tuning,
            "portable": self.portable,
            f"{self.input_type} input": self.input_type != Options.input_type,
            f"chunks of {self.chunk_rows or 0:,} rows": self.chunk_rows is not None,
            "with leaf ids": self.leaf_ids,
            "all trees": self.all_trees,
        }
        return ", ".join(word for word, applies in words.items() if applies)
