"""The one way into conversion."""

from tensorwood.base.progress import Progress, silent
from tensorwood.conversion.build import Conversion, build
from tensorwood.conversion.options import ConversionOptions
from tensorwood.data.match import Rows
from tensorwood.model.hashed import with_names
from tensorwood.model.model import Model


def convert(
    model: Model, options: ConversionOptions, progress: Progress = silent, *, data: Rows | None = None
) -> Conversion:
    """`data` lends its names to categories that the model knows only by hash."""
    if data is not None:
        model = with_names(model, data.names)
    if not options.tune:
        return build(model, options, progress)
    from tensorwood.conversion.tune import tune

    return tune(model, options, progress)
