"""Opening a model file: what kind it is, judged by content alone, and which reader takes it.

Readers are imported where they are needed, since some bring in a large library.
"""

import dataclasses
import hashlib
import io
import json
import re
import stat
import zipfile
from pathlib import Path

from tensorwood.base import limits
from tensorwood.base.errors import ModelError
from tensorwood.base.files import StrPath
from tensorwood.base.progress import Progress, silent, span
from tensorwood.formats import refusals
from tensorwood.formats.json_text import parse_json
from tensorwood.model.model import Model

# A protobuf writer puts the first field, the IR version, first.
_ONNX = re.compile(rb"\x08[\x00-\x7f]")
_UBJSON = re.compile(rb"\{(?:[iUIlL][\x00-\x1f]|#[iUIlL]|\$.#)")
_XGBOOST_JSON = re.compile(rb'"learner"\s*:\s*\{')
_LIGHTGBM = re.compile(rb"\s*(?:tree\s*\n|version=v\d+\s*\n)")
_JSON = re.compile(rb"\s*[{\[]")


def load(
    path: StrPath, *, all_trees: bool = False, trust_pickle: bool = False, progress: Progress = silent
) -> Model:
    """Open a model of any supported format.

    An early-stopped model ends at its best round unless `all_trees`. A pickle raises `ConsentError`
    unless `trust_pickle`. Every other refusal is a `ModelError`.
    """
    path = Path(path)
    try:
        progress(0.0, "Reading the file")
        content = _read_file(path)
        progress(0.1, "Reading the model")
        model = read(
            content,
            path.parent,
            all_trees=all_trees,
            trust_pickle=trust_pickle,
            progress=span(progress, 0.1, 1.0),
        )
    except MemoryError:
        raise ModelError(
            f"There is not enough memory to open {path.name}. Close other programs, or use a smaller model."
        ) from None
    return dataclasses.replace(model, path=path.absolute(), sha256=hashlib.sha256(content).hexdigest())


def read(
    content: bytes,
    folder: Path | None = None,
    *,
    all_trees: bool = False,
    trust_pickle: bool = False,
    progress: Progress = silent,
) -> Model:
    """As `load`, from the file's bytes. ONNX external data is looked for in `folder`."""
    # Before ONNX and pickle: these files start with a float, which can look like either.
    refusals.refuse_legacy_xgboost(content)
    if _ONNX.match(content):
        from tensorwood.formats.onnx.read import read as read_onnx

        return read_onnx(content, folder)
    if _UBJSON.match(content):
        from tensorwood.formats.xgboost.read import read as read_xgboost

        return read_xgboost(content, all_trees)
    if content.startswith(b"CBM1"):
        from tensorwood.formats.catboost import read_cbm

        return read_cbm(content, progress)
    if content.startswith(b"PK\x03\x04"):
        return _read_zip(content, progress)
    if model := _read_text(content, all_trees):
        return model

    from tensorwood.formats import pickled

    if not pickled.is_pickle(content):
        refusals.refuse_unknown(content, _as_utf8(content[:4096]))
    if not trust_pickle:
        refusals.refuse_pickle()
    return pickled.read(content, all_trees, progress)


def _read_file(path: Path) -> bytes:
    try:
        # Looked at before it is opened, because opening a pipe waits for a writer.
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ModelError(f"{path} is a folder. Choose the model file inside it.")
        if not stat.S_ISREG(status.st_mode):
            raise ModelError(f"{path} is a pipe or a device. Save the model as a file, and open that.")
        limits.FILE_BYTES.check(status.st_size)
        with path.open("rb") as stream:
            content = stream.read(status.st_size)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ModelError(f"Cannot open {path}: {cause}. Check its name, and that you may read it.") from error
    if not content:
        raise ModelError(f"{path} is empty. Save or download the model again.")
    return content


def _read_zip(content: bytes, progress: Progress) -> Model:
    try:
        names = zipfile.ZipFile(io.BytesIO(content)).namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise ModelError(
            "The file is a zip archive that is cut off or damaged. Copy it again or, for scikit-learn, "
            f"save it again with {refusals.SKLEARN_EXPORT}"
        ) from error
    if "schema.json" not in names:
        refusals.refuse_zip(names)

    from tensorwood.formats.sklearn.read import read_skops

    return read_skops(content, progress)


def _read_text(content: bytes, all_trees: bool) -> Model | None:
    """None unless the file is JSON or LightGBM text."""
    start = _as_utf8(content[:4096])
    if _LIGHTGBM.match(start):
        from tensorwood.formats.lightgbm import read as read_lightgbm

        return read_lightgbm(_as_utf8(content))
    if not _JSON.match(start):
        return None
    content = _as_utf8(content)
    if _XGBOOST_JSON.search(content):
        from tensorwood.formats.xgboost.read import read as read_xgboost

        return read_xgboost(content, all_trees)
    document = parse_json(content, refusals.ANY_EXPORT)
    if not (isinstance(document, dict) and "features_info" in document):
        refusals.refuse_json(document)

    from tensorwood.formats.catboost import read_json

    return read_json(document, content)


def _as_utf8(content: bytes) -> bytes:
    """Text as its library wrote it, whatever an editor or a checkout has made of it since."""
    if content.isascii() and b"\r" not in content and b"\0" not in content:
        return content
    return content.decode(json.detect_encoding(content), "replace").replace("\r\n", "\n").encode()
