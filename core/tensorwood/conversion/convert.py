"""The one way into conversion."""

from tensorwood.base.progress import Progress, silent
from tensorwood.conversion.build import Conversion, build
from tensorwood.conversion.options import ConversionOptions
from tensorwood.model.model import Model


def convert(model: Model, options: ConversionOptions, progress: Progress = silent) -> Conversion:
    if not options.tune:
        return build(model, options, progress)
    from tensorwood.conversion.tune import tune

    return tune(model, options, progress)
