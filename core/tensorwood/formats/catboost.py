"""CatBoost models: JSON by this reader, and the binary .cbm by having the library turn it into JSON."""

import dataclasses
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.base.progress import Progress, silent
from tensorwood.formats import refusals
from tensorwood.formats.catboost_head import read_head
from tensorwood.formats.catboost_trees import damaged, read_trees
from tensorwood.formats.foreign import MALFORMED, run_library
from tensorwood.formats.json_text import parse_json
from tensorwood.model.assemble import assemble
from tensorwood.model.features import Feature
from tensorwood.model.model import Format, Model, single_forest
from tensorwood.model.phrases import listed

_KINDS = ("categorical", "text", "embedding")
_NAMES_SHOWN = 20
_SHAPE = "Tree shape"


def read_json(document: dict[str, Any], content: bytes) -> Model:
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return _read(document, content)
    except KeyError as error:
        raise damaged(f"it has no entry {error}") from error
    except MALFORMED as error:
        raise damaged("an entry is of the wrong kind or length") from error


def read_cbm(content: bytes, progress: Progress = silent) -> Model:
    # The header is the magic word and the length of the model.
    if len(content) < 8 or int.from_bytes(content[4:8], "little") > len(content) - 8:
        raise damaged("it is shorter than its header says")
    return run_library(
        "CatBoost",
        _read_cbm,
        content,
        absent=f"Where CatBoost is installed, save the model with {refusals.CATBOOST_EXPORT} and open that.",
        failed=lambda fault: damaged(f"CatBoost cannot load it ({fault})"),
        progress=progress,
    )


def read_fitted(fitted: Any) -> Model:
    """From the library's own object, so in a child process only."""
    # Before exporting, which CatBoost itself refuses for some of these.
    columns = (
        fitted.get_cat_feature_indices(),
        fitted.get_text_feature_indices(),
        fitted.get_embedding_feature_indices(),
    )
    _refuse_other_features([[(at, fitted.feature_names_[at]) for at in kind] for kind in columns])
    with tempfile.TemporaryDirectory(prefix="tensorwood-") as folder:
        path = Path(folder, "model.json")
        fitted.save_model(str(path), format="json")
        text = path.read_bytes()
    return read_json(parse_json(text, refusals.CATBOOST_EXPORT), text)


def _read_cbm(content: bytes) -> Model:
    from catboost import CatBoost

    model = read_fitted(CatBoost().load_model(blob=content))
    # CatBoost numbers the leaves of non-symmetric trees differently in its two formats.
    return dataclasses.replace(model, content=content) if model.facts[_SHAPE] == "symmetric" else model


def _read(document: dict[str, Any], content: bytes) -> Model:
    info = document["features_info"]
    _refuse_other_features(
        [
            [(entry["flat_feature_index"], entry.get("feature_id")) for entry in info.get(key) or ()]
            for key in (f"{kind}_features" for kind in _KINDS)
        ]
    )
    floats = info["float_features"]
    features = _features(floats)
    nodes, roots = read_trees(document, floats)
    width = nodes.value.shape[1]
    scale, bias = document.get("scale_and_bias", (1, 0))
    # Older files have one bias for all outputs.
    bias = np.broadcast_to(np.array(bias or 0, np.float64), width)
    value = nodes.value * float(scale)

    about = document.get("model_info") or {}
    outputs = read_head(about, width)
    if outputs.count > width:
        limits.OUTPUTS.check(outputs.count)
        limits.LEAF_VALUES.check(len(value) * outputs.count)
        # A class that had no training rows gets a margin so low that its probability is 0 in float32.
        lowest = -np.maximum.reduceat(np.abs(value).max(axis=1), roots).sum() - np.abs(bias).max() - 110
        known_value, known_bias = value, bias
        value, bias = np.zeros((len(value), outputs.count)), np.full(outputs.count, lowest)
        value[:, outputs.columns], bias[outputs.columns] = known_value, known_bias
    forest = assemble(
        dataclasses.replace(nodes, value=value),
        roots,
        n_features=len(features),
        base=bias,
        precision=np.float32,
        head=outputs.head,
    )
    version = re.search(r"(?:tags/v|[Rr]elease )(\d+(?:\.\d+)+)", str(about.get("catboost_version_info")))
    return Model(
        Format.CATBOOST,
        *single_forest(forest, features, outputs.names),
        library_version=version[1] if version else "",
        facts={
            "Objective": outputs.loss or "not recorded",
            _SHAPE: "symmetric" if "oblivious_trees" in document else "non-symmetric",
        },
        warnings=outputs.warnings,
        content=content,
    )


def _features(floats: list[dict[str, Any]]) -> tuple[Feature, ...]:
    # Some releases leave out features that no tree uses.
    names = {
        entry["flat_feature_index"]: _name(entry["flat_feature_index"], entry.get("feature_id"))
        for entry in floats
    }
    if len(names) != len(floats) or min(names) < 0:
        raise damaged("its features are not numbered one by one")
    limits.FEATURES.check(max(names) + 1)
    return tuple(Feature(names.get(column)) for column in range(max(names) + 1))


def _name(column: int, name: object) -> str | None:
    return str(name) if name and name != str(column) else None


def _refuse_other_features(by_kind: Sequence[Sequence[tuple[int, object]]]) -> None:
    """`by_kind` holds the column and name of each feature, for each of `_KINDS`."""
    parts = []
    for kind, features in zip(_KINDS, by_kind, strict=True):
        if names := [_name(column, name) or f"x[{column}]" for column, name in features]:
            parts.append(f"{kind} features ({listed(names, most=_NAMES_SHOWN)})")
    if parts:
        raise ModelError(
            f"This CatBoost model has {' and '.join(parts)}, and Tensorwood converts CatBoost models over "
            "numeric features only. Encode those columns as numbers, train again, and save the model with "
            f"{refusals.CATBOOST_EXPORT}"
        )
