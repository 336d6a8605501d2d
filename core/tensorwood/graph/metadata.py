"""What a converted file records about itself, as versioned JSON in the model's metadata.

An optional key has a default in `Metadata` or `Feature`, and a line in `_OPTIONAL` or `_FEATURE_KEYS`.
"""

import json
import re
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import onnx

from tensorwood.base.errors import ModelError
from tensorwood.encode.strategy import Strategy
from tensorwood.host.walk import metadata_entry, set_metadata_entry
from tensorwood.model.features import Category, CategoryList, CutName, Doubt, Feature, Unseen
from tensorwood.model.lineup import open_lists
from tensorwood.model.model import Absent

KEY = "tensorwood"
FORMAT = 2

_Json = dict[str, Any]
_NUMPY_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?")


@dataclass(frozen=True)
class Metadata:
    source_sha256: str
    source_format: str
    product_version: str
    strategies: tuple[str, ...]
    """For each ensemble, the encodings in use, joined by `+`."""
    target: str
    portable: bool
    input_type: str
    rounds: int | None
    """The boosting rounds that were converted, when early stopping left later ones out."""
    chunk_rows: int | None
    row_bytes: int
    """Estimated working memory for each row of a batch, or of a chunk."""
    features: tuple[Feature, ...]
    """Of the `features` input; empty when the source was ONNX, or named nothing."""
    output_names: tuple[str, ...]
    classes: tuple[str | int | float | bool, ...]
    """What a classifier's score columns stand for; empty when there are several ensembles."""
    preprocess_name: str | None = None
    preprocess_sha256: str | None = None
    """Of the file that was put in front of the source."""
    trees_only: bool = False
    """The source's own preprocessing was left out."""
    missing: float | None = None
    """The number that the source's trees take for missing, beside NaN."""
    absent: Absent = Absent.UNKNOWN
    column_inputs: tuple[str, ...] = ()
    """If the file takes each of the `features` by itself: the name of each one's input."""

    @property
    def offset(self) -> tuple[str, ...]:
        return tuple(each.name or "" for each in self.features if each.offset)


def _categories(stored: list[Any]) -> tuple[Category, ...]:
    if not all(isinstance(category, Category) for category in stored):
        raise ValueError
    return tuple(stored)


# How to read each key that may be absent or null.
_OPTIONAL: dict[str, Callable[[Any], Any]] = {
    "preprocess_name": str,
    "preprocess_sha256": str,
    "trees_only": bool,
    "missing": float,
    "absent": Absent,
    "column_inputs": lambda names: tuple(map(str, names)),
}
_FEATURE_KEYS: dict[str, Callable[[Any], Any]] = {
    "name": str,
    "categories": _categories,
    "unseen": Unseen,
    "dates": bool,
    "numbers": lambda numbers: tuple(map(float, numbers)),
    "required": bool,
    "hashes": lambda hashes: tuple(map(int, hashes)),
    "aliases": lambda aliases: tuple((str(text), int(code)) for text, code in aliases),
    "offset": bool,
    "cut": lambda cut: tuple(CutName(int(code), str(start), int(length)) for code, start, length in cut),
}


def write(graph: onnx.ModelProto, metadata: Metadata) -> None:
    record = {"format": FORMAT} | vars(metadata) | {"features": [*map(_feature_json, metadata.features)]}
    record["absent"] = metadata.absent.value
    if not metadata.column_inputs:
        del record["column_inputs"]
    if lists := open_lists(metadata.features):
        record["category_lists"] = {each.position: each.categories for each in lists}
    set_metadata_entry(graph, KEY, json.dumps(record, default=astuple))


def _feature_json(feature: Feature) -> _Json:
    plain = vars(Feature())
    record = {key: value for key, value in vars(feature).items() if value != plain[key]}
    if doubt := feature.doubt:
        record["doubt"] = vars(doubt) | {"lists": [each.position for each in doubt.lists]}
    return record | {
        "name": feature.name,
        "categories": feature.categories,
        "unseen": feature.unseen.value,
        # Programs that read format 1 look for this key.
        "unseen_is_missing": feature.unseen is Unseen.MISSING,
    }


def read(graph: onnx.ModelProto) -> Metadata | None:
    """None for a file that Tensorwood did not write."""
    text = metadata_entry(graph, KEY)
    if text is None:
        return None
    try:
        record = json.loads(text)
        if record["format"] > FORMAT:
            raise ModelError("A later Tensorwood converted this file. Update Tensorwood to read it.")
        if record["format"] == 1:
            _migrate_from_1(record)
        lists = {
            int(position): CategoryList(int(position), _categories(categories))
            for position, categories in record.get("category_lists", {}).items()
        }
        return Metadata(
            source_sha256=str(record["source_sha256"]),
            source_format=str(record["source_format"]),
            product_version=str(record["product_version"]),
            strategies=tuple(map(str, record["strategies"])),
            target=str(record["target"]),
            portable=bool(record["portable"]),
            input_type=str(record["input_type"]),
            rounds=record["rounds"] and int(record["rounds"]),
            chunk_rows=record["chunk_rows"] and int(record["chunk_rows"]),
            row_bytes=max(1, int(record["row_bytes"])),
            features=tuple(_feature(feature, lists) for feature in record["features"]),
            output_names=tuple(map(str, record["output_names"])),
            classes=tuple(record["classes"]),
            **_present(record, _OPTIONAL),
        )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ModelError("The file's Tensorwood metadata is damaged. Convert the source again.") from error


def _present(record: _Json, readers: dict[str, Callable[[Any], Any]]) -> _Json:
    return {key: reader(record[key]) for key, reader in readers.items() if record.get(key) is not None}


def _feature(record: _Json, lists: dict[int, CategoryList]) -> Feature:
    doubt = None
    if stored := record.get("doubt"):
        trained = stored["trained"] and (int(stored["trained"][0]), int(stored["trained"][1]))
        possible = tuple(lists[position] for position in stored["lists"])
        doubt = Doubt(possible, trained, tuple(map(int, stored["far_fetched"])))
    feature = Feature(**_present(record, _FEATURE_KEYS), doubt=doubt)
    if not all(0 <= cut.code < len(feature.categories or ()) for cut in feature.cut):
        raise ValueError
    if feature.hashes is not None and not (
        len(set(feature.hashes)) == len(feature.hashes) == len(feature.categories or ())
    ):
        raise ValueError
    return feature


def _migrate_from_1(record: _Json) -> None:
    """Format 1 knew two fates of an unseen category, and held scikit-learn's dates as NumPy prints them."""
    record["absent"] = {"XGBoost": "missing", "ONNX": "unknown"}.get(record["source_format"], "zero")
    for feature in record["features"]:
        feature["unseen"] = "missing" if feature["unseen_is_missing"] else "refused"
        if record["source_format"] == "scikit-learn" and feature["categories"]:
            feature["dates"] = all(_NUMPY_DATE.fullmatch(str(name)) for name in feature["categories"])


def is_sliced(record: Metadata | None) -> bool:
    return record is not None and any(Strategy.SLICED.value in each for each in record.strategies)
