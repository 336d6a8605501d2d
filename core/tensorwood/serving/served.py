"""A model that is ready for tables, and what another process needs to have the same."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tensorwood.base.errors import ModelError
from tensorwood.data.scale import scale_warnings
from tensorwood.data.sparse import dense_rows, is_sparse
from tensorwood.formats.load import load
from tensorwood.formats.options import ModelOptions
from tensorwood.model.arrays import Array
from tensorwood.model.model import Model
from tensorwood.runtime.predict import as_columns
from tensorwood.runtime.rounding import exact_feeds
from tensorwood.runtime.scorer import onnx_source
from tensorwood.serving.batch import Batch
from tensorwood.serving.coding import FEW_ROWS, Coding
from tensorwood.serving.engine import Engine
from tensorwood.serving.tables import batch_of

FORMAT = 1
_MOST_KEPT = 4

Scored = tuple[dict[str, Array], Sequence[str]]
"""Arrays by name, and warnings."""
Stored = dict[str, Any]
"""Plain values only, around an ONNX model, so that it outlasts the classes of this release."""


class Served:
    def __init__(self, model: Model, columns: Sequence[str] | None, device: str, threads: int | None) -> None:
        self.model, self.coding = model, Coding(model, columns)
        self.engine = Engine(model, device, threads)
        self._options = {
            "columns": None if columns is None else [str(name) for name in columns],
            "category_columns": list(model.category_columns) if model.drop_in else [],
            "device": device if model.drop_in else "cpu",
            "threads": threads,
        }
        self._scale_is_checked = False

    def batch(self, data: Any) -> Batch:
        return batch_of(dense_rows(data, self.model) if is_sparse(data) else data, len(self.coding.slots))

    def outputs(self, batch: Batch) -> Scored:
        feeds, warnings = self.coding(batch)
        if batch.count > FEW_ROWS and not self._scale_is_checked:
            self._scale_is_checked = True
            warnings = [*warnings, *scale_warnings(self.model, feeds)]
        return self.engine.run(exact_feeds(self.model, feeds)), warnings

    def columns(self, batch: Batch) -> Scored:
        outputs, warnings = self.outputs(batch)
        return as_columns(self.model, outputs, batch.count), warnings

    def stored(self) -> Stored:
        # Only an ONNX source's own preprocessing tells its categories, so that is what travels.
        source = onnx_source(self.model) if self.model.drop_in else self.engine.source
        graph = source if isinstance(source, bytes) else str(source)
        return {"format": FORMAT, "graph": graph, **self._options}


_kept: list[tuple[Stored, Served]] = []
"""The latest last. Engines unpickle a function for each task, and one session is to serve them all."""
_keeping = threading.Lock()


def revived(stored: Stored) -> Served:
    if stored["format"] > FORMAT:
        raise ModelError("A later Tensorwood pickled this predictor. Update Tensorwood to load it.")
    with _keeping:
        served = next((each for key, each in _kept if key == stored), None)
        if served is None:
            graph = stored["graph"]
            options = ModelOptions(category_columns=tuple(stored["category_columns"]))
            model = load(graph if isinstance(graph, bytes) else Path(graph), options)
            served = Served(model, stored["columns"], stored["device"], stored["threads"])
            # A file may change under its name.
            if isinstance(graph, bytes):
                _kept[:] = [*_kept[1 - _MOST_KEPT :], (stored, served)]
    return served
