"""What a converted file records about itself, as versioned JSON in the model's metadata."""

import json
from dataclasses import asdict, dataclass

import onnx

from tensorwood.base.errors import ModelError
from tensorwood.model.features import Feature, Unseen

KEY = "tensorwood"
FORMAT = 1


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


def write(graph: onnx.ModelProto, metadata: Metadata) -> None:
    entry = next((entry for entry in graph.metadata_props if entry.key == KEY), None)
    entry = entry or graph.metadata_props.add(key=KEY)
    features = [
        {"name": each.name, "categories": each.categories, "unseen_is_missing": each.unseen is Unseen.MISSING}
        for each in metadata.features
    ]
    entry.value = json.dumps({"format": FORMAT} | asdict(metadata) | {"features": features})


def read(graph: onnx.ModelProto) -> Metadata | None:
    """None for a file that Tensorwood did not write."""
    text = next((entry.value for entry in graph.metadata_props if entry.key == KEY), None)
    if text is None:
        return None
    try:
        record = json.loads(text)
        if record["format"] > FORMAT:
            raise ModelError("A later Tensorwood converted this file. Update Tensorwood to read it.")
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
            features=tuple(
                Feature(
                    None if feature["name"] is None else str(feature["name"]),
                    None if feature["categories"] is None else tuple(feature["categories"]),
                    Unseen.MISSING if feature["unseen_is_missing"] else Unseen.REFUSED,
                )
                for feature in record["features"]
            ),
            output_names=tuple(map(str, record["output_names"])),
            classes=tuple(record["classes"]),
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ModelError("The file's Tensorwood metadata is damaged. Convert the source again.") from error
