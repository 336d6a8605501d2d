"""Opening Parquet and Feather files. A child process imports this, so it imports no NumPy."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tensorwood.base.child import report, run_once
from tensorwood.base.errors import ChildError, DataError
from tensorwood.base.progress import Progress

if TYPE_CHECKING:
    from arro3.core import RecordBatchReader

PARQUET, FEATHER, ARROW_STREAM = "Parquet", "Feather", "Arrow stream"
_STEP = "Checking the data"
_CHECKED_CELLS = 1 << 20


def batches(path: Path, kind: str, rows: int = 1024) -> "RecordBatchReader":
    """Of that many rows, or for Arrow's own formats as they were stored."""
    from arro3 import io

    if kind == PARQUET:
        return io.read_parquet(path, batch_size=rows)
    return io.read_ipc(path) if kind == FEATHER else io.read_ipc_stream(path)


def checked_counts(paths: Sequence[Path], kind: str, progress: Progress) -> list[int]:
    """The rows of each file. They are read through in a child, since some damage makes Arrow abort."""
    reached = [0]

    def heard(share: float, step: str) -> None:
        reached[0] = round(share * len(paths))
        progress(share, _STEP)

    try:
        return run_once(_STEP, _counts, paths, kind, progress=heard)
    except (ChildError, RuntimeError, MemoryError) as error:
        cause = "" if isinstance(error, ChildError) else f" ({str(error).splitlines()[0].split(': ')[-1]})"
        raise DataError(
            f"{paths[reached[0]].name} is a damaged or cut-off {kind} file{cause}. Export it again."
        ) from error


def _counts(paths: Sequence[Path], kind: str) -> list[int]:
    counts = []
    for at, path in enumerate(paths):
        report(at / len(paths), _STEP)
        rows = max(1, _CHECKED_CELLS // max(1, len(batches(path, kind).schema)))
        counts.append(sum(batch.num_rows for batch in batches(path, kind, rows)))
    return counts
