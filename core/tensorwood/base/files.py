"""Saving that leaves any earlier file whole, whatever happens half-way."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tensorwood.base.errors import TensorwoodError

StrPath = str | os.PathLike[str]


def refuse_overwrite(path: Path, sources: Iterable[Path | None]) -> None:
    """Refuse an output path that is, or links to, one of the files being read."""
    for source in sources:
        if source is not None and path.exists() and source.exists() and path.samefile(source):
            raise TensorwoodError(f"{path} is a file that is being read. Save under another name.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Fill a hidden folder beside `path`. Unless it is deleted, it gets that name once it is complete."""
    draft = _draft_beside(path.absolute())
    try:
        if path.exists():
            raise TensorwoodError(f"{path} is already there. Give the name of a new folder.")
        draft.mkdir()
        yield draft
        if draft.exists():
            draft.rename(path)
    except OSError as error:
        raise _unsaved(path, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write to a hidden file beside `path`, and move it into place only once it is complete."""
    target = path.resolve()
    draft = _draft_beside(target)
    try:
        if target.exists() and not target.is_file():
            raise TensorwoodError(f"Cannot save {path}: it is a folder or a device. Give a file name.")
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise _unsaved(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _draft_beside(path: Path) -> Path:
    return path.parent / f".tensorwood-{uuid.uuid4().hex}.part"


def _unsaved(path: Path, error: OSError) -> TensorwoodError:
    cause = error.strerror or error
    return TensorwoodError(f"Cannot save {path}: {cause}. Nothing was changed; choose another place.")
