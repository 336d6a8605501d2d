"""Opening a model as it was opened when a given file was converted from it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import onnx

from tensorwood.base.errors import ModelError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent
from tensorwood.formats.load import load
from tensorwood.formats.offset import booster_of
from tensorwood.formats.options import ModelOptions
from tensorwood.graph import files, metadata
from tensorwood.model.model import Model
from tensorwood.model.phrases import number


def load_as_converted(
    source: StrPath | bytes,
    converted: onnx.ModelProto | Path,
    options: ModelOptions,
    progress: Progress = silent,
) -> tuple[Model, list[str]]:
    """The model, and a note on each option that was not given and that `converted` records."""
    model, record = load(source, options, progress), None
    if model.rounds is not None or booster_of(model):
        with suppress(ModelError):  # Verification says better what is wrong with the file.
            record = metadata.read(files.open_graph(converted) if isinstance(converted, Path) else converted)
    if record is None or record.source_sha256 != model.sha256:
        return model, []
    notes, also = [], "so the model is opened with it too."
    if model.rounds is not None and record.rounds is None:
        options = replace(options, all_trees=True)
        notes.append("The file was converted with --all-trees, so it is checked against all the trees.")
    if record.offset and not options.offset:
        options = replace(options, offset=record.offset)
        notes.append(f"The file was converted with --offset {','.join(record.offset)}, {also}")
    if (
        record.missing is not None
        and options.missing is None
        and model.missing is None
        and not model.composed
    ):
        options = replace(options, missing=record.missing)
        notes.append(f"The file was converted with --missing {number(record.missing, exact=True)}, {also}")
    return load(source, options, progress) if notes else model, notes
