"""Opening a model file. Readers that bring in a large library are imported only when needed."""

import contextlib
import dataclasses
import hashlib
import io
import re
import stat
from pathlib import Path

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent, span
from tensorwood.formats import lightgbm, refusals
from tensorwood.formats.json_text import parse_json
from tensorwood.formats.missing import with_missing
from tensorwood.formats.offset import with_offset
from tensorwood.formats.options import AS_SAVED, ModelOptions
from tensorwood.formats.recognise import Kind, as_utf8, recognise
from tensorwood.formats.xgboost.legacy import read as read_legacy_xgboost
from tensorwood.formats.xgboost.read import read as read_xgboost
from tensorwood.model.lineup import with_category_columns
from tensorwood.model.model import Model

_XGBOOST_JSON = re.compile(rb'"learner"\s*:\s*\{')


def load(source: StrPath | bytes, options: ModelOptions = AS_SAVED, progress: Progress = silent) -> Model:
    """Open a model of any supported format, from its file or from that file's content."""
    try:
        progress(0.0, "Reading the file")
        path, content, notes = (
            _read_bytes(source) if isinstance(source, bytes) else _read_path(Path(source), options.preprocess)
        )
        progress(0.1, "Reading the model")
        model = read(content, path and path.parent, options, span(progress, 0.1, 1.0))
    except MemoryError:
        name = "the model" if isinstance(source, bytes) else Path(source).name
        raise ModelError(
            f"There is not enough memory to open {name}. Close other programs, or use a smaller model."
        ) from None
    model = with_missing(with_category_columns(model, options.category_columns), options.missing)
    digest = hashlib.sha256(content).hexdigest()
    model = dataclasses.replace(
        model, path=path and path.absolute(), sha256=digest, warnings=(*notes, *model.warnings)
    )
    if options.preprocess is not None:
        from tensorwood.formats.preprocess import with_preprocessing

        behind = with_preprocessing(model, options.preprocess, options.all_trees)
        model = dataclasses.replace(behind, missing=model.missing)
    return with_offset(model, options.offset)


def read(
    content: bytes, folder: Path | None = None, options: ModelOptions = AS_SAVED, progress: Progress = silent
) -> Model:
    """What a file's bytes hold; `load` adds the rest. ONNX external data is looked for in `folder`."""
    all_trees = options.all_trees
    kind = recognise(io.BytesIO(content))
    refusals.check(kind)
    match kind:
        case Kind.COMPRESSED | Kind.ZIP | Kind.TAR:
            from tensorwood.formats.containers import model_in_archive

            member = model_in_archive(content, options.preprocess)
            model = read(member.content, None, options, progress)
            return dataclasses.replace(model, warnings=(*member.notes, *model.warnings))
        case Kind.UBJSON:
            return read_xgboost(content, all_trees)
        case Kind.LEGACY_XGBOOST:
            return read_legacy_xgboost(content, all_trees)
        case Kind.JSON:
            return _read_json(as_utf8(content), all_trees)
        case Kind.LIGHTGBM:
            return lightgbm.read(as_utf8(content))
        case Kind.ONNX:
            from tensorwood.formats.onnx.read import read as read_onnx

            return read_onnx(content, folder)
        case Kind.CBM:
            from tensorwood.formats.catboost.read import read_cbm

            return read_cbm(content)
        case _:
            assert kind in (Kind.PICKLE, Kind.SKOPS)
            from tensorwood.formats import saved

            model = saved.read(content, options, progress)
            return dataclasses.replace(model, trusted=options.trust_pickle)


def is_table(path: Path) -> bool:
    """Whether the file looks like data rather than a model. It reads little, and never raises."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as stream:
                return recognise(stream) is Kind.TABLE
    return False


def _read_bytes(content: bytes) -> tuple[None, bytes, tuple[str, ...]]:
    if not content:
        raise ModelError("The model's bytes are empty. Read or download the model again.")
    limits.FILE_BYTES.check(len(content))
    return None, content, ()


def _read_path(path: Path, front: Path | None) -> tuple[Path, bytes, tuple[str, ...]]:
    """The model's file, which in a folder is one inside it; its content; and warnings about the folder."""
    try:
        # Looked at before it is opened, because opening a pipe waits for a writer.
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            from tensorwood.formats.containers import model_in_folder

            member = model_in_folder(path, front)
            return path / member.name, member.content, member.notes
        if not stat.S_ISREG(status.st_mode):
            raise ModelError(f"{path} is a pipe or a device. Save the model as a file, and open that.")
        if not status.st_size:
            raise ModelError(f"{path} is empty. Save or download the model again.")
        with path.open("rb") as stream:
            # A huge file that is no model is turned away by its start, before it takes any memory.
            refusals.check(recognise(stream))
            limits.FILE_BYTES.check(status.st_size)
            stream.seek(0)
            return path, stream.read(status.st_size), ()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ModelError(f"Cannot open {path}: {cause}. Check its name, and that you may read it.") from error


def _read_json(content: bytes, all_trees: bool) -> Model:
    if _XGBOOST_JSON.search(content):
        return read_xgboost(content, all_trees)
    document = parse_json(content, refusals.ANY_EXPORT)
    if not (isinstance(document, dict) and "features_info" in document):
        raise refusals.unknown_json(document)
    from tensorwood.formats.catboost.read import read_json

    return read_json(document, content)
