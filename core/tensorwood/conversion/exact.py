"""The graph by which a source model is scored."""

from tensorwood.base.progress import Progress, silent
from tensorwood.conversion.build import Conversion, build
from tensorwood.conversion.options import ConversionOptions
from tensorwood.model.model import Model


def exact_graph(model: Model, progress: Progress = silent) -> Conversion:
    """For the CPU. It takes each number as the source does, so rounding carries no row across a split."""
    input_type = "float32" if model.drop_in else "float64"
    return build(model, ConversionOptions(target="cpu", input_type=input_type), progress)
