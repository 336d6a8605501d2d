"""What the HTML pages share. Each is one file that loads nothing else, and extends `templates/base.html`."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tensorwood.model.phrases import counted, number


def render(template: str, filters: Mapping[str, Callable[..., str]] | None = None, **values: Any) -> str:
    """Fill in one of those in `templates/`."""
    import jinja2

    # Autoescaping is what keeps a feature named `<script>` text.
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"count": "{:,}".format, "number": number, **(filters or {})}
    environment.globals |= {"counted": counted}
    return environment.get_template(template).render(values)


def ticks(low: float, high: float, most: int = 6) -> list[float]:
    """Round values for an axis from `low` to `high`, which divide it into at most `most` steps."""
    if not 0 < high - low < math.inf:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (power * factor) <= most)
    return [float(f"{at * step:.15g}") for at in range(math.ceil(low / step), math.floor(high / step) + 1)]
