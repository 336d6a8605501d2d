"""`compare`."""

import os
import warnings
from collections.abc import Sequence

from tensorwood.api.models import Source, opened
from tensorwood.api.tables import Data
from tensorwood.base.errors import DataError
from tensorwood.base.progress import Progress, silent
from tensorwood.comparison import compare as comparing
from tensorwood.comparison.classes import Interest, UnmatchedClasses
from tensorwood.comparison.result import ModelComparison
from tensorwood.conversion.build import Conversion
from tensorwood.data.options import TableOptions
from tensorwood.data.sparse import is_sparse
from tensorwood.data.table import read_table, table_of


def compare(
    old: Source | Conversion,
    new: Source | Conversion,
    data: Data | None = None,
    cutoff: float | None = 0.5,
    *,
    interest: Interest = None,
    old_columns: Sequence[str] = (),
    new_columns: Sequence[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    keep_empty_rows: bool = False,
    progress: Progress | None = None,
) -> ModelComparison:
    """What changed between two models of any formats: in their inputs and, with `data`, for which rows.

    Each model reads the columns that it needs; `old_columns` and `new_columns` name those of a file that does
    not. `interest` is the class or output to follow, or a pair of what the old and the new model call it.
    For a regressor, `cutoff=None` takes every row that moved as changed.
    """
    if data is None:
        table = None
    elif is_sparse(data):
        raise DataError("Two models may take an absent entry differently. Give the rows as a dense array.")
    elif isinstance(data, str | os.PathLike):
        table = read_table(data, options=TableOptions(encoding, separator, keep_empty_rows))
    else:
        table = table_of(data)
    with opened(old) as first, opened(new) as second:
        try:
            found = comparing.compare(
                first,
                second,
                table,
                cutoff=cutoff,
                interest=interest,
                columns=(old_columns, new_columns),
                progress=progress or silent,
            )
        except UnmatchedClasses as error:
            error.args = (f"{error} Give interest=(old name, new name).",)
            raise
        except comparing.NamelessColumns as error:
            error.args = (f"{error} Or name its columns, in that order, with {error.role}_columns=.",)
            raise
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    return found
