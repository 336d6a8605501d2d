"""A Spark DataFrame through Arrow batches. Whatever its schema can show is refused on the driver."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from tensorwood.base.errors import DataError, ModelError
from tensorwood.serving.cells import Cells
from tensorwood.serving.coding import Coding
from tensorwood.serving.served import Served, revived
from tensorwood.serving.tables import added_names, batch_of

_NUMBERS = ("byte", "short", "integer", "long", "float", "double", "decimal", "boolean")
_TEXTS = ("string", "varchar", "char")
_DATES = ("date", "timestamp", "timestamp_ntz")
_TYPES = {
    "bool": "boolean",
    "int8": "byte",
    "int16": "short",
    "int32": "integer",
    "int64": "long",
    "float32": "float",
    "float64": "double",
}
"""Spark's type for each of NumPy's."""


def is_spark(table: object) -> bool:
    # pandas takes any unknown attribute for a column's name, so the class is asked.
    return hasattr(type(table), "mapInArrow")


def _check_schema(frame: Any, coding: Coding) -> tuple[str, ...]:
    """Returns warnings about how the columns were bound."""
    if coding.open_question:
        raise ModelError(coding.open_question)
    fields = frame.schema.fields
    binding = coding.bind(tuple(field.name for field in fields), len(fields))
    for at, label, cells in zip(binding.columns, binding.labels, coding.cells, strict=True):
        if not _fits((kind := fields[at].dataType).typeName(), cells):
            raise DataError(
                f"The {label} has the type {kind.simpleString()}, and the model takes {cells.wanted} there. "
                "Cast the column, or give the one that the model was trained on."
            )
    return binding.warnings


def _fits(kind: str, cells: Cells) -> bool:
    in_doubt = cells.feature.doubt is not None
    if kind in _NUMBERS:
        return cells.takes_numbers or in_doubt
    if kind in _TEXTS:
        return cells.takes_text or in_doubt
    return kind == "void" or (kind in _DATES and (cells.takes_dates or in_doubt))


def scored(frame: Any, served: Served, prefix: str) -> tuple[Any, Sequence[str]]:
    """The frame with the outputs after its own columns, and warnings."""
    from pyspark.sql.types import StructType

    doubts, session = _check_schema(frame, served.coding), frame.sparkSession
    outputs, _ = served.columns(batch_of({name: [] for name in frame.columns}, 0))
    names = added_names(frame.columns, outputs, prefix, str.lower)
    # mapInArrow parses names, so that Sepal.Length would be a field of Sepal. They are numbers meanwhile.
    numbered = frame.toDF(*(f"_{at}" for at in range(len(frame.columns))))
    schema = StructType(list(numbered.schema.fields))
    for name, values in zip(names, outputs.values(), strict=True):
        kind = "string" if values.dtype.kind in "OU" else _TYPES.get(values.dtype.name)
        if kind is None:
            raise DataError(f"Spark has no type for the model's output {name!r}, which is {values.dtype}.")
        schema.add(f"_{len(schema)}", kind)
    stored = served.stored()
    # Tasks run side by side, so each takes only the cores that it was given.
    stored["threads"] = stored["threads"] or int(session.conf.get("spark.task.cpus", "1"))
    # Spark Connect has no context to broadcast from, and sends the function once, with the plan.
    context = getattr(session, "_sc", None)
    sent = context.broadcast(stored) if context else SimpleNamespace(value=stored)
    score = partial(_on_worker, sent, tuple(frame.columns))
    return numbered.mapInArrow(score, schema).toDF(*frame.columns, *names), doubts


def _on_worker(sent: Any, names: tuple[str, ...], tables: Iterator[Any]) -> Iterator[Any]:
    served = revived(sent.value)
    for table in tables:
        batch = served.batch(table)
        batch.names = names
        columns, doubts = served.columns(batch)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=1)
        yield batch.beside({f"_{at}": each for at, each in enumerate(columns.values(), len(names))})
