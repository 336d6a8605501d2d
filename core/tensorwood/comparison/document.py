"""A comparison as plain values, for `--json`."""

import math
from typing import Any

import numpy as np

from tensorwood.comparison.inputs import InputChange
from tensorwood.comparison.scored import ScoredTable
from tensorwood.model.model import Model

FORMAT, JSON_VERSION = "tensorwood-comparison", 1


def model_record(model: Model) -> dict[str, Any]:
    return {
        "path": str(model.path) if model.path else None,
        "sha256": model.sha256,
        "library": model.format.value,
        "trees": sum(each.forest.n_trees for each in model.ensembles),
        "columns": len(model.columns),
    }


def change_record(change: InputChange) -> dict[str, Any]:
    return {"column": change.column or None, "change": change.topic.value, "text": change.text}


def table_record(table: ScoredTable) -> dict[str, Any]:
    """Rows are positions, from 0."""
    score, path, finite = table.score, table.old.rows.path, table.finite
    return {
        "path": str(path) if path else None,
        "rows": len(table),
        "score": score.title,
        "cutoff": score.cutoff,
        **{
            each.role: {
                "class": each.score.label if len(each.score.labels) > 1 else None,
                "mean": _number(each.scores[finite].mean()) if finite.any() else None,
                "above": None if score.cutoff is None else int(score.above(each.scores).sum()),
            }
            for each in table.sides
        },
        "largest_change": table.largest_change,
        "changed": len(table.changed),
        "crossed": np.flatnonzero(table.crossing).tolist(),
        "up": np.flatnonzero(table.crossing > 0).tolist(),
        "down": np.flatnonzero(table.crossing < 0).tolist(),
        "class_moves": [vars(move) for move in table.class_moves],
        "segments": [
            {
                "text": segment.text,
                "columns": list(segment.columns),
                "rows": len(segment.rows),
                "old_mean": _number(segment.old_mean),
                "new_mean": _number(segment.new_mean),
                **dict(zip(("up", "down"), table.crossings(segment.rows), strict=True)),
            }
            for segment in table.segments
        ],
    }


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
