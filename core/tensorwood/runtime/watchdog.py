"""A time limit for a child process that counts from its last sign of progress, not from its start."""

import time

from tensorwood.base.errors import ChildError
from tensorwood.base.progress import Progress


def watching(progress: Progress, step: str, seconds: float) -> Progress:
    """A callback for `Child` that passes progress on as `step`, and raises once the share stops moving."""
    latest, since = 0.0, time.monotonic()

    def watch(share: float, _: str) -> None:
        nonlocal latest, since
        if share != latest:
            latest, since = share, time.monotonic()
        elif time.monotonic() - since > seconds:
            raise ChildError(f"It gave no answer within {seconds:g} seconds and was stopped.")
        progress(share, step)

    return watch
