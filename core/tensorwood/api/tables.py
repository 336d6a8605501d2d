"""What the verbs take for data."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from numpy.typing import ArrayLike

from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress
from tensorwood.data.match import Rows, match
from tensorwood.data.options import TableOptions
from tensorwood.data.sparse import dense_rows, is_sparse
from tensorwood.data.table import read_table, table_of
from tensorwood.model.model import Model

Data: TypeAlias = StrPath | ArrayLike | Mapping[str, ArrayLike]


def rows_of(
    data: Data, model: Model, reading: TableOptions, progress: Progress, aside: Sequence[str] = ()
) -> Rows:
    if is_sparse(data):
        data = dense_rows(data, model)
    table = read_table(data, options=reading) if isinstance(data, str | os.PathLike) else table_of(data)
    rows = match(table, model, aside=aside, progress=progress)
    for warning in rows.warnings:
        warnings.warn(warning, stacklevel=3)
    return rows
